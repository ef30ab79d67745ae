"""The server of `Client.local`. It ends when its parent does, even one that is killed, as a notebook's kernel is."""

import os
import signal
import threading

from kgserve.cli.main import app


def _stop_with_parent() -> None:
    # The parent holds the other end of this pipe, and never writes to it.
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    app(["serve"])
