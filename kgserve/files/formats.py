"""Which format a file is in. Each format's library is imported only when a file needs it."""

import re

from kgserve.errors import InvalidInput
from kgserve.files.delimited import read_delimited
from kgserve.files.source import Source
from kgserve.files.table import Table


def read_table(source: Source, *, separator: str | None, sheet: str | None) -> Table:
    return read_delimited(source, separator)
