"""Tables as CSV, in which text always stays text."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence

Rows = Sequence[Mapping[str, object]]


def to_csv(rows: Rows) -> str:
    """A spreadsheet would run text that starts like a formula, so such text gets an apostrophe."""

    def cell(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and re.match(r"\s*[-=+@]", value) else value

    def line(values: Iterable[object]) -> str:
        text = io.StringIO()
        csv.writer(text).writerow(map(cell, values))  # with CR LF at the end, it quotes either
        return text.getvalue().removesuffix("\r\n") + "\n"

    return line(rows[0]) + "".join(line(row.values()) for row in rows)
