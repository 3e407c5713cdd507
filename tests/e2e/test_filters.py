"""The filters against scipy.ndimage, scipy.fft and scikit-image."""

import json

import numpy as np
import pytest
from scipy import fft, ndimage
from skimage import metrics, restoration, transform

RANDOM = np.random.default_rng(1)
STACK = RANDOM.integers(0, 4000, (13, 22, 37)).astype(np.uint16)
IMAGE = STACK[0]


@pytest.fixture
def apply(voxmill, device, tmp_path):
    def run(operation, array, *flags):
        np.save(tmp_path / "in.npy", array)
        voxmill(operation, "in.npy", "out.npy", *flags, "--device", device, "--overwrite")
        return np.load(tmp_path / "out.npy").squeeze()

    return run


def assert_close(found, expected, tolerance=1e-5):
    assert found.shape == expected.shape
    assert np.abs(found - expected).max() <= tolerance * np.abs(expected).max()


@pytest.mark.parametrize("array", [STACK, IMAGE], ids=["3d", "2d"])
def test_gaussian_equals_scipy(apply, array):
    exact = array.astype(float)
    assert_close(apply("gaussian", array, "--sigma", 1.7), ndimage.gaussian_filter(exact, 1.7))
    assert_close(
        apply("gaussian", array, "--sigma", 6, "--boundary", "zero"),
        ndimage.gaussian_filter(exact, 6, mode="constant"),
    )


@pytest.mark.parametrize("array", [STACK, IMAGE], ids=["3d", "2d"])
@pytest.mark.parametrize("name", ["median", "minimum", "maximum"])
def test_rank_filters_equal_scipy(apply, array, name):
    theirs = getattr(ndimage, f"{name}_filter")
    for size in (3, 4, 5):
        assert np.array_equal(apply(name, array, "--size", size), theirs(array, size))
    assert np.array_equal(
        apply(name, array, "--boundary", "zero"), theirs(array, 3, mode="constant")
    )


@pytest.mark.parametrize("evaluation", ["auto", "direct", "separable", "fft"])
def test_every_evaluation_equals_scipy(apply, evaluation):
    weights = np.outer([1, 2, -1], [3, 1, 0, 2])[None]
    typed = "; ".join(" ".join(map(str, row)) for row in weights[0])
    assert_close(
        apply("convolve", STACK, "--kernel", typed, "--evaluation", evaluation),
        ndimage.convolve(STACK.astype(float), weights),
    )


def test_kernels_from_every_source(apply, tmp_path):
    exact = STACK.astype(float)
    z, y, x = np.mgrid[-1:2, -2:3, -3:4]
    weights = np.exp(-np.sqrt(x * x + y * y + z * z)) * (x + 2 * y + 5 * z + 1)
    np.save(tmp_path / "kernel.npy", weights)
    formula = ["exp(-r) * (x + 2*y + 5*z + 1)", "--kernel-size", "3,5,7"]
    for kernel, expected in [
        (["kernel.npy"], ndimage.convolve(exact, weights)),
        (formula, ndimage.convolve(exact, weights)),
        (["box:3,5,7"], ndimage.uniform_filter(exact, (3, 5, 7))),
        (["gaussian:1.5"], ndimage.gaussian_filter(exact, 1.5)),
        (["laplacian"], ndimage.laplace(exact)),
        (["-1 0 1"], ndimage.convolve1d(exact, [-1, 0, 1])),
    ]:
        assert_close(apply("convolve", STACK, "--kernel", *kernel), expected)


def test_a_missing_kernel_file_is_not_taken_for_a_formula(voxmill, tmp_path):
    np.save(tmp_path / "in.npy", STACK)
    result = voxmill("convolve", "in.npy", "out.npy", "--kernel", "psf.tif", status=1)
    assert "no such file" in result.stderr
    assert "formula" not in result.stderr


def test_a_recipe_in_another_folder_takes_a_kernel_as_text(voxmill, tmp_path):
    np.save(tmp_path / "in.npy", STACK)
    (tmp_path / "recipes").mkdir()
    (tmp_path / "recipes/box.toml").write_text(
        'version = 1\n[[step]]\nop = "convolve"\nkernel = "box:3"\n'
    )
    voxmill("run", "recipes/box.toml", "in.npy", "--output-dir", "out")
    assert_close(np.load(tmp_path / "out/in.npy"), ndimage.uniform_filter(STACK.astype(float), 3))


def test_derivatives_match_scipy(apply):
    exact = STACK.astype(float)
    assert_close(
        apply("difference-of-gaussians", STACK, "--sigma", 1, "--wide-sigma", 3),
        ndimage.gaussian_filter(exact, 1) - ndimage.gaussian_filter(exact, 3),
    )
    inner = np.s_[:, 1:-1, 1:-1, 1:-1]
    assert_close(apply("gradient", STACK)[inner], np.array(np.gradient(exact)[::-1])[inner])
    assert_close(apply("laplacian-of-gaussian", STACK, "--sigma", 0), ndimage.laplace(exact))
    # scipy does not correct its kernels for being cut off, so they answer to a constant.
    for name, theirs in [
        ("laplacian-of-gaussian", ndimage.gaussian_laplace),
        ("gradient-magnitude", ndimage.gaussian_gradient_magnitude),
    ]:
        assert_close(apply(name, STACK, "--sigma", 1.5), theirs(exact - exact.mean(), 1.5), 5e-3)


@pytest.mark.parametrize("shape", [(12, 20, 30), (13, 67, 251), (5, 1021)], ids=str)
def test_power_spectrum_equals_numpy(apply, shape):
    noise = RANDOM.normal(0.01, 1, shape)

    def power(array):
        return np.abs(np.fft.fftshift(np.fft.fftn(array))) ** 2 / array.size

    assert_close(apply("power-spectrum", noise), power(noise))
    decibels = apply("power-spectrum", noise * 1e-9, "--decibels")
    assert_close(10 ** (decibels.astype(float) / 10 + 18), power(noise))
    window = 1
    for side in shape:
        window = np.multiply.outer(window, np.hanning(2 * side + 1)[1::2])
    faded = (noise - noise.mean()) * window / np.sqrt(np.mean(window**2))
    assert_close(
        apply("power-spectrum", noise, "--window", "hann", "--log"), np.log10(1 + power(faded))
    )


def test_band_pass_equals_a_filtered_transform(apply):
    def gain(frequencies):
        radius = np.sqrt(sum(f**2 for f in np.meshgrid(*frequencies, indexing="ij")))
        return 1 / (1 + (4 * radius) ** 8) * (1 - 1 / (1 + (9 * radius) ** 8))

    noise = RANDOM.normal(5, 1, (12, 21, 30))
    band = ["--shortest", 4, "--longest", 9]
    periodic = fft.ifftn(fft.fftn(noise) * gain(map(fft.fftfreq, noise.shape))).real
    assert_close(apply("band-pass", noise, *band, "--boundary", "wrap"), periodic)
    for array, tolerance in [(noise, 1e-5), (RANDOM.normal(5, 1, (13, 67, 151)), 2e-2)]:
        half_cycles = [np.arange(side) / (2 * side) for side in array.shape]
        reflected = fft.idctn(fft.dctn(array) * gain(half_cycles))
        assert_close(apply("band-pass", array, *band), reflected, tolerance)


def test_tv_denoise_matches_scikit_image(apply):
    clean = np.zeros((12, 20, 24))
    clean[3:9, 5:15, 6:18] = 100
    noisy = clean + RANDOM.normal(0, 10, clean.shape)
    theirs = restoration.denoise_tv_chambolle(noisy, weight=8, eps=1e-12, max_num_iter=1500)
    assert_close(apply("tv-denoise", noisy, "--weight", 8), theirs, 3e-3)
    by_default = apply("tv-denoise", noisy)
    assert np.std(by_default - clean) < 4
    assert by_default.mean() == pytest.approx(noisy.mean(), rel=1e-5)


@pytest.mark.parametrize(("name", "order"), [("linear", 1), ("cubic", 3)])
def test_resample_equals_scikit_image_and_scipy(apply, name, order):
    exact = STACK.astype(float)
    assert_close(
        apply("resample", STACK, "--size", "30,9,11", "--interpolation", name),
        transform.resize(exact, (30, 9, 11), order, "symmetric", clip=False, anti_aliasing=True),
    )
    matrix = np.array([[0.5, 0.1, 0, 1], [0, 0.6, 0.2, 0.3], [0.3, -0.2, 0.7, 5]])
    assert_close(
        apply("resample", STACK, "--affine", matrix.tolist(), "--interpolation", name),
        ndimage.affine_transform(exact, matrix, order=order, mode="reflect"),
    )


def test_subtraction_does_not_wrap(apply):
    counts = np.array([[95, 100, 105]], np.uint16)
    assert apply("arithmetic", counts, "--subtract", 100).tolist() == [-5, 0, 5]
    assert apply("arithmetic", counts, "--add", -100, "--dtype", "uint16").tolist() == [0, 0, 5]


@pytest.mark.parametrize("shape", [(9, 40, 131), (70, 33), (8, 8, 8)], ids=str)
def test_compare_equals_scikit_image(voxmill, tmp_path, shape):
    truth = ndimage.gaussian_filter(RANDOM.normal(1000, 500, shape), 1).astype(np.uint16)
    result = truth + RANDOM.normal(3, 20, shape)
    np.save(tmp_path / "a.npy", result)
    np.save(tmp_path / "b.npy", truth)
    for flags, span in [([], float(np.ptp(truth))), (["--data-range", 4095], 4095)]:
        found = json.loads(voxmill("compare", "a.npy", "b.npy", "--json", *flags).stdout)
        exact, error = truth.astype(float), np.abs(result - truth)
        assert found.pop("max_difference_at")[-len(shape) :] == list(
            np.unravel_index(error.argmax(), shape)
        )
        assert found == pytest.approx(
            {
                "rmse": np.sqrt(np.mean(error**2)),
                "psnr": metrics.peak_signal_noise_ratio(exact, result, data_range=span),
                "ssim": metrics.structural_similarity(exact, result, data_range=span),
                "max_difference": error.max(),
                "data_range": span,
            },
            rel=1e-9,
        )


def test_compare_says_what_it_cannot_measure(voxmill, tmp_path):
    for name, array in [("ones", np.ones((2, 3, 4))), ("nan", np.full((2, 3, 4), np.nan))]:
        np.save(tmp_path / f"{name}.npy", array)
    np.save(tmp_path / "ramp.npy", np.arange(24.0).reshape(2, 3, 4))
    np.save(tmp_path / "stack.npy", STACK)
    same = json.loads(voxmill("compare", "ramp.npy", "ramp.npy", "--json").stdout)
    assert (same["rmse"], same["psnr"], same["ssim"]) == (0, None, 1)
    flat = voxmill("compare", "ramp.npy", "ones.npy").stdout
    assert "give --data-range" in flat
    assert "22 at t,c,z,y,x = 0,0,1,2,3" in flat
    assert "differ in shape" in voxmill("compare", "ones.npy", "stack.npy", status=1).stderr
    assert "NaN" in voxmill("compare", "nan.npy", "ones.npy", status=1).stderr


def test_a_computed_psf_as_a_kernel(voxmill, tmp_path):
    np.save(tmp_path / "in.npy", STACK)
    voxel = ("--spacing", "0.3,0.1,0.1um")
    voxmill("convolve", "in.npy", "out.npy", "--kernel", "psf:1.2:520:1.33", *voxel)
    optics = ("--na", 1.2, "--wavelength", 520, "--immersion-index", 1.33)
    size = ",".join(str(2 * side - 1) for side in STACK.shape)
    voxmill("psf", "psf.npy", *optics, *voxel, "--psf-size", size)
    voxmill("convolve", "in.npy", "wanted.npy", "--kernel", "psf.npy")
    np.testing.assert_allclose(
        np.load(tmp_path / "out.npy"), np.load(tmp_path / "wanted.npy"), rtol=0.02
    )
    result = voxmill("convolve", "in.npy", "x.npy", "--kernel", "psf:1.2:520:1.33", status=2)
    assert "needs the voxel size" in result.stderr
