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
from ._arrays import gpu_of, lend_from_gpu, lend_from_host, on_host
from ._errors import UsageError
from ._volume import Volume, split

# Comparing a larger array or file at each call would cost more than setting up.
_MOST_COMPARED = 1 << 22


def flag_name(keyword: str) -> str:
    return keyword.rstrip("_").replace("_", "-")


@cache
def _ports(operation: str) -> dict[str, dict[str, Any]]:
    declared = _core.declarations()
    everyones = {one["name"]: one["parameters"] for one in declared["operations"]}
    return {
        parameter["name"]: parameter
        for parameter in (everyones | {"render": declared["render"]}).get(operation, [])
        if parameter["kind"] in ("volume", "transform")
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
    if isinstance(value, Volume):
        array, geometry = split(value)
        return {"matrices": [], "field": (lend_from_host(array), geometry)}
    matrices = np.array(value, np.float64, ndmin=3)
    is_affine = matrices.shape[1:] == (4, 4) and (matrices[:, 3] == (0, 0, 0, 1)).all()
    if not is_affine or not np.isfinite(matrices).all() or len(matrices) == 0:
        raise UsageError(
            f"{keyword} must be a file, a Volume of displacements, or a 4 x 4 matrix whose last "
            "row is 0, 0, 0, 1"
        )
    parts = [(matrix[:3, :3].tolist(), matrix[:3, 3].tolist()) for matrix in matrices]
    return {"matrices": parts, "field": None}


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


def loans_of(keywords: dict[str, Any], operation: str, first: Any) -> dict[str, Any]:
    """Takes out the large inputs that lie where the first does, and so need no copy."""
    loans = {}
    for keyword, value in list(keywords.items()):
        port = _ports(operation).get(flag_name(keyword), {})
        if not port.get("by_parts") or port["list"]:
            continue
        array, geometry = split(value)
        if (
            type(array) is not type(first)
            or math.prod(getattr(array, "shape", ())) <= _MOST_COMPARED
        ):
            continue
        if (gpu := gpu_of(array)) == gpu_of(first):
            lent = lend_from_host(array) if gpu is None else lend_from_gpu(array, gpu, None)
            loans[flag_name(keyword)] = lent, geometry
            del keywords[keyword]
    return loans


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
        return None if isinstance(value, Volume) else _transform_of(keyword, value)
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
