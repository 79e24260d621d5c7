"""What the notebooks stand on: their parameters, their outputs, and their own science."""

import csv
import math
import re
from dataclasses import replace

import healpy as hp
import jupytext
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from IPython.core.interactiveshell import InteractiveShell
from matplotlib.figure import Figure

import gailc
from gailc import InputError, plot
from gailc.paper import notebook, stall
from gailc.paper.figures import maps, spectra, tables
from gailc.paper.outputs import Plot
from gailc.paper.parameters import Preset
from gailc.paper.plotted import plotted_numbers
from gailc.paper.trial import trial_cost

START = "import gailc\nfrom gailc.paper.notebook import start\nshow = start(globals())"


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    """Runs cells in IPython, whose namespace is not empty to begin with."""
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    shell = InteractiveShell.instance(colors="nocolor")

    def run(*cells):
        for cell in cells:
            shell.run_cell(cell, store_history=True).raise_error()
        return shell.user_ns

    yield run
    shell.reset(new_session=False)
    shell.restore_sys_module_state()
    shell.cleanup()
    InteractiveShell.clear_instance()


@pytest.mark.parametrize(
    ("injected", "message"),
    [
        ("skyes = 3", "Unknown setting 'skyes'. Did you mean 'skies'?"),
        ("skies = 0", "skies"),
        ("rate_step = 0.05", "rate_step"),
        ("name = '../lite'", "name"),
        ("fine_nside = 100", "power of two"),
        ("seed = True", "seed"),
        ("popsize = 10**6", "popsize"),
    ],
)
def test_a_wrong_parameter_stops_a_notebook(kernel, injected, message):
    with pytest.raises(InputError, match=re.escape(message)):
        kernel("seed = 0", f"# Parameters\n{injected}", START)


def test_parameters_become_values_and_a_notebook_can_start_again(kernel):
    values = kernel("seed = 0", "pdf = 'false'; rate_step = '1e-3'; seed = '3'", START)
    assert (values["pdf"], values["rate_step"], values["seed"]) == (False, 0.001, 3)
    assert kernel("rows = [1]", "seed = 4", START)["seed"] == 4


def cells(path):
    return [cell.source for cell in jupytext.read(path).cells if cell.cell_type == "code"]


def test_each_notebook_defaults_to_what_the_docs_say(root):
    for path in root.glob("notebooks/[0-9]*.py"):
        exec(cells(path)[0], {}, defaults := {})
        assert defaults == Preset().model_dump(include=set(defaults)), path.name


def read_columns(path):
    with path.open(encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    return {name: [float(row[i]) for row in rows if row[i]] for i, name in enumerate(header)}


def test_every_kind_of_series_reaches_the_csv(tmp_path):
    figure = Figure()
    top, bottom = figure.subplots(2, sharex=True)
    top.errorbar([1, 2], [3, 4], [0.5, 1], label="bars")
    top.plot([1, 2], [5, 6], label="=line, $\\ell$")
    top.axhline(7, label="level")
    top.axhline(0)
    bottom.bar([1, 3], [8, 9], label="counts")
    bottom.scatter([0], [-1], label="dot")
    bottom.fill_between([1, 2, 3], [0, 1, 2], [4, 5, 6], label="band")
    bottom.set(xlabel="t")
    assert Plot("a", "", figure).write(tmp_path, pdf=True) == ["a.png", "a.pdf", "a.data.csv"]
    assert read_columns(tmp_path / "a.data.csv") == {
        "panel 1: bars: t": [1, 2],
        "panel 1: bars: y": [3, 4],
        "panel 1: bars: y from": [2.5, 3],
        "panel 1: bars: y to": [3.5, 5],
        "panel 1: =line, ell: y": [5, 6],
        "panel 1: level: y": [7],
        "panel 2: counts: t": [1, 3],
        "panel 2: counts: y": [8, 9],
        "panel 2: dot: t": [0],
        "panel 2: dot: y": [-1],
        "panel 2: band: t": [1, 2, 3],
        "panel 2: band: y from": [0, 1, 2],
        "panel 2: band: y to": [4, 5, 6],
    }


def test_error_bars_are_nudged_on_the_page_but_not_in_the_numbers():
    ax = Figure().subplots()
    plot.draw_spectrum(ax, np.full(5, 2 * np.pi), np.ones(5), index=1)
    ell, dl, *_ = plotted_numbers(ax.figure).values()
    assert ell.tolist() == [2, 3, 4]
    assert dl == pytest.approx([6, 12, 20])


def test_map_pixels_go_to_a_file_that_is_never_committed(mock, root, tmp_path):
    result = gailc.clean(mock, solver="analytic")
    picture = maps.differences(result, {"truth": mock.cmb})
    notebook.show(picture, tmp_path)
    _, difference = read_columns(tmp_path / "fig13_difference_maps.bulk.csv").values()
    assert difference == pytest.approx(mock.cmb - result.map, rel=1e-5)
    assert "*.bulk.csv" in (root / ".gitignore").read_text()
    assert picture.figure.axes[0].get_position().width > 0.8, "a lone map fills the figure"


def test_a_map_has_north_up_and_longitude_growing_to_the_left():
    """At the equator x is linear in longitude; latitude 30° is at y = 0.404 of the half height."""
    ax = Figure().subplots()
    lon, lat = hp.pix2ang(64, np.arange(12 * 64**2), lonlat=True)
    plot.draw_maps([ax], {"": 1.0 * ((lon < 90) & (lat > -30))}, "", cmap="gray")
    picture = ax.images[0].get_array()
    rows, columns = np.nonzero((picture[..., 0] == 255) & (picture[..., 3] > 0))
    height, width, _ = picture.shape
    assert [columns.min() / width, columns.max() / width] == pytest.approx([0.25, 0.5], abs=0.01)
    assert ax.images[0].origin == "lower"
    assert 2 * rows.min() / height - 1 == pytest.approx(-0.404, abs=0.015)


def test_users_names_stay_text_in_a_legend(mock):
    result = gailc.clean(replace(mock, label="$^$ a\rb"), solver="analytic")
    picture = spectra.compared_spectra(result, {"_x": result.cl, r"$\nope^$": 2 * result.cl})
    assert picture.picture().startswith(b"\x89PNG")
    shown = [text.get_text().strip() for text in picture.figure.axes[0].get_legend().get_texts()]
    assert shown == ["theory", "GA-ILC", "_x", r"\$\nope^\$"]
    assert any(r": $\nope^$: " in column for column in plotted_numbers(picture.figure))


def test_table_3_has_a_column_for_each_region(mock):
    result = gailc.clean(mock, solver="analytic", regions=gailc.latitude_zones(20))
    rows = tables.weights(result, result, with_papers=False).rows
    assert [row["SS-ILC, region 1"] for row in rows] == result.weights[1].tolist()


@given(st.lists(st.floats(-7, 7), min_size=1, max_size=12))
def test_the_trial_cost_is_equation_20(x):
    expected = 1 + sum(v**2 - 10 * (math.cos(2 * math.pi * v) - 1) for v in x)
    assert trial_cost(np.array([x, x]).copy("F"))[0] == pytest.approx(expected, rel=1e-13)


def test_the_ablations_wide_box_holds_the_papers_prior(mock, monkeypatch):
    boxes, evolve = [], gailc.ga.evolve
    paper_run = gailc.clean(mock, solver="paper_ga", popsize=10, generations=2)

    def spy(cost, encoding, *arguments, **options):
        boxes.append(-encoding.origin[0])
        return evolve(cost, encoding, *arguments, **options)

    monkeypatch.setattr(gailc.ga, "evolve", spy)
    box = dict(zip(stall.ablation(paper_run, 1), boxes, strict=True))
    corners = np.random.default_rng(0).choice([-1, 1], (500, 11))
    weights = np.column_stack([corners, 1 - corners.sum(axis=1)])
    origin = paper_run.recipe.plan(mock).problems[0].space.origin
    distance = np.linalg.norm((weights - origin) @ (mock.modes / mock.cmb_sigma), axis=1)
    assert box["the paper's GA"] == 1
    assert box["whitening + small box"] < distance.max() < box["whitening"]


def test_a_spectrums_negative_points_stay_in_view():
    ax = Figure().subplots()
    plot.draw_spectra(ax, {"debiased": np.array([0, 0, 500, -400, 300.0])}, np.ones(5))
    assert ax.get_yscale() == "linear"
    assert ax.get_ylim()[0] < -400 * 3 * 4 / (2 * np.pi)
