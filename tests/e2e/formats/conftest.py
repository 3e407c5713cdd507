import json

import numpy as np
import pytest


class Files:
    """Shows what voxmill makes of a file in the scratch folder."""

    def __init__(self, voxmill):
        self.voxmill = voxmill

    @staticmethod
    def noise(shape, dtype="uint16", seed=0):
        random = np.random.default_rng(seed)
        kind = np.dtype(dtype).newbyteorder("=")
        if kind.kind == "f":
            return random.normal(0, 100, shape).astype(dtype)
        limits = np.iinfo(kind)
        return random.integers(limits.min, limits.max, shape, kind, endpoint=True).astype(dtype)

    def info(self, name, *flags):
        return json.loads(self.voxmill("info", name, "--json", *flags).stdout)

    def load(self, name, *flags):
        self.voxmill("convert", name, "loaded.npy", "--overwrite", *flags)
        return np.load(self.voxmill.folder / "loaded.npy")

    def holds(self, name, expected, *flags):
        """The voxels and their type are those of `expected`, whose axes are the last of tczyx."""
        found = self.load(name, *flags)
        assert found.dtype == expected.dtype.newbyteorder("=")
        np.testing.assert_array_equal(
            *(a.reshape((1,) * (5 - a.ndim) + a.shape) for a in (found, expected))
        )

    def write(self, name, voxels, *flags):
        np.save(self.voxmill.folder / "written.npy", voxels)
        return self.voxmill("convert", "written.npy", name, *flags).stderr

    def refuses(self, name, *words, flags=(), status=1):
        message = self.voxmill("info", name, *flags, status=status).stderr
        for word in (name, *words):
            assert word in message


@pytest.fixture
def files(voxmill, monkeypatch):
    monkeypatch.chdir(voxmill.folder)
    return Files(voxmill)
