"""Stage-scanned light sheets: deconvolving on the skewed grid, and turning to the coverslip."""

import numpy as np
import pytest
from scipy import ndimage, signal

STEP, PIXEL = 0.3, 0.1
SPACING = ("--spacing", f"{STEP},{PIXEL},{PIXEL}um")
OPTICS = ("--na", 1.0, "--wavelength", 520, "--immersion-index", 1.33, "--model", "gaussian")
SIGMAS = np.array([0.886 * 0.52 / (1.33 - np.sqrt(1.33**2 - 1)) / 2.355, 0.21 * 0.52, 0.21 * 0.52])


def places(shape, angle, centre=(0, 0, 0)):
    """Of each voxel, in the frame of the detection objective."""
    k, y, x = np.indices(shape) - np.reshape(centre, (3, 1, 1, 1))
    turn = np.radians(angle)
    return (
        k * STEP * abs(np.sin(turn)),
        y * PIXEL,
        x * PIXEL + k * STEP * np.cos(turn) * np.sign(angle),
    )


def skewed_psf(shape, angle):
    at = places(shape, angle, np.array(shape) // 2)
    widths = np.hypot(SIGMAS, np.array([STEP * np.sin(np.radians(angle)), PIXEL, PIXEL]) / 12**0.5)
    psf = np.exp(-sum((one / width) ** 2 for one, width in zip(at, widths, strict=True)) / 2)
    return psf / psf.sum()


@pytest.mark.parametrize("angle", [32, -45])
def test_a_computed_psf_leans_as_the_scan_does(voxmill, tmp_path, angle):
    voxmill("psf", "psf.npy", *OPTICS, *SPACING, "--skew-angle", angle)
    psf = np.load(tmp_path / "psf.npy").squeeze()
    assert np.abs(psf - skewed_psf(psf.shape, angle)).sum() < 0.04


@pytest.mark.parametrize(("angle", "along"), [(32, "x"), (-45, "y")])
def test_leaning_beads_are_found_and_averaged(voxmill, tmp_path, angle, along):
    centres = [(12.3, 12, 40.6), (20, 36.4, 70), (27.6, 12.2, 100), (20, 36, 3)]
    widths = np.hypot(SIGMAS, np.array([STEP * np.sin(np.radians(angle)), PIXEL, PIXEL]) / 12**0.5)
    stack = 100 + sum(
        2000 * np.exp(-((np.stack(places((40, 48, 140), angle, at), -1) / widths) ** 2).sum(-1) / 2)
        for at in centres
    )
    swap = (lambda volume: volume.swapaxes(1, 2)) if along == "y" else np.asarray
    np.save(tmp_path / "raw.npy", swap(np.random.default_rng(1).poisson(stack)).astype("u2"))
    flags = (*SPACING, "--skew-angle", angle, "--skew-along", along)
    assert "3 used" in voxmill("prepare-psf", "raw.npy", "psf.npy", *flags).stdout
    psf = swap(np.load(tmp_path / "psf.npy").squeeze())
    assert np.abs(psf - skewed_psf(psf.shape, angle)).max() < 0.05 * psf.max()


def test_the_psfs_geometry_decides_whether_it_is_sheared(voxmill, device, tmp_path):
    truth = np.ones((24, 20, 64))
    truth[12, 10, 32] = 1e5
    image = signal.fftconvolve(truth - 1, skewed_psf((21, 11, 61), 30), "same") + 1
    np.save(tmp_path / "raw.npy", image.astype("f4"))
    voxmill("psf", "upright.tif", *OPTICS, "--spacing", f"{STEP / 2},{PIXEL},{PIXEL}um")
    voxmill("psf", "skewed.ome.tif", *OPTICS, *SPACING, "--skew-angle", 30)
    voxmill("prepare-psf", "raw.npy", "beads.nrrd", *SPACING, "--skew-angle", 30)

    def peak(*flags, status=0):
        flags += (*SPACING, "--iterations", 30, "--overwrite", "--device", device)
        peak.said = voxmill("deconvolve", "raw.npy", "out.npy", *flags, status=status).stderr
        return np.load(tmp_path / "out.npy").squeeze()[12, 10, 32]

    computed = peak(*OPTICS, "--skew-angle", 30)
    assert computed > 8 * image.max()
    assert peak(*OPTICS) < 0.5 * computed
    assert peak("--psf", "upright.tif", "--skew-angle", 30) == pytest.approx(computed, rel=0.02)
    assert "sheared onto" in peak.said
    for marked in ("skewed.ome.tif", "beads.nrrd"):
        assert peak("--psf", marked, "--skew-angle", 30) > 0.8 * computed
        assert "sheared" not in peak.said
    peak("--psf", "beads.nrrd", "--skew-angle", 45, status=1)
    assert "skewed by 30 degrees" in peak.said


@pytest.mark.parametrize("along", ["x", "y"])
@pytest.mark.parametrize("angle", [30, -40])
def test_turning_to_the_coverslip_is_a_rotation(voxmill, device, tmp_path, angle, along):
    """Two round spots stay round, as far apart, and level if they were along the scan."""
    at = np.stack(places((48, 24, 90), angle))
    centres = [at[:, 14, 12, 45], at[:, 34, 12, 45], at[:, 24, 12, 20]]
    raw = sum(np.exp(-(((at.T - centre) / 0.3) ** 2).sum(-1).T / 2) for centre in centres)
    swap = (lambda volume: volume.swapaxes(1, 2)) if along == "y" else np.asarray
    np.save(tmp_path / "raw.npy", swap(raw).astype("f4"))
    flags = ("--angle", angle, "--along", along, "--to-coverslip", "--interpolation", "cubic")
    voxmill("deskew", "raw.npy", "out.npy", *SPACING, *flags, "--device", device)
    result = swap(np.load(tmp_path / "out.npy").squeeze())
    assert len(result) == pytest.approx(89 * abs(np.sin(np.radians(angle))) + 1, abs=1)
    labels, count = ndimage.label(result > 0.2)
    assert count == 3
    for box in ndimage.find_objects(labels):
        assert [side.stop - side.start for side in box] == pytest.approx([10.8] * 3, abs=1)
    turn = np.radians(angle)
    rotation = [[np.cos(turn), 0, -np.sin(turn)], [0, 1, 0], [np.sin(turn), 0, np.cos(turn)]]
    expected = np.array(centres) @ np.transpose(rotation) / PIXEL
    found = np.array(ndimage.center_of_mass(result, labels, [1, 2, 3]))
    found, expected = (
        points[points[:, 2].argsort()] - points.mean(0) for points in (found, expected)
    )
    assert np.abs(found - expected).max() < 0.1
