"""Batches: records, resuming and reports."""

import json
import random
import resource
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

BLUR = """version = 1
[[step]]
op = "convolve"
kernel = "kernel.npy"
boundary = "wrap"
[[step]]
op = "gaussian"
sigma = 1.5
"""
NAMES = [f"{letter}.npy" for letter in "abcdef"]
RUN = ("run", "r.toml", *NAMES, "--output-dir", "out", "--report", "report.json")
EXAMPLES = Path(__file__).parents[2] / "assets/recipes"


@pytest.fixture
def folder(tmp_path):
    values = np.random.default_rng(1)
    (tmp_path / "r.toml").write_text(BLUR)
    np.save(tmp_path / "kernel.npy", values.random((3, 2, 5), np.float32))
    for name in NAMES:
        np.save(tmp_path / name, values.integers(0, 999, (9, 30, 41), np.uint16))
    return tmp_path


def items(folder):
    return json.loads((folder / "report.json").read_text())["items"]


def outcomes(folder):
    return [item["outcome"] for item in items(folder)]


def checksum(values):
    """As docs/batch.md defines it."""
    places = np.arange(1, values.size + 1, dtype=np.uint64)
    z = values.astype(np.float64).ravel().view(np.uint64) + places * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> 27)) * np.uint64(0x94D049BB133111EB)
    return f"{(z ^ (z >> 31)).sum():016x}"


@pytest.mark.parametrize("memory", ["1GiB", "200KiB"])
def test_info_shows_how_an_output_was_made(voxmill, folder, memory):
    voxmill(*RUN, "--format", "tif", "--memory", memory, "--device", "cpu")
    record = json.loads(voxmill("info", "out/b.tif", "--json").stdout)["record"]
    assert record["program"] == voxmill("--version").stdout.strip()
    assert 'boundary = "reflect"' in record["recipe"]
    assert record["input"]["checksum"] == checksum(np.load(folder / "b.npy"))
    assert record["files"][0]["checksum"] == checksum(np.load(folder / "kernel.npy"))
    assert "sigma = 1.5" in voxmill("info", "out/b.tif").stdout

    shutil.copy(folder / "out/a.tif", folder / "out/b.tif")
    replaced = voxmill("info", "out/b.tif")
    assert "sigma" not in replaced.stdout
    assert "other voxels" in replaced.stderr


def test_an_output_can_be_replayed(voxmill, folder):
    voxmill(*RUN, "--dtype", "uint16", "--spacing", "2,1,1um", "--format", "nrrd")
    (folder / "r.toml").unlink()
    assert "warning" not in voxmill("run", "out/c.nrrd", "--output-dir", "again").stderr
    assert (folder / "again/c.nrrd").read_bytes() == (folder / "out/c.nrrd").read_bytes()
    shutil.copy(folder / "a.npy", folder / "c.npy")
    said = voxmill("run", "out/c.nrrd.voxmill.json", "--output-dir", "changed").stderr
    assert "'c.npy' has changed" in said


@pytest.mark.parametrize(
    "step",
    [
        'op = "deconvolve"\npsf = "kernel.npy"\niterations = 2',
        'op = "deconvolve"\nna = 1.2\nwavelength = 510\nimmersion-index = 1.33\niterations = 2',
        'op = "convolve"\nkernel = "exp(-r)"\nnormalize = true',
        'op = "resample"\nisotropic = true',
        'op = "crop"\nsize = [2, 3, 4]',
        'op = "diffuse"',
    ],
)
def test_filling_in_defaults_changes_nothing(voxmill, folder, step):
    (folder / "r.toml").write_text(f"version = 1\n[[step]]\n{step}\n")
    voxmill("run", "r.toml", "a.npy", "--output-dir", "out", "--spacing", "0.4,0.2,0.2um")
    voxmill("run", "out/a.npy", "--output-dir", "again")
    assert (folder / "again/a.npy").read_bytes() == (folder / "out/a.npy").read_bytes()


def test_a_bad_file_is_named_and_the_rest_go_on(voxmill, folder, device):
    good = (folder / "b.npy").read_bytes()
    (folder / "b.npy").write_bytes(good[:500])
    np.save(folder / "d.npy", np.full((4, 5, 6), np.nan))
    said = voxmill(*RUN, "--device", device, status=1).stderr
    assert "b.npy" in said
    assert "d.npy: " in said
    assert outcomes(folder) == ["done", "failed", "done", "failed", "done", "done"]
    assert "--replace-nan" in items(folder)[3]["error"]
    assert set(items(folder)[0]["seconds"]) == {"read", "compute", "write"}
    assert not list((folder / "out").glob("[bd].*"))

    for name in "bd":
        (folder / f"{name}.npy").write_bytes(good)
    voxmill(*RUN, "--device", device)
    assert outcomes(folder) == ["skipped", "done", "skipped", "done", "skipped", "skipped"]


@pytest.mark.parametrize(
    ("path", "change", "why", "redone"),
    [
        ("a.npy", lambda old: old[:-1] + b"\1", "another input", 1),
        ("out/a.npy", lambda old: old[:-1] + b"\1", "has changed", 1),
        ("kernel.npy", lambda old: old[:-1] + b"\1", "another recipe", 6),
        ("r.toml", lambda old: old.replace(b"1.5", b"1.6"), "another recipe", 6),
    ],
)
def test_only_the_same_work_is_skipped(voxmill, folder, path, change, why, redone):
    voxmill(*RUN)
    (folder / path).write_bytes(change((folder / path).read_bytes()))
    assert why in voxmill(*RUN, status=1).stderr
    voxmill(*RUN, "--overwrite")
    assert outcomes(folder).count("done") == redone


@pytest.mark.parametrize("extension", ["mhd", "raw", "mrc", "ome.tif", "nii.gz", "ome.zarr"])
def test_every_kind_of_output_is_known_again(voxmill, folder, extension):
    for expected in ("done", "skipped"):
        voxmill(*RUN, "--format", extension, "--dtype", "uint8")
        assert set(outcomes(folder)) == {expected}


@pytest.mark.parametrize(
    ("flags", "hint"),
    [
        (("--output-dir", ".", "--overwrite"), "would replace"),
        (("--output-dir", "out", "--format", "tiif"), "Did you mean"),
        (("--output-dir", "out", "--report", "a.npy", "--overwrite"), "of its own"),
        (("--output-dir", "out", "--device", "cpu,gpu"), "cuda:N"),
    ],
)
def test_a_harmful_call_is_refused(voxmill, folder, flags, hint):
    assert hint in voxmill("run", "r.toml", "a.npy", *flags, status=2).stderr


def test_a_dry_run_foretells_the_run_and_writes_nothing(voxmill, folder, device):
    np.save(folder / "a.npy", np.ones((40, 50, 128), np.uint8))
    flags = ("--memory", "2MiB", "--device", device)
    before = set(folder.iterdir())
    text = voxmill(*RUN, *flags, "--dry-run").stdout.split("b.npy")[0]
    assert set(folder.iterdir()) == before
    voxmill(*RUN, *flags)
    first = items(folder)[0]
    assert "40 x 50 x 128" in text
    assert f"{first['tiles']} tiles" in text
    assert "at the peak" in text


@pytest.mark.parametrize("extension", ["npy", "mhd", "ome.zarr"])
def test_a_killed_run_leaves_nothing_partial_and_resumes(voxmill, folder, extension):
    call = [*RUN, "--format", extension, "--device", "cpu", "--quiet"]
    start = time.monotonic()
    voxmill(*call)
    duration = time.monotonic() - start
    right = (folder / "out").rename(folder / "right")
    moments = random.Random(5)

    def contents(path):
        files = sorted(path.rglob("*")) if path.is_dir() else [path]
        return [file.read_bytes() for file in files if file.is_file()]

    for _ in range(12):
        with subprocess.Popen(["voxmill", *call], cwd=folder) as job:
            time.sleep(moments.uniform(0, duration * 0.8))
            job.kill()
        for path in folder.glob("out/[!.]*"):
            assert contents(path) == contents(right / path.name)
    voxmill(*call)
    for path in right.iterdir():
        assert contents(folder / "out" / path.name) == contents(path)


def test_a_full_disk_fails_only_what_does_not_fit(voxmill, folder):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    np.save(folder / "c.npy", np.ones((30, 30, 41), np.uint8))
    assert "c.npy" in voxmill(*RUN, status=1, preexec_fn=limit).stderr
    assert outcomes(folder).count("done") == 5
    assert not list((folder / "out").glob("c.*"))
    voxmill(*RUN)
    assert outcomes(folder).count("skipped") == 5


def test_the_example_recipes_run(voxmill, folder):
    whole_jobs = {"count-spots", "sharpen-map", "show-change"}  # test_jobs.py has these
    recipes = [path for path in sorted(EXAMPLES.glob("*.toml")) if path.stem not in whole_jobs]
    assert recipes
    for recipe in recipes:
        voxmill("run", recipe, "a.npy", "--output-dir", recipe.stem, "--spacing", "0.3,0.1,0.1um")
        assert np.isfinite(np.load(folder / recipe.stem / "a.npy")).all()
