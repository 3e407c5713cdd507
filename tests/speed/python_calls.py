"""Times prepared operations on CuPy and PyTorch arrays, beside `voxmill bench` on the same GPU."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
import warnings
from pathlib import Path

import cupy
import numpy as np
import torch
import voxmill

CUBE = (512, 512, 512)
RANDOM = np.random.default_rng(0)
KERNEL = RANDOM.random((63, 63, 63), np.float32)
RL = {"method": "rl", "iterations": 10}
PERONA_MALIK = {"model": "perona-malik", "iterations": 10, "dt": 0.1, "kappa": 0.2}
WORKLOADS = {
    "convolve-wrap": ("convolve", CUBE, {"kernel": KERNEL, "boundary": "wrap"}),
    "convolve-zero": ("convolve", CUBE, {"kernel": KERNEL, "boundary": "zero"}),
    "rl-wrap": ("deconvolve", CUBE, {"psf": KERNEL, "boundary": "wrap", **RL}),
    "gaussian": ("gaussian", CUBE, {"sigma": 3}),
    "median": ("median", CUBE, {}),
    "perona-malik": ("diffuse", CUBE, PERONA_MALIK),
    "advect": ("advect", (3, 256, 256, 256), {}),
}


def milliseconds(name, volume, out, **keywords):
    """The median of five figures by the rule of `voxmill bench`, with a rest before each."""
    medians = []
    with voxmill.prepare(name, **keywords) as operation:
        for _ in range(5):
            time.sleep(0.1)
            times = timeit.repeat(lambda: operation(volume, out=out), number=1, repeat=9)
            medians.append(statistics.median(times[2:]))
    return 1000 * statistics.median(medians) / keywords.get("iterations", 1)


def main():
    warnings.simplefilter("ignore", voxmill.VoxmillWarning)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "times.json")
        command = [sys.executable, "-m", "voxmill", "bench", *WORKLOADS, "--json", path]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        native = json.loads(path.read_text())
    print(voxmill.devices()[0].name, "in ms a step: native, CuPy, PyTorch, CuPy unchecked")
    tiny = cupy.ones((2, 1, 1, 4), cupy.float32)
    costs = [milliseconds("median", *arrays) for arrays in (tiny, torch.from_dlpack(tiny))]
    print("A call on four voxels, in CuPy and PyTorch:", *(f"{ms:.3f}" for ms in costs))
    for workload, (name, shape, keywords) in WORKLOADS.items():
        volume = cupy.random.random(shape, cupy.float32) + 0.1
        arrays = volume, cupy.empty_like(volume)
        times = [
            milliseconds(name, *arrays, **keywords),
            milliseconds(name, *map(torch.from_dlpack, arrays), **keywords),
            milliseconds(name, *arrays, **keywords, check_finite=False),
        ]
        base = native[workload]["voxmill"]
        print(f"{workload:14} {base:.3f}", *(f"{ms:.3f} ({ms / base - 1:+.1%})" for ms in times))


if __name__ == "__main__":
    main()
