"""Pictures of volumes."""

import errno
import os
from typing import Any

import numpy as np

from . import _arrays, _core, _devices, _kept
from ._arguments import arguments_of
from ._volume import Volume, split

# A notebook should answer at once, however large the volume is.
_MOST_PREVIEWED = 1 << 24


class Picture(np.ndarray[Any, np.dtype[np.uint8]]):
    """An array of rows of RGB pixels, or RGBA on a clear background, which a notebook shows."""

    def _repr_png_(self) -> bytes | None:
        if self.dtype != np.uint8 or self.ndim != 3 or self.shape[2] not in (3, 4) or not self.size:
            return None
        height, width, _ = self.shape
        return _core.encode_png(height, width, self[..., :3].tobytes(), self[..., 3:].tobytes())

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """What is calculated from a picture is a plain array or number."""
        return array[()] if array.ndim == 0 else array.view(np.ndarray)


def render(keywords: dict[str, Any]) -> Picture | None:
    array, geometry = split(keywords.pop("volume"))
    path = keywords.pop("path")
    if path is not None and not keywords.get("overwrite") and os.path.lexists(path):
        raise FileExistsError(errno.EEXIST, "Use overwrite=True to replace it", os.fspath(path))
    name = keywords.pop("device") or "auto"
    _devices.check_usable(name)
    lent = None if array is None else _arrays.lend_from_host(array)
    target = None if path is None else os.fsencode(path)
    arguments = arguments_of(keywords, "render")
    device = _devices.take(name)
    try:
        made = _kept.with_room(lambda: _core.render(device, lent, geometry, target, arguments))
    finally:
        _devices.put_back(name, device)
    if made is None:
        return None
    height, width, *parts = made
    planes = [np.frombuffer(part, np.uint8).reshape(height, width, -1) for part in parts if part]
    return np.concatenate(planes, axis=2).view(Picture)


def preview(volume: Volume) -> bytes | None:
    """The three central slices of the first time point, as a PNG file."""
    if len(volume.shape) < 2 or 0 in volume.shape:
        return None
    part = volume[:1] if len(volume.shape) == 5 else volume
    steps = [1] * min(len(part.shape), 3)
    while np.prod(sides := np.divide(part.shape[-3:], steps)) > _MOST_PREVIEWED:
        steps[sides.argmax()] += 1
    part = part[(..., *(slice(None, None, step) for step in steps))]
    is_flat = len(part.shape) < 3 or part.shape[-3] == 1
    picture = render(
        {
            "volume": part,
            "path": None,
            "device": "cpu",
            "view": "xy" if is_flat else "ortho",
            "size": 480,
            "scale_bar": bool(part.unit),
            "legend": bool(part.channel_names),
        }
    )
    return None if picture is None else picture._repr_png_()
