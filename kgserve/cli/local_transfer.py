"""A transfer on local files."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kgserve.cli.local import Local, staged_output
from kgserve.errors import InvalidInput
from kgserve.files import write_graph, write_sheet
from kgserve.files.attributes import read_attributes
from kgserve.links import links_table
from kgserve.settings import load_settings
from model.transfer.alignment import Alignment
from model.transfer.options import TransferOptions

if TYPE_CHECKING:
    from model.transfer.completion import Completion

_FORMATS = {"output": ("tsv", "csv", "nt", "parquet"), "links": ("csv", "xlsx"), "vectors": ("npz",)}


class LocalTransfer(Local):
    def transfer(self, target: Path, sources: list[Path], features: Path | None) -> dict[str, Any]:
        options, model, files = self._validated(TransferOptions), self._model(), [target, *sources]
        outputs = {name: _output(name, Path(path)) for name, path in self._given(*_FORMATS).items()}
        if len({path.resolve() for path in outputs.values()}) < len(outputs):
            raise InvalidInput("--output and --links must be different files.")
        ids = _ids(files)
        scoped = [_scoped(text, ids) for text in self.options["alignment"] or ()]
        inputs = [*files, *(each[0] for each in scoped), *filter(None, [features, model])]
        with ExitStack() as stack:
            staged = {
                name: stack.enter_context(staged_output(path, inputs=inputs))
                for name, path in outputs.items()
            }
            graphs = {ids[target.resolve()]: self._read(target)}
            graphs |= {ids[source.resolve()]: self._read(source, symmetric=()) for source in sources}
            # The options for reading describe the graphs' files, and not the alignments'.
            plain = Local({"columns": None}, self.progress)
            alignments = [Alignment(file.name, plain._read(file), *scopes) for file, *scopes in scoped]
            table = (
                read_attributes(features, filename=features.name, limits=load_settings())
                if features
                else None
            )
            self.progress("loading torch", 0)
            from model.devices import resolve_device
            from model.transfer.completion import transfer

            device = resolve_device(self.options["device"])
            done = transfer(
                graphs,
                alignments,
                options=options,
                model=model,
                features=table,
                device=device,
                progress=self.progress,
            )
            for name, path in staged.items():
                with path.open("wb") as file:
                    file.writelines(_content(done, name, _format(outputs[name])))
        return {"output": str(outputs["output"]), **done.summary.model_dump(mode="json")}


def _format(path: Path) -> Any:
    return path.suffix.lower().removeprefix(".")


def _output(option: str, path: Path) -> Path:
    if _format(path) not in _FORMATS[option]:
        raise InvalidInput(f"--{option} must end in .{', .'.join(_FORMATS[option])}, unlike {path}.")
    return path


def _ids(files: list[Path]) -> dict[Path, str]:
    """A graph goes by its file's name without the suffix, or by its path if two have the same."""
    stems = [file.stem for file in files]
    ids = {file.resolve(): file.stem if stems.count(file.stem) == 1 else str(file) for file in files}
    if len(ids) < len(files):
        raise InvalidInput("The target and the sources must all be different files.")
    return ids


def _scoped(text: str, ids: dict[Path, str]) -> tuple[Path, str | None, str | None]:
    """From `FILE` or `FILE,HEAD_IN,TAIL_IN`."""
    if Path(text).is_file():
        return Path(text), None, None
    file, *scopes = text.rsplit(",", 2)
    if len(scopes) != 2 or not Path(file).is_file():
        raise InvalidInput(f"--alignment {text!r} is neither a file nor FILE,HEAD_IN,TAIL_IN.")
    head, tail = (ids.get(Path(scope).resolve(), scope) for scope in scopes)
    return Path(file), head, tail


def _content(done: "Completion", option: str, format: str) -> Iterable[bytes]:
    if option == "links":
        ranked = [{"rank": rank, **row} for rank, row in enumerate(done.links, start=1)]
        return [write_sheet(links_table(ranked), format)]
    return done.vectors_npz() if option == "vectors" else write_graph(done.graph, format)
