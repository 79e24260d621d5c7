"""The cache of machine code."""

import importlib.util
import sys
from pathlib import Path

import pytest

from gailc.ga.engine import jit


@pytest.fixture
def from_cache(tmp_path, monkeypatch):
    """Load and call a compiled function as a new process would. Says if it came from the cache."""
    folder = tmp_path / "site [1]"
    folder.mkdir()
    source, code = (
        folder / "jit.py",
        Path(jit.__file__).read_text().replace("from ... ", "from gailc "),
    )
    source.write_text(code + "\n@compiled\ndef double(x):\n    return 2 * x\n")
    monkeypatch.setattr("numba.config.CACHE_DIR", "")

    def load():
        spec = importlib.util.spec_from_file_location("doubling", source)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "doubling", module)
        spec.loader.exec_module(module)
        assert module.double(21) == 42
        return bool(module.double.stats.cache_hits)

    assert not load()
    return load


def test_a_change_to_another_file_retires_the_cache(from_cache, tmp_path):
    assert from_cache()
    (tmp_path / "site [1]" / "operator.py").write_text("STEP = 2\n")
    assert not from_cache()
