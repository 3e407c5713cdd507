"""Convolve, deconvolve and filter 3D volumes on the GPU.

>>> import voxmill
>>> stack = voxmill.read("stack.tif")
>>> voxmill.write("sharp.tif", voxmill.deconvolve(stack, psf="psf.tif"))

Arrays have the last of the axes t, c, z, y, x. They may come from NumPy, CuPy or PyTorch.
"""

from . import _core, _operations
from ._devices import Device, devices
from ._errors import BatchError, Error, OutOfMemoryError, UsageError, VoxmillWarning
from ._files import view, write
from ._kept import release_memory
from ._lazy import LazyArray
from ._lazy import open as open
from ._operations import *  # noqa: F403
from ._pictures import Picture
from ._prepared import Iteration, Operation, prepare
from ._recipes import run
from ._volume import Volume

__version__: str = _core.version
__all__ = [
    "BatchError",
    "Device",
    "Error",
    "Iteration",
    "LazyArray",
    "Operation",
    "OutOfMemoryError",
    "Picture",
    "UsageError",
    "Volume",
    "VoxmillWarning",
    "devices",
    "prepare",
    "release_memory",
    "run",
    "view",
    "write",
]
__all__ += _operations.__all__

# Help, tracebacks and pickles then show the public names.
for _name in [*__all__, "open"]:
    globals()[_name].__module__ = __name__
