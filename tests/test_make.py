"""The Makefile and papermill, in copies of the project: on the tiny preset, or on toy notebooks."""

import csv
import json
import os
import re
import runpy
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import healpy as hp
import nbformat
import numpy as np
import pytest
from matplotlib.figure import Figure

import gailc
from benchmarks import mock_archive
from gailc import InputError, harmonics
from gailc.io.settings import validate
from gailc.paper.make.executed import (
    cell_sources,
    is_whole,
    publish,
    records,
    write_gallery,
)
from gailc.paper.make.sweep import run_grid
from gailc.paper.outputs import Plot, Table
from gailc.paper.parameters import Sweep

ROOT = Path(__file__).parents[1]
TOOLS = Path(sys.executable).parent
TINY = {"popsize": 40, "generations": 40}
ASCII = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
HEADER = (ROOT / "notebooks" / "instance.py").read_text(encoding="utf-8").partition("# %%")[0]


def copy_project(folder):
    shutil.copytree(ROOT / "params", folder / "params")
    shutil.copy(ROOT / "Makefile", folder)
    (folder / "gailc").symlink_to(ROOT / "gailc")
    decoy = folder / "jupyter" / "kernels" / "python3"  # another environment's kernel
    decoy.mkdir(parents=True)
    (decoy / "kernel.json").write_text(
        json.dumps({"argv": ["false"], "display_name": "x", "language": "python"})
    )
    return folder


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = copy_project(tmp_path_factory.mktemp("x") / "a [new] project")
    shutil.copytree(ROOT / "notebooks", folder / "notebooks")
    return folder


def toy_project(folder, **code):
    (copy_project(folder) / "notebooks").mkdir()
    for name, line in code.items():
        cells = f'# %% [markdown]\n# # Toy\n\n# %% tags=["parameters"]\nseed = 0\n\n# %%\n{line}\n'
        (folder / "notebooks" / f"{name[1:]}.py").write_text(HEADER + cells)
    return folder


def start_make(project, *words, **variables):
    inherited = ("MAKEFLAGS", "MAKELEVEL", "SKY", "PDF", "P_MUT", "SEED", "GRID")
    environment = {key: value for key, value in os.environ.items() if key not in inherited}
    environment |= {"JUPYTER_PATH": str(project / "jupyter"), "JUPYTER_PREFER_ENV_PATH": "0"}
    tools = [] if "CONDA_PREFIX" in variables else ['BIN="$$TOOLS"', "READY="]
    return subprocess.Popen(
        ["make", *tools, "PRESET=tiny", *words],
        cwd=project,
        env=environment | {"TOOLS": str(TOOLS)} | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        start_new_session=True,
    )


def make(project, *words, succeeds=True, **variables):
    process = start_make(project, *words, **variables)
    log = process.communicate(timeout=900)[0]
    assert (process.returncode == 0) == succeeds, log
    return log


def made(log):
    return sorted(Path(path).stem for path in re.findall(r"(?:Made|papermill \S+) (\S+)", log))


def read_rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def built(project):
    log = make(project, "figures")
    assert made(log) == sorted(path.stem for path in project.glob("notebooks/[0-9]*.py"))
    assert "Warning" not in log
    return project / "figures" / "tiny"


def test_every_notebook_runs_and_every_figure_and_table_is_in_the_gallery(built):
    gallery = (built / "README.md").read_text(encoding="utf-8")
    wanted = [f"fig{n:02d}_*.png" for n in range(1, 15)] + [f"table{n}_*.tex" for n in range(1, 5)]
    for pattern in [*wanted, "replication_report.tex"]:
        path = min(built.glob(pattern))
        assert path.name in gallery
        assert path.read_bytes().startswith(b"\x89PNG" if path.suffix == ".png" else b"% ")


def test_make_rebuilds_only_what_is_stale(tmp_path):
    writes = (
        "import pathlib, IPython\n"
        "(folder := pathlib.Path('figures/tiny')).mkdir(parents=True, exist_ok=True)\n"
        "(folder / 'table.md').touch()\n"
        "IPython.display.display(0, metadata={'gailc': {'files': ['table.md']}})"
    )
    project = toy_project(tmp_path, _0="pass", _1=writes, _2="pass")
    make(project, "figures")
    assert made(make(project, "-n", "figures")) == []
    source = project / "notebooks" / "0.py"
    source.write_text(source.read_text() + "pass\n")
    os.utime(source, (0, 0))  # as when an older file is moved into place
    (project / "figures" / "tiny" / "table.md").unlink()
    assert made(make(project, "-n", "figures")) == made(make(project, "figures")) == ["0", "1"]
    (project / "build/tiny/2.ipynb").write_text("{")
    assert made(make(project, "-n", "figures")) == ["2"]
    assert made(make(project, "-nB", "figures")) == ["0", "1", "2"]
    assert made(make(project, "-n", "figures", "PDF=1")) == ["0", "1", "2"]


def test_a_line_of_the_plan_runs_by_itself_and_bad_input_gets_no_traceback(tmp_path):
    project = toy_project(tmp_path, _0="import gailc; gailc.load_sky('absent.yaml')")
    (line,) = (line for line in make(project, "-n", "figures").splitlines() if "papermill" in line)
    environment = os.environ | {"TOOLS": str(TOOLS)}
    done = subprocess.run(line, shell=True, cwd=project, env=environment, capture_output=True)
    assert done.returncode == 1
    assert done.stderr.startswith(b"gailc: error: 'absent.yaml' is not a sky file")
    assert made(make(project, "-n", "figures")) == ["0"]


def test_the_plan_shows_before_anything_is_installed(tmp_path):
    project = toy_project(tmp_path, _0="pass")
    assert made(make(project, "-n", "figures", TOOLS="absent")) == ["0"]


def test_notebooks_share_no_variables_and_a_failed_one_leaves_no_stamp(tmp_path):
    alone = "assert 'left_over' not in globals()\nleft_over = 1"
    fails = (
        "import os, time\nwhile not os.path.exists('build/tiny/2.ipynb'): time.sleep(0.1)\n1 / 0"
    )
    project = toy_project(tmp_path, _0=alone, _1=alone, _2=alone, _3=fails)
    log = make(project, "figures", succeeds=False)
    assert "build/tiny/3.ipynb] Error" in log
    assert "ZeroDivisionError" in log
    assert not list(project.glob("build/tiny/*3*")) + list(project.glob("figures/*/README.md"))


def test_ctrl_c_ends_every_kernel_and_the_next_make_runs_the_rest(tmp_path):
    waits = (
        "import os, pathlib, time\n"
        "if not os.path.exists('pid'):\n"
        "    pathlib.Path('pid').write_text(str(os.getpid())); time.sleep(600)"
    )
    project = toy_project(tmp_path, _0="pass", _1=waits)
    process = start_make(project, "-j1", "figures")
    while not (project / "pid").exists():
        assert process.poll() is None
        time.sleep(0.1)
    os.killpg(process.pid, signal.SIGINT)
    log = process.communicate(timeout=60)[0]
    assert not is_whole(project / "build/tiny/1.ipynb", project)
    assert "Traceback" not in log
    with pytest.raises(ProcessLookupError):
        os.kill(int((project / "pid").read_text()), 0)
    assert made(make(project, "figures")) == ["1"]


def test_a_notebook_that_papermill_saved_after_ctrl_c_is_not_done(tmp_path):
    stops = "import os, signal, time\nos.kill(os.getppid(), signal.SIGINT); time.sleep(600)"
    project = toy_project(tmp_path, _0=stops)
    (line,) = (line for line in make(project, "-n", "figures").splitlines() if "papermill" in line)
    subprocess.run(
        line,
        shell=True,
        cwd=project,
        env=os.environ | {"TOOLS": str(TOOLS)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        timeout=120,
    )
    assert (project / "build/tiny/0.ipynb").exists()
    assert made(make(project, "-n", "figures")) == ["0"]


def test_own_maps_build_into_their_own_folder_with_their_choices(tmp_path, mock):
    project = copy_project(tmp_path)
    shutil.copytree(ROOT / "notebooks", project / "notebooks")
    folder = project / "Zoë's $maps (100%)"
    folder.mkdir()
    bands = []
    for i in (0, 5, 9, 11):
        hp.write_map(folder / f"{i}: #.fits", mock.maps[i], column_units="uK", dtype=float)
        bands.append(
            {"file": f"{i}: #.fits", "name": f"${i}|", "freq_ghz": mock.freqs_ghz[i], "fwhm_deg": 9}
        )
    hp.write_map(folder / "mask.fits", np.abs(harmonics.latitudes(16)) > 10, dtype=float)
    smica = {"file": "9: #.fits", "name": "SMICA", "fwhm_deg": 9}
    spec = {"bands": bands, "comparisons": [smica], "label": "ciel étoilé"}
    spec |= {"mask": "mask.fits", "zones": [30]}
    (folder / "my sky.yaml").write_text(json.dumps(spec))
    sky = f"SKY={folder}/my sky.yaml"
    for name in ("02_trial", "04_monte_carlo", "10_small_scales", "11_b_modes"):  # they use no sky
        (project / "notebooks" / f"{name}.py").unlink()
    make(project, "figures", sky, **ASCII)
    (own,) = project.glob("figures/own-my_sky-*")
    assert len(list(own.glob("fig1[0-4]*.png"))) == 5
    assert "ciel étoilé" in (own / "table3_weights.md").read_text(encoding="utf-8")
    weights = gailc.clean(gailc.load_sky(folder / "my sky.yaml"), solver="analytic").weights
    table3 = read_rows(own / "table3_weights.csv")
    assert [float(row["SS-ILC, region 1"]) for row in table3] == pytest.approx(weights[1], rel=1e-5)
    assert made(make(project, "figures", sky)) == []

    for name in ("mask.fits", "5: #.fits"):
        os.utime(folder / name, (0, 0))  # as when an older file is moved into place
        assert len(made(make(project, "-n", "figures", sky))) == 8
        for executed in project.glob("build/own-*/*.ipynb"):
            executed.touch()
        assert made(make(project, "-n", "figures", sky)) == []


def test_the_paper_preset_stands_beside_the_paper(tmp_path):
    project, archive = copy_project(tmp_path / "project"), tmp_path / "archive"
    (project / "notebooks").mkdir()
    for source in ROOT.glob("notebooks/0[569]_*.py"):
        shutil.copy(source, project / "notebooks")
    preset = project / "params" / "tiny.yaml"
    preset.write_text(preset.read_text().replace("sky: mock", "sky: paper"))
    archive.mkdir()
    mock_archive.write_templates(archive)
    mock_archive.write_paper_files(archive, (32, 64, 64))
    with mock_archive.serving(archive) as registry:
        places = {"GAILC_REGISTRY": str(registry), "GAILC_CACHE": str(tmp_path), "GAILC_DATA": ""}
        make(project, "figures", "PDF=1", **places)
    figures = project / "figures" / "tiny"
    assert read_rows(figures / "table3_weights.csv")[2]["SS-ILC, paper"] == "0.43252"
    assert (figures / "fig11_clean_map.pdf").read_bytes().startswith(b"%PDF")
    assert b"1042.55" in (figures / "table4_reduced_variance.md").read_bytes()
    report = {row["claim"]: row["verdict"] for row in read_rows(figures / "replication_report.csv")}
    assert report["Table 3: the weights of SS-ILC"] == "differs"  # as these files are simulated


def test_make_sweep_equals_the_librarys_and_runs_only_what_is_missing(project, mock):
    folder = project / "figures" / "sweep-tiny"
    assert len(made(make(project, "sweep", "P_MUT=0 5e-3, 0.01"))) == 3
    found = [(float(row["cost"]), float(row["w12"])) for row in read_rows(folder / "sweep.csv")]
    assert found == [(r.cost, r.weights[11]) for r in gailc.sweep(mock, [0, 0.005, 0.01], **TINY)]

    (project / "grid.yaml").write_text("p_mut: .01\npopsize: [40, 20]\nseed: 7")
    assert len(made(make(project, "sweep", "GRID=grid.yaml", "SEED=0 1 2"))) == 5  # of 6
    least = gailc.clean(mock, solver="analytic").cost
    for row in read_rows(folder / "sweep_summary.csv"):
        sizes = TINY | {"popsize": int(row["popsize"])}
        costs = sorted(gailc.sweep(mock, [0.01], seed=seed, **sizes)[0].cost for seed in range(3))
        gaps = [float(row[f"{which} gap"]) for which in ("least", "median", "largest")]
        assert gaps == pytest.approx(np.array(costs) / least - 1, rel=1e-5)
    assert (folder / "sweep.png").exists()
    assert made(make(project, "sweep", "P_MUT=0", "SEED=0")) == []
    assert len(made(make(project, "-B", "sweep", "P_MUT=0"))) == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["sweep", "P_MUT=0 5"], "p_mut"),
        (["sweep", "P_MUT=0,01"], "point"),
        (["sweep", "SEED=0 one"], "seed"),
        (["figures", "PRESET=light"], "light"),
        (["figures", "SKY=absent.yaml"], "absent.yaml"),
    ],
)
def test_make_names_a_mistake(project, words, message):
    log = make(project, *words, succeeds=False)
    assert message in log
    assert "Traceback" not in log


def test_a_grid_runs_each_combination_once_and_has_a_limit():
    grid = validate({"p_mut": ["0.01", "1e-2", 0], "seed": 3, "generations": [5, 6]}, Sweep)
    found = [(run["generations"], run["seed"], run["p_mut"]) for run in grid.runs()]
    assert found == [(5, 3, 0.01), (5, 3, 0), (6, 3, 0.01), (6, 3, 0)]
    with pytest.raises(InputError, match="10,100 runs"):
        validate({"p_mut": [0] * 101, "seed": [0] * 100}, Sweep)


@pytest.mark.parametrize("name", ["sweep.csv", "sweep.md", "sweep.png"])
def test_a_sweep_spares_another_programs_file(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=name):
        run_grid(Sweep(p_mut=[0]), tmp_path, tmp_path, pdf=False)


@pytest.mark.parametrize("name", ["t.csv", "t.md", "t.tex", "p.png", "p.pdf", "p.data.csv"])
def test_no_figure_or_table_replaces_a_users_file_or_an_edit(tmp_path, name):
    def write_all(value):
        (figure := Figure(figsize=(2, 2))).subplots().plot([0, value], label="line")
        Plot("p", "A plot", figure).write(tmp_path, pdf=True)
        Table("t", "A table", [{"value": value}]).write(tmp_path)

    write_all(1)
    write_all(2)
    (tmp_path / name).write_bytes(edited := (tmp_path / name).read_bytes() + b"mine")
    with pytest.raises(InputError, match=f"{name} would be replaced"):
        write_all(3)
    assert (tmp_path / name).read_bytes() == edited


def test_a_gallery_replaces_only_a_gallery(tmp_path):
    page = tmp_path / "README.md"
    assert write_gallery(tmp_path, []) == write_gallery(tmp_path, []) == page
    for own in (page.read_bytes().replace(b"Numbered", b"My"), "# Mes idées".encode("latin-1")):
        page.write_bytes(own)
        assert write_gallery(tmp_path, []).name == "gallery.md"
        assert page.read_bytes() == own
    (tmp_path / "gallery.md").write_text("mine too")
    with pytest.raises(InputError, match=r"gallery\.md would be replaced"):
        write_gallery(tmp_path, [])


def test_an_active_conda_environment_serves_wherever_it_lies(project, tmp_path):
    prefix = tmp_path / "my [conda]"
    for package in ("gailc", "jupytext"):
        (prefix / "lib/python3.12/site-packages" / f"{package}-1.dist-info").mkdir(parents=True)
    (prefix / "bin").mkdir()
    (prefix / "bin" / "python").symlink_to(shutil.which("echo"))
    assert ".venv" not in make(project, "-n", "figures", CONDA_PREFIX=str(prefix))
    assert "sweep params/tiny.yaml" in make(project, "sweep", CONDA_PREFIX=str(prefix))


@pytest.mark.parametrize(
    ("platform", "words"),
    [
        (((3, 11, 0), "Linux", "x86_64", ""), ""),
        (((3, 14, 9), "Darwin", "arm64", "14.0"), ""),
        (((3, 12, 0), "Darwin", "x86_64", "15.1"), "Intel"),
        (((3, 12, 0), "Darwin", "arm64", "13.6.1"), "before 14"),
        (((3, 15, 0), "Linux", "aarch64", ""), "3.11 to 3.14"),
        (((3, 9, 6), "Darwin", "arm64", "26.0"), "3.11 to 3.14"),
    ],
)
def test_a_platform_without_wheels_is_sent_to_conda(platform, words):
    message = runpy.run_path(ROOT / "scripts/check_platform.py")["obstacle"](*platform)
    assert words in message
    assert ("conda env create" in message) == bool(words)


def test_only_a_whole_history_is_installed_from_git(tmp_path):
    def git(*words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        subprocess.run(["git", *identity, *words], cwd=tmp_path, check=True, capture_output=True)

    has_whole_history = runpy.run_path(ROOT / "scripts/check_wheel.py")["has_whole_history"]
    git("init", "whole")
    for message in ("one", "two"):
        git("-C", "whole", "commit", "--allow-empty", "--no-gpg-sign", "-m", message)
    git("clone", "--depth=1", (tmp_path / "whole").as_uri(), "shallow")
    assert has_whole_history(tmp_path / "whole")
    assert not has_whole_history(tmp_path / "shallow")
    assert not has_whole_history(tmp_path / "absent")


def test_papermill_as_typed(mock, tmp_path):
    command = [TOOLS / "papermill", "notebooks/instance.ipynb", tmp_path / "out.ipynb", "-p"]
    subprocess.run([*command, "p_mut", "0.02"], cwd=ROOT, check=True, capture_output=True)
    (record,) = records(nbformat.read(tmp_path / "out.ipynb", 4))
    assert dict(record["row"])["cost"] == gailc.sweep(mock, [0.02])[0].cost
    done = subprocess.run([*command, "pmut", "0.02"], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode
    assert "Unknown setting 'pmut'. Did you mean 'p_mut'?" in done.stderr


def test_publishing_strips_the_run_and_spares_unsynced_edits(built, project):
    source, executed = project / "notebooks/02_trial.py", project / "build/tiny/02_trial.ipynb"
    target = source.with_suffix(".ipynb")
    target.unlink(missing_ok=True)
    publish(executed, source)
    assert cell_sources(target) == cell_sources(source)
    assert not re.search("papermill|made_from|iopub", target.read_text(encoding="utf-8"))
    target.write_bytes(target.read_bytes().replace(b"# A trial", b"# My trial"))
    os.utime(source, (0, 0))
    with pytest.raises(InputError, match="has edits"):
        publish(executed, source)
