"""The command line, and the files that it and `save` write."""

import csv
import io
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import healpy as hp
import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from hypothesis import example, given, strategies

import gailc
from gailc import InputError
from gailc.cli import main
from gailc.io import files, ledger
from gailc.io.healpix import read_map
from gailc.output import products, saving
from gailc.paper.outputs import to_latex, to_markdown
from gailc.sky.theory import pixel_window

AWKWARD = "=1+$é_{x}|<b>\n'%"


@pytest.fixture(scope="module")
def result(mock):
    return gailc.clean(mock, solver="analytic")


@pytest.fixture
def _undrawn(monkeypatch):
    """Drawing takes most of a save's time."""
    monkeypatch.setattr(saving, "_picture", lambda *_: b"")


def run(folder, options, sky="mock"):
    assert main(["clean", sky, "-o", str(folder), *options.split()]) == 0


def names_in(folder):
    return sorted(path.name for path in folder.iterdir() if path.name != ledger.LEDGER)


def test_the_command_writes_what_healpy_and_astropy_open(mock, tmp_path, capsys):
    assert main(["clean", "mock", "-o", str(tmp_path), "--seed", "7"]) == 0
    expected = gailc.clean(mock, seed=7)
    one_map, cards = hp.read_map(tmp_path / "clean_map.fits", h=True)
    header = dict(cards)
    assert np.array_equal(one_map, expected.map)
    keys = ("TUNIT1", "ORDERING", "COORDSYS", "FWHM", "SEED", "VERSION")
    assert [header[key] for key in keys] == ["uK_CMB", "RING", "G", 9, 7, gailc.__version__]
    assert header["SKY"].startswith("simulated")
    assert [header[f"W{i + 1}"] for i in range(12)] == pytest.approx(expected.weights, rel=1e-12)
    assert np.array_equal(Table.read(tmp_path / "weights.csv")["weight"], expected.weights)
    assert np.array_equal(Table.read(tmp_path / "spectrum.csv")["cl_uk2"], expected.cl)
    assert names_in(tmp_path) == sorted(saving.FILES)
    ledger.check_free(tmp_path / name for name in saving.FILES)  # and knows each of them again
    report = capsys.readouterr().out
    assert f"CMB response: {expected.cmb_response:.3f}" in report
    assert (
        f"{gailc.reduced_variance(one_map, mock):.1f}; a pure CMB would give 1085 +- 47" in report
    )
    assert expected.stop_reason in report
    assert "only one part of the spectrum's bias" in report
    assert "restrained" not in report


@pytest.mark.usefixtures("_undrawn")
def test_the_options_reach_the_library(mock, tmp_path):
    mask = gailc.latitude_zones(3)
    hp.write_map(tmp_path / "mask.fits", hp.reorder(mask, r2n=True), nest=True, dtype=np.uint8)
    options = (
        "--cost variance=2 --cost reduced_variance --zones 25 --bins 2-20 21-32 --deproject dust"
    )
    options += f" --solver analytic --mask {tmp_path}/mask.fits"
    assert main(["clean", "mock", "-o", str(tmp_path), *options.split()]) == 0
    settings = {
        "regions": gailc.latitude_zones(25),
        "bins": [(2, 20), (21, 32)],
        "deproject": "dust",
    }
    expected = gailc.clean(
        mock, {"variance": 2, "reduced_variance": 1}, "analytic", mask=mask, **settings
    )
    table = Table.read(tmp_path / "weights.csv")
    chosen = table[(table["first_ell"] == 21) & (table["region"] == 0)]
    assert list(chosen["weight"]) == pytest.approx(expected.weights[1, 0])


@pytest.mark.usefixtures("_undrawn")
def test_a_restraint_is_reported(tmp_path, capsys):
    run(tmp_path, "--solver analytic --restraint 0.2")
    assert "restrained, with epsilon = 0.2." in capsys.readouterr().out
    assert fits.getval(tmp_path / "clean_map.fits", "RESTRAIN", ext=1) == 0.2


@pytest.mark.usefixtures("_undrawn")
def test_t_e_and_b_in_one_call_give_i_q_and_u(tmp_path):
    run(tmp_path, "--field B T E --nside 8 --solver analytic --alm")
    skies = [gailc.load_sky("mock", field=field, nside=8) for field in "TEB"]
    results = [gailc.clean(sky, solver="analytic") for sky in skies]
    alm = hp.read_alm(tmp_path / "alm.fits", hdu=(1, 2, 3))
    assert np.array_equal(alm, [one.alm for one in results])
    iqu, cards = hp.read_map(tmp_path / "clean_map.fits", field=None, h=True)
    assert dict(cards)["POLCCONV"] == "COSMO"
    beams = hp.gauss_beam(np.radians(18), 16, pol=True).T
    windows = [
        beam * pixel_window(8, 16, spin) for beam, spin in zip(beams, (0, 2, 2), strict=False)
    ]
    expected = hp.alm2map([hp.almxfl(*pair) for pair in zip(alm, windows, strict=True)], 8)
    assert iqu == pytest.approx(expected, abs=1e-9)
    assert np.array_equal(hp.read_map(tmp_path / "clean_map.fits", hdu="B"), results[2].map)
    spectra = Table.read(tmp_path / "spectrum.csv")
    assert np.array_equal(spectra["cl_uk2"][spectra["field"] == "E"], results[1].cl)

    gailc.save(results[1:], tmp_path)
    assert np.array_equal(hp.read_map(tmp_path / "clean_map.fits", field=None), iqu[1:])
    assert names_in(tmp_path) == sorted([*saving.FILES, "clean_map_B.png"])
    for unlike in (results[0], gailc.clean(skies[1], "variance", "analytic")):
        with pytest.raises(InputError, match="folders of their own"):
            gailc.save([results[0], unlike], tmp_path)


@pytest.mark.usefixtures("_undrawn")
def test_needlet_weights_are_saved_as_maps(mock, tmp_path):
    run(tmp_path, "--needlet-peaks 0 16 33 --patch-modes 400")
    expected = gailc.clean(mock, needlets=gailc.Needlets((0, 16, 33), 400))
    means = Table.read(tmp_path / "weights.csv")["mean_weight"].reshape(-1, 12)
    for scale, (weights, mean) in enumerate(zip(expected.weights, means, strict=True)):
        found = hp.read_map(tmp_path / "weights.fits", field=None, hdu=f"T_SCALE{scale}")
        assert np.array_equal(found, weights)
        assert mean.sum() == pytest.approx(1)
    run(tmp_path, f"--recipe {tmp_path} --no-needlets")
    assert names_in(tmp_path) == sorted(saving.FILES)


@pytest.mark.usefixtures("_undrawn")
def test_the_spectrum_is_measured_off_the_mask(mock, tmp_path):
    """Something that no weights can remove lies in the plane, where the mask hides it."""
    plane = mock.resolution.to_modes(hp.smoothing(1 - gailc.latitude_zones(2, nside=16), 0.2))
    sky = replace(mock, modes=mock.modes + 1500 * plane)
    masked = gailc.clean(sky, solver="analytic", mask=gailc.latitude_zones(20), restraint=0)
    gailc.save(masked, tmp_path)
    written, truth = Table.read(tmp_path / "spectrum.csv")["cl_uk2"], mock.spectrum(mock.cmb)
    assert np.mean(masked.cl[2:] / truth[2:]) > 2
    assert np.mean(written[2:] / truth[2:]) == pytest.approx(1, abs=0.1)
    gailc.save(gailc.clean(mock, solver="analytic", mask=gailc.latitude_zones(50)), tmp_path)
    assert 2 <= Table.read(tmp_path / "spectrum.csv")["group"].max() < 31


@pytest.mark.usefixtures("_undrawn")
def test_errors_are_written_for_each_field_and_for_q_and_u(tmp_path, capsys):
    run(tmp_path, "--field E B --nside 4 --solver analytic --errors 3")
    skies = [gailc.load_sky("mock", field=field, nside=4) for field in "EB"]
    results = [gailc.clean(sky, solver="analytic") for sky in skies]
    e, b = (gailc.uncertainty(one, 3, progress=False) for one in results)
    assert np.array_equal(hp.read_map(tmp_path / "error_map.fits", hdu="B"), b.map)
    assert np.array_equal(fits.getdata(tmp_path / "covariance.fits", "E"), e.cl_covariance)
    table = Table.read(tmp_path / "debiased_spectrum.csv")[9:]
    assert np.array_equal([table["cl_uk2"], table["cl_error_uk2"]], [b.cl, b.cl_error])
    (row,) = Table.read(tmp_path / "tensor_ratio.csv")
    assert (row["r"], row["r_error"]) == b.fit_r()
    assert f"r = {row['r']:.4f} +- {row['r_error']:.4f}" in capsys.readouterr().out
    # Over the sphere, Q² + U² is E² + B², but spin 2 raises a Gaussian beam by exp(2σ²).
    qu = hp.read_map(tmp_path / "error_map.fits", field=None)
    raised = np.exp(2 * np.radians(36 / 2.355) ** 2)
    assert np.sum((qu / raised) ** 2) == pytest.approx(np.sum(e.map**2 + b.map**2), rel=0.1)
    with pytest.raises(InputError, match="for each result"):
        gailc.save(results, tmp_path, errors=e)
    with pytest.raises(InputError, match="for each result"):
        gailc.save(results, tmp_path, errors=[b, e])
    others = [gailc.clean(sky, "variance", "analytic") for sky in skies]
    with pytest.raises(InputError, match="for each result"):
        gailc.save(others, tmp_path, errors=[e, b])
    gailc.save(others, tmp_path)  # errors of the earlier result must not pass for this one's
    assert names_in(tmp_path) == sorted([*saving.FILES, "clean_map_B.png"])


@pytest.mark.usefixtures("_undrawn")
@pytest.mark.parametrize("name", [*saving.FILES, "alm.fits"])
@pytest.mark.parametrize("beside_ours", [False, True])
def test_a_strangers_file_is_never_replaced(result, tmp_path, name, beside_ours):
    if beside_ours:
        gailc.save(result, tmp_path, alm=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=f"{name} would be replaced"):
        gailc.save(result, tmp_path, alm=True)
    if name == "alm.fits":  # nor removed with the rest of an earlier result
        gailc.save(result, tmp_path)
    assert (tmp_path / name).read_text() == "mine"


@pytest.mark.usefixtures("_undrawn")
def test_an_input_is_never_replaced(result, tmp_path):
    (tmp_path / "link.fits").symlink_to(gailc.save(result, tmp_path / "out")[0])
    band = "{file: link.fits, freq_ghz: 100, fwhm_deg: 9}"
    (tmp_path / "sky.yaml").write_text(f"bands: [{band}, {band}]")
    with pytest.raises(InputError, match="is an input"):
        gailc.save(gailc.clean(gailc.load_sky(tmp_path / "sky.yaml")), tmp_path / "out")


@pytest.mark.usefixtures("_undrawn")
def test_a_result_in_format_1_opens_and_is_known_as_ours(result, root, tmp_path):
    """Release 0.1.0 wrote that folder: gailc clean mock --nside 4 --solver analytic."""
    folder = shutil.copytree(
        root / "tests/format_1_result",
        tmp_path / "out",
    )
    assert read_map(folder / "clean_map.fits").pixels.shape == (192,)
    columns = [Table.read(folder / name).colnames for name in ("weights.csv", "spectrum.csv")]
    with pytest.raises(InputError, match="format 1"):
        gailc.load_recipe(folder)
    gailc.save(result, folder)
    assert fits.getval(folder / "clean_map.fits", "FORMAT", ext=1) == 3
    assert [
        Table.read(folder / name).colnames for name in ("weights.csv", "spectrum.csv")
    ] == columns


@pytest.mark.usefixtures("_undrawn")
def test_a_full_disk_leaves_the_earlier_result_whole(mock, result, tmp_path, monkeypatch):
    gailc.save(result, tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    write = Path.write_bytes

    def until_the_picture(path, content):
        if path.suffix == ".png":
            raise OSError("No space left on device")
        write(path, content)

    monkeypatch.setattr(Path, "write_bytes", until_the_picture)
    with pytest.raises(OSError, match="No space"):
        gailc.save(gailc.clean(mock, "variance", "analytic"), tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_what_a_killed_writer_left_is_removed_but_not_what_a_live_one_holds(tmp_path):
    code = (
        "import pathlib, sys; from gailc.io.files import replacing\n"
        "with replacing(pathlib.Path(sys.argv[1], 'map.fits')): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], **pipes) as writer:
        writer.stdout.readline()
        files.write_text(tmp_path / "a.txt", "")
        assert len(names_in(tmp_path)) == 2
        writer.send_signal(signal.SIGKILL)
    files.write_text(tmp_path / "a.txt", "")
    assert names_in(tmp_path) == ["a.txt"]


def test_an_ascii_locale_takes_accents(mock, tmp_path):
    hp.write_map(tmp_path / "é.fits", mock.maps[8:], column_units="uK", column_names=list("ABCD"))
    bands = [
        f"{{file: 'é.fits[{c}]', freq_ghz: {f}, fwhm_deg: 9}}"
        for c, f in zip("ABCD", mock.freqs_ghz[8:], strict=True)
    ]
    (tmp_path / "ciel_à.yaml").write_text(f"bands: [{', '.join(bands)}]", "utf-8")
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = ["clean", tmp_path / "ciel_à.yaml", "-o", tmp_path / "où", "--solver", "analytic"]
    done = subprocess.run(
        [sys.executable, "-m", "gailc", *command], env=ascii_only, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    assert rb"ciel_\xe0.yaml" in done.stdout
    assert "é.fits[A]" in (tmp_path / "où/weights.csv").read_text("utf-8")


@given(
    strategies.lists(strategies.sampled_from([*"'&/ \\=é\r", 20 * "x"]), max_size=20).map("".join)
)
@example("the 5' / 10' maps")
@example(80 * "x" + "&")
def test_any_text_comes_back_from_a_header(text):
    header = fits.Header()
    products.set_text(header, "SKY", text)
    assert (
        fits.Header.fromstring(header.tostring())["SKY"].encode().decode("unicode_escape") == text
    )


def test_a_carriage_return_stays_in_its_cell():
    text = files.to_csv([{"band": "a\rb", "weight": 1}])
    assert list(csv.reader(io.StringIO(text, newline=""))) == [["band", "weight"], ["a\rb", "1"]]


@pytest.mark.usefixtures("_undrawn")
def test_users_text_stays_text(mock, tmp_path):
    sky = replace(mock, names=(AWKWARD, *mock.names[1:]), label=9 * AWKWARD)
    gailc.save(gailc.clean(sky, solver="analytic"), tmp_path)
    header = fits.getheader(tmp_path / "clean_map.fits", 1)
    assert header["BAND1"].encode().decode("unicode_escape") == AWKWARD
    with (tmp_path / "weights.csv").open(encoding="utf-8") as file:
        assert next(csv.DictReader(file))["band"] == "'" + AWKWARD
    rows = [{"band": AWKWARD, "w": -0.5}]
    assert r"| =1+\$é\_{x}\|&lt;b> '% | -0.5 |" in to_markdown(rows, {})
    assert r"=1+\$é\_\{x\}$|$$<$b$>$ '\% & -0.5 \\" in to_latex(rows, {})
