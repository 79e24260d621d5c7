"""A figure or a table with its caption, and the files that it is written to."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from pathlib import Path

from matplotlib.figure import Figure

from ..io import ledger
from ..io.files import Rows, to_csv, utf8
from ..plot import picture
from .plotted import DIGITS, columns_to_csv, plotted_numbers

Formats = Mapping[str, str]  # column -> format specification for people

LATEX = {
    **{char: "\\" + char for char in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "[": "{[}",
    "*": "{*}",
    "σ": r"$\sigma$",
    "ℓ": r"$\ell$",
    "µ": r"$\mu$",
    "²": "$^2$",
    "°": r"$^\circ$",
    "×": r"$\times$",
    "±": r"$\pm$",
}
MOST_ROWS = 1000  # of a .data.csv file


@dataclass(frozen=True)
class Plot:
    """`name` is the stem of its files. `sky` is the label of the sky shown, if there is one."""

    name: str
    caption: str
    figure: Figure
    sky: str | None = None

    def picture(self, kind: str = "png") -> bytes:
        return picture(self.figure, self.sky, kind)

    def write(self, folder: Path, *, pdf: bool = False) -> list[str]:
        """Write the picture and its numbers, and return the files' names, the PNG's first.

        The numbers go to NAME.data.csv or, for maps and other long series, to NAME.bulk.csv.
        """
        files = {f"{self.name}.{kind}": self.picture(kind) for kind in ["png"] + ["pdf"] * pdf}
        if columns := plotted_numbers(self.figure):
            has_map = any(ax.images for ax in self.figure.axes)
            is_long = max(map(len, columns.values())) > MOST_ROWS
            name = f"{self.name}.{'bulk' if has_map or is_long else 'data'}.csv"
            files[name] = utf8(columns_to_csv(columns))
        ledger.write(folder, files)
        return list(files)


@dataclass(frozen=True)
class Table:
    """As a `Plot`. `formats` holds a format specification by column, for all but the CSV."""

    name: str
    caption: str
    rows: Rows
    sky: str | None = None
    formats: Formats = field(default_factory=dict)
    digits: int = DIGITS  # significant ones, in the CSV

    def markdown(self) -> str:
        sky = f" *{markdown_text(self.sky)}*" if self.sky else ""
        return f"{self.caption}{sky}\n\n{to_markdown(self.rows, self.formats)}"

    def write(self, folder: Path) -> list[str]:
        """Write the table as Markdown, CSV and LaTeX, and return the files' names."""
        comment = "% " + " ".join(f"{self.caption.replace('**', '')} {self.sky or ''}".split())
        rounded = [{key: self._rounded(value) for key, value in row.items()} for row in self.rows]
        texts = {
            f"{self.name}.md": self.markdown(),
            f"{self.name}.csv": to_csv(rounded),
            f"{self.name}.tex": f"{comment}\n{to_latex(self.rows, self.formats)}",
        }
        ledger.write(folder, {name: utf8(text) for name, text in texts.items()})
        return list(texts)

    def _rounded(self, value: object) -> object:
        return float(f"{value:.{self.digits}g}") if isinstance(value, float) else value


def markdown_text(text: str) -> str:
    """Text that Markdown shows as it is."""
    escaped = re.sub(r"([\\`*\[\]|$~]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(text.split()))
    return escaped.replace("&", "&amp;").replace("<", "&lt;")


def to_markdown(rows: Rows, formats: Formats) -> str:
    header, *body = ([markdown_text(cell) for cell in line] for line in _worded(rows, formats))
    rule = ["--:" if numeric else ":--" for numeric in _numeric(rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in (header, rule, *body))


def to_latex(rows: Rows, formats: Formats) -> str:
    header, *body = (
        " & ".join(" ".join(cell.split()).translate(str.maketrans(LATEX)) for cell in line) + r" \\"
        for line in _worded(rows, formats)
    )
    columns = "".join("r" if numeric else "l" for numeric in _numeric(rows))
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *body, r"\hline"]
    return "\n".join([*lines, "\\end{tabular}\n"])


def _numeric(rows: Rows) -> list[bool]:
    return [any(isinstance(row[column], Real) for row in rows) for column in rows[0]]


def _worded(rows: Rows, formats: Formats) -> list[list[str]]:
    def word(column: str, value: object) -> str:
        if not isinstance(value, Real) or isinstance(value, bool):
            return "" if value is None else str(value)
        return format(value, formats.get(column, "," if isinstance(value, Integral) else ".5g"))

    return [list(rows[0]), *([word(*item) for item in row.items()] for row in rows)]
