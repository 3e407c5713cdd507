"""Times the steps from a sharp volume to an answer, in milliseconds, and holds them to targets.

On a GPU the arrays are CuPy's, and so are the peers. With --cpu they are NumPy's and SciPy's. Each
is a plain call, with the result left where the input lies.
"""

import argparse
import sys
import warnings
from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
import voxmill
from calls import milliseconds
from scipy.spatial.transform import Rotation

STROKES = ";".join(f"9 6 ball 0 {i},40,200 {i},200,260" for i in range(100, 400, 3))


class Case(NamedTuple):
    ours: Callable[[], Any]
    peer: Callable[[], Any] | None = None
    gain: float = 1  # on the peer
    most_on_gpu: float = np.inf


class Data:
    """Each is made when a case first needs it."""

    def __init__(self, xp: Any, image: Any, side: int) -> None:
        self.xp, self.image, self.side = xp, image, side

    def noise(self, side: int, sigma: float, seed: int) -> Any:
        white = self.xp.random.default_rng(seed).standard_normal((side,) * 3, dtype=np.float32)
        smooth = voxmill.gaussian(white, sigma=sigma, boundary="wrap")
        return smooth / smooth.std()

    @cached_property
    def cells(self) -> Any:
        return self.noise(self.side, 3, 1)

    @cached_property
    def photons(self) -> Any:
        return 100 + 40 * self.cells.clip(0) ** 2 + 5 * self.noise(self.side, 0, 2)

    @cached_property
    def blobs(self) -> Any:
        """Tens of thousands of objects."""
        return self.cells > 1.5

    @cached_property
    def sponge(self) -> Any:
        """Half of the voxels, nearly all in one object."""
        return self.cells > 0

    @cached_property
    def specks(self) -> Any:
        """Millions of objects."""
        return self.noise(self.side, 0, 3) > 0.8

    @cached_property
    def nearly_full(self) -> Any:
        """A few dozen holes, so that the distances are long."""
        return self.cells < 4.5

    @cached_property
    def labels(self) -> Any:
        return voxmill.label(self.blobs, dtype=np.int32)

    @cached_property
    def large_labels(self) -> Any:
        return voxmill.label(self.noise(self.side, 12, 11) > 1.5, dtype=np.int32)

    @cached_property
    def pair(self) -> tuple[Any, Any]:
        """Of half the side: turned by 8 degrees, bent by about two voxels, and noisy."""
        side = self.side // 2
        moving = (self.noise(side, 3, 4) > 0) + 2 * (self.noise(side, 9, 5) > 0)
        moving = voxmill.gaussian(moving, sigma=1)
        turn = self.xp.asarray(Rotation.from_rotvec((4, -5, 5), degrees=True).as_matrix())
        grid = self.xp.indices((side,) * 3) - side / 2
        places = self.xp.tensordot(turn, grid, 1) + side / 2 + 3
        places += 1.2 * self.xp.stack([self.noise(side, side / 10, 6 + i) for i in range(3)])
        fixed = self.image.map_coordinates(moving, places, order=1, mode="nearest")
        return moving + 0.1 * self.noise(side, 0, 9), fixed + 0.1 * self.noise(side, 0, 10)


def cases_with(data: Data) -> dict[str, Case]:
    xp, image = data.xp, data.image

    def label(mask: str, connectivity: int) -> Case:
        structure = np.ones((3, 3, 3)) if connectivity == 26 else None
        return Case(
            lambda: voxmill.label(getattr(data, mask), connectivity=connectivity),
            lambda: image.label(getattr(data, mask), structure),
            2,
        )

    def distance(mask: str) -> Case:
        return Case(
            lambda: voxmill.distance(getattr(data, mask)),
            lambda: image.distance_transform_edt(getattr(data, mask)),
            2,
        )

    def sums() -> Any:
        """Less than `measure` gives: no centres, boxes or extremes, which take far longer."""
        index = xp.arange(1, int(data.labels.max()) + 1)
        return [f(data.photons, data.labels, index) for f in (image.sum_labels, image.mean)]

    def register(model: Any, most: float) -> Case:
        return Case(
            lambda: voxmill.register(data.pair[0], fixed=data.pair[1], model=model), None, 1, most
        )

    def on_photons(name: str, peer: Callable[[Any], Any] | None = None, **keywords: Any) -> Case:
        function = getattr(voxmill, name)
        return Case(
            lambda: function(data.photons, **keywords), peer and (lambda: peer(data.photons))
        )

    def series() -> Any:
        return xp.stack(data.pair)[:, None]

    def tiles() -> list[Any]:
        side = data.side * 5 // 9
        ends = (slice(None, side), slice(-side, None))
        return [data.photons[: data.side // 4, y, x] for y in ends for x in ends]

    return {
        "label-blobs": label("blobs", 6),
        "label-sponge-26": label("sponge", 26),
        "label-specks": label("specks", 6),
        "distance-blobs": distance("blobs"),
        "distance-sponge": distance("sponge"),
        "distance-far": distance("nearly_full"),
        "measure": Case(lambda: voxmill.measure(data.labels, intensity=data.photons), sums, 2),
        "fill-holes": Case(
            lambda: voxmill.fill_holes(data.blobs), lambda: image.binary_fill_holes(data.blobs)
        ),
        "paint": Case(lambda: voxmill.paint(data.large_labels, strokes=STROKES)),
        "watershed": Case(lambda: voxmill.watershed(data.blobs)),
        "mesh-level": Case(lambda: voxmill.mesh(data.cells, level=2.5)),
        "mesh-labels": Case(lambda: voxmill.mesh(data.large_labels, smooth=0)),
        "threshold": on_photons("threshold", lambda v: v > xp.histogram(v, 256)[1][99]),
        "normalize": on_photons("normalize", lambda v: v / xp.percentile(v, (1, 99.8))[1]),
        "opening": on_photons("opening", lambda v: image.grey_opening(v, 5), size=5),
        "top-hat": on_photons("subtract_background", lambda v: image.white_tophat(v, 21)),
        "correct-bleaching": on_photons("correct_bleaching", over="depth"),
        "spots": on_photons("spots", sigma=1.5),
        "resolution": on_photons("resolution"),
        "sharpen": on_photons("sharpen", b_factor=-50, spacing="1angstrom"),
        "fsc": Case(lambda: voxmill.fsc(data.photons, other=data.cells)),
        "register-rigid": register("rigid", 300),
        "register-deformable": register("deformable", 1000),
        "stabilize": Case(lambda: voxmill.stabilize(series(), model="rigid")),
        "align-channels": Case(lambda: voxmill.align_channels(series()[:, 0], model="rigid")),
        "stitch": Case(lambda: voxmill.stitch(*tiles(), columns=2, overlap=18)),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", action="store_true")
    parser.add_argument("--side", type=int, default=512)
    parser.add_argument("cases", nargs="*")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    xp: Any = np if arguments.cpu else import_module("cupy")
    image = import_module("scipy.ndimage" if arguments.cpu else "cupyx.scipy.ndimage")
    wait = (lambda: None) if arguments.cpu else xp.cuda.runtime.deviceSynchronize
    if arguments.cpu and len(voxmill.devices()) > 1:
        parser.error("hide the GPU first, with CUDA_VISIBLE_DEVICES=")
    print(f"{voxmill.devices()[0].name}, {arguments.side} a side")
    print("| Call | Voxmill | Peer | Gain | Misses |")
    cases = cases_with(Data(xp, image, arguments.side))
    misses = 0
    for name in arguments.cases or cases:
        case = cases[name]
        ours = milliseconds(case.ours, wait)
        voxmill.release_memory()
        peer = milliseconds(case.peer, wait) if case.peer else np.nan
        missed = peer < case.gain * ours or (not arguments.cpu and ours > case.most_on_gpu)
        misses += missed
        print(
            f"| `{name}` | {ours:.3g} | {peer:.3g} | {peer / ours:.1f} | {'yes' * missed} |",
            flush=True,
        )
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
