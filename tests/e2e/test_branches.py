"""Recipes that branch and save, channels that are chosen and joined, and labels."""

import csv
import json

import numpy as np
import pytest
import tifffile
from scipy import ndimage


@pytest.fixture
def cells(tmp_path):
    voxels = np.random.default_rng(0).integers(0, 4000, (4, 3, 6, 20, 24), np.uint16)
    metadata = {
        "axes": "TCZYX",
        "Channel": {"Name": ["DAPI", "GFP", "mCherry"]},
        "PhysicalSizeZ": 0.5,
        "PhysicalSizeY": 0.1,
        "PhysicalSizeX": 0.1,
        "TimeIncrement": 2,
    }
    tifffile.imwrite(tmp_path / "cells.ome.tif", voxels, metadata=metadata)
    return voxels


@pytest.fixture
def run(voxmill, tmp_path):
    """Each step is its keys, one to a line."""

    def call(*steps, flags=(), status=0):
        text = "version = 1\n" + "".join(f"[[step]]\n{step}\n" for step in steps)
        (tmp_path / "r.toml").write_text(text)
        words = ("r.toml", "cells.ome.tif", "--output-dir", "out", *flags)
        return voxmill("run", *words, status=status).stderr

    return call


def read(path):
    """In the order t, c, z, y, x, which is not that of the file's pages."""
    return tifffile.imread(path).swapaxes(1, 2)


def smooth(voxels, sigma):
    return ndimage.gaussian_filter(voxels.astype(float), (0, 0, sigma, sigma, sigma))


def test_select_and_merge_keep_names_calibration_and_type(voxmill, tmp_path, cells):
    voxmill("select", "cells.ome.tif", "some.ome.tif", "--channels", "mcherry,0", "--times", "1::2")
    voxmill("select", "cells.ome.tif", "gfp.nrrd", "--channels", "GFP", "--times=-3,3")
    voxmill("merge", "some.ome.tif", "gfp.nrrd", "gfp.nrrd", "all.ome.tif", "--along", "c")
    found = read(tmp_path / "all.ome.tif")
    assert found.dtype == np.uint16
    np.testing.assert_array_equal(found, cells[1::2][:, [2, 0, 1, 1]])
    said = voxmill("info", "all.ome.tif").stdout
    for fact in ("0.5 x 0.1 x 0.1 um", "4 s", "channel 0   mCherry", "channel 3   GFP"):
        assert fact in said
    for along, axis in [("t", 0), ("z", 2)]:
        assert not voxmill(
            "merge", *["cells.ome.tif"] * 2, f"{along}.nrrd", "--along", along, "--quiet"
        ).stderr
        voxmill("convert", f"{along}.nrrd", f"{along}.npy")
        np.testing.assert_array_equal(
            np.load(tmp_path / f"{along}.npy"), np.concatenate([cells] * 2, axis)
        )


@pytest.mark.usefixtures("cells")
@pytest.mark.parametrize(
    ("words", "status", "hint"),
    [
        ("select cells.ome.tif o.tif --channels 3", 2, "has 3 channels, counted from 0: DAPI"),
        ("select cells.ome.tif o.tif --channels mChery", 2, "Did you mean 'mCherry'?"),
        ("select cells.ome.tif o.tif --times 2:2", 2, "chooses no time point"),
        ("merge cells.ome.tif o.tif", 2, "OUT is required"),
        ("crop cells.ome.tif o.tif --only-channels 1", 2, "no flag --only-channels"),
        ("advect cells.ome.tif o.tif --only-channels 1", 2, "cannot split a vector field"),
    ],
)
def test_wrong_calls(voxmill, tmp_path, words, status, hint):
    assert hint in voxmill(*words.split(), status=status).stderr
    assert not (tmp_path / "o.tif").exists()


def test_each_channel_can_have_its_own_settings(run, tmp_path, cells):
    run(
        'op = "gaussian"\nonly-channels = "DAPI"', 'op = "gaussian"\nsigma = 2\nonly-channels = [2]'
    )
    found = read(tmp_path / "out/cells.ome.tif")
    np.testing.assert_allclose(found[:, 0], smooth(cells, 1)[:, 0], rtol=1e-5)
    np.testing.assert_array_equal(found[:, 1], cells[:, 1])
    np.testing.assert_allclose(found[:, 2], smooth(cells, 2)[:, 2], rtol=1e-5)


def test_steps_branch_and_save(voxmill, run, tmp_path, cells):
    steps = (
        'op = "arithmetic"\nid = "detail"\ninput = "@input"\nsubtract = "@smooth"',
        'op = "gaussian"\nid = "smooth"\ninput = "@input"\nsave = "smooth.npy"',
        'op = "compare"\nid = "loss"\nreference = "@input"',
        'op = "merge"\ninput = ["@input", "@detail", "@smooth"]',
    )
    run(*steps, flags=("--report", "report.json"))
    blurred = smooth(cells, 1)
    wanted = np.concatenate([cells, cells - blurred, blurred], 1)
    np.testing.assert_allclose(read(tmp_path / "out/cells.ome.tif"), wanted, atol=2e-3)
    np.testing.assert_allclose(np.load(tmp_path / "out/cells_smooth.npy"), blurred, rtol=1e-5)
    (row,) = csv.DictReader((tmp_path / "out/cells_loss.csv").read_text().splitlines())
    assert float(row["rmse"]) == pytest.approx(np.sqrt(np.mean((blurred - cells) ** 2)), rel=1e-5)
    (item,) = json.loads((tmp_path / "report.json").read_text())["items"]
    assert item["saved"] == ["out/cells_smooth.npy", "out/cells_loss.csv"]

    assert "1 finished already" in run(*steps)
    (tmp_path / "out/cells_smooth.npy").unlink()
    assert "1 done" in run(*steps)
    voxmill("run", "out/cells.ome.tif", "--output-dir", "again")
    for name in ("cells_smooth.npy", "cells_loss.csv"):
        assert (tmp_path / "again" / name).read_bytes() == (tmp_path / "out" / name).read_bytes()


@pytest.mark.usefixtures("cells")
def test_a_psf_can_come_from_a_step(voxmill, run, tmp_path):
    optics = {
        "na": 1.2,
        "wavelength": 520,
        "immersion-index": 1.333,
        "spacing": "0.5,0.1,0.1um",
        "psf-size": 5,
    }
    keys = "".join(f"{key} = {value!r}\n" for key, value in optics.items())
    run(
        f'op = "psf"\nid = "psf"\nsave-widths = "widths.json"\n{keys}',
        'op = "deconvolve"\npsf = "@psf"\niterations = 3',
    )
    voxmill(
        "psf",
        "psf.nrrd",
        "--save-widths",
        "w.json",
        *(f"--{key}={value}" for key, value in optics.items()),
    )
    voxmill("deconvolve", "cells.ome.tif", "alone.ome.tif", "--psf", "psf.nrrd", "--iterations", 3)
    np.testing.assert_array_equal(
        *(read(tmp_path / name) for name in ("out/cells.ome.tif", "alone.ome.tif"))
    )
    (widths,) = json.loads((tmp_path / "w.json").read_text())
    assert [widths] == json.loads((tmp_path / "out/cells_widths.json").read_text())
    assert 0.2 < widths["fwhm_x"] < 0.3


@pytest.mark.usefixtures("cells")
@pytest.mark.parametrize(
    ("second", "hint"),
    [
        (
            'op = "arithmetic"\nadd = "@smoth"',
            "line 7: add is '@smoth', but no step has that id. Did you mean '@smooth'?",
        ),
        ('op = "median"\ninput = "@none"', "line 7: input is '@none', but no step has that id"),
        ('op = "median"\nid = "smooth"', "line 7: an earlier step has the id 'smooth' too"),
        ('op = "median"\nid = "input"', "line 7: an id is made of"),
        ('op = "arithmetic"\nid = "me"\nadd = "@me"', "line 8: the steps form a cycle: 'me'"),
        (
            'op = "resample"\ntransform = "@smooth"',
            "line 7: transform must be a transform, and is given a volume",
        ),
        ('op = "arithmetic"\nadd = "@smooth:widths"', "line 7: gaussian has no output 'widths'"),
        ('op = "median"\nsave = "../away.tif"', "line 7: save must be the end of a file's name"),
        ('op = "median"\nsave = "a.csv"', "line 7: cannot write 'a.csv'"),
        (
            'op = "median"\ninput = ["@input", "@smooth"]',
            "line 7: median does not take so many inputs",
        ),
    ],
)
def test_a_wrong_link_is_named_with_its_line(run, tmp_path, second, hint):
    assert hint in run('op = "gaussian"\nid = "smooth"', second, status=2)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["@dark.npy", "@dark"])
def test_a_file_whose_name_starts_with_an_at_sign_is_still_a_file(run, tmp_path, cells, name):
    with (tmp_path / name).open("wb") as file:
        np.save(file, np.full((1, 1, 1), 5))
    run(f'op = "arithmetic"\nsubtract = "{name}"')
    np.testing.assert_array_equal(read(tmp_path / "out/cells.ome.tif"), cells - 5.0)


@pytest.mark.parametrize("dtype", ["uint32", "int32", "uint64", "int64"])
@pytest.mark.parametrize("memory", [(), ("--memory", "1MiB")])
def test_labels_survive_a_recipe_of_moves(voxmill, tmp_path, dtype, memory, device):
    limits = np.iinfo(dtype)
    labels = np.random.default_rng(1).integers(limits.min, limits.max, (2, 30, 60, 100), dtype)
    np.save(tmp_path / "labels.npy", labels)
    (tmp_path / "r.toml").write_text("""version = 1
        step = [{op = "select", channels = 1}, {op = "crop", start = [1, 2, 3], save = "box.npy"},
                {op = "resample", voxel-size = [1, 0.5, 1], interpolation = "nearest"}]""")
    voxmill("run", "r.toml", "labels.npy", "--output-dir", "out", "--device", device, *memory)
    box = labels[1, 1:, 2:, 3:]
    np.testing.assert_array_equal(np.load(tmp_path / "out/labels_box.npy"), box, strict=True)
    np.testing.assert_array_equal(
        np.load(tmp_path / "out/labels.npy"), box.repeat(2, 1), strict=True
    )


def test_a_format_that_lacks_the_labels_type_is_said_to(voxmill, tmp_path):
    np.save(tmp_path / "labels.npy", np.full((2, 3, 4), 2**24 + 1, np.int32))
    assert "merges labels" in voxmill("crop", "labels.npy", "labels.mrc").stderr
