"""Plain calls keep their plans for the next call like them, and that must never show."""

import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import voxmill
from scipy import ndimage
from voxmill import _kept


def kept():
    return [entry.operation for entry, _ in _kept._shelves[-1].entries]


@pytest.fixture(autouse=True)
def nothing_is_kept(monkeypatch):
    voxmill.release_memory()
    monkeypatch.setattr(_kept, "IDLE_SECONDS", 60)
    yield
    voxmill.release_memory()


def test_a_call_is_set_up_once_and_can_be_released(stack, device):
    first = voxmill.gaussian(stack, sigma=2, device=device)
    (operation,) = kept()
    second = voxmill.gaussian(2 * stack, sigma=2, device=device)
    assert kept() == [operation]
    np.testing.assert_array_equal(second, 2 * first)
    voxmill.release_memory()
    assert not kept()


def test_few_are_kept(stack):
    for sigma in range(1, 20):
        voxmill.gaussian(stack, sigma=sigma)
    assert len(kept()) == _kept.MOST_KEPT


def test_an_idle_one_is_let_go(stack, monkeypatch):
    monkeypatch.setattr(_kept, "IDLE_SECONDS", 0.05)
    monkeypatch.setattr(_kept, "_shelves", [_kept._Shelf()])
    voxmill.gaussian(stack)
    deadline = time.monotonic() + 30
    while kept() and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not kept()


def test_an_array_that_was_changed_in_place_is_noticed(stack, kernel, device, assert_close):
    for _ in range(3):
        found = voxmill.convolve(stack, kernel=kernel, device=device)
        assert_close(found, ndimage.convolve(stack.astype(float), kernel))
        kernel[1, 2, 3] += 5


def test_a_file_that_changed_or_went_is_noticed(stack, kernel, tmp_path, assert_close):
    path = tmp_path / "kernel.npy"
    for _ in range(3):
        np.save(path, kernel)
        found = voxmill.convolve(stack, kernel=path)
        assert_close(found, ndimage.convolve(stack.astype(float), kernel))
        kernel[1, 2, 3] += 5
    path.unlink()
    with pytest.raises(voxmill.Error, match=r"kernel\.npy"):
        voxmill.convolve(stack, kernel=path)


def test_values_that_only_compare_equal_are_told_apart(stack):
    voxmill.diffuse(stack, iterations=1)
    with pytest.raises(ValueError, match="iterations"):
        voxmill.diffuse(stack, iterations=True)


def test_every_call_gives_its_warnings(stack):
    lopsided = np.zeros((5, 5, 5))
    lopsided[0, 0, 0] = 1
    heard = []
    for _ in range(2):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            voxmill.deconvolve(stack, psf=lopsided, iterations=1)
        heard.append([str(warning.message) for warning in caught])
    assert heard[0] and heard[0] == heard[1]


def test_a_failure_leaves_nothing_behind(stack, device):
    wanted = voxmill.median(stack, device=device)
    with pytest.raises(voxmill.Error, match="NaN"):
        voxmill.median(stack * np.nan, device=device)
    np.testing.assert_array_equal(voxmill.median(stack, device=device), wanted)


def test_what_is_kept_makes_way_before_a_job_is_tiled():
    volume = np.ones((64, 128, 128), np.float32)
    voxmill.gaussian(volume)
    assert kept()
    voxmill.gaussian(volume, memory="4MiB")
    assert not kept()


def test_threads_share_no_operation(stack, device):
    wanted = voxmill.gaussian(stack, device=device)
    together = threading.Barrier(4)

    def blur(scale):
        together.wait()
        return [voxmill.gaussian(scale * stack, device=device) / scale for _ in range(20)]

    with ThreadPoolExecutor(4) as pool:
        for results in pool.map(blur, [1, 2, 4, 8]):
            np.testing.assert_array_equal(results, [wanted] * 20)
