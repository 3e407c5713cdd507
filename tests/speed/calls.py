"""Times everyday calls of the Python package, in milliseconds, and holds them to their targets.

On a GPU the arrays are CuPy's, and the peer is CuPy. With --cpu they are NumPy's, the peers are
SciPy and scikit-image, and all run on one core, since most of those use no more.
"""

import argparse
import os
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
import voxmill

TURN = np.array([[0.8, 0, 0.6, -280], [0, 1, 0, 0], [-0.6, 0, 0.8, 140]])


class Case(NamedTuple):
    operation: str
    keywords: dict[str, Any]
    peer: Callable[[Any], Any] | None = None
    target: float | None = None  # in copies of the volume, on a GPU
    prime_sides: bool = False


def weights(*shape: int) -> np.ndarray:
    return np.random.default_rng(1).random(shape, np.float32)


def cases_with(xp: Any, scipy: str, side: int) -> dict[str, Case]:
    image, signal, fft = (import_module(f"{scipy}.{name}") for name in ("ndimage", "signal", "fft"))
    turn = TURN * [1, 1, 1, side / 1000]

    def gaussian(sigma: float, target: float) -> Case:
        return Case("gaussian", {"sigma": sigma}, lambda v: image.gaussian_filter(v, sigma), target)

    def rank(name: str, size: Any, target: float | None) -> Case:
        peer = getattr(image, f"{name}_filter")
        return Case(name, {"size": size}, lambda v: peer(v, size), target)

    def convolve(size: int, target: float | None) -> Case:
        kernel = weights(size, size, size)
        theirs = xp.asarray(kernel)
        is_direct = size < (11 if xp is not np else 5)
        peer = image.convolve if is_direct else lambda v, k: signal.fftconvolve(v, k, "same")
        return Case("convolve", {"kernel": kernel}, lambda v: peer(v, theirs), target)

    def affine(name: str, order: int, target: float) -> Case:
        text = "; ".join(" ".join(map(str, row)) for row in turn)
        keywords = {"affine": text, "interpolation": name}
        matrix = xp.asarray(turn)
        return Case(
            "resample", keywords, lambda v: image.affine_transform(v, matrix, order=order), target
        )

    def power(volume: Any) -> Any:
        return fft.fftshift(abs(fft.fftn(volume)) ** 2)

    ten = {"iterations": 10}
    psf = weights(31, 33, 33)
    cases = {
        "subtract": Case("arithmetic", {"subtract": 0.5}, lambda v: v - xp.float32(0.5), 1.25),
        "project-z": Case("project", {"axis": "z"}, lambda v: v.max(0), 0.8),
        "project-x": Case("project", {"axis": "x"}, lambda v: v.max(2), 0.8),
        "gaussian-1": gaussian(1, 2),
        "gaussian-3": gaussian(3, 3.5),
        "gaussian-10": gaussian(10, 10),
        "gaussian-30": gaussian(30, 16),
        "median-1x3x3": rank("median", (1, 3, 3), 2),
        "median-3": rank("median", 3, None),
        "median-1x5x5": rank("median", (1, 5, 5), 10),
        "median-5": rank("median", 5, 100),
        "median-7": rank("median", 7, 500),
        "minimum-3": rank("minimum", 3, 2),
        "minimum-31": rank("minimum", 31, 6),
        "convolve-3": convolve(3, 2),
        "convolve-5": convolve(5, 4),
        "convolve-9": convolve(9, None),
        "convolve-31": convolve(31, None),
        "laplacian-of-gaussian": Case(
            "laplacian_of_gaussian", {"sigma": 2}, lambda v: image.gaussian_laplace(v, 2), 8
        ),
        "gradient-magnitude": Case(
            "gradient_magnitude", {"sigma": 1}, lambda v: image.gaussian_gradient_magnitude(v, 1), 5
        ),
        "band-pass": Case("band_pass", {"shortest": 4, "longest": 40}, None, 20),
        "power-spectrum": Case("power_spectrum", {}, power),
        "power-spectrum-primes": Case("power_spectrum", {}, power, prime_sides=True),
        "affine-linear": affine("linear", 1, 2.5),
        "affine-cubic": affine("cubic", 3, 14),
        "enlarge-nearest": Case(
            "resample",
            {"voxel_size": 0.7, "interpolation": "nearest"},
            lambda v: image.zoom(v, 1 / 0.7, order=0),
        ),
        "halve": Case(
            "resample",
            {"voxel_size": 2},
            lambda v: image.zoom(image.gaussian_filter(v, 0.5), 0.5, order=1),
            3,
        ),
        "deskew": Case("deskew", {"angle": 31.8, "spacing": "0.4,0.104,0.104um"}, None, 3),
        "deskew-to-coverslip": Case(
            "deskew",
            {"angle": 31.8, "spacing": "0.4,0.104,0.104um", "to_coverslip": True},
            None,
            15,
        ),
        "heat-x10": Case("diffuse", ten, None, 9),
        "tv-denoise-x10": Case("tv_denoise", {**ten, "weight": 0.1}, None, 65),
        "gvf-x10": Case("gvf", ten, None, 55),
        "deconvolve-x10": Case("deconvolve", {**ten, "psf": psf}),
        "deconvolve-tv-x10": Case("deconvolve", {**ten, "psf": psf, "tv": 0.002}, None, 250),
        "deconvolve-adaptive-x10": Case(
            "deconvolve",
            {**ten, "psf": psf, "smoothing": 1, "gain": 1, "offset": 0, "dark_level": 0},
            None,
            400,
        ),
    }
    if xp is np:
        restoration, filters = (
            import_module("skimage.restoration"),
            import_module("skimage.filters"),
        )
        peers: dict[str, Callable[[Any], Any]] = {
            "band-pass": lambda v: filters.butterworth(v, 0.25, order=4, npad=32),
            "tv-denoise-x10": lambda v: restoration.denoise_tv_chambolle(v, 0.1, 0, 10),
            "deconvolve-x10": lambda v: restoration.richardson_lucy(v, psf, 10),
            "heat-x10": lambda v: [v := v + image.laplace(v) / 7 for _ in range(10)],
        }
        cases |= {name: cases[name]._replace(peer=peer) for name, peer in peers.items()}
    return cases


def milliseconds(call: Callable[[], Any], wait: Callable[[], None]) -> float:
    """The median of up to nine calls after the first."""
    times: list[float] = []
    while len(times) < 2 or (len(times) < 10 and sum(times[1:]) < 1):
        wait()
        start = time.perf_counter()
        call()
        wait()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[1:])


def timings(case: Case, volume: Any, device: str, wait: Callable[[], None]) -> list[float]:
    """Prepared, plain and the peer's. The first leaves its compiled kernels for the second."""
    function = getattr(voxmill, case.operation)
    with voxmill.prepare(function, device=device, **case.keywords) as operation:
        out = operation(volume)
        prepared = milliseconds(lambda: operation(volume, out=out), wait)
    plain = milliseconds(lambda: function(volume, device=device, **case.keywords), wait)
    voxmill.release_memory()
    peer = case.peer
    return [prepared, plain, milliseconds(lambda: peer(volume), wait) if peer else np.nan]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", action="store_true")
    parser.add_argument("cases", nargs="*")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    xp: Any = np if arguments.cpu else import_module("cupy")
    if arguments.cpu:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])
        shape, primes, device, scipy = (64, 256, 256), (61, 251, 241), "cpu", "scipy"
    else:
        shape, primes, device, scipy = (128, 1000, 1000), (127, 997, 991), "cuda", "cupyx.scipy"
    wait = (lambda: None) if arguments.cpu else xp.cuda.runtime.deviceSynchronize
    volume = xp.asarray(weights(*shape) + np.float32(0.1))
    twin = xp.empty_like(volume)
    copy = milliseconds(lambda: [xp.copyto(twin, volume) for _ in range(20)], wait) / 20
    print(f"{voxmill.devices()[-1 if arguments.cpu else 0].name}, {shape}; a copy takes {copy:.3f}")
    print("| Call | Prepared | Plain | Peer | Copies | Target | Misses |")
    cases = cases_with(xp, scipy, shape[2])
    misses: list[str] = []
    for name in arguments.cases or cases:
        case = cases[name]
        source = volume[tuple(map(slice, primes))].copy() if case.prime_sides else volume
        prepared, plain, peer = timings(case, source, device, wait)
        checks = {"peer": peer < plain}
        if not arguments.cpu:
            checks["target"] = prepared / copy > (case.target or np.inf)
            checks["plain"] = plain > 1.1 * prepared + 0.15
        missed = [check for check, fails in checks.items() if fails]
        misses += missed
        print(
            f"| `{name}` | {prepared:.2f} | {plain:.2f} | {peer:.2f} | {prepared / copy:.2f} "
            f"| {case.target or ''} | {', '.join(missed)} |",
            flush=True,
        )
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
