"""The filters against scipy.ndimage, scipy.fft and scikit-image."""

import numpy as np
import pytest
from scipy import ndimage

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
