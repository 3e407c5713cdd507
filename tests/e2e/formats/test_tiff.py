"""TIFF, against tifffile."""

import os
import struct
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

GREY = {"photometric": "minisblack"}


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        ("uint8", {"compression": "packbits"}),
        ("int8", {"rowsperstrip": 5}),
        ("uint16", {"compression": "lzw", "predictor": True, "byteorder": ">"}),
        ("int16", {"compression": "zlib", "tile": (16, 32)}),
        ("uint32", {"compression": "zstd", "rowsperstrip": 7, "bigtiff": True}),
        ("int32", {"compression": "lzma"}),
        ("int64", {"tile": (16, 16), "byteorder": ">", "bigtiff": True}),
        ("float16", {"byteorder": ">"}),
        ("float32", {"compression": "zlib", "predictor": True}),
        ("float64", {"compression": "lerc"}),
    ],
)
def test_reads_every_type_and_compression(files, dtype, options):
    voxels = files.noise((5, 37, 43), dtype)
    tifffile.imwrite("a.tif", voxels, metadata=None, **GREY, **options)
    files.holds("a.tif", voxels)


def test_reads_packed_bits_and_palettes(files):
    voxels = files.noise((2, 9, 13)) >> 4
    tifffile.imwrite("12.tif", voxels, bitspersample=12, **GREY)
    files.holds("12.tif", voxels)
    tifffile.imwrite("1.tif", voxels > 2000, **GREY)
    files.holds("1.tif", (voxels > 2000).astype("uint8"))
    indices = voxels.astype("uint8")
    tifffile.imwrite("palette.tif", indices, colormap=files.noise((3, 256)))
    files.holds("palette.tif", indices)


def test_reads_colours_as_channels(files):
    voxels = files.noise((3, 2, 40, 50), "uint8")
    tifffile.imwrite("planar.tif", voxels.swapaxes(0, 1), photometric="rgb", planarconfig=2)
    files.holds("planar.tif", voxels)
    for compression in (None, "lzw", "jpeg"):
        pages = np.moveaxis(voxels, 0, -1)
        tifffile.imwrite("a.tif", pages, photometric="rgb", compression=compression)
        files.holds("a.tif", np.moveaxis(tifffile.imread("a.tif"), -1, 0))


def test_reads_what_pillow_writes(files):
    voxels = files.noise((3, 20, 30))
    first, *rest = map(Image.fromarray, voxels)
    first.save("a.tif", save_all=True, append_images=rest, compression="tiff_adobe_deflate")
    files.holds("a.tif", voxels)
    assert files.info("a.tif")["spacing"] is None


@pytest.mark.parametrize("one_directory", [False, True])
def test_reads_hyperstacks(files, one_directory):
    voxels = files.noise((2, 3, 4, 5, 6))
    tifffile.imwrite(
        "a.tif",
        voxels.swapaxes(1, 2),
        imagej=True,
        truncate=one_directory,
        resolution=(10, 5),
        metadata={"axes": "TZCYX", "spacing": 0.3, "unit": "um"},
    )
    files.holds("a.tif", voxels)
    assert (files.info("a.tif")["spacing"], files.info("a.tif")["unit"]) == ([0.3, 0.2, 0.1], "um")
    os.truncate("a.tif", 1200)
    files.refuses("a.tif", "cut off")


@pytest.mark.parametrize("axes", ["TCZYX", "ZTCYX", "CZTYX"])
def test_reads_ome_in_any_order(files, voxmill, axes):
    voxels = files.noise((2, 3, 4, 5, 6))
    metadata = {
        "axes": axes,
        "PhysicalSizeX": 0.1,
        "PhysicalSizeY": 0.2,
        "PhysicalSizeZ": 300,
        "PhysicalSizeZUnit": "nm",
        "Channel": {"Name": ["DAPI", "GFP", "Cy5"]},
    }
    stored = voxels.transpose(["TCZYX".index(axis) for axis in axes])
    tifffile.imwrite("a.ome.tif", stored, metadata=metadata, **GREY)
    files.holds("a.ome.tif", voxels)
    assert files.info("a.ome.tif")["spacing"] == [0.3, 0.2, 0.1]
    assert "channel 1   GFP: " in voxmill("info", "a.ome.tif").stdout


def test_reads_ome_colours_past_their_pyramid(files):
    voxels = files.noise((2, 32, 48, 3), "uint8")
    with tifffile.TiffWriter("a.ome.tif") as writer:
        writer.write(voxels, subifds=1, tile=(16, 16), metadata={"axes": "ZYXS"})
        writer.write(voxels[:, ::2, ::2], subfiletype=1, tile=(16, 16))
    files.holds("a.ome.tif", np.moveaxis(voxels, -1, 0))


def test_reads_ome_in_several_files(files):
    voxels = files.noise((2, 5, 6, 7))
    blocks = "".join(
        f'<TiffData FirstC="{c}" IFD="0" PlaneCount="5"><UUID FileName="{c}.ome.tif"/></TiffData>'
        for c in range(2)
    )
    xml = (
        '<OME><Image><Pixels DimensionOrder="XYZCT" Type="uint16" SizeX="7" SizeY="6" SizeZ="5" '
        f'SizeC="2" SizeT="1">{blocks}</Pixels></Image></OME>'
    )
    os.mkdir("set")
    for c, stack in enumerate(voxels):
        tifffile.imwrite(f"set/{c}.ome.tif", stack, description=xml, metadata=None)
    files.holds("set", voxels)
    files.holds("set/1.ome.tif", voxels)
    os.remove("set/0.ome.tif")
    files.refuses("set/1.ome.tif", "0.ome.tif", "missing")


def test_a_calibration_curve_is_reported(files, voxmill):
    curve = {"cf": 0, "c0": -32768, "c1": 1}
    tifffile.imwrite("a.tif", files.noise((4, 5)), imagej=True, metadata=curve)
    assert "read as stored" in voxmill("info", "a.tif").stderr


@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif"])
def test_several_images_need_a_choice(files, name):
    images = [files.noise((2, 5, 6)), files.noise((5, 7, 8))]
    with tifffile.TiffWriter(name) as writer:
        for image in images:
            writer.write(image, metadata={"axes": "ZYX"}, **GREY)
    files.refuses(name, "--series 1")
    files.holds(name, images[1], "--series", 1)
    files.refuses(name, "no series 2", flags=["--series", 2], status=2)


def test_flags_arrange_plain_pages(files):
    voxels = files.noise((6, 4, 5))
    tifffile.imwrite("a.tif", voxels, metadata=None, **GREY)
    files.holds("a.tif", voxels.reshape(6, 1, 1, 4, 5), "--axes", "tyx")
    arranged = voxels.reshape(3, 2, 4, 5).swapaxes(0, 1)
    files.holds("a.tif", arranged, "--axes", "zcyx", "--shape", "3,2,4,5")
    files.refuses("a.tif", "6 pages", flags=["--shape", "4,2,4,5"], status=2)


def test_a_huge_claim_is_refused(files):
    tifffile.imwrite("a.tif", files.noise((4, 5)), metadata=None, compression="zlib")
    with tifffile.TiffFile("a.tif") as tiff:
        tags = tiff.pages[0].tags
        offsets = [tags[name].valueoffset for name in ("ImageWidth", "ImageLength", "RowsPerStrip")]
    data = bytearray(Path("a.tif").read_bytes())
    for offset in offsets:
        struct.pack_into("<I", data, offset, 1_000_000)
    Path("a.tif").write_bytes(data)
    files.refuses("a.tif", "cut off")


def test_reads_a_folder_in_natural_order(files):
    voxels = files.noise((12, 5, 6))
    os.mkdir("my slices")
    for z, plane in enumerate(voxels):
        tifffile.imwrite(f"my slices/z{z + 1}.TIF", plane)
    Path("my slices/notes.txt").write_text("not a slice")
    Path("my slices/._z1.TIF").write_text("from a Mac")
    files.holds("my slices", voxels)

    os.remove("my slices/z5.TIF")
    files.refuses("my slices", "z4.TIF", "z6.TIF", "--allow-gaps")
    files.holds("my slices", np.delete(voxels, 4, 0), "--allow-gaps")
    tifffile.imwrite("my slices/z5.TIF", voxels[4, :3])
    files.refuses("my slices", "differ in size", "--series")
    os.truncate("my slices/z5.TIF", 20)
    files.refuses("my slices", "z5.TIF", "cut off")


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float32", "float64"])
@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif"])
def test_tifffile_opens_what_we_write(files, name, dtype):
    voxels = files.noise((2, 3, 4, 5, 7), dtype)
    files.write(name, voxels, "--spacing", "0.3,0.2,0.1um")
    with tifffile.TiffFile(name) as tiff:
        assert tiff.series[0].axes == "TZCYX"
        assert tiff.series[0].dtype == dtype
        np.testing.assert_array_equal(tiff.asarray(), voxels.swapaxes(1, 2))
        if name == "a.tif":
            assert tiff.imagej_metadata["spacing"] == 0.3
            assert tiff.imagej_metadata["unit"] == "micron"
            assert tiff.pages[0].resolution == (10, 5)
        else:
            pixels = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]["Pixels"]
            assert [pixels[f"PhysicalSize{axis}"] for axis in "ZYX"] == [0.3, 0.2, 0.1]
            assert pixels["PhysicalSizeXUnit"] == "µm"


def test_channel_names_stay_text(files, voxmill):
    names = ['a"<b>&', "µ 🔬"]
    metadata = {"axes": "CYX", "Labels": names}
    tifffile.imwrite("a.tif", files.noise((2, 4, 5)), imagej=True, metadata=metadata)
    voxmill("convert", "a.tif", "b.ome.tif")
    voxmill("convert", "b.ome.tif", "c.tif")
    ome = tifffile.xml2dict(tifffile.tiffcomment("b.ome.tif"))
    assert [channel["Name"] for channel in ome["OME"]["Image"]["Pixels"]["Channel"]] == names
    with tifffile.TiffFile("c.tif") as tiff:
        assert tiff.imagej_metadata["Labels"] == names


@pytest.mark.skipif("VOXMILL_LARGE_TESTS" not in os.environ, reason="set VOXMILL_LARGE_TESTS")
@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif"])
def test_files_past_4_gib(files, voxmill, name):
    voxels = np.lib.format.open_memmap("a.npy", "w+", "uint8", (1030, 2048, 2048))
    voxels[-1, -1, -2] = 7
    voxels.flush()
    voxmill("convert", "a.npy", name)
    stored = tifffile.memmap(name, mode="r")
    assert (stored.shape, stored[-1, -1, -2]) == (voxels.shape, 7)
    info = files.info(name)
    assert (info["shape"], info["max"]) == ([1, 1, *voxels.shape], 7)
    os.remove(name)
