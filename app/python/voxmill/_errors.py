"""Errors, warnings and notices, worded for Python."""

import inspect
import logging
import re
import warnings
from typing import Any


class Error(RuntimeError):
    """A job that failed. The message names the cause and, where there is one, the way out."""


class UsageError(Error, ValueError):
    """A call that is wrong as written, such as one with a value out of range."""


class OutOfMemoryError(Error, MemoryError):
    """The job does not fit, even in tiles."""


class BatchError(Error):
    """Some files of a batch failed. `report` says what became of each."""

    report: dict[str, Any]


class VoxmillWarning(UserWarning):
    """The result may not be what was wanted."""


# What is in quotes is a path, a value or a shell command, and stays as it is.
_QUOTED_OR_FLAG = re.compile(
    r"(?<!\w)'[^']*'|(?<![\w-])--(?P<flag>[a-z][a-z0-9-]*)"
    r"(?: (?P<value>cpu|cuda:\d+|exact|independent|separable|perona-malik)\b"
    r"| (?P<any>[A-Z]{4,})\b)?"
)


def in_keywords(message: str) -> str:
    """Turns the flags in a message into keywords."""

    def reword(match: re.Match[str]) -> str:
        if match["flag"] is None:
            return match[0]
        keyword = match["flag"].replace("-", "_")
        if match["value"]:
            return f'{keyword}="{match["value"]}"'
        return f"{keyword}={match['any']}" if match["any"] else keyword

    return _QUOTED_OR_FLAG.sub(reword, message)


def report(message: str, is_warning: bool) -> None:
    if not is_warning:
        logging.getLogger("voxmill").info("%s", in_keywords(message))
        return
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(in_keywords(message), VoxmillWarning, stacklevel=level)
