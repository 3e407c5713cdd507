"""What the tests of pictures share."""

import numpy as np
from PIL import Image


def ball(centre=(19.5, 19.5, 19.5), radius=8.0, shape=(40, 40, 40)):
    """It is 0.5 on the sphere, and falls by 1 over four voxels."""
    distance = np.linalg.norm(np.indices(shape) - np.reshape(centre, (3, 1, 1, 1)), axis=0)
    return np.clip(0.5 + (radius - distance) / 4, 0, 1).astype(np.float32)


def read(path):
    with Image.open(path) as picture:
        return np.asarray(picture).astype(int)


def span(mask):
    """The height and the width of what is set."""
    return tuple(np.ptp(np.nonzero(mask), axis=1) + 1)


def tinged(picture, channel, by=40):
    """Where one of red, green and blue stands out from the other two."""
    others = np.delete(picture[..., :3], channel, axis=-1).max(axis=-1)
    return picture[..., channel] > others + by


def save_on_grid(path, voxels, spacing, origin=(0, 0, 0)):
    """As NRRD, with cubic voxels of so many micrometres."""
    kind = {"uint8": "uchar", "float32": "float"}[voxels.dtype.name]
    header = (
        f"NRRD0004\ntype: {kind}\ndimension: 3\nsizes: {' '.join(map(str, voxels.shape[::-1]))}\n"
        "encoding: raw\nendian: little\nspace dimension: 3\n"
        f"space directions: ({spacing},0,0) (0,{spacing},0) (0,0,{spacing})\n"
        f'space origin: ({",".join(map(str, origin))})\nspace units: "um" "um" "um"\n\n'
    )
    path.write_bytes(header.encode() + voxels.tobytes())
