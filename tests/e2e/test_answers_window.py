"""Tables, curves and alignments in the real window."""

import csv
import shutil

import numpy as np
import pytest
import SimpleITK
from scipy import ndimage

pytestmark = pytest.mark.skipif(not shutil.which("voxmill-gui"), reason="needs the viewer built")


def add(user, name):
    user.click("Add step")
    return user.click(f"Add/{name}")


def save(user, button, name):
    user.click(button)
    return user.enter(name)


def test_a_table_is_sorted_and_a_click_goes_to_the_object(start, tmp_path, device):
    image = np.zeros((20, 40, 50), np.float32)
    for (z, y, x), reach in {(4, 30, 8): 2, (9, 7, 41): 3, (16, 20, 25): 1}.items():
        image[z - reach : z + reach + 1, y - reach : y + reach + 1, x - reach : x + reach + 1] = 90
    np.save(tmp_path / "cells.npy", image)
    user = start("cells.npy", "--spacing", "2,1,0.5um", "--device", device)
    for name in ("threshold", "label", "measure"):
        state = add(user, name)
    assert [row["voxels"] for row in state["steps"][2]["table"]] == [125, 343, 27]
    assert user.click(user.at("Row 0", 0.1))["crosshair"] == [4, 30, 8]
    for wanted in ([16, 20, 25], [9, 7, 41]):
        user.move(user.at("Column/voxels"))  # a header answers once it has been pointed at
        user.click("Column/voxels")
        assert user.click(user.at("Row 0", 0.1))["crosshair"] == wanted
    save(user, "Save table", "shown.csv")
    save(user, "Save result", "all.csv")
    assert (tmp_path / "shown.csv").read_text() == (tmp_path / "all.csv").read_text()
    with (tmp_path / "all.csv").open() as file:
        assert [row["volume"] for row in csv.DictReader(file)] == ["125", "343", "27"]


def test_a_registration_converges_over_the_fixed_volume(start, tmp_path, device):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(40, 60, 60)), 3)
    fixed = np.pad(ndimage.gaussian_filter(1.0 * (noise > 0), 1), 10)
    np.save(tmp_path / "fixed.npy", fixed)
    np.save(tmp_path / "moving.npy", np.roll(fixed, (2, -4, 5), (0, 1, 2)))
    user = start("moving.npy", "--device", device)
    add(user, "register")
    assert user.fill("fixed", "fixed.npy")["steps"][0]["state"] == "done"
    assert "Plot match" in user.state["widgets"]

    def coloured():
        red, green, _ = np.moveaxis(user.pixels("XY")[..., :3], -1, 0)
        assert green.std() > 40
        return (abs(red - green) > 90).mean()

    assert coloured() < 0.001
    save(user, "Save transform", "map.tfm")
    transform = SimpleITK.ReadTransform(tmp_path / "map.tfm")
    np.testing.assert_allclose(transform.TransformPoint((40, 40, 30)), (45, 36, 32), atol=0.02)
    user.click("Reset")
    assert user.click("Single step")["steps"][0]["iterations"] == 1
    # The first guess is already close, so only the edges have colour.
    assert coloured() > 0.003


def test_a_shell_correlation_is_plotted(start, tmp_path):
    random = np.random.default_rng(0)
    truth = ndimage.gaussian_filter(random.normal(size=(32, 32, 32)), 1.5)
    for name in "ab":
        np.save(tmp_path / f"{name}.npy", truth + random.normal(0, 0.02, truth.shape))
    user = start("a.npy")
    add(user, "fsc")
    user.fill("other", "b.npy")
    red, _, blue = np.moveaxis(user.pixels("Curves")[..., :3], -1, 0)
    rows, columns = np.nonzero(blue - red > 60)
    assert np.ptp(columns) > 150
    assert rows[columns.argmax()] - rows[columns.argmin()] > 0.7 * np.ptp(rows) > 30
