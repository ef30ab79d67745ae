"""Which columns of a table of nodes are labels, descriptions, aliases and types."""

from typing import NamedTuple

from kgserve.errors import InvalidInput
from kgserve.files import headers
from kgserve.files.headers import Role
from kgserve.files.layout import Layout
from kgserve.files.values import ENOUGH_ROWS, look_of, mean_words, repeats
from kgserve.spelling import spelt

# A type or a term has at most the first number of words, and a label at most the second.
_TERM_WORDS, _LABEL_WORDS = 3, 20


class LabelChoice(NamedTuple):
    """The user's options: each a column's name or its position from 1."""

    id: str | None = None
    label: str | None = None
    description: str | None = None
    aliases: str | None = None
    type: str | None = None


def find_roles(
    layout: Layout, id: int | None, samples: dict[int, list[str]], choice: LabelChoice, *, uploaded: bool
) -> dict[int, Role]:
    """`samples` has the first values of each column but the id. A column without a role is an attribute."""
    options = zip(("label", "description", "alias", "type"), choice[1:], strict=True)
    chosen = {layout.position(column): Role(role, -1) for role, column in options if column}
    free = {i: values for i, values in samples.items() if i not in chosen}
    if not layout.names:
        if layout.width > 3 and not chosen:
            raise unsure_of_roles(layout)
        return chosen or {i: _role_by_values(values, may_be_label=i < 2) for i, values in free.items()}
    roles = _roles_by_name(layout, id, free, uploaded=uploaded)
    ids = headers.find_all(layout.names, headers.NAME)
    texts = [i for i in free if i not in roles and look_of(free[i]) not in ("whole", "measure")]
    texts = [i for i in texts if i not in ids or look_of(free[i]) != "codes"]
    lacks_label = all(role.name != "label" for role in (roles | chosen).values())
    if uploaded and lacks_label and len(texts) == 1 and not repeats(free[texts[0]]):
        roles[texts[0]] = _role_by_values(free[texts[0]], may_be_label=True)
    taken = {role.name for role in chosen.values()}
    return {i: role for i, role in roles.items() if role.name not in taken} | chosen


def has_definitions(values: list[str]) -> bool:
    """Whether most labels are of the form "kiln, an oven that fires clay"."""
    terms, rests = ([text.partition(", ")[part] for text in values] for part in (0, 2))
    running_on = 4 * sum(rest[:1].islower() for rest in rests) > 3 * len(values)
    return running_on and mean_words(terms) <= _TERM_WORDS < mean_words(rests)


def unsure_of_roles(layout: Layout) -> InvalidInput:
    fix = spelt(" Or choose them with the options of those names.", command_line="")
    return InvalidInput(
        f"It is not evident which columns are id, label, description, aliases and type. {layout.preview()} "
        f"Give the table a header with those words; all but id may be left out.{fix}"
    )


def _roles_by_name(
    layout: Layout, id: int | None, free: dict[int, list[str]], *, uploaded: bool
) -> dict[int, Role]:
    names = layout.names or ()
    # As in "gene" and "gene_name".
    short = {} if id is None else {i: words for words, i in headers.beside(names, id).items()}
    found = {i: headers.role_of(names[i]) or headers.role_of(short.get(i, "")) for i in free}
    roles = {i: role for i, role in found.items() if role}
    labels = [i for i, role in roles.items() if role.name == "label"]
    for i in set(labels) & set(headers.find_all(names, ["label"])):
        # Graph databases call a type a label. Two of three nodes may share one by chance.
        if repeats(free[i]) and (len(labels) > 1 or (len(free[i]) > 3 and not uploaded)):
            roles[i] = Role("type", len(headers.TYPE))
    types = sorted((role.rank, i) for i, role in roles.items() if role.name == "type")
    return {i: role for i, role in roles.items() if role.name != "type" or i == types[0][1]}


def _role_by_values(values: list[str], *, may_be_label: bool) -> Role:
    if not may_be_label:
        return Role("description" if mean_words(values) > _TERM_WORDS else "type")
    if len(values) >= ENOUGH_ROWS and 2 * len(set(values)) <= len(values):
        return Role("type")
    return Role("label" if mean_words(values) <= _LABEL_WORDS or has_definitions(values) else "description")
