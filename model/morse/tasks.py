"""Tasks (equation 7): a support graph to embed, and hidden facts to find again from its vectors."""

from dataclasses import dataclass

import numpy as np

from kgserve.arrays import Floats, Hashes, Ints
from kgserve.graph import canonical
from model.graph.adjacency import Adjacency, as_questions, build_adjacency
from model.graph.indexed import HIDDEN_SHARE, IndexedGraph, keep_supported
from model.morse.sampling import corrupt, mask_answers, stream, walk_subgraphs

_ROUNDS = 10  # the paper's t_rw
_REGION_ENTITIES, _REGION_TRIPLES = 25_000, 200_000
_GROUP_FACTS, _SAMPLED = 250, 384
# Where a task asks about many facts, smaller groups learn as much for less.
_MANY_FACTS, _SMALL_GROUP_FACTS, _SMALL_GROUP_SAMPLED = 1024, 64, 256


@dataclass(frozen=True)
class Task:
    """questions: `[num_questions, 2]` anchors and roles.
    candidates: `[num_groups, num_candidates]`, each row for an equal run of the questions.
    answers: `[num_questions]` the right column.
    offsets: added to the scores of the candidates, to mask other right answers and to weigh a sample.
    """

    support: Adjacency
    entity_hashes: Hashes
    questions: Ints
    candidates: Ints
    answers: Ints
    offsets: Floats | None = None


def walk_tasks(graph: IndexedGraph, generator: np.random.Generator, *, count: int = 64) -> Task:
    """The paper's tasks: `count` random-walk subgraphs as one disjoint graph, with 32 negatives for each query."""
    random = stream(generator)
    entities, starts, triples = walk_subgraphs(graph.adjacency, count, _ROUNDS, _ROUNDS, random)
    # Numbering relations apart in each subgraph makes each keep the relations of its own queries.
    apart = triples.copy()
    apart[:, 1] += (np.searchsorted(starts, triples[:, 0], "right") - 1) * graph.num_relations
    wished = generator.random(len(triples)) < HIDDEN_SHARE
    hidden = keep_supported(apart, wished, len(entities), count * graph.num_relations)
    questions = as_questions(triples[hidden])
    support = build_adjacency(triples[~hidden], len(entities), graph.num_relations)
    candidates = corrupt(graph.adjacency, entities, starts, questions, 32, random)
    return Task(
        support, graph.entity_hashes[entities], questions[:, :2], candidates, np.zeros(len(questions), int)
    )


def stated_task(graph: IndexedGraph, triples: Ints, generator: np.random.Generator) -> Task:
    """The paper's self-adapting: stated `triples` against 64 negatives, with nothing hidden."""
    questions = as_questions(triples)
    entities, starts = (
        np.arange(graph.num_entities, dtype=np.int32),
        np.array([0, graph.num_entities], np.int32),
    )
    candidates = corrupt(graph.adjacency, entities, starts, questions, 64, stream(generator))
    return Task(
        graph.adjacency, graph.entity_hashes, questions[:, :2], candidates, np.zeros(len(questions), int)
    )


def facts_per_task(graph: IndexedGraph) -> int:
    """The hidden facts that a `hiding_task` asks about: more where embedding the graph is the greater cost."""
    return int(np.clip(len(graph.triples) // 100, 256, 1024))


def hiding_task(
    graph: IndexedGraph,
    generator: np.random.Generator,
    *,
    share: float = HIDDEN_SHARE,
    count: int | None = None,
) -> Task:
    """Hide a random `share` of the graph, and ask about `count` facts of it."""
    draws = generator.random(len(graph.triples), np.float32)
    hidden = graph.hide(draws[np.minimum(graph.mirror_rows, np.arange(len(draws)))] < share)
    support = build_adjacency(graph.triples.compress(~hidden, 0), graph.num_entities, graph.num_relations)
    facts = graph.triples[generator.permutation(np.flatnonzero(hidden))[: count or facts_per_task(graph)]]
    size, sampled = (
        (_SMALL_GROUP_FACTS, _SMALL_GROUP_SAMPLED) if len(facts) > _MANY_FACTS else (_GROUP_FACTS, _SAMPLED)
    )
    return ranking_task(graph, support, facts, generator, groups=max(len(facts) // size, 1), sampled=sampled)


def ranking_task(
    graph: IndexedGraph,
    support: Adjacency,
    facts: Ints,
    generator: np.random.Generator,
    *,
    groups: int = 1,
    sampled: int = _SAMPLED,
) -> Task:
    """Ask about `facts` of `graph`. A group's candidates are its answers, and a sample that stands for the rest.

    Scoring a group costs the square of its size. Questions of one role go together, as their answers are rivals.
    """
    everyone = as_questions(facts[: len(facts) - len(facts) % groups])
    asked = np.split(everyone[np.argsort(everyone[:, 1], kind="stable")], groups)
    ends = [np.unique(questions[:, 2]) for questions in asked]
    width = min(max(map(len, ends)) + sampled, graph.num_entities)
    candidates, columns = np.empty((groups, width), np.int64), []
    offsets = np.zeros((groups, len(asked[0]), width), np.float32)
    column_of = np.full(graph.num_entities, -1)
    for questions, answers, chosen, own in zip(asked, ends, candidates, offsets, strict=True):
        column_of[answers] = 0
        sample = generator.choice(graph.num_entities, width, replace=False)
        chosen[:] = np.append(answers, sample[column_of[sample] < 0])[:width]
        column_of[chosen] = np.arange(width)
        own[:, len(answers) :] = np.log(
            max(graph.num_entities - len(answers), 1) / max(width - len(answers), 1)
        )
        mask_answers(graph.adjacency, questions, column_of, own)
        columns.append(column_of[questions[:, 2]])
        column_of[chosen] = -1
    return Task(
        support,
        graph.entity_hashes,
        np.concatenate(asked)[:, :2],
        candidates,
        np.concatenate(columns),
        offsets.reshape(-1, width),
    )


def training_regions(
    graph: IndexedGraph, generator: np.random.Generator, *, count: int = 8, scale: int = 1
) -> list[IndexedGraph]:
    """The graph itself or, to bound the cost of a step, a few samples of it."""
    most_entities, most_triples = scale * _REGION_ENTITIES, scale * _REGION_TRIPLES
    if len(graph.triples) <= most_triples and graph.num_entities <= most_entities:
        return [graph]
    regions = []
    for _ in range(count):
        rounds = most_entities // 30
        entities, _, triples = walk_subgraphs(graph.adjacency, 1, rounds, _ROUNDS, stream(generator))
        # Thinning by pair keeps together the facts that join two entities, mirrors among them.
        draws = generator.random(len(entities))
        kept = (draws[triples[:, 0]] + draws[triples[:, 2]]) % 1 * len(triples) < most_triples
        regions.append(
            IndexedGraph(canonical(triples[kept]), graph.entity_hashes[entities], graph.relation_hashes)
        )
    return regions
