"""voxmill.open, and the acquisition in Python."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import voxmill
from numpy.testing import assert_array_equal

OPTICS = {
    "na": 1.2,
    "immersion_index": 1.33,
    "modality": "widefield",
    "emission_nm": (460, None, 600),
}
MOVIE = np.random.default_rng(0).integers(0, 999, (4, 3, 5, 6, 7), "u2")


@pytest.fixture
def lazy(tmp_path):
    volume = voxmill.Volume(
        MOVIE,
        spacing=(0.3, 0.1, 0.1),
        unit="um",
        optics=OPTICS,
        channel_colours=("#0000FF", None, "#FF0000"),
    )
    voxmill.write(tmp_path / "a.ome.zarr", volume)
    return voxmill.open(tmp_path / "a.ome.zarr")


def test_any_index_is_numpys(lazy):
    s = np.s_
    for key in [
        1,
        -1,
        ...,
        (),
        s[1, 2, 3, 4, 5],
        s[1, 2, 3, 4, 5, ...],
        s[::2, ::-1, 4:0:-3, 1::2, ::-3],
        s[..., None, 2],
        s[3:1],
        s[[3, 0, 3], :, [1, 4, 2]],
        s[0, ..., [6, 0]],
        s[[]],
        s[:, [True, False, True]],
        MOVIE > 990,
        s[np.int64(2), :99],
    ]:
        assert_array_equal(lazy[key], MOVIE[key], strict=True)
    for key in [4, s[:, -4], 1.5, (0,) * 6]:
        with pytest.raises(IndexError):
            lazy[key]


def test_only_what_is_indexed_is_read_by_dask_and_xarray_too(lazy, tmp_path):
    xarray, dask = pytest.importorskip("xarray"), pytest.importorskip("dask.array")
    Path(tmp_path, "a.ome.zarr/0/1/0/0/0/0").write_text("broken")
    assert_array_equal(lazy[::2], MOVIE[::2])
    assert_array_equal(
        dask.from_array(lazy, lazy.chunk_shape)[2:].max(2).compute(), MOVIE[2:].max(2)
    )
    labelled = xarray.DataArray(lazy, dims=lazy.dims)
    assert labelled.isel(t=3, x=[1, 5]).mean() == MOVIE[3, ..., [1, 5]].mean()
    assert_array_equal(labelled.chunk({"t": 1})[2].compute(), MOVIE[2])
    assert_array_equal(pickle.loads(pickle.dumps(lazy))[0], MOVIE[0])
    with pytest.raises(voxmill.Error, match="damaged"):
        lazy[1]


def test_it_serves_as_an_array_and_as_a_volume(lazy):
    assert_array_equal(np.concatenate([lazy, lazy + 1]), np.concatenate([MOVIE, MOVIE + 1]))
    assert voxmill.gaussian(lazy, device="cpu").optics == OPTICS
    part = lazy.as_volume()[0, [2, 0]]
    assert (part.optics["emission_nm"], part.channel_colours) == (
        (600, 460),
        ("#FF0000", "#0000FF"),
    )
    flags = {
        "na": 1.2,
        "immersion_index": 1.33,
        "wavelength": (600, 460),
        "spacing": "0.3,0.1,0.1um",
    }
    assert_array_equal(
        voxmill.deconvolve(part, iterations=2), voxmill.deconvolve(part.data, iterations=2, **flags)
    )


def test_optics_that_do_not_fit_are_refused():
    for fields in (
        {"optics": {"NA": 1}},
        {"optics": {"emission_nm": (1, 2)}},
        {"channel_colours": ("red",)},
    ):
        with pytest.raises(voxmill.UsageError):
            voxmill.gaussian(voxmill.Volume(MOVIE[0, 0], **fields))


def test_a_star_import_leaves_pythons_own_open():
    assert "open" not in voxmill.__all__
