"""Times whole runs of the `voxmill` on PATH: the figures of docs/performance.md.

Usage: batches.py FOLDER [--device cuda] [--shrink N] [--only NAME ...]
FOLDER takes about 25 GB. --shrink divides every side, to try the script out.
"""

import argparse
import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

RANDOM = np.random.default_rng(0)


class Bench:
    def __init__(self, device: str, shrink: int) -> None:
        self.device = device
        self.shrink = shrink

    def sides(self, *sides: int) -> tuple[int, ...]:
        return tuple(max(side // self.shrink, 3) for side in sides)

    def memory(self, mebibytes: int) -> str:
        return f"{mebibytes / self.shrink**3}MiB"

    def voxmill(self, call: str) -> tuple[float, str]:
        """The seconds of the whole process, and its peak resident memory."""
        start = time.perf_counter()
        peak = "?"
        with subprocess.Popen(["voxmill", *call.split(), "--device", self.device]) as job:
            while job.poll() is None:
                status = Path(f"/proc/{job.pid}/status").read_text().splitlines()
                sizes = [int(line.split()[1]) // 1024 for line in status if "VmRSS" in line]
                peak = str(max([*sizes, 0 if peak == "?" else int(peak)]))
                time.sleep(0.004)
        if job.returncode != 0:
            raise RuntimeError(call)
        return time.perf_counter() - start, f"{peak} MiB resident"

    def run(self, step: str, inputs: str) -> tuple[list[dict[str, Any]], float, str]:
        Path("r.toml").write_text(f"version = 1\n[[step]]\n{step}\n")
        shutil.rmtree("out", ignore_errors=True)
        os.sync()
        _, peak = self.voxmill(f"run r.toml {inputs} --quiet --output-dir out --report report.json")
        report = json.loads(Path("report.json").read_text())
        return report["items"], report["seconds"], peak

    def show(self, name: str, step: str, inputs: str, compiles: bool = False) -> None:
        if compiles:
            self.run(step, inputs)
        items, seconds, peak = self.run(step, inputs)
        stages = {key: sum(item["seconds"][key] for item in items) for key in items[0]["seconds"]}
        print(
            f"{name}: {seconds:.2f} s;",
            ", ".join(f"{key} {value:.2f}" for key, value in stages.items()),
            f"; {items[0]['tiles']} tiles, {items[0]['peak_memory'] / 2**20:.0f} MiB; {peak}",
            flush=True,
        )

    def stack(self) -> None:
        axes = np.ogrid[tuple(slice(-(n // 2), n // 2 + 1) for n in self.sides(61, 65, 65))]
        psf = np.exp(-(axes[0] ** 2 / 200 + axes[1] ** 2 / 100 + axes[2] ** 2 / 100))
        tifffile.imwrite("psf.tif", psf.astype(np.float32), photometric="minisblack")
        voxels = RANDOM.integers(100, 4000, self.sides(150, 1000, 1000), np.uint16)
        tifffile.imwrite("stack.tif", voxels, photometric="minisblack")


def overlap(bench: Bench) -> None:
    names = [f"stack{i}.tif" for i in range(20)]
    for name in names:
        os.link("stack.tif", name)
    step = 'op = "deconvolve"\npsf = "psf.tif"\niterations = 30\nmethod = "rl"\nboundary = "zero"'
    bench.show("20 stacks", step, " ".join(names))
    bench.show("only read and written", 'op = "crop"', " ".join(names))


def many_files(bench: Bench) -> None:
    np.save("small.npy", RANDOM.random(bench.sides(16, 128, 128), np.float32))
    names = [f"small{i}.npy" for i in range(1000)]
    for name in names:
        os.link("small.npy", name)
    for count in (100, 1000):
        bench.show(f"{count} files", 'op = "gaussian"', " ".join(names[:count]))


def beads(name: str, shape: tuple[int, ...]) -> np.ndarray:
    """A file of zeros with a line of lone voxels from corner to corner, and their places."""
    voxels = np.lib.format.open_memmap(name, "w+", np.uint8, shape)
    places = np.linspace([4] * 3, np.array(shape) - 5, min(shape) // 9).astype(int)
    voxels[tuple(places.T)] = 1
    voxels.flush()
    return places


def larger_than_memory(bench: Bench) -> None:
    kernel = RANDOM.integers(1, 200, (9, 9, 9))
    np.save("kernel.npy", kernel)
    convolve = 'op = "convolve"\nkernel = "kernel.npy"\nevaluation = "fft"'
    flags = f"--dtype uint8 --memory {bench.memory(8192)}"
    places = beads("giant.npy", bench.sides(1040, 2040, 2040))
    bench.show("over 2^32 voxels", convolve, f"giant.npy {flags}", compiles=True)
    result = np.load("out/giant.npy", mmap_mode="r")
    boxes = [result[tuple(slice(at - 4, at + 5) for at in place)] for place in places]
    print("every bead has the kernel round it:", all((box == kernel).all() for box in boxes))
    print("nothing else is lit:", np.count_nonzero(result) == len(places) * kernel.size)
    del result, boxes
    bench.show("its transfers alone", 'op = "arithmetic"\nadd = 0', f"giant.npy {flags}")
    quarter = f"giant.npy --dtype uint8 --memory {bench.memory(1024)}"
    bench.show("in a quarter of its size", convolve, quarter, compiles=True)
    beads("tenth.npy", bench.sides(104, 2040, 2040))
    bench.show("a tenth of it", convolve, f"tenth.npy {flags}", compiles=True)


def main() -> None:
    cases: dict[str, Callable[[Bench], None]] = {
        case.__name__: case for case in (overlap, many_files, larger_than_memory)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--shrink", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=cases, default=list(cases))
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True)
    os.chdir(arguments.folder)
    bench = Bench(arguments.device, arguments.shrink)
    bench.stack()
    for name in arguments.only:
        cases[name](bench)


if __name__ == "__main__":
    main()
