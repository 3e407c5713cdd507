"""The body of every operation's function."""

from typing import Any

from . import _core, _kept
from ._arguments import arguments_of, identity_of, loans_of
from ._errors import Error
from ._prepared import NO_INPUT, Operation
from ._volume import split


def _key_of(name: str, device: Any, volume: Any, keywords: dict[str, Any]) -> object:
    """All that setting a call up depends on; None if that cannot be told cheaply."""
    settings = identity_of(keywords, name)
    array, geometry = split(volume)
    if settings is None or (volume is not NO_INPUT and not hasattr(array, "shape")):
        return None
    layout = getattr(array, "shape", None), getattr(array, "dtype", None)
    return name, device, type(array), layout, geometry and repr(geometry), settings


def _resumed(key: object) -> _kept.Entry | None:
    entry = _kept.take(key)
    serves = False
    try:
        serves = entry is not None and entry.operation._prepared().resume()
    except Error:
        pass  # setting it up anew reports the file in the usual words
    finally:
        if entry is not None and not serves:
            entry.operation.close()
    return entry if serves else None


def apply(name: str, keywords: dict[str, Any]) -> Any:
    volume = keywords.pop("volume", NO_INPUT)
    call = {key: keywords.pop(key, None) for key in ("out", "dtype", "callback")}
    device = keywords.pop("device", None)
    returns = [key for key in keywords if key.startswith("return_")]
    outputs = [key.removeprefix("return_") for key in returns if keywords.pop(key)]
    name = name.replace("_", "-")
    key = _key_of(name, device, volume, keywords)
    entry = _resumed(key)
    if entry is None:
        loans = loans_of(keywords, name, split(volume)[0]) if call["out"] is None else {}
        job = _core.Job.of_plain_call(name, arguments_of(keywords, name), loans)
        operation = Operation(job, device)
    else:
        operation = entry.operation
    share = None
    try:
        result = operation(volume, outputs=outputs, **call)
        if key is not None:
            share = entry.share if entry else operation._prepared().cost_of_keeping()
        return result
    finally:
        if share is None or share > _kept.LARGEST_SHARE:
            operation.close()
        else:
            _kept.put(_kept.Entry(key, operation, share))
