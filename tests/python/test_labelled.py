"""Arrays that say what their axes are, parts of Volumes, and operations with other ports."""

import numpy as np
import pytest
import voxmill
import xarray


@pytest.fixture
def cells():
    voxels = np.random.default_rng(0).random((5, 6, 7, 3), np.float32)
    coords = {"c": ["DAPI", "GFP", "RFP"], "z": 0.5 * np.arange(5), "x": np.arange(7)}
    return xarray.DataArray(voxels, coords, ("z", "y", "x", "c"), "cells", {"lens": "60x"})


@pytest.fixture
def placed():
    return voxmill.Volume(
        np.random.default_rng(1).random((4, 3, 6, 8, 10), np.float32),
        spacing=(2, 0.5, 0.25),
        unit="um",
        origin=(10, 20, 30),
        channel_names=("a", "b", "c"),
        seconds_per_time_point=3,
    )


def test_dims_say_what_each_axis_is(cells, device):
    wanted = np.moveaxis(voxmill.gaussian(np.moveaxis(cells.values, 3, 0), device=device), 0, 3)
    xarray.testing.assert_identical(voxmill.gaussian(cells, device=device), cells.copy(data=wanted))
    flat = cells.isel(z=0).rename(c="Channel").transpose("Channel", "y", "x")
    for channel, plane in zip(voxmill.gaussian(flat, device=device), flat.values, strict=True):
        np.testing.assert_array_equal(channel, voxmill.gaussian(plane, device=device))
    out = xarray.zeros_like(cells).transpose("x", "c", "y", "z")
    assert voxmill.gaussian(cells, out=out, device=device) is out
    np.testing.assert_array_equal(out.transpose(*cells.dims), wanted)


def test_unnamed_dims_are_those_of_a_plain_array(stack):
    np.testing.assert_array_equal(
        voxmill.gaussian(xarray.DataArray(stack)), voxmill.gaussian(stack)
    )
    with pytest.raises(voxmill.UsageError, match="Rename"):
        voxmill.gaussian(xarray.DataArray(stack, dims=("t", "time", "x")))


def test_coordinates_stay_only_where_they_still_hold(cells):
    xarray.testing.assert_identical(
        voxmill.select(cells, channels=["RFP", 0]), cells.isel(c=[2, 0])
    )
    assert set(voxmill.crop(cells, start=(1, 0, 0)).coords) == {"c", "x"}
    assert set(voxmill.resample(cells, affine="1 0 0 0; 0 1 0 0; 0 0 1 2").coords) == {"c", "z"}
    film = cells.rename(z="t")
    assert "t" in voxmill.median(film).coords
    assert "t" not in voxmill.select(film, times=slice(None, None, -1)).coords
    assert voxmill.gradient(cells.isel(c=0, drop=True)).dims == ("c", "z", "y", "x")
    assert not voxmill.arithmetic(cells, subtract=cells.transpose("c", "x", "y", "z")).any()


def test_an_array_that_offers_only_dlpack(stack):
    class Foreign:
        def __dlpack__(self, **options):
            return stack.__dlpack__(**options)

        def __dlpack_device__(self):
            return stack.__dlpack_device__()

    np.testing.assert_array_equal(voxmill.gaussian(Foreign()), voxmill.gaussian(stack))


def test_a_part_of_a_volume_is_what_select_and_crop_give(placed):
    part = placed[1::2, [2, 0], 1:4, 2:, 3:9]
    wanted = voxmill.crop(
        voxmill.select(placed, times="1::2", channels=[2, 0]), start=(1, 2, 3), size=(3, 6, 6)
    )
    np.testing.assert_array_equal(part, wanted)
    assert vars(part) | {"data": 0} == vars(wanted) | {"data": 0}


def test_steps_and_integers_keep_each_voxel_in_its_place(placed):
    flipped = placed[..., ::-2]
    assert (flipped.origin, flipped.spacing) == ((12.25, 20, 30), (2, 0.5, 0.5))
    assert flipped.directions == ((0, 0, 1), (0, 1, 0), (-1, 0, 0))
    assert flipped[..., ::-1].origin == (10.25, 20, 30)
    plane = placed[0, 1, -1]
    assert (plane.shape, plane.origin, plane.channel_names) == ((8, 10), (10, 20, 40), ("b",))
    assert placed[:, :, 2].shape == (4, 3, 1, 8, 10)
    for wrong in (4, (0,) * 6, (..., [1, 2]), None, placed.data > 0):
        with pytest.raises(IndexError):
            placed[wrong]


def test_merge_and_compare_take_their_volumes_in_a_row(placed, stack, device):
    merged = voxmill.merge(placed[:, 2], placed[:, :2], placed[:, 0], device=device)
    assert (merged.channel_names, merged.spacing) == (("c", "a", "b", "a"), placed.spacing)
    np.testing.assert_array_equal(merged, placed.data[:, [2, 0, 1, 0]])
    other = stack.astype(float)
    other[1, 2, 3] += 4
    table = voxmill.compare(stack, other)
    assert table["rmse"] == pytest.approx([4 / np.sqrt(stack.size)])
    assert table["max_difference_at"].tolist() == [[0, 0, 1, 2, 3]]


def test_channels_can_be_reordered_in_place(placed, device):
    wanted = placed.data[:, ::-1].copy()
    voxmill.select(placed.data, channels="::-1", out=placed.data, device=device)
    np.testing.assert_array_equal(placed.data, wanted)


def test_labels_come_back_in_their_type(device):
    labels = 2**60 + np.arange(120).reshape(4, 5, 6)
    np.testing.assert_array_equal(
        voxmill.crop(labels, start=1, device=device), labels[1:, 1:, 1:], strict=True
    )


def test_a_matrix_stands_for_a_transform(placed):
    shift = np.eye(4)
    shift[0, 3] = 0.5
    np.testing.assert_array_equal(
        voxmill.resample(placed, transform=shift).data[..., :-2], placed.data[..., 2:]
    )
