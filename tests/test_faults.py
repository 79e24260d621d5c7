"""Faulty bands, masks and cuts, on simulated skies that gailc's simulator did not make."""

from functools import cache

import healpy as hp
import numpy as np
import pytest
from astropy.io import fits
from other_skies import SURVEYS, cmb_spectra, latitude, observe, slope, thermodynamic

import gailc
from gailc import InputError, harmonics
from gailc.cli import main

seen = cache(observe)
OFF_PLANE = 1.0 * (np.abs(latitude(64)) > 20)
TO_ECLIPTIC = hp.Rotator(coord="GE")


def scaled(factor):
    return lambda iqu: iqu * [[1], [factor], [factor]]


def iau(iqu):
    return iqu * [[1], [1], [-1]]


def in_another_frame(iqu):
    return np.array(TO_ECLIPTIC.rotate_map_alms(iqu, use_pixel_weights=False, lmax=128))


def back_as_scalars(iqu):
    back = hp.Rotator(coord="EG").rotate_map_alms
    return np.array([back(row, use_pixel_weights=False, lmax=128) for row in in_another_frame(iqu)])


def kept_and_reported(survey, field, nside, change=lambda iqu: iqu, ghz=None, gains=1.0):
    """The CMB's share in the map, from a second sky with its sign flipped, and `cmb_response`."""
    pair = [seen(survey, cmb_factor=sign, gains=gains).changed(change, ghz) for sign in (1, -1)]
    plus, minus = (gailc.clean(one.sky(field, nside=nside, with_i=False)) for one in pair)
    return slope((plus.alm - minus.alm) / 2, pair[0].true_alm(field, 2 * nside)), plus.cmb_response


# Polarised bands


@pytest.mark.parametrize("field", "EB")
@pytest.mark.parametrize(
    ("survey", "ghz", "change"),
    [
        ("litebird", 140, scaled(1 / thermodynamic(140))),
        ("litebird", 140, scaled(0.8)),
        ("litebird", 337, scaled(1 / thermodynamic(337))),
        ("litebird", 40, iau),
        ("litebird", 100, in_another_frame),
        ("ground", 93, scaled(1.25)),
        ("planck", 217, scaled(1 / thermodynamic(217))),
        ("planck", 143, iau),
    ],
)
def test_a_faulty_band_is_named_from_q_and_u_alone(survey, ghz, change, field):
    sky = seen(survey).changed(change, ghz).sky(field, with_i=False)
    with pytest.raises(InputError, match=f"Band {ghz} GHz .*sign of U"):
        gailc.clean(sky)


@pytest.mark.parametrize(("field", "nside"), [("E", 16), ("B", 32)])
def test_so_is_a_band_without_cmb(field, nside):
    sky = seen("litebird").changed(lambda _: seen("litebird", cmb_factor=0).iqu[0], 40)
    with pytest.raises(InputError, match="Band 40 GHz holds no CMB"):
        gailc.clean(sky.sky(field, nside=nside, with_i=False))


def test_i_shows_a_wrong_unit_that_noisy_q_and_u_cannot(tmp_path, capsys):
    wrong = seen("wmap").changed(lambda iqu: iqu / thermodynamic(94), 94)
    assert np.isnan(gailc.clean(wrong.sky("E", with_i=False)).cmb_response)
    with pytest.raises(InputError, match=r"Band 94 GHz seems to hold 0\.[78]\d .*in T"):
        gailc.clean(wrong.sky("E"))
    for _ in ("read", "cached"):
        assert main(["clean", str(wrong.write(tmp_path)), "-o", str(tmp_path), "--field", "B"]) == 1
        assert "Band 94 GHz" in capsys.readouterr().err


@pytest.mark.parametrize("limit", [32, 64, 100])
def test_what_lies_beyond_the_analysis_does_not_refuse_it(limit):
    cut = seen("ground").changed(lambda iqu: hp.alm2map(hp.map2alm(iqu, limit), 64))
    assert gailc.clean(cut.sky("E")).cmb_response == pytest.approx(1, abs=0.05)


def test_a_sky_without_e_modes_is_cleaned_but_not_judged():
    only_b = seen("ground").changed(
        lambda iqu: hp.alm2map(hp.map2alm(iqu, 128) * [[1], [0], [1]], 64)
    )
    assert np.isnan(gailc.clean(only_b.sky("B")).cmb_response)


def test_an_i_of_zeros_is_no_fault():
    padded = seen("ground").changed(lambda iqu: iqu * [[0], [1], [1]], 93)
    assert gailc.clean(padded.sky("E")).cmb_response == pytest.approx(1, abs=0.03)


def test_a_sky_file_is_checked_beyond_its_lmax_as_arrays_are(tmp_path):
    path = seen("ground").write(tmp_path)
    for _ in ("read", "cached"):
        found, expected = gailc.load_sky(path, field="B").witness, seen("ground").sky("B").witness
        assert harmonics.lmax_of(found["E"]) == 128
        assert all(np.allclose(found[field], expected[field]) for field in "TEB")


@pytest.mark.parametrize("field", "EB")
@pytest.mark.parametrize("change", [iau, back_as_scalars, scaled(0.7)])
def test_a_fault_in_every_band_blames_none_of_them(field, change):
    with pytest.raises(InputError, match=r"no single band.*sign of U.*scalars.*unit"):
        gailc.clean(seen("ground").changed(change).sky(field))


@pytest.mark.parametrize(("field", "nside"), [("E", 16), ("E", 64), ("B", 16), ("B", 32)])
@pytest.mark.parametrize("fault", ["none", "one band", "scatter"])
def test_the_response_is_the_truth(field, nside, fault):
    gains = tuple(1 + 0.03 * np.random.default_rng(0).normal(size=15))
    faults = {"one band": {"change": scaled(0.93), "ghz": 140}, "scatter": {"gains": gains}}
    kept, reported = kept_and_reported("litebird", field, nside, **faults.get(fault, {}))
    assert reported == pytest.approx(kept, abs=0.04)
    assert kept > 0.9


def test_a_response_that_the_data_cannot_show_is_not_given(tmp_path, capsys):
    assert (
        main(["clean", str(seen("wmap").write(tmp_path)), "-o", str(tmp_path), "--field", "E"]) == 0
    )
    said = capsys.readouterr()
    assert "CMB response: not measured" in said.out and "cannot show" in said.err
    assert fits.getheader(tmp_path / "clean_map.fits", 1)["RESPONSE"] is None


@pytest.mark.parametrize("field", "TEB")
@pytest.mark.parametrize("freqs", [(100, 217), (70, 143, 353), (28, 44, 70), (100, 143, 217, 353)])
def test_few_sound_bands_raise_no_alarm(field, freqs):
    for nside in (16, 64):
        sky = seen("planck").only(*freqs).sky(field, nside=nside)
        assert [gailc.clean(sky, mask=mask).restraint for mask in (None, OFF_PLANE)] == [0, 0]


def test_a_beam_error_is_restrained_and_named(caplog):
    bands = np.array(SURVEYS["litebird"])
    data = observe(bands * np.where(np.arange(15)[:, None] == 6, [1, 1.003, 1, 1], 1))
    result = gailc.clean(type(data)(data.iqu, bands, data.cmb).sky(nside=64))
    assert "beams" in caplog.text
    assert slope(result.alm, data.true_alm("T", 128), 65) > 0.97


def test_a_wrong_theory_or_depth_is_not_blamed_on_a_band():
    with pytest.raises(InputError, match="theory spectrum given for B looks like EE"):
        seen("ground").sky("B", theory_cl=1.05 * cmb_spectra(32)[1])
    with pytest.raises(InputError, match="depths in µK arcmin"):
        seen("ground").sky("B", depth_uk_arcmin=1e-6 * seen("ground").bands[:, 3])


@pytest.mark.parametrize("columns", [[0, 1], [1, 1], [2, 1], ["TEMPERATURE", 2]])
def test_qu_columns_must_be_q_and_u(tmp_path, columns):
    path = seen("ground", 16).write(tmp_path, band={"qu_columns": columns})
    with pytest.raises(InputError, match="must name Q and then U"):
        gailc.load_sky(path, field="E")


def test_pixells_spelling_of_the_convention_is_read(tmp_path):
    path = seen("ground", 16).changed(iau, 93).write(tmp_path)
    fits.setval(tmp_path / "93.fits", "POLCONV", value="IAU", ext=1)
    assert gailc.load_sky(path, field="B").modes == pytest.approx(seen("ground", 16).sky("B").modes)


def test_no_twin_is_refused_for_its_gains():
    gains = 1 + 0.02 * np.random.default_rng(1).normal(size=12)
    result = gailc.clean(observe("wmap and planck", 32, gains=gains).sky())
    assert gailc.uncertainty(result, 40, progress=False).map.mean() < 10


# Masks and cuts


@pytest.mark.parametrize("field", "TB")
@pytest.mark.parametrize(
    "kept", [np.abs(latitude(64)) > 10, latitude(64) < -18], ids=["plane", "north"]
)
@pytest.mark.parametrize(
    "then", [lambda iqu: hp.smoothing(iqu, np.radians(1), iter=0), in_another_frame]
)
def test_a_cut_that_was_filled_and_then_blurred_is_refused(field, kept, then):
    sky = seen("ground").changed(lambda iqu: then(iqu * kept), 145).sky(field)
    with pytest.raises(InputError, match="145 GHz is flat over part of the sky"):
        gailc.clean(sky)


def test_a_mask_beside_equatorial_bands_must_name_its_frame(tmp_path, capsys):
    hp.write_map(mask := tmp_path / "mask.fits", 1.0 * (latitude(16) < 20), dtype=float)
    (recipe := tmp_path / "mine.yaml").write_text("mask: mask.fits")
    assert gailc.clean(
        seen("ground").sky(), mask=mask
    ).converged  # beside Galactic bands it is clear

    path = seen("ground").write(tmp_path, band={"frame": "equatorial"}, mask="mask.fits")
    from_arrays = seen("ground").sky(frame="equatorial")
    for attempt in (
        lambda: gailc.clean(gailc.load_sky(path)),
        lambda: gailc.clean(from_arrays, regions=mask),
        lambda: gailc.clean(from_arrays, recipe=gailc.load_recipe(recipe)),
        lambda: gailc.uncertainty(gailc.clean(from_arrays), 2, mask=mask),
    ):
        with pytest.raises(InputError, match="names no frame"):
            attempt()
    assert main(["clean", str(path), "-o", str(tmp_path / "out"), "--mask", str(mask)]) == 1
    assert "COORDSYS" in capsys.readouterr().err
    fits.setval(mask, "COORDSYS", value="C", ext=1)
    assert gailc.clean(gailc.load_sky(path)).converged


@pytest.mark.parametrize("nside", [16, 64, 256])
@pytest.mark.parametrize("choice", ["mask", "regions"])
def test_nested_masks_and_regions_are_refused(nside, choice):
    b = latitude(nside)
    disc = np.isin(np.arange(len(b)), hp.query_disc(nside, hp.ang2vec(1, 1), 0.8))
    for pixels in (
        np.abs(b) > 20,
        np.abs(b) > 5,
        b > 0,
        disc,
        np.sin(np.radians(b)) ** 2 // 0.1 / 10,
    ):
        gailc.Recipe(**{choice: pixels})
        with pytest.raises(InputError, match="NESTED"):
            gailc.Recipe(**{choice: hp.reorder(1.0 * pixels, r2n=True)})


@pytest.mark.parametrize("count", [12, 48])
def test_regions_that_follow_the_faces_are_not_taken_for_scrambled(count):
    labels = hp.ud_grade(np.arange(1.0 * count), 64)
    assert np.array_equal(gailc.Recipe(regions=labels).regions, labels)


@pytest.mark.parametrize("nside", [8, 16, 32])
def test_a_ring_map_that_rings_is_not_taken_for_nested(nside):
    dust = hp.alm2map(hp.map2alm(seen("litebird").iqu[-1, 0], 2 * nside), nside)
    sky = gailc.Sky.from_maps([dust, dust], [300, 400], 0, nside=nside, pixwin=False)
    assert harmonics.synthesise(sky.modes[0], nside) == pytest.approx(
        hp.remove_dipole(dust), abs=0.01 * dust.std()
    )


def test_a_map_averaged_down_is_reported_with_the_lmax_that_is_safe(caplog):
    fine = seen("planck", 128).iqu[3:5, 0]
    coarse = hp.ud_grade(fine, 16)
    gailc.Sky.from_maps(coarse, [100, 143], 0.15)
    assert "ud_grade" in caplog.text and "set lmax to 8 or less" in caplog.text
    caplog.clear()
    safe = gailc.Sky.from_maps(coarse, [100, 143], 0.15, lmax=8).modes
    truth = gailc.Sky.from_maps(fine, [100, 143], 0.15, lmax=8).modes
    gailc.Sky.from_maps(coarse, [100, 143], 9)  # smoothed first
    assert not caplog.text
    assert np.std(safe - truth) < 0.03 * np.std(truth)


# Tables as other programs write them


@pytest.mark.parametrize("fwhm_deg", [10, 15])
def test_healpys_polarised_beam_is_the_gaussian(tmp_path, fwhm_deg):
    np.savetxt(
        tmp_path / "b.txt",
        np.c_[0:40, hp.gauss_beam(np.radians(fwhm_deg), 39, pol=True)],
        header="l T E B TE",
    )
    data = seen("ground", 16).changed(lambda iqu: hp.smoothing(iqu, np.radians(fwhm_deg)))
    modes = []
    for beam in ({"beam_file": "b.txt"}, {"fwhm_deg": fwhm_deg}):
        path = data.write(tmp_path, band={"fwhm_arcmin": None} | beam, beam_deg=fwhm_deg)
        modes.append(gailc.load_sky(path, field="E").modes)
    assert modes[0] == pytest.approx(modes[1])


@pytest.mark.parametrize("field", "TEB")
def test_healpixs_own_spectrum_file_is_read(tmp_path, field):
    spectra = dict(zip(["Temperature", "E-mode", "B-mode"], cmb_spectra(40, r=0.1), strict=True))
    columns = [
        fits.Column(f"{k} C_l", "D", "Kelvin-squared", array=cl / 1e12) for k, cl in spectra.items()
    ]
    fits.BinTableHDU.from_columns(columns).writeto(tmp_path / "cl.fits")
    path = seen("ground", 16).write(tmp_path, theory={"file": "cl.fits", "kind": "Cl"})
    assert gailc.load_sky(path, field=field).theory_cl == pytest.approx(
        cmb_spectra(32, 0.1)["TEB".index(field)]
    )
