"""What --overwrite spares, and names of every kind."""

import json
import os
import shutil

import numpy as np
import pytest
import tifffile
import zarr

NOISE = np.random.default_rng(1).random((4, 6, 8), np.float32)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def folder(voxmill, tmp_path):
    for name in ("in", "k"):
        np.save(tmp_path / f"{name}.npy", NOISE)
    (tmp_path / "link.npy").symlink_to("k.npy")
    NOISE.tofile(tmp_path / "scan.raw")
    (tmp_path / "scan.mhd").write_text(
        "NDims = 3\nDimSize = 8 6 4\nElementType = MET_FLOAT\nElementDataFile = scan.raw\n"
    )
    for name in ("slices", "sub", "all.zarr"):
        (tmp_path / name).mkdir()
    for z, plane in enumerate(NOISE):
        tifffile.imwrite(tmp_path / f"slices/{z}.tif", plane)
    with tifffile.TiffWriter(tmp_path / "two.ome.tif") as file:
        for _ in range(2):
            file.write(NOISE, photometric="minisblack", metadata={"axes": "ZYX"})
    (tmp_path / "all.zarr/.zgroup").write_text('{"zarr_format": 2}')
    for name in ("all.zarr/a.zarr", "image.ome.zarr"):
        voxmill("convert", "in.npy", name)
    shutil.copytree(tmp_path / "all.zarr", tmp_path / "image.ome.zarr/labels")
    np.save(tmp_path / "sub/k.npy", NOISE)
    np.save(tmp_path / "sub/scan.npy", NOISE)
    (tmp_path / "r.toml").write_text('version = 1\n[[step]]\nop = "convolve"\nkernel = "k.npy"\n')
    (tmp_path / "rule.csv").write_text('field u\nu = convolve(u, "k.npy")\nplot top = max(u)\n')
    shutil.copy(tmp_path / "scan.mhd", tmp_path / "other.mhd")
    return tmp_path


@pytest.mark.parametrize(
    "call",
    [
        "convolve in.npy k.npy --kernel k.npy",
        "convolve in.npy link.npy --kernel k.npy",
        "convolve k.npy k.npy --kernel link.npy",
        "convolve in.npy scan.raw --kernel scan.mhd",
        "deconvolve in.npy out.npy --psf k.npy --iterations 1 --fit-csv k.npy",
        "arithmetic in.npy k.npy --subtract k.npy",
        "merge in.npy k.npy k.npy",
        "evolve in.npy k.npy --rule rule.csv --iterations 1",
        "evolve in.npy out.npy --rule rule.csv --iterations 1 --plot-csv rule.csv",
        "gaussian scan.mhd scan.raw",
        "convert scan.mhd scan.raw",
        "gaussian slices slices/1.tif",
        "gaussian two.ome.tif two.ome.tif --series 1",
        "gaussian all.zarr/a.zarr/0 all.zarr/a.zarr",
        "run r.toml sub/k.npy --output-dir .",
        "run r.toml in.npy --output-dir sub --report k.npy",
    ],
)
def test_what_the_job_reads_is_kept(voxmill, folder, call):
    before = contents(folder)
    assert "this job reads" in voxmill(*call.split(), "--overwrite", status=1).stderr
    assert contents(folder) == before


def test_one_file_of_a_batch_spares_the_data_of_another(voxmill, folder):
    call = "run r.toml sub/scan.npy other.mhd --output-dir . --format raw --overwrite"
    assert "this job reads" in voxmill(*call.split(), status=1).stderr
    assert (folder / "scan.raw").read_bytes() == NOISE.tobytes()


@pytest.mark.parametrize(
    ("call", "foreign"),
    [
        ("gaussian image.ome.zarr image.ome.zarr", "labels"),
        ("convert in.npy image.ome.zarr", "labels"),
        ("gaussian all.zarr/a.zarr all.zarr", "a.zarr"),
    ],
)
def test_what_else_a_zarr_holds_is_kept(voxmill, folder, call, foreign):
    before = contents(folder)
    assert f"also holds '{foreign}'" in voxmill(*call.split(), "--overwrite", status=1).stderr
    assert contents(folder) == before


@pytest.mark.parametrize("version", [2, 3])
def test_a_plain_zarr_array_is_replaced(voxmill, folder, version):
    zarr.create_array(folder / "x.zarr", data=NOISE, chunks=(2, 3, 4), zarr_format=version)
    voxmill("convert", "in.npy", "x.zarr", "--overwrite")
    assert np.array_equal(zarr.open(folder / "x.zarr")["0"], NOISE)


@pytest.mark.parametrize("name", ["x.npy", "x.nhdr", "x.ome.zarr"])
def test_the_input_itself_can_be_named_as_the_result(voxmill, folder, name):
    voxmill("convert", "in.npy", name)
    voxmill("arithmetic", name, name, "--add", 1, "--overwrite")
    voxmill("convert", name, "back.npy")
    assert np.array_equal(np.load(folder / "back.npy"), NOISE + 1)


@pytest.mark.parametrize("name", ["x.nhdr", "x.mhd"])
def test_a_header_is_read_and_written_through_a_link(voxmill, folder, name):
    voxmill("convert", "in.npy", f"sub/{name}")
    (folder / f"to-{name}").symlink_to(f"sub/{name}")
    voxmill("arithmetic", f"to-{name}", f"to-{name}", "--add", 1, "--overwrite")
    for path in (f"to-{name}", f"sub/{name}"):
        voxmill("convert", path, "back.npy", "--overwrite")
        assert np.array_equal(np.load(folder / "back.npy"), NOISE + 1)


@pytest.mark.parametrize("device", ["cpu", "cpu,cpu"])
@pytest.mark.parametrize("extension", [".npy", ".mhd", ".nhdr", ".zarr"])
@pytest.mark.parametrize(
    "stem",
    [
        "n" * 250,
        "é" * 125,
        os.fsdecode(b"caf\xe9"),
        "a\nb %d 1 2 3",
        " 'q\" \\ ",
        "LIST",
        "-x",
        "@x",
    ],
    ids=["long", "long-accents", "latin-1", "pattern", "quotes", "list", "dash", "link"],
)
def test_any_name_is_made_skipped_and_replayed(voxmill, tmp_path, stem, extension, device):
    name = stem + extension
    np.save(tmp_path / "in.npy", [NOISE, NOISE])
    voxmill("convert", "in.npy", f"./{name}")
    (tmp_path / "r.toml").write_text('version = 1\n[[step]]\nop = "arithmetic"\nadd = 1\n')
    quiet = {"errors": "replace"}
    for outcome in ("done", "skipped"):
        flags = f"--output-dir out --report report.json --device {device}".split()
        voxmill("run", "r.toml", f"./{name}", *flags, **quiet)
        (item,) = json.loads((tmp_path / "report.json").read_text())["items"]
        assert item["outcome"] == outcome
    raw = {0xF0000 + byte: 0xDC00 + byte for byte in range(128, 256)}
    assert item["output"].translate(raw) == f"out/{name}"
    assert "changed" not in voxmill("run", f"out/{name}", "--output-dir", "again", **quiet).stderr
    voxmill("convert", f"again/{name}", "back.npy")
    assert np.array_equal(np.load(tmp_path / "back.npy")[1], NOISE + 1)


def test_a_kernel_whose_name_is_not_utf8_is_replayed(voxmill, folder):
    kernel = os.fsdecode(b"caf\xe9.npy")
    np.save(folder / kernel, NOISE)
    voxmill("convolve", "in.npy", "sub/out.npy", "--kernel", kernel, "--record")
    voxmill("run", "sub/out.npy", "--output-dir", "again")
    assert (folder / "again/in.npy").read_bytes() == (folder / "sub/out.npy").read_bytes()


def test_a_first_release_record_with_such_a_name_is_still_known(voxmill, folder):
    place = folder / os.fsdecode(b"caf\xe9")
    place.mkdir()
    for name in ("k.npy", "r.toml"):
        shutil.copy(folder / name, place)
    call = ("run", place / "r.toml", "in.npy", "--output-dir", "out")
    voxmill(*call)
    path = folder / "out/in.npy.voxmill.json"
    record = json.loads(path.read_text())
    del record["device"], record["chosen"]
    record["recipe"] = record["recipe"].replace("\U000f00e9/", r"\u00E9\u002F")
    assert "u00E9" in record["recipe"]
    path.write_text(json.dumps(record))
    assert "1 finished already" in voxmill(*call).stderr


def test_a_name_that_the_format_makes_too_long_is_foretold(voxmill, folder):
    name = "n" * 251 + ".npy"
    np.save(folder / name, NOISE)
    call = ("run", "r.toml", name, "--output-dir", "out", "--format", "ome.zarr")
    for flags in (["--dry-run"], []):
        assert "too long" in voxmill(*call, *flags, status=1).stderr
