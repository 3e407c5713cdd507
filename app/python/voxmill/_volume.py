"""Voxels together with where they lie."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

Vector = tuple[float, float, float]


@dataclass(eq=False, repr=False)
class Volume:
    """An array with its geometry, which operations use and pass on to their results.

    Attributes
    ----------
    data
        The voxels, with the last of the axes t, c, z, y, x.
    spacing
        The voxel's size along z, y and x. None stands for what is not known.
    unit
        That of `spacing` and `origin`, such as "um" or "mm".
    origin
        The world's x, y and z at the centre of the first voxel. For patients these point left,
        posterior and superior.
    directions
        The unit vectors in the world along which z, y and x run; None for the world's own axes.
    channel_names
        One for each channel, or none.
    vector_field
        Whether the three channels are the x, y and z components of a vector.
    seconds_per_time_point
        None if it is not known.
    """

    data: Any
    _: KW_ONLY
    spacing: tuple[float | None, float | None, float | None] | None = None
    unit: str = ""
    origin: Vector = (0.0, 0.0, 0.0)
    directions: tuple[Vector, Vector, Vector] | None = None
    channel_names: tuple[str, ...] = ()
    vector_field: bool = False
    seconds_per_time_point: float | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.data.shape)

    @property
    def dtype(self) -> Any:
        return self.data.dtype

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.data, dtype) if copy else np.asarray(self.data, dtype)

    def __repr__(self) -> str:
        return (
            f"Volume(shape={self.shape}, dtype={self.dtype}, spacing={self.spacing}, "
            f"unit={self.unit!r})"
        )


def split(volume: Any) -> tuple[Any, dict[str, Any] | None]:
    """The array, and the geometry if there is any."""
    return (volume.data, vars(volume)) if isinstance(volume, Volume) else (volume, None)


def with_axes(sides: tuple[int, ...], at_least: int) -> tuple[int, ...]:
    """Drops leading sides of 1 as far as that leaves enough axes."""
    while len(sides) > at_least and sides[0] == 1:
        sides = sides[1:]
    return sides


def adopt(made: tuple[Any, str, tuple[int, ...], dict[str, Any]]) -> Volume:
    """From what the native code returns."""
    raw, dtype, sides, geometry = made
    return Volume(raw.view(dtype).reshape(with_axes(sides, 3)), **geometry)
