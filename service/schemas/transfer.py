"""The requests that start an alignment or a transfer, for OpenAPI."""

from collections.abc import Sequence
from typing import Any

from kgserve.transfer_options import GraphsRequest

# Fields that may hold files in a multipart request: the graphs to align, and then the tables about them.
GRAPH_FIELDS = ("target", "sources", "graphs")
FILE_FIELDS = (*GRAPH_FIELDS, "alignments", "features")


def request_body(request: type[GraphsRequest], texts: Sequence[str]) -> dict[str, Any]:
    """OpenAPI cannot infer a body that is either JSON or multipart. `texts` are lists that only a form has."""
    schema = request.model_json_schema()
    fields = schema["properties"]
    fields["alignments"]["items"]["anyOf"][1] = schema.pop("$defs")["ScopedAlignment"]
    file = {"type": "string", "format": "binary"}
    form = fields | {name: {"type": "array", "items": {"type": "string"}} for name in texts}
    for name in fields.keys() & FILE_FIELDS:
        form[name] = {"type": "array", "items": file} if fields[name].get("type") == "array" else file
    content = {"application/json": schema, "multipart/form-data": schema | {"properties": form}}
    return {
        "requestBody": {
            "required": True,
            "content": {kind: {"schema": each} for kind, each in content.items()},
        }
    }
