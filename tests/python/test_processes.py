"""Signals, daemon threads and fork."""

import os
import subprocess
import sys

import numpy as np
import pytest
import voxmill
from voxmill import _devices

START = """
import os, signal, threading, time, numpy, voxmill
volume = numpy.random.default_rng(0).random((64, 128, 128), "f4")
"""


def run(script):
    done = subprocess.run(
        [sys.executable, "-c", START + script], capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0, done.stderr
    assert not done.stderr
    return done.stdout


def test_ctrl_c_ends_a_single_long_step():
    script = """
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    voxmill.convolve(volume, kernel=volume, evaluation="direct", device="cpu")
except KeyboardInterrupt:
    print(voxmill.arithmetic(volume * 0, add=2, device="cpu").max())
"""
    assert run(script) == "2.0\n"


@pytest.mark.parametrize(
    "call",
    [
        "diffuse(small, iterations=10**9, device=on, callback=lambda step: None)",
        "diffuse(small, iterations=10**9, device=on, callback=lambda step: time.sleep(0.001))",
        "diffuse(volume, iterations=10**9, device=on)",
        "tv_denoise(small, iterations=1, device=on)",
    ],
    ids=["callback", "sleeping", "long", "many"],
)
def test_python_exits_cleanly_while_daemon_threads_are_in_calls(call, device):
    script = f"""
small, on = volume[:4, :16, :16], "{device}"
def work():
    while True:
        voxmill.{call}
for _ in range(3):
    threading.Thread(target=work, daemon=True).start()
time.sleep(0.2)
print("done")
"""
    for _ in range(3):
        assert run(script) == "done\n"


def test_a_callback_can_use_its_iterate_when_it_is_time_to_look_for_signals():
    script = """
def look(step):
    time.sleep(0.06)
    print(step.result().shape)
voxmill.diffuse(volume, iterations=2, device="cpu", callback=look)
"""
    assert run(script) == "(64, 128, 128)\n" * 2


def test_a_forked_child_computes_while_its_parent_does():
    script = """
import warnings
warnings.simplefilter("ignore", DeprecationWarning)
blur = lambda: voxmill.gaussian(volume, device="cpu")
right = blur()
def work():
    while True:
        blur()
threading.Thread(target=work, daemon=True).start()
for _ in range(10):
    if (child := os.fork()) == 0:
        os._exit(not numpy.array_equal(blur(), right))
    print(os.waitpid(child, 0)[1], end="")
"""
    assert run(script) == "0" * 10


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_says_why_it_has_no_gpu(monkeypatch):
    monkeypatch.setattr(_devices._processes[-1], "uses_cuda", True)
    if (child := os.fork()) == 0:
        try:
            with pytest.raises(voxmill.Error, match="spawn"):
                voxmill.gaussian(np.ones((2, 3, 4)))
            os._exit(int(voxmill.minimum(np.ones((2, 3, 4)), device="cpu").sum()))
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 24


def test_nan_is_refused_by_an_integer_array_or_file(tmp_path, device):
    volume = np.full((2, 3, 4), np.inf, "f4")
    with pytest.raises(voxmill.Error, match="holds NaN"):
        voxmill.arithmetic(volume, multiply=0, dtype="uint8", device=device)
    with pytest.raises(voxmill.Error, match="holds NaN"):
        voxmill.write(tmp_path / "a.npy", volume + np.nan, dtype="int16")
    assert not os.listdir(tmp_path)


def test_a_report_gives_names_as_python_has_them(tmp_path):
    source = tmp_path / os.fsdecode(b"caf\xe9.npy")
    np.save(source, np.ones((2, 3, 4), "f4"))
    (tmp_path / "r.toml").write_text('version = 1\n[[step]]\nop = "gaussian"\n')
    (item,) = voxmill.run(tmp_path / "r.toml", source, output_dir=tmp_path / "out")["items"]
    assert item["input"] == str(source)
    assert os.path.exists(item["output"])
