"""NIfTI against nibabel, MRC against mrcfile, .npy against NumPy, and raw voxels."""

import gzip
import io
import struct
from pathlib import Path

import mrcfile
import nibabel
import numpy as np
import pytest
from scipy.spatial.transform import Rotation


def patch(name, offset, layout, *values):
    data = bytearray(Path(name).read_bytes())
    struct.pack_into(layout, data, offset, *values)
    Path(name).write_bytes(data)


@pytest.mark.parametrize(
    ("kind", "name", "dtype"),
    [
        (nibabel.Nifti1Image, "a.nii", "<i2"),
        (nibabel.Nifti1Image, "a.nii.gz", ">f4"),
        (nibabel.Nifti2Image, "a.nii", ">u4"),
        (nibabel.Nifti2Image, "a.nii.gz", "<f8"),
        (nibabel.Nifti1Pair, "a.hdr", "<i1"),
        (nibabel.Nifti2Pair, "a.img.gz", "<u2"),
        (nibabel.AnalyzeImage, "a.img", ">i2"),
    ],
)
def test_reads_nifti(files, kind, name, dtype):
    voxels = files.noise((2, 1, 3, 4, 5), dtype)
    header = kind.header_class(endianness=dtype[0])
    header.set_data_dtype(dtype)
    kind(voxels[:, 0].T, np.diag([0.5, 2, 3, 1]), header).to_filename(name)
    files.holds(name, voxels)
    assert files.info(name)["spacing"] == [3, 2, 0.5]


def test_reads_scaled_nifti_past_an_extension(files):
    stored = files.noise((3, 4, 5), "int16")
    image = nibabel.Nifti1Image(stored.T, np.eye(4))
    image.header.set_slope_inter(0.5, -7)
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"words" * 30))
    image.to_filename("a.nii")
    files.holds("a.nii", (stored * 0.5 - 7).astype("float32"))
    assert files.info("a.nii")["dtype"] == "int16"


def test_reads_nifti_colours_and_keeps_vector_fields(files, voxmill):
    voxels = files.noise((3, 2, 4, 5), "uint8")
    colours = np.moveaxis(voxels, 0, -1).copy().view([(band, "u1") for band in "RGB"])
    nibabel.Nifti1Image(colours[..., 0].T, np.eye(4)).to_filename("rgb.nii")
    files.holds("rgb.nii", voxels)

    field = nibabel.Nifti1Image(voxels[:, None].T, np.eye(4))
    field.header.set_intent("vector")
    field.to_filename("a.nii")
    files.holds("a.nii", voxels)
    voxmill("convert", "a.nii", "b.nrrd")
    voxmill("convert", "b.nrrd", "c.nii")
    assert nibabel.load("c.nii").header.get_intent() == ("vector", (), "")
    np.testing.assert_array_equal(nibabel.load("c.nii").dataobj, field.dataobj)


@pytest.mark.parametrize("seed", range(6))
def test_nifti_keeps_its_place(files, voxmill, seed):
    rotation = Rotation.random(random_state=seed).as_matrix() if seed > 1 else np.eye(3)
    affine = nibabel.affines.from_matvec(rotation * [0.5, 2, 3 * (-1) ** seed], [10, -20, 30])
    image = nibabel.Nifti1Image(files.noise((5, 4, 3, 2), "int16"), affine)
    if seed % 3 == 0:
        image.set_qform(affine, 1)
        image.set_sform(None, 0)
    image.header.set_xyzt_units("mm", "msec")
    image.header["pixdim"][4] = 2500
    image.to_filename("a.nii")
    for source, target in [("a.nii", "b.nrrd"), ("b.nrrd", "c.mha"), ("c.mha", "d.nii.gz")]:
        assert voxmill("convert", source, target).stderr == ""
    result = nibabel.load("d.nii.gz")
    np.testing.assert_array_equal(result.dataobj, image.dataobj)
    np.testing.assert_allclose(result.get_sform(), affine, atol=1e-5)
    np.testing.assert_allclose(result.get_qform(), affine, atol=1e-4)
    assert result.header.get_xyzt_units() == ("mm", "sec")
    assert result.header.get_zooms() == pytest.approx((0.5, 2, 3, 2.5))


def test_a_long_side_makes_nifti_2(files):
    voxels = files.noise((1, 2, 40000), "uint8")
    files.write("a.nii", voxels)
    assert isinstance(nibabel.load("a.nii"), nibabel.Nifti2Image)
    np.testing.assert_array_equal(nibabel.load("a.nii").dataobj, voxels.T)


@pytest.mark.parametrize(
    ("offset", "layout", "values", "cause"),
    [
        (40, "<4h", (3, 20000, 20000, 20000), "cut off"),
        (40, "<2h", (3, -5), "no voxels"),
        (40, "<h", (9,), "9 axes"),
        (70, "<h", (32,), "datatype 32"),
        (108, "<f", (1e12,), "cut off"),
    ],
)
def test_inconsistent_nifti_is_refused(files, offset, layout, values, cause):
    files.write("a.nii", files.noise((3, 4, 5)))
    patch("a.nii", offset, layout, *values)
    files.refuses("a.nii", cause)
    Path("a.nii.gz").write_bytes(gzip.compress(Path("a.nii").read_bytes()))
    files.refuses("a.nii.gz", cause)


def test_gzip_is_checked_and_stops_at_the_declared_size(files):
    voxels = files.noise((30, 40, 50))
    files.write("a.nii", voxels)
    plain = Path("a.nii").read_bytes()
    Path("parts.nii.gz").write_bytes(gzip.compress(plain[:999]) + gzip.compress(plain[999:]))
    files.holds("parts.nii.gz", voxels)
    Path("long.nii.gz").write_bytes(gzip.compress(plain + bytes(1 << 20)))
    files.refuses("long.nii.gz", "more data than its header")
    Path("flipped.nii.gz").write_bytes(gzip.compress(plain, 0))
    patch("flipped.nii.gz", 9000, "<d", 1)
    files.refuses("flipped.nii.gz", "damaged")


@pytest.mark.parametrize("dtype", ["i1", "<i2", ">i2", "<u2", "<f2", "<f4", ">f4"])
def test_reads_mrc(files, dtype):
    voxels = files.noise((3, 4, 5), dtype)
    with mrcfile.new("a.mrc") as mrc:
        mrc.set_data(voxels)
        mrc.set_extended_header(np.zeros(77, "V1"))
        mrc.voxel_size = (1.5, 2, 3)
    files.holds("a.mrc", voxels)
    info = files.info("a.mrc")
    assert (info["spacing"], info["unit"]) == ([3, 2, 1.5], "angstrom")


def test_mrc_bytes_have_the_sign_that_the_header_says(files):
    voxels = files.noise((3, 4, 5), "int8")
    mrcfile.write("a.mrc", voxels)
    for flags, dtype in [(0, "uint8"), (1, "int8")]:
        patch("a.mrc", 152, "<2i", 1146047817, flags)
        files.holds("a.mrc", voxels.view(dtype))


def test_reads_four_bit_mrc(files):
    packed = files.noise((2, 3, 3), "uint8")
    mrcfile.write("a.mrc", packed.view("int8"))
    patch("a.mrc", 0, "<4i", 5, 3, 2, 101)
    files.holds("a.mrc", np.stack([packed & 15, packed >> 4], -1).reshape(2, 3, 6)[..., :5])
    patch("a.mrc", 12, "<i", 4)
    files.refuses("a.mrc", "complex")


def test_permuted_mrc_keeps_its_cell(files, voxmill):
    voxels = files.noise((3, 4, 5), "float32")
    with mrcfile.new("a.map") as mrc:
        mrc.set_data(voxels)
        mrc.header.mapc, mrc.header.mapr, mrc.header.maps = 3, 1, 2
        mrc.header.mx, mrc.header.my, mrc.header.mz = 4, 3, 5
        mrc.voxel_size = (1, 2, 3)
        mrc.header.cellb = (90, 100, 90)
        mrc.header.origin = (7, 8, 9)
    files.holds("a.map", voxels)
    assert files.info("a.map")["spacing"] == [2, 1, 3]
    assert voxmill("convert", "a.map", "b.mrc").stderr == ""
    with mrcfile.open("a.map") as before, mrcfile.open("b.mrc") as after:
        for field in ("mapc", "mapr", "maps", "cella", "cellb", "origin"):
            assert after.header[field] == before.header[field]


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "float32"])
@pytest.mark.parametrize("times", [1, 2])
def test_mrcfile_validates_what_we_write(files, dtype, times):
    voxels = files.noise((times, 1, 3, 4, 5), dtype)
    files.write("a.mrc", voxels, "--spacing", "0.3,0.2,0.1nm")
    report = io.StringIO()
    assert mrcfile.validate("a.mrc", report), report.getvalue()
    with mrcfile.open("a.mrc") as mrc:
        np.testing.assert_array_equal(mrc.data, voxels.squeeze())
        assert mrc.voxel_size.item() == pytest.approx((1, 2, 3))


@pytest.mark.parametrize("dtype", ["u1", ">i2", "<u4", ">i8", "<u8", ">f2", "<f4", ">f8"])
def test_reads_npy_in_either_memory_order(files, dtype):
    voxels = files.noise((2, 3, 4, 30, 70), dtype)
    for stored in (voxels, np.asfortranarray(voxels)):
        np.save("a.npy", stored)
        files.holds("a.npy", voxels)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros(3, complex), "<c16"),
        (np.zeros(3, object), "|O"),
        (np.zeros(3, "i4,f4"), "records"),
        (np.zeros((3, 0)), "no voxels"),
        (np.zeros((2,) * 6), "6 axes"),
    ],
)
def test_npy_that_is_no_volume_is_refused(files, array, cause):
    np.save("a.npy", array)
    files.refuses("a.npy", cause)


def test_raw_voxels_follow_the_flags(files):
    voxels = files.noise((3, 4, 5, 2), ">i2")
    Path("a.raw").write_bytes(bytes(11) + voxels.tobytes())
    flags = ["--shape", "3,4,5,2", "--axes", "zyxc", "--raw-dtype", "int16", "--raw-big-endian"]
    files.holds("a.raw", np.moveaxis(voxels, -1, 0), *flags, "--raw-offset", 11)
    files.refuses("a.raw", "251 bytes", "--raw-offset", flags=flags)
    files.refuses("a.raw", "--shape", "--raw-dtype", status=2)
    assert "--shape 3,4,5,2 --raw-dtype int16" in files.write("b.raw", voxels)
    assert Path("b.raw").read_bytes() == voxels.astype("<i2").tobytes()
