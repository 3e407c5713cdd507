"""What `deconvolve` achieves on simulated and real stacks, and what it tells the user."""

import re

import compare_deconvolution as simulation
import numpy as np
import pytest
import tifffile
from scipy import ndimage, signal

SHAPE = (24, 44, 44)


def gaussian(sigma, radius):
    z, y, x = np.ogrid[tuple(slice(-r, r + 1) for r in radius)]
    taps = np.exp(-((z / sigma[0]) ** 2 + (y / sigma[1]) ** 2 + (x / sigma[2]) ** 2) / 2)
    return (taps / taps.sum()).astype(np.float32)


PSF = gaussian((2.2, 1.5, 1.5), (7, 5, 5))


@pytest.fixture
def deconvolve(voxmill, device, tmp_path):
    def run(image, psf, *flags):
        np.save(tmp_path / "in.npy", image)
        if not isinstance(psf, str):
            np.save(tmp_path / "psf.npy", psf)
            psf = "psf.npy"
        flags = (*flags, "--psf", psf, "--device", device, "--overwrite")
        run.said = voxmill("deconvolve", "in.npy", "out.npy", *flags).stderr
        return np.load(tmp_path / "out.npy").squeeze()

    return run


def distance(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def test_the_default_beats_scikit_image_at_its_best(deconvolve):
    case = simulation.scene("membranes", 2000, PSF, SHAPE)
    peer = simulation.best_of_scikit_image(case, padded=False)
    assert case.error(deconvolve(case.image, PSF)) <= 0.6 * peer.error


@pytest.mark.parametrize("kind", ["membranes", "spots"])
def test_30_accelerated_iterations_fit_as_well_as_100_plain(deconvolve, tmp_path, kind):
    image = simulation.scene(kind, 2000, PSF, SHAPE).image

    def fit(method, count):
        deconvolve(image, PSF, "--method", method, "--iterations", count, "--fit-csv", "fit.csv")
        return np.genfromtxt(tmp_path / "fit.csv", delimiter=",", names=True)["misfit"]

    plain = fit("rl", 100)
    assert np.all(np.diff(plain) < 0)
    assert fit("accelerated", 30)[-1] <= plain[-1]


def test_the_fit_is_the_divergence_of_the_previous_iterate(deconvolve, tmp_path):
    image = np.random.default_rng(1).poisson(3, (2, 3, 6, 7, 8)).astype(np.uint16)
    flags = ("--method", "rl", "--boundary", "wrap", "--iterations")
    before = deconvolve(image, PSF, *flags, 3)[1, 2].astype(float)
    deconvolve(image, PSF, *flags, 4, "--fit-csv", "fit.csv")
    lines = (tmp_path / "fit.csv").read_text().splitlines()
    assert lines[0] == "time_point,channel,iteration,misfit"
    assert len(lines) == 1 + 2 * 3 * 4
    counts = image[1, 2].astype(float)
    predicted = signal.fftconvolve(np.pad(before, [(7, 7), (5, 5), (5, 5)], "wrap"), PSF, "valid")
    terms = counts * np.log(np.maximum(counts, 1) / predicted) - counts + predicted
    assert lines[-1].startswith("1,2,4,")
    assert float(lines[-1].split(",")[3]) == pytest.approx(terms.sum() / counts.sum(), rel=1e-4)


@pytest.mark.parametrize("method", ["accelerated", "rl"])
def test_it_stops_sooner_on_noisy_data_and_near_the_best_count(deconvolve, method):
    counts = []
    for photons in (3, 30):
        case = simulation.scene("membranes", photons, PSF, SHAPE)
        result = deconvolve(case.image, PSF, "--method", method)
        count = int(re.search(r"fit noise; --iterations (\d+)", deconvolve.said)[1])
        counts.append(count)
        half, same, double = (
            deconvolve(case.image, PSF, "--method", method, "--iterations", n)
            for n in (count // 2, count, 2 * count)
        )
        assert np.array_equal(result, same)
        assert case.error(result) <= 1.05 * min(case.error(half), case.error(double))
    assert counts[0] < counts[1]


def test_the_stop_does_not_depend_on_the_scale(deconvolve):
    image = simulation.scene("membranes", 10, PSF, SHAPE).image
    assert distance(deconvolve(image * 1e-6, PSF) * 1e6, deconvolve(image, PSF)) < 1e-4


def test_momentum_does_not_diverge_in_a_long_run(deconvolve, tmp_path):
    image = simulation.scene("spots", 1, PSF, (8, 20, 20)).image
    deconvolve(image, PSF, "--iterations", 1000, "--fit-csv", "fit.csv")
    misfit = np.genfromtxt(tmp_path / "fit.csv", delimiter=",", names=True)["misfit"]
    assert np.all(misfit[10:] <= 1.01 * np.minimum.accumulate(misfit)[10:])


def test_total_variation_holds_back_noise(deconvolve):
    truth = np.full(SHAPE, 5.0)
    truth[6:18, 10:30, 10:] = 40
    image = np.random.default_rng(1).poisson(ndimage.convolve(truth, PSF)).astype(np.uint16)
    plain, smooth = (deconvolve(image, PSF, "--iterations", 40, "--tv", w) for w in (0, 0.005))
    assert distance(smooth, truth) < 0.5 * distance(plain, truth)


@pytest.mark.parametrize("method", ["wiener", "wiener-butterworth"])
def test_the_wiener_methods_sharpen_up_to_the_edges(deconvolve, method):
    case = simulation.scene("membranes", 2000, PSF, SHAPE)
    result = deconvolve(case.image, PSF, "--method", method)
    rim = np.ones(SHAPE, bool)
    rim[3:-3, 3:-3, 3:-3] = False
    assert case.error(result) < 0.8 * case.error(case.image)
    assert distance(result[rim], case.truth[rim]) < distance(case.image[rim], case.truth[rim])


@pytest.mark.parametrize(("image_step", "psf_step"), [(100, 180), (180, 100)])
def test_a_psf_at_another_voxel_size_is_resampled(
    voxmill, deconvolve, tmp_path, image_step, psf_step
):
    def sampled(step):
        return gaussian([s / step for s in (400, 300, 250)], [1500 // step] * 3)

    np.save(tmp_path / "other.npy", sampled(psf_step))
    voxmill("convert", "other.npy", "other.nrrd", "--spacing", f"{psf_step}nm")
    image = simulation.scene("spots", 2000, sampled(image_step), SHAPE).image
    flags = ("--iterations", 20, "--method", "rl", "--spacing", f"{image_step / 1000}um")
    expected = deconvolve(image, sampled(image_step), *flags)
    assert "resampled" not in deconvolve.said
    assert distance(deconvolve(image, "other.nrrd", *flags), expected) < 0.02
    assert "resampled" in deconvolve.said


def test_empty_margins_change_nothing(deconvolve):
    image = simulation.scene("spots", 100, PSF, SHAPE).image
    roomy = np.pad(PSF, [(10, 9), (20, 20), (31, 30)])
    assert np.array_equal(*(deconvolve(image, psf, "--iterations", 3) for psf in (PSF, roomy)))
    assert "warning" not in deconvolve.said


@pytest.mark.parametrize(
    ("psf", "flaw"),
    [(np.pad(PSF, [(0, 0), (4, 0), (0, 0)]), "off-centre by z,y,x = "), (PSF + 1e-3, "background")],
    ids=["off-centre", "background"],
)
def test_a_flawed_psf_is_used_as_given_with_a_warning(deconvolve, psf, flaw):
    image = np.random.default_rng(1).random((16, 16, 16))
    found = deconvolve(image, psf, "--iterations", 1, "--method", "rl", "--boundary", "wrap")
    assert distance(found, ndimage.correlate(image, psf / psf.sum(), mode="wrap")) < 1e-5
    assert re.search(f"warning: .*{flaw}.*prepare-psf", deconvolve.said)


def test_the_optics_stand_in_for_a_psf_file_in_each_channel(voxmill, deconvolve, device, tmp_path):
    optics = [
        "--na",
        "0.9",
        "--immersion-index",
        "1.333",
        "--spacing",
        "0.6,0.15,0.15um",
        "--psf-size",
        "7,15,15",
    ]
    image = np.random.default_rng(1).random((2, 8, 20, 20))
    np.save(tmp_path / "both.npy", image)
    flags = ("--wavelength", "450,650", "--iterations", 4, "--device", device)
    voxmill("deconvolve", "both.npy", "optics.npy", *optics, *flags)
    for channel, wavelength in enumerate((450, 650)):
        voxmill("psf", "psf.nrrd", *optics, "--wavelength", wavelength, "--overwrite")
        expected = deconvolve(image[channel], "psf.nrrd", "--iterations", 4)
        assert distance(np.load(tmp_path / "optics.npy").squeeze()[channel], expected) < 1e-5


OPTICS = "--na 1 --wavelength 500 --immersion-index 1.33"


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("", 2, "give --psf FILE, or --na"),
        ("--psf in.npy --na 1", 2, "not both"),
        (OPTICS, 2, "--spacing"),
        (OPTICS.replace("500", "500,600") + " --spacing 1um", 2, "one for each of the 1 channels"),
        ("--psf in.npy --background dark", 2, "a number or 'auto'"),
        ("--psf in.npy --method wiener --tv 0.01", 2, "--tv needs"),
        ("--psf in.npy --method wiener --iterations 3", 2, "single step"),
        ("--psf in.npy --method wiener --fit-csv fit.csv", 2, "a method that iterates"),
        ("--psf in.npy --alpha 0.1", 2, "--alpha needs"),
        ("--psf in.npy --fit-csv out.npy", 2, "a file of its own"),
        ("--psf in.npy --fit-csv coarse.nrrd", 1, "--overwrite"),
        ("--psf coarse.nrrd --spacing 0.1um", 1, "more than ten times apart"),
    ],
)
def test_wrong_calls_name_the_way_out(voxmill, tmp_path, flags, status, message):
    np.save(tmp_path / "in.npy", PSF)
    voxmill("convert", "in.npy", "coarse.nrrd", "--spacing", "1mm")
    said = voxmill("deconvolve", "in.npy", "out.npy", *flags.split(), status=status).stderr
    assert message in said
    assert not (tmp_path / "out.npy").exists()


def test_real_confocal_lines_are_resolved_with_a_psf_from_beads(voxmill, samples, device, tmp_path):
    lines = samples / "tiff/confocal_lines.tif"
    assert "4 used" in voxmill("prepare-psf", samples / "tiff/confocal_beads.tif", "psf.tif").stdout
    said = voxmill("deconvolve", lines, "out.tif", "--psf", "psf.tif", "--device", device).stderr
    assert "warning" not in said

    def dip(stack):
        profile = stack[7:14].mean((0, 1))
        return profile[74:80].min() / min(profile[64:76].max(), profile[78:88].max())

    before, after = tifffile.imread(lines), tifffile.imread(tmp_path / "out.tif")
    assert dip(before) > 0.8
    assert dip(after) < 0.4
    plain = ("--method", "accelerated", "--device", device)
    voxmill("deconvolve", lines, "plain.tif", "--psf", "psf.tif", *plain)
    assert dip(after) <= dip(tifffile.imread(tmp_path / "plain.tif"))
    # The lines run on past the top and the bottom.
    assert after[:, :5].mean() / before[:, :5].mean() == pytest.approx(1, abs=0.15)
    assert after[:, -5:].mean() / before[:, -5:].mean() == pytest.approx(1, abs=0.15)


def test_a_real_widefield_nucleus_sharpens_from_its_optics(voxmill, samples, device, tmp_path):
    nucleus = samples / "tiff/widefield_nucleus_dapi.tif"
    optics = "--na 1.45 --wavelength 461 --immersion-index 1.512 --spacing 300,130,130nm"
    voxmill("deconvolve", nucleus, "out.tif", *optics.split(), "--device", device)
    before, after = (tifffile.imread(f)[20].astype(float) for f in (nucleus, tmp_path / "out.tif"))

    def steepest(plane):
        return np.percentile(ndimage.gaussian_gradient_magnitude(plane, 1), 99) / plane.max()

    assert steepest(after) > 1.5 * steepest(before)
    # Above and below the nucleus lies background. Towards the edge it may fade, but not ripple.
    for rows in (after[:12].mean(1), after[:-9:-1].mean(1)):
        assert np.max(np.maximum.accumulate(rows) - rows) < 0.005 * after.max()
        assert np.ptp(rows) < 0.02 * after.max()
