"""`deconvolve` with no settings, on stacks with the flaws that real ones have."""

import base64
import io
import json
import re
from xml.etree import ElementTree

import compare_deconvolution as simulation
import numpy as np
import pytest
import tifffile
from scipy import ndimage, signal, special
from skimage.io import imread

SHAPE = (20, 48, 48)
PSF = ndimage.gaussian_filter(
    np.pad([[[1.0]]], [(5, 5), (4, 4), (4, 4)]), (1.8, 1.4, 1.4), mode="constant"
)
PSF = (PSF / PSF.sum()).astype(np.float32)
OPTICS = (
    "--na",
    1.3,
    "--wavelength",
    520,
    "--immersion-index",
    1.518,
    "--spacing",
    "0.25,0.1,0.1um",
)
SMALL_PSF = ("--psf-size", "17,25,25")
METHODS = ["adaptive", "accelerated", "rl", "wiener-butterworth", "wiener"]


@pytest.fixture
def deconvolve(voxmill, device, tmp_path):
    np.save(tmp_path / "psf.npy", PSF)

    def run(image, *flags):
        np.save(tmp_path / "in.npy", image)
        flags += () if "--na" in flags or "--psf" in flags else ("--psf", "psf.npy")
        run.said = voxmill(
            "deconvolve", "in.npy", "out.npy", *flags, "--device", device, "--overwrite"
        ).stderr
        run.chosen = [line.split() for line in re.findall(r"chose[^:]*: (.*)", run.said)]
        return np.load(tmp_path / "out.npy").squeeze()

    return run


def setting(flags, name):
    return float(flags[flags.index(name) + 1])


def distance(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def membranes(photons=100, psf=PSF, shape=SHAPE):
    return simulation.scene("membranes", photons, psf, shape)


def computed_psf(voxmill, tmp_path, *flags):
    voxmill("psf", "true.npy", *OPTICS, *SMALL_PSF, *flags, "--overwrite")
    return np.load(tmp_path / "true.npy").squeeze()


def test_it_comes_nearer_the_truth_than_the_plain_iteration(deconvolve, voxmill, tmp_path):
    case = membranes(psf=computed_psf(voxmill, tmp_path))
    plain = case.error(deconvolve(case.image, "--psf", "true.npy", "--method", "accelerated"))
    result = deconvolve(case.image, "--psf", "true.npy")
    assert case.error(result) < 0.9 * plain
    assert setting(deconvolve.chosen[0], "--smoothing") > 0
    assert result.sum() == pytest.approx(case.truth.sum(), rel=0.02)


def test_points_are_not_smoothed(deconvolve):
    truth = np.full(SHAPE, 0.5)
    truth[4::6, 6::12, 6::12] = 5000
    image = np.random.default_rng(1).poisson(ndimage.convolve(truth, PSF))
    assert distance(deconvolve(image.astype("u2")), truth) < 0.35
    assert setting(deconvolve.chosen[0], "--smoothing") == 0


def test_pure_noise_grows_no_structure(deconvolve):
    noise = np.random.default_rng(1).poisson(20, SHAPE).astype("u2")
    result = deconvolve(noise)
    assert result.std() < 0.15 * noise.std()
    assert np.abs(result - 20).max() < noise.std()


def test_pinning_the_count_keeps_the_plain_iteration(deconvolve):
    image = membranes().image
    plain = deconvolve(image, "--iterations", 5, "--method", "accelerated")
    assert np.array_equal(deconvolve(image, "--iterations", 5), plain)


def test_what_was_chosen_gives_the_same_result_in_each_channel(deconvolve, voxmill):
    image = np.stack([membranes(5).image, membranes(500).image + 100])
    result = deconvolve(image, "--record")
    dim, bright = deconvolve.chosen
    assert setting(dim, "--iterations") < setting(bright, "--iterations")
    record = json.loads(voxmill("info", "out.npy", "--json").stdout)["record"]
    assert [one["iterations"] for one in record["chosen"]] == [
        setting(flags, "--iterations") for flags in (dim, bright)
    ]
    assert np.array_equal(deconvolve(image[1], *bright), result[1])
    both = [a if a == b else f"{a},{b}" for a, b in zip(dim, bright, strict=True)]
    assert np.array_equal(deconvolve(image, *both), result)
    assert not deconvolve.chosen


def test_a_plain_method_takes_a_count_for_each_channel(deconvolve):
    image = np.stack([membranes(5).image, membranes(500).image])
    result = deconvolve(image, "--method", "accelerated")
    counts = re.findall(r"in channel \d [^;]*; --iterations (\d+)", deconvolve.said)
    assert len(set(counts)) == 2
    assert np.array_equal(deconvolve(image, "--iterations", ",".join(counts)), result)


def test_a_series_can_choose_once(deconvolve):
    series = np.stack([membranes(photons).image for photons in (300, 10)])[:, None]
    deconvolve(series)
    first, second = deconvolve.chosen
    assert first != second
    result = deconvolve(series, "--choose-on", "in.npy")
    assert all(flags == first for flags in deconvolve.chosen)
    assert np.array_equal(result[1], deconvolve(series[1, 0], *first))


def test_it_chooses_where_the_specimen_is(deconvolve):
    case = membranes()
    stack = np.random.default_rng(1).poisson(2, (20, 300, 300)).astype("f4")
    stack[:, -48:, -48:] = case.image
    assert case.error(deconvolve(stack)[:, -48:, -48:]) < 0.8 * case.error(case.image)


def test_hot_voxels_and_hot_pixels_are_left_out(deconvolve):
    case = membranes()
    clean = case.error(deconvolve(case.image))
    assert "hot" not in deconvolve.said
    random, flawed = np.random.default_rng(1), case.image.copy()
    flawed[tuple(random.integers(0, SHAPE, (40, 3)).T)] += 3000
    flawed[:, [0, 9, 30], [0, 20, 47]] += 1000
    assert case.error(deconvolve(flawed)) < 1.05 * clean
    assert int(re.search(r"(\d+) hot voxels", deconvolve.said)[1]) == pytest.approx(100, abs=3)
    assert case.error(deconvolve(flawed, "--gain", 0)) > 1.3 * clean


def test_saturated_voxels_are_a_lower_bound(deconvolve):
    case = membranes(1000)
    clipped = np.minimum(case.image, np.rint(np.quantile(case.image, 0.97)))
    naive = case.error(deconvolve(clipped, "--method", "accelerated"))
    assert "saturated" in deconvolve.said
    assert case.error(deconvolve(clipped)) < 0.75 * naive
    assert "saturated" in deconvolve.said


def test_one_saturated_object_does_not_prolong_the_iteration(deconvolve):
    case = simulation.scene("spots", 50, PSF, (24, 64, 64))
    deconvolve(case.image)
    usual = setting(deconvolve.chosen[0], "--iterations")
    case.image[7:18, 6:15, 6:15] += np.random.default_rng(1).poisson(2e6 * PSF)
    deconvolve(case.image.clip(0, 4095))
    assert "saturated" in deconvolve.said
    assert setting(deconvolve.chosen[0], "--iterations") == pytest.approx(usual, rel=0.3)


def test_a_dim_stack_keeps_its_light_and_its_camera_is_found(deconvolve):
    case = membranes(3)
    image = np.rint(np.random.default_rng(1).normal(100 + 4 * case.image, 3))
    assert deconvolve(image, "--background", 100).sum() == pytest.approx(
        4 * case.truth.sum(), rel=0.04
    )
    assert deconvolve(image).mean() == pytest.approx(image.mean(), abs=0.5)
    assert setting(deconvolve.chosen[0], "--gain") == pytest.approx(4, rel=0.15)
    assert setting(deconvolve.chosen[0], "--offset") == pytest.approx(100 - 9 / 4, abs=1.5)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("gap", ["wedges", "hole"])
def test_padding_makes_no_bright_rim(deconvolve, method, gap):
    z, y, x = np.indices(SHAPE)
    seen = (x >= z) & (x < z + 29) if gap == "wedges" else (abs(y - 24) > 9) | (abs(x - 24) > 9)
    image = np.random.default_rng(1).poisson(1000, SHAPE) * seen
    result = deconvolve(image.astype("u2"), "--method", method)
    assert "padding" in deconvolve.said
    assert not result[~seen].any()
    by_depth = ndimage.mean(result, ndimage.distance_transform_cdt(seen), range(1, 6))
    assert by_depth == pytest.approx(1000, rel=0.03)


@pytest.mark.parametrize("photons", [None, 0.05, 1, 300], ids=str)
def test_true_zeros_are_data(deconvolve, photons):
    truth = np.zeros(SHAPE)
    truth[6:14, 14:30, 14:30] = photons or 100
    image = ndimage.convolve(truth, PSF)
    image = np.random.default_rng(1).poisson(image) if photons else image
    result = deconvolve(image.astype("f4"), "--iterations", 5)
    assert np.array_equal(
        result, deconvolve(image.astype("f4"), "--iterations", 5, "--zeros", "data")
    )


@pytest.mark.parametrize("aberration", [0, -0.11])
def test_spherical_aberration_is_fitted(deconvolve, voxmill, tmp_path, aberration):
    psf = computed_psf(voxmill, tmp_path, "--aberration", aberration)
    case = simulation.scene("spots", 300, psf, (24, 48, 48))
    result = deconvolve(case.image, *OPTICS, *SMALL_PSF)
    (flags,) = deconvolve.chosen
    assert setting(flags, "--aberration") == pytest.approx(aberration, rel=0.25)
    assert np.array_equal(deconvolve(case.image, *OPTICS, *SMALL_PSF, *flags), result)


def deep_stack(voxmill, tmp_path):
    """Each plane of the specimen has the PSF of its own depth, to within a plane or two."""
    truth = np.pad(500 * simulation.specimen("spots", (32, 36, 36)), [(0, 0), (6, 6), (6, 6)])
    image = np.zeros(truth.shape)
    for z in range(0, 32, 4):
        depth = 0.5 + (z + 1.5) * 0.25 * 1.33 / 1.518
        psf = computed_psf(voxmill, tmp_path, "--sample-index", 1.33, "--depth", depth)
        slab = truth * (np.arange(32) // 4 == z // 4)[:, None, None]
        image += signal.fftconvolve(slab, psf, "same")
    return truth, np.random.default_rng(1).poisson(image.clip(0)).astype("u2")


def test_the_psf_follows_the_depth(deconvolve, voxmill, tmp_path):
    truth, image = deep_stack(voxmill, tmp_path)
    computed_psf(voxmill, tmp_path, "--sample-index", 1.33, "--depth", 3.9)
    at_middle = distance(deconvolve(image, "--psf", "true.npy"), truth)
    result = deconvolve(image, *OPTICS, *SMALL_PSF, "--sample-index", 1.33, "--depth", 0.5)
    assert distance(result, truth) < 0.9 * at_middle


@pytest.mark.parametrize(
    "optics", [(), (*OPTICS, "--psf-size", "5,7,7", "--sample-index", 1.33)], ids=["file", "strata"]
)
def test_tiles_give_the_result_of_the_whole(deconvolve, optics):
    image = membranes(30, shape=(40, 100, 130)).image + 100
    image[:, :, :17] = 0
    image[:, 60, 70] = 5000
    whole = deconvolve(image, *optics)
    chosen = deconvolve.chosen
    assert setting(chosen[0], "--smoothing") > 0
    tiled = deconvolve(image, *optics, "--memory", "30MiB")
    assert "does not fit" in deconvolve.said
    assert deconvolve.chosen == chosen
    assert np.abs(tiled - whole).max() < 1e-3 * whole.max()


def test_the_page_holds_its_pictures_and_every_warning(deconvolve, tmp_path):
    image = membranes(1000).image.clip(0, 3000)
    plain = deconvolve(image)
    assert np.array_equal(deconvolve(image, "--fit-html", "fit.html"), plain)
    page = ElementTree.fromstring((tmp_path / "fit.html").read_text())
    assert [name.text for name in page.iterfind(".//figcaption/b")] == [
        "Before",
        "After",
        "PSF",
        "Residual",
    ]
    pictures = [
        imread(io.BytesIO(base64.b64decode(one.get("src").removeprefix("data:image/png;base64,"))))[
            ..., 0
        ]
        for one in page.iter("img")
    ]
    assert np.corrcoef(pictures[2].ravel(), plain[10].ravel())[0, 1] > 0.99
    assert abs(np.corrcoef(pictures[6].ravel(), image[10].ravel())[0, 1]) < 0.2
    text = "".join(page.itertext())
    assert "saturated" in text
    assert " ".join(deconvolve.chosen[0]) in text


@pytest.mark.parametrize(
    ("flags", "warning"),
    [
        ((), ""),
        (("--spacing", "1.5,0.33,0.33um"), "undersampled"),
        (("--depth", 20), "--sample-index"),
    ],
)
def test_optics_that_do_not_suit_the_stack_are_pointed_out(deconvolve, flags, warning):
    optics = OPTICS[:-2] if "--spacing" in flags else OPTICS
    assert deconvolve(membranes(shape=(6, 16, 16)).image, *optics, *flags).any()
    assert len(re.findall("warning: (?!NumPy)", deconvolve.said)) == bool(warning)
    assert warning in deconvolve.said


@pytest.mark.parametrize("unit", ["nm", "mm"])
def test_a_voxel_size_in_the_wrong_unit_is_refused(voxmill, tmp_path, unit):
    np.save(tmp_path / "in.npy", np.ones((4, 4, 4), "f4"))
    flags = (*OPTICS[:-1], "0.25,0.1,0.1" + unit)
    assert (
        "unit is probably wrong"
        in voxmill("deconvolve", "in.npy", "out.npy", *flags, status=1).stderr
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--method", "rl", "--smoothing", 1), "need --method adaptive"),
        (("--method", "adaptive", "--tv", 0.01), "--tv needs"),
        (("--iterations", "3,4,5"), "one for each of the 2 channels"),
        (("--offset", 3, "--background", 3), "give either"),
        (("--smoothing", 1, "--boundary", "wrap"), "open or zero"),
    ],
)
def test_settings_that_do_not_go_together_are_refused(voxmill, tmp_path, flags, message):
    np.save(tmp_path / "in.npy", np.ones((2, 4, 4, 4), "f4"))
    np.save(tmp_path / "psf.npy", PSF)
    assert (
        message
        in voxmill("deconvolve", "in.npy", "out.npy", "--psf", "psf.npy", *flags, status=2).stderr
    )


@pytest.mark.parametrize("name", ["confocal_lines", "widefield_nucleus_dapi"])
def test_half_of_a_real_stacks_counts_predict_the_other_half(
    deconvolve, voxmill, samples, tmp_path, name
):
    """The PSF is small, so that the middle can be predicted with nothing from beyond the edges."""
    if name == "confocal_lines":
        spacing = ("--spacing", "0.125,0.022,0.022um")
        beads = samples / "tiff/confocal_beads.tif"
        voxmill("prepare-psf", beads, "cut.npy", "--psf-size", "13,51,41")
    else:
        spacing = ("--spacing", "0.3,0.13,0.13um")
        optics = ("--na", 1.45, "--wavelength", 461, "--immersion-index", 1.512)
        voxmill("psf", "cut.npy", *optics, *spacing, "--psf-size", "21,41,41")
    psf = np.load(tmp_path / "cut.npy").squeeze().clip(0)
    stack = tifffile.imread(samples / f"tiff/{name}.tif")
    half = np.random.default_rng(1).binomial(stack, 0.5).astype("f4")
    other = (stack - half)[tuple(slice(n // 2, -(n // 2)) for n in psf.shape)]

    def deviance(method):
        result = deconvolve(half, "--psf", "cut.npy", *spacing, "--method", method)
        predicted = signal.fftconvolve(result, psf / psf.sum(), "valid")
        print(method, mean := 2 * special.kl_div(other, predicted).mean())
        return mean

    assert deviance("adaptive") < deviance("accelerated")
