import numpy as np
import pytest
import voxmill
from scipy import ndimage


def field_of(shape, sigma, background=100.0, brightness=600, seed=0):
    """Gaussians on a shaken lattice, with photon noise."""
    random = np.random.default_rng(seed)
    axes = [np.arange(7, side - 6, 15) if side > 1 else [0] for side in shape]
    centres = np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, 3).astype(float)
    centres += random.uniform(-2, 2, centres.shape) * (np.array(shape) > 1)
    image = np.zeros(shape) + background
    for centre in centres:
        lines = [
            np.exp(-0.5 * ((np.arange(n) - c) / s) ** 2)
            for n, c, s in zip(shape, centre, sigma, strict=True)
        ]
        image += brightness * np.einsum("i,j,k", *lines)
    return random.poisson(image).astype(np.uint16), centres


def errors_of(table, centres):
    found = np.stack([table[axis] for axis in "zyx"], -1)
    assert len(found) == len(centres)
    return np.linalg.norm(found[:, None] - centres, axis=-1).min(0)


@pytest.mark.parametrize(
    ("shape", "sigma"),
    [((30, 80, 90), (2, 1.3, 1.3)), ((16, 60, 60), (0.8, 1, 1)), ((1, 150, 160), (1, 1.6, 1.6))],
)
def test_spots_are_placed_to_a_tenth_of_a_voxel(shape, sigma, device):
    image, centres = field_of(shape, sigma, brightness=2000)
    table = voxmill.spots(image, sigma=sigma, device=device)
    assert errors_of(table, centres).max() < 0.1
    np.testing.assert_allclose(table["brightness"], 2000, rtol=0.08)
    np.testing.assert_allclose(table["width"], sigma[2], rtol=0.06)
    np.testing.assert_allclose(table["width_z"], sigma[0] if shape[0] > 1 else np.nan, rtol=0.08)
    assert abs(np.median(table["background"]) - 100) < 5
    assert abs(np.median(table["response"]) - 2000) < 400


def test_the_width_is_measured_and_not_assumed(device):
    image, centres = field_of((30, 50, 50), (1.9, 1.9, 1.9))
    table = voxmill.spots(image, sigma=1.3, device=device)
    assert errors_of(table, centres).mean() < 0.1
    np.testing.assert_allclose(np.median(table["width"]), 1.9, rtol=0.05)


def test_noise_gives_no_spots_where_it_is_stronger_or_smoother(device):
    ramp = np.geomspace(5, 3000, 200) + np.zeros((24, 120, 1))
    noise = np.random.default_rng(0).poisson(ramp).astype("f4")
    for image in (noise, ndimage.gaussian_filter(noise, 1), np.full((9, 30, 30), 1234.5)):
        assert len(voxmill.spots(image, sigma=1.4, device=device)["x"]) == 0


def test_faint_spots_are_found_unless_a_threshold_says_otherwise(device):
    image, centres = field_of((30, 80, 90), (1.5, 1.5, 1.5), brightness=60)
    assert errors_of(voxmill.spots(image, sigma=1.5, device=device), centres).max() < 1
    assert len(voxmill.spots(image, sigma=1.5, threshold=90, device=device)["x"]) == 0
    assert len(voxmill.spots(image, sigma=0.6, threshold=0, device=device)["x"]) > 2000


def test_tiles_give_the_same_spots_and_counts(device):
    image, centres = field_of((30, 260, 270), (1.2, 1.2, 1.2))
    labels = np.zeros(image.shape, np.uint32)
    labels[:, :104], labels[:, 104:149], labels[0, -1, -1] = 2**30 + 1, 2**30, 5
    keywords = {"sigma": 1.2, "within": labels, "return_counts": True, "device": device}
    table, counts = voxmill.spots(image, **keywords)
    assert counts["label"].tolist() == [0, 5, 2**30, 2**30 + 1]
    y = centres[:, 1]
    assert counts["spots"].tolist() == [
        (y > 149).sum(),
        0,
        ((y > 104) & (y < 149)).sum(),
        (y < 104).sum(),
    ]
    tiled, tiled_counts = voxmill.spots(image, **keywords, memory="16MiB")
    assert np.array_equal(tiled_counts["spots"], counts["spots"])
    for name, cells in table.items():
        np.testing.assert_allclose(tiled[name], cells, rtol=1e-4, err_msg=name)
