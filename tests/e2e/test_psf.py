"""`psf` against closed forms and direct integrals, and `prepare-psf` against known beads."""

import json
import re

import numpy as np
import pytest
import tifffile
from scipy import integrate, ndimage, signal, special

NA, INDEX, WAVELENGTH = 1.2, 1.5, 0.5
K = 2 * np.pi / WAVELENGTH
OPTICS = ("--na", NA, "--wavelength", 1000 * WAVELENGTH, "--immersion-index", INDEX)
POINT = 1e-5  # a voxel side that is too small to average anything


@pytest.fixture
def psf(voxmill, tmp_path):
    def run(spacing, size, *flags):
        flags += ("--psf-size", ",".join(map(str, size))) if size else ()
        flags += ("--spacing", ",".join(map(str, spacing)) + "um", "--overwrite")
        run.printed = voxmill("psf", "psf.npy", *OPTICS, *flags).stdout
        values = np.load(tmp_path / "psf.npy").astype(float)
        assert values.sum() == pytest.approx(1, abs=1e-6)
        return values.squeeze()

    return run


def averaged(function, step, count):
    """The mean of a function of one variable over each voxel."""
    within = (np.arange(64) + 0.5) / 64 - 0.5
    return function((np.arange(count)[:, None] - count // 2 + within) * step).mean(1)


def airy(radius, wavelength=WAVELENGTH):
    v = np.maximum(2 * np.pi / wavelength * NA * np.abs(radius), 1e-9)
    return (2 * special.j1(v) / v) ** 2


def assert_proportional(found, expected, tolerance=2e-4):
    assert np.abs(found / found.max() - expected / expected.max()).max() < tolerance


def widths_in(printed):
    return np.array(re.search(r"FWHM z,y,x: (.*) voxels", printed)[1].split(","), float)


@pytest.mark.parametrize("model", ["born-wolf", "gibson-lanni"])
@pytest.mark.parametrize("steps", [(0.04, 0.05), (0.3, 0.2)], ids=["fine", "coarse"])
def test_the_focal_plane_is_the_airy_pattern_over_each_pixel(psf, model, steps):
    within = (np.arange(32) + 0.5) / 32 - 0.5
    y = (np.arange(21)[:, None] - 10 + within) * steps[0]
    x = (np.arange(24)[:, None] - 12 + within) * steps[1]
    expected = airy(np.hypot(y[:, :, None, None], x)).mean((1, 3))
    assert_proportional(psf((POINT, *steps), (1, 21, 24), "--model", model), expected)


def test_born_wolf_has_the_closed_form_on_the_axis(psf):
    expected = averaged(lambda z: np.sinc(K * NA**2 * z / (4 * INDEX) / np.pi) ** 2, 0.25, 41)
    assert_proportional(psf((0.25, POINT, POINT), (41, 1, 1), "--model", "born-wolf"), expected)


def test_gibson_lanni_has_the_closed_form_on_the_axis(psf):
    def intensity(z):
        # The integral of u exp(i a u), over the cosine u of the ray's angle.
        a = K * INDEX * z
        ends = [np.exp(1j * a * u) * (1 / a**2 - 1j * u / a) for u in (0.6, 1)]
        return np.abs(ends[1] - ends[0]) ** 2

    assert_proportional(psf((0.25, POINT, POINT), (40, 1, 1)), averaged(intensity, 0.25, 40))


@pytest.mark.parametrize("sample", [1.33, 1.1], ids=["mismatch", "past-the-critical-angle"])
def test_an_index_mismatch_matches_the_direct_integral(psf, sample):
    depth = 8
    rho = np.linspace(0, 1, 4001)

    def intensity(z, radius):
        path = depth * np.sqrt(sample**2 - (NA * rho) ** 2 + 0j)
        path = path - z[..., None] * np.sqrt(INDEX**2 - (NA * rho) ** 2)
        wave = special.j0(K * NA * radius * rho) * np.exp(1j * K * path) * rho
        return np.abs(integrate.trapezoid(wave, rho)) ** 2

    focus = 11.0
    for span in (5, 0.05):
        z = focus + np.linspace(-span, span, 201)
        focus = z[intensity(z, 0).argmax()]
    flags = ("--sample-index", sample, "--depth", depth)
    found = psf((0.1, POINT, POINT), (61, 1, 1), *flags)
    z = focus + (np.arange(61)[:, None] - 30 + np.linspace(-0.4, 0.4, 5)) * 0.1
    assert_proportional(found, intensity(z, 0).mean(1), 5e-3)
    across = averaged(np.vectorize(lambda r: intensity(np.array(focus), r)), 0.1, 9)
    assert_proportional(psf((POINT, POINT, 0.1), (1, 1, 9), *flags), across, 5e-3)


def test_every_widefield_plane_holds_the_same_light(psf):
    planes = psf((0.3, 0.1, 0.1), (5, 201, 201)).sum((1, 2))
    assert planes.min() / planes.max() > 0.999


def test_the_gaussian_has_the_widths_of_the_diffraction_pattern(psf):
    psf((0.05, 0.02, 0.02), None, "--model", "gaussian")
    gaussian = widths_in(psf.printed)
    psf((0.05, 0.02, 0.02), (41, 41, 41))
    exact = widths_in(psf.printed)
    assert exact[1] * 0.02 == pytest.approx(0.5145 * WAVELENGTH / NA, rel=0.01)
    assert gaussian == pytest.approx(exact, rel=0.05)


@pytest.mark.parametrize("pinhole", [0, 1, 3])
def test_confocal_is_the_excitation_times_what_passes_the_pinhole(psf, pinhole):
    step = 0.004
    axis = np.arange(-400, 401) * step
    radius = np.hypot(axis[:, None], axis)
    hole = np.clip((pinhole * 0.61 * WAVELENGTH / NA - radius) / step + 0.5, 0, 1)
    line = airy(axis, 0.45) * signal.fftconvolve(airy(radius), hole, "same")[400]
    flags = ("--microscope", "confocal", "--excitation", 450, "--pinhole", pinhole)
    expected = averaged(lambda x: np.interp(x, axis, line), 0.03, 41)
    assert_proportional(psf((POINT, POINT, 0.03), (1, 1, 41), *flags), expected, 1e-3)


def test_a_pinhole_rejects_light_from_out_of_focus(psf):
    planes = psf((0.2, 0.08, 0.08), None, "--microscope", "confocal", "--excitation", 450)
    assert planes[0].sum() < 0.01 * planes[len(planes) // 2].sum()


def test_the_vectorial_model_matches_richards_and_wolf(psf):
    """Sums plane waves over the pupil, each with its own polarisation."""
    rim = np.arcsin(NA / INDEX)
    tilt, turn = np.meshgrid((np.arange(300) + 0.5) / 300 * rim, np.arange(64) * np.pi / 32)
    radial = np.stack([np.cos(tilt) * np.cos(turn), np.cos(tilt) * np.sin(turn), -np.sin(tilt)])
    tangent = np.stack([-np.sin(turn), np.cos(turn), 0 * turn])
    circular = np.exp(1j * turn) * (radial + 1j * tangent) * np.sqrt(np.cos(tilt)) * np.sin(tilt)

    def intensity(x, z):
        phase = K * INDEX * (x * np.sin(tilt) * np.cos(turn) + z * np.cos(tilt))
        return (abs((circular * np.exp(1j * phase)).sum((1, 2))) ** 2).sum()

    across = psf((POINT, POINT, 0.002), (1, 1, 401), "--model", "vectorial")[::10]
    assert_proportional(across, np.array([intensity(x, 0) for x in np.arange(-20, 21) * 0.02]))
    along = psf((0.005, POINT, POINT), (401, 1, 1), "--model", "vectorial")[::10]
    assert_proportional(along, np.array([intensity(0, z) for z in np.arange(-20, 21) * 0.05]))


def test_two_photons_square_the_lasers_spot(psf):
    flags = ("--microscope", "two-photon", "--excitation", 900)
    expected = averaged(lambda x: airy(x, 0.9) ** 2, 0.03, 41)
    assert_proportional(psf((POINT, POINT, 0.03), (1, 1, 41), *flags), expected)
    # The widths that Zipfel, Williams and Webb (2003) fitted to the vectorial spot.
    psf((0.03, 0.01, 0.01), (81, 81, 81), *flags, "--model", "vectorial")
    radii = np.array([0.532 / (INDEX - np.sqrt(INDEX**2 - NA**2)), 0.325 / NA**0.91]) * 0.9 / 2**0.5
    assert widths_in(psf.printed)[:2] * (0.03, 0.01) == pytest.approx(
        2 * np.log(2) ** 0.5 * radii, rel=0.03
    )


@pytest.mark.parametrize("spacing", [3, 5])
def test_far_from_focus_a_spinning_disk_lights_a_plane_evenly(psf, spacing):
    """On the axis, it is the confocal PSF with each pinhole's light spread over its own cell."""
    flags = ("--excitation", 1000 * WAVELENGTH, "--microscope")
    grid = (0.05, POINT, POINT), (801, 1, 1)
    disk = psf(*grid, *flags, "spinning-disk", "--pinhole-spacing", spacing)
    confocal, lone_spot = psf(*grid, *flags, "confocal"), psf(*grid)
    passed = confocal[:50] / confocal.max() / (lone_spot[:50] / lone_spot.max())
    cell = 3**0.5 / 2 * (spacing * 1.22 * WAVELENGTH / NA) ** 2
    power_over_peak = WAVELENGTH**2 / (np.pi * NA**2)
    assert (disk[:50] / disk.max()).mean() == pytest.approx(
        passed.mean() * power_over_peak / cell, rel=0.06
    )
    assert_proportional(disk[390:411], confocal[390:411], 0.01)


def test_sted_narrows_the_spot_by_the_root_of_its_saturation(psf):
    flags = ("--microscope", "sted", "--excitation", 450, "--depletion", 600, "--pinhole", 20)
    radius = np.linspace(0, 0.6, 601)
    rings = (np.arange(400) + 0.5) / 400
    doughnut = (special.j1(np.outer(2 * np.pi / 0.6 * NA * radius, rings)) @ rings) ** 2
    widths = []
    for factor in (0, 10, 40):
        spot = airy(radius, 0.45) * 2 ** (-factor * doughnut / doughnut.max())
        found = psf((POINT, POINT, 0.004), (1, 1, 101), *flags, "--sted-factor", factor)
        expected = averaged(lambda x, spot=spot: np.interp(abs(x), radius, spot), 0.004, 101)
        assert_proportional(found, expected, 4e-3)
        widths.append(widths_in(psf.printed)[2])
    gains = (widths[0] / np.array(widths[1:])) ** 2 - 1
    assert gains[1] == pytest.approx(4 * gains[0], rel=0.08)


def test_an_aberration_dims_the_peak_as_marechal_says(psf):
    grid = (0.02, 0.04, 0.04), (21, 201, 201)
    ideal, aberrated = (psf(*grid, "--aberration", waves).max() for waves in (0, 0.05))
    assert aberrated / ideal == pytest.approx(np.exp(-((2 * np.pi * 0.05) ** 2)), abs=0.01)


def test_a_light_sheet_lights_each_plane_by_its_profile(psf):
    flags = ("--microscope", "light-sheet", "--sheet-thickness", 1)
    planes = psf((0.2, 0.1, 0.1), None, *flags).sum((1, 2))
    assert_proportional(planes, averaged(lambda z: 0.5 ** ((2 * z) ** 2), 0.2, len(planes)), 2e-3)
    assert planes[0] < 0.005 * planes.max()


def test_the_file_has_its_voxel_size_and_a_channel_for_each_wavelength(voxmill):
    flags = "--na 0.8 --wavelength 450,650nm --immersion-index 1 --spacing 0.5,0.2,0.2um"
    voxmill("psf", "psf.tif", *flags.split())
    info = json.loads(voxmill("info", "psf.tif", "--json").stdout)
    assert info["shape"][:2] == [1, 2]
    assert (info["spacing"], info["unit"]) == (pytest.approx([0.5, 0.2, 0.2]), "um")


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("--na 1.6", 2, "must be below --immersion-index"),
        ("--wavelength 0.5", 2, "at least 100"),
        ("--spacing 0.1", 2, "known unit"),
        ("--spacing 0.1nm", 1, "too large"),
        ("--spacing 10mm", 1, "too many wavelengths"),
        ("--model born-wolf --depth 5", 2, "need --model gibson-lanni"),
        ("--sample-index 1.33", 2, "give a --depth"),
        ("--microscope confocal", 2, "--excitation"),
        ("--pinhole 2", 2, "need --microscope confocal"),
        ("--microscope light-sheet", 2, "--sheet-thickness"),
    ],
)
def test_wrong_optics_name_the_way_out(voxmill, flags, status, message):
    given = {"--na": 1, "--wavelength": 500, "--immersion-index": 1.5, "--spacing": "0.1um"}
    given |= zip(flags.split()[::2], flags.split()[1::2], strict=True)
    words = [word for pair in given.items() for word in pair]
    assert message in voxmill("psf", "psf.tif", *words, status=status).stderr


SIGMA = np.array([2.0, 1.6, 1.3])


def beads(shape, places):
    grid = np.indices(shape).T
    return sum(4000 * np.exp(-(((grid - place) / SIGMA) ** 2).sum(-1).T / 2) for place in places)


@pytest.fixture
def prepare(voxmill, tmp_path):
    def run(stack, *flags, status=0):
        np.save(tmp_path / "beads.npy", stack)
        result = voxmill("prepare-psf", "beads.npy", "bead.npy", *flags, status=status)
        run.printed = result.stdout + result.stderr
        return None if status else np.load(tmp_path / "bead.npy").squeeze()

    return run


def photographed(light):
    return np.random.default_rng(1).poisson(light + 100).astype(np.uint16)


def assert_is_the_bead(psf):
    centre = np.array(psf.shape) // 2
    expected = beads(psf.shape, [centre])
    assert psf.min() >= 0
    assert psf.sum() == pytest.approx(1, abs=1e-6)
    assert ndimage.center_of_mass(psf) == pytest.approx(centre, abs=0.06)
    assert np.abs(psf - expected / expected.sum()).sum() < 0.06


def test_only_isolated_whole_beads_are_averaged(prepare):
    good = [(15.3, 20.5, 20.2), (14.6, 70.1, 25.7), (16.0, 30.8, 75.5)]
    pair = [(15, 70, 70), (15, 70, 76)]
    clump = [(15, 50, 49), (15, 50, 51.6)]
    cut = [(1, 90, 45)]
    stack = photographed(beads((30, 100, 100), good + pair + clump + cut))
    stack[10, 10, 50] = 60000
    assert_is_the_bead(prepare(stack, "--spacing", "0.2,0.1,0.1um"))
    assert "3 used of 7 found, on a background of 100" in prepare.printed.replace("99.9", "100")
    assert widths_in(prepare.printed) == pytest.approx(2.355 * SIGMA, rel=0.03)
    assert re.search(r"= 0\.9\d+, 0\.3\d+, 0\.3\d+ um", prepare.printed)


def test_a_raw_psf_is_centred_and_cleaned(prepare):
    raw = photographed(beads((32, 30, 31), [(19.5, 11.25, 17.7)]))
    psf = prepare(raw, "--psf-size", "20,17,16")
    assert psf.shape == (20, 17, 16)
    assert_is_the_bead(psf)


def test_a_widefield_psf_keeps_its_cones(psf, prepare):
    clean = psf((0.25, 0.08, 0.08), (21, 101, 101))
    found = prepare(photographed(clean * 5e4 / clean.max()), "--psf-size", "21,101,101")
    assert "1 used of 1 found" in prepare.printed
    assert np.abs(found - clean).sum() < 0.2


def test_faint_widefield_beads_keep_their_light_out_of_focus(psf, prepare):
    clean = psf((0.25, 0.1, 0.1), (21, 95, 95))
    light = np.tile(1500 * clean / clean[10].sum(), (1, 2, 2))
    stack = np.random.default_rng(1).normal(np.random.default_rng(2).poisson(light) + 100, 4)
    found = prepare(np.rint(stack).astype("u2"), "--psf-size", "21,81,81")
    kept = clean[:, 7:-7, 7:-7]
    assert found[9:12].sum() == pytest.approx(kept[9:12].sum() / kept.sum(), rel=0.15)


def test_a_beads_diameter_is_removed(prepare):
    fine = np.linalg.norm((np.indices((41, 41, 41)) - 20).T, axis=-1) <= 20.5
    inside = (np.argwhere(fine)[::97] - 20) / 41 * 4
    stack = beads((25, 25, 25), inside + 12) / len(inside) + 100
    prepare(stack.astype("f4"), "--spacing", "0.05um")
    assert np.all(widths_in(prepare.printed) > 1.08 * 2.355 * SIGMA)
    prepare(stack.astype("f4"), "--spacing", "0.05um", "--bead-diameter", "200nm", "--overwrite")
    assert widths_in(prepare.printed) == pytest.approx(2.355 * SIGMA, rel=0.03)
    prepare(
        stack.astype("f4"),
        "--spacing",
        "0.05um",
        "--bead-diameter",
        "200um",
        "--overwrite",
        status=1,
    )
    assert "Check its unit" in prepare.printed


def test_a_narrow_widefield_psf_is_not_taken_for_one_on_a_background(psf, voxmill, tmp_path):
    np.save(tmp_path / "in.npy", psf((0.3, 0.08, 0.08), (41, 21, 21)).astype("f4"))
    flags = ("--psf", "psf.npy", "--iterations", 1)
    assert "warning" not in voxmill("deconvolve", "in.npy", "out.npy", *flags).stderr


def test_channels_are_prepared_alone(voxmill, tmp_path):
    places = [(12.4, 20, 20.5)], [(14, 15.5, 12), (13, 30, 36.3)]
    np.save(tmp_path / "in.npy", [photographed(beads((28, 44, 48), p)) for p in places])
    voxmill("prepare-psf", "in.npy", "psf.tif")
    for channel in np.moveaxis(tifffile.imread(tmp_path / "psf.tif"), 1, 0):
        assert_is_the_bead(channel)


@pytest.mark.parametrize(
    ("stack", "message"),
    [
        (photographed(np.zeros((20, 30, 30))), "no bead stands out"),
        (np.zeros((20, 30, 30)), "no bead stands out"),
        (np.minimum(beads((20, 30, 30), [(10, 15, 15)]), 255).astype(np.uint8), "1 saturated"),
        (beads((20, 30, 30), [(0, 15, 15)]), "1 are cut by an edge"),
        (np.full((3, 4, 5), np.nan), "--replace-nan"),
    ],
    ids=["noise", "zeros", "saturated", "cut", "nan"],
)
def test_a_stack_without_a_good_bead_is_refused(prepare, stack, message):
    prepare(stack, status=1)
    assert message in prepare.printed
