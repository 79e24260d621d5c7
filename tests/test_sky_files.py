"""Sky files and FITS maps as people really have them."""

import gzip
import os
import tracemalloc
from contextlib import suppress

import healpy as hp
import numpy as np
import pytest
import yaml
from astropy.io import fits

import gailc
from gailc import InputError, harmonics
from gailc.cli import main
from gailc.io import downloads
from gailc.io.cache import CacheEntry
from gailc.io.healpix import map_table, read_galactic, read_map, read_regions
from gailc.sky import theory as bundled
from gailc.sky.reduction import Reduced

FREQS = [30, 70, 143, 353]


@pytest.fixture(scope="module")
def truth():
    return gailc.Simulator(freqs_ghz=FREQS, depth_uk_arcmin=100).sky()


class Folder:
    """Four clean files, of which a test rewrites the second."""

    def __init__(self, path, truth):
        self.path, self.truth, self.file = path, truth, path / "70.fits"
        self.bands = [{"file": f"{freq}.fits", "freq_ghz": freq, "fwhm_deg": 1} for freq in FREQS]
        for band in range(4):
            self.write(self.observed(band), name=f"{FREQS[band]}.fits")

    def observed(self, band=1, nside=32, beam=None):
        beam = hp.gauss_beam(np.radians(1), 32) if beam is None else beam
        window = (beam * bundled.pixel_window(nside, 32))[harmonics.ells(32)]
        return harmonics.synthesise(self.truth.modes[band] * window, nside)

    def write(self, maps, name="70.fits", **settings):
        hp.write_map(
            self.path / name,
            maps,
            overwrite=True,
            **{"column_units": "uK", "dtype": float, **settings},
        )

    def save(self, band=None, **top):
        self.bands[1] = {k: v for k, v in (self.bands[1] | (band or {})).items() if v is not None}
        (self.path / "sky.yaml").write_text(yaml.safe_dump({"bands": self.bands, **top}))
        return self.path / "sky.yaml"

    def load(self, band=None, **top):
        return gailc.load_sky(self.save(band, **top))

    def is_right(self, sky, tolerance=1e-3):
        found, expected = (
            gailc.clean(s, solver="analytic", restraint=0).map for s in (sky, self.truth)
        )
        return np.abs(found - expected).max() < tolerance


@pytest.fixture
def folder(tmp_path, truth):
    return Folder(tmp_path, truth)


@pytest.mark.parametrize("ordering", ["RING", "NESTED", "NEST", "nested"])
@pytest.mark.parametrize(("dtype", "columns"), [(np.float32, 3), (np.float64, 1)])
def test_orderings_types_and_columns(folder, ordering, dtype, columns):
    one_map = folder.observed() if ordering == "RING" else hp.reorder(folder.observed(), r2n=True)
    folder.write([one_map, 0 * one_map, 0 * one_map][:columns], dtype=dtype)
    fits.setval(folder.file, "ORDERING", value=ordering, ext=1)
    assert folder.is_right(folder.load())


def test_gzip_partial_sky_layout_and_scaled_integers(folder):
    (folder.path / "70.fits.gz").write_bytes(gzip.compress(folder.file.read_bytes()))
    assert folder.is_right(folder.load({"file": "70.fits.gz"}))
    folder.write(folder.observed(), partial=True)
    assert folder.is_right(folder.load({"file": "70.fits"}))
    folder.write(np.rint(1e5 * folder.observed()), dtype=np.int32)
    fits.setval(folder.file, "TSCAL1", value=1e-5, ext=1)
    assert folder.is_right(folder.load())


@pytest.mark.parametrize("column", [1, "1", "t2"])
def test_a_column_by_number_or_name_has_its_own_unit(folder, column):
    folder.write(
        [np.ones(12288), folder.observed() / 1e3],
        column_names=["T1", "T2"],
        column_units=["K", "mK"],
    )
    assert folder.is_right(folder.load({"column": column}))


def test_a_missing_ordering_is_an_error_until_it_is_stated(folder):
    fits.delval(folder.file, "ORDERING", ext=1)
    with pytest.raises(InputError, match=r"70\.fits.*no ORDERING.*ordering: RING"):
        folder.load()
    assert folder.is_right(folder.load({"ordering": "ring"}))


def test_a_missing_unit_is_never_guessed(folder):
    folder.write(folder.observed() / 250, column_units=None)
    with pytest.raises(InputError, match=r"70\.fits states no unit"):
        folder.load()
    assert folder.is_right(folder.load({"to_uk_cmb": 250}))


def test_a_wrong_unit_names_the_band(folder):
    with pytest.raises(InputError, match="Band LFI is far too bright"):
        gailc.clean(folder.load({"unit": "mK", "name": "LFI"}))


@pytest.mark.parametrize("table", ["beam.txt", "alone.txt", "beam.fits"])
def test_another_nside_a_beam_table_and_another_order(folder, table):
    beam = 1 / (1 + (np.arange(33) / 60) ** 2)
    np.savetxt(
        folder.path / "beam.txt", np.column_stack([range(33), beam, 0 * beam]), header="l b err"
    )
    np.savetxt(folder.path / "alone.txt", beam)
    hp.write_cl(folder.path / "beam.fits", beam)
    folder.write(folder.observed(nside=128, beam=beam))
    folder.save({"fwhm_deg": None, "beam_file": table})
    folder.bands.reverse()
    assert folder.is_right(folder.load())


@pytest.mark.parametrize(("frame", "keyword"), [("C", "C"), ("E", "ECLIPTIC"), ("C", "Equatorial")])
def test_other_frames_are_rotated(folder, frame, keyword):
    alm = hp.Rotator(coord=["G", frame]).rotate_alm(hp.map2alm(folder.observed(), lmax=32, iter=10))
    folder.write(hp.alm2map(alm, 32), extra_header=[("COORDSYS", keyword)])
    assert folder.is_right(folder.load())


def test_bad_pixels_in_float32_kelvin(folder):
    kelvin = (folder.observed(nside=128) / 1e6 + 2.7e-3).astype(np.float32)
    kelvin[[10, 2000, 190_000]] = hp.UNSEEN, np.nan, -999
    folder.write(
        kelvin, column_units="K_CMB", dtype=np.float32, extra_header=[("BAD_DATA", -999.0)]
    )
    sky = folder.load()
    assert folder.is_right(sky, 0.01)
    assert sky.filled_pixels == folder.load().filled_pixels == {"70.fits": 3}


@pytest.mark.parametrize(
    "damage", ["image", "cut", "cut header", "cut gzip", "html", "empty", "absent"]
)
def test_a_file_that_is_no_map_is_named_without_a_traceback(folder, damage, capsys):
    whole = folder.file.read_bytes()
    folder.file.unlink()
    if damage == "image":
        fits.writeto(folder.file, np.ones((30, 30)))
    elif damage != "absent":
        contents = {
            "cut": whole[:50_000],
            "cut header": whole[:4000],
            "cut gzip": gzip.compress(whole)[:30_000],
        }
        folder.file.write_bytes(
            {**contents, "html": b"<html>Not found</html>", "empty": b""}[damage]
        )
    assert main(["clean", str(folder.save()), "-o", str(folder.path / "out")]) == 1
    assert "70.fits" in capsys.readouterr().err
    assert not (folder.path / "out").exists()


def test_a_changed_file_is_never_served_from_the_cache(folder):
    before, status = folder.load(), folder.file.stat()
    folder.write(2 * folder.observed())
    os.utime(folder.file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert folder.load().modes[1] == pytest.approx(2 * before.modes[1], abs=1e-6)
    assert folder.load({"to_uk_cmb": 0.5}).modes[1] == pytest.approx(before.modes[1], abs=1e-6)


@pytest.mark.parametrize("kind", ["Dl", "C_l"])
def test_a_theory_file_of_the_wrong_kind_is_refused(folder, kind):
    cl = 1.5 * bundled.theory_cl(40)
    np.savetxt(folder.path / "tt.txt", cl * bundled.dl_per_cl(40) if kind == "Dl" else cl)
    theory = {"file": "tt.txt", "kind": kind, "first_ell": 0}
    assert folder.load(theory=theory).theory_cl == pytest.approx(cl[:33])
    with pytest.raises(InputError, match="C_ℓ or D_ℓ"):
        folder.load(theory=theory | {"kind": "Cl" if kind == "Dl" else "Dl"})
    with pytest.raises(InputError, match="every ℓ from 2 to 64"):
        folder.load(theory=theory, nside=32)


def test_yaml_as_people_type_it(folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder.path))
    folder.write(1e3 * folder.observed(), name="données à 70.fits")
    text = """bands:
  - {file: 30.fits, freq_ghz: 030, fwhm_deg: 1, name: no}
  - {file: ~/données à 70.fits, freq_ghz: 7e1, fwhm_arcmin: 60, to_uk_cmb: 1e-3, name: 070}
  - &planck {file: 143.fits, freq_ghz: "143", fwhm_deg: 1., pixwin: yes, unit: }
  - {<<: *planck, file: 353.fits, freq_ghz: 353}
"""
    (folder.path / "mon ciel.yaml").write_text(text, "utf-8-sig", newline="\r\n")
    sky = gailc.load_sky("~/mon ciel.yaml")
    assert sky.freqs_ghz.tolist() == FREQS
    assert sky.names[:2] == ("no", "070")
    assert folder.is_right(sky)


@pytest.mark.parametrize(
    ("band", "top", "message"),
    [
        ({"fwhm": 1}, {}, r"70\.fits.*'fwhm'. Did you mean 'fwhm_deg'"),
        ({}, {"n_side": 8}, "n_side"),
        ({"fwhm_deg": None}, {}, r"70\.fits.*beam once"),
        ({"freq_ghz": "70 GHz"}, {}, "freq_ghz.*70 GHz"),
        ({"freq_ghz": None}, {}, "freq_ghz"),
        ({"fwhm_deg": 13.1}, {}, r"70\.fits.*too wide"),
        ({"column": "Q"}, {}, "column 'Q'"),
        ({"depth_uk_arcmin": 5}, {}, "every band or for none"),
        ({}, {"theory": {"file": "tt.txt"}}, "kind"),
        ({}, {"theory": "planck15"}, "Did you mean 'planck2015'"),
        ({}, {"cost": "varience"}, r"sky\.yaml.*Did you mean 'variance'"),
        ({}, {"solver": {"name": "paper_ga", "p_mut": "often"}}, "p_mut"),
        ({}, {"needlets": {"peak": [0, 32]}}, "Did you mean 'peaks'"),
        ({}, {"bins": [2, 32]}, "bins"),
    ],
)
def test_a_mistake_in_the_sky_file_is_named(folder, band, top, message):
    with pytest.raises(InputError, match=message):
        folder.load(band, **top)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "bands"),
        ("bands: [", "not valid YAML"),
        ("bands: [{file: a.fits[I]}]", r"(?s:.*)needs quotes"),
        ("lmax: 3\nlmax: 4", "lmax is set twice"),
    ],
)
def test_a_broken_sky_file_is_named(tmp_path, text, message):
    (tmp_path / "sky.yaml").write_text(text)
    with pytest.raises(InputError, match=rf"sky\.yaml.*{message}"):
        gailc.load_sky(tmp_path / "sky.yaml")


@pytest.mark.parametrize("index", ["PIXEL", "PIX"])
@pytest.mark.parametrize("column", [None, 0, "t"])
def test_the_pixel_numbers_of_an_indexed_file_are_no_column(folder, index, column):
    folder.write(folder.observed(), partial=True, column_names=["T"])
    fits.setval(folder.file, "TTYPE1", value=index, ext=1)
    assert folder.is_right(folder.load({"column": column}))


def test_tnull_marks_missing_pixels(folder):
    stored = np.rint(1e4 * folder.observed(nside=128)).astype(np.int32)
    stored[[7, 90_000]] = -(2**31)
    folder.write(stored, dtype=np.int32, extra_header=[("TNULL1", -(2**31)), ("TSCAL1", 1e-4)])
    sky = folder.load()
    assert sky.filled_pixels == {"70.fits": 2}
    assert folder.is_right(sky, 0.01)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("EXTNAME", "COORDSYS= 'unknown '"),
        ("EXTNAME", "DATE    = 2003-02-11"),
        ("EXTNAME", "EXTNAME = 'no closing quote"),
        ("EXTNAME", "AUTHOR  = 'G\xf3rski'"),
        ("ORDERING", "ORDERING= RING"),
        ("TUNIT2", "TUNIT2  = counts / unquoted"),
        ("TTYPE1", "COMMENT no name"),
        ("TTYPE2", "TTYPE2  = 'A'"),
    ],
)
def test_an_untidy_header_is_read(folder, old, new):
    folder.write([folder.observed(), np.ones(12288)], column_names=["A", "B"])
    raw = folder.file.read_bytes()
    start = raw.index(old.ljust(8).encode() + b"=")
    folder.file.write_bytes(raw[:start] + new.ljust(80).encode("latin-1") + raw[start + 80 :])
    assert folder.is_right(folder.load())


def test_no_damage_to_a_header_gives_a_traceback(folder):
    whole, rng = folder.file.read_bytes(), np.random.default_rng(0)
    for place in rng.integers(2880, whole.index(b"END     ", 2880), 150):
        damaged = bytearray(whole)
        damaged[place - place % 80 + rng.integers(31)] = rng.choice(list(b"09-.'=/ EJx\xe9"))
        folder.file.write_bytes(damaged)
        with suppress(InputError):
            assert read_map(folder.file).pixels.shape == (12288,)


def test_a_tiny_file_at_nside_8192_takes_no_memory(folder):
    columns = [
        fits.Column("PIXEL", "K", array=range(256)),
        fits.Column("T", "E", array=np.ones(256)),
    ]
    table = fits.BinTableHDU.from_columns(columns)
    table.header.update(NSIDE=8192, ORDERING="NESTED", INDXSCHM="EXPLICIT")
    table.writeto(folder.file, overwrite=True)
    tracemalloc.start()
    with pytest.raises(InputError, match="too little to clean"):
        folder.load()
    with pytest.raises(InputError, match="part of the sky"):
        read_regions(folder.file)
    mask = read_galactic(folder.file)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3e8
    assert mask[hp.nest2ring(512, 0)] == mask.sum() == 1  # 256 pixels fill one at Nside 512


@pytest.mark.parametrize("part", ["[SECOND][B]", "[2][1]", "[b]", " [second][B]"])
def test_brackets_pick_an_extension_and_a_column(folder, part):
    tables = [
        map_table({"A": np.ones(12288)}, "K", "FIRST"),
        map_table({"A": np.ones(12288), "B": folder.observed()}, "uK", "SECOND"),
    ]
    fits.HDUList([fits.PrimaryHDU(), *tables]).writeto(folder.file, overwrite=True)
    sky = folder.load({"file": "70.fits" + part})
    assert folder.is_right(sky)
    assert folder.file in sky.sources
    with pytest.raises(InputError, match=r"\[1\]\[A\] \(FIRST\), \[2\]\[A\]"):
        read_map(f"{folder.file}[A]")
    with pytest.raises(InputError, match="FIRST, A, SECOND, B"):
        read_map(f"{folder.file}[C]")


def test_a_file_whose_name_has_brackets_is_taken_as_it_is(folder):
    folder.file.rename(folder.path / "70.fits[old]")
    assert folder.is_right(folder.load({"file": "70.fits[old]"}))


def test_a_mask_or_regions_file_of_several_columns_needs_one_named(truth, tmp_path):
    wide, narrow, path = *(gailc.latitude_zones(b, nside=8) for b in (40, 10)), tmp_path / "m.fits"
    hp.write_map(path, [wide, narrow], dtype=np.uint8, column_names=["GAL040", "GAL080"])
    for argument in ("mask", "regions"):
        with pytest.raises(InputError, match=r"GAL040, GAL080.*file.fits\[GAL080\]"):
            gailc.clean(truth, **{argument: path})
        recipe = gailc.clean(truth, solver="analytic", **{argument: f"{path}[gal080]"}).recipe
        assert np.array_equal(getattr(recipe, argument), narrow)
    # WMAP's masks come with hit counts, but the same column of its regions holds labels.
    fits.setval(path, "TTYPE2", value="N_OBS", ext=1)
    assert np.array_equal(read_galactic(path), wide)
    with pytest.raises(InputError, match="N_OBS"):
        read_regions(path)


def test_a_template_needs_no_frequency_unit_or_depth(folder):
    foreground = folder.observed(3) - folder.observed(2)
    folder.write(foreground / 1e4, name="co.fits", column_units="K km/s")
    folder.bands = [band | {"depth_uk_arcmin": 100} for band in folder.bands[:3]]
    folder.bands.append({"file": "co.fits", "fwhm_deg": 1, "template": True})
    sky = folder.load()
    assert sky.is_template.tolist() == [False, False, False, True]
    assert folder.is_right(sky)  # it spans the same maps as the 353 GHz band


def test_the_kinematic_quadrupole_is_taken_out_where_a_map_holds_it(folder):
    towards = hp.ang2vec(264.021, 48.253, lonlat=True) @ harmonics.directions(32)
    quadrupole = 2.7255e6 * (369.82 / 299792.458) ** 2 * (towards**2 - 1 / 3)
    half_x = 0.0479924 * 70 / 2.7255 / 2
    folder.write(folder.observed() + half_x / np.tanh(half_x) * quadrupole)
    folder.write(folder.truth.cmb, name="cmb.fits")
    entry = {"file": "cmb.fits", "fwhm_deg": 9}
    comparisons = [entry, entry | {"name": "less", "kinematic_quadrupole": True}]
    sky = folder.load({"kinematic_quadrupole": True}, comparisons=comparisons)
    assert folder.is_right(sky, 0.02)
    difference = sky.comparisons["cmb.fits"] - sky.comparisons["less"]
    assert difference == pytest.approx(hp.ud_grade(quadrupole, 16), abs=0.06)


@pytest.mark.parametrize("unit", ["mK", "nK"])
def test_a_comparison_in_the_wrong_unit_is_named(folder, unit):
    folder.write(folder.truth.cmb, name="cmb.fits", column_units=unit)
    with pytest.raises(InputError, match=r"cmb\.fits.*far too"):
        folder.load(comparisons=[{"file": "cmb.fits", "fwhm_deg": 9}])


def test_a_sky_file_carries_a_theory_and_choices_that_arguments_override(folder):
    folder.write(gailc.latitude_zones(10, nside=8), name="mask.fits")
    choices = {"mask": "mask.fits", "zones": 30, "cost": "variance", "deproject": "dust"}
    sky = folder.load(theory="planck2015", solver={"name": "paper_ga", "generations": 2}, **choices)
    assert np.array_equal(sky.theory_cl, bundled.theory_cl(32, name="planck2015"))
    assert gailc.load_sky(folder.path / "sky.yaml", theory="planck2018").theory_name == "planck2018"
    assert folder.path / "mask.fits" in sky.sources
    assert gailc.clean(sky, "reduced_variance").recipe == gailc.Recipe(
        solver=gailc.PaperGA(generations=2),
        mask=gailc.latitude_zones(10, nside=8),
        regions=gailc.latitude_zones(30),
        deproject=["dust"],
    )


@pytest.mark.parametrize(
    ("names", "convention", "keys"),
    [
        (["I_STOKES", "Q_STOKES", "U_STOKES"], "COSMO", {}),
        (["TEMPERATURE", "Q_POLARISATION", "U_POLARISATION"], "IAU", {}),
        (["a", "b", "c"], None, {"qu_columns": [1, "c"], "polcconv": "iau"}),
    ],
)
def test_i_q_u_files_give_healpys_e_and_b(folder, names, convention, keys):
    rng = np.random.default_rng(1)
    alm = np.array([harmonics.to_alm(modes) for modes in rng.normal(0, 0.02, (3, 1085))])
    i, q, u = hp.alm2map(alm, 32, fwhm=np.radians(1))
    header = [("POLCCONV", convention)] if convention else []
    folder.write(
        [i, q, u if convention == "COSMO" else -u], column_names=names, extra_header=header
    )
    entry = {"file": "70.fits", "fwhm_deg": 1, "pixwin": False, "depth_uk_arcmin": 10, **keys}
    folder.bands[0]["polarised"] = False
    folder.bands[1:] = [
        entry | {"freq_ghz": 70},
        entry | {"freq_ghz": 90, "pol_depth_uk_arcmin": 7},
    ]
    for field, expected in zip("EB", alm[1:], strict=True):
        sky = gailc.load_sky(folder.save(), field=field)
        assert harmonics.to_alm(sky.modes[0]) == pytest.approx(expected, abs=1e-6)
        assert sky.depth_uk_arcmin == pytest.approx([10 * 2**0.5, 7])


def test_wmaps_own_polarised_files_give_healpys_e_and_b(tmp_path):
    paths = [downloads.find(f"wmap_band_iqumap_r9_7yr_{b}_v4_udgraded32.fits") for b in "VW"]
    if not all(paths):
        pytest.skip("healpy's WMAP test files are not in GAILC_DATA")
    entry = {"unit": "mK", "fwhm_deg": 0, "pixwin": False}
    bands = [
        entry | {"file": str(path), "freq_ghz": f} for path, f in zip(paths, (61, 94), strict=True)
    ]
    (tmp_path / "sky.yaml").write_text(yaml.safe_dump({"bands": bands}))
    alm = hp.map2alm(1e3 * hp.read_map(paths[0], field=None, dtype=float), lmax=32, iter=3)
    for field, expected in zip("EB", alm[1:], strict=True):
        found = harmonics.to_alm(gailc.load_sky(tmp_path / "sky.yaml", field=field).modes[0])
        assert np.linalg.norm(found - expected) < 0.02 * np.linalg.norm(expected)


def test_a_missing_stokes_parameter_is_never_guessed(folder):
    folder.write([folder.observed()] * 3, name="30.fits", column_names=["I", "HITS", "II_COV"])
    with pytest.raises(InputError, match=r"30\.fits.*qu_columns.*polarised: false"):
        folder.load(field="B")
    folder.write([folder.observed()] * 2, column_names=["Q", "U"])
    with pytest.raises(InputError, match="no temperature"):
        folder.load()
    with pytest.raises(InputError, match="no polarisation"):
        gailc.load_sky("lite", field="E")


def test_no_flipped_bit_in_a_reduced_map_is_served(tmp_path):
    (source := tmp_path / "map.fits").touch()
    record, modes = CacheEntry(source, {}), np.arange(1085.0)
    record.store(source, lambda: Reduced(modes, 3, 64))
    whole, rng = record.path.read_bytes(), np.random.default_rng(0)
    assert record.load(source)[1:3] == (3, 64)
    for place in [*range(0, 200, 2), *range(-200, 0, 2), *rng.integers(len(whole), size=30)]:
        damaged = bytearray(whole)
        damaged[place] ^= 1 << rng.integers(8)
        record.path.write_bytes(damaged)
        found = record.load(source)
        assert found is None or (np.array_equal(found.modes, modes) and found[1:3] == (3, 64))
