"""The private servers of `Client.local`."""

import os
import secrets
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import orjson

from kgserve.errors import Unavailable

_POLL_SECONDS = 0.02
_SHOWN_LOG_CHARACTERS = 2000

_servers: dict[Path, "PrivateServer"] = {}
# The garbage collector may call `leave` in a thread that holds this.
_lock = threading.RLock()


def join_server(folder: str | os.PathLike[str]) -> "PrivateServer":
    """The folder's server, which is started if need be. A notebook's cell that runs twice gets the same one."""
    if not find_spec("kgserve.cli"):
        raise Unavailable("Client.local runs a server, so it needs the whole of kgserve, not kgserve-client.")
    path = Path(folder).expanduser().resolve()
    with _lock:
        if path not in _servers or not _servers[path].is_running:
            _servers[path] = PrivateServer(path)
        _servers[path].clients += 1
        return _servers[path]


class PrivateServer:
    """`kgserve serve` on a free port of loopback, with a key that only this process knows."""

    def __init__(self, folder: Path) -> None:
        self.key, self.clients, self._parent = secrets.token_urlsafe(), 0, os.getpid()
        # Limits and the device may come from the environment, but not another deployment's address or queue.
        own = {
            "host": "127.0.0.1",
            "port": "0",
            "data": str(folder),
            "api_keys": self.key,
            "log_level": "info",
        }
        env = os.environ | {f"KGSERVE_{name.upper()}": value for name, value in own.items()}
        env.pop("KGSERVE_REDIS", None)
        with tempfile.NamedTemporaryFile() as log:
            self._process = subprocess.Popen(
                # With -P, a `model` folder beside the notebook does not take the place of the server's.
                [sys.executable, "-P", "-m", "kgserve.cli.private"],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=env,
                # Interrupting a cell signals the kernel's whole process group.
                start_new_session=True,
            )
            try:
                self.url = self._wait_until_ready(Path(log.name))
            except BaseException:
                self._stop()
                raise

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def leave(self) -> None:
        """The last client to leave stops the server. A forked process, such as a data loader's, never does."""
        if os.getpid() == self._parent:
            with _lock:
                self.clients -= 1
                if not self.clients:
                    self._stop()

    def _stop(self) -> None:
        self._process.terminate()
        # Closing the pipe first would send a second signal, which cuts the shutdown short.
        self._process.wait()
        self._process.communicate()

    def _wait_until_ready(self, log: Path) -> str:
        while True:
            running, text, events = self.is_running, log.read_text(errors="replace"), {}
            for line in text.splitlines():
                with suppress(ValueError, LookupError, TypeError):
                    event = orjson.loads(line)
                    events[event["event"]] = event
            if not running:
                raise Unavailable(f"The local server did not start. {text[-_SHOWN_LOG_CHARACTERS:].strip()}")
            if "ready" in events:
                return str(events["listening"]["url"])
            time.sleep(_POLL_SECONDS)
