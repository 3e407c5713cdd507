"""Voxels together with where they lie."""

from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import numpy as np

from ._labelled import Labelled, is_labelled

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
    channel_colours
        One such as "#00FF80", or None, for each channel; or none.
    optics
        What is known of `na`, `immersion_index` and `modality` (widefield, confocal, spinning-disk,
        two-photon, light-sheet or brightfield) and, with a number or None for each channel,
        `emission_nm`, `excitation_nm`, `pinhole_airy` and `pinhole_um`.
    labels
        Whether the values number objects, so that a pyramid must not average them.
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
    channel_colours: tuple[str | None, ...] = ()
    optics: dict[str, Any] = field(default_factory=dict)
    labels: bool = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An earlier release's pickle lacks some fields."""
        vars(self).update(vars(Volume(None)) | state)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.data.shape)

    @property
    def dtype(self) -> Any:
        return self.data.dtype

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.data, dtype) if copy else np.asarray(self.data, dtype)

    def __getitem__(self, key: Any) -> "Volume":
        """A part, which stays where it is in the world.

        An axis takes an integer or a slice, and t and c also a list. Axes are known by their place,
        so an integer removes its axis only if none is left before it, and x always stays.
        """
        part = self
        axes = "tczyx"[-len(self.shape) :]
        keys = _one_per_axis(key, len(axes))
        for place, (axis, one) in enumerate(zip(axes, keys, strict=True)):
            part = part._along(place, axis, one)
        leading = next(
            (i for i, one in enumerate(keys[:-1]) if not _is_integer(one)), len(keys) - 1
        )
        return replace(part, data=part.data[(0,) * leading])

    def _along(self, place: int, axis: str, key: Any) -> "Volume":
        every = range(self.shape[place])
        if _is_integer(key):
            key = slice(every[key], every[key] + 1)
        elif not isinstance(key, slice):
            if axis in "zyx" or np.ndim(key) != 1 or np.asarray(key).dtype.kind not in "iu":
                raise IndexError(f"{key!r} cannot index {axis} of a Volume. Index its data instead")
            key = [every[index] for index in key]
        chosen = every[key] if isinstance(key, slice) else key
        part = replace(self, data=self.data[(slice(None),) * place + (key,)])
        if axis == "c":

            def picked(values: Any) -> Any:
                return (
                    tuple(values[c] for c in chosen) if np.ndim(values) and len(values) else values
                )

            part.channel_names = picked(self.channel_names)
            part.channel_colours = picked(self.channel_colours)
            part.optics = {key: picked(value) for key, value in self.optics.items()}
            part.vector_field = self.vector_field and list(chosen) == [0, 1, 2]
        elif axis == "t":
            steps = set(np.diff(chosen).tolist()) or {1}
            even = self.seconds_per_time_point and len(steps) == 1 and min(steps) > 0
            part.seconds_per_time_point = (
                (self.seconds_per_time_point or 0) * min(steps) if even else None
            )
        elif isinstance(chosen, range) and chosen:
            part._move("zyx".index(axis), chosen.start, chosen.step)
        return part

    def _move(self, axis: int, start: int, step: int) -> None:
        spacing = list(self.spacing or (None, None, None))
        size = spacing[axis] or min((side for side in spacing if side), default=1.0)
        directions = np.array(self.directions or np.eye(3)[::-1], float)
        x, y, z = (self.origin + start * size * directions[axis]).tolist()
        self.origin = (x, y, z)
        if spacing[axis]:
            spacing[axis] = size * abs(step)
            self.spacing = (spacing[0], spacing[1], spacing[2])
        if step < 0:
            directions[axis] = 0 - directions[axis]
            along_z, along_y, along_x = map(tuple, directions.tolist())
            self.directions = (along_z, along_y, along_x)

    def _repr_png_(self) -> bytes | None:
        from ._pictures import preview

        return preview(self)

    def __repr__(self) -> str:
        return (
            f"Volume(shape={self.shape}, dtype={self.dtype}, spacing={self.spacing}, "
            f"unit={self.unit!r})"
        )


def _is_integer(key: Any) -> bool:
    return isinstance(key, int | np.integer) and not isinstance(key, bool)


def _one_per_axis(key: Any, count: int) -> list[Any]:
    keys = list(key) if isinstance(key, tuple) else [key]
    dots = next((i for i, one in enumerate(keys) if one is Ellipsis), len(keys))
    before, after = keys[:dots], keys[dots + 1 :]
    if len(before) + len(after) > count:
        raise IndexError(f"too many indices for a Volume with {count} axes")
    return before + [slice(None)] * (count - len(before) - len(after)) + after


def split(volume: Any) -> tuple[Any, dict[str, Any] | None]:
    """The array, and the geometry if there is any."""
    if hasattr(volume, "as_volume"):
        volume = volume.as_volume()
    if is_labelled(volume):
        labelled = Labelled(volume)
        return labelled.data(), vars(Volume(None, channel_names=labelled.channel_names()))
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
