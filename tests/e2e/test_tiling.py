"""Whatever --memory allows, the result is that of the whole volume."""

import json
import re
import subprocess

import numpy as np
import pytest
from scipy import ndimage

SHAPE = (37, 61, 140)
BOUNDARIES = ["zero", "nearest", "reflect", "mirror", "wrap"]


@pytest.fixture
def image(tmp_path):
    random = np.random.default_rng(3)
    beads = np.where(random.random(SHAPE) < 0.002, 3000.0, 0)
    psf = random.random((5, 4, 7)) * np.hanning(9)[1:-1]
    psf[2, 2, 3] = 3
    values = random.poisson(ndimage.convolve(beads, psf / psf.sum()) + 20).astype(np.uint16)
    np.save(tmp_path / "in.npy", values)
    np.save(tmp_path / "psf.npy", psf)
    np.save(tmp_path / "flat.npy", 1 + random.random(SHAPE[1:]))
    return values


def distance(result, expected):
    assert result.shape == expected.shape
    return np.abs(result - expected).max() / np.abs(expected).max()


@pytest.fixture
def both(voxmill, tmp_path, image, device):
    """Runs a call whole and in tiles. Gives how far apart they are, and what the second said."""

    def run(call, memory, *more):
        name, *flags = call.split()
        voxmill(name, "in.npy", "whole.npy", *flags, "--device", device)
        more = ("--device", device, "--memory", memory, *more)
        said = voxmill(name, "in.npy", "tiled.npy", *flags, *more).stderr
        if device == "cpu" or "stays in host memory" not in said:
            assert int(re.search(r"(\d+) tiles", said)[1]) >= 4
        return distance(np.load(tmp_path / "tiled.npy"), np.load(tmp_path / "whole.npy")), said

    return run


@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize(
    "call",
    [
        "convolve --kernel psf.npy --evaluation fft",
        "gaussian --sigma 1,0.7,2",
        "median --size 2,3,4",
        "gradient --sigma 0.5",
    ],
)
def test_every_boundary_tiles_exactly(both, call, boundary):
    assert both(f"{call} --boundary {boundary}", "1200KiB")[0] < 1e-5


@pytest.mark.parametrize(
    "call",
    [
        "convolve --kernel psf.npy --evaluation direct",
        "minimum --size 3,4,5 --boundary wrap",
        "maximum --size 4",
        "difference-of-gaussians --sigma 0.7",
        "laplacian-of-gaussian",
        "gradient-magnitude",
        "arithmetic --divide flat.npy",
        "diffuse --iterations 23",
        "diffuse --model perona-malik --iterations 11",
        "tv-denoise --iterations 13",
        "gvf --iterations 9",
    ],
)
def test_the_other_operations_tile_exactly(both, call):
    assert both(call, "1600KiB")[0] < 1e-5


@pytest.mark.parametrize("boundary", ["open", "zero", "wrap"])
@pytest.mark.parametrize(
    "flags",
    [
        "--method rl --iterations 50",
        "--iterations 12 --background auto",
        "--iterations 5 --tv 0.002",
    ],
)
def test_deconvolution_leaves_no_seams(both, boundary, flags):
    apart, said = both(f"deconvolve --psf psf.npy --boundary {boundary} {flags}", "4MiB")
    assert re.search("exchange halos|stays in host memory", said)
    assert apart < 1e-4


def test_tiles_stop_where_the_whole_does(both):
    apart, said = both("deconvolve --psf psf.npy --method accelerated", "5MiB")
    assert "stopped" in said
    assert apart < 1e-4


def test_the_plain_method_stands_in_where_the_adaptive_one_cannot_fit(both):
    _, said = both("deconvolve --psf psf.npy", "3MiB")
    assert "--method accelerated stands in" in said
    assert "stopped" in said


def test_independent_tiles_say_that_they_approximate(both):
    call = "deconvolve --psf psf.npy --method rl --iterations 20"
    apart, said = both(call, "4MiB", "--tiling", "independent", "--quiet")
    assert re.search("warning: .*approximates", said)
    assert 0 < apart < 0.05


@pytest.mark.parametrize(
    ("call", "hint"),
    [
        ("power-spectrum", r"cannot be tiled.* needs at least [\d.]+ MiB"),
        ("deconvolve --psf psf.npy --method wiener", "--tiling independent"),
        ("gaussian --sigma 50", r"needs at least [\d.]+ MiB"),
    ],
)
def test_what_cannot_be_tiled_says_what_it_needs(voxmill, tmp_path, image, call, hint):
    name, *flags = call.split()
    said = voxmill(name, "in.npy", "out.npy", *flags, "--memory", "1MiB", status=1).stderr
    assert re.search(hint, said)
    assert not (tmp_path / "out.npy").exists()


@pytest.mark.parametrize("amount", ["8", "GiB", "-1G", "8 gallons", "nanG", ""])
def test_memory_needs_an_amount_with_a_unit(voxmill, image, amount):
    assert "8GiB" in voxmill("gaussian", "in.npy", "o.npy", "--memory", amount, status=2).stderr


def test_cuts_along_x_are_exact(voxmill, tmp_path, device):
    line = np.random.default_rng(1).random((2, 3, 90_001), np.float32)
    np.save(tmp_path / "in.npy", line)
    flags = ("--sigma", 2, "--boundary", "wrap", "--memory", "1MiB", "--device", device)
    assert "tiles" in voxmill("gaussian", "in.npy", "out.npy", *flags).stderr
    expected = ndimage.gaussian_filter(line.astype(float), 2, mode="wrap")
    assert distance(np.load(tmp_path / "out.npy"), expected) < 1e-5


RECIPE = """version = 1
[[step]]
op = "gaussian"
boundary = "wrap"
[[step]]
op = "median"
[[step]]
op = "diffuse"
[[step]]
op = "gradient"
[[step]]
op = "arithmetic"
multiply = 2
"""


@pytest.mark.parametrize("extension", ["ome.zarr", "nii.gz", "tif"])
def test_a_recipe_streams_between_formats(voxmill, tmp_path, image, device, extension):
    np.save(tmp_path / "in.npy", np.stack([[image, image[::-1]], [image // 2, image + 7]]))
    (tmp_path / "r.toml").write_text(RECIPE)
    source = f"in.{extension}"
    voxmill("convert", "in.npy", source)
    run = ("run", "r.toml", "--device", device, "--output-dir")
    voxmill(*run, "whole", "in.npy")
    voxmill(*run, "tiled", source, "--memory", "1600KiB", "--report", "r.json")
    (item,) = json.loads((tmp_path / "r.json").read_text())["items"]
    assert item["tiles"] > 3
    assert 0 < item["peak_memory"] <= 1600 * 1024
    voxmill("convert", f"tiled/{source}", "tiled.npy")
    assert distance(np.load(tmp_path / "tiled.npy"), np.load(tmp_path / "whole/in.npy")) < 1e-5
    assert "finished already" in voxmill(*run, "tiled", source, "--dry-run").stdout


def test_the_process_stays_within_a_quarter_of_the_data(tmp_path):
    np.lib.format.open_memmap(tmp_path / "large.npy", "w+", np.float32, (256, 512, 512))
    np.save(tmp_path / "small.npy", np.ones((4, 4, 4)))

    def peak_kib(name):
        call = ["voxmill", "gaussian", name, "out.npy", "--overwrite", "--dtype", "uint8"]
        peak = 0
        flags = ["--device", "cpu", "--memory", "64MiB"]
        with subprocess.Popen(call + flags, cwd=tmp_path) as job:
            while job.poll() is None:
                with open(f"/proc/{job.pid}/status") as status:
                    peak = max([peak, *map(int, re.findall(r"VmRSS:\s*(\d+)", status.read()))])
        assert job.returncode == 0
        return peak

    assert peak_kib("large.npy") - peak_kib("small.npy") < 64 * 1024
