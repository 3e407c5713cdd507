"""Prints the table of docs/deconvolution.md: each method's error and time, beside scikit-image's.

Run it with `voxmill` on PATH. Any arguments, such as `--device cpu`, go to `voxmill deconvolve`.
"""

import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, signal
from skimage.restoration import richardson_lucy

Array = NDArray[np.float32]

SHAPE = (48, 96, 96)
OPTICS = "--na 1.1 --wavelength 520 --immersion-index 1.333 --spacing 0.25,0.1,0.1um"
PSF_SIZE = "21,31,31"
PHOTONS = {"low noise": 2000, "high noise": 20}
METHODS = {
    "no settings": [],
    "`--method accelerated`": ["--method", "accelerated"],
    "`--tv 0.001`": ["--tv", "0.001"],
    "`--method rl`": ["--method", "rl"],
    "`--method wiener-butterworth`": ["--method", "wiener-butterworth"],
    "`--method wiener`": ["--method", "wiener"],
}


@dataclass
class Scene:
    truth: Array
    image: Array
    psf: Array

    def error(self, estimate: Array) -> float:
        return float(np.linalg.norm(estimate - self.truth) / np.linalg.norm(self.truth))


@dataclass
class Outcome:
    error: float
    iterations: int
    seconds: float


def specimen(kind: str, shape: Sequence[int]) -> Array:
    """Thin membranes or small spots, on a dim background, all the way to every edge."""
    random = np.random.default_rng(1)
    if kind == "spots":
        drawn = 300 * ndimage.gaussian_filter(1.0 * (random.random(shape) < 5e-4), 1.0)
    else:
        field = ndimage.gaussian_filter(random.normal(size=shape), (3, 6, 6), mode="wrap")
        drawn = ndimage.gaussian_filter(np.exp(-(((field / field.std() - 1) / 0.15) ** 2)), 0.8)
    return np.asarray(drawn + 0.02, np.float32)


def scene(kind: str, photons: float, psf: Array, shape: Sequence[int] = SHAPE) -> Scene:
    """The middle of a larger specimen, imaged with a mean of `photons` in a voxel."""
    whole = specimen(kind, [n + k - 1 for n, k in zip(shape, psf.shape, strict=True)])
    blurred = signal.fftconvolve(whole, psf, "valid")
    gain = photons / blurred.mean()
    seen = tuple(slice(k // 2, k // 2 + n) for n, k in zip(shape, psf.shape, strict=True))
    image = np.random.default_rng(2).poisson(gain * blurred)
    return Scene(gain * whole[seen], image.astype(np.float32), psf)


def run_voxmill(case: Scene, flags: Sequence[str], folder: Path) -> Outcome:
    np.save(folder / "image.npy", case.image)
    np.save(folder / "psf.npy", case.psf)
    iterates = "wiener" not in flags
    command = ["voxmill", "deconvolve", "image.npy", "out.npy", "--psf", "psf.npy", "--overwrite"]
    command += ["--quiet", *flags, *(["--fit-csv", "fit.csv"] if iterates else [])]
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True)
    seconds = time.perf_counter() - start
    iterations = len((folder / "fit.csv").read_text().splitlines()) - 1 if iterates else 1
    return Outcome(case.error(np.load(folder / "out.npy").squeeze()), iterations, seconds)


def best_of_scikit_image(case: Scene, padded: bool) -> Outcome:
    """At the count that is nearest the truth, which a user could not know."""
    margins = [(k // 2, k // 2) if padded else (0, 0) for k in case.psf.shape]
    image = np.pad(case.image, margins, "reflect")
    seen = tuple(slice(m, m + n) for (m, _), n in zip(margins, case.image.shape, strict=True))
    best = Outcome(np.inf, 0, 0)
    for count in (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256):
        start = time.perf_counter()
        estimate = richardson_lucy(image, case.psf, num_iter=count, clip=False)  # type: ignore[no-untyped-call]
        outcome = Outcome(case.error(estimate[seen]), count, time.perf_counter() - start)
        if outcome.error > best.error:
            break
        best = outcome
    return best


def main() -> None:
    rows: dict[str, list[str]] = {}

    def add(name: str, outcome: Outcome) -> None:
        cell = f"{outcome.error:.3f} ({outcome.iterations}, {outcome.seconds:.2f} s)"
        rows.setdefault(name, []).append(cell)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = ["voxmill", "psf", "psf.npy", *OPTICS.split(), "--psf-size", PSF_SIZE]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        psf = np.load(folder / "psf.npy").squeeze()
        for kind, noise in itertools.product(("membranes", "spots"), PHOTONS):
            case = scene(kind, PHOTONS[noise], psf)
            rows.setdefault("", []).append(f"{kind}, {noise}")
            rows.setdefault("---", []).append("---")
            rows.setdefault("the blurred image", []).append(f"{case.error(case.image):.3f}")
            for method, flags in METHODS.items():
                add(method, run_voxmill(case, [*flags, *sys.argv[1:]], folder))
            add("scikit-image", best_of_scikit_image(case, padded=False))
            add("scikit-image, padded", best_of_scikit_image(case, padded=True))
    for name, cells in rows.items():
        print("|", " | ".join([name, *cells]), "|")


if __name__ == "__main__":
    main()
