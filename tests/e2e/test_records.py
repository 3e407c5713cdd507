"""A record holds whatever bears on its result."""

import json

import numpy as np
import pytest
from scipy import ndimage


@pytest.fixture
def folder(tmp_path):
    values = np.random.default_rng(1)
    specimen = ndimage.gaussian_filter((values.random((2, 12, 40, 48)) > 0.99) * 1e4, (0, 1, 1, 1))
    np.save(tmp_path / "in.npy", values.poisson(specimen * [[[[1]]], [[[30]]]] + 50).astype("u2"))
    np.save(tmp_path / "psf.npy", ndimage.gaussian_filter(np.pad(np.ones((1, 1, 1), "f4"), 3), 1))
    return tmp_path


def record_of(path):
    return json.loads(path.with_name(path.name + ".voxmill.json").read_text())


@pytest.mark.parametrize(
    ("call", "names"),
    [
        (
            "deconvolve --psf psf.npy --background auto",
            {"background", "method", "iterations", "smoothing", "gain", "dark-level"},
        ),
        ("deconvolve --psf psf.npy --background auto --method rl", {"background", "iterations"}),
        ("deconvolve --psf psf.npy --background auto --method wiener", {"background"}),
        ("tv-denoise --iterations 5", {"weight"}),
        ("diffuse --model perona-malik", {"dt", "kappa"}),
    ],
)
def test_what_was_chosen_gives_the_same_result_when_it_is_pinned(
    voxmill, folder, call, names, device
):
    words = [*call.split(), "--device", device]
    voxmill(*words, "in.npy", "out.npy", "--record")
    chosen = record_of(folder / "out.npy")["chosen"]
    assert [(one["step"], one["op"], one["channel"]) for one in chosen] == [
        (1, words[0], 0),
        (1, words[0], 1),
    ]
    for one in chosen:
        assert one.keys() - {"step", "op", "time_point", "channel"} == names
        pinned = [word for word in words if word not in ("--background", "auto")]
        pinned += [f"--{name}={one[name]}" for name in names]
        voxmill(*pinned, "in.npy", "pinned.npy", "--overwrite", "--record")
        assert record_of(folder / "pinned.npy")["chosen"] == []
        got, want = (np.load(folder / name)[one["channel"]] for name in ("pinned.npy", "out.npy"))
        np.testing.assert_allclose(
            got, want, rtol=0, atol=0 if device == "cpu" else 1e-4 * want.max()
        )
    assert all(name in voxmill("info", "out.npy").stdout for name in names)


@pytest.mark.parametrize(
    "flags", ["--device cpu,cpu", "--device cpu,cpu,cpu,cpu", "--device cpu --memory 300KiB"]
)
def test_teams_and_tiles_record_the_same_choices(voxmill, folder, flags):
    (folder / "r.toml").write_text(
        'version = 1\n[[step]]\nop = "gaussian"\n[[step]]\nop = "tv-denoise"\n'
    )
    voxmill("run", "r.toml", "in.npy", "--output-dir", "one", "--device", "cpu")
    voxmill("run", "r.toml", "in.npy", "--output-dir", "other", *flags.split())
    one, other = (record_of(folder / name / "in.npy")["chosen"] for name in ("one", "other"))
    assert len(one) == 2
    assert other == [pytest.approx(choice, rel=1e-5) for choice in one]


@pytest.mark.parametrize(
    ("call", "result"),
    [
        ("gaussian in.npy out.tif --sigma 2 --dtype uint16 --spacing 2,1,1um", "in.tif"),
        ("merge in.npy in.npy out.nrrd", "in.nrrd"),
        ("compare in.npy in.npy out.csv", "in.csv"),
        ("evolve out.nrrd --size 8 --rule gray-scott --iterations 3", "out.nrrd"),
    ],
)
def test_an_operation_leaves_a_record_that_run_replays(voxmill, folder, call, result):
    output = next(word for word in call.split() if word.startswith("out."))
    voxmill(*call.split(), "--record")
    assert "already exists" in voxmill(*call.split(), "--record", status=1).stderr
    assert "warning" not in voxmill("run", output, "--output-dir", "again").stderr
    assert (folder / "again" / result).read_bytes() == (folder / output).read_bytes()


def test_a_record_needs_a_file_to_stand_beside(voxmill, folder):
    assert "needs an OUT" in voxmill("compare", "in.npy", "in.npy", "--record", status=2).stderr


def test_independent_tiles_are_known_by_their_memory(voxmill, folder):
    (folder / "r.toml").write_text('version = 1\n[[step]]\nop = "diffuse"\niterations = 300\n')
    np.save(folder / "in.npy", np.indices((40, 96, 96), "f4").sum(0) ** 2)
    call = [
        "run",
        "r.toml",
        "in.npy",
        "--output-dir",
        "out",
        "--tiling",
        "independent",
        "--device",
        "cpu",
    ]
    assert "approximates" in voxmill(*call, "--memory", "4MiB").stderr
    assert record_of(folder / "out/in.npy")["chosen"][0]["memory"] == 4 << 20
    assert "1 finished already" in voxmill(*call, "--memory", "4096KiB").stderr
    for other in (["--memory", "5MiB"], []):
        assert "other flags" in voxmill(*call, *other, status=1).stderr
    replay = ("run", "out/in.npy", "--device", "cpu", "--output-dir")
    assert "not those" not in voxmill(*replay, "again").stderr
    assert (folder / "again/in.npy").read_bytes() == (folder / "out/in.npy").read_bytes()
    assert "not those of the recorded run" in voxmill(*replay, "more", "--memory", "1GiB").stderr
