"""Recipes, on arrays and on batches of files."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any

from . import _core
from ._arguments import arguments_of
from ._errors import BatchError, Error, UsageError
from ._files import PathLike
from ._prepared import Operation
from ._program import run_program


def run(
    recipe: PathLike, source: Any, /, *, output_dir: PathLike | None = None, **keywords: Any
) -> Any:
    """Run the steps of a recipe on a volume, or on files.

    >>> sharp = voxmill.run("recipe.toml", stack)
    >>> report = voxmill.run("recipe.toml", Path("stacks").glob("*.tif"), output_dir="results")

    Parameters
    ----------
    recipe
        The TOML file.
    source
        An array or a Volume; or, with `output_dir`, a path or several.
    output_dir
        The folder for the results. Running again skips those that are finished.
    **keywords
        For a volume, those that every operation has. For files, the flags of `voxmill run`.

    Returns
    -------
    For a volume, the result, as an operation gives it. For files, the report as a dict. If a file
    fails, the rest go on, and then BatchError is raised.
    """
    is_path = isinstance(source, str | os.PathLike)
    if output_dir is not None:
        return _run_batch(recipe, [source] if is_path else list(source), output_dir, keywords)
    if is_path:
        raise UsageError("files need an output_dir. For a result in memory, pass voxmill.read(...)")
    call = {key: keywords.pop(key, None) for key in ("out", "dtype", "callback")}
    device = keywords.pop("device", None)
    job = _core.Job.of_recipe(os.fsencode(recipe), arguments_of(keywords))
    with Operation(job, device) as operation:
        return operation(source, **call)


# From the report's way of writing a name that is not UTF-8 to Python's.
_SURROGATES = {0xF0000 + byte: 0xDC00 + byte for byte in range(128, 256)}


def _with_own_names(item: dict[str, Any]) -> dict[str, Any]:
    for key in item.keys() & {"input", "output"}:
        item[key] = item[key].translate(_SURROGATES)
    if "saved" in item:
        item["saved"] = [name.translate(_SURROGATES) for name in item["saved"]]
    return item


def _run_batch(
    recipe: PathLike, inputs: list[Any], output_dir: PathLike, keywords: dict[str, Any]
) -> dict[str, Any] | None:
    if not all(isinstance(path, str | os.PathLike) for path in inputs):
        raise UsageError("with output_dir, the inputs must be paths")
    if "report" in keywords:
        raise UsageError("the report is returned, and not written. Leave out report")
    with tempfile.TemporaryDirectory(prefix="voxmill-") as folder:
        path = Path(folder, "report.json")
        flags = {**keywords, "output_dir": output_dir, "report": path}
        errors = run_program("run", flags, [recipe, *inputs])
        report: dict[str, Any] | None = None
        if path.exists():
            report = json.loads(path.read_bytes(), object_hook=_with_own_names)
    if not errors:
        return report
    if report is None:
        raise Error(errors)
    failure = BatchError(errors)
    failure.report = report
    raise failure
