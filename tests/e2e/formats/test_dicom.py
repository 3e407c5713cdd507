"""DICOM, as pydicom writes it."""

import os
import shutil
from pathlib import Path

import imagecodecs
import nibabel
import numpy as np
import pytest
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate
from pydicom.pixels import pack_bits


def group(**tags):
    dataset = Dataset()
    for keyword, value in tags.items():
        setattr(dataset, keyword, value)
    return dataset


def save(
    name, pixels, syntax=uid.ExplicitVRLittleEndian, colours="MONOCHROME2", change=None, **tags
):
    defaults = {
        "SOPClassUID": uid.MRImageStorage,
        "SeriesInstanceUID": "1.2.3",
        "PixelSpacing": [2, 0.5],
        "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
    }
    dataset = group(**defaults | tags)
    dataset.file_meta = FileMetaDataset()
    dataset.set_pixel_data(pixels, colours, pixels.itemsize * 8)
    if syntax == uid.RLELossless:
        dataset.compress(syntax, encoding_plugin="pydicom")
    elif syntax.is_compressed:
        frames = pixels.reshape(-1, dataset.Rows, dataset.Columns)
        if syntax == uid.JPEGLosslessSV1:
            coded = [imagecodecs.jpeg8_encode(f, lossless=True, bitspersample=16) for f in frames]
        else:
            coded = [imagecodecs.jpegls_encode(frame) for frame in frames]
        dataset.PixelData = encapsulate(coded, fragments_per_frame=2, has_bot=False)
        dataset["PixelData"].VR = "OB"
    dataset.file_meta.TransferSyntaxUID = syntax
    if change:
        change(dataset)
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(name, enforce_file_format=True)


def save_series(folder, voxels, step=(0, 0, 3), prefix="", **tags):
    """Neither the names nor the instance numbers are in the order of the slices."""
    for z, number in enumerate(np.random.default_rng(1).permutation(len(voxels))):
        position = [10 + z * step[0], -20 + z * step[1], 30 + z * step[2]]
        name = f"{folder}/{prefix}{number}"
        save(name, voxels[z], ImagePositionPatient=position, InstanceNumber=int(number), **tags)


@pytest.mark.parametrize(
    "syntax",
    [
        uid.ImplicitVRLittleEndian,
        uid.ExplicitVRLittleEndian,
        uid.DeflatedExplicitVRLittleEndian,
        uid.RLELossless,
        uid.JPEGLosslessSV1,
        uid.JPEGLSLossless,
    ],
    ids=lambda syntax: syntax.keyword,
)
def test_reads_series_and_frames_in_each_syntax(files, syntax):
    voxels = files.noise((5, 31, 47))
    save_series("series", voxels, syntax=syntax)
    Path("series/README.txt").write_text("not an image")
    files.holds("series", voxels)
    info = files.info("series")
    assert (info["spacing"], info["unit"]) == ([3, 2, 0.5], "mm")
    save("frames.dcm", voxels, syntax)
    files.holds("frames.dcm", voxels)
    os.truncate("series/2", 2000)
    files.refuses("series", "series/2", "cut off")


def test_each_slice_has_its_own_rescale(files):
    stored = files.noise((3, 4, 5), "int16")
    for z, plane in enumerate(stored):
        tags = {"RescaleSlope": z + 0.5, "RescaleIntercept": -1024}
        save(f"pet/{z}.dcm", plane, ImagePositionPatient=[0, 0, z], **tags)
    files.holds("pet", (stored * [[[0.5]], [[1.5]], [[2.5]]] - 1024).astype("float32"))


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.RLELossless])
def test_reads_colours(files, syntax):
    voxels = files.noise((2, 5, 7, 3), "uint8")
    save("a.dcm", voxels, syntax, "RGB")
    files.holds("a.dcm", np.moveaxis(voxels, -1, 0))


def test_repeated_positions_are_time_points(files, voxmill):
    voxels = files.noise((3, 1, 4, 5, 6))
    for t, prefix in enumerate("cab"):
        save_series("dynamic", voxels[t, 0], prefix=prefix, AcquisitionTime=f"1200{2 * t:02}")
    files.holds("dynamic", voxels)
    assert "time step   2 s" in voxmill("info", "dynamic").stdout
    os.remove("dynamic/a1")
    files.refuses("dynamic", "missing or repeated", "--allow-gaps")


def test_an_enhanced_file_is_ordered_by_position(files):
    voxels = files.noise((4, 5, 6))
    order = [2, 0, 3, 1]
    shared = group(PixelMeasuresSequence=[group(PixelSpacing=[0.7, 0.6])])
    own = [group(PlanePositionSequence=[group(ImagePositionPatient=[0, 0, 4 * z])]) for z in order]
    tags = {"SharedFunctionalGroupsSequence": [shared], "PerFrameFunctionalGroupsSequence": own}
    save("a.dcm", voxels[order], **tags)
    files.holds("a.dcm", voxels)
    assert files.info("a.dcm")["spacing"] == [4, 0.7, 0.6]


@pytest.mark.parametrize(
    ("orientation", "step"),
    [([0, 1, 0, 0, 0, -1], [-3, 0, 0]), ([1, 0, 0, 0, 0.96, -0.28], [0, 0, 3])],
    ids=["sagittal", "tilted gantry"],
)
def test_every_voxel_keeps_its_place(files, voxmill, orientation, step):
    voxels = files.noise((4, 5, 6))
    save_series("series", voxels, step, ImageOrientationPatient=orientation)
    voxmill("convert", "series", "a.nii")
    image = nibabel.load("a.nii")
    columns = [np.multiply(orientation[:3], 0.5), np.multiply(orientation[3:], 2), step]
    in_lps = np.column_stack([*columns, [10, -20, 30]])
    np.testing.assert_allclose(image.affine[:3], in_lps * [[-1], [-1], [1]], atol=1e-5)
    np.testing.assert_array_equal(image.dataobj, voxels.T)


def test_what_is_ambiguous_names_its_flag(files):
    voxels = files.noise((6, 4, 5))
    save_series("study/a", voxels)
    save_series("study/b", voxels[:2], SeriesInstanceUID="1.2.4", SeriesDescription="Scout")
    files.refuses("study", "several DICOM series", "--series 1", "Scout")
    files.holds("study", voxels[:2], "--series", 1)

    shutil.copy("study/a/0", "study/a/0 (copy)")
    files.holds("study/a", voxels)
    save("study/a/far", voxels[0], ImagePositionPatient=[10, -20, 60])
    files.refuses("study/a", "missing or unevenly spaced", "'far'", "--allow-gaps")
    files.holds("study/a", np.concatenate([voxels, voxels[:1]]), "--allow-gaps")
    save("study/a/far", voxels[0, :2], ImagePositionPatient=[10, -20, 48])
    files.refuses("study/a", "differ in size", "--series 0")


def test_what_cannot_be_read_is_refused(files):
    save("j2k.dcm", files.noise((4, 5)), uid.JPEG2000Lossless)
    files.refuses("j2k.dcm", "JPEG 2000", "damaged")
    save("video.dcm", files.noise((4, 5)), uid.MPEG2MPML)
    files.refuses("video.dcm", "MPEG2", "decompress")
    save("a.dcm", files.noise((4, 5)))
    rows = b"\x28\x00\x10\x00US\x02\x00"
    Path("a.dcm").write_bytes(Path("a.dcm").read_bytes().replace(rows + b"\4\0", rows + b"\0\xff"))
    files.refuses("a.dcm", "fewer pixels")


def test_only_the_stored_bits_count(files):
    noise = files.noise((3, 5, 7), "int16")
    save("12.dcm", noise, change=lambda dataset: dataset.update(group(BitsStored=12, HighBit=11)))
    files.holds("12.dcm", noise << 4 >> 4)
    mask = (noise > 0).astype("uint8")
    one_bit = group(BitsAllocated=1, BitsStored=1, HighBit=0, PixelData=pack_bits(mask))
    save("1.dcm", mask, change=lambda dataset: dataset.update(one_bit))
    files.holds("1.dcm", mask)


def test_an_element_of_unknown_type_is_understood(files):
    save("a.dcm", files.noise((4, 5)), PixelSpacing=["2", "0.25"])
    data = Path("a.dcm").read_bytes()
    assert data.count(b"DS\6\0002") == 1
    Path("a.dcm").write_bytes(data.replace(b"DS\6\0002", b"UN\0\0\6\0\0\0002"))
    assert files.info("a.dcm")["spacing"] == [None, 2, 0.25]


def test_a_disc_opens_by_its_folder_or_its_index(files):
    voxels = files.noise((3, 4, 5))
    save_series("disc/PT0/ST0/SE0", voxels)
    for name in ("disc/dicomdir", "disc/report.dcm"):
        save(
            name, voxels[0], SOPClassUID=uid.BasicTextSRStorage, change=lambda d: d.pop("PixelData")
        )
    files.holds("disc", voxels)
    files.holds("disc/dicomdir", voxels)


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.JPEGLSLossless])
def test_dcmtk_needs_no_dictionary(files, monkeypatch, syntax):
    save_series("series", files.noise((3, 31, 47)), syntax=syntax, RescaleIntercept=-5)
    expected = files.info("series")
    monkeypatch.setenv("DCMDICTPATH", "absent.dic")
    assert files.info("series") == expected
