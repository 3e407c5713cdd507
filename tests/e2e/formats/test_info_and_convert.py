"""What the file commands do whatever the format."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest


def test_info_reads_well(files, voxmill):
    voxels = np.arange(48, dtype="float32").reshape(2, 2, 3, 4)
    voxels[1, 1, 2, 3] = np.nan
    files.write("a.tif", voxels, "--spacing", "0.3,0.1,0.1um")
    assert voxmill("info", "a.tif").stdout.splitlines() == [
        "format      tiff, with axes zcyx",
        "shape       2 x 3 x 4 (z, y, x), 2 channels",
        "dtype       float32, 192 B in memory",
        "spacing     0.3 x 0.1 x 0.1 um",
        "values      min 0, max 46, mean 23; 1 NaN or infinite",
        "channel 0   min 0, max 23, mean 11.5",
        "channel 1   min 24, max 46, mean 35; 1 NaN or infinite",
    ]


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "f2", "f4", "f8"])
def test_statistics_of_long_rows(files, dtype):
    voxels = files.noise((2, 70003), dtype)
    voxels[0] = voxels.max()
    np.save("a.npy", voxels)
    info = files.info("a.npy")
    assert (info["min"], info["max"]) == (float(voxels.min()), float(voxels.max()))
    assert info["mean"] == pytest.approx(voxels.mean(dtype="f8"), rel=1e-10)


@pytest.mark.parametrize("call", ["info a.npy", "convert a.npy a.nii.gz --dtype uint8"])
def test_the_volume_is_never_held_whole(tmp_path, call):
    voxels = np.lib.format.open_memmap(tmp_path / "a.npy", "w+", "uint16", (200, 1000, 1000))
    # A child's peak starts at its parent's, hence a small parent. Pieces grow with the cores.
    parent = textwrap.dedent("""
        import os, resource, subprocess, sys
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
        subprocess.run(["voxmill", *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL)
        print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
    """)
    peak = subprocess.check_output([sys.executable, "-c", parent, *call.split()], cwd=tmp_path)
    assert int(peak) < voxels.nbytes


def test_integers_are_rounded_and_clipped(files):
    voxels = np.array([-0.6, 0.4, 65535.4, 70000, np.inf])
    assert "3 voxels were outside" in files.write("a.tif", voxels, "--dtype", "uint16")
    files.holds("a.tif", np.array([0, 0, 65535, 65535, 65535], "uint16"))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_nan_needs_a_value_to_become_an_integer(files, voxmill, dtype):
    voxels = np.array([1, np.nan, -np.inf], dtype)
    np.save("a.npy", voxels)
    files.holds("a.npy", voxels)
    refusal = voxmill("convert", "a.npy", "b.tif", "--dtype", "uint8", status=1)
    assert "--replace-nan" in refusal.stderr
    assert not Path("b.tif").exists()
    files.holds("a.npy", np.array([1, 9, 9], "uint8"), "--dtype", "uint8", "--replace-nan", 9)
    files.holds("a.npy", np.array([1, -2.5, -2.5], dtype), "--replace-nan", -2.5)


def test_axes_and_spacing_correct_a_file(files, voxmill):
    voxels = files.noise((2, 3, 4, 5))
    files.write("A B.NRRD", voxels, "--spacing", "3,2,1mm")
    np.save("a.npy", voxels)
    files.holds("a.npy", np.moveaxis(voxels, -1, 0), "--axes", "zyxc")
    files.holds("a.npy", voxels[:, None], "--axes", "TZYX")
    files.refuses("a.npy", "c=2", flags=["--axes", "zyx"], status=2)
    voxmill("info", "a.npy", "--axes", "zzyx", status=2)
    for spacing, expected in [
        ("5", ([5, 5, 5], "mm")),
        ("1um,200nm,100nm", ([1e3, 200, 100], "nm")),
    ]:
        info = files.info("A B.NRRD", "--spacing", spacing)
        assert (info["spacing"], info["unit"]) == expected


def test_what_is_no_volume_is_refused(files, voxmill):
    Path("empty.tif").touch()
    Path("notes.txt").write_text("words")
    os.mkdir("folder")
    os.mkfifo("pipe.nii")
    files.refuses("empty.tif", "empty")
    files.refuses("notes.txt", "NIfTI", "--raw-dtype")
    files.refuses("folder", "holds no")
    files.refuses("pipe.nii", "not a regular file")
    files.refuses("absent.mrc", "no such file")
    assert ".ome.zarr" in voxmill("convert", "notes.txt", "a.dcm", status=2).stderr
