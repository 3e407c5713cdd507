"""What comes before a segmentation: backgrounds, morphology, levels and bleaching."""

import numpy as np
import pytest
import voxmill
from scipy import ndimage


@pytest.mark.parametrize("size", [3, (1, 5, 7), (2, 4, 6)])
@pytest.mark.parametrize("name", ["opening", "closing"])
def test_morphology_is_scipys(name, size, stack, device):
    wanted = getattr(ndimage, f"grey_{name}")(stack, size)
    assert np.array_equal(getattr(voxmill, name)(stack, size=size, device=device), wanted)


def test_backgrounds_are_scipys(stack, device, assert_close):
    found = voxmill.subtract_background(stack, radius="1um", spacing="1,0.5,0.25um", device=device)
    assert_close(found, ndimage.white_tophat(stack, (3, 5, 9)))
    found = voxmill.subtract_background(stack, radius=2, method="blur", device=device)
    assert_close(found, stack - ndimage.gaussian_filter(stack, 2))


@pytest.mark.parametrize(("low", "high"), [(1, 99.8), (0, 100), (49.9, 50.1)])
def test_percentiles_are_numpys(low, high, device, assert_close):
    random = np.random.default_rng(0)
    channels = np.stack([random.normal(0, 1e-3, (9, 30, 41)), random.poisson(9e4, (9, 30, 41))])
    channels = channels.astype("f4")
    channels[0, 0, 0, 0] = 1e9
    zero, one = np.percentile(channels.astype("f8"), (low, high), (1, 2, 3), keepdims=True)
    for clip in (False, True):
        found = voxmill.normalize(channels, low=low, high=high, clip=clip, device=device)
        wanted = ((channels - zero) / (one - zero)).clip(*((0, 1) if clip else (None, np.inf)))
        np.testing.assert_allclose(found, wanted, rtol=1e-3, atol=3e-3)


def test_a_flat_volume_is_only_shifted(device):
    with pytest.warns(voxmill.VoxmillWarning, match="both percentiles"):
        assert not voxmill.normalize(np.full((2, 3, 4), 5), device=device).any()


def specimen(haze):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(8, 96, 96)), (9, 3, 3))
    return haze + 300 * (noise / noise.std() - 1).clip(0)


@pytest.mark.parametrize("offset", [None, 100])
@pytest.mark.parametrize("haze", [0, 40])
def test_bleaching_is_undone_without_scaling_the_offset(haze, offset, device):
    light = specimen(haze)
    fading = np.exp(-np.arange(5) / 3).reshape(5, 1, 1, 1, 1)
    random = np.random.default_rng(1)
    series = random.poisson(light * fading) + random.normal(100, 3, (5, 1, *light.shape))
    found = voxmill.correct_bleaching(series, offset=offset, device=device)
    assert np.array_equal(found[0], series[0].astype("f4"))
    for stack in found[1:, 0]:
        gain, start = np.polyfit(light.ravel(), stack.ravel(), 1)
        assert abs(gain - 1) < 0.03
        assert abs(start - 100) < 1


def test_planes_are_brought_to_the_first(device, assert_close):
    plane = specimen(0)[0]
    stack = 100 + plane * np.linspace(1, 0.2, 7)[:, None, None]
    for offset in (None, 100):
        found = voxmill.correct_bleaching(stack, over="depth", offset=offset, device=device)
        assert_close(found, np.broadcast_to(100 + plane, stack.shape), 1e-3)


def test_what_cannot_be_corrected_is_said(device):
    series = np.stack([100 + specimen(0), np.full((8, 96, 96), 100)])[:, None]
    with pytest.warns(voxmill.VoxmillWarning, match="left as it is"):
        assert (voxmill.correct_bleaching(series, device=device)[1] == 100).all()
    even = np.array([8, 4]).reshape(2, 1, 1, 1, 1) + np.zeros((3, 20, 20))
    with pytest.warns(voxmill.VoxmillWarning, match="Give offset"):
        assert (voxmill.correct_bleaching(even, device=device) == 8).all()
