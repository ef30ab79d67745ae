"""The one table of names: of columns, and of the tables in a file that holds several."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple


def _words(text: str) -> list[str]:
    return text.split()


def _pairs(text: str) -> list[tuple[str, str]]:
    return [(head, tail) for head, _, tail in (pair.partition("/") for pair in text.split())]


# Each list has its best names first. These pairs win over the others, which may be dates or provenance.
_SURE_ENDS = _pairs("head/tail subject/object")
SPANS = _pairs("from/to start/end von/bis von/nach start/ende 开始/结束 開始/終了")
_OTHER_ENDS = SPANS + _pairs(
    "source/target source/destination origin/destination src/dst src/dest src/tgt subj/obj sub/obj"
    " node1/node2 entity1/entity2 nodea/nodeb entitya/entityb s/o h/t s/t"
    " subjekt/objekt quelle/ziel kopf/ende entität1/entität2 sujet/objet source/cible sujeto/objeto"
    " origen/destino sujeito/objeto origem/destino soggetto/oggetto субъект/объект источник/цель"
    " 头实体/尾实体 頭實體/尾實體 实体1/实体2 實體1/實體2 主体/客体 主语/宾语 源/目标 起点/终点 头/尾"
    " 主語/目的語 始点/終点 ソース/ターゲット エンティティ1/エンティティ2 주어/목적어 주체/객체"
)
_SUFFIXES = ["", *_words("id nodeid entityid identity iri uri curie entity node name value label")]
# These alone make a row a header.
SURE_RELATION = _words(
    "relation predicate relationship relationtype relationshiptype edgetype beziehung beziehungstyp prädikat"
    " prédicat relación predicado relação relazione predicato отношение связь предикат"
    " 关系 关系类型 关系名称 谓语 谓词 關係 関係 関係性 述語 リレーション 관계 서술어 술어"
)
RELATION = [
    stem + suffix
    for stem in _words("relation predicate relationship rel pred metaedge")
    for suffix in ["", *_words("id iri uri curie type name value label")]
] + _words("edgetype edgelabel linktype interaction interactiontype")
RELATION += [word for word in SURE_RELATION if word not in RELATION]
# These name the relation beside a known head and tail, but are common in data too.
MAYBE_RELATION = _words("label type kind property edge link verb p r")
# These above a column of relations suggest that the row is a header.
RELATION_HINTS = _words(
    "attribute action role connection association event art typ verbindung verknüpfung aktion eigenschaft"
    " tätigkeit 属性 类型 动作 联系 连接 边 動作 種類 関連 つながり 속성"
)
# These hold the relation if they hold words and no other column does.
LAST_RELATION = _words("value key name title id")
NEGATION = _words("negated negation isnegated predicatemodifier")
DIRECTION = _words("type direction directed edgetype")
# Columns that are known not to be the relation.
ATTRIBUTES = _words(
    "id key index weight score value count confidence probability distance time timeset timestamp date year"
    " note notes comment comments remarks description keywords filepath color"
)

NAME = _words(
    "id idid identity identifier iri uri curie entityid nodeid entity node item relation key code name"
)
LABEL = _words(
    "label preflabel lbl displayname entitylabel nodelabel itemlabel entityname nodename name fullname caption"
    " bezeichnung nom nombre 名称 名前 이름 title"
)
# IAO_0000115 is the OBO ontologies' property for a definition.
DESCRIPTION = _words(
    "description descriptions desc definition def beschreibung descripción 描述 説明 설명"
    " iao0000115 abstract summary gloss comment"
)
ALIASES = _words(
    "aliases alias synonyms synonym altlabel altlabels alternatename alternatenames altnames othernames aka"
    " hiddenlabel hasexactsynonym hasrelatedsynonym hasnarrowsynonym hasbroadsynonym synonyme 别名 別名"
)
TYPE = _words("type types kind category categories class entitytype nodetype labels group typ 类型 種類 유형")
ROLES = {"label": LABEL, "description": DESCRIPTION, "alias": ALIASES, "type": TYPE}

EDGE_TABLES = _words("triples triplets edges edge links relationships relations rels facts statements")
NODE_TABLES = _words("nodes node vertices entities entity labels")

_ALL_ENDS = _SURE_ENDS + _OTHER_ENDS
KNOWN = {
    *(end + suffix for pair in _ALL_ENDS for end in pair for suffix in _SUFFIXES),
    *RELATION + MAYBE_RELATION + NEGATION + DIRECTION + ATTRIBUTES + NAME + LABEL + ALIASES + TYPE,
}
_WRAPPERS = re.compile(r"^((data|properties|attributes|meta|metadata)\.)+|\.(value|val)$")
_LANGUAGE = re.compile(r"(.+?)[_@ .:(\[-]+(?!id|no)([a-z]{2}(?:-[a-z]{2,4})?)[)\]]?", re.IGNORECASE)


class Role(NamedTuple):
    """What a column or an RDF property says of a node. Of two with one role, the lower rank is shown."""

    name: str
    rank: int = 0
    language: str | None = None


def plain(name: str) -> str:
    """A column's name without case, punctuation or a remark in brackets."""
    return re.sub(r"\([^()]*\)|[\W_]", "", re.sub(r"^type\(\w+\)$", "relation", name[:200].casefold()))


def words_in(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"\([^()]*\)|(?<=[a-z\d])(?=[A-Z])", " ", name[:200]).casefold())


def unwrapped(name: str) -> str:
    """A nested JSON key without the levels that only wrap it: `name` for `properties.name`."""
    return _WRAPPERS.sub("", name)


def find_all(names: Sequence[str], wanted: Collection[str]) -> list[int]:
    """The positions of the columns that have a wanted name, best first."""
    plain_names = [plain(name) for name in names]
    return [i for word in wanted for i, name in enumerate(plain_names) if name == word]


def find_ends(names: Sequence[str]) -> list[tuple[int, int]]:
    """The pairs of columns that could be head and tail: one, unless the names leave it open."""
    positions: dict[str, list[int]] = {}
    for i, name in enumerate(names):
        positions.setdefault(plain(name), []).append(i)
    found = []
    for pair in _ALL_ENDS:
        for suffix in _SUFFIXES:
            heads, tails = (positions.get(end + suffix) for end in pair)
            if heads and tails:
                found += [(head, tail) for head in heads[:2] for tail in tails[:2]]
                break
        if found and pair in _SURE_ENDS:
            break
    return found


def beside(names: Sequence[str], position: int) -> dict[str, int]:
    """The columns that say more of the one at `position`: `{"type": 4}` for `head_type` beside `head_id`."""
    stem = words_in(names[position]) if names else []
    while len(stem) > 1 and stem[-1] in _SUFFIXES:
        stem.pop()
    return {
        " ".join(word for word in words[len(stem) :] if word not in ("properties", "node", "entity")): i
        for i, words in enumerate(map(words_in, names))
        if stem and i != position and words[: len(stem)] == stem
    }


@lru_cache(4096)
def role_of(name: str) -> Role | None:
    name = unwrapped(name[-200:])
    if name.upper() in (":LABEL", "~LABEL"):  # Graph databases call a type a label.
        return Role("type")
    language = None
    if "/" in name or "#" in name:
        parts = re.split(r"[/#.:]", name)[-1:]
    else:
        if tagged := _LANGUAGE.fullmatch(name):
            name, language = re.sub("^labels$", "label", tagged[1]), tagged[2].lower()
        parts = name.split(":")  # As in "rdfs:label" and "name:string".
    matches = ((role, words, plain(part)) for part in parts for role, words in ROLES.items())
    return next(
        (Role(role, words.index(word), language) for role, words, word in matches if word in words), None
    )
