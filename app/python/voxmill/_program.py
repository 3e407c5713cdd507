"""Runs the command-line program that comes with the package."""

import os
import signal
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ._arguments import flag_name, text_of
from ._errors import Error, UsageError, in_keywords, report
from ._kept import release_memory

PROGRAM = Path(__file__).parent / "bin" / "voxmill"
WRONG_CALL = 2


def run_program(command: str, keywords: Mapping[str, Any], operands: list[Any]) -> str:
    """Passes on its messages, and returns those about errors, if it failed."""
    words = [
        f"--{flag_name(key)}" + ("" if value is True else f"={text_of(key, value)}")
        for key, value in keywords.items()
        if value is not None and value is not False
    ]
    # A path that begins with a dash must not be taken for a flag.
    paths = [os.fsdecode(operand) for operand in operands]
    words += [f"./{path}" if path.startswith("-") else path for path in paths]
    release_memory()
    with subprocess.Popen(
        [PROGRAM, command, *words],
        stderr=subprocess.PIPE,
        errors="surrogateescape",
    ) as process:
        try:
            _, said = process.communicate()
        except BaseException:
            process.send_signal(signal.SIGINT)
            process.communicate()
            raise
    errors = []
    for line in said.splitlines():
        text = line.removeprefix("voxmill: ")
        if text.startswith("error: "):
            errors.append(in_keywords(text.removeprefix("error: ")))
        elif not text.startswith("See 'voxmill"):
            report(text.removeprefix("warning: "), text.startswith("warning: "))
    if process.returncode == WRONG_CALL:
        raise UsageError("\n".join(errors))
    if process.returncode != 0 and not errors:
        raise Error(f"voxmill {command} ended with status {process.returncode}. {said}")
    return "\n".join(errors)
