"""Alignments of volumes that were moved by known maps."""

import warnings

import numpy as np
import pytest
import voxmill
from scipy import ndimage
from scipy.spatial.transform import Rotation

pytestmark = pytest.mark.filterwarnings("error::voxmill.VoxmillWarning")


def tissue(shape, seed=0, sigma=2.0):
    """Patches of several levels, with edges of every direction."""
    random = np.random.default_rng(seed)
    fine, coarse = (ndimage.gaussian_filter(random.normal(size=shape), s * sigma) for s in (1, 2.5))
    return ndimage.gaussian_filter(0.4 * (fine > 0) + 0.6 * (coarse > 0), 0.8)


def noisy(volume, seed, level=0.03):
    return volume + np.random.default_rng(seed).normal(0, level, volume.shape)


def world_of(volume):
    """The x, y and z of each voxel."""
    indices = np.indices(volume.data.shape[-3:])[::-1].T
    return (indices * volume.spacing[::-1] + volume.origin).T


def view_of(scene, shape, spacing, origin, moved=lambda points: points):
    grid = voxmill.Volume(np.zeros(shape), spacing=spacing, origin=origin, unit="mm")
    grid.data[...] = ndimage.map_coordinates(scene, moved(world_of(grid))[::-1], mode="nearest")
    return grid


def affine_about(centre, degrees, shift, scale=1):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_rotvec(degrees, degrees=True).as_matrix() * scale
    matrix[:3, 3] = centre - matrix[:3, :3] @ centre + shift
    return matrix


def applied(matrix, points):
    return (points.T @ matrix[:3, :3].T + matrix[:3, 3]).T


@pytest.fixture(scope="module")
def scene():
    return tissue((70, 90, 100))


CONTRASTS = {
    "same": lambda v: 900 * v + 50,
    "inverted": lambda v: -v,
    "unrelated": lambda v: np.interp(v, [0, 0.4, 0.6, 1], [0.4, 1, 0, 0.7]),
}


@pytest.mark.parametrize("contrast", CONTRASTS)
@pytest.mark.parametrize(
    ("model", "degrees", "scale"),
    [
        ("translation", (0, 0, 0), 1),
        ("rigid", (6, -9, 12), 1),
        ("affine", (3, 5, -4), (1.06, 0.95, 1.03)),
    ],
)
def test_other_grids_fields_of_view_and_contrasts_need_no_setting(
    model, degrees, scale, contrast, scene, device
):
    truth = affine_about(np.array([50, 45, 35]), degrees, (7.3, -5.6, 4.2), scale)
    fixed = view_of(scene, (24, 50, 56), (1.6, 1.1, 1.1), (18, 20, 15), lambda p: applied(truth, p))
    fixed.data[...] = noisy(fixed.data, 1)
    moving = voxmill.Volume(
        CONTRASTS[contrast](noisy(scene, 2)), spacing=(1000, 1000, 1000), unit="um"
    )
    moved, found = voxmill.register(
        moving, fixed=fixed, model=model, return_transform=True, device=device
    )
    assert (moved.data.shape, moved.spacing, moved.origin) == (
        fixed.data.shape,
        fixed.spacing,
        fixed.origin,
    )
    errors = np.linalg.norm(
        applied(found, world_of(fixed)) - applied(truth, world_of(fixed)), axis=0
    )
    assert errors.mean() < 0.08
    again = voxmill.resample(moving, transform=found, like=fixed, device=device)
    np.testing.assert_allclose(again.data, moved.data, atol=1e-5 * abs(moving.data).max())


@pytest.mark.parametrize("degrees", [(0, 0, 0), (0, 0, 90), (30, 0, 0)])
def test_volumes_that_start_far_apart_are_found(degrees, scene, device):
    shift = (-482, 211, -56) if degrees == (0, 0, 0) else (-500, 200, -60)
    truth = affine_about(np.array([550, -155, 95]), degrees, shift)
    fixed = view_of(scene, (36, 48, 50), (1, 1, 1), (525, -179, 77), lambda p: applied(truth, p))
    moving = voxmill.Volume(noisy(scene, 2), spacing=(1, 1, 1), unit="mm")
    _, found = voxmill.register(moving, fixed=fixed, return_transform=True, device=device)
    assert abs(applied(found - truth, world_of(fixed))).max() < 0.1


def test_a_single_plane_stays_in_its_plane(device):
    plane = tissue((1, 150, 170))
    turned = ndimage.rotate(plane, 9, (1, 2), reshape=False, mode="nearest")
    _, found = voxmill.register(
        noisy(plane, 1), fixed=noisy(turned, 2), return_transform=True, device=device
    )
    assert abs(found - affine_about(np.array([84.5, 74.5, 0]), (0, 0, 9), 0)).max() < 0.05


def test_a_mask_chooses_what_is_matched(scene, device):
    fixed = np.roll(scene, 3, 2)
    fixed[:, 25:] = np.roll(scene, -4, 2)[:, 25:]
    mask = np.zeros(scene.shape, bool)
    mask[:, :22] = True
    _, found = voxmill.register(
        scene, fixed=fixed, mask=mask, model="translation", return_transform=True, device=device
    )
    np.testing.assert_allclose(found[:3, 3], (-3, 0, 0), atol=0.03)


def least_jacobian(field):
    slopes = np.array([np.gradient(part, *field.spacing)[::-1] for part in field.data])
    return np.linalg.det(np.moveaxis(slopes, (0, 1), (-2, -1)) + np.eye(3)).min()


def test_a_deformation_is_recovered(scene, device):
    shape = (36, 70, 80)
    bumps = ndimage.gaussian_filter(
        np.random.default_rng(5).normal(size=(3, *shape)), (0, 8, 12, 12), mode="wrap"
    )
    bumps *= 1.5 / bumps.std()
    fixed = view_of(scene, shape, (1.5, 1, 1), (10, 10, 8), lambda p: p + bumps)
    moving = voxmill.Volume(noisy(scene, 2), spacing=(1, 1, 1), unit="mm")
    moved, field = voxmill.register(
        moving, fixed=fixed, model="deformable", return_transform=True, device=device
    )
    assert field.vector_field
    assert np.linalg.norm(field.data - bumps, axis=0).mean() < 0.15
    again = voxmill.resample(moving, transform=field, like=fixed, device=device)
    np.testing.assert_allclose(again.data, moved.data, atol=1e-4)


def test_a_deformation_never_folds(device):
    z, y, x = np.indices((40, 48, 64)) - np.reshape((20, 24, 32), (3, 1, 1, 1))
    large, small = (1 / (1 + np.exp(np.sqrt(z * z + y * y + x * x) - radius)) for radius in (15, 4))
    for fixed, moving in [(large, small), (tissue(z.shape, 1), tissue(z.shape, 2))]:
        with warnings.catch_warnings(action="ignore"):
            _, field = voxmill.register(
                moving,
                fixed=voxmill.Volume(fixed, spacing=(1, 1, 1)),
                spacing=1,
                model="deformable",
                return_transform=True,
                device=device,
            )
        assert least_jacobian(field) > 0


@pytest.mark.parametrize("model", ["translation", "affine", "deformable"])
def test_a_poor_match_is_reported(model, device):
    shape = (40, 60, 60)
    for moving in (tissue(shape, 2), noisy(np.zeros(shape), 3), np.zeros(shape)):
        with pytest.warns(voxmill.VoxmillWarning, match="poor match"):
            _, match = voxmill.register(
                moving, fixed=tissue(shape, 1), model=model, return_match=True, device=device
            )
        assert match["match"] < 0.5


def test_a_callback_watches_it_converge(scene, device):
    matches = []
    fixed = ndimage.shift(scene, (2, -3, 4), mode="nearest")
    voxmill.register(
        scene, fixed=fixed, callback=lambda step: matches.append(step.plots["match"]), device=device
    )
    assert matches[0] < 0.9 < matches[-1]


def drifting(scene, drifts):
    return np.stack(
        [ndimage.shift(scene, drift, mode="nearest")[10:-10, 20:-20, 20:-20] for drift in drifts]
    )


def test_drift_is_measured_on_one_channel_and_removed_from_all(scene, device):
    drifts = [(0, 0, 0), (0.3, -1.6, 2.2), (1.5, 6.4, -7.7), (-6.2, 15.3, 17.6)]
    marker = drifting(scene, drifts) * np.reshape([1, 0.8, 0.6, 0.4], (4, 1, 1, 1))
    other = drifting(tissue(scene.shape, 7), drifts)
    series = voxmill.Volume(np.stack([other, noisy(marker, 1)], 1), channel_names=("a", "marker"))
    still, maps, drift = voxmill.stabilize(
        series, channel="marker", return_transform=True, return_drift=True, device=device
    )
    np.testing.assert_allclose(np.transpose([drift[axis] for axis in "zyx"]), drifts, atol=0.05)
    assert np.array_equal(still.data[0], series.data[0].astype("f4"))
    assert abs(still.data[:, 0] - other[0])[:, 8:-8, 8:-18, 8:-20].mean() < 0.02
    assert np.array_equal(voxmill.stabilize(series, transform=maps, device=device).data, still.data)


def test_sparse_beads_on_uneven_light_are_followed(device):
    random = np.random.default_rng(0)
    beads = np.zeros((20, 300, 300))
    beads[tuple(random.integers(0, beads.shape, (60, 3)).T)] = 9000
    beads = ndimage.gaussian_filter(beads, 1.4)
    light = 100 + 60 * np.hanning(300)[:, None] * np.hanning(300)
    drifts = [(0, 0, 0), (1.2, 41.5, -57.3)]
    series = random.poisson([[light + ndimage.shift(beads, drift).clip(0)] for drift in drifts])
    _, drift = voxmill.stabilize(series, return_drift=True, device=device)
    np.testing.assert_allclose([drift[axis][1] for axis in "zyx"], drifts[1], atol=0.1)


def test_chromatic_shift_is_measured_on_beads_and_used_again(scene, device, assert_close):
    shifts = [(0.8, -1.4, 0.6), (0, 0, 0), (-0.5, 2.2, 1.3)]
    points = ndimage.gaussian_filter(
        1.0 * (np.random.default_rng(0).random(scene.shape) < 4e-4), 1.5
    )
    beads = noisy(drifting(points * 40, shifts), 1)
    cells = drifting(scene, shifts)
    aligned, maps, table = voxmill.align_channels(
        cells,
        beads=beads,
        reference=1,
        interpolation="cubic",
        return_transform=True,
        return_shifts=True,
        device=device,
    )
    np.testing.assert_allclose(np.transpose([table[axis] for axis in "zyx"]), shifts, atol=0.05)
    assert np.array_equal(aligned[1], cells[1].astype("f4"))
    assert abs(aligned - cells[1])[:, 4:-4, 4:-4, 4:-4].max() < 0.03
    again = voxmill.align_channels(
        cells, transform=maps, interpolation="cubic", memory="3MiB", device=device
    )
    assert_close(again, aligned)
    _, own = voxmill.align_channels(cells, reference=1, return_shifts=True, device=device)
    np.testing.assert_allclose(np.transpose([own[axis] for axis in "zyx"]), shifts, atol=0.05)


@pytest.fixture(scope="module")
def mosaic():
    whole = tissue((22, 190, 270))
    random = np.random.default_rng(4)
    stage = np.array([(2, y, x) for y in (6, 82) for x in (6, 86, 166)])
    corners = stage + random.integers((-2, -5, -5), (3, 6, 6), stage.shape)
    tiles = [whole[z : z + 18, y : y + 100, x : x + 98] for z, y, x in corners]
    return whole, stage, corners - corners.min(0), corners.min(0), tiles


@pytest.mark.parametrize("memory", [None, "12MiB"])
def test_tiles_are_placed_and_blended(mosaic, memory, device):
    _, stage, corners, _, tiles = mosaic
    spacing = np.array((0.5, 0.2, 0.2))
    placed = [
        voxmill.Volume(
            tile, spacing=tuple(spacing), unit="um", origin=tuple((1000 + at * spacing)[::-1])
        )
        for tile, at in zip(tiles, stage, strict=True)
    ]
    result, table = voxmill.stitch(*placed, return_positions=True, memory=memory, device=device)
    np.testing.assert_allclose(np.transpose([table[axis] for axis in "zyx"]), corners, atol=0.1)
    wanted = np.zeros(result.data.shape)
    for (z, y, x), tile in zip(corners, tiles, strict=True):
        wanted[z : z + 18, y : y + 100, x : x + 98] = tile
    np.testing.assert_allclose(result.data, wanted, atol=1e-6)
    np.testing.assert_allclose(result.origin, placed[0].origin - (corners[0] * spacing)[::-1])


def test_tiles_without_positions_are_laid_in_rows(mosaic, device):
    *_, corners, _, tiles = mosaic
    order = [0, 1, 2, 5, 4, 3]
    given = [noisy(tiles[i] * (1 + i / 10), i) for i in order]
    _, table = voxmill.stitch(
        *given, columns=3, overlap=20, snake=True, return_positions=True, device=device
    )
    np.testing.assert_allclose(
        np.transpose([table[axis] for axis in "zyx"]), corners[order], atol=0.2
    )
    with pytest.raises(voxmill.Error, match="no stage positions"):
        voxmill.stitch(*given)


def test_empty_tiles_stay_and_their_seam_fades(device):
    tiles = [np.full((2, 30, 50), level) for level in (10, 20)]
    with pytest.warns(voxmill.VoxmillWarning, match="stay where they were put: 0, 1"):
        row = voxmill.stitch(*tiles, columns=2, overlap=40, device=device)[1, 9]
    np.testing.assert_allclose(row, np.interp(np.arange(80), (29, 50), (10, 20)), rtol=1e-6)
