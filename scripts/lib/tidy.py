"""Runs clang-tidy on the given sources on all cores, with the flags of the release build."""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ENV = ROOT / "build/env"
TIDY = ROOT / "build/env-dev/bin/clang-tidy"
CLANG = ROOT / "build/env-dev/bin/clang++-22"
# Clang has to find the standard library that the build uses.
TOOLCHAIN = [
    "-std=c++20",
    "--target=x86_64-conda-linux-gnu",
    f"--gcc-toolchain={ENV}",
    f"--sysroot={ENV}/x86_64-conda-linux-gnu/sysroot",
    f"-isystem{ENV}/include",
    f"-isystem{ENV}/targets/x86_64-linux/include",
    f"-I{ROOT}",
    f"-I{ROOT}/core",
    f"-I{ROOT}/include",
    f"-I{ROOT}/tests",
    "-Wall",
    "-Wextra",
    "-Wno-missing-field-initializers",
    "-Wno-missing-designated-field-initializers",
    "-Wno-psabi",
]
# Parsing these once saves about a fifth of the time.
PRECOMPILED = (
    "algorithm chrono cmath filesystem functional map memory optional span variant vector "
    "fmt/format.h"
)
CUDA = [
    "-xcuda",
    "--cuda-host-only",
    "-nocudainc",
    "-nocudalib",
    "-Wno-unknown-cuda-version",
    f"-include{ROOT}/scripts/lib/cuda_for_clang.h",
]


def preprocessor_flags(command: str) -> list[str]:
    """Keeps only these, since clang does not understand the rest of an nvcc command."""
    words = shlex.split(re.sub(r"-isystem[ =]", "-isystem", command))
    return [word for word in words if word.startswith(("-D", "-I", "-isystem"))]


def sources_of(compiled: Path) -> list[Path]:
    """The build compiles a folder's files as one."""
    if compiled.parent.name != "Unity":
        return [compiled]
    return [Path(name) for name in re.findall(r'#include "(.*)"', compiled.read_text())]


def precompile(name: str, headers: str) -> list[str]:
    source = ROOT / f"build/release/tidy-{name}.hpp"
    source.write_text("".join(f"#include <{header}>\n" for header in headers.split()))
    result = source.with_suffix(".pch")
    flags = ["--no-default-config", *TOOLCHAIN, "-fpch-instantiate-templates", "-xc++-header"]
    subprocess.run([CLANG, *flags, source, "-o", result], check=True)
    return ["-include-pch", str(result)]


def main() -> int:
    database = json.loads((ROOT / "build/release/compile_commands.json").read_text())
    flags = {
        source: preprocessor_flags(entry["command"])
        for entry in database
        for source in sources_of(Path(entry["file"]))
    }

    plain = precompile("plain", PRECOMPILED)
    for_tests = precompile("tests", f"{PRECOMPILED} gmock/gmock.h")

    def is_clean(source: Path) -> bool:
        language = for_tests if source.is_relative_to(ROOT / "tests") else plain
        if source.suffix == ".cu":
            language = CUDA
        arguments = [*TOOLCHAIN, *language, *flags.get(source, [])]
        result = subprocess.run(
            [TIDY, "--quiet", source, "--", *arguments], capture_output=True, text=True
        )
        if result.returncode != 0:
            print(result.stdout or result.stderr, flush=True)
        return result.returncode == 0

    sources = [Path(name).resolve() for name in sys.argv[1:]]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = sum(pool.map(is_clean, sources))
    print(f"clang-tidy: {clean} of {len(sources)} files clean")
    return 0 if clean == len(sources) else 1


if __name__ == "__main__":
    sys.exit(main())
