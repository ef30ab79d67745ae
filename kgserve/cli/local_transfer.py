"""An alignment or a transfer on local files."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl

from kgserve.cli.inputs import find_model, given, load_torch, read_labelled_input, validated
from kgserve.cli.options import Aligning, AlignOutputs, Matching, Reading, TransferOutputs, Transferring
from kgserve.cli.outputs import format_of, staged_output, write_pieces
from kgserve.errors import InvalidInput
from kgserve.files import naming_file, read_attributes, write_graph, write_sheet
from kgserve.graph import Graph
from kgserve.ids import new_id
from kgserve.links import Row, links_table
from kgserve.progress import Progress
from kgserve.settings import load_settings
from kgserve.sssom import write_sssom
from kgserve.transfer_options import AlignOptions, TransferOptions
from model.alignment.given import GivenPairs

_FORMATS = {
    "output": ("tsv", "csv", "nt", "parquet"),
    "links": ("csv", "xlsx"),
    "vectors": ("npz",),
    "sssom": ("tsv",),
}
_LINKS_IN_RESULT = 100


def align(
    files: list[Path], outputs: AlignOutputs, chosen: Aligning, reading: Reading, progress: Progress
) -> Row:
    options, inputs = validated(AlignOptions, vars(chosen)), _Inputs(files, chosen)
    with _staged(vars(outputs), inputs.files) as staged:
        graphs, alignments, labels = inputs.read(reading, progress)
        from model.alignment.job import align_pair

        found = align_pair(graphs, alignments, options=options, labels=labels, progress=progress)
        if found.graph is None:
            raise InvalidInput(found.summary.note or "")
        links = _write(found.graph, found.links, outputs, staged, progress)
        if outputs.sssom:
            write_pieces(staged["sssom"], write_sssom(links, new_id()))
    return {
        "output": str(outputs.output),
        **found.summary.model_dump(mode="json"),
        "links": links[:_LINKS_IN_RESULT],
    }


def transfer(
    files: list[Path], outputs: TransferOutputs, chosen: Transferring, reading: Reading, progress: Progress
) -> Row:
    """`files` are the target and then the sources."""
    options = validated(TransferOptions, vars(chosen) | {"vectors": bool(outputs.vectors)})
    model, inputs = find_model(chosen.model), _Inputs(files, chosen)
    with _staged(vars(outputs), [*inputs.files, chosen.features, model]) as staged:
        graphs, alignments, labels = inputs.read(reading, progress)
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
            labels=labels,
            device=device,
            progress=progress,
        )
        links = _write(done.graph, done.links, outputs, staged, progress)
        if outputs.vectors:
            write_pieces(staged["vectors"], done.vectors_npz())
    return {
        "output": str(outputs.output),
        **done.summary.model_dump(mode="json"),
        "links": links[:_LINKS_IN_RESULT],
    }


class _Inputs:
    """The graphs to align, with their labels and alignments. The options are checked before anything is read."""

    def __init__(self, files: list[Path], chosen: Matching) -> None:
        ids = _ids(files)
        self._graphs = {ids[file.resolve()]: file for file in files}
        self._scoped = [_scoped(text, ids) for text in chosen.alignment or ()]
        self._labels = dict(_labelled(text, ids) for text in chosen.labels or ())
        self.files = [*files, *(file for file, _, _ in self._scoped), *self._labels.values()]

    def read(
        self, reading: Reading, progress: Progress
    ) -> tuple[dict[str, Graph], list[GivenPairs], dict[str, pl.DataFrame]]:
        graphs, labels, alignments = {}, dict[str, pl.DataFrame](), []
        for id, file in self._graphs.items():
            graphs[id], table = read_labelled_input(file, reading, progress, self._labels.get(id))
            labels |= {} if table is None else {id: table}
            # Only the first graph declares symmetric relations.
            reading = replace(reading, symmetric=None)
        for file, head_in, tail_in in self._scoped:
            pairs, table = read_labelled_input(file, Reading(), progress)
            alignments.append(GivenPairs(file.name, pairs, head_in, tail_in, table))
        return graphs, alignments, labels


@contextmanager
def _staged(outputs: Mapping[str, Path | None], inputs: Sequence[Path | None]) -> Iterator[dict[str, Path]]:
    paths = given(outputs)
    if len({path.resolve() for path in paths.values()}) < len(paths):
        raise InvalidInput(f"{' and '.join(f'--{name}' for name in paths)} must be different files.")
    with ExitStack() as stack:
        yield {
            name: stack.enter_context(staged_output(path, _FORMATS[name], inputs=inputs))
            for name, path in paths.items()
        }


def _write(
    graph: Graph,
    rows: list[Row],
    outputs: AlignOutputs | TransferOutputs,
    staged: Mapping[str, Path],
    progress: Progress,
) -> list[Row]:
    """Returns the links with their ranks."""
    progress(f"writing {outputs.output.name}", 1)
    links = [{"rank": rank, **row} for rank, row in enumerate(rows, start=1)]
    write_pieces(staged["output"], write_graph(graph, format_of(outputs.output)))
    if outputs.links:
        staged["links"].write_bytes(write_sheet(links_table(links), format_of(outputs.links)))
    return links


def _ids(files: list[Path]) -> dict[Path, str]:
    """A graph goes by its file's name without the suffix, or by its path if two have the same."""
    stems = [file.stem for file in files]
    ids = {file.resolve(): file.stem if stems.count(file.stem) == 1 else str(file) for file in files}
    if len(ids) < len(files):
        raise InvalidInput("The graphs must all be different files.")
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
        raise InvalidInput(f"--alignment {text!r} names {scope!r}, which is not one of the graphs.")
    return Path(file), head, tail


def _labelled(text: str, ids: dict[Path, str]) -> tuple[str, Path]:
    """From `FILE,GRAPH`."""
    file, _, graph = text.rpartition(",")
    if not Path(file).is_file() or Path(graph).resolve() not in ids:
        raise InvalidInput(
            f"--labels {text!r} is not FILE,GRAPH: a table of labels, and one of the graphs' files."
        )
    return ids[Path(graph).resolve()], Path(file)
