from functools import cache

import astropy.units as u
import healpy as hp
import numpy as np
import pytest
from test_sky import random_alm

import gailc
from gailc import InputError, harmonics
from gailc.galaxy import galaxy, pysm, seds
from gailc.galaxy.seds import cmb_per_rj, planck_factor
from gailc.galaxy.variety import extragalactic
from gailc.sky.theory import theory_cl


def test_the_cmb_is_gaussian_with_the_theory_spectrum(simulator):
    skies = [simulator.sky(i) for i in range(300)]
    cl = (
        harmonics.spectrum(np.array([sky.cmb_modes for sky in skies]))[:, 2:]
        / skies[0].theory_cl[2:]
    )
    cosmic_variance = np.sqrt(2 / (2 * np.arange(2, 33) + 1))
    assert np.all(np.abs(cl.mean(axis=0) - 1) < 4 * cosmic_variance / 300**0.5)
    assert cl.std(axis=0) == pytest.approx(cosmic_variance, rel=0.2)


def test_noise_has_the_published_depth_and_can_be_switched_off(simulator):
    quiet = gailc.Simulator(noise=False)
    noise = np.array([simulator.sky(i).maps - quiet.sky(i).maps for i in range(40)])
    smoothed_rms = [0.34, 0.18, 0.34, 0.33, 0.19, 0.40, 0.25, 0.48, 0.09, 0.04, 0.05, 0.18]
    assert noise.std(axis=(0, 2)) == pytest.approx(smoothed_rms, abs=0.011)
    assert quiet.sky(3).maps - quiet.sky(3).cmb == pytest.approx(
        quiet.foreground_sky.maps, abs=1e-8
    )


def test_a_sky_depends_on_its_seed_and_index_and_says_that_it_is_simulated(simulator, mock):
    assert np.array_equal(simulator.sky(2, seed=1).modes, gailc.Simulator().sky(2, seed=1).modes)
    others = [simulator.sky(1, seed=2), simulator.sky(2, seed=1), simulator.sky(0), mock]
    assert len({sky.modes[0, 0] for sky in others}) == 4
    assert mock.maps.shape == (12, 3072)
    assert mock.label.startswith("simulated")


def test_the_galaxy_has_a_thin_plane_a_centre_and_varying_spectra():
    model, latitude = galaxy(), np.abs(harmonics.latitudes(64))
    dust, towards_centre = model.at(353), harmonics.directions(64)[0] > 0.7
    assert dust[latitude < 1].mean() > 8 * dust[np.abs(latitude - 8) < 1].mean()
    assert (
        dust[(latitude < 2) & towards_centre].mean()
        > 3 * dust[(latitude < 2) & ~towards_centre].mean()
    )
    assert dust[latitude > 60].std() > 0.3 * dust[latitude > 60].mean()
    assert np.std(np.log(model.at(545) / dust)) > 0.01


def band_power(cl, first, last):
    """The mean of ℓ² C_ℓ."""
    return (np.arange(cl.shape[-1]) ** 2 * cl)[..., first:last].mean(axis=-1)


def off_the_plane(maps):
    """healpy's spectra of I, Q and U, away from the plane."""
    latitude = np.abs(harmonics.latitudes(harmonics.nside_of(maps)))
    mask = np.sin(np.pi / 2 * np.clip((latitude - 15) / 10, 0, 1)) ** 2
    return hp.anafast(maps * mask, iter=0) / np.mean(mask**2)


@cache
def plain_galaxy():
    return galaxy()


def templates(name, column):
    """The built-in Galaxy, as PySM's files would hold it."""
    model = plain_galaxy()
    if "CO" in name:
        return model.co
    freq = float(name.split("_")[1].removesuffix("p0"))
    intensity = {
        "1": model.dust * seds.dust_rj(freq, model.dust_beta, model.dust_kelvin),
        "2": model.synchrotron * (freq / 30) ** model.synchrotron_beta,
        "3": model.spinning_dust * seds.spinning_dust_rj(freq, model.spinning_peak_ghz),
        "4": model.free_free,
    }[name[5]]
    return (
        intensity * model.polarisation()[int(name[5] == "1"), column - 1] if column else intensity
    )


def test_spectral_parameters_and_polarisation_are_recovered_from_templates():
    found, truth = pysm.pysm_foregrounds(templates), galaxy()
    for freq in (22.8, 70.4, 217, 857):
        assert np.allclose(found.at(freq), truth.at(freq), rtol=1e-3)
        assert np.abs(found.qu_at(freq) - truth.qu_at(freq)).max() < 1e-3 * truth.at(freq).max()


def test_finer_pixels_add_small_scales_and_keep_the_large_ones():
    coarse = galaxy()
    for fine in (galaxy(nside=128), pysm.pysm_foregrounds(templates, 128)):
        for field in "TB":
            a, b = (model.modes([30, 353], 32, field) for model in (coarse, fine))
            assert np.all(np.std(a - b, axis=1) < 0.06 * a.std(axis=1))
        for freq in (30, 353):
            intensity = fine.at(freq)
            cl = off_the_plane(np.array([intensity, *fine.qu_at(freq)]))[:3]
            fall = band_power(cl, 190, 256) / band_power(cl, 95, 128)
            assert np.all((fall > 0.4) & (fall < 1.1))
            # No blocks: neighbours differ as much within one of the templates' pixels as across two.
            steps = np.diff(np.log(intensity[len(intensity) // 2 - 25600 : len(intensity) // 2]))
            assert steps[::2].std() == pytest.approx(steps[1::2].std(), rel=0.1)
    with pytest.raises(InputError, match="no structure above"):
        gailc.Simulator(coarse, nside=128)


def test_the_galaxys_polarisation_is_like_plancks():
    """Planck 2018 XI: on 71% of the sky, dust has D_80 = 315 µK² in EE, and 0.53 of it in BB."""
    model = galaxy()
    intensity, qu = model.at(353), model.qu_at(353)
    tt, ee, bb, te = band_power(off_the_plane(np.array([intensity, *qu]))[:4], 60, 100) / 2 / np.pi
    assert 315 / 1.5 < ee < 315 * 1.5
    assert 0.4 < bb / ee < 0.65
    assert 0.2 < te / np.sqrt(tt * ee) < 0.5
    assert 0.04 < np.median(np.hypot(*qu) / intensity) < 0.1


def test_e_and_b_skies_are_healpys_and_independent():
    model = galaxy()
    alm = hp.map2alm([model.at(402), *model.qu_at(402)], lmax=32)
    draws = []
    for field, expected in zip("TEB", alm, strict=True):
        sky = gailc.Simulator(model, instrument="litebird", field=field, r=0.01).sky(3)
        expected = harmonics.to_modes(expected)
        assert np.std(sky.foreground_modes[-1] - expected) < 1e-3 * expected.std()
        assert np.array_equal(sky.theory_cl, theory_cl(32, field, r=0.01))
        draws.append(
            [*(sky.cmb_modes / sky.cmb_sigma), *(sky.noise_modes / sky.noise_modes.std())[0]]
        )
    assert np.abs(np.corrcoef(draws) - np.eye(3)).max() < 0.1
    assert sky.depth_uk_arcmin[-1] == pytest.approx(47.45)
    assert "B modes with r = 0.01" in sky.label


def test_noise_follows_the_beam_up_to_the_reach_and_the_parts_add_up():
    bands = {"freqs_ghz": [30, 90, 150], "depth_uk_arcmin": 60, "fwhm_deg": [5, 2, 0]}
    source = gailc.Simulator(nside=64, gains=[1, 1.02, 1], **bands)
    sky, beam = source.sky(), hp.gauss_beam(np.radians(2), 128)
    assert sky.reach.tolist() == [np.sum(hp.gauss_beam(np.radians(5), 128) > 0.01) - 1, 128, 128]
    assert not sky.modes[0, sky.resolution.ells > sky.reach[0]].any()
    white = harmonics.spectrum(sky.noise_modes[1]) * beam**2
    assert white[64:].mean() == pytest.approx(np.radians(1) ** 2, rel=0.05)
    signal = 1.02 * (sky.cmb_modes + source.foreground_sky.modes[1])
    assert np.allclose(sky.modes[1], signal + sky.noise_modes[1])
    assert np.allclose(
        sky.modes[1] - sky.foreground_modes[1] - sky.noise_modes[1], 1.02 * sky.cmb_modes
    )
    assert np.array_equal(gailc.Simulator.like(sky).sky().noise_modes, sky.noise_modes)


def test_gains_scatter_from_sky_to_sky_and_leave_the_rest_alone(simulator):
    source = gailc.Simulator(gain_scatter=1 * u.percent)
    assert np.std([source.sky(i).gains for i in range(50)]) == pytest.approx(0.01, rel=0.1)
    assert np.array_equal(source.sky(4).noise_modes, simulator.sky(4).noise_modes)


def test_quantities_convert():
    plain = gailc.Simulator(freqs_ghz=[30, 90], depth_uk_arcmin=60, fwhm_deg=1)
    typed = gailc.Simulator(
        freqs_ghz=[3e4, 9e4] * u.MHz, depth_uk_arcmin=1 * u.uK * u.deg, fwhm_deg=60 * u.arcmin
    )
    assert np.allclose(typed.sky().modes, plain.sky().modes)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"instrument": "litebrid"}, "Did you mean 'litebird'"),
        ({"field": "Q"}, "Unknown field"),
        ({"fwhm_deg": 30}, "arcminutes"),
        ({"gain_scatter": 1}, "0.01 is 1%"),
        ({"gains": 0.001}, "factors near 1"),
        ({"gains": [1, 1]}, "each of the 12 bands"),
        ({"foregrounds": None}, "Unknown foreground model"),
    ],
)
def test_bad_settings_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        gailc.Simulator(**arguments)


@pytest.mark.parametrize("arguments", [{"nside": 100}, {"nside": 8192}, {"variation": np.nan}])
def test_an_impossible_galaxy_is_refused(arguments):
    with pytest.raises(InputError, match=next(iter(arguments))):
        galaxy(**arguments)


def test_a_planck_band_is_the_same_however_it_is_typed():
    for nominal, *others in [(100, 100.89, 101), (217, 221.16, 217.1), (857, 857.1, 866.8, 867)]:
        assert {planck_factor(f) for f in others} == {planck_factor(nominal)}
        assert {seds.co_rj(f) for f in others} == {seds.co_rj(nominal)}
    assert cmb_per_rj(857.1) == pytest.approx(1 / (2.2681 * 4.4316316e-5), rel=1e-4)
    assert seds.co_rj(100.89) > 0
    for other in (90, 93.5, 95, 98, 140, 145, 150, 220, 225, 337, 350):
        assert (planck_factor(other), seds.co_rj(other)) == (None, 0)


def test_the_twins_infrared_background_has_the_measured_power():
    """Lenz et al. 2019 at 353 GHz, in Jy²/sr. Clusters and radio sources add a few per cent."""
    modes = extragalactic(np.random.default_rng(0), np.array([353.0]), 320)[0]
    cl = harmonics.spectrum(modes) * 287.45**2  # Planck's Jy/sr for each µK
    found = [cl[ell - 20 : ell + 21].mean() for ell in (98, 162, 290)]
    assert found == pytest.approx([11253, 7538, 4602], rel=0.1)


def test_plancks_polarised_depths_are_its_own():
    sky = gailc.Simulator(field="E").sky()
    planck = [name[0].isdigit() for name in sky.names]
    assert list(sky.depth_uk_arcmin[planck]) == [210, 240, 300, 118, 70, 105, 439]


@pytest.mark.parametrize("field", "TB")
def test_a_users_own_foregrounds_are_observed_as_they_are(field):
    freqs, teb = [40, 140, 340], np.array([random_alm(32, seed=seed) for seed in range(3)])
    maps = [size * hp.alm2map(teb, 32) for size in (3, 1, 20)]
    sky = gailc.Simulator(maps, freqs_ghz=freqs, depth_uk_arcmin=5, field=field).sky(0)
    expected = np.outer([3, 1, 20], harmonics.to_modes(teb["TEB".index(field)]))
    assert sky.foreground_modes == pytest.approx(expected, abs=1e-4)
    assert sky.label.startswith("simulated") and "your own foregrounds" in sky.label
    with pytest.raises(gailc.InputError, match="3 maps for 15 frequencies"):
        gailc.Simulator(maps, instrument="litebird", field=field)
    bands = {"freqs_ghz": freqs, "depth_uk_arcmin": 5, "field": field}
    with pytest.raises(gailc.InputError, match="not K"):
        gailc.Simulator([1e-6 * one for one in maps], **bands)
    with pytest.raises(gailc.InputError, match="40 GHz end at ℓ = 32"):
        gailc.Simulator([hp.ud_grade(maps[0], 16), *maps[1:]], nside=32, **bands)
