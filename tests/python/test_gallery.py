"""Each rule of the gallery against something that is known of it."""

import numpy as np
import pytest
import voxmill
from numpy_rules import Grid
from scipy import ndimage


@pytest.fixture
def run(device):
    def evolve(rule, iterations, size=48, **more):
        plots = []
        found = voxmill.evolve(
            rule=rule,
            size=size,
            iterations=iterations,
            device=device,
            callback=lambda step: plots.extend(step.plots.values()),
            **more,
        )
        return found, np.array(plots)

    return evolve


def test_gray_scott_grows_a_pattern_and_dies_without_feed(run):
    (u, v), mass = run("gray-scott", 2500)
    assert mass[-1] == pytest.approx(v.sum(dtype=float)) and mass[-1] > 3 * mass[0]
    assert v.min() >= 0 and u.max() <= 1 and np.corrcoef(u.ravel(), v.ravel())[0, 1] < -0.8
    assert run("gray-scott", 500, set={"feed": 0})[0][1].max() < 1e-6


def test_lenia_lives_and_has_no_special_place(run, device, assert_close):
    u, alive = run("lenia", 200, size=64)
    assert 0.003 < alive[-1] < 0.3 and u.min() == 0 and u.max() > 0.9
    moved, later = (
        voxmill.evolve(start, rule="lenia", iterations=3, device=device)
        for start in (np.roll(u, 20, 2), u)
    )
    assert_close(moved, np.roll(later, 20, 2), 1e-4)


def test_the_lens_focuses_waves_behind_it(run):
    def brightest(index):
        frames, _ = run("waves", 240, size=64, set={"index": index}, record_every=4)
        on_axis = (frames[-10:, 0, 32, 32] ** 2).mean(0)
        return on_axis[32:].max(), on_axis[32:].argmax()

    (focused, behind), (plain, _) = brightest(1.5), brightest(1)
    assert focused > 5 * plain and 6 < behind < 20


def test_smoke_rises_in_air_with_no_divergence(run):
    (smoke, *air), _ = run("smoke", 60)
    assert abs(Grid(smoke.shape, "wrap").divergence(air)).max() < 1e-5 * np.abs(air).max()
    assert ndimage.center_of_mass(smoke)[1] < 24 + 0.36 * 48 - 5


def test_cahn_hilliard_keeps_its_mass_and_loses_energy(run):
    c, energy = run("cahn-hilliard", 3000, size=24)
    assert c.mean() == pytest.approx(run("cahn-hilliard", 0, size=24)[0].mean(), abs=1e-5)
    assert np.diff(energy).max() < 1e-7
    assert c.min() < -0.9 and c.max() > 0.9


def test_scroll_waves_keep_firing(run):
    frames, firing = run("scroll-waves", 2000, size=(4, 64, 64), record_every=10)
    assert firing[1000:].min() > 0.03
    fires = frames[50:, 0, 2, 10, 10] > 0.5
    periods = np.diff(np.flatnonzero(fires[1:] & ~fires[:-1]))
    assert len(periods) >= 3 and np.ptp(periods) <= 0.2 * periods.mean()


def test_the_automaton_counts_as_ulam_and_warburtons(run):
    """OEIS A151779 gives the cells that are born in each generation."""
    _, cells = run("automaton", 8 * 8, size=21)
    assert list(np.diff(cells[::8], prepend=1)) == [6, 6, 30, 6, 30, 30, 150, 6]


def test_richardson_lucy_matches_deconvolve(device, assert_close):
    blurred = ndimage.gaussian_filter(np.random.default_rng(0).random((20, 24, 30)) ** 9, 2)
    point = np.zeros((17, 17, 17))
    point[8, 8, 8] = 1
    psf = ndimage.gaussian_filter(point, 2, mode="constant")
    options = {"iterations": 20, "device": device}
    _, found = voxmill.evolve(blurred, rule="richardson-lucy", **options)
    wanted = voxmill.deconvolve(blurred, psf=psf, method="rl", boundary="wrap", **options)
    assert_close(found, wanted)
