"""An output is the old one or the new, whole and with its record, whatever happens meanwhile."""

import itertools
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

FORMATS = "tif ome.tif npy raw mrc nii nii.gz nrrd nhdr mha mhd ome.zarr h5"
DISKS = {
    "local": "",
    "network": "renameat2 tmpfile",
    "fat": "renameat2 tmpfile symlink link",
}
SAVING = 'save = "first.nhdr"\n[[step]]\nop = "gaussian"\n'


def recipe(folder, addend, more=""):
    text = f'version = 1\n[[step]]\nop = "arithmetic"\nadd = {addend}\n{more}'
    (folder / "r.toml").write_text(text)


def visible(folder):
    """The bytes that any program would find there."""
    found = {}
    for parent, folders, files in os.walk(folder, followlinks=True):
        if Path(parent) == folder:
            folders[:] = [name for name in folders if not name.startswith(".")]
            files = [name for name in files if not name.startswith(".")]
        for path in (Path(parent, name) for name in files):
            if path.exists():
                found[str(path.relative_to(folder))] = path.read_bytes()
    return found


def is_tidy(folder):
    return not any(path.name.startswith(".") or path.is_symlink() for path in folder.iterdir())


@pytest.fixture
def folder(tmp_path):
    np.save(tmp_path / "a.npy", np.random.default_rng(1).random((2, 3, 4, 5), np.float32))
    return tmp_path


def each_fault(folder, call, fault, lacks=""):
    """Runs the call on a copy of `before` with a fault at each call in turn. Yields its status."""
    shim = Path(shutil.which("voxmill")).resolve().parents[1] / "lib/voxmill-faults.so"
    if not shim.exists():
        pytest.skip("needs the target voxmill-faults")
    for count in itertools.count(1):
        shutil.rmtree(folder / "out", ignore_errors=True)
        shutil.copytree(folder / "before", folder / "out", symlinks=True)
        faults = {"LD_PRELOAD": str(shim), f"FAULT_{fault}_AT": str(count), "FAULT_LACKS": lacks}
        done = subprocess.run(
            ["voxmill", *call], cwd=folder, env=os.environ | faults, capture_output=True, text=True
        )
        if "fault\n" not in done.stderr:
            assert done.returncode == 0, done.stderr
            assert not any(path.is_symlink() for path in (folder / "out").iterdir())
            assert count > 5
            return
        assert done.returncode in ((-signal.SIGKILL,) if fault == "KILL" else (0, 1)), done.stderr
        yield done.returncode


def old_and_new(voxmill, folder, call, more=""):
    recipe(folder, 1, more)
    voxmill(*call)
    shutil.copytree(folder / "out", folder / "before")
    recipe(folder, 2, more)
    voxmill(*call)
    return visible(folder / "before"), visible(folder / "out")


def run_call(extension, device="cpu"):
    flags = f"--output-dir out --overwrite --quiet --format {extension} --device {device}"
    return ["run", "r.toml", "a.npy", *flags.split()]


@pytest.mark.parametrize("fault", ["KILL", "FAIL"])
@pytest.mark.parametrize(
    ("extension", "more", "device"),
    [
        *((extension, "", "cpu") for extension in FORMATS.split()),
        pytest.param("mhd", SAVING, "cpu", id="saved-steps"),
        pytest.param("csv", '[[step]]\nop = "compare"\nreference = "@input"\n', "cpu", id="table"),
        pytest.param("nhdr", "", "cpu,cpu", id="team"),
        pytest.param("ome.zarr", "", "cpu,cpu", id="team-zarr"),
    ],
)
def test_a_fault_at_any_call_leaves_the_old_or_the_new(
    voxmill, folder, extension, more, device, fault
):
    if extension == "mrc":
        np.save(folder / "a.npy", np.load(folder / "a.npy")[0])
    call = run_call(extension, device)
    old, new = old_and_new(voxmill, folder, call, more)
    seen = set()
    for status in each_fault(folder, call, fault):
        now = visible(folder / "out")
        assert now == new or (now == old and status != 0)
        seen.add(now == new)
        if is_tidy(folder / "out"):
            continue
        voxmill(*call)
        assert visible(folder / "out") == new
        assert is_tidy(folder / "out")
    assert seen == {False, True}


@pytest.mark.parametrize("disk", ["network", "fat"])
@pytest.mark.parametrize("extension", ["nhdr", "ome.zarr"])
def test_a_plainer_disk_never_mixes_them_and_gets_them_back(voxmill, folder, extension, disk):
    call = run_call(extension)
    old, new = old_and_new(voxmill, folder, call)
    refused = [word for word in call if word != "--overwrite"]
    for _ in each_fault(folder, call, "KILL", DISKS[disk]):
        now = visible(folder / "out")
        if disk == "network" and extension == "nhdr":
            assert now in (old, new)
        assert now.items() <= old.items() or now.items() <= new.items()
        subprocess.run(["voxmill", *refused], cwd=folder, capture_output=True)
        assert visible(folder / "out") in (old, new)
        assert is_tidy(folder / "out")


@pytest.mark.parametrize("disk", DISKS)
def test_a_first_result_appears_last_and_a_rerun_needs_no_overwrite(voxmill, folder, disk):
    call = [word for word in run_call("mhd") if word != "--overwrite"]
    recipe(folder, 1)
    voxmill(*call)
    whole = visible(folder / "out")
    (folder / "before").mkdir()
    for _ in each_fault(folder, call, "KILL", DISKS[disk]):
        assert visible(folder / "out") == whole or not (folder / "out/a.mhd").exists()
        voxmill(*call)
        assert visible(folder / "out") == whole
        assert is_tidy(folder / "out")


def test_a_kill_while_clearing_up_after_a_kill_does_no_harm(voxmill, folder):
    call = run_call("nhdr")
    old, new = old_and_new(voxmill, folder, call)
    for _ in each_fault(folder, call, "KILL"):
        if sum(path.is_symlink() for path in (folder / "out").iterdir()) == 3:
            break
    shutil.rmtree(folder / "before")
    (folder / "out").rename(folder / "before")
    # Another name of the same commit is enough to settle it.
    other = ["convert", "a.npy", "out/a.nhdr.raw", "--overwrite", "--quiet"]
    for _ in each_fault(folder, other, "KILL"):
        now = visible(folder / "out")
        assert now["a.nhdr.voxmill.json"] == old["a.nhdr.voxmill.json"]
    for _ in each_fault(folder, call, "KILL"):
        assert visible(folder / "out") in (old, new)


def test_an_operation_takes_the_old_record_away_with_the_old_result(voxmill, folder):
    old, _ = old_and_new(voxmill, folder, run_call("nhdr"))
    call = ["gaussian", "a.npy", "out/a.nhdr", "--overwrite", "--device", "cpu"]
    voxmill(*call)
    new = visible(folder / "out")
    assert set(new) == {"a.nhdr", "a.nhdr.raw"}
    for _ in each_fault(folder, call, "KILL"):
        assert visible(folder / "out") in (old, new)


@pytest.mark.parametrize("extension", ["tif", "nii.gz", "nhdr", "ome.zarr"])
def test_a_disk_that_is_really_full_keeps_the_old_result(voxmill, folder, extension):
    np.save(folder / "a.npy", np.random.default_rng(1).random((8, 32, 32), np.float32))
    call = run_call(extension)
    old, new = old_and_new(voxmill, folder, call)
    # A disk of its own, with more room each time: first in bytes, and then in files.
    script = f"""
        for room in size={{4..100..4}}k nr_inodes={{1..32}}; do
          mount -t tmpfs -o $room none out || exit 77
          if cp -r before/. out 2>/dev/null; then
            voxmill {" ".join(call)} 2>>said
            cp -a out "after-$?-$room"
          fi
          umount out
        done"""
    done = subprocess.run(["unshare", "-rm", "bash", "-c", script], cwd=folder)
    if done.returncode != 0:
        pytest.skip("needs leave to mount a small disk in a namespace of its own")
    for status, wanted in enumerate([new, old]):
        copies = list(folder.glob(f"after-{status}-*"))
        assert copies
        assert all(visible(copy) == wanted and is_tidy(copy) for copy in copies)
    assert len(list(folder.glob("after-[!01]*"))) == 0
    assert "the disk is full" in (folder / "said").read_text()


@pytest.mark.parametrize("device", ["cpu", "cpu,cpu"])
def test_a_rival_run_is_refused_until_the_first_has_died(voxmill, folder, device):
    (folder / "slow.toml").write_text(
        'version = 1\n[[step]]\nop = "diffuse"\niterations = 2000000000\n'
    )
    recipe(folder, 1)
    call = run_call("npy", device)
    with subprocess.Popen(["voxmill", "run", "slow.toml", *call[2:]], cwd=folder) as first:
        try:
            while not (folder / "out/.a.npy.voxmill-lock").exists():
                assert first.poll() is None
                time.sleep(0.005)
            time.sleep(0.1)
            assert "another run is writing" in voxmill(*call, status=1).stderr
            assert "another run" in voxmill("convert", "a.npy", "out/../out/a.npy", status=1).stderr
        finally:
            first.kill()
    voxmill(*call)
    assert np.array_equal(np.load(folder / "out/a.npy"), np.load(folder / "a.npy") + 1)
    assert is_tidy(folder / "out")


def test_without_locks_the_lock_file_itself_keeps_rivals_out(voxmill, folder):
    shim = Path(shutil.which("voxmill")).resolve().parents[1] / "lib/voxmill-faults.so"
    plain = os.environ | {"LD_PRELOAD": str(shim), "FAULT_LACKS": "locks"}
    voxmill("convert", "a.npy", "b.npy", env=plain)
    (folder / ".c.npy.voxmill-lock").touch()
    assert "If none is, delete" in voxmill("convert", "a.npy", "c.npy", env=plain, status=1).stderr


def test_many_rivals_leave_one_whole_result(folder):
    calls = [
        f"voxmill arithmetic a.npy b.nhdr --add {number} --overwrite --record --device cpu"
        for number in range(12)
    ]
    runs = [subprocess.Popen(call.split(), cwd=folder, stderr=subprocess.DEVNULL) for call in calls]
    assert 0 in [run.wait() for run in runs]
    shown = subprocess.run(
        ["voxmill", "info", "b.nhdr"], cwd=folder, capture_output=True, text=True
    )
    assert "add = " in shown.stdout
    assert not shown.stderr
    assert is_tidy(folder)
