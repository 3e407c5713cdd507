"""Meshes are closed, face outwards, and lie where the world says."""

import subprocess
from collections import Counter

import numpy as np
import pytest
import voxmill
from scipy.spatial.transform import Rotation

SEMI_AXES = np.array([11, 17, 23])


def ellipsoid():
    """It is 1 on the surface, and higher within."""
    offsets = np.indices((30, 40, 70)) - np.reshape([14.3, 19.6, 40.2], (3, 1, 1, 1))
    return 2 - np.linalg.norm(offsets / SEMI_AXES.reshape(3, 1, 1, 1), axis=0)


def volume_of(mesh, label=None):
    faces = mesh["faces"]
    if label is not None:
        faces = faces[mesh["labels"][faces[:, 0]] == label]
    return np.linalg.det(mesh["vertices"].astype(float)[faces]).sum() / 6


def assert_closed(mesh):
    """Each edge is gone along once in each direction."""
    edges = Counter(map(tuple, mesh["faces"][:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2).tolist()))
    assert set(edges.values()) == {1}
    assert all((b, a) in edges for a, b in edges)
    assert len(np.unique(mesh["faces"])) == len(mesh["vertices"])


@pytest.mark.parametrize("hand", [1, -1])
def test_an_ellipsoid_in_the_world(device, hand):
    turn = Rotation.from_rotvec([0.3, -0.5, 0.2]).as_matrix() * [hand, 1, 1]
    volume = voxmill.Volume(
        ellipsoid(),
        spacing=(2, 0.5, 0.25),
        origin=(5, -7, 90),
        directions=tuple(map(tuple, turn.T[::-1])),
    )
    mesh = voxmill.mesh(volume, level=1, device=device)
    assert_closed(mesh)
    assert volume_of(mesh) == pytest.approx(4 / 3 * np.pi * SEMI_AXES.prod() / 4, rel=0.005)
    voxels = ((mesh["vertices"] - volume.origin) @ turn)[:, ::-1] / volume.spacing
    radii = np.linalg.norm((voxels - [14.3, 19.6, 40.2]) / SEMI_AXES, axis=1)
    np.testing.assert_allclose(radii, 1, atol=0.002)


@pytest.mark.parametrize("shape", [(12, 13, 70), (1, 9, 32), (5, 1, 31), (1, 1, 1)])
def test_every_case_of_a_cube_closes(device, shape):
    random = np.random.default_rng(1)
    noise = random.integers(0, 4, shape)
    noise.flat[0] = 3
    for keywords in ({"level": 2}, {"level": 1.5}, {}):
        assert_closed(voxmill.mesh(noise, device=device, **keywords))


def test_the_faces_of_the_volume_close_what_they_cut(device):
    mesh = voxmill.mesh(np.ones((20, 30, 40)), level=0.5, device=device)
    np.testing.assert_array_equal(np.ptp(mesh["vertices"], axis=0), [40, 30, 20])
    assert volume_of(mesh) == pytest.approx(24000, rel=0.002)


def test_touching_labels_each_get_a_smooth_surface(device):
    large = 2**40 + 1
    labels = np.where(ellipsoid() > 1, np.where(np.arange(70) < 40, 7, large), 0)
    mesh = voxmill.mesh(labels, device=device)
    assert_closed(mesh)
    assert set(mesh["labels"]) == {7, large}
    for label in (7, large):
        assert volume_of(mesh, label) == pytest.approx((labels == label).sum(), rel=0.01)

    def area(mesh):
        a, b, c = mesh["vertices"][mesh["faces"].T]
        return np.linalg.norm(np.cross(b - a, c - a), axis=1).sum()

    exact = area(voxmill.mesh(ellipsoid(), level=1, device=device))
    assert area(voxmill.mesh(labels > 0, device=device)) == pytest.approx(exact, rel=0.02)


def test_a_level_in_sigmas(device):
    volume = ellipsoid()
    level = volume.mean() + 1.5 * volume.std()
    by_sigma, by_value = (
        voxmill.mesh(volume, level=one, device=device) for one in ("1.5sigma", level)
    )
    np.testing.assert_allclose(by_sigma["vertices"], by_value["vertices"], atol=1e-3)


@pytest.mark.parametrize("extension", ["stl", "ply", "glb", "gltf"])
def test_another_program_reads_the_files(tmp_path, extension):
    trimesh = pytest.importorskip("trimesh")
    labels = (ellipsoid() > 1).astype(np.uint8)
    labels[1:6, 1:6, 1:6] = 5
    np.save(tmp_path / "level.npy", ellipsoid())
    np.save(tmp_path / "labels.npy", labels)
    for name, voxels, keywords in [("level", ellipsoid(), {"level": 1}), ("labels", labels, {})]:
        flags = [f"--level={level}" for level in keywords.values()]
        command = [
            "voxmill",
            "mesh",
            f"{name}.npy",
            f"{name}.{extension}",
            "--spacing",
            "2um",
            *flags,
        ]
        subprocess.run(command, cwd=tmp_path, check=True)
        read = trimesh.load(tmp_path / f"{name}.{extension}", force="mesh")
        assert read.is_volume
        assert read.volume == pytest.approx(8 * volume_of(voxmill.mesh(voxels, **keywords)))
    if extension.startswith("gl"):
        assert set(trimesh.load(tmp_path / f"labels.{extension}").geometry) == {
            "label 1",
            "label 5",
        }


def test_a_recipe_ends_in_a_mesh_beyond_its_memory(tmp_path):
    np.save(tmp_path / "a.npy", np.tile(ellipsoid(), (6, 5, 3)).astype(np.float32))
    (tmp_path / "r.toml").write_text(
        'version = 1\n[[step]]\nop = "gaussian"\n[[step]]\nop = "mesh"\nlevel = 1.5\n'
    )
    for folder, flags in [("whole", []), ("small", ["--memory", "24MiB"])]:
        command = [
            "voxmill",
            "run",
            "r.toml",
            "a.npy",
            "--output-dir",
            folder,
            "--device",
            "cpu",
            *flags,
        ]
        subprocess.run(command, cwd=tmp_path, check=True)
    assert (tmp_path / "whole/a.ply").read_bytes() == (tmp_path / "small/a.ply").read_bytes()


@pytest.mark.parametrize(
    ("volume", "keywords", "hint"),
    [
        (ellipsoid(), {}, "Give level"),
        (ellipsoid(), {"level": 5}, "The highest is 1.9"),
        (np.zeros((3, 3, 3)), {}, "all labels are 0"),
        (np.ones((2, 3, 3, 3)), {"level": 0}, "with select"),
    ],
)
def test_what_has_no_mesh(device, volume, keywords, hint):
    with pytest.raises(voxmill.Error, match=hint):
        voxmill.mesh(volume, device=device, **keywords)
