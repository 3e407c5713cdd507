"""What a newcomer expects of the window."""

import shutil

import numpy as np
import pytest
from pictures import ball, save_on_grid

pytestmark = pytest.mark.skipif(not shutil.which("voxmill-gui"), reason="needs the viewer built")


@pytest.fixture
def noise(tmp_path):
    voxels = np.random.default_rng(3).integers(0, 256, (12, 20, 28), np.uint8)
    np.save(tmp_path / "noise.npy", voxels)
    return voxels


def named(user, start):
    return [name for name in user.state["widgets"] if name.startswith(start)]


@pytest.mark.parametrize("name", ["plain.nii", "plain.mha"])
def test_a_medical_file_that_says_little_is_upright_and_in_mm(start, tmp_path, name):
    nibabel = pytest.importorskip("nibabel")
    head = np.zeros((20, 20, 20), np.uint8)
    head[12:] = 200
    nibabel.save(nibabel.Nifti1Image(head.T, np.diag([2, 2, 2, 1])), tmp_path / "plain.nii")
    (tmp_path / "plain.mha").write_bytes(
        b"ObjectType = Image\nNDims = 3\nDimSize = 20 20 20\nElementSpacing = 2 2 2\n"
        b"ElementType = MET_UCHAR\nElementDataFile = LOCAL\n" + head.tobytes()
    )
    user = start(name)
    assert named(user, "Title") == [
        "Title 3D 3D",
        "Title XY Axial",
        "Title XZ Coronal",
        "Title YZ Sagittal",
    ]
    for pane in ("XZ", "YZ"):
        assert [user.colour(user.at(pane, 0.4, down))[0] for down in (0.25, 0.75)] == [255, 0]
    assert " mm (LPS)" in user.move(user.at("XY"))["cursor"]


def test_ct_windows_are_only_for_ct(start, tmp_path):
    body = (ball((10, 10, 10), 7) > 0.5).astype("f4") * 1050 - 1000
    np.save(tmp_path / "ct.npy", body)
    save_on_grid(tmp_path / "cells.nrrd", body[1:], 0.1)
    np.save(tmp_path / "signed.npy", np.random.default_rng(0).normal(0, 400, body.shape))
    user = start("ct.npy", "cells.nrrd", "signed.npy")
    for layer, is_ct in enumerate((True, False, False)):
        assert ("CT window" in user.click(f"Layer {layer}")["widgets"]) == is_ct


def test_steps_are_found_by_words_and_show_their_settings_when_folded(start, noise):
    user = start("noise.npy")
    user.click("Add step")
    assert user.enter("OTSU")["steps"][0]["op"] == "threshold"
    user.click("Add step")
    assert user.enter("gauss")["steps"][1]["op"] == "gaussian"
    user.fill("sigma", "2.5")
    user.click("Step 1")
    assert named(user, "Settings") == ["Settings sigma 2.5"]


def test_starting_values_give_way_and_tabs_keep_what_was_typed(start, noise):
    user = start("noise.npy")
    user.add_step("resample")
    step = user.fill("voxel-size", "2")["steps"][0]
    assert (step["arguments"], step["state"]) == ({"voxel-size": "2"}, "done")
    user.click("Remove 0")

    user.add_step("convolve")
    user.fill("sigma", "0.7")
    user.click("Kernel/Formula")
    user.fill("formula", "r < 2")
    assert user.click("Kernel/Shape")["steps"][0]["arguments"]["kernel"] == "gaussian:0.7"
    user.choose("shape", "Ball")
    assert user.choose("shape", "Gaussian")["steps"][0]["arguments"]["kernel"] == "gaussian:0.7"
    assert user.click("Kernel/Formula")["steps"][0]["arguments"]["kernel"] == "r < 2"


def test_a_kernel_that_changes_on_the_disk_is_read_again(start, tmp_path, noise):
    np.save(tmp_path / "psf.npy", np.array([[[0, 1.0, 0]]]))
    (tmp_path / "r.toml").write_text('version = 1\n[[step]]\nop = "convolve"\nkernel = "psf.npy"')
    user = start("noise.npy", "--recipe", "r.toml")
    point = user.at("XY", 0.4, 0.37)
    z, y, x = user.voxel_under(point)
    assert user.colour(point)[0] == noise[z, y, x]
    np.save(tmp_path / "psf.npy", np.array([[[1.0, 0, 0]]]))
    user.until(lambda _: user.colour(point)[0] == noise[z, y, x + 1], 20)


def test_a_wipe_shows_before_as_it_was_and_the_colour_bars_of_both(start, noise):
    user = start("noise.npy")
    left = user.at("XY", 0.3, 0.37)
    before = user.colour(left)
    user.add_step("resample")
    user.fill("affine", "1,0,0,0,0,-1,0,19,0,0,-1,27")
    assert user.colour(left) != before
    user.add_step("arithmetic")
    user.fill("multiply", "2")
    user.compare("Wipe")
    assert user.colour(left) == before
    assert named(user, "Colour bar") == ["Colour bar After 0 to 510", "Colour bar Before 0 to 255"]


def test_gvf_plots_and_a_faint_spectrum_shows(start, tmp_path, noise):
    np.save(tmp_path / "faint.npy", noise * 1e-6)
    user = start("faint.npy")
    user.add_step("power-spectrum")
    middle = (*user.at("XY", 0.35, 0.35), *user.at("XY", 0.65, 0.65))
    assert np.median(user.screen().crop(middle)) > 60
    user.click("Remove 0")
    user.add_step("gvf")
    red, _, blue = np.moveaxis(user.pixels("Convergence"), 2, 0)
    assert (blue > red + 100).any(axis=0).mean() > 0.4
