"""What a GPU that drives a display brings, and a user's own settings for CUDA."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def gpu(has_gpu):
    if not has_gpu:
        pytest.skip("needs a GPU")


@pytest.fixture
def kill_gpu(gpu, tmp_path, monkeypatch):
    """Makes the GPU fail for good in the program that is running, as a watchdog would."""
    shim = Path(shutil.which("voxmill")).resolve().parents[1] / "lib/voxmill-gpu-fault.so"
    if not shim.exists():
        pytest.skip("needs the target voxmill-gpu-fault")
    monkeypatch.setenv("LD_PRELOAD", str(shim))
    monkeypatch.setenv("FAULT_GPU_WHEN", str(tmp_path / "fail"))

    def kill():
        (tmp_path / "fail").touch()
        wait_until(lambda: not (tmp_path / "fail").exists())
        monkeypatch.delenv("LD_PRELOAD")

    return kill


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def noise(*shape):
    return np.random.default_rng(1).random(shape, np.float32)


def test_a_long_median_is_many_launches_that_an_interrupt_comes_between(gpu, tmp_path):
    """As one launch it would take many minutes, and Python could not leave it."""
    script = """
import os, signal, threading, numpy, voxmill
volume = numpy.random.default_rng(1).random((400, 400, 400), "f4")
voxmill.median(volume[:9, :9, :9], size=9, device="cuda")
threading.Timer(2, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    voxmill.median(volume, size=99, device="cuda")
except KeyboardInterrupt:
    print(voxmill.median(numpy.ones((9, 9, 9), "f4"), size=9, device="cuda").sum())
"""
    assert subprocess.check_output([sys.executable, "-c", script], timeout=120) == b"729.0\n"


def test_a_batch_leaves_a_dead_gpus_files_to_a_rerun(voxmill, kill_gpu, tmp_path):
    names = [f"{number:02}.npy" for number in range(24)]
    for name in names:
        np.save(tmp_path / name, noise(32, 64, 64))
    (tmp_path / "r.toml").write_text('version = 1\n[[step]]\nop = "diffuse"\niterations = 20000')
    call = ["run", "r.toml", *names, "--output-dir", "out", "--device", "cuda:0"]
    with subprocess.Popen(
        ["voxmill", *call], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as batch:
        wait_until((tmp_path / "out/00.npy").exists)
        kill_gpu()
        said = batch.communicate(timeout=60)[1]
    assert batch.returncode == 1
    assert said.count("cuda:0 has failed, and takes no more files") == 1
    assert "Run the same command again" in said
    made = list((tmp_path / "out").glob("*.npy"))
    assert len(made) < len(names)
    voxmill(*call)
    for name in names:
        assert np.array_equal(np.load(tmp_path / "out" / name), np.load(made[0]))


@pytest.mark.parametrize("iterations", [1, 10**9], ids=["idle", "computing"])
def test_the_viewer_says_that_its_gpu_died_and_saves_the_recipe(
    start, kill_gpu, tmp_path, iterations
):
    np.save(tmp_path / "in.npy", noise(32, 64, 64))
    step = f'op = "diffuse"\niterations = {iterations}'
    (tmp_path / "r.toml").write_text(f"version = 1\n[[step]]\n{step}")
    user = start("in.npy", "--recipe", "r.toml", "--device", "cuda", settle=False)
    user.until(lambda state: state["steps"] and state["steps"][0].get("iterations"))
    kill_gpu()
    user.click(user.at("XY", 0.3, 0.3))
    (message,) = user.until(lambda state: state["messages"])["messages"]
    assert message.startswith("the GPU has stopped")
    user.click("Save recipe")
    user.enter("kept.toml")
    assert f"iterations = {iterations}" in (tmp_path / "kept.toml").read_text()
    user.xdotool("key", "ctrl+q")
    assert user.process.wait(30) == 0


def test_each_fused_kernel_may_be_missing_from_the_cache(voxmill, gpu, tmp_path):
    np.save(tmp_path / "in.npy", noise(128, 160, 256))
    np.save(tmp_path / "psf.npy", noise(9, 9, 9))
    cache = tmp_path / "cache"

    def result():
        call = "deconvolve in.npy out.npy --psf psf.npy --iterations 3 --device cuda --overwrite"
        voxmill(*call.split(), env=os.environ | {"XDG_CACHE_HOME": str(cache)})
        wait_until(lambda: not any(cache.glob("**/wished-*/*")))
        return np.load(tmp_path / "out.npy")

    general = result()
    kernels = sorted(path for path in cache.rglob("*") if path.is_file() and path.stat().st_size)
    assert len(kernels) > 5
    for lost in (kernels[::2], kernels[1::2]):
        for path in lost:
            path.unlink()
        np.testing.assert_allclose(result(), general, rtol=1e-4, atol=1e-5)
        assert all(path.exists() for path in lost)


@pytest.mark.parametrize("own", [None, "5"])
def test_a_users_own_count_of_work_queues_is_kept(start, tmp_path, monkeypatch, own):
    """The viewer is started by the command line's program, whose own choice must not reach it."""
    variable = "CUDA_DEVICE_MAX_CONNECTIONS"
    monkeypatch.delenv(variable, raising=False)
    if own:
        monkeypatch.setenv(variable, own)
    viewer = start().process
    words = Path(f"/proc/{viewer.pid}/environ").read_text().split("\0")
    assert [word for word in words if word.startswith(variable)] == [f"{variable}={own}"] * bool(
        own
    )
