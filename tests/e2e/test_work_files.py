"""Saved work as `render` reads it."""

import json

import numpy as np
import pytest
from PIL import Image


def write_work(folder, layer=None, **top):
    series = np.zeros((3, 1, 4, 8, 8), np.uint8)
    for time in range(3):
        series[time, ..., time] = 200
    np.save(folder / "a.npy", series)
    np.save(folder / "b.npy", series.swapaxes(3, 4))
    layers = [
        {"id": 1, "path": "a.npy", "input_look": {"channels": [{"colormap": "red"}]}},
        {
            "id": 2,
            "path": "b.npy",
            "adds": True,
            "input_look": {"channels": [{"colormap": "blue"}]},
        },
    ]
    layers[0] |= layer or {}
    view = {"maximised": 0, "xy": {"width": 82, "height": 82}}
    view["camera"] = {"crosshair": [2, 4, 4], "focus": [2, 3.5, 3.5]}
    work = {"format": "voxmill work", "version": 1, "layers": layers, "view": view} | top
    (folder / "w.voxmill").write_text(json.dumps(work))


def test_every_layer_goes_through_time(voxmill, tmp_path):
    write_work(tmp_path, {"steps": [{"op": "arithmetic", "arguments": {"multiply": 2}}]})
    voxmill("render", "w.voxmill", "f.png", "--through", "time")
    frames = sorted(tmp_path.glob("f*.png"))
    assert len(frames) == 3
    for time, frame in enumerate(frames):
        voxels = np.asarray(Image.open(frame).resize((8, 8), Image.Resampling.NEAREST)) > 200
        assert set(np.nonzero(voxels[..., 0])[1]) == set(np.nonzero(voxels[..., 2])[0]) == {time}


@pytest.mark.parametrize(
    ("layer", "top", "words"),
    [
        ({}, {"version": 2}, "needs a newer Voxmill"),
        ({}, {"format": "other"}, "not saved work"),
        ({}, {"layers": []}, "1 to 64 layers"),
        ({"opacity": 7}, {}, "at /layers/0/opacity: it must be a number from 0 to 1"),
        ({"visibel": True}, {}, "Did you mean"),
        ({"steps": [{"op": "gausian"}]}, {}, "/layers/0/steps/0"),
        ({"steps": [{"op": "gaussian", "save": "../x.tif"}]}, {}, "no folder"),
        ({"steps": [{"op": "gaussian", "input": "@layer-1"}]}, {}, "layer-"),
        ({}, {"marks": [{"kind": "box", "places": []}]}, "two places"),
        ({"path": "gone.npy"}, {}, "gone.npy', which is not there"),
    ],
)
def test_a_mistake_is_named(voxmill, tmp_path, layer, top, words):
    write_work(tmp_path, layer, **top)
    assert words in voxmill("render", "w.voxmill", "out.png", status=1).stderr
    assert not (tmp_path / "out.png").exists()


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("", "no header names"),
        ("z,y,x\n1,NA,2\n", "row 2 has 'NA' for y"),
        ("x,y\n1,5,2,5\n", "decimal comma"),
    ],
)
def test_a_table_that_gives_no_points_is_named(voxmill, tmp_path, table, words):
    (tmp_path / "p.csv").write_text(table)
    write_work(tmp_path, {"path": "p.csv"})
    assert words in voxmill("render", "w.voxmill", "out.png", status=1).stderr


def test_flags_that_the_work_has_settled_are_refused(voxmill, tmp_path):
    write_work(tmp_path)
    said = voxmill("render", "w.voxmill", "out.png", "--colormap", "magma", status=2).stderr
    assert "--colormap is not for saved work" in said
