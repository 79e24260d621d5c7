"""The solvers and the cell pipeline, against closed forms that share no code with them."""

from dataclasses import replace

import healpy as hp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gailc
from gailc import InputError, harmonics
from gailc.galaxy import seds
from gailc.sky import theory

ZONES = gailc.latitude_zones(20)
COARSE_GALAXY = gailc.galaxy.galaxy(nside=16)
QUICK = {"popsize": 60, "generations": 40}


def lagrange(matrix, *nulled):
    """w = A⁻¹C (CᵀA⁻¹C)⁻¹ (1, 0, …), which is Eq. 14 when nothing is nulled."""
    constraints = np.array([np.ones(len(matrix)), *nulled]).T
    solved = np.linalg.solve(matrix, constraints)
    return solved @ np.linalg.inv(constraints.T @ solved)[:, 0]


def seen_theory(sky):
    """Eq. 16"""
    return sky.theory_cl * (hp.gauss_beam(np.radians(9), 32) * theory.pixel_window(16, 32)) ** 2


def alms(sky):
    return hp.map2alm(sky.maps, lmax=32, iter=12, pol=False)


def eq_15(sky, first=2, last=32):
    ell, a = np.arange(first, last + 1), alms(sky)
    return np.array(
        [
            [((2 * ell + 1) * hp.alm2cl(i, j)[ell] / seen_theory(sky)[ell]).sum() for i in a]
            for j in a
        ]
    )


def analytic(sky, cost="reduced_variance", **settings):
    return gailc.clean(sky, cost, "analytic", **settings)


def test_eq_13_in_pixels_is_eq_15_in_multipoles():
    sky = gailc.load_sky("mock", nside=4)
    ell, towards = np.arange(9), harmonics.directions(4)
    seen = sky.theory_cl * (hp.gauss_beam(np.radians(36), 8) * theory.pixel_window(4, 8)) ** 2
    covariance = np.polynomial.legendre.legval(
        towards.T @ towards, (2 * ell + 1) * seen / (4 * np.pi)
    )
    in_pixels = np.diag(sky.maps @ np.linalg.pinv(covariance, 1e-10, hermitian=True) @ sky.maps.T)
    assert gailc.reduced_variance(sky.maps, sky) == pytest.approx(in_pixels, rel=1e-5)


def test_ss_ilc_is_eq_14(mock):
    result, matrix = analytic(mock), eq_15(mock)
    assert result.weights == pytest.approx(lagrange(matrix), abs=1e-5)
    assert result.cost == pytest.approx(result.weights @ matrix @ result.weights, rel=1e-8)
    assert result.cost == pytest.approx(gailc.reduced_variance(result.map, mock), rel=1e-8)
    assert result.map == pytest.approx(result.weights @ mock.maps, abs=1e-8)
    seen = hp.anafast(result.map, lmax=32, iter=12)
    assert result.cl[2:] == pytest.approx(seen[2:] * mock.theory_cl[2:] / seen_theory(mock)[2:])


def test_the_plain_ilc_is_eq_10(mock):
    result = analytic(mock, "variance")
    assert np.std(result.map - lagrange(np.cov(mock.maps)) @ mock.maps) < 0.2  # pixel quadrature
    exact = np.array(
        [[(2 * np.arange(33) + 1) @ hp.alm2cl(i, j) for i in alms(mock)] for j in alms(mock)]
    )
    assert result.weights == pytest.approx(lagrange(exact), abs=1e-4)
    assert result.cost == pytest.approx(result.map.var(), rel=2e-3)


def test_bins_have_their_own_weights(mock):
    bins = [(2, 12), (13, 32)]
    result = analytic(mock, bins=bins)
    expected = np.array([lagrange(eq_15(mock, *pair)) for pair in bins])
    assert result.weights == pytest.approx(expected, abs=1e-4)
    by_mode = expected[(hp.Alm.getlm(32)[0] > 12).astype(int)].T
    assert result.map == pytest.approx(hp.alm2map((by_mode * alms(mock)).sum(axis=0), 16), abs=1e-3)
    assert result.cost == pytest.approx(gailc.reduced_variance(result.map, mock))
    assert [cell.effective_modes for cell in result.cells] == [165, 920]
    assert [cell.expected_bias for cell in result.cells] == pytest.approx([-11 / 165, -11 / 920])


def test_a_mask_weighs_the_pixels_of_the_whitened_maps(mock):
    mask = (np.abs(harmonics.latitudes(16)) > 15).astype(float)
    inverse = np.append([0, 0], seen_theory(mock)[2:] ** -0.5)
    white = np.array([hp.alm2map(hp.almxfl(alm, inverse), 16) for alm in alms(mock)])[:, mask > 0]
    result = analytic(mock, mask=mask)
    assert result.weights == pytest.approx(lagrange(white @ white.T), abs=1e-4)
    assert result.cost == pytest.approx(4 * np.pi * np.mean((result.weights @ white) ** 2))
    plain = analytic(mock, "variance", mask=mask)
    assert plain.weights == pytest.approx(lagrange(np.cov(mock.maps[:, mask > 0])), abs=1e-4)


@pytest.mark.parametrize("dtype", [np.uint8, bool, np.float32])
def test_a_fine_mask_keeps_its_sky_fraction(mock, dtype):
    mask = (np.abs(harmonics.latitudes(512)) > 30).astype(dtype)
    assert analytic(mock, mask=mask).cells[0].effective_modes == pytest.approx(1085 / 2, rel=0.04)


def test_deprojection_is_the_constrained_closed_form(mock):
    own = np.linspace(1, 2, 12)
    nulled = [seds.sed("dust", mock.freqs_ghz), seds.sed("tsz", mock.freqs_ghz), own]
    result = analytic(mock, deproject=["dust", "tsz", own])
    assert result.weights == pytest.approx(lagrange(eq_15(mock), *nulled), abs=1e-4)
    assert analytic(mock, deproject=own).weights == pytest.approx(
        lagrange(eq_15(mock), own), abs=1e-4
    )


def test_the_named_spectra_have_their_known_shapes():
    freqs = np.array([30.0, 100, 217.5, 353])
    assert seds.sed("tsz", freqs)[[0, 2]] == pytest.approx([-1.95, 0], abs=0.01)
    for name, step in (("dust_beta", {"beta": 1.54001}), ("dust_temperature", {"kelvin": 20.0001})):
        derivative = seds.dust_rj(freqs, **step) / seds.dust_rj(freqs) - 1
        moment = seds.sed(name, freqs) / seds.sed("dust", freqs)
        assert np.corrcoef(derivative, moment)[0, 1] == pytest.approx(1, abs=1e-8)


@pytest.mark.parametrize("solver", ["analytic", "ga", "paper_ga"])
def test_every_solver_takes_everything_at_once_and_keeps_the_cmb(mock, solver):
    everything = {"mask": gailc.latitude_zones(2), "regions": ZONES, "bins": [(2, 20), (21, 32)]}
    everything |= {"deproject": ["dust", "synchrotron"]}
    result = gailc.clean(
        mock, solver=solver, **everything, **(QUICK if solver == "paper_ga" else {})
    )
    assert result.weights.shape == (2, 2, 12)
    assert result.weights @ seds.sed("dust", mock.freqs_ghz) == pytest.approx(0, abs=1e-9)
    assert result.apply(np.tile(mock.cmb, (12, 1))) == pytest.approx(mock.cmb, abs=1e-5)
    assert result.apply(mock) == pytest.approx(result.map)
    least = analytic(mock, **everything).cost
    assert least * (1 - 1e-10) <= result.cost <= least * (1e3 if solver == "paper_ga" else 1 + 1e-8)


def test_regions_are_blended_smoothly_and_fitted_apart(mock):
    result = analytic(mock, regions=ZONES)
    plane, latitude = result.layout.regions[0], np.abs(harmonics.latitudes(16))
    assert plane[latitude < 5].min() > 0.99
    assert plane[latitude > 35].max() < 0.01
    assert plane[np.abs(latitude - 20) < 1] == pytest.approx(0.5, abs=0.12)
    assert result.weights[0] == pytest.approx(analytic(mock, mask=plane).weights)
    assert np.std((result.map - result.weights[1] @ mock.maps)[latitude > 45]) < 0.3


@pytest.mark.parametrize(
    "settings", [{}, {"mask": ZONES}, {"cost": "variance"}, {"cost": "shrunk_variance"}]
)
def test_the_expected_bias_is_what_simulations_lose(settings):
    """Without foregrounds, the part of the loss that chance correlation causes is all there is."""
    source = gailc.Simulator(freqs_ghz=[30, 44, 70, 100, 143, 217], depth_uk_arcmin=10)
    faint = source.foreground_sky
    source.foreground_sky = replace(faint, modes=0 * faint.modes)
    recipe, lost, expected = gailc.Recipe(solver="analytic", restraint=0, **settings), [], []
    for index in range(150):
        sky = source.sky(index)
        result = recipe.run(sky)
        filters = sky.resolution.window if settings.get("cost") == "variance" else 1 / sky.cmb_sigma
        after, before = harmonics.synthesise(np.array([result.modes, sky.cmb_modes]) * filters, 16)
        kept = np.abs(harmonics.latitudes(16)) > 20 * ("mask" in settings)
        lost.append(np.sum(after[kept] ** 2) / np.sum(before[kept] ** 2) - 1)
        expected.append(result.cells[0].expected_bias)
    assert np.mean(expected) == pytest.approx(np.mean(lost), rel=0.2, abs=5e-4)


def test_weights_apply_to_noise_maps_without_a_false_alarm(mock):
    noise = np.random.default_rng(0).normal(size=mock.maps.shape)
    result = analytic(mock)
    assert result.apply(noise) == pytest.approx(result.weights @ noise)
    as_sky = gailc.Sky.from_maps(noise, mock.freqs_ghz, 0)
    assert result.apply(as_sky) == pytest.approx(result.weights @ as_sky.maps)
    with pytest.raises(InputError, match="order"):
        result.apply(gailc.Sky.from_maps(noise, mock.freqs_ghz[::-1], 0))


@pytest.mark.parametrize("solver", ["analytic", "ga"])
def test_a_band_listed_twice_shares_its_weight(mock, solver):
    twice = [*range(12), 4]
    sky = gailc.Sky.from_maps(mock.maps[twice], mock.freqs_ghz[twice], 9)
    expected = analytic(mock).weights[twice]
    expected[[4, 12]] /= 2
    assert gailc.clean(sky, solver=solver).weights == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("solver", ["analytic", "ga"])
def test_noise_free_bands_get_the_least_norm_weights(mock, solver):
    mixing = np.column_stack([np.ones(6), np.geomspace(3, 0.01, 6), np.geomspace(0.01, 1, 6)])
    sky = gailc.Sky.from_maps(mixing @ [mock.cmb, *mock.maps[[0, 11]]], mock.freqs_ghz[:6], 9)
    weights = gailc.clean(sky, solver=solver).weights
    assert weights == pytest.approx(np.linalg.pinv(mixing.T) @ (weights @ mixing), abs=1e-8)
    assert np.std(weights @ sky.maps - mock.cmb) < 3


def test_identical_bands_are_averaged(mock):
    sky = gailc.Sky.from_maps([mock.cmb] * 4, [30, 70, 100, 143], 9)
    assert gailc.clean(sky).weights == pytest.approx(0.25)


@given(st.integers(3, 30), st.integers(0, 10**6), st.floats(1.02, 15))
def test_the_default_ga_reaches_the_analytic_minimum(bands, seed, span):
    """Bands that are close in frequency need weights in the tens or hundreds."""
    freqs = np.geomspace(23, 23 * span, bands)
    sky = gailc.Simulator(COARSE_GALAXY, freqs_ghz=freqs, depth_uk_arcmin=20).sky(seed=seed)
    result = gailc.clean(sky, seed=seed, restraint=0)
    assert result.converged
    assert result.cost == pytest.approx(analytic(sky, restraint=0).cost, rel=1e-8)
    assert result.weights.sum() == pytest.approx(1)


def test_the_paper_ga_keeps_to_its_priors_and_dependent_band(mock):
    first = gailc.clean(mock, solver="paper_ga", trace=True, **QUICK).trace.x[0]
    assert np.abs(first[:, :-1]).max() <= 1 < np.abs(first[:, -1]).max()
    result = gailc.clean(
        mock, solver="paper_ga", trace=True, prior=[(0, 0.5)] * 12, dependent="K", **QUICK
    )
    assert np.all((result.trace.x[0, :, 1:] >= 0) & (result.trace.x[0, :, 1:] <= 0.5))
    assert result.trace.x.sum(axis=-1) == pytest.approx(1)
    assert result.cost == pytest.approx(gailc.reduced_variance(result.map, mock))
    assert not result.converged


def test_nside_64_with_30_bands():
    sky = gailc.Simulator(freqs_ghz=np.geomspace(23, 353, 30), depth_uk_arcmin=100, nside=64).sky()
    result = gailc.clean(sky, needlets=False)
    assert np.std(gailc.clean(sky).map - sky.cmb) < 0.12 * np.std(sky.cmb)
    assert len(result.cl) == 129
    assert np.std(result.map - sky.cmb) < 0.12 * np.std(sky.cmb)
    assert result.cost > gailc.reduced_variance(sky.cmb, sky) - 100  # 29 modes, by chance


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bins": [(2, 4), (5, 32)]}, "ℓ = 2 to 4 has 21 effective modes for 11"),
        ({"regions": gailc.latitude_zones(85)}, "region 1 has"),
        ({"bins": [(2, 10), (12, 32)]}, "cover"),
        ({"bins": [2, 10, 33]}, "pairs"),
        ({"mask": np.zeros(3072)}, "leaves nothing"),
        ({"mask": np.full(3072, 255)}, "from 0"),
        ({"mask": np.ones(100)}, "HEALPix"),
        ({"regions": np.arange(3072)}, "limit"),
        ({"deproject": ["dust", "dust"]}, "twice"),
        ({"deproject": np.ones(12)}, "flat"),
        ({"deproject": [1, 2]}, "12 finite values"),
        ({"deproject": "dusst"}, "Did you mean 'dust'"),
        ({"solver": "GA"}, "solver"),
        ({"solver": "paper_ga", "pmut": 0.1}, "Did you mean 'p_mut'"),
        ({"solver": "paper_ga", "prior": -1}, "prior"),
        ({"p_mut": 0.1}, "only for 'paper_ga'"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_settings_are_named(mock, settings, message):
    with pytest.raises(InputError, match=message):
        gailc.clean(mock, **settings)


@pytest.mark.parametrize("factor", [1e-6, 1e-3, 1e3, 1e6])
@pytest.mark.parametrize("which", ["mock", "lite"])
def test_any_band_in_the_wrong_unit_is_named(which, factor, request):
    sky = request.getfixturevalue(which)
    for band, name in enumerate(sky.names):
        modes = sky.modes.copy()
        modes[band] *= factor
        with pytest.raises(InputError, match=f"Band {name} (is far too|holds no CMB).*unit"):
            gailc.clean(replace(sky, modes=modes))
