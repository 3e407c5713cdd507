"""What DICOM, NIfTI and NRRD say of order, values and vectors."""

import imagecodecs
import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
from pydicom import dcmread, uid
from pydicom.encaps import encapsulate
from pydicom.pixels import apply_modality_lut
from test_dicom import group, save, save_series

SYNTAXES = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]


def frame_at(z, **groups):
    return group(PlanePositionSequence=[group(ImagePositionPatient=[0, 0, 2 * z])], **groups)


@pytest.mark.parametrize("syntax", [uid.JPEG2000Lossless, uid.HTJ2KLossless])
@pytest.mark.parametrize("dtype", ["uint8", "int16"])
def test_jpeg_2000(files, syntax, dtype):
    stack = files.noise((3, 20, 30), dtype)

    def compress(dataset):
        if syntax == uid.HTJ2KLossless:
            coded = [imagecodecs.htj2k_encode(plane, reversible=True) for plane in stack]
        else:
            coded = [
                imagecodecs.jpeg2k_encode(plane, codecformat="j2k", reversible=True)
                for plane in stack
            ]
        dataset.PixelData = encapsulate(coded, fragments_per_frame=2, has_bot=False)
        dataset["PixelData"].VR = "OB"
        dataset.file_meta.TransferSyntaxUID = syntax

    save("a.dcm", stack, change=compress)
    files.holds("a.dcm", stack)


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_gated_spect_that_is_stacked_against_its_normal(files, voxmill, syntax):
    movie = files.noise((2, 3, 6, 8))
    detector = group(ImagePositionPatient=[0, 0, 100], ImageOrientationPatient=[1, 0, 0, 0, 1, 0])
    save(
        "a.dcm",
        movie.reshape(6, 6, 8),
        syntax,
        SpacingBetweenSlices=-4,
        SliceVector=[1, 2, 3] * 2,
        TimeSlotVector=[1, 1, 1, 2, 2, 2],
        DetectorInformationSequence=[detector],
    )
    files.holds("a.dcm", movie[:, None, ::-1])
    assert "(0, 0, 92)" in voxmill("info", "a.dcm").stdout


def test_enhanced_frames_follow_their_dimensions_and_echoes_are_series(files):
    echoes = files.noise((2, 3, 4, 6, 8))
    order = [np.unravel_index(n, (2, 3, 4)) for n in np.random.default_rng(1).permutation(24)]
    frames = [
        frame_at(
            z,
            FrameContentSequence=[group(DimensionIndexValues=[int(z), int(t)])],
            MREchoSequence=[group(EffectiveEchoTime=5.0 + e)],
        )
        for e, t, z in order
    ]
    save("a.dcm", np.stack([echoes[at] for at in order]), PerFrameFunctionalGroupsSequence=frames)
    files.refuses("a.dcm", "echo time")
    files.holds("a.dcm", echoes[order[0][0], :, None], "--series", 0)


@pytest.mark.parametrize(
    ("keyword", "values", "are_times"),
    [
        ("FrameReferenceTime", (9000, 3000), True),
        ("EchoTime", (5, 12), False),
        ("InversionTime", (100, 900), False),
        ("ImageType", (r"ORIGINAL\PRIMARY\M", r"ORIGINAL\PRIMARY\P"), False),
    ],
)
def test_only_time_makes_time_points(files, keyword, values, are_times):
    stacks = files.noise((2, 4, 6, 8))
    for n, value in enumerate(values):
        save_series("series", stacks[n], prefix=f"{n}-", **{keyword: value})
    if are_times:
        files.holds("series", stacks[::-1, None])
    else:
        files.holds("series", stacks[1], "--series", 1)


def test_a_contrast_that_changes_between_slices_splits_nothing(files):
    stack = files.noise((3, 6, 8))
    for z, plane in enumerate(stack):
        save(f"series/{z}", plane, ImagePositionPatient=[0, 0, z], EchoTime=5 + z)
    files.holds("series", stack)


def test_a_segmentation_has_zeros_where_it_left_frames_out(files):
    mask = files.noise((7, 6, 8), "uint8") % 2
    mask[[2, 3, 5]] = 0
    kept = [0, 1, 4, 6]
    frames = [
        frame_at(z, SegmentIdentificationSequence=[group(ReferencedSegmentNumber=n)])
        for n in (1, 2)
        for z in kept
    ]
    save(
        "a.dcm",
        np.concatenate([1 - mask[kept], mask[kept]]),
        SegmentationType="BINARY",
        SpacingBetweenSlices=2,
        PerFrameFunctionalGroupsSequence=frames,
    )
    files.holds("a.dcm", mask, "--series", 1)
    assert files.info("a.dcm", "--series", 1)["labels"]


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_tables_and_mappings_give_the_values(files, voxmill, syntax):
    stack = files.noise((3, 6, 8)) % 150
    table = group()
    table.add_new("LUTDescriptor", "US", [100, 20, 16])
    table.add_new("LUTData", "US", [n * n for n in range(100)])
    save("table.dcm", stack, syntax, ModalityLUTSequence=[table])
    files.holds("table.dcm", apply_modality_lut(stack, dcmread("table.dcm")).astype("f4"))
    mapping = group(RealWorldValueSlope=0.25, RealWorldValueIntercept=-10.0)
    save("mapped.dcm", stack, syntax, "MONOCHROME1", RealWorldValueMappingSequence=[mapping])
    files.holds("mapped.dcm", np.float32(stack / 4 - 10))
    assert "MONOCHROME1" in voxmill("info", "mapped.dcm").stderr


@pytest.mark.parametrize("output", ["b.nrrd", "b.nii.gz", "b.mha"])
def test_vectors_keep_their_directions(files, voxmill, output):
    vectors = files.noise((8, 6, 5, 3), "float32")
    image = nibabel.Nifti1Image(vectors[:, :, :, None], np.eye(4))
    image.header.set_intent(1006)
    image.to_filename("a.nii.gz")
    turn = np.array([[0.0, 1, 0], [-1, 0, 0], [0, 0, 1]])
    nrrd.write(
        "a.nrrd",
        np.moveaxis(vectors @ turn.T, -1, 0),
        {
            "space": "right-anterior-superior",
            "kinds": ["vector", "domain", "domain", "domain"],
            "space directions": np.vstack([[np.nan] * 3, np.eye(3)]),
            "measurement frame": turn,
        },
    )
    for name in ("a.nii.gz", "a.nrrd"):
        voxmill("convert", name, output, "--overwrite")
        np.testing.assert_array_equal(
            *(sitk.GetArrayFromImage(sitk.ReadImage(one)) for one in (output, "a.nii.gz"))
        )


def test_a_sequence_of_slicer_is_a_time_series(files):
    movie = files.noise((3, 5, 6, 8))
    header = {"kinds": ["list", "domain", "domain", "domain"], "axis 0 index type": "numeric"}
    nrrd.write("a.seq.nrrd", np.moveaxis(movie, 0, -1), header, index_order="C")
    files.holds("a.seq.nrrd", movie[:, None])
