"""What every command shares: help, exit statuses, messages, and never losing a file."""

import json
import os
import pty
import re
import resource
import shlex
import signal
import subprocess

import numpy as np
import pytest
import tifffile
from scipy import ndimage

ENDLESS = ("diffuse", "in.npy", "out.npy", "--iterations", "1000000000", "--overwrite")


@pytest.fixture
def image(tmp_path):
    values = np.random.default_rng(1).random((9, 14, 23), dtype=np.float32) * 100
    np.save(tmp_path / "in.npy", values)
    np.save(tmp_path / "kernel.npy", np.random.default_rng(2).random((3, 4, 5)))
    return values


@pytest.fixture
def untouched(tmp_path, image):
    """Puts an earlier output in place. Calling it checks that the folder is as it was."""
    (tmp_path / "out.npy").write_bytes(b"earlier")

    def check(*more):
        assert (tmp_path / "out.npy").read_bytes() == b"earlier"
        assert {p.name for p in tmp_path.iterdir()} == {"in.npy", "kernel.npy", "out.npy", *more}

    return check


def distance(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def test_version(voxmill):
    assert re.fullmatch(r"voxmill \d+\.\d+\.\d+\n", voxmill("--version").stdout)


def test_every_command_has_an_example_that_uses_its_own_flags(voxmill):
    commands = re.findall(r"^  ([a-z][a-z-]+) {2,}[A-Z]", voxmill("--help").stdout, re.M)
    assert {"demo", "info", "convolve", "deconvolve", "bench", "view"} <= set(commands)
    for command in commands:
        flags, example = voxmill(command, "--help").stdout.split("Example:")
        words = shlex.split(example)
        assert words[:2] == ["voxmill", command]
        assert all(word.split("=")[0] in flags for word in words if word.startswith("--"))


@pytest.mark.parametrize(
    ("call", "hint"),
    [
        ("", "no command"),
        ("convolv in.npy out.npy", "convolve"),
        ("convolve in.npy", "OUT"),
        ("convolve in.npy out.npy --kernel kernel.npy --boundry wrap", "--boundary"),
        ("convolve in.npy out.npy --kernel kernel.npy --boundary round", "reflect"),
        ("diffuse in.npy out.npy --iterations 0", "at least 1"),
        ("diffuse in.npy out.npy --dt 1", "unstable"),
        ("diffuse in.npy out.npy --device gpu", "cuda:N"),
    ],
)
def test_a_wrong_call_exits_with_2_and_a_way_out(voxmill, image, call, hint):
    result = voxmill(*call.split(), status=2)
    assert hint in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize("boundary", ["zero", "nearest", "reflect", "mirror", "wrap"])
def test_convolve_matches_scipy(voxmill, tmp_path, image, device, boundary):
    voxmill(
        "convolve",
        "in.npy",
        "out.tif",
        "--kernel",
        "kernel.npy",
        "--boundary",
        boundary,
        "--device",
        device,
    )
    mode = boundary.replace("zero", "constant")
    expected = ndimage.convolve(image.astype(float), np.load(tmp_path / "kernel.npy"), mode=mode)
    assert distance(tifffile.imread(tmp_path / "out.tif"), expected) < 1e-5


def test_a_real_stack_is_deconvolved_as_in_float64(voxmill, tmp_path, samples, device):
    stack, psf = samples / "tiff/confocal_lines.tif", samples / "tiff/confocal_psf.tif"
    flags = ("--iterations", 3, "--method", "rl", "--boundary", "wrap", "--device", device)
    voxmill("deconvolve", stack, "out.tif", "--psf", psf, *flags)
    observed = tifffile.imread(stack).astype(float)
    taps = tifffile.imread(psf).astype(float)
    centred = np.zeros_like(observed)
    places = [(np.arange(k) - k // 2) % n for k, n in zip(taps.shape, observed.shape, strict=True)]
    np.add.at(centred, np.ix_(*places), taps / taps.sum())
    spectrum = np.fft.rfftn(centred)

    def filtered(values, gains):
        return np.fft.irfftn(np.fft.rfftn(values) * gains, values.shape, axes=(0, 1, 2))

    estimate = np.full_like(observed, observed.mean())
    for _ in range(3):
        estimate *= filtered(observed / filtered(estimate, spectrum), spectrum.conj())
    assert distance(tifffile.imread(tmp_path / "out.tif"), estimate) < 1e-5
    before, after = (json.loads(voxmill("info", f, "--json").stdout) for f in (stack, "out.tif"))
    assert after["spacing"] == pytest.approx(before["spacing"])


def test_integer_output_rounds_and_counts_what_it_clips(voxmill, tmp_path):
    np.save(tmp_path / "in.npy", np.array([[[-3, 1.4, 1.6, 300, 400]]], dtype=np.float32))
    np.save(tmp_path / "one.npy", np.ones((1, 1, 1)))
    result = voxmill(
        "convolve", "in.npy", "out.npy", "--kernel", "one.npy", "--dtype", "uint8", "--quiet"
    )
    assert np.load(tmp_path / "out.npy").tolist() == [[[0, 1, 2, 255, 255]]]
    assert re.search(r"warning: .*\b3\b.*clipped", result.stderr)


def test_auto_says_why_it_uses_the_cpu_unless_quiet(voxmill, image):
    no_gpu = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    assert "using the CPU, because" in voxmill("diffuse", "in.npy", "a.npy", env=no_gpu).stderr
    assert voxmill("diffuse", "in.npy", "b.npy", "--quiet", env=no_gpu).stderr == ""
    refusal = voxmill("diffuse", "in.npy", "c.npy", "--device", "cuda", status=1, env=no_gpu)
    assert "--device cpu" in refusal.stderr


def test_an_output_is_replaced_only_on_request(voxmill, tmp_path, image, untouched):
    assert "--overwrite" in voxmill("diffuse", "in.npy", "out.npy", status=1).stderr
    untouched()
    voxmill("diffuse", "in.npy", "out.npy", "--overwrite")
    assert np.load(tmp_path / "out.npy").shape == image.shape


def test_nan_is_kept_out_of_an_fft(voxmill, tmp_path, image, untouched, device):
    image[1, 2, 3] = np.nan
    np.save(tmp_path / "in.npy", image)
    call = (
        "deconvolve",
        "in.npy",
        "out.npy",
        "--psf",
        "kernel.npy",
        "--iterations",
        1,
        "--method",
        "rl",
        "--boundary",
        "wrap",
        "--overwrite",
        "--device",
        device,
    )
    assert "--replace-nan" in voxmill(*call, status=1).stderr
    untouched()
    voxmill(*call, "--replace-nan", 0)
    assert np.isfinite(np.load(tmp_path / "out.npy")).all()


def test_a_cut_off_input_is_named(voxmill, tmp_path, untouched):
    os.truncate(tmp_path / "in.npy", 1000)
    assert "in.npy" in voxmill("diffuse", "in.npy", "out.npy", "--overwrite", status=1).stderr
    untouched()


def test_a_full_disk_leaves_the_earlier_output(voxmill, untouched):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    result = voxmill("diffuse", "in.npy", "out.npy", "--overwrite", status=1, preexec_fn=limit)
    assert "out.npy" in result.stderr
    untouched()


def test_too_little_memory_is_an_ordinary_error(voxmill, tmp_path, untouched):
    np.lib.format.open_memmap(tmp_path / "large.npy", "w+", np.uint8, (512, 1024, 1024))

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))

    call = ("power-spectrum", "large.npy", "out.npy", "--overwrite", "--device", "cpu")
    assert "not enough memory" in voxmill(*call, status=1, preexec_fn=limit).stderr
    untouched("large.npy")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_terminal_shows_progress_and_an_interrupt_loses_nothing(
    tmp_path, untouched, device, stop
):
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        ["voxmill", *ENDLESS, "--device", device], cwd=tmp_path, stderr=theirs
    ) as job:
        os.close(theirs)
        shown = b""
        while b"left" not in shown:
            shown += os.read(ours, 4096)
        job.send_signal(stop)
        while b"interrupted" not in shown:
            shown += os.read(ours, 4096)
    os.close(ours)
    assert job.returncode == 1
    assert re.search(rb"computing \[[#-]+\] +\d+%  \d+ .* left", shown)
    untouched()


def test_the_demo_improves_its_specimen(voxmill, tmp_path, device):
    report = voxmill("demo", "--no-view", "--device", device).stdout
    before, after = (float(n) for n in re.findall(r"Error \w+: +([\d.]+)", report))
    folder = tmp_path / "voxmill-demo"
    truth = tifffile.imread(folder / "truth.tif")
    assert distance(tifffile.imread(folder / "blurred.tif"), truth) == pytest.approx(
        before, abs=1e-3
    )
    assert distance(tifffile.imread(folder / "deconvolved.tif"), truth) == pytest.approx(
        after, abs=1e-3
    )
    assert after < 0.8 * before
    assert re.search(f"Device: +{device}", report)
    assert (folder / "before_after.png").read_bytes().startswith(b"\x89PNG")


def test_the_benchmark_checks_and_times_every_workload(voxmill, tmp_path, device):
    voxmill("bench", "--shrink", 16, "--device", device, "--json", "times.json")
    times = json.loads((tmp_path / "times.json").read_text())
    assert {"convolve-wrap", "convolve-zero", "rl-wrap", "perona-malik", "advect"} <= set(times)
    assert all(list(entry) == ["voxmill"] and entry["voxmill"] > 0 for entry in times.values())
