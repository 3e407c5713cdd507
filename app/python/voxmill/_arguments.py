"""Keywords, turned into what the one validator behind every front end reads."""

import math
import numbers
import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from . import _core
from ._arrays import lend_from_host, on_host
from ._errors import UsageError
from ._volume import split

# Comparing a larger array or file at each call would cost more than setting up.
_MOST_COMPARED = 1 << 22


def flag_name(keyword: str) -> str:
    return keyword.rstrip("_").replace("_", "-")


@cache
def _ports(operation: str) -> dict[str, dict[str, Any]]:
    return {
        parameter["name"]: parameter
        for declared in _core.declarations()["operations"]
        for parameter in declared["parameters"]
        if declared["name"] == operation and parameter["kind"] in ("volume", "transform")
    }


def text_of(keyword: str, value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, numbers.Real):
        return repr(float(value)).removesuffix(".0")
    if isinstance(value, Mapping):
        return ",".join(f"{name}={text_of(keyword, part)}" for name, part in value.items())
    if isinstance(value, slice):
        parts = (value.start, value.stop, value.step)
        return ":".join("" if part is None else text_of(keyword, part) for part in parts)
    if isinstance(value, list | tuple | range):
        return ",".join(text_of(keyword, part) for part in value)
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.number)):
        return str(np.dtype(value).name)
    if hasattr(value, "tolist") and len(getattr(value, "shape", ())) <= 1:
        return text_of(keyword, value.tolist())
    raise UsageError(f"{keyword} must be a number, a string or a list of those, not {type(value)}")


def _transform_of(keyword: str, value: Any) -> dict[str, Any]:
    matrix = np.asarray(value, np.float64)
    if matrix.shape != (4, 4) or not np.isfinite(matrix).all() or any(matrix[3] != (0, 0, 0, 1)):
        raise UsageError(
            f"{keyword} must be a file, or a 4 x 4 matrix whose last row is 0, 0, 0, 1"
        )
    return {"rows": matrix[:3, :3].tolist(), "offset": matrix[:3, 3].tolist()}


def _argument_of(keyword: str, value: Any, kind: str | None) -> Any:
    if kind is None or isinstance(value, str | bytes | os.PathLike | numbers.Real):
        return os.fsencode(text_of(keyword, value))
    if kind == "transform":
        return _transform_of(keyword, value)
    array, geometry = split(value)
    return lend_from_host(array), geometry


def arguments_of(keywords: Mapping[str, Any], operation: str = "") -> dict[str, Any]:
    """None stands for a keyword that was left out."""
    arguments: dict[str, Any] = {}
    for keyword, value in keywords.items():
        if value is None:
            continue
        flag = flag_name(keyword)
        port = _ports(operation).get(flag, {})
        if not port.get("list") or not isinstance(value, list | tuple):
            arguments[flag] = _argument_of(keyword, value, port.get("kind"))
        elif value:
            arguments[flag] = [_argument_of(keyword, one, port["kind"]) for one in value]
    return arguments


def _identity_of(keyword: str, value: Any, kind: str | None) -> object:
    if kind is None or isinstance(value, str | bytes | os.PathLike | numbers.Real):
        text = text_of(keyword, value)
        if not isinstance(value, str | bytes | os.PathLike) or not os.path.exists(text):
            return text
        if kind is not None or os.path.isdir(text):
            return text, "the native code reads it again"
        is_small = os.path.isfile(text) and os.path.getsize(text) <= _MOST_COMPARED
        return (text, Path(text).read_bytes()) if is_small and os.access(text, os.R_OK) else None
    if kind == "transform":
        return _transform_of(keyword, value)
    array, geometry = split(value)
    if math.prod(getattr(array, "shape", ())) > _MOST_COMPARED:
        return None
    array = on_host(array)
    return array.dtype, array.shape, array.tobytes(), repr(geometry)


def identity_of(keywords: Mapping[str, Any], operation: str) -> list[object] | None:
    """Equal for keywords that mean the same now as they did then. None if that is dear to tell."""
    parts: list[object] = []
    for keyword, value in keywords.items():
        if value is None:
            continue
        port = _ports(operation).get(flag_name(keyword), {})
        is_list = port.get("list") and isinstance(value, list | tuple)
        values = [
            _identity_of(keyword, one, port.get("kind")) for one in (value if is_list else [value])
        ]
        if any(one is None for one in values):
            return None
        parts.append((keyword, values))
    return parts
