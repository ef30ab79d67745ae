"""A program that runs a parser within limits: `confined.py SECONDS BYTES PARSER ARGUMENT...`.

Deep nesting overflows a parser's stack, XML entities expand without limit, and some lines take quadratic time.
Neither this nor the parsers import anything from the package, so that they start quickly.
"""

import runpy
import sys
from contextlib import suppress

if __name__ == "__main__":
    _, seconds, memory, *sys.argv = sys.argv
    with suppress(ImportError, ValueError, OSError):  # Not every system has these limits.
        from resource import RLIMIT_AS, RLIMIT_CORE, RLIMIT_CPU, setrlimit

        for kind, limit in ((RLIMIT_CORE, 0), (RLIMIT_CPU, int(seconds)), (RLIMIT_AS, int(memory))):
            setrlimit(kind, (limit, limit))
    runpy.run_path(sys.argv[0], run_name="__main__")
