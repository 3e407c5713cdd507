"""Operations on arrays."""

import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _core, _devices, _kept
from ._arguments import arguments_of
from ._errors import UsageError
from ._labelled import Labelled, is_labelled
from ._volume import Volume, adopt, split, with_axes

Out = TypeVar("Out")
NO_INPUT = object()


class Iteration:
    """What a callback is told after each step.

    Attributes
    ----------
    number
        Counted from 1, for each time point and channel.
    time_point, channel
        Counted from 0.
    """

    def __init__(self, step: _core.Step, number: int, time_point: int, channel: int) -> None:
        self._step = step
        self.number = number
        self.time_point = time_point
        self.channel = channel

    @property
    def misfit(self) -> float | None:
        """How far a deconvolution is from explaining the data; None for other operations."""
        return self._step.misfit()

    @property
    def plots(self) -> dict[str, float]:
        """The values of a rule's `plot` lines at this step."""
        return self._step.plots()

    def result(self) -> NDArray[np.float32]:
        """Copy this iterate to the host."""
        data: NDArray[np.float32] = adopt(self._step.result()).data
        return data

    def stop(self) -> None:
        """Make this iterate the result for its time point and channel."""
        self._step.stop()


Callback = Callable[[Iteration], object]


def _as_arrays(value: Any) -> Any:
    """A table as a dict of columns; a transform as 4 x 4 matrices, or a Volume of displacements."""
    if isinstance(value, dict):
        return {
            name: np.frombuffer(*cells) if isinstance(cells, tuple) else np.array(cells)
            for name, cells in value.items()
        }
    if isinstance(value, tuple):
        return adopt(value)
    matrices = np.array([np.r_[np.c_[rows, offset], [[0, 0, 0, 1]]] for rows, offset in value])
    return matrices[0] if len(matrices) == 1 else matrices


class Operation:
    """What `prepare` returns: an operation with its parameters, to be called on volumes.

    It keeps its plans and device memory for as long as the inputs have one shape. Calls from
    several threads take turns. `close`, or the end of a `with` block, frees the memory early.
    """

    def __init__(self, job: _core.Job, device: str | None) -> None:
        self._job = job
        self._wanted = device
        self._turn = threading.RLock()
        self._busy = False
        self._open: tuple[str, _core.Device, _core.Prepared] | None = None

    @overload
    def __call__(self, volume: Any, /, *, out: Out, callback: Callback | None = None) -> Out: ...
    @overload
    def __call__(
        self,
        volume: Any = ...,
        /,
        *,
        dtype: Any = None,
        callback: Callback | None = None,
        outputs: Sequence[str] = (),
    ) -> Any: ...
    def __call__(
        self,
        volume: Any = NO_INPUT,
        /,
        *,
        out: Any = None,
        dtype: Any = None,
        callback: Callback | None = None,
        outputs: Sequence[str] = (),
    ) -> Any:
        """Run it. The keywords and the result are those of the operation's function.

        With the names of further `outputs`, such as "transform", it returns those after the result.
        """
        with self._turn:
            self._refuse_if_busy()
            self._busy = True
            try:
                result = self._run(volume, out, dtype, callback)
                further = [_as_arrays(self._prepared().value(name)) for name in outputs]
                return (result, *further) if further else result
            finally:
                self._busy = False

    def close(self) -> None:
        """Free its device memory. A later call takes it again."""
        with self._turn:
            self._refuse_if_busy()
            self._release()

    def __enter__(self) -> "Operation":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError("a prepared operation belongs to one process. Prepare it in each worker")

    def _refuse_if_busy(self) -> None:
        if self._busy:
            raise UsageError("an operation cannot be used from its own callback")

    def _release(self) -> None:
        if self._open is not None:
            name, device = self._open[:2]
            self._open[2].close()
            self._open = None
            _devices.put_back(name, device)

    def _prepared(self) -> _core.Prepared:
        assert self._open is not None
        return self._open[2]

    def _opened(self, gpu: int | None) -> tuple[str, _core.Device, _core.Prepared]:
        name = "cpu" if self._job.on_host else self._wanted or "auto"
        if gpu is not None and name == "cpu":
            raise UsageError('an array is on a GPU. Move it to the host, or leave out device="cpu"')
        if gpu is not None and name in ("auto", "cuda"):
            name = f"cuda:{gpu}"
        _devices.check_usable(name)
        if self._open is None or self._open[0] != name:
            self._release()
            device = _devices.take(name)
            self._open = (name, device, _core.Prepared(device, self._job))
        return self._open

    def _run(self, volume: Any, out: Any, dtype: Any, callback: Callback | None) -> Any:
        source, geometry = split(volume)
        target, _ = split(out)
        if geometry is not None and is_labelled(volume):
            # It shows whether the steps leave the time points as they are.
            geometry["seconds_per_time_point"] = 1.0
        if self._job.on_host and volume is not NO_INPUT:
            source = _arrays.on_host(source)
        source_gpu, target_gpu = _arrays.gpu_of(source), _arrays.gpu_of(target)
        _, device, prepared = self._opened(target_gpu if source_gpu is None else source_gpu)
        lent = None
        if source_gpu is not None:
            lent = _arrays.lend_from_gpu(source, source_gpu, device.stream)
        elif volume is not NO_INPUT:
            lent = _arrays.lend_from_host(source)
        watcher = callback and (lambda *step: callback(Iteration(*step)))
        sides, result_geometry, usual_type = prepared.begin(lent, geometry, watcher)
        if sides is None:
            if out is not None or dtype is not None:
                raise UsageError("the result is not a volume, so it takes neither out nor dtype")
            return _as_arrays(prepared.value(""))

        result = target
        if target is None:
            name = usual_type if dtype is None else _arrays.type_name(dtype)
            axes = lent.axes if lent and (is_labelled(volume) or not self._job.on_host) else 3
            shape = with_axes(sides, axes)
            result = _kept.with_room(lambda: _arrays.empty_beside(source, shape, name))
        elif dtype is not None and _arrays.type_name(dtype) != _arrays.type_name(target.dtype):
            raise UsageError(f"dtype is {dtype}, and out is {target.dtype}. Leave out dtype")
        elif isinstance(target, np.ndarray) and _arrays.is_exotic(target.dtype):
            result = np.empty(target.shape, _arrays.plain_type(target.dtype))

        result_gpu = target_gpu if result is target else _arrays.gpu_of(result)
        shares_stream = source_gpu is not None and type(result) is type(source)
        stream = None if shares_stream else device.stream
        prepared.write(_arrays.lend_output(result, result_gpu, stream))

        if out is None and result_geometry is not None and is_labelled(volume):
            return Labelled(volume).wrap(result, result_geometry, sides)
        if out is None:
            return result if result_geometry is None else Volume(result, **result_geometry)
        if result is not target:
            target[...] = result
        if isinstance(out, Volume) and result_geometry is not None:
            vars(out).update(vars(Volume(target, **result_geometry)))
        return out


def prepare(operation: str | Callable[..., Any], /, **keywords: Any) -> Operation:
    """Check an operation's parameters once, and keep its plans for many calls.

    >>> blur = voxmill.prepare(voxmill.convolve, kernel=kernel, boundary="wrap")
    >>> for stack in stacks:
    ...     blur(stack, out=stack)

    Parameters
    ----------
    operation
        An operation's function, or its name.
    **keywords
        Those of that function, apart from `out`, `dtype` and `callback`, which each call takes.
    """
    name = (operation if isinstance(operation, str) else operation.__name__).replace("_", "-")
    device = keywords.pop("device", None)
    return Operation(_core.Job.of_operation(name, arguments_of(keywords, name)), device)
