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
