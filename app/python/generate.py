"""Writes what follows from the operations' declarations, which the built module gives.

generate.py PACKAGE              the Python functions and their stubs, into that folder
generate.py PACKAGE --reference  docs/reference.md, to standard output
"""

import importlib.util
import keyword
import re
import sys
import textwrap
from pathlib import Path
from typing import Any, NamedTuple

Declared = dict[str, Any]

ANNOTATIONS = {
    "flag": "bool",
    "integer": "int",
    "real": "float",
    "text": "str | float | Sequence[float | str]",
    "counts": "int | Sequence[int] | str",
    "lengths": "float | str | Sequence[float | str]",
    "volume": "Any",
    "transform": "Any",
    "assignments": "Mapping[str, float] | str",
}
# Flags are false unless they are set, apart from this one.
TRUE_FLAGS = {"check-finite"}


class Keyword(NamedTuple):
    name: str
    annotation: str
    default: str | None
    help: str

    def written(self) -> str:
        return f"{self.name}: {self.annotation}" + (f" = {self.default}" if self.default else "")


OUT = Keyword("out", "None", "None", "An array to fill and return, in any layout. It may be volume")
CALL_KEYWORDS = [
    Keyword(
        "dtype",
        "Any",
        "None",
        "The result's type; integers are rounded (default: float32; labels keep theirs)",
    ),
    Keyword(
        "device",
        "str | None",
        "None",
        "auto, cpu, cuda or cuda:N (default: the array's GPU, or auto)",
    ),
    Keyword("callback", "Callback | None", "None", "Called with an Iteration after each step"),
]
VOLUME = (
    "A Volume, a DataArray, or an array of any real type and layout, with the last of the axes "
    "t, c, z, y, x"
)
SAME_KIND = "The same kind of object as `volume`, of the same library and device; or `out`"
RESULTS = {
    "volume": ("Volume", "A Volume"),
    "table": ("dict[str, NDArray[Any]]", "The table, as an array for each column"),
    "transform": ("NDArray[Any]", "The transform, as a 4 x 4 matrix"),
    "mesh": (
        "dict[str, NDArray[Any]]",
        "The `vertices` as x, y, z in the world, the `faces`, and any vertices' `labels`",
    ),
}
IMPORTS = """# Generated from the declarations. Do not edit.
from collections.abc import Mapping, Sequence
from typing import Any, Literal, overload

from numpy.typing import NDArray

from . import _files, _pictures
from ._files import PathLike
from ._pictures import Picture
from ._plain_calls import apply
from ._prepared import NO_INPUT, Callback, Out
from ._volume import Volume
"""


def load_declarations(package: Path) -> Declared:
    """Without importing the package, which is not whole yet and would need NumPy."""
    spec = importlib.util.spec_from_file_location("_core", next(package.glob("_core*.so")))
    assert spec is not None and spec.loader is not None
    core = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(core)
    declarations: Declared = core.declarations()
    return declarations


def python_name(flag: str) -> str:
    name = flag.replace("-", "_")
    return name + "_" if keyword.iskeyword(name) else name


def literal(parameter: Declared) -> str:
    text = parameter["default"]
    if parameter["kind"] == "flag":
        return str(parameter["name"] in TRUE_FLAGS)
    if not text:
        return "None"
    is_number = parameter["kind"] != "choice" and re.fullmatch(r"[-+.,e\d]+", text)
    return (f"({text})" if "," in text else text) if is_number else repr(text)


def keyword_of(parameter: Declared) -> Keyword:
    annotation = ANNOTATIONS.get(parameter["kind"]) or f"Literal{parameter['choices']}"
    if parameter["per_channel"]:
        annotation += f" | Sequence[{annotation}]"
    default = None if parameter["required"] else literal(parameter)
    if default == "None" and annotation != "Any":
        annotation += " | None"
    text = re.sub(r"--([a-z][a-z-]*)", lambda flag: python_name(flag[1]), parameter["help"])
    if parameter["placeholder"].startswith("FILE|NAME"):
        annotation = "PathLike"
    if parameter["placeholder"] == "LIST":
        annotation = "int | str | slice | Sequence[int | str] | None"
    if parameter["kind"] == "transform":
        text += ". A 4 x 4 matrix, or a Volume of displacements, can stand for a file"
    if parameter["kind"] == "volume":
        text += ". An array or a Volume can stand for a file"
    return Keyword(python_name(parameter["name"]), annotation, default, text)


def header(name: str, first: str, keywords: list[Keyword], result: str) -> str:
    first, star, listed = first.partition(", *")
    parts = [first, "/"] if first else []
    parts += [f"*{listed}" if star else "*", *(entry.written() for entry in keywords)]
    return f"def {name}(\n" + "".join(f"    {part},\n" for part in parts) + f") -> {result}:\n"


def docstring(summary: str, first: dict[str, str], keywords: list[Keyword], result: str) -> str:
    lines = [f'"""{summary}.', "", "Parameters", "----------"]
    for name, text in (first | {entry.name: entry.help for entry in keywords}).items():
        lines += [name, *(f"    {line}" for line in textwrap.wrap(text + ".", 88))]
    lines += ["", "Returns", "-------", result + ".", '"""']
    return textwrap.indent("\n".join(lines), "    ") + "\n"


def operation_texts(declared: Declared, common: list[Declared]) -> tuple[str, str]:
    """Its function and its stub."""
    name = python_name(declared["name"])
    operands = [parameter for parameter in declared["parameters"] if parameter["operand"]]
    own = [keyword_of(one) for one in declared["parameters"] if not one["operand"]]
    returns = [
        Keyword(f"return_{output}", "bool", "False", f"Also return {text.partition(':')[0]}")
        for output, text in declared["outputs"].items()
    ]
    more = "".join(f", {'*' * one['list']}{python_name(one['name'])}: Any" for one in operands)
    firsts = {python_name(one["name"]): keyword_of(one).help for one in operands}
    if declared["takes_input"]:
        firsts = {"volume": VOLUME} | firsts
    rest = [] if declared["on_host"] else CALL_KEYWORDS + [keyword_of(one) for one in common]
    if declared["can_start_alone"] and not declared["on_host"]:
        first = "volume: Any = NO_INPUT" if declared["takes_input"] else ""
        keywords = [*own, OUT._replace(annotation="Any"), *rest]
        about = (
            f"{SAME_KIND}. With no volume, a NumPy array" if first else "A NumPy array, or `out`"
        )
        text = docstring(declared["summary"], firsts, keywords, about)
        function = header(name, first, keywords, "Any")
        stub = function + text
    elif declared["gives"] != "volume" or declared["on_host"]:
        keywords = own + [entry for entry in rest if entry.name != "dtype"]
        annotation, about = RESULTS[declared["gives"]]
        first = f"volume: Any{more}" if declared["takes_input"] else ""
        stub = function = header(name, first, keywords, annotation)
        text = docstring(declared["summary"], firsts, keywords, about)
        stub += text
    else:
        first, about = f"volume: Any{more}", SAME_KIND
        keywords = [*own, OUT._replace(annotation="Any"), *rest]
        text = docstring(declared["summary"], firsts, keywords, about)
        function = header(name, first, keywords, "Any")
        overloads = [
            ("Volume", OUT, "Volume"),
            ("NDArray[Any]", OUT, "NDArray[Any]"),
            ("object", OUT, "Any"),
            ("object", OUT._replace(annotation="Out", default=None), "Out"),
        ]
        stub = "".join(
            f"@overload\n{header(name, f'volume: {given}{more}', [*own, out, *rest], result)}{text}"
            for given, out, result in overloads
        )
    if returns:
        # Only a call that asks for more gets a tuple.
        keywords = [*keywords, *returns]
        function = header(name, first, keywords, "Any")
        text = docstring(
            declared["summary"], firsts, keywords, f"{about}; and then what else is asked for"
        )
        stub = stub if stub.startswith("@overload") else f"@overload\n{stub}"
        stub += f"@overload\n{function}{text}"
    return f"{function}{text}    return apply({declared['name']!r}, dict(locals()))\n", stub


def read_texts(parameters: list[Declared]) -> tuple[str, str]:
    keywords = [keyword_of(parameter) for parameter in parameters]
    stub = header("read", "path: PathLike", keywords, "Volume") + docstring(
        "Read a file or folder in any of the formats",
        {"path": "The format is told from the content"},
        keywords,
        "The Volume, in its stored type",
    )
    return f"{stub}    return _files.read(dict(locals()))\n", stub


def render_texts(parameters: list[Declared]) -> tuple[str, str]:
    keywords = [*map(keyword_of, parameters), CALL_KEYWORDS[1]]
    text = docstring(
        "Draw a picture, a figure or a movie",
        {
            "volume": f"{VOLUME}. None if the recipe makes its own",
            "path": "A file to write: .png, or for a movie .mp4, .gif or numbered .png",
        },
        keywords,
        "The Picture, which a notebook shows; or with a path, None",
    )
    stub = "".join(
        f"@overload\n{header('render', first, keywords, result)}{text}"
        for first, result in [("volume: Any", "Picture"), ("volume: Any, path: PathLike", "None")]
    )
    function = header("render", "volume: Any, path: PathLike | None = None", keywords, "Any")
    return f"{function}{text}    return _pictures.render(dict(locals()))\n", stub


def write_package(package: Path, declared: Declared) -> None:
    texts = {
        python_name(operation["name"]): operation_texts(operation, declared["common"])
        for operation in declared["operations"]
    }
    texts["read"] = read_texts(declared["read"])
    texts["render"] = render_texts(declared["render"])
    for index, file in enumerate(["_operations.py", "_operations.pyi"]):
        parts = [
            f"{IMPORTS}\n__all__ = {sorted(texts)}\n",
            *(both[index] for both in texts.values()),
        ]
        (package / file).write_text("\n\n".join(parts))


def flag_rows(parameters: list[Declared]) -> list[str]:
    lines = ["", "| Flag | Meaning |", "| --- | --- |"] if parameters else []
    for parameter in parameters:
        flag = f"--{parameter['name']} {parameter['placeholder']}".strip()
        if parameter["operand"]:
            flag = f"{parameter['operand']}, or {parameter['name']} in a recipe"
        cells = (cell.replace("|", "\\|") for cell in (f"`{flag}`", parameter["help"]))
        lines.append(f"| {' | '.join(cells)} |")
    return lines


def reference(declared: Declared) -> str:
    lines = [
        "# Reference of the operations",
        "",
        "<!-- Generated from the declarations by app/python/generate.py --reference. -->",
        "",
        "A flag's name is also its key in a [recipe](batch.md) and in [C++](cpp.md). In",
        "[Python](python.md), `_` replaces `-`. [Operations](operations.md) and",
        "[Deconvolution](deconvolution.md) say what they compute, and",
        "[Command line](command-line.md) lists the flags that all of them have.",
    ]
    for operation in declared["operations"]:
        lines += ["", f"## {operation['name']}", "", f"{operation['summary']}.", "", "```text"]
        lines += [
            f"voxmill {operation['name']} {operation['example']}",
            "```",
        ]
        lines += flag_rows(operation["parameters"])
    lines += [
        "",
        "## render",
        "",
        "Not an operation, but [a picture, a figure or a movie](pictures.md).",
    ]
    return "\n".join(lines + flag_rows(declared["render"]))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    if sys.argv[2:] == ["--reference"]:
        print(reference(load_declarations(folder)))
    else:
        write_package(folder, load_declarations(folder))
