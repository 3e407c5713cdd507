"""Keywords, turned into what the one validator behind every front end reads."""

import numbers
import os
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from . import _core
from ._arrays import lend_from_host
from ._errors import UsageError
from ._volume import split


def flag_name(keyword: str) -> str:
    return keyword.rstrip("_").replace("_", "-")


@cache
def _volume_flags(operation: str) -> set[str]:
    return {
        parameter["name"]
        for declared in _core.declarations()["operations"]
        for parameter in declared["parameters"]
        if declared["name"] == operation and parameter["kind"] == "volume"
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
    if isinstance(value, list | tuple):
        return ",".join(text_of(keyword, part) for part in value)
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.number)):
        return str(np.dtype(value).name)
    if hasattr(value, "tolist") and len(getattr(value, "shape", ())) <= 1:
        return text_of(keyword, value.tolist())
    raise UsageError(f"{keyword} must be a number, a string or a list of those, not {type(value)}")


def arguments_of(keywords: Mapping[str, Any], operation: str = "") -> dict[str, Any]:
    """None stands for a keyword that was left out."""
    arguments: dict[str, Any] = {}
    for keyword, value in keywords.items():
        if value is None:
            continue
        flag = flag_name(keyword)
        is_text = isinstance(value, str | bytes | os.PathLike | numbers.Real)
        if flag in _volume_flags(operation) and not is_text:
            array, geometry = split(value)
            arguments[flag] = (lend_from_host(array), geometry)
        else:
            arguments[flag] = os.fsencode(text_of(keyword, value))
    return arguments
