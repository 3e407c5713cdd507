#!/usr/bin/env python3
"""Times the workloads of `voxmill bench` in other libraries, to reproduce docs/performance.md.

    scripts/peers.py [WORKLOAD...]          CuPy, PyTorch and JAX, whichever are installed
    scripts/peers.py --cpu [WORKLOAD...]    SciPy, on all cores
    scripts/peers.py --job IN PSF OUT       a whole job in CuPy, to be timed from the shell

Data is float32 and on the device. Plans, compilation and spectra are made before the clock starts.
A figure is the median of seven runs after two to warm up, in milliseconds per step.
"""

import argparse
import importlib.util
import json
import os
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

Shape = tuple[int, ...]
# A function to time, its arguments on the host, and the steps that one call takes.
Trial = tuple[Callable[..., Any], list[Any], int]
CUBE = (512, 512, 512)
STEPS = 10


@dataclass
class Peer:
    name: str
    maths: Any
    fft: Any
    upload: Callable[[Any], Any]
    wait: Callable[[Any], Any]
    pad_edges: Callable[[Any], Any]
    advect: Callable[[Any, Any], Any]
    ndimage: Any = None
    compile_ffts: Callable[[Any], Any] = lambda function: function
    compile_maths: Callable[[Any], Any] = lambda function: function


def advect_with(ndimage: Any) -> Callable[[Any, Any], Any]:
    def advect(field: Any, places: Any) -> Any:
        upstream = places - field
        return [ndimage.map_coordinates(c, upstream, order=1, mode="nearest") for c in field]

    return advect


def cupy_peer() -> Peer:
    import cupy
    from cupyx.scipy import ndimage

    def wait(_: Any) -> None:
        cupy.cuda.Device().synchronize()

    return Peer(
        "cupy",
        cupy,
        cupy.fft,
        cupy.asarray,
        wait,
        lambda u: cupy.pad(u, 1, "edge"),
        advect_with(ndimage),
        ndimage,
    )


def torch_peer() -> Peer:
    import torch
    from torch.nn import functional

    def advect(field: Any, places: Any) -> Any:
        unit = (places - field) * (2 / (field.shape[1] - 1)) - 1
        grid = unit.flip(0).permute(1, 2, 3, 0)[None]
        return functional.grid_sample(field[None], grid, padding_mode="border", align_corners=True)

    return Peer(
        "torch",
        torch,
        torch.fft,
        lambda array: torch.from_numpy(array).cuda(),
        lambda _: torch.cuda.synchronize(),
        lambda u: functional.pad(u[None], [1] * 6, "replicate")[0],
        advect,
        compile_maths=torch.compile,
    )


def jax_peer() -> Peer:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax

    return Peer(
        "jax",
        jax.numpy,
        jax.numpy.fft,
        jax.device_put,
        jax.block_until_ready,
        lambda u: jax.numpy.pad(u, 1, "edge"),
        advect_with(jax.scipy.ndimage),
        compile_ffts=jax.jit,
        compile_maths=jax.jit,
    )


def scipy_peer() -> Peer:
    from scipy import fft, ndimage

    return Peer(
        "scipy",
        np,
        fft,
        np.asarray,
        id,
        lambda u: np.pad(u, 1, "edge"),
        advect_with(ndimage),
        ndimage,
    )


def noise(shape: Shape) -> Any:
    return np.random.default_rng(0).random(shape, np.float32) + np.float32(0.1)


def fourier(peer: Peer, shape: Shape, taps: Shape, wrap: bool, steps: int = 0) -> Trial:
    """One convolution, or `steps` of Richardson-Lucy."""
    from scipy import fft

    reach = [0 if wrap else side // 2 for side in taps]
    grid = tuple(fft.next_fast_len(n + r, real=True) for n, r in zip(shape, reach, strict=True))
    inside = tuple(slice(r, r + n) for n, r in zip(shape, reach, strict=True))
    kernel = noise(taps) / noise(taps).sum()

    def convolve(image: Any, spectrum: Any) -> Any:
        return peer.fft.irfftn(spectrum * peer.fft.rfftn(image, grid), grid)[inside]

    def deconvolve(image: Any, spectrum: Any, flipped: Any) -> Any:
        guess = image
        for _ in range(steps):
            guess = guess * convolve(image / (convolve(guess, spectrum) + 1e-12), flipped)
        return guess

    arrays = [noise(shape), fft.rfftn(kernel, grid)]
    if steps == 0:
        return peer.compile_ffts(convolve), arrays, 1
    return peer.compile_ffts(deconvolve), [*arrays, fft.rfftn(np.flip(kernel), grid)], steps


def perona_malik(peer: Peer) -> Trial:
    @peer.compile_maths
    def step(u: Any) -> Any:
        p, mid = peer.pad_edges(u), slice(1, -1)
        faces = [
            face
            for s in (slice(None, -2), slice(2, None))
            for face in (p[s, mid, mid], p[mid, s, mid], p[mid, mid, s])
        ]
        return u + 0.1 * sum(d / (1 + 25 * d * d) for d in (face - u for face in faces))

    def run(u: Any) -> Any:
        for _ in range(STEPS):
            u = step(u)
        return u

    return run, [noise(CUBE)], STEPS


def advect(peer: Peer) -> Trial:
    places = np.indices((256, 256, 256), np.float32)
    return peer.compile_maths(peer.advect), [noise(places.shape), places], 1


def rule(peer: Peer, name: str) -> Trial:
    """An update rule on two fields, of which Lenia's second is its kernel's spectrum."""
    from scipy import fft

    xp = peer.maths

    def laplacian(u: Any) -> Any:
        return sum(xp.roll(u, by, axis) for axis in range(3) for by in (-1, 1)) - 6 * u

    def gray_scott(u: Any, v: Any) -> Any:
        growth = u * v * v
        fed = u + 0.12 * laplacian(u) - growth + 0.04 * (1 - u)
        return fed, v + 0.06 * laplacian(v) + growth - 0.1 * v

    def wave(u: Any, before: Any) -> Any:
        return 2 * u - before + 0.25 * laplacian(u), u

    def lenia(u: Any, spectrum: Any) -> Any:
        off = (peer.fft.irfftn(peer.fft.rfftn(u) * spectrum, CUBE) - 0.15) / 0.016
        return xp.clip(u + 0.1 * (2 * xp.exp(-off * off / 2) - 1), 0, 1), spectrum

    step = peer.compile_maths({"gray-scott": gray_scott, "wave": wave, "lenia": lenia}[name])

    def run(*fields: Any) -> Any:
        for _ in range(STEPS):
            fields = step(*fields)
        return fields

    kernel = noise((27, 27, 27))
    other = fft.rfftn(kernel / kernel.sum(), CUBE) if name == "lenia" else noise(CUBE) / 4
    return run, [noise(CUBE) / 4, other], STEPS


WORKLOADS: dict[str, Callable[[Peer], Trial | None]] = {
    "convolve-wrap": lambda peer: fourier(peer, CUBE, (63, 63, 63), True),
    "convolve-zero": lambda peer: fourier(peer, CUBE, (63, 63, 63), False),
    "rl-wrap": lambda peer: fourier(peer, CUBE, (63, 63, 63), True, STEPS),
    "rl-stack": lambda peer: fourier(peer, (150, 1000, 1000), (61, 65, 65), False, STEPS),
    "gaussian": lambda peer: (
        peer.ndimage and (lambda u: peer.ndimage.gaussian_filter(u, 3), [noise(CUBE)], 1)
    ),
    "median": lambda peer: (
        peer.ndimage and (lambda u: peer.ndimage.median_filter(u, 3), [noise(CUBE)], 1)
    ),
    "perona-malik": perona_malik,
    "advect": advect,
    "gray-scott": lambda peer: rule(peer, "gray-scott"),
    "wave": lambda peer: rule(peer, "wave"),
    "lenia": lambda peer: rule(peer, "lenia"),
}


def milliseconds(peer: Peer, trial: Trial) -> float:
    function, arrays, steps = trial
    arguments = [peer.upload(array) for array in arrays]

    def once() -> float:
        start = time.perf_counter()
        peer.wait(function(*arguments))
        return 1000 * (time.perf_counter() - start) / steps

    return statistics.median([once() for _ in range(9)][2:])


def gpu_peers() -> Iterator[Peer]:
    for module, make in {"cupy": cupy_peer, "torch": torch_peer, "jax": jax_peer}.items():
        if importlib.util.find_spec(module):
            yield make()
        else:
            print(f"{module} is not installed")


def whole_job(stack: str, psf: str, output: str) -> None:
    import cupy
    import tifffile
    from cupyx.scipy import signal

    image = cupy.asarray(tifffile.imread(stack)).astype(np.float32)
    kernel = cupy.asarray(tifffile.imread(psf)).astype(np.float32)
    kernel /= kernel.sum()
    guess = image.copy()
    for _ in range(30):
        blurred = signal.fftconvolve(guess, kernel, "same")
        guess *= signal.fftconvolve(image / (blurred + 1e-12), cupy.flip(kernel), "same")
    tifffile.imwrite(output, cupy.asnumpy(guess))


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    parser.add_argument("--cpu", action="store_true")
    parser.add_argument("--job", nargs=3, metavar=("IN", "PSF", "OUT"))
    parser.add_argument("--json", type=Path, help="also write the times to this file")
    call = parser.parse_args()
    if unknown := set(call.workloads) - set(WORKLOADS):
        parser.error(f"there is no workload {unknown.pop()}; there are {', '.join(WORKLOADS)}")
    if call.job:
        whole_job(*call.job)
        return

    from scipy import fft

    peers = [scipy_peer()] if call.cpu else list(gpu_peers())
    times: dict[str, dict[str, float]] = {}
    with fft.set_workers(len(os.sched_getaffinity(0))):
        for name in call.workloads or WORKLOADS:
            trials = ((peer, WORKLOADS[name](peer)) for peer in peers)
            times[name] = {peer.name: milliseconds(peer, trial) for peer, trial in trials if trial}
            print(
                f"{name:16}", *(f"{peer} {ms:.3f} " for peer, ms in times[name].items()), flush=True
            )
    if call.json:
        call.json.write_text(json.dumps(times, indent=1))


if __name__ == "__main__":
    main()
