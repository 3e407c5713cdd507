"""Masks, labels and their measurements, beside SciPy and scikit-image."""

import numpy as np
import pytest
import voxmill
from scipy import ndimage

# Rows on both sides of a word of 32 voxels, and sides of one.
SHAPES = [(9, 14, 23), (5, 7, 97), (1, 40, 64), (33, 1, 32), (12, 37, 1), (1, 1, 1), (40, 150, 130)]
STRUCTURES = {6: 1, 18: 2, 26: 3}


def blobs(shape, share=0.4, sigma=1.2, seed=0):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).random(shape), sigma)
    return noise > np.quantile(noise, 1 - share)


def balls(shape, spacing, *centres_and_radii):
    grid = np.indices(shape) * np.reshape(spacing, (3, 1, 1, 1))
    return [
        np.linalg.norm(grid - np.reshape(centre, (3, 1, 1, 1)), axis=0) <= radius
        for *centre, radius in centres_and_radii
    ]


@pytest.mark.parametrize("method", ["otsu", "li", "triangle"])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float32"])
@pytest.mark.parametrize("share", [0.1, 0.8])
def test_a_threshold_is_scikit_images(method, dtype, share, device):
    filters = pytest.importorskip("skimage.filters")
    random = np.random.default_rng(1)
    image = random.normal(40 + 90 * blobs((12, 40, 50), share), 9).clip(0)
    image = (image * (300 if dtype == "uint16" else 1) - (90 if dtype == "int16" else 0)).astype(
        dtype
    )
    mask = voxmill.threshold(image, method=method, device=device)
    assert mask.dtype == np.uint8
    wanted = image > getattr(filters, f"threshold_{method}")(image)
    assert np.array_equal(mask, wanted)


def test_each_channel_has_its_own_threshold(device):
    mask = blobs((6, 20, 30))
    image = np.stack([10 + 5 * mask, 1000 + 700 * mask, 0 * mask + 7]).astype("f4")
    found = voxmill.threshold(image, device=device)
    assert np.array_equal(found, [mask, mask, 0 * mask])
    found = voxmill.threshold(image, above=(15, 1000, 6.5), device=device)
    assert np.array_equal(found, [0 * mask, mask, 0 * mask + 1])
    kept = voxmill.threshold(image, only_channels=0, device=device)
    assert np.array_equal(kept, [mask, *image[1:]])


@pytest.mark.parametrize("connectivity", STRUCTURES)
@pytest.mark.parametrize("shape", SHAPES)
def test_labels_are_scipys(shape, connectivity, device):
    structure = ndimage.generate_binary_structure(3, STRUCTURES[connectivity])
    for share, sigma in [(0.1, 0), (0.3, 0), (0.6, 0), (0.3, 2)]:
        mask = blobs(shape, share, sigma)
        found = voxmill.label(mask, connectivity=connectivity, device=device)
        assert np.array_equal(found, ndimage.label(mask, structure)[0])
    assert (voxmill.label(np.ones(shape), connectivity=connectivity, device=device) == 1).all()


def test_limits_on_size_leave_no_gaps_in_the_numbers(device):
    mask = blobs((20, 50, 70), 0.2)
    labels = ndimage.label(mask)[0]
    sizes = np.bincount(labels.ravel())[labels]
    for least, most in [(5, None), (1, 12), (8, 8), (10, 300)]:
        wanted = ndimage.label(mask & (sizes >= least) & (sizes <= (most or np.inf)))[0]
        assert wanted.max() > 0
        found = voxmill.label(mask, min_size=least, max_size=most, device=device)
        assert np.array_equal(found, wanted)


@pytest.mark.parametrize("shape", SHAPES[:1] + SHAPES[2:])
def test_holes_are_filled_as_in_scipy(shape, device):
    mask = blobs(shape, 0.75, 0.6)
    wanted = ndimage.binary_fill_holes(mask.squeeze()) if mask.size > 1 else mask
    assert np.array_equal(voxmill.fill_holes(mask, device=device), wanted.reshape(shape))
    if min(shape[1:]) > 1:
        by_plane = [ndimage.binary_fill_holes(plane) for plane in mask]
        assert np.array_equal(voxmill.fill_holes(mask, by_plane=True, device=device), by_plane)


@pytest.mark.parametrize("spacing", [(1, 1, 1), (0.7, 0.11, 0.13), (2e-9, 5e-9, 3e-9)])
@pytest.mark.parametrize("shape", SHAPES)
def test_distances_are_exact(shape, spacing, device):
    for share, sigma in [(0.5, 0), (0.999, 0), (0.7, 3)]:
        mask = blobs(shape, share, sigma)
        mask.flat[mask.size // 3] = False
        found = voxmill.distance(mask, spacing=spacing, device=device)
        np.testing.assert_allclose(found, ndimage.distance_transform_edt(mask, spacing), rtol=1e-6)


@pytest.mark.parametrize("spacing", [(1e10, 1e-10, 1e-10), (1e-15, 1e-15, 1e10)])
def test_a_voxel_too_uneven_for_float32_has_no_distances(spacing, device):
    with pytest.raises(voxmill.Error, match="sides differ"):
        voxmill.distance(np.eye(5)[None], spacing=spacing, device=device)


def test_a_mask_with_no_background_has_no_distances(device):
    with pytest.raises(voxmill.Error, match="no voxel is 0"):
        voxmill.distance(np.ones((3, 4, 5)), device=device)


@pytest.mark.parametrize("spacing", [(1, 1, 1), (2, 1, 1)])
def test_a_watershed_splits_at_necks_and_nowhere_else(spacing, device):
    shape = (48 // spacing[0], 70, 100)
    parts = balls(
        shape, spacing, (22, 20, 20, 12), (24, 22, 39, 11), (25, 37, 47, 9), (20, 20, 80, 4)
    )
    z, y, x = np.indices(shape) * np.reshape(spacing, (3, 1, 1, 1))
    parts.append(np.hypot(np.hypot(z - 24, y - 57 - (x - 55) / 9) / 7, (x - 55) / 35) < 1)
    mask = np.any(parts, 0)
    found = voxmill.watershed(mask, spacing=spacing, device=device)
    assert np.array_equal(found > 0, mask)
    assert found.max() == len(parts)
    alone = np.sum(parts, 0) == 1
    numbers = [np.bincount(found[part & alone]) for part in parts]
    assert sorted(counts.argmax() for counts in numbers) == [1, 2, 3, 4, 5]
    assert all(counts.max() > 0.98 * counts.sum() for counts in numbers)
    assert voxmill.watershed(mask, depth=20, spacing=spacing, device=device).max() == 3


def test_seeds_grow_as_in_scikit_image(device):
    segmentation = pytest.importorskip("skimage.segmentation")
    centres = [(15, 15, 15, 10), (15, 17, 31, 9), (16, 30, 22, 8)]
    mask = np.any(balls((30, 60, 50), 1 * np.ones(3), *centres, (15, 52, 40, 4)), 0)
    seeds = np.zeros(mask.shape, np.uint16)
    for number, (*centre, _) in zip((7, 300, 2), centres, strict=True):
        seeds[tuple(centre)] = number
    wanted = segmentation.watershed(-ndimage.distance_transform_edt(mask), seeds, mask=mask)
    found = voxmill.watershed(mask, seeds=seeds, device=device)
    assert np.array_equal(found > 0, wanted > 0)
    assert (found != wanted).sum() < 0.02 * mask.sum()


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("threshold", {"method": "li"}),
        ("label", {"connectivity": 18, "min_size": 3}),
        ("fill_holes", {}),
        ("distance", {}),
        ("watershed", {}),
        ("normalize", {}),
    ],
)
def test_what_does_not_fit_gives_the_same(name, keywords, device, caplog):
    volume = blobs((40, 200, 210), 0.3, 1.5) * np.random.default_rng(2).uniform(
        1, 2, (40, 200, 210)
    )
    function = getattr(voxmill, name)
    whole = function(volume, **keywords, device=device)
    with caplog.at_level("INFO", "voxmill"):
        assert np.array_equal(function(volume, **keywords, memory="3MiB", device=device), whole)
    assert "does not fit" in caplog.text


def wanted_columns(labels, image):
    numbers = np.unique(labels[labels > 0])
    dense = np.searchsorted(numbers, labels, "right")
    index = np.arange(1, len(numbers) + 1)
    centres = np.array(ndimage.center_of_mass(dense > 0, dense, index))
    boxes = ndimage.find_objects(dense)
    columns = {"label": numbers, "voxels": np.bincount(dense.ravel())[1:]}
    for axis, name in enumerate("zyx"):
        columns[name] = centres[:, axis]
        columns[f"{name}_min"] = [box[axis].start for box in boxes]
        columns[f"{name}_max"] = [box[axis].stop - 1 for box in boxes]
    functions = {"mean": ndimage.mean, "min": ndimage.minimum, "max": ndimage.maximum}
    for name, function in (functions | {"sum": ndimage.sum_labels}).items():
        columns[name] = function(image.astype("f8"), dense, index)
    return columns


@pytest.mark.parametrize("memory", [None, "3MiB"])
@pytest.mark.parametrize(("share", "sigma"), [(0.3, 2), (0.02, 0)])
def test_measurements_are_scipys(share, sigma, memory, device):
    labels = ndimage.label(blobs((30, 140, 150), share, sigma))[0]
    image = np.random.default_rng(3).normal(2, 5, labels.shape).astype("f4")
    table = voxmill.measure(labels, intensity=image, memory=memory, device=device)
    for name, cells in wanted_columns(labels, image).items():
        np.testing.assert_allclose(table[name], cells, rtol=1e-10, err_msg=name)


@pytest.mark.parametrize(
    ("dtype", "first"), [("int32", 2**24), ("uint32", 2**32 - 9), ("uint64", 2**62)]
)
def test_large_labels_stay_apart(dtype, first, device):
    labels = np.zeros((4, 9, 11), dtype)
    for i in range(1, 6):
        labels[i % 4, i, : 2 * i] = first + i
    table = voxmill.measure(labels, device=device)
    assert table["label"].tolist() == [first + i for i in range(1, 6)]
    assert table["voxels"].tolist() == [2, 4, 6, 8, 10]


def test_a_row_has_its_time_point_its_place_in_the_world_and_every_channel(device):
    labels = np.zeros((2, 1, 6, 8, 10), np.uint8)
    labels[0, 0, 1:3, 2:5, 3:7] = 4
    labels[1, 0, 5, 7, 9] = 9
    grid = {"spacing": (2, 0.5, 0.25), "unit": "um", "origin": (10, 20, 30)}
    image = np.arange(4).reshape(2, 2, 1, 1, 1) + np.zeros((6, 8, 10))
    intensity = voxmill.Volume(image, channel_names=("DAPI", ""), **grid)
    table = voxmill.measure(voxmill.Volume(labels, **grid), intensity=intensity, device=device)
    rows = {name: cells.tolist() for name, cells in table.items()}
    assert rows.items() >= {
        "time_point": [0, 1], "label": [4, 9], "volume": [6, 0.25],
        "world_z": [33, 40], "world_y": [21.5, 23.5], "world_x": [11.125, 12.25],
        "mean_DAPI": [0, 2], "sum_1": [24, 3],
    }.items()  # fmt: skip


def test_no_objects_give_the_columns_and_no_rows(device):
    table = voxmill.measure(np.zeros((3, 4, 5), np.uint8), device=device)
    assert {"label", "voxels", "x_max"} < table.keys()
    assert all(len(cells) == 0 for cells in table.values())


@pytest.mark.parametrize(
    "value", [np.float32(1.5), np.int32(-1), np.int16(-1), np.nan, 2.0**24 + 2]
)
def test_what_is_no_label_is_refused(value, device):
    with pytest.raises(voxmill.Error, match="whole numbers"):
        voxmill.measure(np.full((2, 3, 4), value), device=device)


def test_nan_counts_only_within_an_object(device):
    labels = np.array([[[0, 1, 1, 0]]])
    image = np.array([[[np.nan, 2, 4, np.inf]]])
    assert voxmill.measure(labels, intensity=image, device=device)["mean"] == 3
    with pytest.raises(voxmill.Error, match="NaN"):
        voxmill.measure(labels, intensity=np.roll(image, 1), device=device)


def test_a_large_second_array_is_read_where_it_lies(device):
    labels = np.zeros((65, 256, 256), np.uint8)
    labels[3:9, 5:7, 250:] = 1
    image = np.random.default_rng(0).random(labels.shape, np.float32)[:, ::-1]
    table = voxmill.measure(labels, intensity=image, device=device)
    assert table["max"] == image[labels > 0].max()
