"""What a user may choose about an alignment or a transfer. HTTP, the command line and the workers all read these."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from kgserve.errors import InvalidInput, TooLarge
from kgserve.options import Id, JobOptions, Seed

MAX_SOURCES = 16
MAX_TRIPLES = 3_000_000
MAX_ALIGNMENTS = 200


class _Matching(JobOptions):
    align_by_name: bool | None = Field(
        default=None,
        description="True: equal names are one entity. False: names and labels are not used. "
        "By default they are, but equal ids only if the graphs bear them out.",
    )
    seed: Seed = 0


class AlignOptions(_Matching):
    min_probability: float = Field(
        default=0.5, ge=0, le=1, description="Accept the pairs that are this likely."
    )


class TransferOptions(_Matching):
    align: bool = Field(
        default=True, description="Find the pairs that equal names and alignments leave open."
    )
    maturity: float | None = Field(
        default=None, gt=0, le=1, description="The share of its facts that the target has so far."
    )
    min_probability: float | None = Field(
        default=None, ge=0, le=1, description="By default, the cut with the best expected F1."
    )
    method: Literal["best", "msgt"] = Field(default="best", description="`msgt` is MSGT-GNN alone.")
    vectors: bool = Field(default=False, description="Train MSGT-GNN, and keep its vectors.")
    text: bool = Field(default=False, description="Encode labels or names as features (the `text` extra).")


class ScopedAlignment(JobOptions):
    graph: Id
    head_in: Id | None = Field(default=None, description="The graph that the heads belong to.")
    tail_in: Id | None = None


class GraphsRequest(JobOptions):
    """A job on several stored graphs, which makes a new one."""

    alignments: list[
        Annotated[
            ScopedAlignment,
            BeforeValidator(
                lambda each: {"graph": each} if isinstance(each, str) else each,
                json_schema_input_type=Id | ScopedAlignment,
            ),
        ]
    ] = Field(
        default=[], max_length=MAX_ALIGNMENTS, description="Graphs of known pairs, and of rejected ones."
    )
    output: Id | None = Field(default=None, description="The id of the new graph; by default one is made.")

    @property
    def graph_ids(self) -> list[str]:
        """The graphs to align, each once."""
        raise NotImplementedError

    @property
    def table_ids(self) -> list[str]:
        """The other stored graphs that the job reads."""
        return [each.graph for each in self.alignments]

    @model_validator(mode="after")
    def _scopes_are_known(self) -> Self:
        for each in self.alignments:
            for scope in {each.head_in, each.tail_in} - {None, *self.graph_ids}:
                raise InvalidInput(
                    f"The alignment {each.graph!r} names {scope!r}, which is not one of {self.graph_ids}."
                )
        return self


class AlignRequest(AlignOptions, GraphsRequest):
    graphs: list[Id] = Field(min_length=2, max_length=2)

    @property
    def graph_ids(self) -> list[str]:
        return self.graphs

    @model_validator(mode="after")
    def _graphs_differ(self) -> Self:
        if self.graphs[0] == self.graphs[1]:
            raise InvalidInput(f"The graph {self.graphs[0]!r} cannot be aligned with itself.")
        return self


class TransferRequest(TransferOptions, GraphsRequest):
    target: Id
    sources: list[Id] = Field(min_length=1, max_length=MAX_SOURCES)
    model: Id | None = Field(default=None, description="The MorsE model for the features and the output.")
    features: Id | None = Field(default=None, description="A graph of name, attribute and value.")

    @property
    def graph_ids(self) -> list[str]:
        return list(dict.fromkeys([self.target, *self.sources]))

    @property
    def table_ids(self) -> list[str]:
        return super().table_ids + ([self.features] if self.features else [])

    @model_validator(mode="after")
    def _target_is_no_source(self) -> Self:
        if self.target in self.sources:
            raise InvalidInput(f"The target {self.target!r} cannot also be a source.")
        return self


def check_size(sources: int, triples: int) -> None:
    """`triples` counts those of all the graphs to align."""
    if sources > MAX_SOURCES:
        raise TooLarge(f"A transfer takes at most {MAX_SOURCES} sources, not {sources}.")
    if triples > MAX_TRIPLES:
        raise TooLarge(
            f"An alignment or a transfer takes at most {MAX_TRIPLES:,} triples in all, not {triples:,}."
        )
