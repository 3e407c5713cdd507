"""CuPy and PyTorch arrays, which stay on the GPU."""

from contextlib import nullcontext

import numpy as np
import pytest
import voxmill
from scipy import ndimage

pytestmark = pytest.mark.skipif(len(voxmill.devices()) == 1, reason="needs a GPU")
TYPES = ["uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"]


class CuPy:
    def __init__(self):
        self.cupy = pytest.importorskip("cupy")
        self.to_gpu = self.cupy.asarray
        self.to_host = self.cupy.asnumpy

    def new_stream(self):
        return self.cupy.cuda.Stream(non_blocking=True)


class Torch:
    def __init__(self):
        self.torch = pytest.importorskip("torch")

    def to_gpu(self, array):
        return self.torch.from_numpy(array).cuda()

    def to_host(self, tensor):
        return tensor.cpu().numpy()

    def new_stream(self):
        return self.torch.cuda.stream(self.torch.cuda.Stream())


@pytest.fixture(params=[CuPy, Torch], ids=["cuda-cupy", "cuda-torch"])
def library(request):
    return request.param()


# With 128 the rows have the pitch of Voxmill's own buffers; with 100 they are only aligned.
@pytest.mark.parametrize("width", [128, 100, 37])
def test_every_operation_gives_what_it_gives_on_the_host(library, width, calls, assert_close):
    source = np.random.default_rng(0).random((3, 8, 12, width), np.float32)
    on_gpu = library.to_gpu(source)
    for name, keywords in calls.items():
        function = getattr(voxmill, name)
        found = function(on_gpu, **keywords)
        assert type(found) is type(on_gpu)
        assert_close(library.to_host(found), function(source, **keywords, device="cuda"), 1e-6)
    np.testing.assert_array_equal(library.to_host(on_gpu), source)


@pytest.mark.parametrize("dtype", TYPES)
def test_any_type_and_strides_go_in_and_out(library, dtype, stack):
    source = library.to_gpu(stack.astype(dtype)).swapaxes(0, 2)[::2]
    plain = library.to_host(source)
    around = library.to_gpu(np.full((12, 16, 18), 7, dtype))
    out = around[:, 1:15, ::2]
    assert voxmill.gaussian(source, out=out) is out
    np.testing.assert_array_equal(library.to_host(out), voxmill.gaussian(plain, dtype=dtype))
    out[...] = 7
    assert (around == 7).all()


@pytest.mark.parametrize("dtype", ["uint8", "int32", "int64", "float16"])
def test_clipping_is_the_hosts(library, dtype):
    values = np.array([-1e30, -3e9, -2.5, 0.5, 1.5, 255.5, 7e4, 1e30, np.nan, np.inf], np.float32)
    if dtype != "float16":
        with pytest.raises(voxmill.Error, match="holds NaN"):
            voxmill.crop(library.to_gpu(values), dtype=dtype)
        values = values[~np.isnan(values)]
    with pytest.warns(voxmill.VoxmillWarning) as caught:
        found = voxmill.crop(library.to_gpu(values), dtype=dtype)
        wanted = voxmill.crop(values, dtype=dtype)
    np.testing.assert_array_equal(library.to_host(found), wanted)
    assert str(caught[0].message) == str(caught[1].message)


def test_a_large_convolution_runs_in_place_and_notices_nan(library, kernel, assert_close):
    source = np.random.default_rng(1).random((128, 128, 128), np.float32)
    wanted = ndimage.convolve(source.astype(float), kernel, mode="wrap")
    blur = voxmill.prepare(
        "convolve", kernel=library.to_gpu(kernel), boundary="wrap", evaluation="fft"
    )
    on_gpu = library.to_gpu(source)
    assert_close(library.to_host(blur(on_gpu)), wanted)
    for value, message in [(np.nan, "holds NaN"), (-np.inf, "holds NaN"), (3e38, "overflowed")]:
        spoilt = library.to_gpu(source)
        spoilt[100:102, 3, 77:80] = value
        with pytest.raises(voxmill.Error, match=message):
            blur(spoilt)
    blur(on_gpu, out=on_gpu)
    assert_close(library.to_host(on_gpu), wanted)


@pytest.mark.parametrize("is_default", [False, True])
def test_it_waits_for_the_callers_stream(library, is_default):
    double = voxmill.prepare("arithmetic", multiply=2)
    with nullcontext() if is_default else library.new_stream():
        volume = library.to_gpu(np.zeros((512, 512, 256), np.float32))
        out = double(volume)
        for turn in (1, 2, 3):
            # These take far longer to run than to queue.
            for _ in range(200):
                volume += 1
                out -= 1
            double(volume, out=out)
            assert (out == 400 * turn).all()


def test_host_and_gpu_mix(library, stack):
    wanted = voxmill.median(stack)
    on_gpu, on_host = library.to_gpu(np.zeros_like(stack)), np.zeros_like(stack)
    voxmill.median(stack, out=on_gpu)
    voxmill.median(library.to_gpu(stack), out=on_host)
    np.testing.assert_array_equal(library.to_host(on_gpu), wanted)
    np.testing.assert_array_equal(on_host, wanted)
    placed = voxmill.median(voxmill.Volume(on_gpu, spacing=(2, 1, 1)))
    assert type(placed.data) is type(on_gpu) and placed.spacing == (2, 1, 1)


def test_what_would_need_the_host_is_refused(library):
    volume = library.to_gpu(np.ones((3, 64, 64, 128), np.float32))
    with pytest.raises(ValueError, match="on a GPU"):
        voxmill.gaussian(volume, device="cpu")
    with pytest.raises(MemoryError, match="not tiled"):
        voxmill.gaussian(volume, memory="2MiB")
    with pytest.raises(ValueError, match="overlaps"):
        voxmill.gaussian(volume[1:], out=volume[:2])


def test_any_library_with_dlpack_gives_an_input(library, stack):
    class Other:
        on_gpu = library.to_gpu(stack)
        __dlpack__ = staticmethod(on_gpu.__dlpack__)
        __dlpack_device__ = staticmethod(on_gpu.__dlpack_device__)

    np.testing.assert_array_equal(voxmill.median(Other()), voxmill.median(stack))


def test_cuda_arrays_of_cupy_may_run_backwards(stack):
    cupy = pytest.importorskip("cupy")
    found = voxmill.median(cupy.asarray(stack)[::-1, :, ::-1])
    np.testing.assert_array_equal(found.get(), voxmill.median(stack[::-1, :, ::-1]))


def test_cuda_and_host_tensors_of_torch_have_their_own_ways(stack):
    torch = pytest.importorskip("torch")
    tensor = torch.from_numpy(stack)
    assert torch.equal(voxmill.median(tensor), torch.from_numpy(voxmill.median(stack)))
    narrow = tensor.cuda().bfloat16()
    assert torch.equal(voxmill.median(narrow, dtype=torch.float32), voxmill.median(narrow.float()))
    with pytest.raises(ValueError, match="Use float32"):
        voxmill.median(narrow, out=narrow)
    with pytest.raises(ValueError, match="detach"):
        voxmill.median(tensor.cuda().requires_grad_())


def test_labels_stay_exact_on_the_gpu(library):
    labels = 2**60 + np.arange(240).reshape(2, 4, 5, 6)
    on_gpu = library.to_gpu(labels)
    found = voxmill.merge(voxmill.crop(on_gpu, start=(0, 0, 0)), labels, along="z")
    np.testing.assert_array_equal(library.to_host(found), np.concatenate([labels] * 2, 1))
    assert voxmill.compare(on_gpu, labels)["rmse"] == [0]
