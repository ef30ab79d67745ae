"""The predictor's half of the `embed` job: fitting it afresh, or carrying it over a small change."""

from dataclasses import dataclass

import numpy as np

from kgserve.arrays import Ints
from kgserve.errors import InvalidInput
from kgserve.graph import Graph, canonical
from kgserve.progress import Progress, portion
from model.embed.fitting import LEAST_TO_MEASURE, fit_predictor
from model.embed.history import History, overlap, sample
from model.embed.reading import NodeData
from model.graph.adjacency import are_stated, build_adjacency
from model.graph.indexed import IndexedGraph
from model.morse.network import compute_vectors
from model.morse.weights import Weights
from model.predictor.completeness import Completeness
from model.predictor.counts.index import build_index
from model.predictor.counts.rules import most_starts
from model.predictor.snapshot import Fit, Snapshot, Tables
from model.predictor.sources import Sources
from model.predictor.vector_tables import VectorTables
from model.results import Metrics, Quality

# Until this share of the facts has changed, a graph keeps its rules, ranker and calibration.
_MOST_DRIFT = 0.05
_MOST_RELATION_CHANGE, _FEW_FACTS = 0.25, 10
_LEAST_TEXT_OVERLAP = 0.9
# Where some entities have no fact, up to this share of the others lose theirs, to show what can be said of such.
_MOST_UNLINKED = 0.02


@dataclass(frozen=True, eq=False)
class Upload:
    """What is embedded. `validation`: `[n, 3]` true facts that the graph does not state, in a random order."""

    graph: Graph
    indexed: IndexedGraph
    node_data: NodeData | None = None
    validation: Ints | None = None

    @property
    def unlinked(self) -> int:
        """The entities that have no fact."""
        return int(np.count_nonzero(self.indexed.adjacency.degrees() == 0))

    def offered(self) -> list[int]:
        return sample(np.unique(self.node_data.fingerprints())) if self.node_data else []


def validation_facts(graph: Graph, indexed: IndexedGraph, validation: Graph) -> Ints:
    """Those that can be asked for, each of a two-way relation with its mirror."""
    triples = graph.find_triples(validation.to_frame())
    triples = triples[(triples >= 0).all(1)].astype(np.int32)
    triples = triples[~are_stated(indexed.adjacency, triples)]
    if len(triples) < LEAST_TO_MEASURE:
        raise InvalidInput(
            f"Only {len(triples)} of the {len(validation.triples)} validation facts can be used, and "
            f"{LEAST_TO_MEASURE} are needed. The others are stated in the graph, or have a name that it lacks."
        )
    mirrors = triples[indexed.two_way[triples[:, 1]], ::-1]
    return np.random.default_rng(0).permutation(canonical(np.concatenate([triples, mirrors])))


def fit_snapshot(upload: Upload, weights: Weights, tune: bool, device: str, progress: Progress) -> Snapshot:
    graph, indexed, node_data = upload.graph, upload.indexed, upload.node_data
    kept, hidden = _hold_out(upload) if upload.validation is None else (indexed, upload.validation)
    index = build_index(kept, progress=portion(progress, 0, 0.2))
    vectors = compute_vectors(weights, kept.adjacency, kept.entity_hashes, device)
    fitted = fit_predictor(
        Sources(
            index,
            VectorTables(weights.architecture, *vectors),
            node_data.reading(index) if node_data else None,
        ),
        hidden,
        graph.relations,
        tune=tune,
        are_examples=upload.validation is not None,
        device=device,
        progress=portion(progress, 0.2, 0.8),
    )
    if kept is not indexed:
        del kept, vectors
        # Rules from a sample of the entities would be no better for being counted on a tenth more facts.
        sampled = most_starts(index.budget) < indexed.num_entities
        index = build_index(indexed, earlier=index if sampled else None, progress=portion(progress, 0.8, 1))
        vectors = compute_vectors(weights, indexed.adjacency, indexed.entity_hashes, device)
    tables = Tables(
        *vectors,
        index,
        fitted.ranker,
        fitted.calibrations["best"],
        fitted.calibrations["vectors"],
        Completeness.of(index),
        node_data.reading(index) if node_data and fitted.reads else None,
    )
    if upload.validation is not None:
        validated = build_adjacency(canonical(hidden), indexed.num_entities, indexed.num_relations)
        tables = tables._replace(validated=validated)
    fit = Fit(
        hidden_facts=len(hidden),
        hold_out=fitted.evaluations,
        value_names=node_data.value_names if node_data else [],
        offered=upload.offered(),
    )
    return Snapshot(graph, weights.architecture, tables, fit)


def is_small_change(history: History, upload: Upload) -> bool:
    earlier, graph = history.snapshot, upload.graph
    if earlier.fit.outdated or not earlier.graph.relations.series.equals(graph.relations.series):
        return False
    if upload.validation is not None or (upload.unlinked and earlier.tables.reading is None):
        return False
    # A small change to the graph can be a large one to a relation, and so to its rules.
    before, now = (np.bincount(each.triples[:, 1]) for each in (earlier.graph, graph))
    return (
        (np.abs(now - before) <= np.maximum(_MOST_RELATION_CHANGE * before, _FEW_FACTS)).all().item()
        and earlier.fit.drift + history.change <= _MOST_DRIFT
        and overlap(earlier.fit.offered, upload.offered()) >= _LEAST_TEXT_OVERLAP
    )


def refresh_snapshot(history: History, upload: Upload, weights: Weights, device: str) -> Snapshot:
    """Just the forward pass and the cheap counts."""
    earlier, indexed, node_data = history.snapshot, upload.indexed, upload.node_data
    vectors, role_vectors = compute_vectors(weights, indexed.adjacency, indexed.entity_hashes, device)
    index = build_index(indexed, earlier=earlier.tables.index)
    tables = earlier.tables._replace(
        vectors=vectors,
        role_vectors=role_vectors,
        index=index,
        completeness=Completeness.of(index),
        reading=node_data.reading(index) if node_data and earlier.tables.reading else None,
        validated=None,
    )
    changed = {
        "drift": earlier.fit.drift + history.change,
        "value_names": node_data.value_names if node_data else [],
    }
    return Snapshot(upload.graph, weights.architecture, tables, earlier.fit.model_copy(update=changed))


def quality_of(snapshot: Snapshot) -> Quality:
    fit, reads = snapshot.fit, snapshot.tables.reading is not None
    if not fit.hold_out:
        note = (
            f"The graph is too small to learn much from or to measure: {fit.hidden_facts} facts could be hidden, "
            f"and {LEAST_TO_MEASURE} are needed. Predictions rest mostly on what other graphs taught."
        )
        return Quality(hidden_facts=fit.hidden_facts, reads_text=reads, note=note)
    best, vectors = (Metrics(**dict(fit.hold_out[method])) for method in ("best", "vectors"))
    return Quality(hidden_facts=fit.hidden_facts, reads_text=reads, best=best, vectors=vectors)


def _hold_out(upload: Upload) -> tuple[IndexedGraph, Ints]:
    kept, hidden = upload.indexed.hold_out()
    if not (upload.unlinked and upload.node_data):
        return kept, hidden
    kept, lost = kept.hold_out_entities(min(upload.unlinked / kept.num_entities, _MOST_UNLINKED))
    return kept, np.random.default_rng(0).permutation(np.concatenate([hidden, lost]))
