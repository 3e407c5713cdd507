"""Uses installed copies of Voxmill as a user would. scripts/check-install makes them."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
# The machine's own C++ library comes first, as it does after importing PyTorch.
IN_PYTHON = """
import ctypes, sys
ctypes.CDLL(sys.argv[1], getattr(ctypes, sys.argv[2]))
import voxmill
print("The package runs on", voxmill.devices()[0].id)
sharp = voxmill.deconvolve(voxmill.read("blurred.npy"), psf="psf.npy", iterations=50)
assert sharp.data.max() > 950, sharp.data.max()
voxmill.write("sharp.ome.tif", voxmill.run("recipe.toml", sharp), overwrite=True)
try:
    voxmill.run("broken.toml", sharp)
except ValueError as error:
    assert "line 1" in str(error)
else:
    sys.exit("a broken recipe ran")
"""


def output_of(*command, **options):
    return subprocess.check_output([*map(str, command)], text=True, **options)


def make_inputs():
    psf = np.einsum("i,j,k", *[[0.2, 0.6, 0.2]] * 3)
    np.save("psf.npy", psf)
    np.save("blurred.npy", 1 + np.pad(999 * psf, 6))
    Path("recipe.toml").write_text('version = 1\n[[step]]\nop = "convolve"\nkernel = "exp(-r)"\n')
    Path("broken.toml").write_text("version = = 1.5\n")


def check_programs(prefix):
    program = prefix / "bin/voxmill"
    call = "deconvolve blurred.npy sharp.npy --psf psf.npy --iterations 50 --overwrite"
    output_of(program, *call.split())
    assert np.load("sharp.npy").max() > 950
    if shutil.which("xvfb-run"):
        output_of(
            "xvfb-run", "-a", program, "view", "sharp.npy", "--screenshot=shot.png", "--overwrite"
        )
        assert Path("shot.png").stat().st_size > 10_000
    else:
        print("Skipped the viewer, which needs xvfb-run")


def check_bundle(prefix):
    """It asks no more of the machine than RHEL 8 has, and carries its licences."""
    for binary in [*prefix.glob("bin/*"), *prefix.rglob("*.so*")]:
        versions = output_of("readelf", "--version-info", binary).partition("Version needs")[2]
        assert all(int(minor) <= 28 for minor in re.findall(r"GLIBC_2\.(\d+)", versions)), binary
        assert all(int(major) <= 7 for major in re.findall(r"GCC_(\d+)", versions)), binary
    licences = prefix / "share/licenses/voxmill"
    listed = re.findall(r"^(\S+) \S+: (.*)$", (licences / "THIRD-PARTY.txt").read_text(), re.M)
    assert {"libtiff", "dcmtk", "tbb", "imgui"} <= {name for name, _ in listed}
    assert "Version 3, 29 June 2007" in (licences / "GPL-3.0.txt").read_text()
    for kind in ("openmpi", "mpich"):
        assert (prefix / f"lib/voxmill/mpi-{kind}.so").exists()
    for name, licence in listed:
        assert any((licences / name).iterdir()), name
        assert not re.search(r"\bA?GPL", licence) or "exception" in licence, name


def check_native(prefix):
    assert (prefix / "share/applications/voxmill.desktop").exists()
    assert list(prefix.glob("lib/voxmill/libcufft.so*"))
    complete = 'source "$0"; COMP_WORDS=(voxmill decon); COMP_CWORD=1; _voxmill; echo $COMPREPLY'
    script = prefix / "share/bash-completion/completions/voxmill"
    assert output_of("bash", "-c", complete, script) == "deconvolve\n"

    page = (prefix / "share/doc/voxmill/docs/cpp.md").read_text()
    Path("example.cpp").write_text(re.search(r"```cpp\n(.*?)```", page, re.S)[1])
    shutil.rmtree("consumer", ignore_errors=True)
    found = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DEXAMPLE={Path('example').resolve()}"]
    output_of("cmake", "-G", "Ninja", "-S", HERE, "-B", "consumer", *found)
    output_of("cmake", "--build", "consumer")
    print(output_of("consumer/consumer"), output_of("consumer/example"), sep="", end="")


def check_package(site):
    system_library = output_of("c++", "-print-file-name=libstdc++.so.6").strip()
    environment = os.environ | {"PYTHONPATH": str(site)}
    for mode in ("RTLD_LOCAL", "RTLD_GLOBAL"):
        said = output_of(sys.executable, "-c", IN_PYTHON, system_library, mode, env=environment)
    print(said, end="")
    assert output_of(sys.executable, "-m", "voxmill", "--version", env=environment)
    assert (site / "voxmill/_operations.pyi").exists() and (site / "voxmill/py.typed").exists()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefixes", nargs="+", type=Path)
    parser.add_argument("--packages", nargs="+", type=Path)
    call = parser.parse_args()
    make_inputs()
    for place in call.prefixes + call.packages:
        prefix = place.resolve() / ("voxmill" if place in call.packages else "")
        check_programs(prefix)
        check_bundle(prefix)
        (check_package if place in call.packages else check_native)(place.resolve())
        print(f"{place}: works")


if __name__ == "__main__":
    main()
