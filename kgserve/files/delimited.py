"""Text with tabs, commas, semicolons, pipes or spaces between its cells."""

import csv
import io
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import polars as pl

from kgserve.errors import InvalidInput
from kgserve.files.headers import KNOWN, find_ends, plain
from kgserve.files.source import MAX_LINE_LENGTH, Source
from kgserve.files.table import COMMENT, MAX_COLUMNS, Table, in_batches
from kgserve.spelling import option

SEPARATORS = {"tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
_SAMPLE_LINES = 200
_QUOTED = r'"(?:[^"\r\n]|"")*"'

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))


def read_delimited(source: Source) -> Table:
    separator = source.hints.separator
    source.check_line_count()
    first = next((block for block in source.blocks() if not block.isspace()), "")
    lines = list(islice((line for line in _lines(first) if not line.isspace()), _SAMPLE_LINES))
    lines = [line for line in lines if not line.startswith(COMMENT)] or lines
    name = _named_separator(separator) if separator else _find_separator(lines, source.extension)
    widths = [len(row) for row in _split(lines, SEPARATORS[name])] or [1]
    batches = _batches(source.blocks(), SEPARATORS[name], min(max(widths), MAX_COLUMNS))
    return Table(f"{name}-separated", batches, sure_width=MAX_COLUMNS if name == "tab" else min(widths))


def _named_separator(separator: str) -> str:
    for name, character in SEPARATORS.items():
        if separator in (name, character):
            return name
    raise InvalidInput(f"Unknown separator {separator!r}. Choose one of: {', '.join(SEPARATORS)}.")


def _find_separator(lines: list[str], extension: str) -> str:
    """The separator that reveals a header, or else the one that splits the lines most evenly."""
    scores = {}
    for name, separator in SEPARATORS.items():
        rows = _split(lines, separator)
        # A title may have "from" and "to" among its words.
        if rows and find_ends(rows[0]) and (separator != " " or KNOWN.issuperset(map(plain, rows[0]))):
            return name
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if widths and 2 * widths.total() >= len(rows):
            width, count = widths.most_common(1)[0]
            # A comma that a space follows is more often part of a name.
            tight = not any(f"{separator} " in line for line in lines)
            scores[name] = (width >= 3, count, width == 3, tight)
    if "tab" in scores or not scores:
        return "tab"
    if list(scores) == ["space"]:
        # Two words a line in a .csv file are a list of names.
        return "space" if scores["space"][0] or extension not in ("csv", "tsv") else "tab"
    scores.pop("space", None)
    best = [name for name, score in scores.items() if score == max(scores.values())]
    if len(best) > 1:
        raise InvalidInput(
            f"The cells of {lines[0].strip()[:200]!r} could be separated by {' or '.join(best)}. "
            f"Say which, such as {option('separator', best[0])}."
        )
    return best[0]


def _split(lines: list[str], separator: str) -> list[list[str]]:
    return list(csv.reader(lines, **_dialect(separator, quoted=separator != "\t")))


def _dialect(separator: str, *, quoted: bool) -> dict[str, Any]:
    quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    return {"delimiter": separator, "quoting": quoting, "skipinitialspace": True}


def _lines(text: str) -> Iterator[str]:
    return io.StringIO(text, newline="")


def _batches(blocks: Iterator[str], separator: str, width: int) -> Iterator[pl.DataFrame]:
    """Polars parses each block that it is sure to get right, and the slower `csv` module the others."""
    line = 1
    quoted = None if separator == "\t" else True

    def irregular_rows(block: str) -> Iterator[tuple[int, list[str]]]:
        nonlocal line
        first = line
        pending = deque(_lines(block))

        def lines() -> Iterator[str]:
            # A quoted cell may run on into the next block.
            for text in chain([""], blocks):
                pending.extend(_lines(text))
                while pending:
                    yield pending.popleft()

        reader = csv.reader(lines(), strict=True, **_dialect(separator, quoted=bool(quoted)))
        try:
            while pending:
                yield line, next(reader)
                line = first + reader.line_num
        except csv.Error as error:
            raise InvalidInput(
                f"Line {line} has a quote that does not close at the end of its cell ({error}). "
                'Put a name that starts with a quote in quotes, and double its own: """Old"" boiler".'
            ) from None

    for block in blocks:
        if quoted is None and '"' in block and _contains(block, r'(^|[\t\r\n])"'):
            quoted = _quotes_are_syntax(block)
        batch = _parse_regular(block, separator, width, quoted=bool(quoted))
        if batch is None:
            yield from in_batches(irregular_rows(block))
        else:
            yield batch.with_row_index("line", line)
            line += len(batch)


def _parse_regular(block: str, separator: str, width: int, *, quoted: bool) -> pl.DataFrame | None:
    """Parse a block of one row a line in strict RFC 4180, outside which Polars' behaviour is undefined."""
    quoted = quoted and '"' in block
    between = f"\\x{ord(separator):02x}"
    value = rf'(?:{_QUOTED}|[^"\r\n{between}]*)'
    if (
        _contains(block, r"\r[^\n]|\r$|(?m)^ |  " if separator == " " else r"\r[^\n]|\r$")
        or (quoted and not _contains(block, rf"^(?:{value}(?:{between}|\r?\n))*$"))
        # Short lines in a wide table would take memory for cells that the file does not have.
        or (width > 4 and block.count("\n") * width > 4 * len(block))
    ):
        return None
    # The header fixes the width, and keeps Polars from taking a first name such as "x^2" for zlib data.
    header = separator.join(map(str, range(width)))
    with suppress(
        pl.exceptions.ComputeError, pl.exceptions.SchemaError
    ):  # A row is wider than the first ones.
        return pl.read_csv(
            f"{header}\n{block}".encode(),
            separator=separator,
            quote_char='"' if quoted else None,
            infer_schema=False,
            truncate_ragged_lines=False,
        )
    return None


def _quotes_are_syntax(block: str) -> bool:
    """Between tabs, quotes are part of a name unless they stand just where a CSV writer puts them."""
    every_text = rf"(?:[\d.-]*\t)*{_QUOTED}(?:\t[\d.-]*)*\t{_QUOTED}(?:\t(?:{_QUOTED}|[\d.-]*))*"
    patterns = [rf"(?:^|[\r\n]){every_text}[\r\n]"]
    for comma in ("", ","):  # Spreadsheets quote a cell for a comma too.
        # A cell with both a tab and a line end is rather two stray quotes on different rows.
        in_need = rf'"(?:[^"\t]*(?:""|[{comma}\r\n]))+[^"\t]*"|"(?:[^"\r\n]*(?:""|\t))+[^"\r\n]*"'
        patterns.append(rf'^(?:(?:{in_need}|[^"{comma}\t\r\n]*)[\t\r\n])*$')
    return any(_contains(block, pattern) for pattern in patterns)


def _contains(text: str, pattern: str) -> bool:
    # Unlike `re`, this takes linear time and releases the GIL.
    return bool(pl.Series([text]).str.contains(pattern).item())
