"""The pairs of an alignment in SSSOM, the tab-separated format in which ontologies share their mappings."""

from collections.abc import Iterator, Sequence

import polars as pl

from kgserve.files.export import write_tsv_sheet
from kgserve.links import Row, evidence_text
from kgserve.replies.transfer import BY_NAME, GIVEN

_COLUMNS = (
    "subject_id subject_label predicate_id predicate_modifier object_id object_label mapping_justification"
)
_JUSTIFICATIONS = {
    frozenset([GIVEN]): "semapv:UnspecifiedMatching",
    frozenset([BY_NAME]): "semapv:LexicalMatching",
}
_HEADER = """#curie_map:
#  semapv: https://w3id.org/semapv/vocab/
#  skos: http://www.w3.org/2004/02/skos/core#
#license: https://w3id.org/sssom/license/unspecified
#mapping_set_id: urn:kgserve:{}
#mapping_tool: kgserve
"""


def write_sssom(links: Sequence[Row], id: str) -> Iterator[bytes]:
    """`predicate_modifier` is left empty, for a reviewer's "Not". `id` must need no escaping."""
    rows = [
        (
            *(link["head"], link["head_label"], "skos:exactMatch", None, link["tail"], link["tail_label"]),
            _JUSTIFICATIONS.get(
                frozenset(each["rule"] for each in link["explanation"]), "semapv:CompositeMatching"
            ),
            round(link["probability"], 4),
            " | ".join(evidence_text(link)),
        )
        for link in links
    ]
    schema = {**dict.fromkeys(_COLUMNS.split(), pl.String), "confidence": pl.Float64, "comment": pl.String}
    yield _HEADER.format(id).encode()
    yield from write_tsv_sheet(pl.DataFrame(rows, schema=schema, orient="row"))
