"""Running a library's parser in a process of its own."""

import subprocess
import sys
from collections.abc import Generator
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import orjson

from kgserve.errors import InvalidInput, TooLarge
from kgserve.files.source import Source
from kgserve.limits import enforce


def run_parser(
    program: str, arguments: list[str], source: Source, title: str, *, cost: int = 1
) -> Generator[Any, None, None]:
    """The lines of JSON that `program` makes of the text. It gets time and memory by the size times `cost`."""
    with TemporaryFile() as text, TemporaryFile() as log:
        size = cost * sum(text.write(chunk.encode()) for chunk in source.text())
        text.seek(0)
        seconds, memory, here = 5 + size // 2**19, 2**29 + 32 * size, Path(__file__).parent
        # With -P, no module beside the program or in the working directory can hide another.
        command = [sys.executable, "-P", here / "confined.py", seconds, memory, here / program, *arguments]
        with subprocess.Popen([*map(str, command)], stdin=text, stdout=subprocess.PIPE, stderr=log) as parser:
            try:
                # A line without its end means that the parser was stopped.
                for line in (line for line in parser.stdout or () if line.endswith(b"\n")):
                    enforce(source.limits, "max_upload_bytes", len(line), "bytes in the file once unpacked")
                    if "error" in (message := orjson.loads(line)):
                        raise InvalidInput(f"The file is not valid {title}. {message['error']}")
                    yield message
                parser.wait()
            finally:
                parser.kill()
        log.seek(0)
        if parser.returncode == 1 and b"MemoryError" not in (trace := log.read()):
            raise RuntimeError(f"The {title} parser failed: {trace.decode(errors='replace')}")
    if parser.returncode:
        raise TooLarge(
            f"The {title} takes far more time or memory to parse than its size explains: it is nested "
            "too deeply, has a term of over 16 MiB, or has XML entities that expand too far."
        )
