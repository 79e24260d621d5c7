"""The large-angle statistics, against closed forms, a search over rotations and published values."""

import healpy as hp
import numpy as np
import pytest
from scipy.special import chdtr

from gailc import harmonics
from gailc.paper import large_angles
from gailc.sky.theory import dl_per_cl, theory_cl


@pytest.fixture(scope="module")
def chance():
    return large_angles.statistics(large_angles.gaussian_skies(theory_cl(32), 4000, seed=0))


def planar(ell, tilt_deg):
    """A pure m = ℓ multipole, whose axis is tilted from z towards x."""
    x, y, z = harmonics.directions(16)
    tilt = np.radians(tilt_deg)
    return harmonics.analyse(((x * np.cos(tilt) - z * np.sin(tilt) + 1j * y) ** ell).real, 32)


def test_planar_multipoles_have_the_normals_of_their_planes_as_axes():
    assert large_angles.axis(planar(3, 30), 3) == pytest.approx([0.5, 0, 0.75**0.5], abs=1e-6)
    assert large_angles.statistics(planar(2, 10) + planar(3, 35))[2] == pytest.approx(25)
    assert large_angles.statistics(planar(2, -60) + planar(3, 50))[2] == pytest.approx(70)


@pytest.mark.parametrize("ell", [2, 3])
def test_no_rotation_finds_more_angular_momentum_than_the_axis_has(ell):
    modes = large_angles.gaussian_skies(np.ones(4), 1, seed=ell)[0]
    degree, m = hp.Alm.getlm(3)

    def dispersion(direction):
        alm, ((theta,), (phi,)) = harmonics.to_alm(modes), hp.vec2ang(direction)
        hp.rotate_alm(alm, -phi, -theta, 0)
        return np.sum((m**2 * np.abs(alm) ** 2)[degree == ell])

    searched = max(map(dispersion, harmonics.directions(8).T[:400]))
    assert searched <= dispersion(large_angles.axis(modes, ell)) < 1.01 * searched


def test_s_half_of_a_quadrupole_is_its_closed_form():
    def antiderivative(x):  # of P₂²
        return (9 * x**5 / 5 - 2 * x**3 + x) / 4

    expected = (5 * 7 / (4 * np.pi)) ** 2 * (antiderivative(0.5) - antiderivative(-1))
    assert large_angles.s_half(np.array([0, 0, 7.0])) == pytest.approx(expected)


def test_the_correlation_function_is_the_mean_product_of_pixels():
    modes = large_angles.gaussian_skies(np.ones(7), 1, seed=1)[0]
    one_map, directions = harmonics.synthesise(modes, 16), harmonics.directions(16)
    antipodes = hp.vec2pix(16, *-directions)
    expected = [np.mean(one_map**2), np.mean(one_map * one_map[antipodes])]
    found = large_angles.correlation(harmonics.spectrum(modes), np.array([1.0, -1.0]))
    assert found == pytest.approx(expected, abs=0.01)


def test_p_values_are_those_of_chi_squared_and_of_random_axes(chance):
    theory = theory_cl(32) * dl_per_cl(32)
    found = large_angles.p_values(np.array([226, 937, 25, 0]), chance)
    expected = [chdtr(5, 5 * 226 / theory[2]), chdtr(7, 7 * 937 / theory[3]), 1 - np.cos(0.4363)]
    errors = np.sqrt(np.multiply(expected, np.subtract(1, expected)) / len(chance))
    assert np.all(np.abs(found[:3] - expected) < 3 * errors)
    assert found[3] == 1 / (len(chance) + 1)


def test_smica_has_the_published_features(lite, chance):
    """Planck 2018's spectrum has D₂ = 226 µK². de Oliveira-Costa et al. (2004) found, on WMAP's
    first map, a quadrupole low at 1 in 20 and an alignment at 1 in 60, about an axis near
    (l, b) = (-110°, 60°)."""
    smica = lite.resolution.to_modes(lite.comparisons["SMICA"])
    published_axis = hp.ang2vec(-110, 60, lonlat=True)
    assert large_angles.axis(smica, 3) @ published_axis > np.cos(np.radians(10))
    found = large_angles.statistics(smica)
    p = large_angles.p_values(found, chance)
    assert found[0] == pytest.approx(226, rel=0.15)
    assert 1 / 2 < 20 * p[0] < 2
    assert 1 / 3 < 60 * p[2] < 3


def test_the_masked_s_half_is_that_of_the_pairs_of_pixels_that_are_left():
    modes = large_angles.gaussian_skies(theory_cl(32), 1, seed=3)[0] * (harmonics.ells(32) <= 6)
    kept = np.abs(harmonics.latitudes(16)) > 15
    pixels = hp.remove_dipole(np.where(kept, harmonics.synthesise(modes, 16), hp.UNSEEN))[kept]
    cosines = harmonics.directions(16).T[kept] @ harmonics.directions(16)[:, kept]
    bins = np.linspace(-1.0001, 0.5, 61)
    sums = np.histogram(cosines, bins, weights=np.outer(pixels, pixels))[0]
    literal = np.sum((sums / np.histogram(cosines, bins)[0]) ** 2 * np.diff(bins))
    assert large_angles.masked_s_half(modes, 1.0 * kept) == pytest.approx(literal, rel=0.02)
