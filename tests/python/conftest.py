"""These tests import the `voxmill` that is on PYTHONPATH or installed."""

import numpy as np
import pytest
import voxmill


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and len(voxmill.devices()) == 1:
        pytest.skip("needs a GPU")
    return request.param


@pytest.fixture
def stack():
    return (100 * np.random.default_rng(0).random((9, 14, 23))).astype(np.float32)


@pytest.fixture
def kernel():
    return np.random.default_rng(1).random((3, 4, 5))


@pytest.fixture
def assert_close():
    def check(found, wanted, tolerance=1e-5):
        found, wanted = np.asarray(found, np.float64), np.asarray(wanted, np.float64)
        assert found.shape == wanted.shape
        assert np.linalg.norm(found - wanted) <= tolerance * np.linalg.norm(wanted)

    return check


@pytest.fixture(scope="session")
def calls():
    """Keywords for each operation on one volume, of three channels and 8 x 12 x 16 or wider."""
    psf = np.einsum("i,j,k", [1, 3, 1], [1, 4, 1], [1, 2, 4, 2, 1]) + np.eye(3, 5)
    special = {
        "arithmetic": {"multiply": 2.5},
        "evolve": {"rule": "vector w; w = w + laplacian(w) / 9", "iterations": 3},
        "band_pass": {"shortest": 4},
        "convolve": {"kernel": psf, "evaluation": "fft"},
        "crop": {"start": (1, 2, 4), "size": (3, 4, 8)},
        "deconvolve": {"psf": psf, "iterations": 3},
        "deskew": {"angle": 30, "spacing": "1,0.5,0.5um"},
        "sharpen": {"b_factor": -5, "spacing": "1angstrom"},
        "gvf": {"iterations": 4},
        "select": {"channels": (2, 0)},
        "resample": {"voxel_size": 2},
        "tv_denoise": {"iterations": 4},
    }
    names = [
        one["name"].replace("-", "_")
        for one in voxmill._core.declarations()["operations"]
        if one["takes_input"]
        and not one["on_host"]
        and one["gives"] == "volume"
        # These need a mask, or something to align.
        and one["name"] not in ("distance", "watershed", "correct-bleaching")
        and one["family"] != "Alignment"
        and not any(parameter["operand"] for parameter in one["parameters"])
    ]
    return {name: special.get(name, {}) for name in names}
