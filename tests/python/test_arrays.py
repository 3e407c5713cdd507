"""NumPy arrays of any type and layout, in and out."""

import inspect
import subprocess
import sys

import numpy as np
import pytest
import voxmill
from scipy import ndimage


def misaligned(array):
    records = np.zeros(array.shape, [("pad", "u1"), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


def spread(array):
    wide = np.full([2 * side for side in array.shape], 77, array.dtype)
    wide[::2, 1::2, ::-2] = array
    return wide[::2, 1::2, ::-2]


LAYOUTS = {
    "c": np.copy,
    "fortran": np.asfortranarray,
    "reversed": lambda a: a[::-1, :, ::-1].copy()[::-1, :, ::-1],
    "permuted": lambda a: a.transpose(1, 2, 0).copy().transpose(2, 0, 1),
    "spread": spread,
    "misaligned": misaligned,
    "big-endian": lambda a: a.astype(a.dtype.newbyteorder(">")),
}
TYPES = ["?", "u1", "i1", "u2", ">i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", np.longdouble]


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_any_layout_goes_in_and_is_filled(layout, stack, kernel, device, assert_close):
    wanted = ndimage.convolve(stack.astype(float), kernel, mode="mirror")
    source, out = layout(stack), layout(np.zeros(stack.shape))
    found = voxmill.convolve(
        source, kernel=layout(kernel), boundary="mirror", out=out, device=device
    )
    assert found is out
    assert_close(out, wanted)
    np.testing.assert_array_equal(source, stack)
    voxmill.convolve(source, kernel=kernel, boundary="mirror", out=source, device=device)
    assert_close(source, wanted)


def test_what_lies_between_the_voxels_of_out_is_untouched(stack, device):
    out = spread(stack)
    voxmill.arithmetic(stack, multiply=0, out=out, device=device)
    assert (out.base == 77).sum() == 7 * stack.size


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_any_real_type_goes_in(dtype, stack, device, assert_close):
    source = (stack > 50 if dtype == "?" else stack).astype(dtype)
    found = voxmill.gaussian(source, sigma=(1, 0.5, 2), device=device)
    assert type(found) is np.ndarray and found.dtype == np.float32
    assert_close(found, ndimage.gaussian_filter(source.astype(float), (1, 0.5, 2)))


def test_integers_are_rounded_and_clipped_with_a_warning_at_the_callers_line(device):
    with pytest.warns(voxmill.VoxmillWarning, match="2 voxels were .* a wider dtype") as caught:
        found = voxmill.arithmetic([-3, 0.5, 1.5, 300], add=0, dtype=np.uint8, device=device)
    assert found.tolist() == [0, 0, 2, 255]
    assert caught[0].filename == __file__


@pytest.mark.parametrize("shape", [(31,), (6, 7), (1, 6, 7), (2, 3, 6, 7), (2, 1, 3, 6, 7)])
def test_the_last_axes_are_space(shape, device, assert_close):
    source = np.random.default_rng(2).random(shape)
    sigma = [0, 0, 1, 1, 1][-len(shape) :]
    assert_close(voxmill.gaussian(source, device=device), ndimage.gaussian_filter(source, sigma))


def test_a_result_gains_the_axes_that_it_needs(stack):
    assert voxmill.gradient(stack).shape == (3, *stack.shape)
    np.testing.assert_array_equal(voxmill.project(stack), stack.max(0, keepdims=True))


def test_a_broadcast_array_goes_in_but_not_out(stack):
    repeated = np.broadcast_to(stack[0], stack.shape)
    np.testing.assert_array_equal(voxmill.median(repeated), ndimage.median_filter(repeated, 3))
    with pytest.raises(ValueError, match="read-only"):
        voxmill.median(stack, out=repeated)
    with pytest.raises(ValueError, match="share memory"):
        voxmill.median(stack, out=np.lib.stride_tricks.as_strided(stack.copy(), strides=(0, 92, 4)))


def test_an_output_may_land_on_other_channels_of_the_input(stack, device):
    channels = np.stack([stack, 2 * stack, 3 * stack])
    wanted = channels + 1
    voxmill.arithmetic(channels, add=1, out=channels[::-1], device=device)
    np.testing.assert_array_equal(channels[::-1], wanted)


@pytest.mark.parametrize("name", ["gaussian", "diffuse", "deconvolve"])
def test_what_does_not_fit_is_tiled_even_in_place(name, calls, device, assert_close, caplog):
    source = np.asfortranarray(np.random.default_rng(3).random((48, 80, 128), np.float32))
    function = getattr(voxmill, name)
    whole = function(source, **calls[name], device=device)
    with caplog.at_level("INFO", "voxmill"):
        function(source, **calls[name], memory="3MiB", out=source, device=device)
    assert "does not fit in memory" in caplog.text
    assert_close(source, whole)


def test_every_operation_gives_what_its_command_gives(calls, tmp_path, device):
    source = np.random.default_rng(4).random((3, 8, 12, 16), np.float32)
    np.save(tmp_path / "in.npy", source)
    for name, keywords in calls.items():
        command = [sys.executable, "-m", "voxmill", name.replace("_", "-"), "in.npy", f"{name}.npy"]
        for key, value in {**keywords, "device": device}.items():
            if isinstance(value, np.ndarray):
                np.save(tmp_path / "kernel.npy", value)
                value = "kernel.npy"
            text = ",".join(map(str, value)) if isinstance(value, tuple) else value
            command.append(f"--{key.replace('_', '-')}={text}")
        subprocess.run(command, cwd=tmp_path, check=True)
        found = getattr(voxmill, name)(source, **keywords, device=device)
        np.testing.assert_array_equal(found, np.load(tmp_path / f"{name}.npy"), name)


def test_every_keyword_is_in_its_functions_docstring(calls):
    for name in [*calls, "read", "psf", "prepare_psf", "write"]:
        function = getattr(voxmill, name)
        assert set(inspect.signature(function).parameters) <= set(
            inspect.getdoc(function).split("\n")
        )


def test_a_scalar_from_numpy_is_a_number(stack):
    wanted = voxmill.diffuse(stack, iterations=3, dt=0.125)
    found = voxmill.diffuse(stack, iterations=np.int16(3), dt=np.float32(0.125))
    np.testing.assert_array_equal(found, wanted)
    np.testing.assert_array_equal(voxmill.arithmetic(stack, add=np.float64(2)), stack + 2)


@pytest.mark.parametrize(
    "volume, keywords, message",
    [
        (np.ones((2, 2), complex), {}, "not complex128"),
        (np.array(["a"]), {}, "must be integers"),
        (np.ones((2, 0, 2)), {}, "at least one voxel"),
        (np.ones((1,) * 6), {}, "1 to 5 axes"),
        (np.float32(1), {}, "1 to 5 axes"),
        ("stack.tif", {}, "voxmill.read"),
        (np.ma.masked_less([1, 2], 2), {}, "filled"),
        (np.ones(3), {"sigma": -1}, "^sigma must be at least 0"),
        (np.ones(3), {"sigma": (1, 2)}, "one value, or three"),
        (np.ones(3), {"sigma": "1um"}, "set the voxel size with spacing"),
        (np.ones(3), {"sigma": object()}, "sigma must be a number"),
        (np.ones(3), {"boundary": "--reflect"}, "not '--reflect'. Did you mean 'reflect'"),
        (np.ones(3), {"device": "gpu"}, "device must be auto"),
        (np.ones(3), {"out": np.ones(4)}, "the result is 1 x 1 x 3"),
        (np.ones(3), {"out": [0, 0, 0]}, "out must be an array"),
        (np.ones(3), {"out": np.ones(3, bool)}, "type bool"),
        (np.ones(3), {"out": np.ones(3), "dtype": "uint8"}, "Leave out dtype"),
    ],
)
def test_a_wrong_call_names_its_cause(volume, keywords, message):
    with pytest.raises(voxmill.UsageError, match=message):
        voxmill.gaussian(volume, **keywords)


def test_nan_is_refused_before_anything_is_written(stack, kernel, device):
    stack[1, 2, 3] = np.nan
    before = stack.copy()
    with pytest.raises(voxmill.Error, match="Use replace_nan=VALUE"):
        voxmill.convolve(stack, kernel=kernel, out=stack, device=device)
    np.testing.assert_array_equal(stack, before)
    assert np.isfinite(voxmill.convolve(stack, kernel=kernel, replace_nan=0, device=device)).all()
    assert np.isnan(voxmill.convolve(stack, kernel=kernel, check_finite=False, device=device)).any()


@pytest.mark.parametrize("place", [(0, 0, 0), (8, 13, 22), (4, 0, 9)])
def test_a_median_does_not_hide_one_infinity(stack, place, device):
    stack[place] = np.inf
    with pytest.raises(voxmill.Error, match="in 1 of its voxels"):
        voxmill.median(stack, device=device)


def test_a_blur_of_huge_values_stays_finite(device):
    assert np.isfinite(voxmill.gaussian(np.full((9, 9, 9), 3e38), sigma=2, device=device)).all()


def test_too_little_memory_is_a_memory_error(stack, device):
    with pytest.raises(MemoryError, match="cannot be tiled"):
        voxmill.power_spectrum(stack, memory="1KiB", device=device)
    assert voxmill.power_spectrum(stack, device=device).shape == stack.shape
