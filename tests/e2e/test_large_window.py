"""Volumes that are read as they are looked at."""

import json
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from scipy import ndimage

pytestmark = pytest.mark.skipif(not shutil.which("voxmill-gui"), reason="needs the viewer built")
SIDE, CHUNK = 16384, 64


@pytest.fixture
def chunk(tmp_path):
    """huge.zarr has 4 TiB of it. A coarser level has one value: 10 times its number."""
    voxels = np.random.default_rng(1).integers(0, 256, (CHUNK,) * 3, np.uint8)
    root = tmp_path / "huge.zarr"
    datasets = []
    for level in range(9):
        folder = root / str(level)
        folder.mkdir(parents=True)
        (voxels if level == 0 else np.full_like(voxels, 10 * level)).tofile(folder / "chunk")
        for name, target in (("row", "../chunk"), ("plane", "../row"), (".", "plane")):
            (folder / name).mkdir(exist_ok=True)
            for index in range((SIDE >> level) // CHUNK):
                (folder / name / str(index)).symlink_to(target)
        array = {"zarr_format": 2, "shape": [SIDE >> level] * 3, "chunks": [CHUNK] * 3}
        array |= {"dtype": "|u1", "compressor": None, "fill_value": 0, "order": "C"}
        (folder / ".zarray").write_text(json.dumps(array | {"dimension_separator": "/"}))
        scale = {"type": "scale", "scale": [1 << level] * 3}
        datasets.append({"path": str(level), "coordinateTransformations": [scale]})
    axes = [{"name": name, "type": "space"} for name in "zyx"]
    (root / ".zgroup").write_text('{"zarr_format": 2}')
    (root / ".zattrs").write_text(
        json.dumps({"multiscales": [{"version": "0.4", "axes": axes, "datasets": datasets}]})
    )
    return voxels


def zoom(user, notches, settle=True):
    user.move(user.at("XY"))
    wheel = ("click", "--delay", 1, "--repeat", notches, 4)
    user.do("keydown", "ctrl", *wheel, settle=False)
    user.do("keyup", "ctrl", settle=settle)


def test_the_zoom_chooses_the_level_and_steps_run_on_what_is_seen(start, tmp_path, chunk):
    user = start("huge.zarr")
    point = user.at("XY", 0.4, 0.37)
    for notches in (9, 20):
        beside = user.voxel_under((point[0] + 20, point[1]))
        voxels_per_pixel = (beside[2] - user.voxel_under(point)[2]) / 20
        level = int(user.state["cursor"].split("value about ")[1]) / 10
        assert abs(level - np.log2(voxels_per_pixel)) < 0.6  # the nearest, or as good
        zoom(user, notches)
    voxel = tuple(np.mod(user.voxel_under(point), CHUNK))
    assert user.state["cursor"].endswith(f"value {chunk[voxel]}")
    assert user.colour(point) == (chunk[voxel],) * 3

    user.click("Auto")
    user.add_step("median")
    filtered = ndimage.median_filter(chunk, 3, mode="wrap")
    for across in (0.02, 0.4, 0.98):
        point = user.at("XY", across, 0.37)
        assert user.colour(point)[0] == filtered[tuple(np.mod(user.voxel_under(point), CHUNK))]
    user.add_step("crop")
    user.fill("size", "8,16,24")
    user.fill("start", "6400,6400,6400")
    user.key("ctrl+s")
    user.enter(str(tmp_path / "part.npy"))
    np.testing.assert_array_equal(np.load(tmp_path / "part.npy"), filtered[:8, :16, :24])


def test_a_step_that_does_not_stream_runs_around_the_crosshair(start, chunk):
    user = start("huge.zarr")
    zoom(user, 29)
    user.add_step("threshold")
    user.fill("above", "127")
    voxel = tuple(np.mod(user.voxel_under(user.at("XY", 0.45, 0.45)), CHUNK))
    assert user.state["cursor"].endswith(f"after {int(chunk[voxel] > 127)}")


def test_a_long_series_with_no_pyramid_is_read_a_time_point_at_a_time(start, tmp_path):
    shape = (40_000, 1, 16, 256, 256)
    series = np.lib.format.open_memmap(tmp_path / "long.npy", "w+", np.uint8, shape)
    series[1, 0, :, :128] = series[-1, 0, :, 128:] = 200
    series.flush()
    user = start("long.npy")
    upper, lower = user.at("XY", 0.4, 0.3), user.at("XY", 0.4, 0.7)
    user.key("Right")
    assert (user.colour(upper)[0], user.colour(lower)[0]) == (255, 0)
    assert user.key("Left", "Left")["time"] == 39_999
    assert (user.colour(upper)[0], user.colour(lower)[0]) == (0, 255)


def test_a_large_file_with_no_pyramid_shows_the_very_slice(start, tmp_path):
    volume = np.lib.format.open_memmap(tmp_path / "big.npy", "w+", np.uint8, (2048, 2048, 2048))
    volume[1025, :1024] = 200
    volume.flush()
    user = start("big.npy")
    upper = user.at("XY", 0.4, 0.3)
    assert user.move(upper)["cursor"].endswith(" 0")
    assert user.key("Up")["cursor"].endswith(" 200")
    assert (user.colour(upper)[0], user.colour(user.at("XY", 0.4, 0.7))[0]) == (255, 0)


def test_the_window_does_not_wait_for_the_network(start, tmp_path, chunk):
    is_open = threading.Event()
    has_been_asked = threading.Event()

    class Stalling(SimpleHTTPRequestHandler):
        def do_GET(self):
            if self.path.startswith("/huge.zarr/0/") and "." not in self.path[13:]:
                has_been_asked.set()
                is_open.wait()
            super().do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Stalling, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            user = start(f"http://127.0.0.1:{server.server_port}/huge.zarr")
            point = user.at("XY", 0.4, 0.37)
            zoom(user, 29, settle=False)
            assert has_been_asked.wait(60)
            user.click("Colours", settle=False)
            user.click("Colours/Red", settle=False)
            user.until(lambda _: user.colour(point)[0] > 0 == user.colour(point)[1])
            is_open.set()
            voxel = tuple(np.mod(user.voxel_under(point), CHUNK))
            assert user.colour(point) == (chunk[voxel], 0, 0)
        finally:
            is_open.set()
            server.shutdown()
