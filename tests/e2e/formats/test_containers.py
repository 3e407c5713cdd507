"""HDF5, Imaris, BigDataViewer, N5, and Zarr that is zipped or on a server."""

import http.server
import json
import shutil
import struct
import threading
import time
from pathlib import Path

import h5py
import imagecodecs
import numpy as np
import pytest
import vendors
import zarr
from numpy.testing import assert_array_equal


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"chunks": (2, 4, 5)},
        {"compression": "gzip", "shuffle": True},
        {"compression": "lzf"},
        {"compression": "gzip", "fletcher32": True},
        {"scaleoffset": 0},
    ],
    ids=str,
)
@pytest.mark.parametrize("dtype", ["<u2", ">i4"])
def test_hdf5_of_any_layout(files, options, dtype):
    voxels = (files.noise((5, 9, 11)) // 300).astype(dtype)
    with h5py.File("a.h5", "w", userblock_size=512) as file:
        file.create_dataset("deep/raw", data=voxels, **options).attrs["element_size_um"] = [
            2,
            0.5,
            0.5,
        ]
        file["names"], file["times"] = ["a", "b"], np.arange(5)
    files.holds("a.h5", voxels)
    assert files.info("a.h5")["spacing"] == [2, 0.5, 0.5]


def test_hdf5_chunks_in_lz4_that_are_skipped_or_absent(files):
    voxels = files.noise((3, 8, 8)) // 9000
    with h5py.File("a.h5", "w") as file:
        data = file.create_dataset(
            "a",
            voxels.shape,
            "u2",
            chunks=(1, 8, 8),
            fillvalue=7,
            compression=32004,
            allow_unknown_filter=True,
        )
        data.id.write_direct_chunk((0, 0, 0), imagecodecs.lz4h5_encode(voxels[0], blocksize=48))
        data.id.write_direct_chunk((1, 0, 0), voxels[1].tobytes(), filter_mask=1)
    voxels[2] = 7
    files.holds("a.h5", voxels)


def test_hdf5_axes_series_and_what_is_missing(files, voxmill):
    movie = files.noise((2, 4, 5, 6, 3))
    with h5py.File("a.h5", "w") as file:
        file["b"] = file["a"] = movie
        file["a"].attrs["axistags"] = json.dumps({"axes": [{"key": axis} for axis in "tzyxc"]})
        layout = h5py.VirtualLayout((4, 5), "u2")
        layout[:] = h5py.VirtualSource("gone.h5", "a", (4, 5))
        file.create_virtual_dataset("c", layout)
        file.create_dataset("d", (4, 4), "u2", compression=32013, allow_unknown_filter=True)
    files.refuses("a.h5", '--series 1  2 x 4 x 5 x 6 x 3 uint16 "b"')
    files.holds("a.h5", np.moveaxis(movie, -1, 1), "--series", 0)
    assert "--axes" in voxmill("info", "a.h5", "--series", 1).stderr
    files.refuses("a.h5", "gone.h5", flags=("--series", 2))
    files.refuses("a.h5", "32013", "gzip", flags=("--series", 3))
    np.save("in.npy", movie)
    assert (
        "several datasets" in voxmill("convert", "in.npy", "a.h5", "--overwrite", status=1).stderr
    )


def test_imaris_is_cut_to_its_size_at_each_level(files):
    movie = files.noise((2, 2, 5, 10, 22))
    vendors.write_ims("a.ims", movie, compression="gzip")
    files.holds("a.ims", movie)
    files.holds("a.ims", movie[..., ::2, ::2], "--pyramid-level", 1)
    info = files.info("a.ims", "--pyramid-level", 1)
    assert info["spacing"] == [2, 0.5, 0.5]
    assert info["optics"] == {"na": 1.1, "modality": "widefield", "emission_nm": [500, 501]}
    assert info["channel_colours"] == ["#FF0080"] * 2


@pytest.mark.parametrize("kind", ["hdf5", "n5"])
def test_big_data_viewer_has_a_series_for_each_angle(files, kind):
    views = files.noise((2, 3, 2, 3, 9, 12))
    vendors.write_bdv("a.xml", views, kind)
    files.refuses("a.xml", "--series 1", "angle")
    files.holds("a.xml", views[1], "--series", 1)
    coarse = ("--series", 0, "--pyramid-level", 1)
    files.holds("a.h5" if kind == "hdf5" else "a.xml", views[0, ..., ::2, ::2], *coarse)
    assert files.info("a.xml", *coarse)["spacing"] == [2, 1, 1]


@pytest.mark.parametrize("compression", ["raw", "gzip", "zstd"])
def test_n5_with_short_and_absent_blocks(files, compression):
    voxels = files.noise((5, 9, 11), "float32")
    voxels[:2, :4] = 0
    size = {"unit": "nm", "dimensions": [4, 4, 40]}
    vendors.write_n5("a.n5/volumes/raw/s0", voxels, compression=compression, pixelResolution=size)
    Path("a.n5/attributes.json").write_text('{"n5": "2.0.0"}')
    files.holds("a.n5", voxels)
    assert files.info("a.n5")["spacing"] == [40, 4, 4]
    Path("a.n5/volumes/raw/s0/2/2/2").write_bytes(struct.pack(">2H3I", 0, 3, 99, 1, 1))
    files.refuses("a.n5", "damaged")


@pytest.mark.parametrize("version", [2, 3])
def test_zipped_zarr(files, version):
    voxels = files.noise((6, 9, 11))
    with zarr.storage.ZipStore("stored.zarr.zip", mode="w") as store:
        zarr.create_array(
            store,
            data=voxels,
            chunks=(2, 4, 4),
            shards=(4, 8, 8) if version == 3 else None,
            zarr_format=version,
        )
    files.holds("stored.zarr.zip", voxels)
    files.write("a.ome.zarr", voxels, "--zarr-version", version)
    shutil.make_archive("deflated", "zip", base_dir="a.ome.zarr")
    files.holds("deflated.zip", voxels)


def test_a_zarr_is_never_zeros_without_a_word(files, voxmill):
    voxels = files.noise((3, 4, 5))
    zarr.create_array(
        "a.zarr",
        data=voxels,
        chunks=(1, 4, 5),
        zarr_format=2,
        chunk_key_encoding={"name": "v2", "separator": "/"},
    )
    array = json.loads(Path("a.zarr/.zarray").read_text())
    del array["dimension_separator"]
    Path("a.zarr/.zarray").write_text(json.dumps(array))
    files.holds("a.zarr", voxels)
    for z in range(3):
        shutil.rmtree(f"a.zarr/{z}")
    assert "holds no chunk" in voxmill("info", "a.zarr").stderr


class Handler(http.server.BaseHTTPRequestHandler):
    """Serves the test's folder with ranges, unless the server's `trouble` says otherwise."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.asked.append(self.path)
        trouble = self.server.trouble(self.path, self.server.asked.count(self.path))
        path = self.server.folder / self.path[1:].partition("?")[0]
        status, body = (200, path.read_bytes()) if path.is_file() else (404, b"")
        if status == 200 and "Range" in self.headers and trouble != "no ranges":
            first, last = self.headers["Range"][6:].split("-")
            status, body = 206, body[int(first) : int(last) + 1] if first else body[-int(last) :]
        if trouble == "silent":
            time.sleep(2.5)
        if isinstance(trouble, int):
            status, body = trouble, b""
        self.close_connection = trouble in ("cut", "silent")
        head = f"HTTP/1.1 {status} -\r\nContent-Length: {len(body)}\r\n\r\n".encode()
        self.wfile.write(
            b"" if trouble == "silent" else head + body[: len(body) // (1 + (trouble == "cut"))]
        )


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.folder, running.asked, running.trouble = tmp_path, [], lambda path, attempt: None
        running.url = f"http://127.0.0.1:{running.server_port}/a.zarr"
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield running
        running.shutdown()


@pytest.fixture(params=[2, 3])
def served(files, request):
    voxels = files.noise((4, 12, 16))
    voxels[:2, :4, :4] = 0
    shards = (4, 8, 8) if request.param == 3 else None
    zarr.create_array(
        "a.zarr", data=voxels, chunks=(2, 4, 4), shards=shards, zarr_format=request.param
    )
    return voxels


def test_a_server_is_asked_only_for_the_box(files, voxmill, server, served):
    files.holds(server.url + "/?token=1", served)
    assert all(path.endswith("?token=1") for path in server.asked)
    server.asked.clear()
    voxmill("crop", server.url, "box.npy", "--start", "2,8,8", "--size", "2,4,4")
    assert_array_equal(np.load("box.npy"), served[2:, 8:, 8:12])
    assert len(server.asked) <= 6
    Path("r.toml").write_text('version = 1\n[[step]]\nop = "arithmetic"\nadd = 1')
    voxmill("run", "r.toml", server.url, "--output-dir", "out")
    voxmill("run", "out/a.zarr", "--output-dir", "again")
    files.holds("again/a.zarr", served + np.float32(1))


def test_a_transfer_is_tried_again(files, server, served, monkeypatch):
    monkeypatch.setenv("VOXMILL_HTTP_TIMEOUT", "1")
    troubles = {1: 503, 2: "cut"}
    server.trouble = lambda path, attempt: troubles.get(attempt) if path.endswith("1") else None
    files.holds(server.url, served)


@pytest.mark.parametrize(
    ("trouble", "words"), [(500, "500, 4 times"), (403, "403"), ("silent", "4 times")]
)
def test_a_failed_chunk_is_not_taken_for_an_absent_one(files, server, monkeypatch, trouble, words):
    monkeypatch.setenv("VOXMILL_HTTP_TIMEOUT", "1")
    zarr.create_array("a.zarr", data=files.noise((2, 3, 4)))
    server.trouble = lambda path, attempt: trouble if path.endswith("0") else None
    files.refuses(server.url, words)


def test_a_server_without_ranges_or_without_a_zarr(files, server):
    files.refuses(server.url, "no Zarr")
    files.write("a.zarr", files.noise((4, 12, 16)), "--zarr-version", 3)
    server.trouble = lambda path, attempt: "no ranges"
    files.refuses(server.url, "parts of files")
