"""Error bars. benchmarks/error_bars.py checks their honesty on many more skies."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import healpy as hp
import numpy as np
import pytest
from other_skies import cmb_spectra, gaussian_alm, observe

import gailc
from gailc import InputError, harmonics
from gailc.galaxy import galaxy
from gailc.sim import debiasing
from gailc.sim.debiasing import Powers, covariances, fit_r
from gailc.sim.twins import Twins
from gailc.sky.masked import MaskedSpectrum
from gailc.sky.theory import pixel_window

BANDS = {"freqs_ghz": [23, 33, 41, 61, 94, 143, 353], "depth_uk_arcmin": 200}
HIGH = np.abs(harmonics.latitudes(16)) > 20


def errors_of(result, skies, **options):
    return gailc.uncertainty(result, skies, progress=False, **options)


def exact(sky, **choices):
    return gailc.clean(sky, solver="analytic", **choices)


@pytest.mark.parametrize("power", [1, 5])
def test_the_covariance_agrees_with_a_closed_form_whatever_the_true_spectrum(power):
    """The clean map is the CMB plus noise of power 0.5, and the theory's C_ℓ is 1."""
    rng, count = np.random.default_rng(0), 2 * np.arange(2, 20) + 1
    cmb, noise = rng.normal(size=(2, 3000, count.sum())) * [[[1]], [[0.5**0.5]]]
    twins = harmonics.spectrum(np.array([cmb, noise, cmb + noise]))[..., 2:]
    ones = np.ones(18)
    powers = Powers((power + 0.5) * ones, 0.5 * ones, 0 * ones, 0 * ones, np.zeros((2, 18)), ones)
    cleaning, cosmic = covariances(powers, twins, np.diag(2 / count))
    assert np.diag(cosmic) == pytest.approx(2 * power**2 / count)
    assert np.diag(cleaning) == pytest.approx(2 * (power + 0.25) / count, rel=0.15)


@pytest.mark.parametrize("r", [0, 0.02])
def test_r_is_unbiased_and_has_knoxs_error_without_foregrounds(r):
    ell, rng = np.arange(2, 129), np.random.default_rng(1)
    lensing, noise = cmb_spectra(128)[2, 2:], np.full(127, 2e-6)
    tensors = cmb_spectra(128, 1)[2, 2:] - lensing
    total, none = lensing + r * tensors + noise, np.zeros(127)
    drawn = total * rng.chisquare(2 * ell + 1, (30, 127)) / (2 * ell + 1)
    # The theory's own r must not matter.
    fits = [
        fit_r(Powers(one, noise, none, none, np.zeros((2, 127)), lensing + 0.1 * tensors), 1)
        for one in drawn
    ]
    found, sigma = np.transpose(fits)
    knox = ((ell + 0.5) @ (tensors / total) ** 2) ** -0.5
    assert found.mean() == pytest.approx(r, abs=0.7 * sigma.mean())
    assert 0.55 <= np.mean(np.abs(found - r) < sigma) <= 0.85
    assert 0.9 * knox < sigma.mean() < 1.7 * knox  # bins blur the lowest multipoles


@pytest.mark.parametrize(("r", "scatter"), [(0, 0), (0, 1), (0.02, 1)])
def test_r_is_found_on_a_sky_from_outside_the_simulator(r, scatter):
    sky = observe("litebird", seed=4, r=r, scatter=scatter).sky("B", nside=64)
    found, sigma = errors_of(gailc.clean(sky), 8, mask=gailc.latitude_zones(25)).fit_r()
    assert found == pytest.approx(r, abs=2.5 * sigma)
    assert sigma < 0.003


def with_one_over_f_noise(knee):
    """A ground survey, and its noise spectra."""
    seen, rng = observe("ground"), np.random.default_rng(2)
    white = np.radians(seen.bands[:, 3:] / 60) ** 2 * np.ones(129)
    red = white * (knee / np.arange(129).clip(10)) ** 2.5
    extra = [hp.alm2map([gaussian_alm(cl, rng) for _ in "TEB"], 64) for cl in red]
    return replace(seen, iqu=seen.iqu + extra), white + red


@pytest.mark.parametrize("given", [True, False])
def test_one_over_f_noise_is_taken_out_as_given_or_as_measured(given, caplog):
    seen, noise_cl = with_one_over_f_noise(knee=80)
    sky = seen.sky("B", nside=32, noise_cl=noise_cl if given else None)
    errors = errors_of(gailc.clean(sky), 12, mask=gailc.latitude_zones(25))
    assert ("noise as stated" in errors.label) == given
    assert ("noise_cl" in caplog.text) != given
    mean = harmonics.log_bins(64, growth=100)[0]
    error = (mean @ errors.cl_covariance @ mean) ** 0.5
    assert mean @ errors.cl == pytest.approx(mean @ sky.theory_cl, abs=2.5 * error)
    assert mean[2:] @ errors.powers.noise == pytest.approx(
        mean @ (errors.cl_raw - sky.theory_cl), rel=0.35
    )


def test_overstated_noise_is_measured_too():
    seen = observe("litebird")
    sky = seen.sky("B", nside=32, depth_uk_arcmin=2 * seen.bands[:, 3])
    assert Twins.of(sky).blank.noise_cl[:, 20:] == pytest.approx(
        seen.sky("B", nside=32).noise_cl[:, 20:], rel=0.3
    )


def test_noise_that_is_wrong_on_small_scales_is_doubted_on_large_ones():
    seen, noise_cl = with_one_over_f_noise(knee=30)
    errors = errors_of(exact(seen.sky("B", noise_cl=2 * noise_cl)), 4)
    assert errors.powers.noise_doubt[0] >= errors.powers.noise_doubt[-1] > 0.2


def test_unknown_noise_is_refused_only_where_it_matters():
    skies = {field: observe("ground").sky(field, depth_uk_arcmin=None) for field in "TB"}
    assert "no noise given" in errors_of(exact(skies["T"]), 2).label
    with pytest.raises(InputError, match=r"depth_uk_arcmin.*noise_cl"):
        errors_of(exact(skies["B"]), 2)


def test_noise_spectra_in_a_sky_file_are_those_of_arrays(tmp_path):
    seen, ell = observe("ground"), np.arange(2, 40)
    white = np.radians(5 / 60) ** 2
    np.savetxt(
        tmp_path / "n.txt",
        np.c_[ell, 0 * ell + 9, 0 * ell + 7, 0 * ell + white],
        header="l TT EE BB",
    )
    band = {"noise_cl": "n.txt", "depth_uk_arcmin": None, "pol_depth_uk_arcmin": None}
    found = gailc.load_sky(seen.write(tmp_path, band), field="B").noise_cl
    assert found == pytest.approx(seen.sky("B", depth_uk_arcmin=5).noise_cl)
    assert found == pytest.approx(seen.sky("B", noise_cl=np.full((6, 33), white)).noise_cl)
    mixed = {"depth_uk_arcmin": [None] + 5 * [5], "noise_cl": [np.full(33, white)] + 5 * [None]}
    assert found == pytest.approx(seen.sky("B", **mixed).noise_cl)

    dl = white * ell * (ell + 1) / (2 * np.pi)
    np.savetxt(tmp_path / "n.txt", np.c_[ell, dl], header="l Dl_BB")
    assert found == pytest.approx(gailc.load_sky(seen.write(tmp_path, band), field="B").noise_cl)


@pytest.mark.parametrize(
    ("noise_cl", "message"),
    [
        (np.ones((5, 33)), "each of the 6 bands"),
        (np.ones((6, 20)), "from 2 to 32"),
        (-np.ones((6, 33)), "positive"),
        (np.full((6, 33), 1e-18), "not K²"),
        ([None, *np.ones((5, 33))], "27 GHz lacks it"),
    ],
)
def test_bad_noise_spectra_are_refused(noise_cl, message):
    with pytest.raises(InputError, match=message):
        observe("ground", 16).sky("B", depth_uk_arcmin=None, noise_cl=noise_cl)


def test_errors_are_honest_on_a_galaxy_that_the_twins_lack():
    model = galaxy(7)
    spectra = {"dust_beta": 1.45 + 0.03 * np.log(model.dust / 10), "synchrotron_beta": -2.9}
    source = gailc.Simulator(replace(model, dust=2 * model.dust, **spectra), **BANDS)
    results = [exact(source.sky(i)) for i in range(6)]
    errors = errors_of(results[0], 30)
    ratios = np.square([(result.map - result.sky.cmb) / errors.map for result in results])
    assert 0.7 < ratios[:, HIGH].mean() ** 0.5 < 1.4
    assert 0.7 < ratios[:, ~HIGH].mean() ** 0.5 < 1.4

    maps = results[0].sky.resolution.to_maps(errors.clean_modes - errors.cmb_modes)
    assert errors.map == pytest.approx(np.mean(maps**2, axis=0) ** 0.5, rel=1e-4)
    cosmic = results[0].sky.theory_cl * np.sqrt(2 / (2 * np.arange(33) + 1))
    assert errors.cl_error[:20] == pytest.approx(np.hypot(cosmic, errors.cleaning_error)[:20])
    assert errors.label.startswith("30 simulated twins")


def test_b_modes_lose_their_noise_bias_even_if_the_theory_lacks_their_r():
    bands = {"freqs_ghz": [30, 50, 100, 140, 220, 340], "depth_uk_arcmin": 40, "field": "B"}
    lensed = gailc.Simulator(**bands).foreground_sky.theory_cl
    sky = replace(gailc.Simulator(r=1, **bands).sky(), theory_cl=lensed)
    errors, own = errors_of(exact(sky), 16), harmonics.spectrum(sky.cmb_modes)
    error = errors.cleaning_covariance[12:, 12:].mean() ** 0.5
    assert errors.cl_raw[12:].mean() > 2 * own[12:].mean()
    assert abs(np.mean(errors.cl[12:] - own[12:])) < 2 * error
    assert np.all(errors.cosmic_error[2:8] > 3 * lensed[2:8])


def test_the_cmb_that_gain_errors_cancel_is_put_back():
    sky = gailc.Simulator(gain_scatter=0.006).sky(1)
    errors, own = errors_of(exact(sky, restraint=0), 10), harmonics.spectrum(sky.cmb_modes)
    mean = np.append([0, 0], 1 / sky.theory_cl[2:]) / 31
    error = (mean @ errors.cleaning_covariance @ mean) ** 0.5
    assert mean @ (own - errors.cl_raw) > 0.25
    assert abs(mean @ (own - errors.cl)) < 2 * error < 0.25


def test_the_spectrum_is_off_the_recipes_mask_unless_another_is_given(tmp_path):
    sky = gailc.Simulator(freqs_ghz=[30, 90, 220], depth_uk_arcmin=100).sky()
    result = exact(sky, mask=HIGH)
    errors = errors_of(result, 12)
    assert errors.cl_raw == pytest.approx(MaskedSpectrum(1.0 * HIGH, sky).cl(result.modes))
    full_sky = errors_of(result, 2, mask=False)
    assert np.array_equal(full_sky.cl_raw, result.cl)
    # Knox's formula, for the mean of many multipoles.
    mean = 1 / sky.theory_cl[10:]
    knox = [mean @ one.cosmic_covariance[10:, 10:] @ mean for one in (errors, full_sky)]
    assert knox[0] == pytest.approx(knox[1] / HIGH.mean(), rel=0.35)

    hp.write_map(tmp_path / "mask.fits", hp.ud_grade(1.0 * HIGH, 32), dtype=float)
    with ThreadPoolExecutor(1) as executor:
        again = errors_of(result, 2, mask=tmp_path / "mask.fits", executor=executor)
    assert np.array_equal(again.mask, HIGH)
    assert np.array_equal(again.cmb_modes, errors.cmb_modes[:2])


def test_twins_match_the_skys_brightness_and_noise():
    source = gailc.Simulator(noise=False, freqs_ghz=BANDS["freqs_ghz"])
    base, noise = source.foreground_sky, gailc.Simulator(**BANDS).sky().noise_modes
    sky = replace(base, modes=source.sky().cmb_modes + base.modes / 4 + noise)
    sky = replace(sky, depth_uk_arcmin=None, noise_cl=None)
    twins = pickle.loads(pickle.dumps(Twins.of(sky)))
    assert twins.sky(0).noise_modes.std() == pytest.approx(noise.std(), rel=0.2)
    dust = np.mean([twins.sky(i).foreground_modes[-1].std() for i in range(4)])
    assert dust == pytest.approx(base.modes[-1].std() / 4, rel=0.25)

    understated = Twins.of(replace(sky, depth_uk_arcmin=np.full(7, 100.0)))
    assert understated.sky(0).noise_modes.std() == pytest.approx(noise.std(), rel=0.25)


def test_needlets_and_a_template():
    sky = gailc.Simulator(freqs_ghz=[23, 41, 94, 857], depth_uk_arcmin=200, nside=32).sky()
    is_template = np.arange(4) == 3
    modes = sky.modes - np.outer(is_template, sky.cmb_modes)
    freqs = np.where(is_template, np.nan, sky.freqs_ghz)
    result = exact(replace(sky, modes=modes, freqs_ghz=freqs, is_template=is_template))
    assert isinstance(result.weights, tuple)
    errors = errors_of(result, 6)
    assert 0.5 < np.std(result.map - sky.cmb) / np.mean(errors.map**2) ** 0.5 < 2
    assert np.array_equal(gailc.Simulator.like(result.sky).sky().foreground_modes[3], modes[3])


def test_bad_arguments_are_refused(mock):
    result = exact(mock)
    for arguments, message in [
        ({"result": mock}, "Expected a Result"),
        ({"result": result, "skies": 1}, "skies must be"),
        ({"result": result, "mask": np.ones(100)}, "one RING HEALPix map"),
        ({"result": result, "seed": -1}, "seed"),
    ]:
        with pytest.raises(InputError, match=message):
            gailc.uncertainty(**arguments)
    with pytest.raises(InputError, match="B modes"):
        errors_of(result, 2).fit_r()


def test_fig_12_has_the_maps_spectrum_and_mostly_cosmic_variance(mock):
    result, ell = gailc.clean(mock, solver="analytic"), np.arange(2, 33)
    window = hp.gauss_beam(np.radians(9), 32) * pixel_window(16, 32)
    assert result.cl[2:] == pytest.approx(
        (hp.anafast(result.map, lmax=32) / window**2)[2:], rel=1e-3
    )
    errors = gailc.uncertainty(result, 20, progress=False)
    ratio = errors.cl_error[2:] / (mock.theory_cl[2:] * np.sqrt(2 / (2 * ell + 1)))
    assert 1 < ratio.min() < ratio.max() < 1.2


def test_the_scatter_between_galaxies_leaves_out_that_of_few_modes():
    rng, count = np.random.default_rng(0), 2 * np.arange(2, 65) + 1
    spectra = rng.chisquare(count, (2000, 2, len(count))) / count
    spectra[:, 1] *= rng.lognormal(0, 0.4, (2000, 1))
    assert debiasing.scatter_of(spectra) == pytest.approx(0.4, abs=0.03)
