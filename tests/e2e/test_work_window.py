"""Work that is saved, opened again, rendered and recovered."""

import json
import shutil

import numpy as np
import pytest
from pictures import ball, save_on_grid
from PIL import Image

pytestmark = pytest.mark.skipif(not shutil.which("voxmill-gui"), reason="needs the viewer built")
PANES = ("XY", "XZ", "YZ", "3D")


@pytest.fixture
def job(tmp_path):
    folder = tmp_path / "job"
    (folder / "data").mkdir(parents=True)
    noise = np.random.default_rng(3).integers(0, 256, (12, 20, 28), np.uint8)
    save_on_grid(folder / "data/image.nrrd", noise, 1)
    save_on_grid(folder / "data/ball.nrrd", ball((6, 7, 7), 4).astype("f4"), 2, origin=(9, 2, 0))
    np.save(folder / "data/psf.npy", np.ones((1, 3, 3)) / 9)
    (folder / "r.toml").write_text(
        'version = 1\n[[step]]\nop = "convolve"\nkernel = "data/psf.npy"\n'
        '[[step]]\nop = "crop"\nstart = [0, 2, 2]\n'
    )
    return folder


def test_saved_work_comes_back_as_it_was_wherever_it_has_moved(start, voxmill, tmp_path, job):
    user = start(job / "data/image.nrrd", job / "data/ball.nrrd", "--recipe", job / "r.toml")
    user.choose("Colours", "Magma")
    user.click(user.at("XY", 0.6, 0.4))
    user.do("keydown", "ctrl", "click", "--repeat", 2, 4, "keyup", "ctrl")
    user.drag(user.at("3D"), user.at("3D", 0.8, 0.6))
    user.key("l")
    length = user.drag(user.at("XY", 0.2, 0.7), user.at("XY", 0.7, 0.7))["measured"]["length"]
    user.key("x", "ctrl+w")
    user.enter(str(job / "work"))
    user.key("Escape")
    shown = [user.picture(pane) for pane in PANES]
    user.xdotool("key", "ctrl+q")
    assert user.process.wait(30) == 0

    moved = job.rename(tmp_path / "moved")
    saved = json.loads((moved / "work.voxmill").read_text())
    assert saved["version"] == 1
    assert saved["layers"][0]["steps"][0]["arguments"] == {"kernel": "data/psf.npy"}
    user = start(moved / "work.voxmill")
    assert user.state["measured"]["length"] == length
    for pane, before in zip(PANES, shown, strict=True):
        np.testing.assert_array_equal(user.picture(pane), before)

    voxmill("render", moved / "work.voxmill", "xy.png", "--view", "xy")
    voxmill("render", moved / "work.voxmill", "all.png")
    drawn = np.asarray(Image.open(tmp_path / "all.png"))
    np.testing.assert_array_equal(drawn[:200, : shown[0].shape[1]], shown[0][:200])
    assert Image.open(tmp_path / "xy.png").size == shown[0].shape[1::-1]
    user.close()

    # One answer finds the other files that moved with it.
    (moved / "data").rename(moved / "raw")
    assert (
        "image.nrrd', which is not"
        in voxmill("render", moved / "work.voxmill", "x.png", status=1).stderr
    )
    user = start(moved / "work.voxmill")
    assert user.state["dialog"]
    assert not user.enter("raw/image.nrrd")["dialog"]
    np.testing.assert_array_equal(user.picture("XY"), shown[0])


def test_a_layer_that_stays_missing_stays_in_the_work(start, job):
    user = start(job / "data/image.nrrd", job / "data/ball.nrrd")
    user.key("ctrl+w")
    user.enter("work")
    user.close()
    (job / "data/ball.nrrd").unlink()
    user = start(job / "data/work.voxmill")
    assert user.click("Go on without it")["layers"] == ["image.nrrd", "ball.nrrd"]
    user.key("ctrl+w")
    assert json.loads((job / "data/work.voxmill").read_text())["layers"][1]["path"] == "ball.nrrd"


def test_a_rule_is_saved_with_the_look_that_it_was_given(start):
    user = start("--rule", "field u = r < 5; show u magma; u = u", "--size", 16, settle=False)
    user.until(lambda state: state["steps"] and state["steps"][0].get("iterations", 0) > 0)
    user.key("space", "x")
    user.choose("Colours", "Viridis")
    user.key("ctrl+w")
    user.enter("work")
    user.close()
    user = start("work.voxmill", settle=False)
    user.until(lambda state: state["steps"] and state["steps"][0].get("iterations", 0) > 0)
    user.key("space")
    assert user.colour(user.at("XY")) == (253, 231, 37)


def test_work_is_offered_back_after_a_crash(start, tmp_path, job):
    user = start(job / "data/image.nrrd")
    user.add_step("median")
    shown = user.picture("XY")
    unsaved = tmp_path / "state/voxmill/unsaved"
    user.until(lambda _: any(unsaved.glob("*.voxmill")))
    user.close()

    user = start()
    assert user.click("Recover")["steps"][0]["op"] == "median"
    np.testing.assert_array_equal(user.picture("XY"), shown)
    user.key("ctrl+q")
    user.xdotool("mousemove", *user.at("Discard"), "click", 1)
    assert user.process.wait(30) == 0
    assert not any(unsaved.iterdir())


def test_another_file_does_not_get_the_old_steps_and_they_are_not_lost_unasked(start, job):
    user = start(job / "data/image.nrrd")
    user.add_step("median")
    user.key("ctrl+o")
    assert user.enter("ball.nrrd")["dialog"]
    assert user.click("Cancel")["layers"] == ["image.nrrd"]
    user.key("ctrl+o")
    user.enter("ball.nrrd")
    user.click("Save the work…")
    state = user.enter("kept")
    assert (state["layers"], state["steps"]) == (["ball.nrrd"], [])
    assert '"median"' in (job / "data/kept.voxmill").read_text()

    user.add_step("median")
    user.click("File")
    user.click("File/Another file with these steps…")
    state = user.enter("image.nrrd")
    assert (state["layers"], state["steps"][0]["state"]) == (["image.nrrd"], "done")
