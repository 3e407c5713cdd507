"""Files and the viewer."""

import errno
import os
import tempfile
from pathlib import Path
from typing import Any

from . import _core, _kept
from ._arguments import arguments_of
from ._arrays import lend_from_host
from ._errors import Error
from ._program import run_program
from ._volume import Volume, adopt, split

PathLike = str | os.PathLike[str]


def is_url(path: PathLike) -> bool:
    return os.fsdecode(path).lower().startswith(("http://", "https://"))


def check_exists(path: PathLike) -> None:
    if not is_url(path):
        os.stat(path)


def read(keywords: dict[str, Any]) -> Volume:
    path = keywords.pop("path")
    check_exists(path)
    return adopt(_kept.with_room(lambda: _core.read(os.fsencode(path), arguments_of(keywords))))


def write(
    path: PathLike,
    volume: Any,
    /,
    *,
    dtype: Any = None,
    spacing: Any = None,
    overwrite: bool = False,
    compression: str | None = None,
    pyramid: bool = False,
    zarr_version: int = 2,
) -> None:
    """Write an array or a Volume. The file appears only when it is complete.

    Parameters
    ----------
    path
        Its extension chooses the format.
    volume
        A Volume's geometry is written too, with a warning about what the format cannot hold.
    dtype
        The type to write; integers are rounded and clipped (default: the volume's).
    spacing
        The voxel size, such as "0.3,0.1,0.1um" (default: the volume's).
    overwrite
        Replace a file that exists already.
    compression
        "none", "deflate" or "zstd", for .ome.tif, .ome.zarr and .h5 (default: Blosc for Zarr, and
        else none).
    pyramid
        Add lower resolutions to an .ome.tif, as an .ome.zarr always has.
    zarr_version
        Version 3 gathers its chunks into a few large files.
    """
    if not overwrite and os.path.lexists(path):
        raise FileExistsError(errno.EEXIST, "Use overwrite=True to replace it", os.fspath(path))
    array, geometry = split(volume)
    keywords = {"dtype": dtype, "spacing": spacing, "overwrite": overwrite}
    keywords |= {"compression": compression, "pyramid": pyramid, "zarr_version": zarr_version}
    _core.write(os.fsencode(path), lend_from_host(array), geometry, arguments_of(keywords))


def view(volume: Any = None, /, **flags: Any) -> None:
    """Open the viewer, and return when it is closed.

    Parameters
    ----------
    volume
        An array, a Volume or a path. What is in memory goes there through a temporary file.
    **flags
        Those of `voxmill view`, such as `recipe`, `spacing`, `device` and `screenshot`.
    """
    with tempfile.TemporaryDirectory(prefix="voxmill-") as folder:
        if volume is not None and not isinstance(volume, str | os.PathLike):
            # NRRD holds all of the geometry.
            write(Path(folder, "volume.nrrd"), volume)
            volume = Path(folder, "volume.nrrd")
        if errors := run_program("view", flags, [] if volume is None else [volume]):
            raise Error(errors)
