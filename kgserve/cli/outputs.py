"""Where the local jobs write. A bad place is refused before the work, and a failure spoils no earlier file."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from kgserve.errors import InvalidInput

FOLDER = ""


def format_of(output: Path) -> str:
    return output.suffix.lower().removeprefix(".")


@contextmanager
def staged_output(output: Path, formats: Sequence[str], *, inputs: Iterable[Path | None]) -> Iterator[Path]:
    """A path that becomes `output` when the block ends well. `formats` are suffixes, or `FOLDER` for none."""
    if format_of(output) not in formats or output.name == "-":
        endings = [f".{format}" if format else "no suffix, for a folder" for format in formats]
        raise InvalidInput(f"The output {output} must end in {' or '.join(endings)}.")
    place = Path(os.path.realpath(output))
    try:
        if place.exists():
            _check_replaceable(output, inputs)
        if not place.parent.exists():
            place.parent.mkdir(parents=True)
        scratch = tempfile.TemporaryDirectory(prefix=".kgserve-", dir=place.parent)
    except OSError as error:
        raise InvalidInput(f"Cannot write {output}: {error.strerror}.") from None
    with scratch as folder:
        yield Path(folder, "output")
        Path(folder, "output").replace(place)


def write_pieces(path: Path, pieces: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        file.writelines(pieces)


def _check_replaceable(output: Path, inputs: Iterable[Path | None]) -> None:
    if any(file and output.samefile(file) for file in inputs):
        raise InvalidInput(f"{output} is an input. Choose another output.")
    if not os.access(output, os.W_OK):
        raise InvalidInput(f"Cannot write {output}: it is read-only.")
    if format_of(output) != FOLDER:
        free = output.is_file()
    else:
        free = output.is_dir() and not any(output.iterdir()) and not output.samefile(Path.cwd())
    if not free:
        raise InvalidInput(f"{output} is in the way. Choose another output.")
