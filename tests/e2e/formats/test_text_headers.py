"""NRRD against pynrrd and ITK, and MetaImage against ITK."""

import gzip
import os
from pathlib import Path

import nrrd
import numpy as np
import pytest
import SimpleITK as sitk

HEADERS = {
    "a.nhdr": "NRRD0004\ntype: ushort\ndimension: 3\nsizes: 5 4 3\nspacings: 0.5 2 3\n"
    "endian: little\nencoding: raw\ndata file: my data é.raw\n",
    "a.mhd": "ObjectType = Image\nNDims = 3\nDimSize = 5 4 3\nElementSpacing = 0.5 2 3\n"
    "ElementType = MET_USHORT\nElementDataFile = my data é.raw\n",
}


@pytest.fixture
def voxels(files):
    """What HEADERS describe."""
    voxels = files.noise((3, 4, 5))
    voxels.tofile("my data é.raw")
    return voxels


@pytest.mark.parametrize("name", ["a.nrrd", "a.nhdr"])
@pytest.mark.parametrize(
    ("encoding", "dtype"), [("raw", ">i2"), ("ascii", "f8"), ("gzip", "u8"), ("bzip2", "f4")]
)
def test_reads_nrrd(files, name, encoding, dtype):
    voxels = files.noise((3, 4, 5), dtype)
    header = {"encoding": encoding, "spacings": [0.5, 2, 3], "units": ["um"] * 3}
    nrrd.write(name, voxels, header, index_order="C")
    files.holds(name, voxels)
    assert (files.info(name)["spacing"], files.info(name)["unit"]) == ([3, 2, 0.5], "um")


@pytest.mark.parametrize("place", range(4))
def test_reads_nrrd_components_on_any_axis(files, place):
    voxels = files.noise((2, 3, 4, 5))
    header = {
        "space": "right-anterior-superior",
        "space directions": np.insert(np.diag([0.5, 2, 3]), place, np.nan, 0),
        "kinds": np.insert(["domain"] * 3, place, "list"),
    }
    nrrd.write("a.nrrd", np.moveaxis(voxels.T, -1, place), header)
    files.holds("a.nrrd", voxels)
    assert files.info("a.nrrd")["spacing"] == [3, 2, 0.5]


def test_reads_nrrd_hex_and_skips(files, voxels):
    data = voxels.tobytes()
    for fields, stored in [
        ("hex", data.hex("\n", 7).encode()),
        ("raw\nline skip: 2\nbyte skip: 3", b"one\ntwo\nxyz" + data),
        ("raw\nbyte skip: -1", b"whatever" + data),
        ("gz\nbyte skip: 4", gzip.compress(b"skip" + data)),
    ]:
        Path("my data é.raw").write_bytes(stored)
        Path("a.nhdr").write_text(HEADERS["a.nhdr"].replace(": raw", f": {fields}"))
        files.holds("a.nhdr", voxels)


@pytest.mark.parametrize("name", HEADERS)
def test_reads_one_file_for_each_slice(files, voxels, name):
    for z, plane in enumerate(voxels):
        plane.tofile(f"s{z + 1:02}.raw")
    for field in ("s%02d.raw 1 3 1", "LIST\ns01.raw\ns02.raw\ns03.raw"):
        Path(name).write_text(HEADERS[name].replace("my data é.raw", field))
        files.holds(name, voxels)
    os.remove("s02.raw")
    files.refuses(name, "s02.raw", "missing")


@pytest.mark.parametrize("name", HEADERS)
def test_headers_may_be_typed_by_hand(files, voxels, name):
    text = HEADERS[name]
    for variant in [
        text.replace("\n", "\r\n"),
        text.replace("\n", "\r"),
        text.replace("\n", " \t\n# a comment: with = signs\n"),
        text.replace("5 4 3", " 5\t4  3"),
        text.replace("\n", "\n\n"),
        "\ufeff" + text.rstrip(),
        text.upper().replace("É", "é"),
    ]:
        Path(name).write_bytes(variant.encode())
        files.holds(name, voxels)
        assert files.info(name)["spacing"] == [3, 2, 0.5]


@pytest.mark.parametrize("name", HEADERS)
@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("5 4 3", "5 4", "3 values"),
        ("5 4 3", "5 0 3", "positive"),
        ("5 4 3", "20000 20000 20000", "cut off"),
        ("5 4 3", "4000000000 4000000000 4000000000", ""),
        ("0.5", "0,5", "0.5"),
        ("my data", "other", "missing"),
    ],
)
def test_inconsistent_headers_are_refused(files, voxels, name, old, new, cause):
    Path(name).write_text(HEADERS[name].replace(old, new))
    files.refuses(name, cause)


@pytest.mark.parametrize("name", ["a.nrrd", "a.nhdr"])
def test_pynrrd_opens_what_we_write(files, name):
    voxels = files.noise((2, 3, 4, 5, 6), "int32")
    files.write(name, voxels, "--spacing", "0.3,0.2,0.1um")
    data, header = nrrd.read(name, index_order="C")
    np.testing.assert_array_equal(data, np.moveaxis(voxels, 1, -1))
    np.testing.assert_array_equal(header["space directions"][1:4], np.diag([0.1, 0.2, 0.3]))
    assert header["space units"] == ["um"] * 3


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("extension", ["mha", "mhd", "nrrd", "nii"])
def test_a_round_trip_with_itk(files, voxmill, extension, channels, compressed):
    voxels = files.noise((channels, 3, 4, 5), "int16")
    image = sitk.GetImageFromArray(np.moveaxis(voxels, 0, -1).squeeze(), channels > 1)
    image.SetSpacing((0.5, 2, 3))
    image.SetOrigin((10, -20, 30))
    image.SetDirection(sitk.Euler3DTransform((0, 0, 0), 0.3, -0.5, 1.1).GetMatrix())
    sitk.WriteImage(image, f"a.{extension}", compressed)
    files.holds(f"a.{extension}", voxels)
    # Another format on the way keeps a mistake in reading from cancelling one in writing.
    voxmill("convert", f"a.{extension}", "between.nrrd")
    voxmill("convert", "between.nrrd", f"b.{extension}")
    for result in map(sitk.ReadImage, ["between.nrrd", f"b.{extension}"]):
        assert sitk.Hash(result) == sitk.Hash(image)
        for part in ("GetSpacing", "GetOrigin", "GetDirection"):
            assert getattr(result, part)() == pytest.approx(getattr(image, part)(), abs=1e-5)
