"""The 3D pane, exports and movies in the real window."""

import shutil

import numpy as np
import pytest
from pictures import ball, read, span, tinged
from PIL import Image
from scipy import ndimage

pytestmark = pytest.mark.skipif(not shutil.which("voxmill-gui"), reason="needs the viewer built")


@pytest.fixture
def scene(start, tmp_path, device):
    def show(volume, rendering, *flags):
        np.save(tmp_path / "in.npy", volume)
        user = start("in.npy", "--device", device, *flags)
        user.key("4")
        user.click(f"Rendering/{rendering}")
        return user

    return show


def object_in(user):
    """The preset's blue, without the outlines and the text."""
    return ndimage.binary_opening(tinged(user.pixels("3D"), 2, 8), iterations=3)


def test_a_level_is_dragged_and_typed_and_the_object_framed(scene):
    volume = ball((14, 25, 25), 9)
    user = scene(volume, "Surface")
    user.fill("Level", "0.5")
    user.key("f")
    usual = span(object_in(user))[0]
    assert usual > 0.7 * min(user.pixels("3D").shape[:2])
    user.click(user.at("Level histogram", 0.9))
    assert span(object_in(user))[0] / usual == pytest.approx(7.4 / 9, abs=0.02)
    user.click("Level in/Sigma")
    user.fill("Level", "3")
    radius = 9 + 4 * (0.5 - volume.mean() - 3 * volume.std())
    assert span(object_in(user))[0] / usual == pytest.approx(radius / 9, abs=0.02)


@pytest.mark.parametrize("is_perspective", [False, True])
def test_the_object_hides_the_outline_behind_it(scene, is_perspective):
    user = scene(ball(radius=19), "Surface")
    if is_perspective:
        user.click("Perspective")

    def lines():
        drawn = user.pixels("3D")
        user.key("x")
        changed = (drawn != user.pixels("3D")).any(axis=2)
        user.key("x")
        return changed

    inside, solid = ndimage.binary_erosion(object_in(user), iterations=3), lines()
    user.fill("Level", "2")
    assert 100 < (solid & inside).sum() < 0.6 * (lines() & inside).sum()


def test_a_cut_is_moved_by_its_handle(scene):
    user = scene(ball(radius=16), "Shaded")
    user.click("Cut")

    def face():
        return span(ndimage.binary_opening((user.pixels("3D") > 230).all(axis=2), iterations=4))

    whole = face()
    assert whole[0] == pytest.approx(whole[1], rel=0.02)
    x, y = user.at("Move the cut")
    user.drag((x, y), (x, y + round(0.3 * whole[0])))
    assert face()[0] / whole[0] == pytest.approx(0.8, abs=0.07)


def test_the_bone_window_shows_the_bone(start, tmp_path, device):
    np.save(tmp_path / "ct.npy", -1000 + 1050 * ball(radius=18) + 900 * ball(radius=6))
    user = start("ct.npy", "--device", device)
    user.choose("CT window", "Soft tissue")
    assert tinged(user.pixels("3D"), 0).mean() > 0.3
    user.choose("CT window", "Bone")
    red, green, blue = user.colour(user.at("3D", 0.45, 0.45))
    assert red > green > blue > 100


def test_another_layer_colours_the_surface(scene, tmp_path):
    np.save(tmp_path / "ramp.npy", np.indices((40, 40, 40))[1] - 19.5)
    user = scene(ball(radius=18), "Surface")
    user.drop(tmp_path / "ramp.npy")
    user.choose("Colours", "Diverging")
    user.click("Layer 0")
    user.choose("Colour by", "ramp.npy")
    picture = user.pixels("3D")
    assert (
        np.argwhere(tinged(picture, 2))[:, 0].mean()
        < np.argwhere(tinged(picture, 0))[:, 0].mean() - 100
    )


def test_three_channels_become_streamlines(start, tmp_path, device):
    ramp = np.linspace(0.5, 1, 20).reshape(-1, 1, 1) * np.ones((20, 20, 20))
    np.save(tmp_path / "flow.npy", np.stack([ramp, 0 * ramp, 0 * ramp]))
    user = start("flow.npy", "--device", device)
    user.click("As vectors")
    user.choose("Vectors", "Streamlines")
    light = user.pixels("XY")[60:160, 60:160].sum(axis=2)
    assert np.abs(np.diff(light, axis=0)).mean() > 3 * np.abs(np.diff(light, axis=1)).mean()
    assert tinged(user.pixels("3D"), 1, 10).mean() > 0.03


def test_an_export_is_the_scene_at_any_size(scene, tmp_path):
    user = scene(np.maximum(ball((10, 12, 12), 6), ball((25, 25, 25), 10)), "Shaded")
    user.drag(user.at("3D", 0.5), user.at("3D", 0.6, 0.45))
    user.key("x")
    shown = user.pixels("3D")
    user.key("ctrl+e")
    user.click("##scale-bar")
    user.fill("size", str(max(shown.shape) // 2))
    user.fill("Name", "half")
    exported = read(tmp_path / "half.png")
    halved = Image.fromarray(shown.astype(np.uint8)).resize(exported.shape[1::-1], Image.BOX)
    assert np.abs(exported - np.asarray(halved))[:-40].mean() < 1


def test_a_turn_and_the_iterations_are_recorded(scene, tmp_path):
    (tmp_path / "r.toml").write_text(
        'version = 1\n[[step]]\nop = "diffuse"\nmodel = "heat"\niterations = 30\n'
    )
    user = scene(ball((19.5, 19.5, 10), 3), "Maximum", "--recipe", "r.toml")
    user.key("ctrl+shift+e")
    for name, text in {"frames": "4", "size": "100", "Name": "spin.mp4"}.items():
        user.fill(name, text)
    assert (tmp_path / "spin.mp4").read_bytes()[4:8] == b"ftyp"
    assert not list(tmp_path.glob("*.png"))

    user.key("Escape", "1")
    user.key("ctrl+shift+e")
    user.click("##scale-bar")
    user.choose("through", "iterations")
    user.fill("Name", "heat.png")
    frames = [read(tmp_path / f"heat_00{i}.png")[..., 0] for i in range(4)]
    widths = [span(frame > 3)[0] for frame in frames]
    assert widths == sorted(set(widths))


def test_labels_have_colours_and_become_a_mesh(start, tmp_path):
    np.save(tmp_path / "two.npy", np.maximum(ball((19.5, 19.5, 9), 6), ball((19.5, 19.5, 30), 6)))
    user = start("two.npy")
    for name in ("threshold", "label", "mesh"):
        user.click("Add step")
        user.click(f"Add/{name}")
    left, right = (user.colour(user.at("XY", across, 0.45)) for across in (0.24, 0.76))
    assert left != right
    assert min(np.ptp(left), np.ptp(right)) > 50
    user.click("Save mesh")
    user.enter("two.stl")
    assert (tmp_path / "two.stl").stat().st_size > 20_000
