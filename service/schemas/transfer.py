"""The request that starts a transfer."""

from typing import Any, Self

from pydantic import Field, model_validator

from kgserve.errors import InvalidInput
from model.transfer.options import MAX_SOURCES, TransferOptions
from service.schemas.common import Id, Strict

MAX_ALIGNMENTS = 200


class ScopedAlignment(Strict):
    graph: Id
    head_in: Id | None = Field(default=None, description="The graph that the heads belong to.")
    tail_in: Id | None = None


class TransferRequest(TransferOptions):
    target: Id
    sources: list[Id] = Field(min_length=1, max_length=MAX_SOURCES)
    alignments: list[Id | ScopedAlignment] = Field(default=[], max_length=MAX_ALIGNMENTS)
    model: Id | None = Field(default=None, description="The MorsE model for the features and the output.")
    features: Id | None = Field(default=None, description="A graph of name, attribute and value.")
    output: Id | None = Field(default=None, description="The id of the new graph; by default one is made.")

    @property
    def scoped_alignments(self) -> list[ScopedAlignment]:
        return [ScopedAlignment(graph=each) if isinstance(each, str) else each for each in self.alignments]

    @property
    def graph_ids(self) -> list[str]:
        """Every input once, the target first."""
        tables = [each.graph for each in self.scoped_alignments] + ([self.features] if self.features else [])
        return list(dict.fromkeys([self.target, *self.sources, *tables]))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.target in self.sources:
            raise InvalidInput(f"The target {self.target!r} cannot also be a source.")
        for each in self.scoped_alignments:
            for scope in {each.head_in, each.tail_in} - {None, self.target, *self.sources}:
                raise InvalidInput(
                    f"The alignment {each.graph!r} names {scope!r}, which is not the target or a source."
                )
        return self


def request_body() -> dict[str, Any]:
    """For OpenAPI, which cannot infer a body that is either JSON or multipart."""
    schema = TransferRequest.model_json_schema()
    fields = schema["properties"]
    fields["alignments"]["items"]["anyOf"][1] = schema.pop("$defs")["ScopedAlignment"]
    file, texts = {"type": "string", "format": "binary"}, {"type": "array", "items": {"type": "string"}}
    files = {"type": "array", "items": file}
    form = fields | {"target": file, "sources": files, "alignments": files, "features": file}
    form |= dict.fromkeys(("head_in", "tail_in", "symmetric"), texts)
    content = {"application/json": schema, "multipart/form-data": schema | {"properties": form}}
    return {
        "requestBody": {
            "required": True,
            "content": {kind: {"schema": each} for kind, each in content.items()},
        }
    }
