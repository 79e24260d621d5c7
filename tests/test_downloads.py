"""Downloads and the paper preset, against a loopback server that holds simulated files."""

import json
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest

import gailc
from benchmarks import mock_archive
from gailc import InputError
from gailc.cli import main
from gailc.galaxy import pysm
from gailc.io import downloads
from gailc.io.loading import MapSource
from gailc.io.settings import read_yaml
from gailc.io.skyfile import SkyFile
from gailc.sky.resolution import Resolution
from gailc.sky.theory import DATA

HASHED, UNHASHED = "wmap_ilc_9yr_v5.fits", "wmap_band_smth_imap_r9_9yr_K_v5.fits"


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    mock_archive.write_templates(folder)
    return folder, mock_archive.write_paper_files(folder, (32, 64, 64))


class Flaky(mock_archive.QuietHandler):
    faults: ClassVar[list] = []
    asked: ClassVar[list] = []  # each request's Range
    resumes = False

    def do_GET(self):
        self.asked.append(self.headers["Range"])
        fault = self.faults.pop() if self.faults else None
        if fault == "busy":
            self.send_response(429)
            self.send_header("Retry-After", "120")
            return self.end_headers()
        if fault == "error":
            return self.send_error(500)
        content = (
            b"<html>Sign in</html>"
            if fault == "page"
            else Path(self.translate_path(self.path)).read_bytes()
        )
        start = int(self.headers["Range"][6:-1]) if self.resumes and self.headers["Range"] else 0
        if start >= len(content):
            return self.send_error(416)
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(content) - start))
        self.end_headers()
        if fault == "slow":
            time.sleep(0.3)
        ends = {"cut": len(content) * 9 // 10, "short": start + len(content) // 10}
        return self.wfile.write(content[start : ends.get(fault)])


@pytest.fixture
def cache(archive, tmp_path, monkeypatch):
    """An empty cache, and a server for every URL."""
    monkeypatch.setenv("GAILC_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("GAILC_DATA", "")
    monkeypatch.setattr(Flaky, "faults", [])
    monkeypatch.setattr(Flaky, "asked", [])
    with mock_archive.serving(archive[0], Flaky) as registry:
        monkeypatch.setenv("GAILC_REGISTRY", str(registry))
        yield tmp_path / "cache"


@pytest.fixture
def _no_waiting(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)


def test_the_paper_preset_recovers_the_cmb_and_outlives_its_downloads(archive, cache, capsys):
    umask = os.umask(0o002)  # of a group that shares its cache
    try:
        assert main(["fetch", "paper"]) == 0
    finally:
        os.umask(umask)
    assert all(path.stat().st_mode & 0o666 == 0o664 for path in cache.rglob("*"))
    messages = capsys.readouterr().err
    assert "Downloading 25 files, about" in messages
    assert "100%" in messages
    shutil.rmtree(cache / "downloads")
    Flaky.faults += ["error"]
    sky, truth = gailc.load_sky("paper"), archive[1]
    assert Flaky.faults, "nothing was asked of the server"
    assert np.all(np.std(sky.maps - truth.maps, axis=1) < 1e-4 * np.std(truth.maps, axis=1))
    assert np.std(gailc.clean(sky).map - truth.cmb) < 0.12 * np.std(truth.cmb)
    assert list(sky.comparisons) == ["SMICA", "NILC", "Commander", "WMAP ILC"]
    assert np.array(list(sky.comparisons.values())) == pytest.approx(
        np.tile(truth.cmb, (4, 1)), abs=0.01
    )
    record = json.loads(str(np.load(next((cache / "reduced").iterdir()))["record"]))
    assert len(record["sha256"]) == 64
    assert record["settings"]["lmax"] == 32


@pytest.mark.usefixtures("_no_waiting")
@pytest.mark.parametrize("name", [HASHED, UNHASHED])
@pytest.mark.parametrize("fault", ["error", "cut", "page"])
def test_a_bad_download_is_retried_and_never_used(archive, cache, name, fault):
    Flaky.faults += [fault] * (
        downloads.RETRIES + 1 + (fault == "cut")
    )  # the first cut gains bytes
    with pytest.raises(InputError, match=f"Could not download {name}"):
        downloads.fetch([name])
    kept = [path.name for path in (cache / "downloads").iterdir()]
    assert kept == ([f"{name}.part"] if fault == "cut" else [])
    Flaky.faults += [fault] * downloads.RETRIES
    assert downloads.fetch([name])[0].read_bytes() == (archive[0] / name).read_bytes()


def test_files_in_gailc_data_come_first_and_are_verified(archive, cache, tmp_path, monkeypatch):
    monkeypatch.setenv("GAILC_DATA", str(tmp_path))
    shutil.copy(archive[0] / HASHED, tmp_path)
    assert downloads.fetch([HASHED]) == [tmp_path / HASHED]
    assert not cache.exists()
    (cache / "downloads").mkdir(parents=True)
    (cache / "downloads" / f"{HASHED}.part").touch()  # from before the user fetched it by hand
    downloads.fetch([HASHED])
    assert not list((cache / "downloads").iterdir())
    (tmp_path / HASHED).write_bytes(b"another release")
    with pytest.raises(InputError, match="does not have the published hash"):
        downloads.fetch([HASHED])
    assert (tmp_path / HASHED).read_bytes() == b"another release"


@pytest.mark.usefixtures("_no_waiting")
def test_without_files_or_server_one_message_says_what_to_fetch(
    cache, tmp_path, monkeypatch, capsys
):
    with mock_archive.serving(tmp_path) as registry:
        monkeypatch.setenv("GAILC_REGISTRY", str(registry))
    with pytest.raises(InputError, match="GAILC_DATA") as error:
        gailc.load_sky("lite")
    assert str(error.value).count("  from  http://127.0.0.1") == 12
    assert str(cache / "downloads") in str(error.value)
    assert main(["fetch", "lite"]) == 1
    assert capsys.readouterr().err.count("  from  http://127.0.0.1") == 13 + len(
        pysm.TEMPLATE_FILES
    )


@pytest.mark.usefixtures("_no_waiting")
@pytest.mark.parametrize("name", [HASHED, UNHASHED])
def test_a_download_cut_at_nine_tenths_is_resumed(archive, cache, monkeypatch, name):
    whole = (archive[0] / name).read_bytes()
    monkeypatch.setattr(Flaky, "resumes", True)
    monkeypatch.setattr(downloads, "CHUNK_BYTES", 1000)
    Flaky.faults += ["error", "error", "error", "cut"]
    with pytest.raises(InputError):
        downloads.fetch([name])
    assert downloads.fetch([name])[0].read_bytes() == whole
    assert int(Flaky.asked[-1][6:-1]) == pytest.approx(0.9 * len(whole), abs=1000)
    assert [path.name for path in (cache / "downloads").iterdir()] == [name]


@pytest.mark.usefixtures("_no_waiting")
def test_a_download_goes_on_for_as_long_as_it_makes_progress(archive, cache, monkeypatch):
    monkeypatch.setattr(Flaky, "resumes", True)
    monkeypatch.setattr(downloads, "CHUNK_BYTES", 1000)
    Flaky.faults += ["short"] * 8
    assert downloads.fetch([HASHED])[0].read_bytes() == (archive[0] / HASHED).read_bytes()
    assert len(Flaky.asked) == 9


def test_a_busy_server_is_given_the_time_that_it_asks_for(archive, cache, monkeypatch):
    monkeypatch.setattr(time, "sleep", (waits := []).append)
    Flaky.faults += ["busy"] * 4
    assert downloads.fetch([HASHED])[0].read_bytes() == (archive[0] / HASHED).read_bytes()
    assert waits.count(120) >= 3


@pytest.mark.usefixtures("_no_waiting")
@pytest.mark.parametrize("left", ["all of it", "another file"])
def test_whatever_a_killed_download_left_ends_as_the_file(archive, cache, monkeypatch, left):
    whole = (archive[0] / HASHED).read_bytes()
    monkeypatch.setattr(Flaky, "resumes", True)
    (cache / "downloads").mkdir(parents=True)
    (cache / "downloads" / f"{HASHED}.part").write_bytes(
        whole if left == "all of it" else b"<html>"
    )
    assert downloads.fetch([HASHED])[0].read_bytes() == whole
    assert [path.name for path in (cache / "downloads").iterdir()] == [HASHED]


def test_several_who_need_a_file_share_one_download(archive, cache):
    Flaky.faults += ["slow"]
    with ThreadPoolExecutor(3) as notebooks:
        contents = set(notebooks.map(lambda _: downloads.fetch([HASHED])[0].read_bytes(), range(3)))
    assert contents == {(archive[0] / HASHED).read_bytes()}
    assert len(Flaky.asked) == 1


def test_a_preset_reduced_by_release_0_1_0_keeps_its_place_in_the_cache():
    """Its users were told that they may delete the downloads. That release gave these names."""
    places = {
        "lite": "81c41c8c54890807ad240505459ea27b",
        "paper": "8d54367257a368850527a4bfbfecd827",
    }
    for preset, place in places.items():
        path = DATA / f"{preset}.yaml"
        band = read_yaml(path, SkyFile).bands[0]
        record = MapSource(band, path, Resolution.of(), "T", public=True).entry_in_cache()
        assert record.path.name == f"{place}.npz"
