"""A saved result can be made again from its files."""

import shutil
from dataclasses import replace
from hashlib import sha256

import healpy as hp
import numpy as np
import pytest
import yaml
from astropy.io import fits
from hypothesis import given, settings
from hypothesis import strategies as st
from other_skies import observe

import gailc
from gailc import InputError
from gailc.cli import main
from gailc.output import saving

SOFT = np.linspace(0.2, 1, 768)
RECIPES = [
    gailc.Recipe(seed=2**63 - 1),
    gailc.Recipe(
        {"variance": 1e-7, "reduced_variance": 2},
        "analytic",
        mask=SOFT,
        regions=gailc.latitude_zones(25),
        bins=[(2, 20), (21, 32)],
        deproject=["dust", np.geomspace(1, 1e-3, 12)],
        restraint=np.float64(0.05),
    ),
    gailc.Recipe(
        solver=gailc.PaperGA(
            p_mut=0.02, popsize=20, generations=3, prior=np.full(12, 2), dependent="100"
        ),
        seed=np.int64(4),
        regions=[SOFT, 1 - SOFT / 2],
    ),
    gailc.Recipe(needlets=gailc.Needlets((0, 16, 33), 400), mask=gailc.latitude_zones(5)),
]


@pytest.fixture(autouse=True)
def _undrawn(monkeypatch):
    monkeypatch.setattr(saving, "_picture", lambda *_: b"")


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_recipe_comes_back_whole(mock, tmp_path, recipe):
    paths = gailc.save(gailc.clean(mock, recipe=recipe), tmp_path / "first")
    folder = paths[0].parent.rename(tmp_path / "moved")
    assert gailc.load_recipe(folder) == gailc.load_recipe(folder / "clean_map.fits") == recipe


def test_the_command_makes_the_same_files_again(tmp_path):
    hp.write_map(mask := tmp_path / "mask.fits", gailc.latitude_zones(5, nside=8), dtype=np.uint8)
    options = f"--nside 8 --lmax 14 --field T B --theory planck2015 --r 0.01 --mask {mask} "
    options += "--solver paper_ga --p-mut 0.03 --popsize 20 --generations 5 --seed 3"
    first, again = tmp_path / "first", tmp_path / "again"
    assert main(["clean", "mock", "-o", str(first), *options.split()]) == 0
    mask.unlink()
    assert main(["clean", "mock", "-o", str(again), "--recipe", str(first)]) == 0
    for path in first.iterdir():
        assert path.read_bytes() == (again / path.name).read_bytes()

    options = f"--recipe {again} --seed 0 --nside 16 --field T"
    assert main(["clean", "mock", "-o", str(again), *options.split()]) == 0
    assert gailc.load_recipe(again).solver == gailc.load_recipe(first).solver
    header = dict(hp.read_map(again / "clean_map.fits", h=True)[1])
    assert (header["SEED"], header["LMAX"], header["FWHM"]) == (0, 32, 9)


def test_a_users_function_must_be_given_again_even_under_a_built_in_name(mock, tmp_path):
    def variance(maps):
        return np.abs(maps).mean(axis=1)

    result = gailc.clean(mock, variance, "paper_ga", popsize=10, generations=2)
    gailc.save(result, tmp_path)
    with pytest.raises(InputError, match=r"function variance.*cost=\.\.\."):
        gailc.load_recipe(tmp_path)
    assert gailc.load_recipe(tmp_path, cost=variance) == result.recipe


def test_a_recipe_as_people_type_it(tmp_path):
    text = (
        "cost: {variance: 1e-3}\nbins: [2-16, 17-32]\nneedlets: no\nrestraint: .1\nsolver: analytic"
    )
    (tmp_path / "mine.yaml").write_text(text)
    assert gailc.load_recipe(tmp_path / "mine.yaml") == gailc.Recipe(
        {"variance": 0.001}, "analytic", bins=[(2, 16), (17, 32)], needlets=False, restraint=0.1
    )


def clean(sky, folder, options=""):
    return main(["clean", str(sky), "-o", str(folder), *options.split()])


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


CHOICES = st.fixed_dictionaries(
    {"solver": st.sampled_from(["analytic", "ga"]), "restraint": st.sampled_from(["auto", 0, 0.1])},
    optional={
        "cost": st.sampled_from(
            ["variance", "shrunk_variance", {"variance": 2, "reduced_variance": 1}]
        ),
        "mask": st.sampled_from([gailc.latitude_zones(10), SOFT]),
        "regions": st.sampled_from([gailc.latitude_zones(20), np.array([SOFT, 1 - SOFT / 2])]),
        "deproject": st.just("dust"),
    },
)
SPLITS = [{}, {"needlets": True}, {"needlets": False}, {"solver": gailc.PaperGA(generations=5)}]


@settings(max_examples=30)
@given(st.sampled_from("TEB"), st.sampled_from([8, 16, 32]), CHOICES, st.integers(0, len(SPLITS)))
def test_any_cleaning_is_saved_with_errors_and_made_again(
    tmp_path_factory, field, nside, choices, split
):
    bins = {"bins": [(2, nside), (nside + 1, 2 * nside)]}
    sky = observe("ground").sky(field, nside=nside, r=0.01)
    result = gailc.clean(sky, **choices | [*SPLITS, bins][split])
    errors = gailc.uncertainty(result, 3, progress=False)
    folder = tmp_path_factory.mktemp("result")
    gailc.save(result, folder, errors=errors, alm=True)

    again = gailc.clean(sky, recipe=gailc.load_recipe(folder))
    assert np.array_equal(hp.read_map(folder / "clean_map.fits", dtype=float), again.map)
    assert np.array_equal(hp.read_map(folder / "error_map.fits", dtype=float), errors.map)
    assert np.isfinite([again.map, errors.map]).all()


def test_needlets_with_regions_are_saved_by_scale(tmp_path):
    assert clean("mock", tmp_path, "--nside 32 --zones 20") == 0
    result = gailc.clean(gailc.load_sky("mock", nside=32), regions=gailc.latitude_zones(20))
    for scale, window in enumerate(result.domain.windows):
        header = fits.getheader(tmp_path / "weights.fits", f"T_SCALE{scale}")
        assert [header["LMIN"], header["LMAX"]] == list(np.flatnonzero(window)[[0, -1]])
    means = np.genfromtxt(tmp_path / "weights.csv", delimiter=",", names=True)["mean_weight"]
    assert means == pytest.approx(np.ravel([maps.mean(axis=1) for maps in result.weights]))


@pytest.mark.parametrize("option", ["--r 0", "--theory planck2018"])
def test_a_default_that_overrode_the_sky_file_is_remembered(tmp_path, option):
    sky = observe("ground").write(tmp_path, field="B", r=0.05, theory="planck2015")
    assert clean(sky, tmp_path / "a", option) == clean(sky, tmp_path / "plain") == 0
    assert clean(sky, tmp_path / "b", f"--recipe {tmp_path / 'a'}") == 0
    a, b, plain = (hp.read_map(tmp_path / name / "clean_map.fits") for name in ("a", "b", "plain"))
    assert np.array_equal(a, b) and not np.array_equal(a, plain)


def test_a_recipe_knows_its_inputs(tmp_path, capsys):
    sky, out = observe("ground").write(tmp_path, label="my survey"), tmp_path / "out"
    assert clean(sky, out) == clean(sky, tmp_path / "again", f"--recipe {out}") == 0
    assert "other inputs" not in capsys.readouterr().err
    saved = yaml.safe_load((out / "recipe.yaml").read_text())["sky"]
    assert saved["name"] == "my survey"
    assert saved["checksums"]["93.fits"] == sha256((tmp_path / "93.fits").read_bytes()).hexdigest()

    fits.setval(tmp_path / "93.fits", "RELEASE", value=2, ext=1)
    assert clean(sky, tmp_path / "again", f"--recipe {out}") == 0
    assert "other inputs, those of 'my survey'. These differ: 93.fits." in capsys.readouterr().err


@pytest.mark.parametrize("of_arrays", [True, False])
def test_so_does_that_of_arrays_or_a_simulation(mock, simulator, tmp_path, caplog, of_arrays):
    first, same, other = mock, mock, simulator.sky(1)
    if of_arrays:
        first, same = (observe("planck").sky(lmax=lmax) for lmax in (32, 24))
        other = observe("planck", seed=1).sky()
    gailc.save(gailc.clean(first), tmp_path)
    recipe = gailc.load_recipe(tmp_path)
    for run in (recipe.run, lambda sky: gailc.clean(sky, recipe=recipe)):
        caplog.clear()
        run(same)
        assert not caplog.text
        run(other)
        assert caplog.text.count("other inputs") == 1


def test_a_rerun_in_place_keeps_the_errors_or_makes_them_again(tmp_path, capsys):
    assert clean("mock", tmp_path, "--nside 8 --errors 3 --alm") == 0
    before = files_in(tmp_path)
    assert clean("mock", tmp_path, f"--recipe {tmp_path}") == 0
    assert files_in(tmp_path) == before

    assert clean("mock", tmp_path, f"--recipe {tmp_path} --cost variance") == 0
    after = files_in(tmp_path)
    assert all(after[name] != before[name] for name in ("alm.fits", *saving.ERROR_FILES))
    assert saving.saved_twins(tmp_path) == 3

    assert clean("mock", tmp_path, "--nside 8") == 0
    assert (
        "Removed error_map.fits, debiased_spectrum.csv, covariance.fits, alm.fits"
        in capsys.readouterr().err
    )
    assert not (tmp_path / "alm.fits").exists()


def test_errors_are_not_kept_beside_the_same_map_with_other_noise(tmp_path):
    sky = gailc.load_sky("mock", nside=8)
    result = gailc.clean(sky)
    gailc.save(result, tmp_path, errors=gailc.uncertainty(result, 2))
    gailc.save(gailc.clean(replace(sky, noise_cl=2 * sky.noise_cl)), tmp_path)
    assert not (tmp_path / "error_map.fits").exists()


def test_an_edited_recipe_is_followed_and_never_replaced(tmp_path, capsys):
    assert clean("mock", tmp_path, "--nside 8") == 0
    path = tmp_path / "recipe.yaml"
    path.write_text(edited := path.read_text().replace("reduced_variance", "variance  # my idea"))
    assert clean("mock", tmp_path, f"--recipe {tmp_path}") == 0
    assert fits.getval(tmp_path / "clean_map.fits", "COST", ext=1) == "variance"
    for options in (f"--recipe {tmp_path} --seed 3", ""):
        assert clean("mock", tmp_path, options) == 1
        assert "recipe.yaml would be replaced" in capsys.readouterr().err
    assert path.read_text() == edited


def test_the_map_is_saved_even_if_its_errors_are_refused(tmp_path, capsys):
    assert clean("mock", tmp_path, "--nside 64 --errors 100000") == 1
    assert "The map is saved" in capsys.readouterr().err
    assert (tmp_path / "clean_map.fits").exists()


def test_a_result_in_format_2_is_made_again_in_place(root, tmp_path):
    """Release 0.2.0 wrote that folder, from the simulated `mock` at Nside 4."""
    old = root / "tests/format_2_result"
    folder = shutil.copytree(old, tmp_path / "out")
    assert clean("mock", folder, f"--recipe {folder}") == 0
    assert files_in(old).items() <= files_in(folder / "format_2").items()
    assert all((folder / name).exists() for name in files_in(old))
    assert fits.getval(folder / "error_map.fits", "FORMAT", ext=1) == 3
    maps = (hp.read_map(one / "clean_map.fits") for one in (old, folder))
    assert next(maps) == pytest.approx(next(maps), abs=1e-4)


def test_a_cost_named_twice_is_summed(tmp_path):
    assert (
        clean(
            "mock", tmp_path, "--nside 4 --cost variance=2 --cost reduced_variance --cost variance"
        )
        == 0
    )
    assert gailc.load_recipe(tmp_path).terms == {"variance": 3, "reduced_variance": 1}
