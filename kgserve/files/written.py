"""Facts as people and language models write them: in a code fence, in a list, or in brackets."""

import csv
import re
from collections.abc import Iterator
from itertools import pairwise

from kgserve.files.source import Source
from kgserve.files.table import COMMENT, Table, in_batches

_SAMPLE_LINES = 50
# Longer lines are not tried, which bounds the time that the patterns take.
_LONGEST = 20_000
_MARK = re.compile(r"(?m)^[ \t]*([-*•]|\d+[.)])[ \t]+")
_FENCED = re.compile(r"(?ms)^```[\w-]*[ \t]*$(.*?)(?:^```|\Z)")
# What may stand around a fact: "1.", "Triple 1:" or a probability before it, and a remark after it.
_AROUND = re.compile(
    r"^(?:[-*•]\s|(?:[^\W\d]++ )?\d++[.):]|[\d.]++::)\s*+|(?<=[)\]>}.])\s++(?:[-#%]|//).*|\*\*|`"
)
# An optional predicate, then brackets around text in which quotes and one level of brackets pair up.
_FACT = re.compile(
    r"""(\w*+|'[^']*+')(?:\(((?:"[^"]*+"|[^()]|\([^()]*+\))*+)\)"""
    r"|\[([^\[\]()][^\[\]]*+)\]|<([^<>]*+)>|\{([^{}:]*+)\})[.,;]? *+"
)
_FULL_WIDTH = str.maketrans("（），", "(),")  # noqa: RUF001
_SEPARATORS = ",;|\t"


def is_wrapped(start: str) -> bool:
    """Whether the text has a code fence near its top, or its lines are the items of a list."""
    lines = _sample(start)
    marks = [match[1] for line in lines if (match := _MARK.match(line))]
    # Names may start with "1. " too, but then they come again, as heads or as tails.
    counting = all(one != two or one in "-*•" for one, two in pairwise(marks))
    in_names = any(re.search(r"[\t,;|] ?\d+[.)] ", line) for line in lines)
    listed = 2 * len(marks) > max(len(lines), 2) and counting and not in_names
    return listed or any(re.fullmatch(r"```[\w-]*", line) for line in lines[:10])


def unwrap(text: str) -> str:
    """The text inside its fences, or without its list marks, on the same lines."""
    text = re.sub(r"\r\n?", "\n", text)
    if len(parts := _FENCED.split(text)) > 1:
        text = "".join(part if i % 2 else "\n" * part.count("\n") for i, part in enumerate(parts))
    if not is_wrapped(text[:_LONGEST]):
        return text
    # A sentence beside the items introduces them or closes the list.
    lines = (
        _MARK.sub("", line) if _MARK.match(line) else "" if line.rstrip().endswith(tuple(":.!?")) else line
        for line in text.split("\n")
    )
    return "\n".join(lines).replace("**", "")


def is_bracketed(start: str) -> bool:
    lines = [line for line in _sample(start) if not line.endswith(":") and line not in "[]"]
    facts = [rows for line in lines if (rows := _facts(line))]
    return 2 * len(facts) >= len(lines) and any(len(row) > 1 for rows in facts for row in rows)


def read_bracketed(source: Source) -> Table:
    """Lines such as `(head, relation, tail)` and `relation(head, tail).`"""
    source.check_line_count()
    table = Table("facts in brackets", iter(()), sure_width=2)
    table.batches = in_batches(_rows(source, table))
    return table


def _sample(start: str) -> list[str]:
    lines = (line.strip() for line in start.splitlines())
    return [line for line in lines if line and not line.startswith(COMMENT)][:_SAMPLE_LINES]


def _rows(source: Source, table: Table) -> Iterator[tuple[int, list[str]]]:
    lines = (line.strip() for block in source.blocks() for line in re.split(r"\r\n?|\n", block)[:-1])
    for number, line in enumerate(lines, 1):
        if not line or line.startswith(COMMENT):
            table.skipped["comment" if line else "blank"] += 1
        elif ":-" in line:
            table.set_aside["rule"] += 1
        elif rows := _facts(line):
            table.set_aside["no_edge"] += sum(len(row) == 1 for row in rows)
            yield from ((number, row) for row in rows if len(row) > 1)
        elif line.endswith(":") or sum(map(line.count, f"([<{_SEPARATORS}")) < 2:
            table.skipped["title"] += 1
        else:
            yield number, [line]


def _facts(line: str) -> list[list[str]] | None:
    """The cells of each fact on a line, or None if anything else stands there."""
    line = _AROUND.sub("", line.translate(_FULL_WIDTH) if line.endswith("）") else line)  # noqa: RUF001
    if line.startswith(("[(", "[[")) or line.endswith((")]", "]]")):  # A printed list of tuples.
        line = re.sub(r"^\[(?=[(\[])|(?<=[)\]])\]$", "", line)
    rows, position = [], 0
    while position < len(line):
        match = _FACT.match(line, position, position + _LONGEST)
        if not match:
            return None
        predicate, inside, position = (
            match[1].strip("'"),
            "".join(filter(None, match.groups()[1:])),
            match.end(),
        )
        quote = "'" if re.search(r"(^|[,;|])\s*'", inside) else '"'
        splits = [
            next(csv.reader([inside], delimiter=each, quotechar=quote, skipinitialspace=True))
            for each in _SEPARATORS
        ]
        cells = max(splits, key=lambda cells: (len(cells) == 3, len(cells)))
        cells = [text[1:-1] if re.fullmatch(r'".+"', text) else text for text in cells]
        rows.append([cells[0], predicate, cells[1]] if predicate and len(cells) == 2 else cells)
    # Several facts on a line each have several cells; "(a),(b)" is a row of CSV.
    return rows if len(rows) == 1 or all(len(row) > 1 for row in rows) else None
