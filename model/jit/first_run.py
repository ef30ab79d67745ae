"""The first run on a machine, when kernels must be compiled. Numba compiles on one core, so another process helps."""

import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numba
from numba.core import event

_CALL_EACH = "import gc, pkgutil, sys\ngc.disable()\nfor name in sys.argv[1:]: pkgutil.resolve_name(name)()"


class _FirstCompile(event.Listener):  # type: ignore[misc]
    def __init__(self, action: Callable[[], None]) -> None:
        self._actions = [action]

    def on_start(self, _: object) -> None:
        while self._actions:
            self._actions.pop()()

    def on_end(self, _: object) -> None:
        pass


@contextmanager
def compiling_beside(warm_ups: Sequence[str], tell: Callable[[str], None]) -> Iterator[None]:
    """If the block has to compile a kernel, `tell` says so, and a helper calls each `module:function` of `warm_ups`.

    They should load what the block needs last, which it then finds in Numba's cache.
    """
    helpers: list[subprocess.Popen[bytes]] = []

    def start() -> None:
        tell("Compiling for this machine, which takes about half a minute. Later runs skip this.")
        if numba.config.NUMBA_NUM_THREADS > 1:
            nowhere = subprocess.DEVNULL  # The block would meet any fault of the helper's itself.
            command = [sys.executable, "-P", "-c", _CALL_EACH, *warm_ups]
            helpers.append(subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere))

    try:
        with event.install_listener("numba:compile", _FirstCompile(start)):
            yield
    finally:
        for helper in helpers:
            helper.kill()
            helper.wait()
