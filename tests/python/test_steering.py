"""Prepared operations, callbacks, threads and Ctrl-C."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import voxmill

ENDLESS = 10**12


def test_a_prepared_operation_serves_many_inputs_and_shapes(stack, kernel, device):
    blur = voxmill.prepare(voxmill.convolve, kernel=kernel, boundary="wrap", device=device)
    given = kernel.copy()
    kernel[:] = 0
    for source in (stack, stack + 1, stack[2:, :, 3:], stack):
        wanted = voxmill.convolve(source, kernel=given, boundary="wrap", device=device)
        np.testing.assert_array_equal(blur(source), wanted)
    blur.close()
    np.testing.assert_array_equal(blur(stack), wanted)


def test_preparing_checks_the_parameters():
    with pytest.raises(ValueError, match="Did you mean 'sigma'"):
        voxmill.prepare("gaussian", sigm=2)
    with pytest.raises(ValueError, match="Did you mean 'gaussian'"):
        voxmill.prepare("gausian")


def test_threads_share_an_operation_or_have_their_own(stack, device):
    shared = voxmill.prepare("median", device=device)
    sources = [stack[: 3 + i % 5] + i for i in range(24)]
    with ThreadPoolExecutor(4) as pool:
        in_turn = list(pool.map(shared, sources))
        apart = list(pool.map(lambda source: voxmill.median(source, device=device), sources))
    for source, first, second in zip(sources, in_turn, apart, strict=True):
        np.testing.assert_array_equal(first, shared(source))
        np.testing.assert_array_equal(second, first)


@pytest.mark.parametrize("method", ["rl", "accelerated"])
def test_a_callback_sees_each_iterate_and_stops_at_one(method, stack, calls, device, assert_close):
    keywords = {"psf": calls["deconvolve"]["psf"], "method": method, "device": device}
    channels = np.stack([stack, stack[::-1]])
    seen = []

    def watch(iteration):
        seen.append((iteration.channel, iteration.number, iteration.misfit, iteration.result()))
        if iteration.number == 3 + iteration.channel:
            iteration.stop()

    found = voxmill.deconvolve(channels, iterations=50, callback=watch, **keywords)
    assert [row[:2] for row in seen] == [(0, 1), (0, 2), (0, 3), (1, 1), (1, 2), (1, 3), (1, 4)]
    assert seen[0][2] > seen[1][2] > seen[2][2] > 0
    assert_close(seen[1][3], voxmill.deconvolve(stack, iterations=2, **keywords))
    assert_close(found[0], voxmill.deconvolve(stack, iterations=3, **keywords))
    assert_close(found[1], voxmill.deconvolve(stack[::-1], iterations=4, **keywords))


def test_a_tiled_deconvolution_stops_too(calls, device, assert_close):
    source = np.random.default_rng(0).random((48, 80, 128), np.float32)
    keywords = {"psf": calls["deconvolve"]["psf"], "device": device}
    found = voxmill.deconvolve(
        source, memory="3MiB", callback=lambda step: step.number == 2 and step.stop(), **keywords
    )
    assert_close(found, voxmill.deconvolve(source, iterations=2, **keywords))


def test_a_callbacks_exception_passes_through_and_spoils_nothing(stack, device):
    smooth = voxmill.prepare("diffuse", device=device)
    wanted = smooth(stack)
    with pytest.raises(ZeroDivisionError):
        smooth(stack, out=stack, callback=lambda _: 1 / 0)
    with pytest.raises(ValueError, match="its own callback"):
        smooth(stack, callback=lambda _: smooth(stack))
    kept = []
    np.testing.assert_array_equal(smooth(stack, callback=kept.append), wanted)
    assert kept[-1].number == 10
    with pytest.raises(ValueError, match="only during its callback"):
        kept[0].result()


def test_a_callback_may_run_other_operations(stack, device):
    peaks = []
    found = voxmill.diffuse(
        stack,
        device=device,
        callback=lambda step: peaks.append(voxmill.project(step.result(), device=device).max()),
    )
    assert peaks[-1] == found.max() < peaks[0]


def test_ctrl_c_from_a_thread_that_needs_the_gil_ends_the_work(stack, device):
    before = stack.copy()
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        voxmill.diffuse(stack, iterations=ENDLESS, out=stack, device=device)
    np.testing.assert_array_equal(stack, before)
    assert voxmill.diffuse(stack, device=device).std() < stack.std()
