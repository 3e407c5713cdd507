"""xarray's DataArray, whose dims say what each axis is. xarray is never imported."""

import sys
from typing import Any

import numpy as np

from ._errors import UsageError

_AXES = "tczyx"
_SPELLINGS = {"time": "t", "channel": "c", "channels": "c", "ch": "c"} | {a: a for a in _AXES}


def is_labelled(array: Any) -> bool:
    return isinstance(array, getattr(sys.modules.get("xarray"), "DataArray", ()))


class Labelled:
    """A DataArray as five axes in Voxmill's order, and the way back from a result."""

    def __init__(self, array: Any) -> None:
        self._array = array
        named = [_SPELLINGS.get(str(dim).lower()) for dim in array.dims]
        known = [axis for axis in named if axis]
        if len(set(known)) < len(known) or len(named) > len(_AXES):
            raise UsageError(
                f"the dims {array.dims} must each be one of t, c, z, y, x. Rename them"
            )
        # The others are the fastest axes that are left, as those of a plain array are.
        free = [axis for axis in _AXES if axis not in known]
        others = iter(free[len(free) - named.count(None) :])
        self._dims = {
            axis or next(others): dim for axis, dim in zip(named, array.dims, strict=True)
        }

    def data(self) -> Any:
        ordered = self._array.transpose(*(self._dims[a] for a in _AXES if a in self._dims))
        return ordered.data[tuple(slice(None) if a in self._dims else None for a in _AXES)]

    def _channel_labels(self) -> list[Any]:
        dim = self._dims.get("c")
        return list(self._array[dim].values) if dim in self._array.coords else []

    def channel_names(self) -> tuple[str, ...]:
        return tuple(str(label) for label in self._channel_labels())

    def wrap(self, data: Any, fields: dict[str, Any], sides: tuple[int, ...]) -> Any:
        """From a result with five axes. Coordinates stay on the axes that it left as they were."""
        added = {
            a: a for a, side in zip(_AXES, sides, strict=True) if side > 1 and a not in self._dims
        }
        dims = added | self._dims
        result = type(self._array)(
            data[tuple(slice(None) if a in dims else 0 for a in _AXES)],
            dims=[dims[a] for a in _AXES if a in dims],
            name=self._array.name,
            attrs=self._array.attrs,
        ).transpose(*dims.values())

        in_place = {"t": fields["seconds_per_time_point"] == 1}
        for axis, start in zip("xyz", fields["origin"], strict=True):
            in_place[axis] = start == 0 and "directions" not in fields
        names = fields["channel_names"]
        in_place["c"] = names == self.channel_names()
        kept = {
            dim
            for axis, dim in self._dims.items()
            if in_place[axis] and result.sizes[dim] == self._array.sizes[dim]
        }
        coords = {name: one for name, one in self._array.coords.items() if set(one.dims) <= kept}
        if names and "c" in dims and dims["c"] not in kept:
            labels = {str(label): label for label in self._channel_labels()}
            coords[dims["c"]] = np.array([labels.get(name, name) for name in names])
        return result.assign_coords(coords)
