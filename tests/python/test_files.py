"""Volumes with their geometry, files, recipes and PSFs."""

import dataclasses
import os
import pickle

import numpy as np
import pytest
import tifffile
import voxmill
from scipy import ndimage

RECIPE = 'version = 1\n[[step]]\nop = "median"\n[[step]]\nop = "gaussian"\nsigma = 1.5\n'


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "recipe.toml").write_text(RECIPE)


def geometry(volume):
    return vars(dataclasses.replace(volume, data=None))


@pytest.fixture
def placed(stack):
    return voxmill.Volume(
        np.stack([stack, -stack]),
        spacing=(2, 0.5, 0.25),
        unit="mm",
        origin=(1, 2, 3),
        directions=((0, 1, 0), (0, 0, -1), (-1, 0, 0)),
        channel_names=("DAPI", "α & <b>"),  # noqa: RUF001
    )


def test_a_volume_keeps_its_geometry_through_files_and_operations(placed, device, assert_close):
    voxmill.write("placed.nrrd", placed)
    read = voxmill.read("placed.nrrd")
    assert geometry(read) == geometry(placed)
    smooth = voxmill.gaussian(read, sigma="1mm", device=device)
    assert geometry(smooth) == geometry(placed)
    assert_close(smooth, ndimage.gaussian_filter(placed.data.astype(float), (0, 0.5, 2, 4)))
    assert voxmill.crop(read, start=(1, 0, 4), device=device).origin == (0, 4, 3)
    assert geometry(pickle.loads(pickle.dumps(smooth))) == geometry(placed)


def test_a_volume_as_out_gets_the_results_geometry(placed):
    out = voxmill.Volume(np.empty((2, 1, 14, 23)))
    assert voxmill.project(placed, out=out) is out
    assert out.spacing == (18, 0.5, 0.25)


@pytest.mark.parametrize(
    "wrong", [{"spacing": (1, 0, 1)}, {"spacing": (1, 1)}, {"channel_names": ("a",)}, {"unit": 1}]
)
def test_a_geometry_that_cannot_be_is_refused(placed, wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        voxmill.gaussian(dataclasses.replace(placed, **wrong))


@pytest.mark.parametrize("name", ["a.tif", "a.nii.gz", "a.ome.zarr", "a.mha", "a.mrc", "a.npy"])
@pytest.mark.parametrize("dtype", [None, "float32"])
def test_any_layout_is_written(name, dtype, stack):
    source = np.asfortranarray(stack.astype(np.int16))[::-1, :, ::-2]
    voxmill.write(name, source, dtype=dtype)
    read = voxmill.read(name)
    assert read.dtype == (dtype or "int16")
    np.testing.assert_array_equal(read, source)


def test_reading_takes_the_reading_flags(stack):
    tifffile.imwrite("pages.tif", stack, photometric="minisblack")
    volume = voxmill.read("pages.tif", axes="tyx", spacing="0.5um")
    assert (volume.shape, volume.unit) == ((9, 1, 1, 14, 23), "um")
    stack.tofile("bare.bin")
    bare = voxmill.read("bare.bin", raw_dtype=np.float32, shape=stack.shape)
    np.testing.assert_array_equal(bare, stack)
    assert bare.data.flags.writeable


def test_files_fail_as_python_expects(stack):
    with pytest.raises(FileNotFoundError):
        voxmill.read("absent.tif")
    odd = os.fsdecode(b"caf\xe9 --x.npy")
    voxmill.write(odd, stack)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        voxmill.write(odd, stack)
    voxmill.write(odd, stack + 1, overwrite=True)
    os.truncate(odd, 500)
    with pytest.raises(voxmill.Error, match=odd):
        voxmill.read(odd)


def test_a_recipe_runs_on_an_array(stack, device):
    wanted = voxmill.gaussian(voxmill.median(stack, device=device), sigma=1.5, device=device)
    np.testing.assert_array_equal(voxmill.run("recipe.toml", stack, device=device), wanted)


def test_a_recipe_runs_on_files_and_names_those_that_fail(stack, tmp_path):
    np.save("-a.npy", stack)
    report = voxmill.run("recipe.toml", "-a.npy", output_dir="--results", dtype=np.float64)
    assert [item["outcome"] for item in report["items"]] == ["done"]
    np.testing.assert_array_equal(np.load("--results/-a.npy"), voxmill.run("recipe.toml", stack))
    (tmp_path / "b.npy").write_text("junk")
    with pytest.raises(voxmill.BatchError, match=r"b\.npy") as caught:
        voxmill.run("recipe.toml", ["-a.npy", "b.npy"], output_dir="--results", dtype="float64")
    assert [item["outcome"] for item in caught.value.report["items"]] == ["skipped", "failed"]


def test_a_recipes_mistake_names_its_line(stack, tmp_path):
    (tmp_path / "recipe.toml").write_text(RECIPE.replace("sigma", "sigm"))
    with pytest.raises(ValueError, match="line 6"):
        voxmill.run("recipe.toml", stack)
    with pytest.raises(ValueError, match="line 6"):
        voxmill.run("recipe.toml", "a.npy", output_dir="results")


def test_psfs_come_from_optics_and_from_beads():
    optics = {"na": 1.2, "wavelength": 520, "immersion_index": 1.333, "model": "gaussian"}
    psf = voxmill.psf(spacing="0.2,0.05,0.05um", **optics)
    assert psf.spacing == (0.2, 0.05, 0.05) and psf.data.sum() == pytest.approx(1)
    beads = np.zeros((41, 81, 81))
    beads[20, 40, 40] = 1e5
    image = voxmill.convolve(beads, kernel=psf) + 100
    found = voxmill.prepare_psf(image, psf_size=psf.shape)
    np.testing.assert_allclose(found, psf, atol=0.01 * psf.data.max())


def test_the_viewer_says_why_it_cannot_open(stack, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    with pytest.raises(voxmill.Error, match="no display"):
        voxmill.view(stack)
