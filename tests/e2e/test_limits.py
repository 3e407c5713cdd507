"""Stopping, memory, growth, and values at the ends of float32."""

import os
import resource
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

MIB = 1 << 20
LONG = "'" * 3


def noise(*shape, seed=0):
    return np.random.default_rng(seed).random(shape, np.float32)


def status_of(process, key):
    with suppress(OSError):
        for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
            if line.startswith(f"{key}:"):
                return line.split()[1]
    return "0"


@contextmanager
def start(folder, call):
    """Yields the process once it catches signals."""
    with subprocess.Popen(
        ["voxmill", *call.split()], cwd=folder, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            while (
                run.poll() is None
                and not int(status_of(run, "SigCgt"), 16) >> signal.SIGTERM - 1 & 1
            ):
                pass
            yield run
        finally:
            run.kill()


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize(
    "call",
    [
        "median in.npy out.npy --size 31 --device cpu",
        "convolve in.npy out.nhdr --kernel in.npy --evaluation direct --device cpu",
        "run r.toml in.npy --output-dir . --format ome.zarr --device cpu,cpu",
    ],
)
def test_one_signal_ends_a_step_that_would_take_minutes(tmp_path, call, sign):
    np.save(tmp_path / "in.npy", noise(64, 128, 128))
    (tmp_path / "r.toml").write_text(
        'version = 1\n[[step]]\nop = "diffuse"\niterations = 2000000000\n'
    )
    with start(tmp_path, call) as run:
        time.sleep(0.5)
        run.send_signal(sign)
        assert run.wait(10) == 1
        assert "interrupted" in run.stderr.read()
    assert {path.name for path in tmp_path.glob("[!.]*")} == {"in.npy", "r.toml"}


def test_a_signal_ends_a_run_that_is_stuck(tmp_path):
    os.mkfifo(tmp_path / "r.toml")
    with start(tmp_path, "run r.toml in.npy --output-dir out") as run:
        run.terminate()
        assert run.wait(10) == 1


def test_an_interrupted_run_has_its_output_or_fails(tmp_path):
    np.save(tmp_path / "in.npy", noise(8, 20, 24))
    for attempt in range(30):
        with start(tmp_path, f"gaussian in.npy {attempt}.npy --device cpu") as run:
            time.sleep(attempt / 1000)
            run.terminate()
            assert run.wait(10) == 1 or (tmp_path / f"{attempt}.npy").exists()


@pytest.mark.parametrize(
    ("shape", "call"),
    [
        *(((32, 256, 512), f"gaussian in.npy out.{end}") for end in ("ome.zarr", "nii.gz", "tif")),
        *(((32, 256, 512), f"gaussian in.{end} out.npy") for end in ("ome.zarr", "nii.gz", "tif")),
        ((24, 8, 128, 128), "gaussian in.nrrd out.mha"),
        ((1, 500_000, 1), "gaussian in.npy out.npy --sigma 4"),
        ((500_000, 1, 1), "maximum in.npy out.npy --size 9"),
        ((1, 1, 4_000_000), "convolve in.npy out.npy --kernel exp(-r) --evaluation fft"),
        ((1, 2000, 2000), "tv-denoise in.npy out.npy --iterations 3"),
        ((32, 256, 512), "resample in.npy out.npy --voxel-size 0.8 --interpolation cubic"),
        ((1, 500_000, 1), "resample in.npy out.npy --size 1,200000,1"),
        ((1, 1, 4_000_000), "resample in.npy out.npy --size 1,1,3000000"),
    ],
)
def test_memory_bounds_the_process_on_the_cpu(voxmill, tmp_path, shape, call):
    np.save(tmp_path / "in.npy", noise(*shape))
    if (source := call.split()[1]) != "in.npy":
        voxmill("convert", "in.npy", source)
    peak = 0
    with start(tmp_path, f"{call} --memory 16MiB --device cpu") as run:
        while run.poll() is None:
            peak = max(peak, int(status_of(run, "RssAnon")) * 1024)
            time.sleep(0.001)
        assert run.returncode == 0, run.stderr.read()
    # The rest is the program itself, with a stack for each thread.
    assert peak < (16 + 5) * MIB + len(os.sched_getaffinity(0)) * MIB // 8


@pytest.mark.parametrize(("kind", "limit"), [("RLIMIT_DATA", 192 * MIB), ("RLIMIT_AS", 640 * MIB)])
def test_the_default_budget_heeds_ulimit(voxmill, tmp_path, kind, limit):
    def enter():
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
        resource.setrlimit(getattr(resource, kind), (limit, limit))

    shape = (limit // MIB // 2, 512, 512)
    volume = np.lib.format.open_memmap(tmp_path / "in.npy", "w+", np.uint8, shape)
    volume[-1] = 7
    volume.flush()
    call = "arithmetic in.npy out.npy --add 1 --dtype uint8 --device cpu"
    assert "tiles" in voxmill(*call.split(), preexec_fn=enter).stderr
    assert np.array_equal(np.load(tmp_path / "out.npy"), volume + 1)


@pytest.mark.parametrize("extension", ["nrrd", "mha"])
@pytest.mark.parametrize("memory", ["1GiB", "4MiB"])
def test_interleaved_channels_are_read_and_written_once(voxmill, tmp_path, extension, memory):
    volume = noise(256, 4, 32, 32)
    np.save(tmp_path / "in.npy", volume)
    voxmill("convert", "in.npy", f"in.{extension}")
    call = (
        f"voxmill arithmetic in.{extension} out.{extension} --add 1 --device cpu --memory {memory}"
    )
    counts = subprocess.check_output(
        ["sh", "-c", f"{call} && cat /proc/$$/io; :"], cwd=tmp_path, text=True
    )
    moved = dict(line.split(": ") for line in counts.splitlines())
    if not moved:
        pytest.skip("needs the kernel's counts of bytes read and written")
    assert int(moved["rchar"]) + int(moved["wchar"]) < 3 * volume.nbytes
    voxmill("convert", f"out.{extension}", "out.npy")
    assert np.array_equal(np.load(tmp_path / "out.npy"), volume + 1)


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("version = 1\n" + "a." * 400_000 + "a = 1", "line 2: a key has more than 8 dots"),
        (f"version = 1\nx = {LONG}\"'{LONG}\n[" + '"\\"".' * 100_000 + "a]", "line 3: a key has"),
        ("version = 1\nx = {" + "'#' . " * 100_000 + "a = 1}", "a key has more"),
        ("version = 1\nx = " + "[" * 400_000, "depth"),
        ("version = 1\n" + '[[step]]\nop = "gaussian"\n' * 10_001, "at most 10000 steps"),
        ("version = 1\n" + "#" * 2 * MIB, "at most 1.0 MiB"),
        ('version = "1"\n[[step]]\nop = "gaussian"', "without quotes"),
    ],
    ids=["key", "table", "inline", "brackets", "steps", "length", "version"],
)
def test_a_recipe_past_a_limit_is_refused(voxmill, tmp_path, text, hint):
    (tmp_path / "r.toml").write_text(text)
    assert hint in voxmill("run", "r.toml", "in.npy", "--output-dir", "out", status=2).stderr


def test_the_longest_recipe_runs_with_its_dots_in_text_and_comments(voxmill, tmp_path):
    np.save(tmp_path / "in.npy", np.zeros((2, 4, 4), "f4"))
    last = f"[[step]] # {'.' * 99}\nop = 'calculate'\nformula = {LONG}a{' + 0.5' * 20}{LONG}\n"
    (tmp_path / "r.toml").write_text(
        "version = 1\n" + '[[step]]\nop = "arithmetic"\nadd = 1.0\n' * 9999 + last
    )
    voxmill("run", "r.toml", "in.npy", "--output-dir", "out", "--device", "cpu")
    assert (np.load(tmp_path / "out/in.npy") == 10_009).all()


def test_deep_json_is_no_crash(voxmill, tmp_path):
    np.save(tmp_path / "in.npy", noise(2, 4, 4))
    deep = '{"a": ' + "[" * 500_000 + "]" * 500_000 + ', "b": 1, "c": 2, "d": 3'
    voxmill("gaussian", "in.npy", "out.ome.zarr", "--record")
    for path in (tmp_path / "out.ome.zarr.voxmill.json", tmp_path / "out.ome.zarr/.zattrs"):
        path.write_text(f"{deep},{path.read_text()[1:]}")
    (tmp_path / "report.json").write_text(deep + "}")
    assert "gaussian" in voxmill("info", "out.ome.zarr").stdout
    call = ("run", "out.ome.zarr", "--output-dir", "again", "--report", "report.json")
    assert "already exists" in voxmill(*call, status=1).stderr


@pytest.mark.parametrize("output", ["out.npy", "out.nii.gz", "out.ome.zarr"])
@pytest.mark.parametrize(
    ("value", "call"), [(np.inf, "arithmetic --multiply 0"), (np.nan, "gaussian")]
)
def test_nan_never_becomes_an_integer(voxmill, tmp_path, value, call, output, device):
    volume = noise(8, 20, 24)
    volume[4, 10, 12] = value
    np.save(tmp_path / "in.npy", volume)
    words = (*call.split(), "in.npy", output, "--dtype", "uint16", "--device", device)
    assert "holds NaN, which uint16" in voxmill(*words, status=1).stderr
    assert os.listdir(tmp_path) == ["in.npy"]
    voxmill(*words, "--replace-nan", 0)


@pytest.mark.parametrize("exponent", [-116, 116])
@pytest.mark.parametrize(
    "call",
    [
        "convolve --kernel k.npy --evaluation fft",
        "band-pass --shortest 3 --longest 12",
        "deconvolve --psf k.npy --iterations 6 --background auto",
        "deconvolve --psf k.npy --iterations 4 --tv 0.002 --memory 3MiB",
        "deconvolve --psf k.npy --method wiener",
        "deconvolve --psf k.npy --method wiener-butterworth",
        "calculate --formula poisson(a)",
        "calculate --formula convolve(a,'k.npy')",
    ],
)
def test_an_fft_is_as_accurate_at_1e35_and_at_its_inverse(
    voxmill, tmp_path, call, exponent, device
):
    """A power of two changes no digit, so the results must be those at 1."""
    np.save(tmp_path / "k.npy", noise(5, 7, 7, seed=1) / 128)
    results = []
    for power in (0, exponent):
        # The middle is empty, so a sample of it says nothing.
        volume = noise(32, 48, 64) + 1
        volume[16] = 0
        np.save(tmp_path / "in.npy", np.ldexp(volume, power))
        voxmill(*call.split(), "in.npy", "out.npy", "--overwrite", "--device", device)
        results.append(np.ldexp(np.load(tmp_path / "out.npy").astype("f8"), -power))
    assert np.linalg.norm(results[1] - results[0]) < 2e-6 * np.linalg.norm(results[0])


@pytest.mark.parametrize("exponent", [-116, 116])
def test_a_kernel_may_be_as_extreme(voxmill, tmp_path, exponent, device):
    results = []
    for power in (0, exponent):
        np.save(tmp_path / "in.npy", noise(16, 32, 32))
        np.save(tmp_path / "k.npy", np.ldexp(noise(9, 9, 9, seed=1) + 1, power))
        call = "convolve in.npy out.npy --kernel k.npy --evaluation fft --overwrite --device"
        voxmill(*call.split(), device)
        results.append(np.ldexp(np.load(tmp_path / "out.npy"), -power))
    np.testing.assert_allclose(*results, rtol=2e-6)
