"""Typing and steering rules in the real window."""

import shutil

import numpy as np
import pytest
import tifffile

pytestmark = pytest.mark.skipif(not shutil.which("voxmill-gui"), reason="needs the viewer built")
COUNTER = "parameter by = 1 in 0 .. 4\nfield u\nshow u every 1\nu = u + by\nplot top = max(u)"


def first(state):
    return state["steps"][0]


def run_on(user, count=3):
    """Waits for more steps than have been taken so far."""
    taken = first(user.until(lambda state: state["steps"])).get("iterations", 0)
    return first(user.until(lambda state: first(state).get("iterations", 0) >= taken + count))


def values_at(user, pane="XY", across=0.5):
    words = user.move(user.at(pane, across, 0.5))["cursor"].replace(",", "").split()
    return words[6:]


def type_line(user, text, settle=False):
    user.click("Editor", settle=False)
    user.key("ctrl+End", "Return", settle=False)
    user.xdotool("type", "--delay", 1, "--", text)
    return user.key("ctrl+Return", settle=settle)


def save(user, name, button="Save result"):
    user.click(button)
    return user.enter(name)


@pytest.fixture
def counting(start, device):
    user = start("--rule", COUNTER, "--size", 12, "--device", device, settle=False)
    run_on(user)
    return user


def test_a_picture_of_the_gallery_is_one_click_from_running(start):
    user = start()
    assert user.pixels("Gallery/scroll-waves")[..., 0].std() > 40
    user.click("Gallery/scroll-waves", settle=False)
    assert run_on(user, 30)["state"] == "running"
    user.key("space")
    assert user.pixels("XY")[..., 0].std() > 20
    assert "Plot firing" in user.state["widgets"]


def test_sliders_and_edits_carry_on_and_the_state_is_what_is_saved(counting, tmp_path):
    user = counting
    before = first(user.key("space"))["iterations"]
    assert first(user.drag(user.at("by"), user.at("XY")))["arguments"]["set"] == "by=4"
    assert first(user.click("Single step"))["steered"]
    assert values_at(user) == ["value", str(before + 4)]

    assert "line 6, column 5" in first(type_line(user, "u = uu", settle=True))["error"]
    assert user.box("Mistake")[2] > user.box("Mistake")[0]
    user.click("Single step")
    assert values_at(user) == ["value", str(before + 8)]
    user.click("Editor")
    user.key("ctrl+End", "BackSpace", "asterisk", "2", "ctrl+Return")
    assert first(user.click("Single step"))["error"] == ""

    save(user, "kept.npy")
    assert (np.load(tmp_path / "kept.npy") == 2 * (before + 12)).all()
    assert any("was steered" in said for said in save(user, "r.toml", "Save recipe")["messages"])
    assert first(user.click("Reset"))["iterations"] == 0


def test_an_unsteered_run_is_its_recipe(counting, voxmill, tmp_path, device):
    counting.key("space")
    save(counting, "seen.npy")
    assert not any(
        "was steered" in said for said in save(counting, "r.toml", "Save recipe")["messages"]
    )
    voxmill("run", "r.toml", "--output-dir", "again", "--device", device)
    (again,) = (tmp_path / "again").glob("*.tif")
    np.testing.assert_array_equal(tifffile.imread(again), np.load(tmp_path / "seen.npy"))


def test_it_pauses_before_a_step_that_blows_up(counting):
    type_line(counting, "u = u / (u < 0)")
    step = first(counting.until(lambda state: first(state)["state"] == "paused"))
    assert "'u' reached NaN or infinity" in step["error"]
    assert values_at(counting) == ["value", str(step["iterations"])]


def test_a_step_below_follows_and_the_brush_paints(start):
    user = start("--rule", "field u; show u every 1", "--size", 32, settle=False)
    user.click("Add step", settle=False)
    user.click("Add/calculate", settle=False)
    user.click("Editor", settle=False)
    user.key("ctrl+a", "a", "plus", "2", "ctrl+Return", settle=False)
    user.click("Tool/Brush", settle=False)
    user.do("mousemove", *user.at("XY"), settle=False)
    user.click("XY", settle=False)
    state = user.until(lambda state: state["cursor"].endswith("value 3"))
    assert first(state)["state"] == "running" and first(state)["steered"]


def test_recorded_states_are_scrubbed_and_saved(counting, tmp_path):
    user = counting
    user.fill("record-every", "5", settle=False)
    user.until(lambda state: len(first(state)["recorded"]) >= 4)
    recorded = first(user.key("space"))["recorded"]
    assert first(user.click(user.at("Go back", 0.001)))["iterations"] == recorded[0]
    assert values_at(user) == ["value", str(recorded[0])]
    save(user, "series.npy", "Save series")
    assert np.load(tmp_path / "series.npy")[:, 0, 0, 0, 0].tolist() == recorded


def test_a_pinned_result_is_compared_and_a_sweep_sets_a_value(counting):
    user = counting
    pinned = first(user.key("space"))["iterations"]
    user.click("Pin")
    user.click("Single step")
    assert values_at(user) == ["A", str(pinned), "B", str(pinned + 1)]

    user.click("Sweep")
    user.fill("Sweep to", "7")
    user.click("Start##sweep")
    assert first(user.click("Sweep 3"))["arguments"]["set"] == "by=3"
