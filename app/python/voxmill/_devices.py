"""The GPUs and the CPU."""

from typing import NamedTuple

from . import _core


class Device(NamedTuple):
    """`id` is what the keyword `device` takes, and `memory` is in bytes."""

    id: str
    name: str
    memory: int


def devices() -> list[Device]:
    """List the usable GPUs, and then the CPU."""
    return [Device(*found) for found in _core.devices()]


# Opening a GPU's stream and loading its kernels takes longer than most operations. One that is
# idle holds no volume.
_idle: dict[str, list[_core.Device]] = {}


def take(name: str) -> _core.Device:
    try:
        return _idle.setdefault(name, []).pop()
    except IndexError:
        return _core.Device.open(name)


def put_back(name: str, device: _core.Device) -> None:
    _idle[name].append(device)
