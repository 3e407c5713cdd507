"""Update rules and formulas on the command line and in recipes."""

import csv

import numpy as np
import pytest
import tifffile

SMOOTH = "field u; u = u + laplacian(u) / 8 + (random() - 0.5) * x / 99; plot mass = sum(u)"


@pytest.fixture
def noise(tmp_path):
    voxels = np.random.default_rng(0).random((40, 90, 130), np.float32)
    np.save(tmp_path / "in.npy", voxels)
    return voxels


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_a_rule_is_a_name_a_file_or_its_text(voxmill, tmp_path):
    text = "parameter k = 1\r\nfield u = x\r\n\r\nu = u + k  # grow\r\n"
    (tmp_path / "my.rule").write_text("\ufeff" + text, newline="")
    for rule in ("my.rule", text):
        flags = ("--size", "2,3,4", "--iterations", 3, "--set", "k=2", "--overwrite")
        voxmill("evolve", "out.npy", "--rule", rule, *flags)
        assert np.load(tmp_path / "out.npy")[1, 2].tolist() == [4, 5, 6, 7]
    voxmill("evolve", "spots.tif", "--size", 20, "--rule", "Gray-Scott", "--iterations", 2)
    with tifffile.TiffFile(tmp_path / "spots.tif") as tiff:
        assert tiff.series[0].axes == "ZCYX"
        assert tiff.imagej_metadata["Labels"][:2] == ["u", "v"]


@pytest.mark.parametrize("boundary", ["reflect", "wrap", "zero"])
def test_tiles_give_the_whole_result_its_records_and_its_plots(
    voxmill, tmp_path, noise, device, boundary
):
    flags = ("--rule", SMOOTH, "--iterations", 12, "--record-every", 4, "--boundary", boundary)
    flags += ("--device", device)
    voxmill("evolve", "in.npy", "whole.npy", *flags, "--plot-csv", "whole.csv")
    run = voxmill(
        "evolve", "in.npy", "tiled.npy", *flags, "--plot-csv", "tiled.csv", "--memory", "3M"
    )
    assert "tiles" in run.stderr
    whole = np.load(tmp_path / "whole.npy")
    assert whole.shape == (3, 1, *noise.shape)
    np.testing.assert_allclose(np.load(tmp_path / "tiled.npy"), whole, atol=1e-6)
    for name in ("whole.csv", "tiled.csv"):
        rows = rows_of(tmp_path / name)
        assert [row["iteration"] for row in rows] == [str(i) for i in range(1, 13)]
        assert list(rows[0]) == ["iteration", "mass"]
        assert float(rows[7]["mass"]) == pytest.approx(whole[1].sum(dtype=float))


def test_a_whole_volume_term_is_named_when_memory_is_short(voxmill, noise):
    flags = ("--rule", "field u; u = u - mean(u)", "--memory", "3M")
    assert "mean" in voxmill("evolve", "in.npy", "out.npy", *flags, status=1).stderr


def test_a_record_holds_the_text_and_replays_without_the_file(voxmill, tmp_path, noise):
    (tmp_path / "rules").mkdir()
    np.save(tmp_path / "rules/k.npy", np.ones((1, 1, 3)) / 3)
    (tmp_path / "rules/a.rule").write_text(
        "parameter k = 1  # \"\"\" and ''' and \\\nfield u\nu = k * convolve(u, 'k.npy')\n"
    )
    step = 'op = "evolve"\nrule = "rules/a.rule"\niterations = 2\nset = { k = 3 }\n'
    (tmp_path / "r.toml").write_text("version = 1\n[[step]]\n" + step)
    voxmill("run", "r.toml", "in.npy", "--output-dir", "first")
    assert "u = k * convolve" in voxmill("info", "first/in.npy").stdout
    (tmp_path / "rules/a.rule").unlink()
    voxmill("run", "first/in.npy", "--output-dir", "second")
    first, second = (np.load(next((tmp_path / one).glob("*.npy"))) for one in ("first", "second"))
    np.testing.assert_array_equal(first, second)
    assert first.mean() == pytest.approx(9 * noise.mean(), 1e-4)


def test_a_recipe_can_start_from_nothing(voxmill, tmp_path):
    (tmp_path / "r.toml").write_text(
        """version = 1
        [[step]]
        id = "ramp"
        op = "generate"
        formula = "x"
        size = [2, 3, 4]
        [[step]]
        op = "evolve"
        rule = "field u; u = 2 * u"
        iterations = 3
        [[step]]
        op = "calculate"
        others = "@ramp"
        formula = "a - b"
        """
    )
    voxmill("run", "r.toml", "--output-dir", "made")
    (path,) = (tmp_path / "made").glob("*.tif")
    assert tifffile.imread(path)[0, 0].tolist() == [-14, -7, 0, 7]


def test_a_generated_velocity_carries_a_volume(voxmill, tmp_path, noise):
    voxmill("generate", "flow.nrrd", "--size", "40,90,130", "--formula", "vector(2, 0, 0)")
    voxmill("calculate", "in.npy", "flow.nrrd", "moved.npy", "--formula", "advect(a, b)")
    np.testing.assert_array_equal(np.load(tmp_path / "moved.npy")[..., 2:], noise[..., :-2])


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (("--rule", "field u\nu = laplacien(u)"), 2, ["line 2, column 5", "laplacian"]),
        (("--rule", "grey-scott"), 2, ["gray-scott"]),
        (("--rule", "gray-scott", "--set", "fed=1"), 2, ["'fed'", "feed"]),
        (("--rule", "gray-scott", "--size", 8), 2, ["--size"]),
        (("--rule", "field u; u = convolve(u, 'gone.npy')"), 1, ["gone.npy"]),
        (("--rule", "field u; u = poisson(u)", "--boundary", "zero"), 2, ["wrap or reflect"]),
        (("--rule", "field u; field v = 1; v = 1e9 * v"), 1, ["'v'", "step 5"]),
    ],
)
def test_bad_calls_say_why_and_write_nothing(voxmill, tmp_path, noise, flags, status, words):
    said = voxmill(
        "evolve", "in.npy", "out.npy", *flags, "--plot-csv", "p.csv", status=status
    ).stderr
    assert all(word in said for word in words), said
    assert [path.name for path in tmp_path.iterdir()] == ["in.npy"]
