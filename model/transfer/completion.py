"""The whole `transfer` job: align, select, decide, and say why."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from kgserve.arrays import Floats
from kgserve.files import write_vectors
from kgserve.graph import Graph
from kgserve.links import Row
from kgserve.progress import Progress, portion, silent
from kgserve.replies.transfer import SourceReport, TransferSummary
from kgserve.transfer_options import TransferOptions, check_size
from model.alignment.given import GivenPairs
from model.bundled import GENERAL, bundled_models
from model.learning.devices import threads_for
from model.morse.weights import Weights
from model.msgt.features import encode_attributes
from model.text.encoder import encode_text
from model.text.names import readable
from model.transfer.alignment import TARGET, AlignedGraphs, align
from model.transfer.deciding import decide
from model.transfer.evidence import describe_additions, find_reasons, merge_labels
from model.transfer.msgt_scores import Msgt, MsgtVectors
from model.transfer.scoring import Selection

_NOTES = {
    "shares_nothing": "No entity of it is aligned with one of the target's, so it was not used. "
    "Labels, or a few dozen known pairs, would give the alignment a start.",
    "no_signal": "It explains the target's facts no better than under a random alignment, so it was not used. "
    "The graphs may reuse names for different things, or share too little.",
}


@dataclass(frozen=True)
class Completion:
    """`graph` is the target with the `links` added. `vectors` are MSGT-GNN's, for its entities and relations."""

    graph: Graph
    labels: pl.DataFrame | None
    links: list[Row]
    summary: TransferSummary
    vectors: tuple[Floats, Floats] | None

    def vectors_npz(self) -> Iterator[bytes]:
        assert self.vectors, "MSGT-GNN was not asked for."
        entities, relations = self.graph.entities.series, self.graph.relations.series
        return write_vectors(entities, self.vectors[0], relations, self.vectors[1], "npz", {"model": "msgt"})


def transfer(
    graphs: Mapping[str, Graph],
    alignments: Sequence[GivenPairs] = (),
    *,
    options: TransferOptions,
    model: Path | None = None,
    features: Graph | None = None,
    labels: Mapping[str, pl.DataFrame] = {},
    device: str = "cpu",
    progress: Progress = silent,
) -> Completion:
    """`graphs` holds the target and then the sources, by id; so does `labels`, for those that have any.

    `model` is the MorsE weights file for MSGT-GNN's features, and `features` has names, attributes and values.
    """
    triples = sum(len(graph.triples) for graph in graphs.values())
    check_size(len(graphs) - 1, triples)
    world = align(graphs, alignments, options, labels, portion(progress, 0, 0.3))
    merged = merge_labels(world, labels)
    extra = [] if features is None else [_attributes(world, features)]
    if options.text:
        extra.append(_texts(world, merged, device, portion(progress, 0.3, 0.35)))

    with threads_for(triples):
        selection, msgt = Selection(world, options.seed, portion(progress, 0.35, 0.7)), None
        if options.vectors or options.method == "msgt" or extra:
            msgt = Msgt(
                selection.candidates,
                selection.trial.view,
                Weights.load(model or bundled_models()[GENERAL]),
                extra=extra,
                seed=options.seed,
                device=device,
                progress=portion(progress, 0.7, 0.85),
            )
        scores = final_scores(selection, msgt, options, portion(progress, 0.85, 0.95))
        vectors = msgt.embed(selection.facts(selection.final)) if msgt else None
    decision = decide(selection, scores, options)

    progress("explaining", 0.95)
    reasons = find_reasons(selection.candidates, selection.final.view, decision)
    target, added = world.graphs[TARGET], world.to_frame(decision.links.triples)
    output = Graph.from_frame(pl.concat([target.to_frame(), added]), symmetric=target.symmetric)
    summary = TransferSummary(
        added=len(added),
        new_entities=len(output.entities) - len(target.entities),
        candidates=len(scores),
        sources=_report_sources(world, selection.candidates.gains, reasons),
        alignments=world.reports,
        conflicts=world.conflicts,
        estimate=decision.estimate,
    )
    links = describe_additions(world, decision, reasons, merged)
    kept = (_in_order(world, vectors, output), vectors.diagonals) if vectors else None
    return Completion(output, merged, links, summary, kept)


def final_scores(
    selection: Selection, msgt: Msgt | None, options: TransferOptions, progress: Progress = silent
) -> Floats:
    """The score of each open candidate by `options.method`."""
    by_msgt = [] if msgt is None else selection.ask_msgt(msgt)
    if options.method == "msgt":
        return selection.calibrated(by_msgt)
    calls = selection.close_calls(decide(selection, selection.final.scores, options).cut_score)
    second_scores = selection.ask_predictor(calls, progress)
    for turn, scores in enumerate(by_msgt):
        second_scores[turn] = np.column_stack([second_scores[turn], scores[calls[turn]]])
    return selection.revised(calls, second_scores)


def _attributes(world: AlignedGraphs, table: Graph) -> Floats:
    """A name is that of the first graph which has it."""
    entity_of = np.full(len(table.entities), -1)
    for graph, members in zip(world.graphs[::-1], world.members[::-1], strict=True):
        found = graph.entities.find_all(table.entities.series)
        entity_of = np.where(found >= 0, members[found], entity_of)
    return encode_attributes(table, entity_of, len(world.names))


def _texts(world: AlignedGraphs, labels: pl.DataFrame | None, device: str, progress: Progress) -> Floats:
    texts = readable(world.names)
    if labels is not None:
        table = labels.filter(kind="entity", attribute="label").unique("name", keep="first")
        texts = world.names.replace_strict(table["name"], table["value"], default=None).fill_null(texts)
    encoded = encode_text(texts.filter(world.eligible), device, progress)
    features = np.zeros((len(texts), encoded.shape[1]), np.float32)
    features[world.eligible] = encoded
    return features


def _in_order(world: AlignedGraphs, vectors: MsgtVectors, output: Graph) -> Floats:
    positions = output.entities.find_all(world.names.gather(vectors.entities))
    return vectors.vectors[positions >= 0][np.argsort(positions[positions >= 0])]


def _report_sources(world: AlignedGraphs, gains: Floats, reasons: pl.DataFrame) -> list[SourceReport]:
    reports = []
    for graph in range(TARGET + 1, len(gains)):
        aligned, states = world.aligned(graph), reasons.filter(graph=graph)["states"]
        status = (
            "used" if gains[graph] else "no_signal" if aligned or graph in world.reusing else "shares_nothing"
        )
        report = {
            "id": world.ids[graph],
            "status": status,
            "weight": gains[graph] / (gains.sum() or 1),
            "aligned": aligned,
            "added": len(states),
            "stated": states.sum(),
            "implied": (~states).sum(),
            "note": _NOTES.get(status),
        }
        reports.append(SourceReport.model_validate(report))
    return reports
