"""The GPUs and the CPU."""

import os
from typing import NamedTuple

from . import _core
from ._errors import Error


class Device(NamedTuple):
    """`id` is what the keyword `device` takes, and `memory` is in bytes."""

    id: str
    name: str
    memory: int


class _Process:
    """Opening a GPU is slow, so idle devices are kept. They hold no volume."""

    def __init__(self, parent: "_Process | None" = None) -> None:
        self.idle: dict[str, list[_core.Device]] = {}
        self.uses_cuda = False
        self.has_lost_cuda: bool = parent is not None and (parent.uses_cuda or parent.has_lost_cuda)


# A forked child must not close its parent's.
_processes = [_Process()]
os.register_at_fork(after_in_child=lambda: _processes.append(_Process(_processes[-1])))


def devices() -> list[Device]:
    """List the usable GPUs, and then the CPU."""
    found = [Device(*one) for one in _core.devices()]
    _processes[-1].uses_cuda |= len(found) > 1
    return [one for one in found if one.id == "cpu" or not _processes[-1].has_lost_cuda]


def check_usable(name: str) -> None:
    if name != "cpu" and _processes[-1].has_lost_cuda:
        raise Error(
            "CUDA does not work in a process that was forked from one that had used it. Start "
            'workers with multiprocessing.get_context("spawn"), or pass device="cpu"'
        )


def take(name: str) -> _core.Device:
    process = _processes[-1]
    try:
        return process.idle.setdefault(name, []).pop()
    except IndexError:
        device = _core.Device.open(name)
    process.uses_cuda |= device.stream != 0
    return device


def put_back(name: str, device: _core.Device) -> None:
    _processes[-1].idle.setdefault(name, []).append(device)
