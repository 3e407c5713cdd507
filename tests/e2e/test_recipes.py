import numpy as np
import pytest

TWO_STEPS = """version = 1
[[step]]
op = "convolve"
kernel = "kernel.npy"
boundary = "zero"
[[step]]
op = "diffuse"
model = "heat"
iterations = 3
dt = 0.125
"""


@pytest.fixture
def folder(tmp_path):
    random = np.random.default_rng(1)
    (tmp_path / "recipes").mkdir()
    np.save(tmp_path / "recipes/kernel.npy", random.random((3, 2, 5), np.float32))
    for name in "ab":
        np.save(tmp_path / f"{name}.npy", random.random((5, 6, 7), np.float32))
    return tmp_path


def test_a_recipe_equals_its_commands(voxmill, folder, device):
    (folder / "recipes/r.toml").write_text(TWO_STEPS)
    on = ("--device", device)
    voxmill("run", "recipes/r.toml", "a.npy", "b.npy", "--output-dir", "out", *on)
    voxmill("convolve", "b.npy", "c.npy", "--kernel=recipes/kernel.npy", "--boundary=zero", *on)
    voxmill("diffuse", "c.npy", "d.npy", "--model=heat", "--iterations=3", "--dt=0.125", *on)
    np.testing.assert_array_equal(np.load(folder / "out/b.npy"), np.load(folder / "d.npy"))
    assert (folder / "out/a.npy").exists()


@pytest.mark.parametrize(
    ("right", "wrong", "line", "hint"),
    [
        ("boundary", "boundry", 5, "Did you mean 'boundary'?"),
        ('"zero"', '"zeor"', 5, "Did you mean 'zero'?"),
        ('"diffuse"', '"difuse"', 7, "Did you mean 'diffuse'?"),
        ("= 3", "= -3", 9, "iterations must be at least"),
        ("= 3", "= ", 9, ""),
        ("= 3", "= {a = 1}", 9, "must be a number"),
        ("kernel.npy", "absent.npy", 4, "absent.npy"),
        ('op = "diffuse"', "", 6, "needs an operation"),
        ("version = 1", "version = 2", 1, "newer Voxmill"),
        ("version = 1", "", 1, "version = 1"),
        ("[[step]]", "[[steps]]", 2, "Did you mean 'step'?"),
    ],
)
def test_a_mistake_names_its_line(voxmill, folder, right, wrong, line, hint):
    (folder / "recipes/r.toml").write_text(TWO_STEPS.replace(right, wrong))
    result = voxmill("run", "recipes/r.toml", "a.npy", "--output-dir", "out", status=2)
    assert f"recipes/r.toml, line {line}: " in result.stderr
    assert hint in result.stderr
    assert not (folder / "out").exists()


def test_colliding_inputs_are_refused(voxmill, folder):
    (folder / "recipes/r.toml").write_text(TWO_STEPS)
    result = voxmill("run", "recipes/r.toml", "a.npy", "./a.npy", "--output-dir", "out", status=2)
    assert "would both be written" in result.stderr
