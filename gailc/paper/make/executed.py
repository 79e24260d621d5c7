"""What is read back from executed notebooks: their records, the gallery, and the committed copies."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jupytext
import nbformat

from ...errors import InputError
from ...io import ledger
from ...io.files import utf8, write_text

RECORD = "gailc"  # the key, in the metadata of an output, of the files or numbers that it shows
FINISHED = "gailc_finished"  # in the metadata of a notebook that ran to its end
SHORT_WAIT_NS = 2 * 10**9  # a checkout writes a pair within this time


def records(notebook: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """What an executed notebook recorded, in order."""
    for cell in notebook["cells"]:
        for output in cell.get("outputs", []):
            if RECORD in output.get("metadata", {}):
                yield output["metadata"][RECORD]


def is_whole(path: Path, figures: Path) -> bool:
    """Whether a notebook ran to its end, and all that it wrote into `figures` is still there."""
    try:
        notebook = json.loads(path.read_bytes())
        is_finished = notebook["metadata"][FINISHED]
    except (OSError, ValueError, KeyError):
        return False
    files = [name for record in records(notebook) for name in record.get("files", [])]
    return is_finished and all((figures / name).exists() for name in files)


def write_gallery(folder: Path, executed: Sequence[Path]) -> Path:
    """Write README.md in `folder`, or gallery.md if that is someone's own. Return the page."""
    parts = [
        f"# Figures and tables: {folder.name}",
        "Written by `make figures`. Numbered figures and tables follow Nayak & Saha "
        "(arXiv:2102.06569); all are computed by gailc. Each names the sky that it shows.",
    ]
    for path in executed:
        notebook = json.loads(path.read_bytes())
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


def cell_sources(path: Path) -> list[tuple[str, str]]:
    """What the two files of a pair must agree on."""
    return [(cell.cell_type, cell.source) for cell in jupytext.read(path).cells]


def publish(executed: Path, source: Path) -> None:
    """Write the .ipynb beside `source`: results, but no injected cell, timings or progress bars."""
    target, status = source.with_suffix(".ipynb"), source.stat()
    newer = target.exists() and target.stat().st_mtime_ns > status.st_mtime_ns + SHORT_WAIT_NS
    if newer and cell_sources(target) != cell_sources(source):
        raise InputError(
            f"{target} has edits that {source} lacks. Keep them with `jupytext --to py:percent "
            f"{target}`, or delete {target}."
        )
    notebook = nbformat.read(executed, 4)
    notebook.metadata = {"kernelspec": jupytext.read(source).metadata.kernelspec}
    notebook.cells = [c for c in notebook.cells if "injected-parameters" not in c.metadata["tags"]]
    count = 0
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
        cell.metadata = {"tags": cell.metadata["tags"]} if cell.metadata["tags"] else {}
        if cell.cell_type == "code":
            cell.execution_count = count = count + 1
            cell.outputs = [output for output in cell.outputs if not _is_progress(output)]
            for output in cell.outputs:
                if "execution_count" in output:
                    output.execution_count = count
    write_text(target, nbformat.writes(notebook) + "\n")
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))  # jupytext trusts the newer file


def _is_progress(output: nbformat.NotebookNode) -> bool:
    """tqdm starts each of its lines with a carriage return; a warning does not."""
    lines = output.text.split("\n") if output.get("name") == "stderr" else ["other"]
    return all(not line or line.startswith("\r") for line in lines)
