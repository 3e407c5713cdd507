"""CZI, ND2, LIF, DeltaVision and LSM. Each file is confirmed by its format's usual reader."""

import json
from pathlib import Path

import czifile
import liffile
import mrc
import nd2
import numpy as np
import pytest
import tifffile
import vendors
from numpy.testing import assert_array_equal
from pylibCZIrw import czi


def test_every_real_file_matches_its_manifest(files, samples, subtests, tmp_path):
    folder = samples.parent / "microscopes"
    for entry in json.loads((folder / "manifest.json").read_text()):
        with subtests.test(entry["path"]):
            path = folder / entry["path"]
            flags = ("--series", entry["series"]) if "series" in entry else ()
            info = files.info(path, *flags)
            for key in ("format", "shape", "dtype", "unit", "series_count"):
                assert info.get(key) == entry.get(key)
            # The manifest's reader drops the name of a LIF's only channel.
            if entry["format"] != "lif" or entry["shape"][1] > 1:
                assert info.get("channel_names") == entry.get("channel_names")
            for key in ("spacing", "min", "max", "mean"):
                assert info[key] == pytest.approx(entry[key], rel=1e-6)
            assert info.get("optics", {}).keys() == entry.get("optics", {}).keys()
            for key, value in entry.get("optics", {}).items():
                assert info["optics"][key] == pytest.approx(value, rel=1e-6)
            voxels = files.load(path, *flags).reshape(entry["shape"])
            for *position, value in entry["probes"]:
                assert voxels[tuple(position)] == pytest.approx(value)
            if path.is_file() and entry["format"] not in ("bdv", "scanimage"):
                (tmp_path / path.name).write_bytes(path.read_bytes()[: path.stat().st_size // 2])
                files.refuses(path.name, flags=flags)


@pytest.mark.parametrize("compression", [0, 4, 5, 6], ids=["plain", "jpeg-xr", "zstd0", "zstd1"])
@pytest.mark.parametrize(
    ("dtype", "colours"), [("uint8", 1), ("uint16", 1), ("uint8", 3), ("uint16", 3)]
)
def test_czi_of_every_compression(files, compression, dtype, colours):
    movie = files.noise((2, 1, 3, 20, 33, 3)[: 5 + (colours > 1)], dtype)
    vendors.write_czi("a.czi", vendors.czi_planes(movie)[::-1], compression)
    assert_array_equal(czifile.imread("a.czi").squeeze(), movie.swapaxes(0, 2).squeeze())
    files.holds("a.czi", np.moveaxis(movie[:, 0], -1, 1) if colours > 1 else movie)


def test_czi_tiles_lie_as_libczi_lays_them(files, voxmill):
    random = np.random.default_rng(3)
    tiles = [
        (
            files.noise((30, 40), seed=10 * scene + m),
            {
                "S": scene,
                "M": m,
                "X": int(random.integers(-60, 60)),
                "Y": 500 * scene + int(random.integers(50)),
            },
        )
        for scene in range(2)
        for m in random.permutation(9).tolist()
    ]
    vendors.write_czi("a.czi", [*tiles, (files.noise((15, 20)), tiles[0][1] | {"shrink": 2})], 6)
    files.refuses("a.czi", "--series 1", "scene 1")
    with czi.open_czi("a.czi") as reference:
        for scene in range(2):
            mosaic = reference.read(scene=scene)[None, ..., 0]
            assert (mosaic == 0).mean() > 0.01
            files.holds("a.czi", mosaic, "--series", scene)
    voxmill("crop", "a.czi", "box.npy", "--series", 1, "--start", "0,9,21", "--size", "1,40,50")
    assert_array_equal(np.load("box.npy"), mosaic[:, 9:49, 21:71])


def test_czi_views_are_series_and_missing_planes_are_pointed_out(files, voxmill):
    views = files.noise((2, 1, 1, 4, 5, 6))
    planes = [plane for v in range(2) for plane in vendors.czi_planes(views[v], V=v)]
    del planes[1]
    vendors.write_czi("a.czi", planes)
    files.holds("a.czi", views[1], "--series", 1)
    assert "lacks 1 of its 4 planes" in voxmill("info", "a.czi", "--series", 0).stderr


@pytest.mark.parametrize("loops", ["tpz", "pzt", "zt", ""])
@pytest.mark.parametrize(
    "options", [{}, {"compressed": True}, {"version": 2}, {"padding": 3}], ids=str
)
def test_nd2_loops_in_any_order(files, loops, options):
    frames = files.noise([{"t": 2, "p": 3, "z": 4}[axis] for axis in loops] + [5, 7, 2])
    vendors.write_nd2("a.nd2", frames, loops, **options)
    with nd2.ND2File("a.nd2") as reference:
        assert "".join(reference.sizes).lower() == loops + "cyx"
        assert_array_equal(reference.asarray(), np.moveaxis(frames, -1, -3))
    absent = "".join(axis for axis in "ptz" if axis not in loops)
    movies = np.einsum(f"{absent}{loops}yxc->ptczyx", frames[(None,) * len(absent)])
    for series, movie in enumerate(movies):
        files.holds("a.nd2", movie, "--series", series)
    info = files.info("a.nd2", "--series", 0)
    assert info["spacing"] == [0.25 if "z" in loops else None, 0.1, 0.1]
    assert info["optics"] == {
        "na": 1.2,
        "immersion_index": 1.33,
        "emission_nm": [500, 501],
    }
    assert info["channel_colours"] == ["#FF8000"] * 2


def test_nd2_positions_keep_their_names_and_places(files, voxmill):
    vendors.write_nd2("a.nd2", files.noise((2, 5, 7, 1)), "p")
    with nd2.ND2File("a.nd2") as reference:
        assert tuple(reference.experiment[0].parameters.points[1].stagePositionUm) == (200, -7, 3)
    files.refuses("a.nd2", '--series 1  "well 2"')
    assert "(200, -7, 3)" in voxmill("info", "a.nd2", "--series", 1).stdout


def test_nd2_that_was_stopped_gives_its_whole_time_points(files, voxmill):
    frames = files.noise((4, 3, 5, 7, 1))
    vendors.write_nd2("a.nd2", frames, "tz", taken=8)
    files.holds("a.nd2", frames[:2, None, ..., 0])
    assert "8 of the 12 frames" in voxmill("info", "a.nd2").stderr


@pytest.mark.parametrize("version", [1, 2])
def test_lif_axes_follow_their_strides(files, version):
    sides = {"t": 2, "c": 2, "z": 4, "y": 5, "x": 7, "m": 3, "w": 6, "s": 3}
    kinds = {
        "tzcyx": "uint16",
        "ctmzyx": "uint8",
        "ytzx": "float32",
        "zwyx": "uint16",
        "yxs": "uint8",
    }
    images = [
        (files.noise([sides[axis] for axis in axes], dtype), axes) for axes, dtype in kinds.items()
    ]
    vendors.write_lif("a.lif", images, version)
    series = 0
    with liffile.LifFile("a.lif") as reference:
        for image in reference.images:
            axes = "".join(image.dims).lower().replace("λ", "c").replace("s", "c")
            absent = "".join(axis for axis in "mtczyx" if axis not in axes)
            for tile in np.einsum(
                f"{absent}{axes}->mtczyx", image.asarray()[(None,) * len(absent)]
            ):
                files.holds("a.lif", tile, "--series", series)
                series += 1
    info = files.info("a.lif", "--series", 0)
    assert (series, info["series_count"]) == (7, 7)
    assert info["spacing"] == pytest.approx([0.5, 0.2, 0.2])


@pytest.mark.parametrize(("sequence", "order"), [(0, "<"), (1, ">"), (2, "<")])
def test_deltavision_under_any_name(files, sequence, order):
    movie = files.noise((2, 3, 4, 5, 7))
    vendors.write_dv("a.mrc", movie, sequence, order)
    with mrc.DVFile("a.mrc") as reference:
        assert_array_equal(np.einsum(f"{reference.axes}->TCZYX", reference.asarray()), movie)
    files.holds("a.mrc", movie)
    info = files.info("a.mrc")
    assert (info["spacing"], info["optics"]) == ([0.3, 0.1, 0.1], {"emission_nm": [450, 525, 600]})


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("channels", [1, 2, 4])
def test_lsm_with_positions_time_and_depth(files, channels, compressed):
    movies = files.noise((2, 3, 4, channels, 5, 7))
    vendors.write_lsm("a.lsm", movies, compressed)
    assert_array_equal(tifffile.imread("a.lsm").squeeze(), movies.squeeze())
    files.holds("a.lsm", movies[1].swapaxes(1, 2), "--series", 1)
    assert files.info("a.lsm", "--series", 0)["spacing"] == [1, 0.2, 0.2]


@pytest.mark.parametrize(
    ("name", "start", "words"),
    [
        ("a.oib", b"\xd0\xcf\x11\xe0", ("Olympus", "bfconvert")),
        ("a", b"OLYMPUSRAWFORMAT", ("OIR",)),
        ("a.dm4", b"\0\0\0\4", ("Gatan", "dm2mrc")),
        ("a.vsi", b"II*\0", ("cellSens",)),
        ("a.nd2", b"\0\0\0\x0cjP  ", ("ND2", "JPEG 2000", "bfconvert")),
    ],
)
def test_what_is_not_read_is_refused_by_its_own_name(files, name, start, words):
    Path(name).write_bytes(start + bytes(range(200)))
    files.refuses(name, *words)


def test_run_takes_every_series(files, voxmill):
    frames = files.noise((3, 4, 5, 7, 1))
    vendors.write_nd2("wells.nd2", frames, "pz")
    vendors.write_nd2("one.nd2", frames[0], "z")
    Path("r.toml").write_text('version = 1\n[[step]]\nop = "arithmetic"\nadd = 1')
    call = ("run", "r.toml", "wells.nd2", "one.nd2", "--output-dir", "out", "--series", "all")
    voxmill(*call)
    for name, stack in {"one": 0, "wells_s0": 0, "wells_s1": 1, "wells_s2": 2}.items():
        assert_array_equal(tifffile.imread(f"out/{name}.ome.tif"), frames[stack, ..., 0] + 1.0)
    assert "4 finished already" in voxmill(*call).stderr
    voxmill("run", "out/wells_s2.ome.tif", "--output-dir", "again")
    assert_array_equal(tifffile.imread("again/wells.ome.tif"), frames[2, ..., 0] + 1.0)
