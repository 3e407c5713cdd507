"""The real window, on a virtual display.

With VOXMILL_TEST_DISPLAY=1 the tests use the display that DISPLAY names, which is how to test
interop: Xvfb's own OpenGL does not run on the GPU.
"""

import os
import shutil
import subprocess
import time
from contextlib import ExitStack

import numpy as np
import pytest
import tifffile
import vendors
from desktop import OWN_DISPLAY, User, set_dpi, virtual_display
from PIL import Image
from scipy import ndimage

pytestmark = pytest.mark.skipif(not shutil.which("voxmill-gui"), reason="needs the viewer built")
SHAPE = (12, 20, 28)


@pytest.fixture
def screenshot(voxmill, display, tmp_path):
    def take(*arguments):
        flags = ("--screenshot", "shot.png", "--overwrite")
        result = voxmill("view", *arguments, *flags, env=os.environ | {"DISPLAY": display})
        return np.asarray(Image.open(tmp_path / "shot.png")), result.stderr

    return take


@pytest.fixture
def noise(tmp_path):
    """Automatic contrast shows each of these values as that shade of grey."""
    voxels = np.random.default_rng(3).integers(0, 256, SHAPE, np.uint8)
    np.save(tmp_path / "noise.npy", voxels)
    return voxels


def grey(user, point):
    red, green, blue = user.colour(point)
    assert red == green == blue
    return red


def write_recipe(path, **step):
    keys = "".join(f"{key} = {value!r}\n" for key, value in step.items())
    path.write_text(f"version = 1\n[[step]]\n{keys}")


def test_no_display_names_the_batch_commands(voxmill):
    bare = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    message = voxmill("view", status=1, env=bare).stderr
    assert "voxmill render" in message
    assert "voxmill run" in message


def test_a_screenshot_shows_the_recipes_result(screenshot, tmp_path, noise, device):
    write_recipe(tmp_path / "r.toml", op="maximum", size=3)
    picture, _ = screenshot("noise.npy", "--recipe", "r.toml", "--device", device)
    # Dilated noise has patches of white, where the noise itself has next to none.
    plain, _ = screenshot("noise.npy", "--device", device)
    white = [(image == 255).all(axis=2).sum() for image in (plain, picture)]
    assert white[1] > 10_000
    assert white[1] > 2 * white[0]


def test_interop_and_the_host_give_the_same_pixels(screenshot, has_gpu, tmp_path, noise):
    if not has_gpu or OWN_DISPLAY:
        pytest.skip("needs a GPU that draws the display, and VOXMILL_TEST_DISPLAY=1")
    np.save(tmp_path / "two.npy", np.stack([noise, noise[::-1]]))
    shared, said = screenshot("two.npy")
    assert "through CUDA-OpenGL interop" in said
    copied, said = screenshot("two.npy", "--no-interop")
    assert "through the host" in said
    panes = np.s_[64:-40, 324:-294]
    np.testing.assert_array_equal(shared[panes], copied[panes])
    assert (shared[..., 1].astype(int) - shared[..., 0] > 150).sum() > 10_000


def test_looking(start, noise):
    user = start("noise.npy")
    for pane in ("XZ", "YZ", "XY"):
        point = user.at(pane, 0.4, 0.37)
        voxel = user.voxel_under(point)
        assert grey(user, point) == noise[voxel]
        assert user.state["cursor"].endswith(f"value {noise[voxel]}")

    # The slices are linked.
    assert user.click(point)["crosshair"] == list(voxel)
    assert user.voxel_under(user.at("XZ", 0.6, 0.4))[1] == voxel[1]
    point = user.at("XY", 0.7, 0.6)
    z, y, x = user.voxel_under(point)
    user.click(point, button=4)
    assert grey(user, point) == noise[z + 1, y, x]

    # Zooming keeps the voxel under the cursor, and panning takes it along.
    corner = user.at("XY", 0.3, 0.25)
    before = user.voxel_under(corner)
    user.do("mousemove", *point, "keydown", "ctrl", "click", "--repeat", 3, 4, "keyup", "ctrl")
    assert user.voxel_under(point) == (z + 1, y, x)
    assert user.voxel_under(corner) != before
    user.drag(point, corner, button=3)
    assert grey(user, corner) == noise[z + 1, y, x]

    user.choose("Slab", "Maximum")
    assert grey(user, corner) == noise[z - 3 : z + 6, y, x].max()
    user.drag(user.at("Histogram", 0.999), user.at("Histogram", 0.1))
    assert grey(user, corner) == 255
    user.choose("Colours", "Viridis")
    assert user.colour(corner) == (253, 231, 37)

    assert "XZ" not in user.click(corner, repeat=2)["widgets"]

    # An idle window draws nothing.
    time.sleep(0.8)
    frames = user.settle()["frame"]
    time.sleep(0.7)
    assert user.state["frame"] == frames


def test_measuring_and_the_3d_pane(start, tmp_path):
    z, y, x = np.indices((21, 41, 41))
    blob = np.exp(-((z - 10) ** 2 + (y - 20) ** 2 + (x - 20) ** 2) / (2 * 4**2)).astype("f4")
    np.save(tmp_path / "blob.npy", blob)
    user = start("blob.npy")
    user.click("Tab/Info")
    assert "not a voxel size" in user.fill("Set voxel size", "wide")["messages"][0]
    user.fill("Set voxel size", "0.5um")
    user.click("Tab/Display")
    middle = user.at("3D")
    assert grey(user, middle) > 240
    user.drag(user.at("Clip y", 0), user.at("Clip y", 0.9))
    assert grey(user, middle) < 10

    user.key("l")
    measured = user.drag(user.at("XY", 0.1), user.at("XY", 0.9))["measured"]
    assert measured["fwhm"] == pytest.approx(2.3548 * 4 * 0.5, rel=0.01)
    name = next(name for name in user.state["widgets"] if name.startswith("Scale bar 0"))
    left, _, right, _ = user.state["widgets"][name]
    dragged = user.at("XY", 0.9)[0] - user.at("XY", 0.1)[0]
    assert float(name.split()[-1]) / (right - left) == pytest.approx(measured["length"] / dragged)

    user.key("r")
    measured = user.drag(user.at("XY", 0.3, 0.35), user.at("XY", 0.6, 0.55))["measured"]
    box = tuple(
        slice(int(a), int(a + n))
        for a, n in zip(measured["corner"], measured["extent"], strict=True)
    )
    assert 1 < measured["extent"][2] < 41
    assert measured["mean"] == pytest.approx(blob[box].mean(dtype=float))

    # Turned about y, the XY pane cuts through many slices.
    user.key("t")
    user.drag(user.at("XZ", 0.8, 0.5), user.at("XZ", 0.8, 0.2))
    assert user.voxel_under(user.at("XY", 0.3))[0] != user.voxel_under(user.at("XY", 0.7))[0]


def test_experimenting(start, voxmill, tmp_path, noise):
    user = start("noise.npy")

    user.click("Auto")  # so that the contrast does not follow the result
    left, right = user.at("XY", 0.3, 0.37), user.at("XY", 0.7, 0.37)
    on_left, on_right = user.voxel_under(left), user.voxel_under(right)

    def shows(expected):
        return grey(user, right) == pytest.approx(expected[on_right], abs=0.51)

    user.click("Add step")
    user.click("Add/convolve")
    assert "Kernel picture 3" in user.state["widgets"]
    state = user.drag(user.at("sigma", 0.9), user.at("sigma", 0.2))
    sigma = float(state["steps"][0]["arguments"]["kernel"].removeprefix("gaussian:"))
    assert sigma < 1
    blurred = ndimage.gaussian_filter(noise.astype(float), sigma)
    assert shows(blurred)
    user.compare("Wipe")
    assert grey(user, left) == noise[on_left]
    assert shows(blurred)

    user.click("Add step")
    user.click("Add/minimum")
    user.fill("size", "1,1,3")
    assert shows(ndimage.minimum_filter(blurred, (1, 1, 3)))
    user.click("Up 1")
    eroded = ndimage.minimum_filter(noise.astype(float), (1, 1, 3))
    both = ndimage.gaussian_filter(eroded, sigma)
    assert shows(both)
    user.click("##Enable 1")
    assert shows(eroded)
    user.key("ctrl+z")
    assert shows(both)

    user.compare("Difference")
    red, _, blue = user.colour(right)
    assert np.sign(red - blue) == np.sign(both[on_right] - noise[on_right])

    # What is saved comes from the whole volume, though the steps are previewed on a box.
    user.click("Preview on the box")
    assert user.key("ctrl+q")["dialog"]
    user.click("Cancel")
    user.click("Save recipe")
    user.enter("r.toml")
    user.key("ctrl+s")
    user.enter("saved.npy")
    voxmill("run", "r.toml", "noise.npy", "--output-dir", "batch")
    saved = np.load(tmp_path / "saved.npy")
    np.testing.assert_allclose(saved, both, atol=1e-3)
    np.testing.assert_array_equal(saved, np.load(tmp_path / "batch/noise.npy"))

    command = user.key("ctrl+shift+c")["messages"][-1].removeprefix("Copied: ")
    subprocess.run(command, shell=True, cwd=tmp_path, check=True)
    np.testing.assert_array_equal(saved, np.load(tmp_path / "noise-convolve.npy"))

    user.click("Tab/Measure")
    user.click("Remove Box 1")
    user.xdotool("key", "ctrl+q")
    assert user.process.wait(30) == 0


def test_a_paused_iterate_is_what_is_saved(start, voxmill, tmp_path, noise):
    np.save(tmp_path / "psf.npy", np.ones((3, 3, 3)))
    write_recipe(tmp_path / "r.toml", op="deconvolve", psf="psf.npy", iterations=10**8)
    user = start("noise.npy", "--recipe", "r.toml", settle=False)
    user.until(lambda state: state["steps"] and state["steps"][0].get("iterations", 0) > 2)
    assert user.key("space")["steps"][0]["state"] == "paused"
    assert user.click("Reset")["steps"][0]["iterations"] == 0
    user.click("Single step")
    first = user.pixels("XY")
    assert user.key("period", "period")["steps"][0]["iterations"] == 3
    assert np.abs(user.pixels("XY") - first).mean() > 1

    (tmp_path / "saved.npy").write_text("precious")
    user.key("ctrl+s")
    assert user.enter("saved.npy")["dialog"]
    assert (tmp_path / "saved.npy").read_text() == "precious"
    user.click("Replace")
    voxmill("deconvolve", "noise.npy", "three.npy", "--psf", "psf.npy", "--iterations", 3)
    np.testing.assert_array_equal(np.load(tmp_path / "saved.npy"), np.load(tmp_path / "three.npy"))

    user.key("Escape", "ctrl+e")
    user.enter("panes")
    exported = np.asarray(Image.open(tmp_path / "panes.png"))
    user.key("x")  # no crosshair
    # Its text lies along the bottom.
    upper = user.picture("XY")[:250]
    np.testing.assert_array_equal(exported[:250, : upper.shape[1]], upper)


def test_opening(start, tmp_path, noise):
    series = np.stack([np.stack([noise, 255 - noise]), np.stack([noise[::-1], noise])])
    path = tmp_path / "100% ## série.tif"
    tifffile.imwrite(path, series.swapaxes(1, 2), imagej=True)
    (tmp_path / "cut.tif").write_bytes(path.read_bytes()[:300])

    user = start()
    user.click("Open a volume…")
    assert "cut.tif" in user.enter("cut.tif")["messages"][0]
    user.drop(path)
    point = user.at("XY", 0.4, 0.37)
    voxel = user.voxel_under(point)
    assert user.key("Right")["time"] == 1
    green, magenta = series[1, 0][voxel], series[1, 1][voxel]
    assert user.colour(point) == (magenta, green, magenta)
    user.click("##Show 1")
    assert user.colour(point) == (0, green, 0)
    user.key("p", settle=False)
    user.until(lambda state: state["time"] == 0)
    user.close()

    assert start().click(path.name)["file"] == str(path)


def test_scenes_come_one_at_a_time_in_their_own_colours(start, tmp_path):
    scenes = np.zeros((2, 1, 2, 3, 20, 30), "uint8")
    scenes[0, :, 0, :, :10] = scenes[1, :, 1, :, :10] = 200
    planes = [one for s in range(2) for one in vendors.czi_planes(scenes[s], S=s)]
    vendors.write_czi(tmp_path / "a.czi", planes)
    user = start(tmp_path / "a.czi")
    assert user.colour(user.at("XY", 0.4, 0.37)) == (0, 128, 255)
    user.key("Next")
    assert user.colour(user.at("XY", 0.4, 0.37)) == (0, 255, 0)


def test_hidpi(tmp_path, noise):
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    with virtual_display("1800x1100") as display, ExitStack() as cleanup:
        set_dpi(display, 192)
        user = User(display, tmp_path, "noise.npy")
        cleanup.callback(user.close)
        _, top, _, bottom = user.box("Add step")
        assert bottom - top == 50
        point = user.at("XY", 0.4, 0.37)
        assert noise[user.voxel_under(point)] == grey(user, point)


def test_the_benchmark_reports_each_target(voxmill, display, noise, device):
    flags = ("--benchmark", "--device", device)
    report = voxmill("view", "noise.npy", *flags, env=os.environ | {"DISPLAY": display}).stdout
    for figure in (
        "ms to the new frame",
        "first picture in",
        "Edit of a rule",
        "95% within",
        "ms headless",
        "at 1024 x 1024",
    ):
        assert figure in report


def test_an_earlier_step_is_on_offer_wherever_a_file_is(start, voxmill, tmp_path, noise):
    user = start("noise.npy")
    for operation in ("median", "arithmetic"):
        user.click("Add step")
        user.click(f"Add/{operation}")
    user.click("Link input")
    user.click("Link/input")
    user.click("Link subtract")
    assert user.click("Link/0")["steps"][1]["arguments"] == {"subtract": "@median"}
    user.click("Save result")
    user.enter("shown.npy")
    user.click("Save recipe")
    user.enter("r.toml")
    voxmill("run", "r.toml", "noise.npy", "--output-dir", "out")
    wanted = noise.astype(float) - ndimage.median_filter(noise, 3)
    for name in ("shown.npy", "out/noise.npy"):
        np.testing.assert_array_equal(np.load(tmp_path / name), wanted)
