"""Shell correlation, resolution and sharpening, beside NumPy and known truths."""

import numpy as np
import pytest
import voxmill


def frequencies(shape, spacing):
    return np.meshgrid(*map(np.fft.fftfreq, shape, spacing), indexing="ij", sparse=True)


def radii(shape, spacing):
    return np.sqrt(sum(part**2 for part in frequencies(shape, spacing)))


def shaped_noise(gain, seed):
    return np.fft.ifftn(
        np.fft.fftn(np.random.default_rng(seed).normal(size=gain.shape)) * gain
    ).real


def half_maps(shape, spacing, b_factor):
    """Their signal has `30 exp(-B s^2 / 4)` times the amplitude of their noise."""
    truth = shaped_noise(30 * np.exp(-b_factor * radii(shape, spacing) ** 2 / 4), 0)
    noisy = (truth + np.random.default_rng(seed).normal(size=shape) for seed in (1, 2))
    return [voxmill.Volume(half, spacing=spacing, unit="angstrom") for half in noisy]


@pytest.mark.parametrize(
    ("shape", "spacing"),
    [((32, 32, 32), (1.5,) * 3), ((19, 26, 37), (2.3, 1.1, 1.1)), ((1, 40, 40), (1,) * 3)],
)
@pytest.mark.parametrize("masked", [False, True])
def test_shell_correlations_are_numpys(shape, spacing, masked, device):
    a, b = half_maps(shape, spacing, 200)
    mask = np.random.default_rng(3).random(shape) if masked else None
    table = voxmill.fsc(a, other=b, mask=mask, device=device)
    longest = max(np.multiply(shape, spacing))
    shells = np.rint(radii(shape, spacing) * longest).astype(int).ravel()
    fa, fb = (np.fft.fftn(half.data * (mask if masked else 1)).ravel() for half in (a, b))
    cross, pa, pb = (
        np.bincount(shells, (u * v.conj()).real) for u, v in [(fa, fb), (fa, fa), (fb, fb)]
    )
    count = int(longest / 2 / max(spacing)) + 1
    np.testing.assert_allclose(table["frequency"], np.arange(count) / longest)
    np.testing.assert_allclose(table["correlation"], (cross / np.sqrt(pa * pb))[:count], atol=1e-4)


def test_the_resolution_is_where_the_signal_ends(device):
    a, b = half_maps((64, 64, 64), (1, 1, 1), 200)
    _, found = voxmill.fsc(a, other=b, return_resolution=True, device=device)
    level = found["threshold"]
    wanted = 1 / np.sqrt(4 / 200 * np.log(30 / np.sqrt(level / (1 - level))))
    assert level.tolist() == [0.143, 0.5]
    np.testing.assert_allclose(found["resolution"], wanted, rtol=0.02)
    assert voxmill.fsc(a, other=a, return_resolution=True)[1]["resolution"].tolist() == [2, 2]


@pytest.mark.parametrize("shape", [(24, 24, 24), (11, 26, 17)])
def test_sharpening_is_numpys(shape, device, assert_close):
    spacing = (0.13, 0.11, 0.11)
    volume = np.random.default_rng(0).normal(size=shape)
    gain = np.exp(30 * (radii(shape, spacing) / 10) ** 2 / 4)
    calibrated = voxmill.Volume(volume, spacing=spacing, unit="nm")
    found = voxmill.sharpen(calibrated, b_factor=-30, device=device)
    assert_close(found.data, np.fft.ifftn(np.fft.fftn(volume) * gain).real)
    with pytest.raises(voxmill.Error, match="voxel size"):
        voxmill.sharpen(volume, b_factor=-30)


def test_half_maps_give_the_b_factor_and_the_cutoff(device):
    shape, spacing = (64, 64, 64), (1, 1, 1)
    a, b = half_maps(shape, spacing, 200)
    sharp = voxmill.sharpen(a, other=b, device=device).data
    amplitude, s = abs(np.fft.fftn(sharp)) / 64**1.5, radii(shape, spacing)
    for low, high in [(0.05, 0.1), (0.15, 0.2), (0.22, 0.26)]:
        assert np.sqrt((amplitude[(s > low) & (s < high)] ** 2).mean()) == pytest.approx(
            30, rel=0.1
        )
    assert amplitude[s > 0.35].max() < 1e-2


@pytest.mark.parametrize("hollow", [False, True])
@pytest.mark.parametrize(("across", "along_z"), [(0.25, 0.9), (0.5, 1.5)])
def test_one_image_gives_the_ends_of_its_transfer_function(across, along_z, hollow, device):
    shape, spacing = (48, 160, 150), (0.2, 0.06, 0.06)
    z, y, x = frequencies(shape, spacing)
    lateral, axial = np.hypot(y, x) * across, abs(z) * along_z
    # A widefield microscope's support is a ring, and a confocal one's a ball.
    inside = axial < 4 * lateral * (1 - lateral) if hollow else np.hypot(lateral, axial) < 1
    image = 500 + shaped_noise(4.0 * inside, 0) + np.random.default_rng(1).normal(size=shape)
    found = voxmill.resolution(image, spacing=spacing, device=device)
    assert found["across"] == pytest.approx(across, rel=0.15)
    assert found["along_z"] == pytest.approx(along_z, rel=0.2)


def test_noise_has_no_resolution(device):
    found = voxmill.resolution(np.random.default_rng(0).normal(size=(32, 128, 128)), device=device)
    assert not found["across"] < 20
    assert not found["along_z"] < 8
