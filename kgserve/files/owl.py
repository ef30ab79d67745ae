"""OWL's way of writing an ontology as triples, undone: what it says of classes stays, and the scaffolding goes."""

import polars as pl

from kgserve.files.roles import statements
from kgserve.files.rows import EdgeRows

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
_OWL = "http://www.w3.org/2002/07/owl#"
_head, _relation, _tail = pl.col("head"), pl.col("relation"), pl.col("tail")
_is_type = _relation == f"{RDF}type"


def without_scaffolding(frame: pl.DataFrame, rows: EdgeRows) -> pl.DataFrame:
    """`C subClassOf [onProperty R; someValuesFrom D]` becomes `C R D`. Types are noted in `rows`, and stay edges."""
    declares = _is_type & _tail.str.starts_with(_OWL)
    is_owl = declares | (_relation.str.starts_with(_OWL) & (_relation != f"{_OWL}sameAs"))
    if not (owl := frame.filter(is_owl)).is_empty():
        scaffolding = _find_scaffolding(frame, owl).implode()
        kept = frame.filter(~declares, ~_head.is_in(scaffolding), ~_tail.is_in(scaffolding))
        kept = pl.concat([kept, _restrictions(frame).select(frame.columns)])
        rows.layout.table.set_aside["owl"] += len(frame) - len(kept)
        rows.said = [each.filter(~pl.col("name").is_in(scaffolding)) for each in rows.said]
        frame = kept
    typed = frame.filter(_is_type, ~_tail.str.starts_with("_:")).select(name="head", value="tail")
    rows.said.append(statements(typed, pl.lit("type"), kind="entity"))
    return frame


def _find_scaffolding(frame: pl.DataFrame, owl: pl.DataFrame) -> pl.Series:
    """The ontology's own header, the blank nodes that OWL's words describe, and the lists that hang from them."""
    # An individual may be a blank node too.
    parts = owl.filter(~_tail.is_in([f"{_OWL}Thing", f"{_OWL}NamedIndividual"]) | ~_is_type)
    found = {name for name in pl.concat([parts["head"], parts["tail"]]).unique() if name.startswith("_:")}
    following = dict(frame.filter(_relation == f"{RDF}rest").select("head", "tail").iter_rows())
    for name in list(found):
        while (name := following.pop(name, "")).startswith("_:"):
            found.add(name)
    return pl.Series([*found, *owl.filter(_is_type, _tail == f"{_OWL}Ontology")["head"]], dtype=pl.String)


def _restrictions(frame: pl.DataFrame) -> pl.DataFrame:
    def sole_value(relations: list[str], column: str) -> pl.DataFrame:
        found = frame.filter(
            _relation.is_in(relations), _head.str.starts_with("_:"), ~_tail.str.starts_with("_:")
        )
        return found.select(_head.alias("restriction"), _tail.alias(column)).unique(
            "restriction", keep="first"
        )

    classes = frame.filter(
        _relation.is_in([f"{RDFS}subClassOf", f"{_OWL}equivalentClass"]), ~_head.str.starts_with("_:")
    )
    return (
        classes.select("head", "undirected", restriction="tail")
        .join(sole_value([f"{_OWL}onProperty"], "relation"), on="restriction")
        .join(sole_value([f"{_OWL}someValuesFrom", f"{_OWL}hasValue"], "tail"), on="restriction")
    )
