"""Makes installed programs independent of the environment that built them. Run by the install.

The libraries that they need go into lib/voxmill under names of their own, so that they never meet
another version in a user's program. Their licences go into share/licenses/voxmill.
"""

import argparse
import json
import os
import shutil
import struct
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

# The display's and the unwinder must be the machine's own.
FROM_THE_SYSTEM = ("libgcc_s.", "libGL.", "libGLX.", "libOpenGL.", "libX", "libxcb")
# Dear ImGui's build has back ends that the viewer never calls. They would bring in 30 libraries.
UNUSED = {"libSDL2": b"SDL_", "libvulkan": b"vk"}
# Loaded by name as they are needed, so they keep their names.
CUDA = ["libcufft.so.[0-9][0-9]", "libnvrtc.so.[0-9][0-9]", "libnvrtc-builtins.so.[0-9][0-9].[0-9]"]
COMPILED_IN = {
    "cli11",
    "font-ttf-ibm-plex-sans",
    "font-ttf-source-code-pro",
    "nlohmann_json",
    "tomlplusplus",
}
COMPILED_IN_WITH_CUDA = {"cuda-cudart-static_linux-64"}
# Packages whose licence comes in another of the same recipe.
LICENSED_AS = {"libfreetype6": "freetype"}
# Where a package offers several, the one under which it is used.
CHOSEN = {"GPL-2.0-only OR FTL": "FTL"}
WEAK, UNIQUE = 2, 10


def weaken(library: Path, chosen: Callable[[bytes, int, bool], bool]) -> None:
    """Makes weak each dynamic symbol for which chosen(name, binding, is_defined)."""
    elf = bytearray(library.read_bytes())
    start, size, count = struct.unpack_from("<Q10xHH", elf, 0x28)
    sections = [struct.unpack_from("<4xI16xQQI", elf, start + i * size) for i in range(count)]
    _, first, length, strings = next(section for section in sections if section[0] == 11)
    for at in range(first, first + length, 24):
        name, info, section = struct.unpack_from("<IBxH", elf, at)
        name += sections[strings][1]
        if chosen(bytes(elf[name : elf.index(0, name)]), info >> 4, section != 0):
            elf[at + 4] = WEAK << 4 | info & 15
    library.write_bytes(elf)


def private_name(library: str) -> str:
    return library.replace(".so", "-voxmill.so", 1)


class Bundle:
    def __init__(self, environment: Path, prefix: Path) -> None:
        self.environment = environment
        self.prefix = prefix
        self.folder = prefix / "lib/voxmill"
        self.copied: set[Path] = set()

    def tool(self, name: str, *arguments: str | Path) -> str:
        return subprocess.check_output([self.environment / "bin" / name, *arguments], text=True)

    def copy(self, name: str, as_name: str) -> Path:
        source = (self.environment / "lib" / name).resolve()
        self.copied.add(source)
        self.folder.mkdir(parents=True, exist_ok=True)
        # A program that is running keeps the old file.
        (self.folder / as_name).unlink(missing_ok=True)
        return Path(shutil.copy(source, self.folder / as_name))

    def add_library(self, name: str) -> None:
        library = self.copy(name, private_name(name))
        self.tool("x86_64-conda-linux-gnu-strip", "--strip-unneeded", library)
        # The loader would share these with a second libstdc++, whose locales then get mixed up.
        weaken(library, lambda _name, binding, _defined: binding == UNIQUE)
        self.tool("patchelf", "--set-soname", library.name, library)
        self.relink(library, [])

    def relink(self, binary: Path, further: list[Path]) -> None:
        for name in self.tool("patchelf", "--print-needed", binary).split():
            source = self.environment / "lib" / name
            if prefixes := tuple(value for key, value in UNUSED.items() if name.startswith(key)):
                self.drop(binary, name, prefixes)
            elif source.exists() and not name.startswith(FROM_THE_SYSTEM):
                if source.resolve() not in self.copied:
                    self.add_library(name)
                self.tool("patchelf", "--replace-needed", name, private_name(name), binary)
        folders = (os.path.relpath(folder, binary.parent) for folder in [self.folder, *further])
        path = ":".join(f"$ORIGIN/{folder}" for folder in folders)
        self.tool("patchelf", "--force-rpath", "--set-rpath", path, binary)

    def drop(self, binary: Path, library: str, prefixes: tuple[bytes, ...]) -> None:
        weaken(binary, lambda name, _binding, defined: not defined and name.startswith(prefixes))
        self.tool("patchelf", "--remove-needed", library, binary)

    def packages(self, also: set[str]) -> Iterator[dict[str, Any]]:
        files = {str(path.relative_to(self.environment)) for path in self.copied}
        records = sorted(self.environment.glob("conda-meta/*.json"))
        known = {one["name"]: one for one in (json.loads(path.read_text()) for path in records)}
        for name, package in known.items():
            if name in also or files.intersection(package["files"]):
                yield known[LICENSED_AS.get(name, name)]

    def add_licences(self, also: set[str]) -> None:
        folder = self.prefix / "share/licenses/voxmill"
        folder.mkdir(parents=True, exist_ok=True)
        lines = ["Bundled or compiled in, from conda-forge, whose recipes name their sources:\n"]
        for package in self.packages(also):
            licence = CHOSEN.get(package["license"], package["license"])
            lines.append(f"{package['name']} {package['version']}: {licence}")
            texts = Path(package["extracted_package_dir"], "info/licenses")
            own = [name for name in package["files"] if name.startswith("share/licenses/")]
            if texts.is_dir():
                shutil.copytree(texts, folder / package["name"], dirs_exist_ok=True)
            elif own:
                (folder / package["name"]).mkdir(exist_ok=True)
                for name in own:
                    shutil.copy(self.environment / name, folder / package["name"])
            else:
                print(
                    f"warning: the text of {package['name']}'s licence has left the package cache. "
                    "Before you pass this on, delete build/env and build again.",
                    file=sys.stderr,
                )
            # The runtime exception only adds to this text, which the packages leave out.
            if "GPL-3" in licence:
                shutil.copy(Path(__file__).with_name("GPL-3.0.txt"), folder)
        (folder / "THIRD-PARTY.txt").write_text("\n".join(lines) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environment", type=Path)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("binaries", nargs="+", help="relative to the prefix")
    parser.add_argument("--cuda", action="store_true", help="bundle cuFFT and NVRTC too")
    parser.add_argument("--wheel", action="store_true", help="find those in NVIDIA's wheels")
    call = parser.parse_args()
    bundle = Bundle(call.environment.resolve(), call.prefix.resolve())
    further = [bundle.prefix.parent / "nvidia/cu13/lib"] if call.wheel else []
    for binary in call.binaries:
        bundle.relink(bundle.prefix / binary, further)
    for pattern in CUDA if call.cuda else []:
        name = next(bundle.environment.glob(f"lib/{pattern}")).name
        bundle.copy(name, name)
    bundle.add_licences(
        COMPILED_IN
        | (COMPILED_IN_WITH_CUDA if call.cuda or call.wheel else set())
        | ({"nanobind"} if call.wheel else set())
    )


if __name__ == "__main__":
    main()
