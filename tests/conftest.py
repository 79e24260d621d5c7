import logging
import os
import socket
from pathlib import Path

import hypothesis
import pytest
import yaml

import gailc
from gailc.galaxy import pysm
from gailc.io import downloads
from gailc.io.wmap_ilc import REGIONS_FILE
from gailc.sky.theory import DATA

hypothesis.settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None)
hypothesis.settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder that holds the lite files, found before the cache is redirected."""
    spec = yaml.safe_load((DATA / "lite.yaml").read_text())
    names = [entry["file"] for entry in spec["bands"] + spec["comparisons"]]
    paths = [downloads.find(name) for name in [*names, REGIONS_FILE, *pysm.TEMPLATE_FILES]]
    return paths[0].parent if all(paths) else None


@pytest.fixture(scope="session", autouse=True)
def _private_and_offline(real_data, tmp_path_factory):
    """No test sees the user's cache, or resolves any host but this one."""
    resolve = socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        assert host in (None, "", "127.0.0.1", "localhost"), f"a test tried to reach {host}"
        return resolve(host, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GAILC_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("GAILC_DATA", str(real_data or ""))
        for name in [
            "GAILC_REGISTRY",
            *(key for key in os.environ if key.lower().endswith("_proxy")),
        ]:
            patch.delenv(name, raising=False)
        patch.setattr(socket, "getaddrinfo", loopback_only)
        yield


@pytest.fixture(autouse=True)
def _no_stale_handler():
    """The command logs to the stderr of the test that ran it."""
    yield
    logging.getLogger("gailc").handlers = []


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[1]


@pytest.fixture(scope="session")
def simulator():
    return gailc.Simulator()


@pytest.fixture(scope="session")
def mock():
    return gailc.load_sky("mock")


@pytest.fixture(scope="session")
def lite(real_data):
    if real_data is None:
        pytest.skip("the real maps are absent: run `gailc fetch lite`, or set GAILC_DATA")
    return gailc.load_sky("lite")
