"""A file as an array that reads only what is indexed."""

import itertools
import os
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from . import _core
from ._arguments import arguments_of
from ._arrays import lend_output
from ._files import PathLike, check_exists, is_url
from ._volume import Volume, with_axes


def open(path: PathLike, /, **keywords: Any) -> "LazyArray":
    """Open a file, a folder or a Zarr's URL, without reading its voxels.

    >>> cells = voxmill.open("cells.czi", series=0)
    >>> plane = cells[0, 5]
    >>> dask.array.from_array(cells).max(axis=1).compute()

    The keywords are those of `read`. `from voxmill import *` leaves this function out, since it
    would hide Python's own.
    """
    check_exists(path)
    return LazyArray(path if is_url(path) else os.path.abspath(path), keywords)


class LazyArray(NDArrayOperatorsMixin):
    """What `open` returns. Indexing it as a NumPy array reads that part, and gives a NumPy array.

    Dask and xarray keep it lazy. Any other use, such as an operation, reads all of it.

    Attributes
    ----------
    dims
        A letter for each axis: the last of t, c, z, y, x.
    chunk_shape
        What the file decodes as one.
    levels
        How many resolutions `pyramid_level` can choose among.
    """

    def __init__(self, path: PathLike, keywords: dict[str, Any]) -> None:
        self._call = (path, keywords)
        self._files: dict[int, _core.File] = {}
        header = self._file().header()
        self._geometry = header["geometry"]
        self.shape = with_axes(header["sides"], 3)
        self.ndim = len(self.shape)
        self.size = int(np.prod(self.shape))
        self.dtype = np.dtype(header["dtype"])
        self.dims = tuple("tczyx"[-self.ndim :])
        self.chunk_shape = tuple(map(min, header["chunk"][-self.ndim :], self.shape))
        self.levels: int = header["levels"]

    def as_volume(self) -> Volume:
        """Itself with its geometry and optics. A part of that Volume stays where it is."""
        return Volume(self, **self._geometry)

    def _file(self) -> _core.File:
        """A forked child must not share its parent's locks and connections."""
        if os.getpid() not in self._files:
            path, keywords = self._call
            self._files[os.getpid()] = _core.File(os.fsencode(path), arguments_of(keywords))
        return self._files[os.getpid()]

    def __getitem__(self, key: Any) -> Any:
        wanted: list[Any] = []
        within: list[Any] = []
        for one in _spelt_out(key, self.ndim):
            if one is None or one is Ellipsis:
                within.append(one)
                continue
            axis = len(wanted)
            # Rows and columns are too close together to be worth skipping.
            positions, index = _narrowed(one, self.shape[axis], skips=axis < self.ndim - 2)
            wanted.append(positions)
            within.append(index)
        box = np.empty([len(positions) for positions in wanted], self.dtype)
        for runs in itertools.product(*map(_runs, wanted)) if box.size else ():
            start = [0] * (5 - self.ndim) + [first for first, _ in runs]
            part = box[tuple(place for _, place in runs)]
            self._file().read(start, lend_output(part, None, None))
        return box[tuple(within)]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if copy is False:
            raise ValueError("a file's voxels cannot be had without a copy")
        return np.asarray(self[...], dtype)

    def astype(self, dtype: Any, **options: Any) -> Any:
        return self[...].astype(dtype, **options)

    def transpose(self, *axes: Any) -> Any:
        return self[...].transpose(*axes)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        if any(isinstance(target, LazyArray) for target in keywords.get("out", ())):
            return NotImplemented
        return getattr(ufunc, method)(*_loaded(inputs), **keywords)

    def __array_function__(self, function: Any, types: Any, inputs: Any, keywords: Any) -> Any:
        if function in (np.shape, np.ndim, np.size, np.result_type, np.iscomplexobj):
            blank = np.broadcast_to(np.zeros((), self.dtype), self.shape)
            return function(*(blank if one is self else one for one in inputs), **keywords)
        return function(*_loaded(inputs), **{key: _loaded(one) for key, one in keywords.items()})

    def __len__(self) -> int:
        return self.shape[0]

    def __reduce__(self) -> Any:
        return LazyArray, self._call

    def __dask_tokenize__(self) -> Any:
        path = self._call[0]
        return repr(self._call), None if is_url(path) else os.stat(path).st_mtime_ns

    def __repr__(self) -> str:
        return f"LazyArray({os.fspath(self._call[0])!r}, shape={self.shape}, dtype={self.dtype})"


def _loaded(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_loaded, value))
    return value[...] if isinstance(value, LazyArray) else value


def _spelt_out(key: Any, count: int) -> list[Any]:
    """With an index for each axis. An Ellipsis stays, since NumPy's results depend on it."""
    keys: list[Any] = []
    for one in key if isinstance(key, tuple) else [key]:
        is_mask = not isinstance(one, slice) and np.ndim(one) > 0 and np.asarray(one).dtype == bool
        keys += np.nonzero(one) if is_mask else [one]
    left = count - sum(one is not None and one is not Ellipsis for one in keys)
    if left < 0:
        raise IndexError(f"too many indices for an array with {count} axes")
    dots = next((i for i, one in enumerate(keys) if one is Ellipsis), len(keys))
    return keys[:dots] + [slice(None)] * left + keys[dots:]


def _narrowed(key: Any, length: int, skips: bool) -> tuple[Any, Any]:
    """The ascending positions to read, and the index that picks from those what the key does."""
    if isinstance(key, slice):
        chosen = range(length)[key]
        ascending = chosen if chosen.step > 0 else chosen[::-1]
        if skips or not chosen:
            return ascending, slice(None, None, 1 if chosen.step > 0 else -1)
        return range(ascending[0], ascending[-1] + 1), slice(None, None, chosen.step)
    index = np.asarray(key)
    if index.size == 0:
        return range(0), index.astype(int)
    if index.dtype.kind not in "iu" or index.min() < -length or index.max() >= length:
        raise IndexError(f"{key!r} cannot index an axis of length {length}")
    index = index.astype(int) % length
    positions = np.unique(index) if skips else np.arange(index.min(), index.max() + 1)
    return positions, np.searchsorted(positions, index)


def _runs(positions: Any) -> list[tuple[int, slice]]:
    """The first of each run of neighbours, and its place among the positions."""
    ends = [0, *(np.flatnonzero(np.diff(positions) > 1) + 1), len(positions)]
    return [(int(positions[a]), slice(a, b)) for a, b in itertools.pairwise(ends)]
