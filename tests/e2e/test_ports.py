"""Operations that the product lacks, from tests/extra, in front ends that know nothing of them."""

import csv
import json
import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import nrrd
import numpy as np
import pytest
import SimpleITK
from desktop import User

TIGHT = ("--memory", "1MiB")


@pytest.fixture(autouse=True)
def _extended(monkeypatch):
    folder = Path(shutil.which("voxmill")).parents[1] / "extended"
    if not folder.is_dir():
        pytest.skip("needs the target voxmill-extended built")
    monkeypatch.setenv("PATH", f"{folder / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setenv("PYTHONPATH", str(folder / "python"))


@pytest.fixture
def difference(tmp_path):
    a, b = np.random.default_rng(0).random((2, 2, 30, 70, 128), np.float32)
    np.save(tmp_path / "a.npy", a)
    np.save(tmp_path / "b.npy", b)
    return a.astype(float) - b


def assert_describes(rows, difference):
    assert [(int(row["time_point"]), int(row["channel"])) for row in rows] == [(0, 0), (0, 1)]
    for row, channel in zip(rows, difference, strict=True):
        assert int(row["voxels"]) == channel.size
        assert float(row["mean"]) == pytest.approx(channel.mean(), rel=1e-9)
        assert float(row["highest"]) == channel.max()


@pytest.mark.parametrize("memory", [(), TIGHT])
def test_a_table_on_the_command_line(voxmill, tmp_path, difference, device, memory):
    flags = ("--against", "b.npy", "--device", device, *memory)
    printed = voxmill("mismatch", "a.npy", *flags)
    assert ("tiles" in printed.stderr) == bool(memory)
    assert_describes(list(csv.DictReader(printed.stdout.splitlines())), difference)
    assert_describes(json.loads(voxmill("mismatch", "a.npy", "--json", *flags).stdout), difference)
    voxmill("mismatch", "a.npy", "found.json", *flags)
    assert_describes(json.loads((tmp_path / "found.json").read_text()), difference)
    assert ".csv or .json" in voxmill("mismatch", "a.npy", "found.tif", *flags, status=2).stderr


@pytest.mark.parametrize("memory", [(), TIGHT])
def test_a_table_from_a_recipe(voxmill, tmp_path, difference, device, memory):
    (tmp_path / "r.toml").write_text("""version = 1
        [[step]]
        id = "other"
        op = "arithmetic"
        input = "b.npy"
        multiply = 1
        [[step]]
        op = "mismatch"
        input = "@input"
        against = "@other"
        """)
    call = ("run", "r.toml", "a.npy", "--output-dir", "out", "--device", device, *memory)
    assert ("tiles" in voxmill(*call).stderr) == bool(memory)
    assert_describes(
        list(csv.DictReader((tmp_path / "out/a.csv").read_text().splitlines())), difference
    )
    assert "1 finished already" in voxmill(*call).stderr


@pytest.mark.parametrize("memory", [None, "1MiB"])
def test_a_table_in_python(tmp_path, difference, device, memory):
    script = f"""if True:
        import json, numpy as np, voxmill
        a, b = np.load("a.npy"), np.load("b.npy")
        table = voxmill.mismatch(a, against=b, memory={memory!r}, device={device!r})
        print(json.dumps({{name: column.tolist() for name, column in table.items()}}))"""
    table = json.loads(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path))
    assert_describes([{name: table[name][i] for name in table} for i in range(2)], difference)


def test_a_table_in_the_viewer(display, tmp_path, difference, device):
    if not shutil.which("voxmill-gui") or not shutil.which("xdotool"):
        pytest.skip("needs the viewer built, and xdotool")
    with closing(User(display, tmp_path, "a.npy", "--device", device)) as user:
        user.settle()
        user.click("Add step")
        assert user.click("Add/mismatch")["steps"][0]["state"] == "failed"
        state = user.fill("against", "b.npy")
        assert_describes(state["steps"][0]["table"], difference)
        assert "Table" in state["widgets"]
        user.click("Link against")
        assert [row["highest"] for row in user.click("Link/input")["steps"][0]["table"]] == [0, 0]


def test_a_transform_passes_between_steps_and_to_simpleitk(voxmill, tmp_path):
    voxels = np.random.default_rng(1).random((12, 10, 8), np.float32)
    for name, origin in [("moving", (0, 0, 0)), ("fixed", (1, -3, 4))]:
        header = {"space": "LPS", "space directions": np.diag([0.5, 1, 2]), "space origin": origin}
        nrrd.write(str(tmp_path / f"{name}.nrrd"), voxels, header)
    (tmp_path / "r.toml").write_text("""version = 1
        [[step]]
        id = "shift"
        op = "match-origin"
        fixed = "fixed.nrrd"
        save = "shift.tfm"
        [[step]]
        op = "resample"
        transform = "@shift"
        """)
    voxmill("run", "r.toml", "moving.nrrd", "--output-dir", "out")
    transform = SimpleITK.ReadTransform(tmp_path / "out/moving_shift.tfm")
    assert transform.TransformPoint((0, 0, 0)) == (-1, 3, -4)
    wanted = SimpleITK.Resample(SimpleITK.ReadImage(tmp_path / "moving.nrrd"), transform)
    found = SimpleITK.ReadImage(tmp_path / "out/moving.nrrd")
    np.testing.assert_array_equal(*map(SimpleITK.GetArrayFromImage, (found, wanted)))
