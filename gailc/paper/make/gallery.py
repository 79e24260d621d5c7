"""The page that shows every figure and table of a build."""

from collections.abc import Sequence
from pathlib import Path

from ...io import ledger
from ...io.atomic import utf8
from .records import read_notebook, records


def write_gallery(folder: Path, executed: Sequence[Path]) -> Path:
    """Write README.md in `folder`, or gallery.md if that is someone's own. Return the page."""
    parts = [
        f"# Figures and tables: {folder.name}",
        "Written by `make figures`. Numbered figures and tables follow Nayak & Saha "
        "(arXiv:2102.06569); all are computed by gailc. Each names the sky that it shows.",
    ]
    for path in executed:
        notebook = read_notebook(path)
        parts.append("#" + "".join(notebook["cells"][0]["source"]).partition("\n")[0])
        for record in records(notebook):
            first, *others = record["files"]
            if first.endswith(".png"):
                parts += [f"![{Path(first).stem}]({first})", record["caption"]]
            else:
                parts.append((folder / first).read_text(encoding="utf-8").strip())
            small = [name for name in others if not name.endswith(".bulk.csv")]  # not committed
            parts.append(", ".join(f"[{name}]({name})" for name in small))
    for name in ("README.md", "gallery.md"):
        if not ledger.is_foreign(folder / name):
            break
    ledger.write(folder, {name: utf8("\n\n".join(filter(None, parts)) + "\n")})
    return folder / name
