"""What a visitor reads: the committed notebooks, and the docs with their examples."""

import csv
import re
from pathlib import Path

import nbformat
import pytest

from gailc.paper.make.executed import cell_sources

ROOT = Path(__file__).parents[1]
SOURCES = sorted(ROOT.glob("notebooks/*.py"))
PAGES = [ROOT / "README.md", ROOT / "notebooks/README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"(?<!<!-- needs a cluster -->\n)```python\n(.*?)```", re.DOTALL)


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.stem)
def test_a_notebook_agrees_with_its_source_and_is_clean(source):
    path = source.with_suffix(".ipynb")
    assert cell_sources(path) == cell_sources(source), "sync the pair: see docs/contributing.md"
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert "parameters" in cells[0].metadata.tags
    assert "start(globals()" in cells[1].source, "the parameters are checked first"
    for output in (output for cell in cells for output in cell.outputs):
        assert output.output_type in ("display_data", "execute_result")
        text = "".join(value for kind, value in output.data.items() if kind.startswith("text"))
        assert not re.search(r"(?<![\w>])/(\w+/)+", text), "a local path"


def test_the_committed_notebooks_show_their_results():
    unrun = {
        source.stem
        for source in SOURCES
        for cell in nbformat.read(source.with_suffix(".ipynb"), 4).cells
        if cell.cell_type == "code"
        and re.search(r"(?m)^(show|say)\(", cell.source)
        and not cell.outputs
    }
    assert not unrun, "run `make notebooks`"


def test_the_committed_results_stay_small():
    files = [*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("figures/lite/*")]
    committed = [path for path in files if not path.name.endswith((".bulk.csv", ".pdf"))]
    assert sum(path.stat().st_size for path in committed) < 25e6


def test_the_reading_order_lists_every_notebook_and_each_chapter_ends_with_things_to_try():
    listed = re.findall(r"\((\w+)\.ipynb\)", (ROOT / "notebooks/README.md").read_text())
    assert listed == [source.stem for source in SOURCES]
    for source in ROOT.glob("notebooks/[0-9]*.py"):
        assert "to try" in cell_sources(source)[-1][1].lower(), source.stem


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(p.read_text())], ids=lambda p: p.stem
)
def test_the_examples_run(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for example in EXAMPLE.findall(page.read_text()):
        if 'load_sky("lite")' in example:
            request.getfixturevalue("lite")
        exec(example, namespace)
    assert "gailc" in namespace


@pytest.mark.parametrize("page", [*PAGES, ROOT / "figures/lite/README.md"], ids=lambda p: p.stem)
def test_links_and_named_tests_exist(page):
    text = page.read_text()
    links = re.findall(r"\]\((?!http)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
    tests = "".join(path.read_text() for path in ROOT.glob("tests/*.py"))
    assert [name for name in re.findall(r"`(test_\w+)`", text) if f"def {name}(" not in tests] == []


def measured_tables():
    """Each table that a benchmark wrote into the docs, as its name and its rows of cells."""
    docs = "".join(page.read_text() for page in PAGES)
    for name, text in re.findall(r"<!-- ([\w-]+) -->\n(?!```)(.*?)<!-- end -->", docs, re.DOTALL):
        lines = [line for line in text.splitlines() if line.startswith("|")]
        yield name, [line.strip("| ").split(" | ") for line in lines[2:]]


def test_each_measured_table_stands_once_in_the_docs():
    code = "".join(path.read_text() for path in ROOT.glob("benchmarks/*.py"))
    tables = list(measured_tables())
    names = [name for name, _ in tables]
    assert len(names) == len(set(names))
    assert set(re.findall(r'publish\(\s*"([\w-]+)"', code)) <= set(names)
    assert [name for name, rows in tables if not rows] == []


def test_the_readmes_numbers_are_the_measured_ones():
    with (ROOT / "figures/lite/headline.csv").open(encoding="utf-8") as file:
        built = {row["quantity"]: float(row["value"]) for row in csv.DictReader(file)}
    tables = dict(measured_tables())

    def row(table, *words):
        """The numbers that follow `words` in the first row that starts with them."""
        cells = next(cells for cells in tables[table] if cells[: len(words)] == list(words))
        rest = " ".join(cells[len(words) :]).replace(",", "")
        return [float(number) for number in re.findall(r"\d+(?:\.\d+)?", rest)]

    problems, by_cma, by_us, *_ = row("bbob", "5", "all 24")
    ours = row("needlets-lite", "gailc, default")
    broom = min(
        row("needlets-lite", name) for name, *_ in tables["needlets-lite"] if "BROOM" in name
    )
    exact, _, _, guarded, *_ = row("gains", "litebird", "0.10%")
    b_ratio, e_ratio = (row(f"{field}-errors", "BROOM, no mask")[-2] for field in "BE")
    _, pymoo, _ = row("throughput", "gailc")
    speeds = [float(cells[3]) for cells in tables["needlet-speed"]]
    phrases = [
        f"Of its {built['claims']:.0f} claims, {built['reproduced']:.0f} are reproduced, "
        f"{built['reproduced after a change']:.0f} more after a change, {built['differs']:.0f} differ, "
        f"and {built['not tested here']:.0f} need",
        f"ends {built['gap (%)']:.2f}% above the analytic minimum, "
        f"at a mutation rate of {built['best P_mut (%)']:.2g}%",
        f"over {built['seeds']:.0f} seeds, and two in three seeds give "
        f"{built['gap, 16th percentile (%)']:.2f}% to {built['gap, 84th percentile (%)']:.2f}%",
        f"solves {by_us:.0f} of {problems:.0f}",
        f"restarts solves {by_cma:.0f}.",
        f"within {ours[0]:.1f} µK rms of Planck's SMICA, and {ours[1]:.1f} µK off the mask",
        f"reaches {broom[0]:.1f} and {broom[1]:.1f},",
        f"ILC keeps {exact:.0%} of the CMB",
        f"keeps {guarded:.0%}.",
        f"has {b_ratio:.2f} times gailc's error power in B, and {e_ratio:.1f} times in E",
        f"measured to ±{row('tensor-ratio', '0')[1]:.4f}",
        f"at {pymoo:,.0f} times pymoo's rate",
        f"is {min(speeds):.0f} to {max(speeds):.0f} times as fast",
    ]
    readme = " ".join((ROOT / "README.md").read_text().split())
    assert [phrase for phrase in phrases if phrase not in readme] == []
