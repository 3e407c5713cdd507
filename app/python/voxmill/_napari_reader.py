"""Files as napari's layers. Only napari imports this."""

import os
import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from . import _core, _lazy
from ._errors import VoxmillWarning
from ._volume import Volume

Layer = tuple[Any, dict[str, Any], str]

_MOST_SERIES = 16
_COLOURS = ("green", "magenta", "cyan", "yellow", "red", "blue")
# napari knows these.
_UNITS = ("pm", "angstrom", "nm", "um", "mm", "cm", "m", "km", "inch")


def reader_for(path: str | list[str]) -> Any:
    return read_layers if isinstance(path, str) else None


def read_layers(path: str) -> list[Layer]:
    """A layer for each channel. Of several series, only the first is visible."""
    import dask.array

    count = _core.count_series(os.fsencode(path))
    if count > _MOST_SERIES:
        warnings.warn(
            f"only the first {_MOST_SERIES} of {count} series are shown; voxmill.open takes any",
            VoxmillWarning,
            stacklevel=1,
        )
    layers = []
    for series in range(min(count, _MOST_SERIES)):
        choice = series if count > 1 else None
        full = _lazy.open(path, series=choice)
        coarser = [_lazy.open(path, series=choice, pyramid_level=n) for n in range(1, full.levels)]
        # A slice then costs about one chunk's depth.
        levels = [
            dask.array.from_array(  # type: ignore[no-untyped-call,unused-ignore]
                level, (*level.chunk_shape[:-2], *(max(n, 1024) for n in level.chunk_shape[-2:]))
            )
            for level in [full, *coarser]
        ]
        name = os.path.basename(path.rstrip("/")) + (f" #{series}" if count > 1 else "")
        for data, options, kind in layers_of(
            replace(full.as_volume(), data=levels[0]), name, levels
        ):
            layers.append((data, options | {"visible": series == 0}, kind))
    return layers


def layers_of(volume: Volume, name: str, levels: list[Any]) -> list[Layer]:
    """Each has the axes z, y, x, or t, z, y, x, and its channel's Volume in its metadata."""
    axes = len(volume.shape)
    channels = volume.shape[-4] if axes > 3 else 1
    has_time = axes == 5 and volume.shape[0] > 1
    unit = volume.unit if volume.unit in _UNITS else "pixel"
    spacing = volume.spacing or (None, None, None)
    least = min((side for side in spacing if side), default=1.0)
    layers = []
    for c in range(channels):
        before = (slice(None) if has_time else 0, c)[5 - axes :]
        own = volume[..., c : c + 1, :, :, :] if axes > 3 else volume
        options: dict[str, Any] = {
            "name": " ".join([name, *(own.channel_names or [f"[{c}]"] * (channels > 1))]),
            "scale": [1.0] * has_time + [side or least for side in spacing],
            "translate": [0.0] * has_time + list(volume.origin[::-1]),
            "units": ["pixel"] * has_time + [unit] * 3,
            "axis_labels": list("tzyx"[not has_time :]),
            "metadata": {"voxmill": replace(own, data=None)},
            "multiscale": len(levels) > 1,
        }
        data = [level[before] for level in levels]
        is_labels = volume.labels and np.dtype(volume.dtype).kind in "iu"
        if not is_labels:
            options["colormap"] = _colour_of(volume, c, channels)
            options["blending"] = "additive" if channels > 1 else "translucent"
        layers.append(
            (data if len(data) > 1 else data[0], options, "labels" if is_labels else "image")
        )
    return layers


def _colour_of(volume: Volume, c: int, channels: int) -> str:
    own = volume.channel_colours
    # One colour for several channels is only some program's default.
    if own and (colour := own[c]) and (channels == 1 or len(set(own)) > 1):
        return "gray" if colour == "#FFFFFF" else colour
    return _COLOURS[c % len(_COLOURS)] if channels > 1 else "gray"
