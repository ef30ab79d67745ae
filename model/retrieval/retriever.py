"""A graph with the indexes that find things in it. It needs no embedding, and builds each index at first use."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from kgserve.arrays import Ints
from kgserve.labels import LabelledGraph
from model.graph.adjacency import Adjacency, build_adjacency
from model.graph.hashing import hash_names
from model.retrieval.asking.lessons import Lessons
from model.retrieval.asking.schema import GraphSchema, RelationWords
from model.text.documents import titles
from model.text.linker import Candidate, LinkedText, Linker

# Evidence, in the linker's log-odds, that a mention is meant as a name whatever the rest of the text says.
CLEAR_NAME = 1.5
# What a plain word loses if it names a relation: "writer" is then hardly the tag of that name.
_NAMES_RELATION = 4.0
_NEAR, _NAMING = 0.35, 0.65
_KEY_BITS = 31


class Topic(NamedTuple):
    """`words`: positions in the passage, none for an entity that was given by name and is not mentioned."""

    words: range
    candidate: Candidate


@dataclass(frozen=True, eq=False)
class Retriever:
    graph: LabelledGraph

    @property
    def nbytes(self) -> int:
        """Of the labels, and of the indexes that have been built."""
        built = vars(self)
        parts = [self.graph.entities, self.graph.relations, *built.get("adjacency", ())]
        parts += [built[name] for name in ("linker", "relation_linker") if name in built]
        return sum(each.nbytes for each in parts) + int(
            built["titles"].estimated_size() if "titles" in built else 0
        )

    @cached_property
    def adjacency(self) -> Adjacency:
        graph = self.graph.graph
        return build_adjacency(graph.with_mirrors().triples, len(graph.entities), len(graph.relations))

    @cached_property
    def linker(self) -> Linker:
        return Linker.of(self.graph.entities, self.adjacency.degrees())

    @cached_property
    def relation_linker(self) -> Linker:
        return Linker.of(self.graph.relations)

    @cached_property
    def relation_words(self) -> RelationWords:
        return RelationWords(self.graph.relations)

    @cached_property
    def relation_keys(self) -> Ints:
        return (hash_names(self.graph.graph.relations.series) >> 64 - _KEY_BITS).astype(int)

    @cached_property
    def schema(self) -> GraphSchema:
        return GraphSchema.of(self.graph, self.adjacency, self.relation_words)

    @cached_property
    def titles(self) -> pl.Series:
        return titles(self.graph.entities).rechunk()

    @cached_property
    def relation_titles(self) -> pl.Series:
        return titles(self.graph.relations).rechunk()

    def search(self, text: str, *, type: str | None = None, relations: bool = False) -> Ints:
        """The indexes of the entities, or relations, for a search box. Merely listing them builds no index."""
        labels = self.graph.relations if relations else self.graph.entities
        allowed = np.arange(len(labels.names)) if type is None else labels.of_type(type)
        if not text:
            return allowed
        found = (self.relation_linker if relations else self.linker).search(text)
        return found if type is None else found[np.isin(found, allowed)]

    def topics(self, linked: LinkedText, lessons: Lessons | None = None) -> list[list[Topic]]:
        """The candidates of each mention, with less evidence where its words are rather part of the wording."""
        passage, mentions = linked
        has_name = any(mention.candidates[0].evidence >= CLEAR_NAME for mention in mentions)
        found = []
        for words, candidates in mentions:
            plain = [at for at in words if passage.content[at]]
            loss = 0.0
            if plain and not any(passage.capital[at] for at in plain):
                nearness = min(self.relation_words.match(passage.folded[at]).nearness for at in plain)
                if lessons and all(lessons.knows([passage.stems[at] for at in plain])):
                    nearness = 1
                # Beside a clear name, "film" need only be near to the relations of films.
                low = _NEAR if has_name and candidates[0].evidence < CLEAR_NAME else _NAMING
                loss = _NAMES_RELATION * min(max((nearness - low) / (_NAMING - _NEAR), 0), 1)
            found.append([Topic(words, each._replace(evidence=each.evidence - loss)) for each in candidates])
        return found
