"""Several volumes, labels, points and marks in the real window."""

import csv
import shutil

import numpy as np
import pytest
import tifffile
from pictures import save_on_grid
from scipy import ndimage

pytestmark = pytest.mark.skipif(not shutil.which("voxmill-gui"), reason="needs the viewer built")
SHAPE = (12, 20, 28)


@pytest.fixture
def noise(tmp_path):
    """Automatic contrast shows each of these values as that shade."""
    voxels = np.random.default_rng(3).integers(0, 256, SHAPE, np.uint8)
    save_on_grid(tmp_path / "fine.nrrd", voxels, 1)
    return voxels


@pytest.fixture
def coarse(tmp_path):
    """Each of its voxels holds eight of the noise, from x = 8 on."""
    voxels = np.random.default_rng(4).integers(0, 256, (6, 10, 10), np.uint8)
    voxels[0, 0, :2] = 0, 255
    save_on_grid(tmp_path / "coarse.nrrd", voxels, 2, origin=(8.5, 0.5, 0.5))
    return lambda z, y, x: int(voxels[z // 2, y // 2, (x - 8) // 2])


@pytest.fixture
def mask(tmp_path):
    """A bare array, as a script would save it."""
    labels = np.zeros(SHAPE, np.uint8)
    labels[3:10, 2:9, 2:12] = 1
    labels[3:10, 11:18, 15:26] = 2
    np.save(tmp_path / "mask.npy", labels)
    return labels


def test_layers_lie_in_one_world_and_can_be_compared(start, tmp_path, noise, coarse):
    user = start("fine.nrrd")
    user.drop(tmp_path / "coarse.nrrd")
    outside, left, right = (user.at("XY", across, 0.37) for across in (0.2, 0.42, 0.7))
    voxel = user.voxel_under(right)
    low, high = int(noise[voxel]), coarse(*voxel)
    assert user.state["cursor"].endswith(f"coarse.nrrd {high}      fine.nrrd {low}")
    red, green, blue = user.colour(right)
    assert red == blue == low < green
    assert user.colour(outside) == (noise[user.voxel_under(outside)],) * 3

    user.choose("Colours", "Gray")
    user.click("Blend/Cover")
    assert user.colour(right) == (high,) * 3
    user.click(user.at("Layer opacity", 0))
    assert user.colour(right) == (low,) * 3
    user.key("ctrl+z")
    user.click("##Show layer 1")
    assert user.colour(right) == (low,) * 3
    user.key("ctrl+z")

    user.choose("Compare with", "fine.nrrd")
    assert user.colour(left) == (noise[user.voxel_under(left)],) * 3
    assert user.colour(right) == (high,) * 3
    user.compare("Two colours")
    assert user.colour(right) == (low, high, low)
    user.compare("Checkerboard")
    squares = [user.at("XY", across, 0.37) for across in (0.56, 0.69)]
    voxels = [user.voxel_under(point) for point in squares]
    shown = [user.colour(point)[0] for point in squares]
    assert shown in ([noise[voxels[0]], coarse(*voxels[1])], [coarse(*voxels[0]), noise[voxels[1]]])
    user.compare("Difference")
    z, y, x = (2 * (index // 2) for index in user.voxel_under(right))
    mean = noise[z : z + 2, y : y + 2, x : x + 2].mean()
    assert float(user.state["cursor"].split()[-1]) == pytest.approx(high - mean, abs=0.01)
    red, _, blue = user.colour(right)
    assert np.sign(red - blue) == np.sign(high - mean)

    assert user.click("Remove layer")["layers"] == ["fine.nrrd"]
    assert user.colour(right) == (low,) * 3
    user.key("ctrl+z")
    assert user.colour(right) == (high,) * 3


def test_a_layer_with_its_steps_is_anothers_input(start, voxmill, tmp_path, noise):
    save_on_grid(tmp_path / "other.nrrd", noise[::-1], 1)
    user = start("fine.nrrd", "other.nrrd")
    user.add_step("arithmetic")
    user.click("Link subtract")
    user.click("Link/other.nrrd")
    user.click("Layer 1")
    assert user.state["steps"] == []
    user.add_step("median")
    user.click("Layer 0")
    user.click("Save result")
    user.enter("shown.npy")
    user.click("Save recipe")
    user.enter("r.toml")
    voxmill("run", "r.toml", "fine.nrrd", "--output-dir", "out", "--format", "npy")
    wanted = noise.astype(float) - ndimage.median_filter(noise[::-1], 3)
    for name in ("shown.npy", "out/fine.npy"):
        np.testing.assert_array_equal(np.load(tmp_path / name), wanted)
    voxel = user.voxel_under(user.at("XY", 0.4, 0.37))
    assert f"after {wanted[voxel]:g} " in user.state["cursor"]


def test_labels_lie_over_the_image_and_can_be_corrected(start, tmp_path, mask):
    save_on_grid(tmp_path / "dark.nrrd", np.zeros(SHAPE, np.uint8), 0.5, origin=(7, 8, 9))
    user = start("dark.nrrd", "mask.npy")
    user.key("x", "Escape")
    first, second, empty = (user.at("XY", *p) for p in ((0.25, 0.35), (0.7, 0.65), (0.7, 0.3)))
    assert [mask[user.voxel_under(point)] for point in (first, second, empty)] == [1, 2, 0]
    colours = [user.colour(point) for point in (first, second)]
    assert colours[0] != colours[1]
    assert min(max(colour) for colour in colours) > 60
    assert user.colour(empty) == (0, 0, 0)

    user.click("Layer 1")
    filled = (user.pixels("XY").max(axis=2) > 60).sum()
    user.click("Labels/Outlined")
    assert user.colour(first) == (0, 0, 0)
    assert 0.03 * filled < (user.pixels("XY").max(axis=2) > 60).sum() < 0.3 * filled
    user.click("Labels/Filled")

    user.key("d")
    user.do("mousemove", *second)
    user.do("keydown", "ctrl", "mousedown", 1)
    user.do("mouseup", 1, "keyup", "ctrl")
    user.click(user.at("Brush radius", 0.25))
    user.drag(empty, user.at("XY", 0.85, 0.3))
    assert user.colour(empty) == colours[1]
    user.click("Erase")
    user.click(first)
    user.click(second)
    user.key("ctrl+z")
    user.key("ctrl+s")
    user.enter("mended.tif")
    mended = tifffile.imread(tmp_path / "mended.tif")
    assert mended.dtype.kind == "u"
    assert [mended[user.voxel_under(point)] for point in (first, second, empty)] == [0, 2, 2]
    assert set(np.nonzero(mended != mask)[0]) == {6}
    assert 10 < (mended != mask).sum() < 60


def test_points_show_on_their_slice_and_in_3d(start, tmp_path):
    np.save(tmp_path / "dark.npy", np.zeros(SHAPE, np.uint8))
    (tmp_path / "p.csv").write_bytes(b"Spots\r\nX;Y;Z\r\n7,0;5;6\r\n\r\n20;14;0\r\n")
    user = start("dark.npy", "p.csv")
    user.key("x")

    def yellow(pane):
        red, green, blue = np.moveaxis(user.pixels(pane), 2, 0)
        return (red > blue + 60) & (green > blue + 40)

    (row, column), (left, top, _, _) = ndimage.center_of_mass(yellow("XY")), user.box("XY")
    assert ndimage.label(yellow("XY"), np.ones((3, 3)))[1] == 1
    assert user.voxel_under((left + round(column), top + round(row))) == (6, 5, 7)
    assert ndimage.label(ndimage.binary_opening(yellow("3D"), iterations=2))[1] == 2
    user.click("##Show layer 1")
    assert not yellow("XY").any()


def test_many_marks_are_kept_and_exported(start, tmp_path, noise):
    user = start("fine.nrrd")
    user.key("l")
    user.drag(user.at("XY", 0.2, 0.3), user.at("XY", 0.5, 0.3))
    user.drag(user.at("XY", 0.2, 0.7), user.at("XY", 0.4, 0.7))
    user.drag(user.at("XY", 0.4, 0.7), user.at("XY", 0.8, 0.7))
    user.fill("Name of the mark", "=wide, long")
    user.key("g")
    for place in ((0.6, 0.4), (0.6, 0.6), (0.8, 0.6)):
        user.click(user.at("XY", *place))
    user.key("r")
    box = user.drag(user.at("XY", 0.3, 0.4), user.at("XY", 0.45, 0.55))["measured"]
    assert 1 < box["extent"][0] < SHAPE[0]

    user.click("Export the list…")
    user.enter("marks")
    with (tmp_path / "marks.csv").open() as file:
        short, long, angle, boxed = csv.DictReader(file)
    assert long["name"] == "'=wide, long"
    assert float(long["length"]) == pytest.approx(2 * float(short["length"]), rel=0.02)
    assert float(angle["degrees"]) == pytest.approx(90, abs=0.01)
    inside = noise[
        tuple(slice(int(a), int(a + n)) for a, n in zip(box["corner"], box["extent"], strict=True))
    ]
    assert float(boxed["volume"]) == float(boxed["voxels"]) == inside.size
    assert float(boxed["mean"]) == pytest.approx(inside.mean())
