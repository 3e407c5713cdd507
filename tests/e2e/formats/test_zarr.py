"""OME-Zarr, against zarr-python."""

import json
import os
from pathlib import Path

import numcodecs
import numpy as np
import pytest
import tifffile
import zarr
from zarr import codecs


def save(levels, version=3, **options):
    """Writes arrays with the axes czyx as a.zarr."""
    root = zarr.create_group("a.zarr", zarr_format=version)
    axes = [{"name": "c", "type": "channel"}]
    axes += [{"name": name, "type": "space", "unit": "nanometer"} for name in "zyx"]
    datasets = []
    for level, voxels in enumerate(levels):
        root.create_array(f"s{level}", data=voxels, **{"chunks": (1, 2, 4, 8)} | options)
        scale = {"type": "scale", "scale": [1, 30, 20 << level, 10 << level]}
        datasets.append({"path": f"s{level}", "coordinateTransformations": [scale]})
    image = {"multiscales": [{"axes": axes, "datasets": datasets}]}
    root.attrs.update({"ome": {"version": "0.5", **image}} if version == 3 else image)


@pytest.mark.parametrize(
    ("version", "dtype", "options"),
    [
        (2, "uint8", {"compressors": None}),
        (2, ">u2", {"compressors": numcodecs.Blosc("lz4", shuffle=2)}),
        (2, "int32", {"compressors": numcodecs.Zstd(), "order": "F"}),
        (2, "float16", {"compressors": numcodecs.GZip()}),
        (2, "int8", {"chunk_key_encoding": {"name": "v2", "separator": "/"}}),
        (2, "float64", {"compressors": numcodecs.Zlib(), "fill_value": np.nan}),
        (3, "uint16", {"compressors": codecs.BloscCodec(cname="zstd")}),
        (3, "float32", {"compressors": [codecs.GzipCodec(), codecs.Crc32cCodec()]}),
        (3, "int16", {"serializer": codecs.BytesCodec(endian="big"), "fill_value": -3}),
        (3, "uint64", {"filters": codecs.TransposeCodec(order=(2, 0, 3, 1))}),
        (3, "uint16", {"shards": (2, 4, 8, 8), "fill_value": 9}),
        (3, "int64", {"shards": {"shape": (1, 2, 8, 16), "index_location": "start"}}),
    ],
)
def test_reads_zarr(files, version, dtype, options):
    voxels = files.noise((2, 3, 9, 11), dtype)
    voxels[0, :2, :4] = options.get("fill_value", 0)  # chunks that are not stored
    save([voxels], version, **options)
    files.holds("a.zarr", voxels)
    info = files.info("a.zarr")
    assert (info["format"], info["spacing"], info["unit"]) == ("ome-zarr", [30, 20, 10], "nm")


def test_reads_a_chosen_level_or_a_bare_array(files):
    levels = [files.noise((1, 2, 8, 12)), files.noise((1, 2, 4, 6))]
    save(levels)
    files.holds("a.zarr/", levels[1], "--pyramid-level", 1)
    assert files.info("a.zarr", "--pyramid-level", 1)["spacing"] == [30, 40, 20]
    files.refuses("a.zarr", "its last is 1", flags=["--pyramid-level", 2], status=2)
    files.holds("a.zarr/s1", levels[1])


@pytest.mark.parametrize(
    "options",
    [{}, {"compressors": None}, {"compressors": codecs.BloscCodec()}, {"shards": (1, 2, 8, 8)}],
)
def test_a_cut_off_chunk_is_refused(files, options):
    save([files.noise((1, 2, 8, 8))], **options)
    chunk = Path("a.zarr/s0/c/0/0/0/0")
    os.truncate(chunk, chunk.stat().st_size - 5)
    files.refuses("a.zarr", str(chunk), "cut off")


def test_inconsistent_metadata_is_refused(files):
    save([files.noise((1, 2, 8, 8))], 2)
    path = Path("a.zarr/s0/.zarray")
    metadata = json.loads(path.read_text())
    for change, cause in [
        ({"chunks": [1, 2, 4, 4]}, "damaged"),
        ({"chunks": [1, 2, 4]}, "'chunks'"),
        ({"chunks": [1, 9999, 9999, 9999]}, "limit"),
        ({"shape": [2, 8, 8]}, "4 axes"),
        ({"compressor": {"id": "unheard of"}}, "unheard of"),
    ]:
        path.write_text(json.dumps(metadata | change))
        files.refuses("a.zarr", cause)
    path.write_text(json.dumps(metadata)[:-9])
    files.refuses("a.zarr", "not JSON")


def test_zarr_opens_what_we_write_with_its_pyramid(files, voxmill):
    voxels = files.noise((2, 2, 6, 100, 140), "float32")
    metadata = {"axes": "TCZYX", "Channel": {"Name": ['a"b', "c"]}, "TimeIncrement": 5}
    tifffile.imwrite("a.ome.tif", voxels, metadata=metadata)
    voxmill("convert", "a.ome.tif", "a.ome.zarr", "--spacing", "1,0.25,0.25um")
    root = zarr.open_group("a.ome.zarr", mode="r")
    (image,) = root.attrs["multiscales"]
    assert [axis["name"] for axis in image["axes"]] == list("tczyx")
    assert [axis.get("unit") for axis in image["axes"]] == ["second", None] + ["micrometer"] * 3
    assert [channel["label"] for channel in root.attrs["omero"]["channels"]] == ['a"b', "c"]
    assert len(image["datasets"]) == 3
    np.testing.assert_array_equal(root["0"][:], voxels)
    for level, dataset in enumerate(image["datasets"]):
        n = 1 << level
        means = voxels.reshape(2, 2, 6, 100 // n, n, 140 // n, n).mean((4, 6))
        np.testing.assert_allclose(root[dataset["path"]][:], means, atol=1e-4)
        scale, shift = dataset["coordinateTransformations"]
        assert scale["scale"] == [5, 1, 1, n / 4, n / 4]
        assert shift["translation"] == [0, 0, 0, (n - 1) / 8, (n - 1) / 8]


def test_overwrite_spares_a_folder_that_is_no_zarr(files, voxmill):
    files.write("a.zarr", files.noise((2, 3, 4)))
    os.mkdir("b.zarr")
    Path("b.zarr/thesis.txt").write_text("precious")
    assert "kept" in voxmill("convert", "a.zarr", "b.zarr", "--overwrite", status=1).stderr
    assert os.listdir("b.zarr") == ["thesis.txt"]
