"""Other libraries' arrays, lent to the native code. Neither CuPy nor PyTorch is ever imported."""

import sys
from functools import cache
from typing import Any

import numpy as np

from . import _core
from ._errors import UsageError

_DLPACK_CUDA = (2, 13)  # plain and managed memory
_NO_WAITING = -1  # as a stream, in DLPack


def _is_from(library: str, class_name: str, array: Any) -> bool:
    return isinstance(array, getattr(sys.modules.get(library), class_name, ()))


def _is_tensor(array: Any) -> bool:
    return _is_from("torch", "Tensor", array)


@cache
def type_name(dtype: Any) -> str:
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    return str(np.dtype(dtype).name)


def gpu_of(array: Any) -> int | None:
    if _is_tensor(array):
        return array.get_device() if array.is_cuda else None
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack_device__"):
        return None
    kind, number = array.__dlpack_device__()
    return int(number) if kind in _DLPACK_CUDA else None


def _readable(array: Any) -> Any:
    if not _is_tensor(array):
        return array
    if array.requires_grad:
        raise UsageError("no gradient can pass through Voxmill. Give it tensor.detach()")
    if array.is_floating_point() and type_name(array.dtype) not in (
        "float16",
        "float32",
        "float64",
    ):
        return array.float()
    return array.resolve_neg() if array.is_neg() else array


def _lend(array: Any) -> _core.Array:
    dtype = "uint8" if array.dtype == bool else type_name(array.dtype)
    address = array.__array_interface__["data"][0]
    return _core.Array.from_host(array, address, dtype, array.shape, array.strides)


def is_exotic(dtype: Any) -> bool:
    """Whether it is a real type that the native code does not know."""
    return dtype.kind in "iuf" and (not dtype.isnative or dtype.itemsize > 8)


def plain_type(dtype: Any) -> Any:
    return np.dtype(np.float64) if dtype.itemsize > 8 else dtype.newbyteorder("=")


def _offers_only_dlpack(array: Any) -> bool:
    others = ("__array__", "__array_interface__", "__array_struct__")
    return hasattr(array, "__dlpack__") and not any(hasattr(array, name) for name in others)


def on_host(array: Any) -> Any:
    """As NumPy's, in a type that the native code knows. An array on a GPU is copied."""
    array = _readable(array)
    if _is_tensor(array):
        array = array.cpu().numpy()
    elif _is_from("cupy", "ndarray", array):
        array = array.get()
    if np.ma.is_masked(array):  # type: ignore[no-untyped-call,unused-ignore]
        raise UsageError("the mask of an array would be ignored. Give array.filled(VALUE)")
    if isinstance(array, str | bytes) or hasattr(array, "__fspath__"):
        raise UsageError(f"the input must be an array or a Volume. Use voxmill.read({array!r})")
    array = np.from_dlpack(array) if _offers_only_dlpack(array) else np.asarray(array)
    return array.astype(plain_type(array.dtype)) if is_exotic(array.dtype) else array


def lend_from_host(array: Any) -> _core.Array:
    return _lend(on_host(array))


def lend_from_gpu(array: Any, gpu: int, stream: int | None) -> _core.Array:
    """The work on `stream` will wait for the library's current stream; with None, for nothing."""
    # Asking these two for their streams is several times faster than DLPack's own handshake.
    if _is_tensor(array):
        torch = sys.modules["torch"]
        theirs = None if stream is None else torch.cuda.current_stream(gpu).cuda_stream
        return _core.Array.from_dlpack(torch.utils.dlpack.to_dlpack(_readable(array)), gpu, theirs)
    if _is_from("cupy", "ndarray", array):
        theirs = None if stream is None else sys.modules["cupy"].cuda.get_current_stream(gpu).ptr
        return _core.Array.from_dlpack(array.__dlpack__(stream=_NO_WAITING), gpu, theirs)
    return _core.Array.from_dlpack(array.__dlpack__(stream=stream), gpu, None)


def lend_output(array: Any, gpu: int | None, stream: int | None) -> _core.Array:
    if _is_tensor(array):
        if _readable(array) is not array:
            raise UsageError(f"the output cannot be of the type {array.dtype}. Use float32")
        if gpu is None:
            array = array.numpy()
    elif not isinstance(array, np.ndarray) and not _is_from("cupy", "ndarray", array):
        raise UsageError(f"out must be an array of NumPy, CuPy or PyTorch, not {type(array)}")
    if type_name(array.dtype) == "bool":
        raise UsageError("the output cannot be of the type bool. Compare the result instead")
    if gpu is not None:
        return lend_from_gpu(array, gpu, stream)
    if not array.flags.writeable:
        raise UsageError("out is read-only")
    return _lend(array)


def empty_beside(array: Any, shape: tuple[int, ...], dtype: str) -> Any:
    """From the same library and on the same device, so that its own memory pool serves."""
    if _is_tensor(array):
        torch = sys.modules["torch"]
        return torch.empty(shape, dtype=getattr(torch, dtype), device=array.device)
    if _is_from("cupy", "ndarray", array):
        with array.device:
            return sys.modules["cupy"].empty(shape, dtype)
    return np.empty(shape, dtype)
