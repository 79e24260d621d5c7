"""Error bars. benchmarks/error_bars.py checks their honesty on many more skies."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import healpy as hp
import numpy as np
import pytest

import gailc
from gailc import InputError, harmonics
from gailc.galaxy import galaxy
from gailc.sim import likeness
from gailc.sim.debiasing import TwinSpectra, debias
from gailc.sim.twins import Twins
from gailc.sky.masked import MaskedSpectrum

BANDS = {"freqs_ghz": [23, 33, 41, 61, 94, 143, 353], "depth_uk_arcmin": 200}
HIGH = np.abs(harmonics.latitudes(16)) > 20


def errors_of(result, skies, **options):
    return gailc.uncertainty(result, skies, progress=False, **options)


def exact(sky, **choices):
    return gailc.clean(sky, solver="analytic", **choices)


@pytest.mark.parametrize("power", [1, 5])
def test_debiasing_agrees_with_a_closed_form_whatever_the_true_spectrum(power):
    """The clean map is 0.8 of the CMB plus noise of power 0.5, and the theory's C_ℓ is 1."""
    rng, count = np.random.default_rng(0), 2 * np.arange(2, 16) + 1
    cmb, noise = rng.normal(size=(2, 3000, count.sum()))
    clean = 0.8 * cmb + 0.5**0.5 * noise
    twins = TwinSpectra(*harmonics.spectrum(np.array([cmb, clean, clean - cmb]))[..., 2:])
    found = debias(np.full(14, 0.64 * power + 0.5), twins, np.ones(14), np.diag(2 / count))
    noise_cl = 0.5 / 0.64
    assert found.cl == pytest.approx(power, rel=0.05)
    assert np.diag(found.cosmic_covariance) == pytest.approx(2 * power**2 / count, rel=0.1)
    expected = 2 * (2 * power * noise_cl + noise_cl**2) / count
    assert np.diag(found.cleaning_covariance) == pytest.approx(expected, rel=0.15)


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
    assert errors.cl_error == pytest.approx(np.hypot(cosmic, errors.cleaning_error))
    assert errors.label.startswith("30 simulated twins")


def test_b_modes_lose_their_noise_bias_even_if_the_theory_lacks_their_r():
    bands = {"freqs_ghz": [30, 50, 100, 140, 220, 340], "depth_uk_arcmin": 40, "field": "B"}
    lensed = gailc.Simulator(**bands).foreground_sky.theory_cl
    sky = replace(gailc.Simulator(r=1, **bands).sky(), theory_cl=lensed)
    errors, own = errors_of(exact(sky), 16), harmonics.spectrum(sky.cmb_modes)
    error = errors.cleaning_covariance[12:, 12:].mean() ** 0.5
    assert np.mean(errors.cl_raw[12:] - own[12:]) > 3 * error
    assert abs(np.mean(errors.cl[12:] - own[12:])) < 2 * error
    assert np.all(errors.cosmic_error[2:8] > 3 * lensed[2:8])


def test_the_cmb_that_gain_errors_cancel_is_put_back(simulator):
    sky = gailc.Simulator(gain_scatter=0.006).sky(1)
    errors, own = errors_of(exact(sky, restraint=0), 10), harmonics.spectrum(sky.cmb_modes)
    mean = np.append([0, 0], 1 / sky.theory_cl[2:]) / 31
    error = (mean @ errors.cleaning_covariance @ mean) ** 0.5
    assert mean @ (own - errors.cl_raw) > 0.25
    assert abs(mean @ (own - errors.cl)) < 2 * error < 0.25
    assert likeness.gain_loss(simulator.sky(1)) < 0.01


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
    assert np.array_equal(again.residual_modes, errors.residual_modes[:2])


def test_twins_match_the_skys_brightness_and_noise():
    source = gailc.Simulator(noise=False, freqs_ghz=BANDS["freqs_ghz"])
    base, noise = source.foreground_sky, gailc.Simulator(**BANDS).sky().noise_modes
    sky = replace(base, modes=source.sky().cmb_modes + base.modes / 4 + noise)
    sky = replace(sky, depth_uk_arcmin=None, noise_cl=None)
    twins = pickle.loads(pickle.dumps(Twins.of(sky)))
    assert "no depths given" in twins.noise_note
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
