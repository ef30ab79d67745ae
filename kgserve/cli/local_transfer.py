"""A transfer on local files."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from kgserve.cli.inputs import find_model, given, load_torch, read_input, validated
from kgserve.cli.options import Reading, TransferOutputs, Transferring
from kgserve.cli.outputs import format_of, staged_output, write_pieces
from kgserve.errors import InvalidInput
from kgserve.files import naming_file, read_attributes, write_graph, write_sheet
from kgserve.links import Row, links_table
from kgserve.progress import Progress
from kgserve.settings import load_settings
from model.transfer.alignment import GivenPairs
from model.transfer.options import TransferOptions

_FORMATS = {"output": ("tsv", "csv", "nt", "parquet"), "links": ("csv", "xlsx"), "vectors": ("npz",)}
_LINKS_IN_RESULT = 100


def transfer(
    files: list[Path], outputs: TransferOutputs, chosen: Transferring, reading: Reading, progress: Progress
) -> Row:
    """`files` are the target and then the sources."""
    options, model = validated(TransferOptions, vars(chosen)), find_model(chosen.model)
    if outputs.links and outputs.links.resolve() == outputs.output.resolve():
        raise InvalidInput("--output and --links must be different files.")
    ids = _ids(files)
    scoped = [_scoped(text, ids) for text in chosen.alignment or ()]
    inputs = [*files, *(file for file, _, _ in scoped), chosen.features, model]
    with ExitStack() as stack:
        staged = {
            name: stack.enter_context(staged_output(path, _FORMATS[name], inputs=inputs))
            for name, path in given(vars(outputs)).items()
        }
        # Only the target declares symmetric relations, and the options for reading do not describe alignments.
        readings = [reading, *[replace(reading, symmetric=None)] * (len(files) - 1)]
        graphs = {
            ids[file.resolve()]: read_input(file, each, progress)
            for file, each in zip(files, readings, strict=True)
        }
        alignments = [
            GivenPairs(file.name, read_input(file, Reading(), progress), *scopes) for file, *scopes in scoped
        ]
        features = None
        if chosen.features:
            with naming_file(str(chosen.features)):
                features = read_attributes(chosen.features, limits=load_settings())
        device = load_torch(chosen.device, progress)
        from model.transfer import completion

        done = completion.transfer(
            graphs,
            alignments,
            options=options,
            model=model,
            features=features,
            device=device,
            progress=progress,
        )
        progress(f"writing {outputs.output.name}", 1)
        links = [{"rank": rank, **row} for rank, row in enumerate(done.links, start=1)]
        write_pieces(staged["output"], write_graph(done.graph, format_of(outputs.output)))
        if outputs.links:
            staged["links"].write_bytes(write_sheet(links_table(links), format_of(outputs.links)))
        if outputs.vectors:
            write_pieces(staged["vectors"], done.vectors_npz())
    summary = done.summary.model_dump(mode="json")
    return {"output": str(outputs.output), **summary, "links": links[:_LINKS_IN_RESULT]}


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
    for scope in {head, tail} - set(ids.values()):
        raise InvalidInput(f"--alignment {text!r} names {scope!r}, which is not the target or a source.")
    return Path(file), head, tail
