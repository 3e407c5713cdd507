"""Times whole `voxmill deconvolve` processes on a GPU, in seconds, and holds them to their targets.

Each goes from a uint16 TIFF in the page cache to a float32 one, with no settings or in 30
iterations. `--memory` stands in for a smaller card. It takes about 6 GB in the temporary folder.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile
from scipy import ndimage

STACK, CAMERA = (150, 1000, 1000), (60, 2048, 2048)
MEASURED = "--psf psf.tif"
OPTICS = "--na 1.4 --wavelength 520 --immersion-index 1.518 --spacing 0.2,0.065,0.065um"
# With the most that a later run may take, as a multiple of one with all the memory.
JOBS = [
    (STACK, MEASURED, 1.0),
    ((117, 1000, 1000), MEASURED, 1.0),
    ((90, 700, 820), MEASURED, 1.0),
    (STACK, f"{MEASURED} --memory 4GiB", 1.5),
    (STACK, f"{MEASURED} --memory 2GiB", 4.0),
    (CAMERA, OPTICS, 1.0),
    (CAMERA, f"{OPTICS} --memory 7GiB", 4.0),
]
FIRST_RUN_TARGET = 2
# With no settings. The more photons there are, the more iterations are worth taking.
PHOTONS = (20, 2000)
SECONDS_TARGET = 4


def seconds_of(command: list[str]) -> float:
    Path("out.tif").unlink(missing_ok=True)
    start = time.perf_counter()
    subprocess.run(command, check=True)
    return time.perf_counter() - start


def first_and_later(command: list[str]) -> tuple[float, float]:
    """The first has no compiled kernels. The later is the median of three, once there are."""
    cache = Path(tempfile.mkdtemp(dir=".")).resolve()
    os.environ["XDG_CACHE_HOME"] = os.environ["CUPY_CACHE_DIR"] = str(cache)
    first = seconds_of(command)
    while any(cache.glob("**/wished-*/*")):
        time.sleep(0.1)
    return first, statistics.median(seconds_of(command) for _ in range(3))


def stack_of(shape: tuple[int, ...]) -> str:
    name = f"{'x'.join(map(str, shape))}.tif"
    if not Path(name).exists():
        tifffile.imwrite(name, np.random.default_rng(1).integers(100, 900, shape, np.uint16))
    return name


def specimen_with(photons: int) -> str:
    """Membranes as the optics show them, on a camera's offset."""
    random = np.random.default_rng(1)
    field = ndimage.gaussian_filter(random.normal(size=(150, 250, 250)), (4, 10, 10), mode="wrap")
    np.save("truth.npy", np.exp(-(((field / field.std() - 1.5) / 0.25) ** 2), dtype=np.float32))
    for call in (
        f"psf true.npy {OPTICS} --psf-size 101,201,201",
        "convolve truth.npy light.npy --kernel true.npy --boundary wrap",
    ):
        subprocess.run(["voxmill", *call.split(), "--overwrite"], check=True, capture_output=True)
    light = np.load("light.npy").squeeze()
    counts = 100 + random.poisson(light * (photons / light.mean()))
    tifffile.imwrite("specimen.tif", np.tile(counts.astype(np.uint16), (1, 4, 4)))
    return "specimen.tif"


def main() -> int:
    peers = str(Path(__file__).resolve().parents[2] / "scripts/peers.py")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        z, y, x = np.ogrid[-30:31, -32:33, -32:33]
        width = 2 + 0.4 * abs(z)
        psf = np.exp(-(y**2 + x**2) / (2 * width**2)) / width**2
        tifffile.imwrite("psf.tif", psf.astype(np.float32))
        print("| Job | First run | Later runs | Misses |")
        unlimited: dict[tuple[int, ...], float] = {}
        any_missed = False
        for photons in PHOTONS:
            call = f"deconvolve {specimen_with(photons)} out.tif --device cuda {OPTICS}"
            first, later = first_and_later(["voxmill", *call.split()])
            missed = later > SECONDS_TARGET
            any_missed = any_missed or missed
            print(
                f"| {photons} photons | {first:.2f} | {later:.2f} | {'yes' * missed} |", flush=True
            )
        for shape, flags, target in JOBS:
            call = f"deconvolve {stack_of(shape)} out.tif --iterations 30 --device cuda {flags}"
            first, later = first_and_later(["voxmill", *call.split(), "--quiet"])
            missed = later > target * unlimited.setdefault(shape, later)
            missed = missed or first > FIRST_RUN_TARGET * later
            any_missed = any_missed or missed
            print(f"| {shape} {flags} | {first:.2f} | {later:.2f} | {'yes' * missed} |", flush=True)
        cupy = [sys.executable, peers, "--job", stack_of(STACK), "psf.tif", "out.tif"]
        print("| CuPy | {:.2f} | {:.2f} | |".format(*first_and_later(cupy)))
    return int(any_missed)


if __name__ == "__main__":
    sys.exit(main())
