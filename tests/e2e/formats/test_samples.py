"""Real files from other people's software, against the answers in their manifest."""

import json
import shutil

import numpy as np
import pytest
import SimpleITK as sitk


@pytest.fixture
def manifest(samples):
    return json.loads((samples / "manifest.json").read_text())


def test_every_sample_matches_the_manifest(files, samples, manifest, subtests):
    for entry in manifest:
        with subtests.test(entry["path"]):
            info = files.info(samples / entry["path"])
            for key in ("format", "shape", "dtype", "unit"):
                assert info[key] == entry[key]
            assert info["spacing"] == pytest.approx(entry["spacing"], rel=1e-5)
            scale = max(abs(entry["min"]), abs(entry["max"]))
            for key in ("min", "max", "mean"):
                assert info[key] == pytest.approx(entry[key], rel=1e-6, abs=1e-9 * scale)
            voxels = files.load(samples / entry["path"]).reshape(entry["shape"])
            for *position, value in entry["probes"]:
                assert voxels[tuple(position)] == pytest.approx(value, rel=1e-6)


def test_half_of_a_sample_is_refused(files, samples, manifest, tmp_path):
    for entry in manifest:
        source = samples / entry["path"]
        if source.is_file() and source.stat().st_size > 400:
            (tmp_path / source.name).write_bytes(source.read_bytes()[: source.stat().st_size // 2])
            files.refuses(source.name)


def test_the_content_tells_the_format(files, samples, tmp_path):
    for path in [
        "tiff/zc_text.ome.tiff",
        "nifti/nifti2_4d.nii.gz",
        "nrrd/tensor_helix.nrrd",
        "mrc/EMD-3197.map",
        "metaimage/ct_lung.mha",
        "npy/float32.npy",
        "dicom/mr_multiframe_rle.dcm",
    ]:
        expected = files.info(samples / path)
        for name in ("no extension", "Größe 細胞.TIF"):
            shutil.copyfile(samples / path, tmp_path / name)
            assert files.info(name) == expected


@pytest.mark.parametrize(
    "path",
    [
        "dicom/ct_rescale",
        "dicom/mr_implicit_vr",
        "nifti/anatomical_big_endian.nii",
        "nifti/mri_t1_head.nii.gz",
        "nrrd/prostate_phantom.nrrd",
        "metaimage/ct_lung.mha",
    ],
)
def test_a_result_overlays_its_source_in_itk(files, voxmill, samples, path):
    source = str(samples / path)
    if path.startswith("dicom"):
        source = sitk.ImageSeriesReader.GetGDCMSeriesFileNames(source)
    source = sitk.ReadImage(source)
    np.save("impulse.npy", np.ones((1, 1, 1), "float32"))
    for name in ("out.nii.gz", "out.nrrd", "out.mha"):
        voxmill("convolve", samples / path, name, "--kernel", "impulse.npy", "--device", "cpu")
        result = sitk.ReadImage(name)
        assert result.GetOrigin() == pytest.approx(source.GetOrigin(), abs=1e-4)
        assert result.GetSpacing() == pytest.approx(source.GetSpacing(), rel=1e-5)
        assert result.GetDirection() == pytest.approx(source.GetDirection(), abs=1e-5)
        expected = sitk.GetArrayFromImage(source)
        np.testing.assert_allclose(
            sitk.GetArrayFromImage(result), expected, atol=1e-5 * float(expected.max())
        )
