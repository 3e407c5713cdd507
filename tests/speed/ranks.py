"""Times one iterative job on 1, 2, 4, ... MPI ranks of one core each, as whole processes.

Beside each it times one process with as many cores, and checks that the results agree.
"""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

MPIEXEC = Path(__file__).resolve().parents[2] / "build/mpi/mpich/bin/mpiexec"
SHAPE = (64, 512, 256)
STEPS = {
    "deconvolve": 'psf = "psf.npy"\niterations = 60',
    "diffuse": 'model = "perona-malik"\niterations = 1000',
    "evolve": 'rule = "field u; u = u + laplacian(u) / 8 + u * (1 - u * u) / 8"\niterations = 1000',
}


def seconds_of(launcher: list[str], folder: str) -> float:
    """The better of two."""
    call = f"voxmill run r.toml in.npy --output-dir {folder} --device cpu --quiet"
    times = []
    for _ in range(2):
        for old in Path(folder).glob("*"):
            old.unlink()
        start = time.perf_counter()
        subprocess.run([*launcher, *call.split()], check=True, stderr=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    cores = sorted(os.sched_getaffinity(0))
    os.environ.setdefault("UCX_TLS", "self,sm")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        np.save("in.npy", np.random.default_rng(1).random(SHAPE, np.float32))
        z, y, x = np.ogrid[-15:16, -15:16, -15:16]
        np.save("psf.npy", np.exp(-(z**2 / 50 + (y**2 + x**2) / 18)).astype(np.float32))
        print("| Step | Cores | Ranks | One process | Largest difference |")
        for name, keys in STEPS.items():
            Path("r.toml").write_text(f'version = 1\n[[step]]\nop = "{name}"\n{keys}\n')
            for count in (2**power for power in range(len(cores).bit_length())):
                listed = ",".join(map(str, cores[:count]))
                launcher = f"-launcher fork -localhost 127.0.0.1 -bind-to user:{listed} -n {count}"
                ranks = seconds_of([str(MPIEXEC), *launcher.split()], "ranks")
                alone = seconds_of(["taskset", "-c", listed], "alone")
                got, want = np.load("ranks/in.npy"), np.load("alone/in.npy")
                difference = np.abs(got - want).max() / np.abs(want).max()
                print(
                    f"| {name} | {count} | {ranks:.1f} | {alone:.1f} | {difference:.0e} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
