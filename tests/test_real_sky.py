"""The lite preset against values from a separate NumPy script. Skipped without the real maps."""

import numpy as np
import pytest

import gailc
from gailc import harmonics
from gailc.sky.theory import kinematic_quadrupole


def from_smica(one_map, lite):
    return np.std(one_map - lite.comparisons["SMICA"])


@pytest.mark.parametrize(
    ("name", "sigma2", "distance"),
    [
        ("SMICA", 1014.8, 0),
        ("NILC", 1001.8, 2.1),
        ("Commander", 1139.5, 5.2),
        ("WMAP ILC (rebuilt)", 1050.0, 4.9),
    ],
)
def test_the_comparison_maps(lite, name, sigma2, distance):
    one_map = lite.comparisons[name]
    if name.startswith("WMAP"):  # the script left the kinematic quadrupole in
        one_map = one_map + lite.resolution.to_maps(kinematic_quadrupole(32))
    assert gailc.reduced_variance(one_map, lite) == pytest.approx(sigma2, rel=0.003)
    assert from_smica(one_map, lite) == pytest.approx(distance, abs=0.06)


def test_the_analytic_ilcs(lite):
    lite = lite.with_kinematic_quadrupole()
    result = gailc.clean(lite, solver="analytic")
    weights = [-0.04777, 0.82375, -1.96896, 1.58930, 0.82538, -0.21977, -0.001958, 0.0000184]
    assert result.weights == pytest.approx(weights, rel=0.005)
    assert result.cost == pytest.approx(1054.0, rel=0.003)
    assert from_smica(result.map, lite) == pytest.approx(5.35, abs=0.02)
    assert from_smica(gailc.clean(lite, "variance").map, lite) == pytest.approx(10.6, abs=0.06)
    assert gailc.clean(lite).cost == pytest.approx(result.cost, rel=1e-8)


def test_without_the_kinematic_quadrupole_the_map_is_nearer_smica_off_the_plane(lite):
    high = np.abs(harmonics.latitudes(16)) > 20
    before, after = (
        np.sqrt(np.mean((gailc.clean(sky).map - lite.comparisons["SMICA"])[high] ** 2))
        for sky in (lite.with_kinematic_quadrupole(), lite)
    )
    assert after < 2.5 < 3.5 < before


def test_the_best_of_the_papers_sweep_is_near_the_minimum(lite):
    best = [min(gailc.sweep(lite, seed=seed), key=lambda result: result.cost) for seed in range(5)]
    assert np.median([result.cost for result in best]) < 1.02 * gailc.clean(lite).cost
    assert np.median([from_smica(result.map, lite) for result in best]) < 8


def test_the_documented_recipe(lite):
    result = gailc.clean(lite, cost="shrunk_variance", regions=gailc.latitude_zones(20))
    assert from_smica(result.map, lite) < 4.5


@pytest.mark.parametrize("foregrounds", ["galaxy", "pysm"])
def test_simulated_bands_have_the_rms_of_the_real_ones(lite, foregrounds):
    simulated, latitude = (
        gailc.Simulator.like(lite, foregrounds).sky(),
        np.abs(harmonics.latitudes(16)),
    )
    for zone in (latitude < 10, latitude > 20):
        ratio = simulated.maps[:, zone].std(axis=1) / lite.maps[:, zone].std(axis=1)
        assert np.all((ratio > 1 / 1.5) & (ratio < 1.5))
