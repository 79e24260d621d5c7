"""Imports run one way, and importing costs and changes as little as it can."""

import ast
import os
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "gailc"
LAYERS = [
    *("algorithm", "errors", "parallel", "ga", "harmonics", "galaxy", "sky", "plot"),
    *("ilc", "io", "sim", "output", "api", "cli", "__main__", "paper"),
]


def imported_layers(path):
    """The layers that a file imports, anywhere in it."""
    package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
    names = []
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{module}.{alias.name}" for alias in node.names]
    tops = {name.split(".")[1] for name in names if name.startswith("gailc.")} - {"__version__"}
    return {top if top in LAYERS else "api" for top in tops}  # a public name counts as the top


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_one_way(layer):
    paths = [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]
    assert paths
    above = set(LAYERS[LAYERS.index(layer) + 1 :])
    assert {path.name: found for path in paths if (found := imported_layers(path) & above)} == {}


def test_every_module_is_in_a_layer():
    modules = {path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("*.py")}
    assert {name.removesuffix(".py") for name in modules} == {*LAYERS, "__init__"}


def loaded_by(code):
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules));"
    return set(
        subprocess.run(
            [sys.executable, "-c", report + code], capture_output=True, text=True
        ).stdout.split()
    )


def test_import_and_help_load_nothing_heavy():
    loaded = loaded_by("import gailc.cli; gailc.cli.main(['--help'])")
    assert "gailc.cli" in loaded
    assert not loaded & {"numpy", "healpy", "numba"}


def test_the_library_runs_without_the_notebook_tools():
    loaded = loaded_by(
        "from gailc import *; clean(load_sky()); import sys; sys.modules['ran'] = sys"
    )
    assert "ran" in loaded
    assert not loaded & {"papermill", "jupytext", "IPython", "nbformat", "distributed"}


def test_importing_reaches_the_ga_and_leaves_the_environment_alone():
    code = (
        "import os; before = dict(os.environ); import gailc; gailc.ga.minimize; gailc.clean; "
        "assert dict(os.environ) == before"
    )
    bare = {
        key: value for key, value in os.environ.items() if "OMP" not in key and "BLAS" not in key
    }
    assert subprocess.run([sys.executable, "-c", code], env=bare).returncode == 0


@pytest.mark.parametrize(("given", "threads"), [("", None), ("1,4", 1), (" 1 ", 1)])
def test_omp_num_threads_may_be_empty_or_a_list(given, threads):
    code = (
        "import os, ducc0, gailc.parallel; gailc.load_sky('mock', nside=32).maps; "
        f"assert os.environ['OMP_NUM_THREADS'] == {given!r}; "
        f"assert ducc0.misc.thread_pool_size() == ({threads} or gailc.parallel.cores())"
    )
    environment = {k: v for k, v in os.environ.items() if "DUCC" not in k} | {
        "OMP_NUM_THREADS": given
    }
    assert subprocess.run([sys.executable, "-c", code], env=environment).returncode == 0
