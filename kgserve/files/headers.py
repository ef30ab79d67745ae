"""The one table of column names."""

import re
from collections.abc import Collection, Sequence


def _words(text: str) -> list[str]:
    return text.split()


# Each list has its best names first. These two pairs win over the others, which may be dates or provenance.
_SURE_ENDS = [("head", "tail"), ("subject", "object")]
_OTHER_ENDS = [
    ("source", "target"),
    ("source", "destination"),
    ("origin", "destination"),
    ("src", "dst"),
    ("src", "dest"),
    ("src", "tgt"),
    ("from", "to"),
    ("start", "end"),
    ("subj", "obj"),
    ("sub", "obj"),
    ("node1", "node2"),
    ("entity1", "entity2"),
    ("nodea", "nodeb"),
    ("entitya", "entityb"),
    ("s", "o"),
    ("h", "t"),
]
_SUFFIXES = ["", *_words("id nodeid entityid iri uri curie entity node name value label")]
RELATION = [
    stem + suffix
    for stem in _words("relation predicate relationship rel pred metaedge")
    for suffix in ["", *_words("id iri uri curie type name value label")]
] + _words("edgetype edgelabel linktype interaction interactiontype")
# These alone make a row a header.
SURE_RELATION = _words("relation predicate relationship relationtype relationshiptype edgetype")
# These name the relation beside a known head and tail, but are common in data too.
MAYBE_RELATION = _words("label type kind property edge link verb p r")
NEGATION = _words("negated negation isnegated predicatemodifier")
DIRECTION = _words("type direction directed edgetype")
# Columns that are known not to be the relation.
ATTRIBUTES = _words(
    "id key index weight score value count confidence probability distance time timeset timestamp date year"
    " note notes comment comments remarks description"
)

NAME = _words("id idid identifier iri uri curie entityid nodeid entity node item relation key code name")
LABEL = _words("label preflabel displayname title entitylabel nodelabel itemlabel entityname nodename name")
TYPE = _words("type types kind category class entitytype nodetype labels group")

_ALL_ENDS = _SURE_ENDS + _OTHER_ENDS
KNOWN = {
    *(end + suffix for pair in _ALL_ENDS for end in pair for suffix in _SUFFIXES),
    *RELATION + MAYBE_RELATION + NEGATION + DIRECTION + ATTRIBUTES + NAME + LABEL + TYPE,
}


def plain(name: str) -> str:
    """A column's name without case, punctuation or a remark in brackets."""
    return re.sub(r"\([^()]*\)|[\W_]", "", name[:200].casefold())


def find_all(names: Sequence[str], wanted: Collection[str]) -> list[int]:
    """The positions of the columns that have a wanted name, best first."""
    plain_names = [plain(name) for name in names]
    return [i for word in wanted for i, name in enumerate(plain_names) if name == word]


def find_ends(names: Sequence[str]) -> list[tuple[int, int]]:
    """The pairs of columns that could be head and tail: one, unless the names leave it open."""
    plain_names = [plain(name) for name in names]
    found = []
    for pair in _ALL_ENDS:
        for suffix in _SUFFIXES:
            heads, tails = ([i for i, name in enumerate(plain_names) if name == end + suffix] for end in pair)
            if heads and tails:
                found += [(head, tail) for head in heads[:2] for tail in tails[:2]]
                break
        if found and pair in _SURE_ENDS:
            break
    return found
