"""The tutorial's three whole jobs, by their recipes, on real volumes."""

import csv
import shutil
from pathlib import Path

import mrcfile
import numpy as np
import pytest
import SimpleITK
import tifffile
from scipy import ndimage

RECIPES = Path(__file__).resolve().parents[2] / "assets/recipes"


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def write_cells(path, nuclei, counts, seed):
    """Two real nuclei that touch. The second channel has spots in each, and one outside."""
    random = np.random.default_rng(seed)
    spots = np.zeros(nuclei.shape)
    for side, count in zip((1, -1), counts, strict=True):
        for i in range(count):
            spots[19 + i % 3, 80 + 11 * i, side * (32 + 6 * i)] = 1
    spots[20, 8, 8] = 1
    spots = random.poisson(50 + nuclei / 200 + 9000 * ndimage.gaussian_filter(spots, 1.15))
    metadata = {"axes": "ZCYX", "spacing": 0.3, "unit": "um"}
    stack = np.stack([nuclei, spots], 1).astype(np.uint16)
    tifffile.imwrite(path, stack, imagej=True, resolution=(1 / 0.13,) * 2, metadata=metadata)


def test_spots_are_counted_in_each_nucleus(voxmill, samples, tmp_path, device):
    one = tifffile.imread(samples / "tiff/widefield_nucleus_dapi.tif")
    nuclei = np.concatenate([one[..., :92], one[..., 91::-1]], 2)
    wanted = {"=cells, 1.tif": (6, 2), "cells 2.tif": (0, 5)}
    for seed, (name, counts) in enumerate(wanted.items()):
        write_cells(tmp_path / name, nuclei, counts, seed)
    call = ("run", RECIPES / "count-spots.toml", *wanted, "--output-dir=out", "--gather=all.csv")
    voxmill(*call, "--device", device)
    objects, counts = (rows_of(tmp_path / f"all_{name}.csv") for name in ("nuclei", "counts"))
    assert [row["file"] for row in objects] == ["'=cells, 1.tif"] * 2 + ["cells 2.tif"] * 2
    found = {(row["file"], row["label"]): int(row["spots"]) for row in counts}
    objects.sort(key=lambda row: (row["file"], float(row["x"])))
    assert [found[row["file"], row["label"]] for row in objects] == [6, 2, 0, 5]
    assert len(rows_of(tmp_path / "all.csv")) == 15


def test_a_gathered_table_grows_and_loses_nothing(voxmill, tmp_path):
    (tmp_path / "r.toml").write_text(
        'version = 1\n[[step]]\nop = "measure"\nintensity = "@input"\n'
    )
    np.save(tmp_path / "a.npy", [[[0, 1, 2]]])
    np.save(tmp_path / "b.npy", [[[[0, 3]]], [[[0, 0]]]])
    np.save(tmp_path / "empty.npy", [[[0]]])
    np.save(tmp_path / "bad.npy", [[[0.5]]])

    def run(*names, status=0):
        return voxmill(
            "run", "r.toml", *names, "--output-dir=out", "--gather=all.csv", status=status
        )

    run("a.npy", "empty.npy")
    run("a.npy", "empty.npy")
    assert [row["label"] for row in rows_of(tmp_path / "all.csv")] == ["1", "2"]
    assert "--overwrite" in run("b.npy", status=1).stderr
    assert (
        "lacks the files that failed"
        in run("a.npy", "bad.npy", "b.npy", "--overwrite", status=1).stderr
    )
    rows = rows_of(tmp_path / "all.csv")
    assert [(row["file"], row["mean"], row["mean_0"]) for row in rows] == [
        ("a.npy", "1", ""), ("a.npy", "2", ""), ("b.npy", "", "3"),
    ]  # fmt: skip
    (tmp_path / "r.toml").write_text('version = 1\n[[step]]\nop = "gaussian"\n')
    assert "saves none" in run("a.npy", status=2).stderr


def test_a_follow_up_shows_only_what_has_changed(voxmill, samples, tmp_path, device):
    baseline = SimpleITK.ReadImage(samples / "nifti/mri_t1_head.nii.gz", SimpleITK.sitkFloat32)
    baseline = SimpleITK.SmoothingRecursiveGaussian(baseline, 2.5)
    SimpleITK.WriteImage(baseline, tmp_path / "baseline.nii.gz")
    z, y, x = np.indices(baseline.GetSize()[::-1])
    lesion = 80 * np.exp(-((z - 30) ** 2 + (y - 60) ** 2 + (x - 50) ** 2) / 18)
    later = SimpleITK.GetImageFromArray(SimpleITK.GetArrayFromImage(baseline) + lesion)
    later.CopyInformation(baseline)
    middle = baseline.TransformIndexToPhysicalPoint((64, 64, 31))
    moved = SimpleITK.Euler3DTransform(middle, 0.15, -0.1, 0.2, (9, -14, 6))
    later = SimpleITK.Resample(later, moved, SimpleITK.sitkBSpline)[:, :, 9:52]
    SimpleITK.WriteImage(later, tmp_path / "later.nii.gz")
    shutil.copy(RECIPES / "show-change.toml", tmp_path)
    voxmill("run", "show-change.toml", "later.nii.gz", "--output-dir=out", "--device", device)
    change = SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(tmp_path / "out/later.nii.gz"))
    assert np.unravel_index(change.argmax(), change.shape) == (30, 60, 50)
    assert np.percentile(abs(change - lesion), 99.9) < 8
    assert float(rows_of(tmp_path / "out/later_match.csv")[0]["match"]) > 0.9


def test_a_map_is_sharpened_to_its_fsc(voxmill, samples, tmp_path, device):
    truth = mrcfile.read(samples / "mrc/cryoem_beta_galactosidase.mrc")
    for seed in (1, 2):
        half = ndimage.gaussian_filter(truth, 0.7) + np.random.default_rng(seed).normal(
            0, 3e-4, truth.shape
        )
        mrcfile.write(tmp_path / f"half{seed}.mrc", half.astype("f4"), voxel_size=3.54)
    shutil.copy(RECIPES / "sharpen-map.toml", tmp_path)
    said = voxmill("run", "sharpen-map.toml", "half1.mrc", "--output-dir=out", "--device", device)
    assert "--b-factor -" in said.stderr
    curve = rows_of(tmp_path / "out/half1_fsc.csv")
    assert float(curve[5]["correlation"]) > 0.99
    assert float(curve[-1]["frequency"]) == pytest.approx(1 / 7.08)
    resolution = float(rows_of(tmp_path / "out/half1_resolution.csv")[0]["resolution"])
    assert (
        f"Resolution at 0.143: {resolution:.4g} angstrom"
        in voxmill("fsc", "half1.mrc", "--other=half2.mrc").stdout
    )

    def detail(volume):
        return (volume - ndimage.gaussian_filter(volume, 1)).std() / volume.std()

    sharp, blurred = (mrcfile.read(tmp_path / name) for name in ("out/half1.mrc", "half1.mrc"))
    assert detail(sharp) > 1.5 * detail(blurred)
    assert np.corrcoef(sharp.ravel(), truth.ravel())[0, 1] > 0.7


def test_real_beads_are_found_and_their_resolution_is_the_microscopes(voxmill, samples, tmp_path):
    beads = samples / "tiff/confocal_beads.tif"
    voxmill("spots", beads, "spots.csv", "--sigma=0.3,0.1,0.1um", "--threshold=30")
    assert len(rows_of(tmp_path / "spots.csv")) == 4
    voxmill("resolution", beads, "resolution.csv")
    (found,) = rows_of(tmp_path / "resolution.csv")
    assert 0.06 < float(found["across"]) < 0.25 < float(found["along_z"]) < 1
