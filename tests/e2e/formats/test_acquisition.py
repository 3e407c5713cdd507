"""The optics and colours of a file travel, are used, and are written in every way of storing."""

import json
from pathlib import Path

import h5py
import nrrd
import numpy as np
import ome_types
import pytest
import tifffile
import vendors
import zarr
from lxml import etree
from numpy.testing import assert_array_equal
from PIL import Image

OPTICS = {
    "na": 1.4,
    "immersion_index": 1.518,
    "modality": "confocal",
    "emission_nm": [461, 520],
    "excitation_nm": [405, 488],
}
FLAGS = (
    "--na 1.4 --wavelength 461,520 --immersion-index 1.518 --microscope confocal "
    "--excitation 405,488 --pinhole 1.5"
)


@pytest.fixture
def cells(files):
    voxels = files.noise((1, 3, 6, 20, 24)) // 100
    vendors.write_czi("cells.czi", vendors.czi_planes(voxels[:, :2]))
    vendors.write_czi("three.czi", vendors.czi_planes(voxels))
    return voxels[0, :2]


def valid_ome(path):
    schema = etree.XMLSchema(file=Path(ome_types.__file__).with_name("ome-2016-06.xsd"))
    text = tifffile.tiffcomment(path)
    schema.assertValid(etree.fromstring(text.encode()))
    return ome_types.from_xml(text)


@pytest.mark.parametrize("name", ["ome.tif", "tif", "ome.zarr", "h5", "nrrd", "mha"])
def test_it_travels_through_an_operation_and_a_format(files, voxmill, cells, name):
    assert not voxmill("gaussian", "cells.czi", f"a.{name}", "--device", "cpu").stderr
    info = files.info(f"a.{name}")
    assert info["optics"] == OPTICS
    assert info["channel_names"] == ["DAPI", "GFP"]
    assert (info["channel_colours"], info["pinhole_airy"]) == (["#0080FF", "#00FF00"], [1.5, 1.5])


def test_it_follows_its_channels(files, voxmill, cells):
    voxmill("select", "three.czi", "a.nrrd", "--channels", "2,GFP")
    voxmill("merge", "a.nrrd", "cells.czi", "b.nrrd")
    assert files.info("b.nrrd")["optics"]["emission_nm"] == [None, 520, 461, 520]
    voxmill("gradient", "cells.czi", "c.nrrd")
    assert files.info("c.nrrd")["optics"].keys() == {"na", "immersion_index", "modality"}
    assert "optics" in voxmill("convert", "cells.czi", "a.nii").stderr


def test_other_programs_find_it(voxmill, cells):
    for name in ("a.ome.tif", "a.tif", "a.ome.zarr"):
        voxmill("convert", "cells.czi", name)
    ome = valid_ome("a.ome.tif")
    channel = ome.images[0].pixels.channels[0]
    assert (
        ome.instruments[0].objectives[0].lens_na,
        ome.images[0].objective_settings.refractive_index,
    ) == (1.4, 1.518)
    assert (channel.emission_wavelength, channel.color.as_rgb_tuple()) == (461, (0, 128, 255))
    with tifffile.TiffFile("a.tif") as file:
        assert file.imagej_metadata["LUTs"][0][:, -1].tolist() == [0, 128, 255]
    assert zarr.open_group("a.ome.zarr").attrs["omero"]["channels"][0]["color"] == "0080FF"


@pytest.mark.parametrize("unit", ["pm", "angstrom", "inch", "1/um", "<furlong>"])
def test_ome_xml_is_valid_for_any_unit_and_name(files, voxmill, unit):
    header = {
        "spacings": [2, 2, 3, np.nan],
        "units": [unit] * 3 + [""],
        "kinds": ["domain"] * 3 + ["list"],
    }
    nrrd.write("a.nrrd", files.noise((4, 5, 6, 1)), header)
    Path("a.nrrd").write_bytes(
        Path("a.nrrd").read_bytes().replace(b"\n\n", b'\nchannel 0:="<\\ufffe\\u0001&"\n\n', 1)
    )
    said = voxmill("convert", "a.nrrd", "a.ome.tif").stderr
    valid_ome("a.ome.tif")
    assert (files.info("a.ome.tif")["unit"] == unit) != (f"unit '{unit}'" in said)


def test_deconvolve_needs_nothing_but_the_file(voxmill, cells):
    assert FLAGS + ",1.5" in voxmill("deconvolve", "cells.czi", "a.npy", "--iterations", 3).stderr
    np.save("bare.npy", cells)
    voxmill(
        "deconvolve",
        "bare.npy",
        "b.npy",
        "--iterations",
        3,
        "--spacing",
        "0.25,0.08,0.08um",
        *FLAGS.split(),
    )
    assert_array_equal(np.load("a.npy"), np.load("b.npy"))
    said = voxmill(
        "deconvolve",
        "cells.czi",
        "c.npy",
        "--iterations",
        1,
        "--na",
        1.2,
        "--microscope",
        "widefield",
    ).stderr
    assert "optics: --wavelength 461,520 --immersion-index 1.518\n" in said


def test_psf_takes_the_optics_of_a_file(voxmill, cells):
    voxmill("psf", "a.npy", "--like", "cells.czi")
    voxmill("psf", "b.npy", "--spacing", "0.25,0.08,0.08um", *FLAGS.split())
    assert_array_equal(np.load("a.npy"), np.load("b.npy"))


def test_exactly_what_is_missing_is_named(files, voxmill, cells):
    said = voxmill("deconvolve", "three.czi", "a.npy", status=2).stderr
    assert 'needs --wavelength (the file has none for channel 2 "T PMT"' in said
    voxmill("deconvolve", "three.czi", "a.npy", "--only-channels", "0:2", "--iterations", 1)
    vendors.write_dv("a.dv", cells[None])
    assert (
        "needs --na, --immersion-index, which"
        in voxmill("deconvolve", "a.dv", "b.npy", status=2).stderr
    )


def test_flags_that_sufficed_before_still_do(voxmill, cells):
    xml = vendors.CZI_XML.replace("LaserScanningConfocalMicroscopy", "SPIM")
    vendors.write_czi("sheet.czi", vendors.czi_planes(cells[None]), xml=xml)
    assert "--sheet-thickness" in voxmill("deconvolve", "sheet.czi", "a.npy", status=2).stderr
    said = voxmill("deconvolve", "sheet.czi", "a.npy", "--iterations", 1, *FLAGS.split()[:6]).stderr
    assert "the PSF is a widefield one" in said


def test_other_optics_make_another_input(voxmill, cells):
    Path("r.toml").write_text('version = 1\n[[step]]\nop = "deconvolve"\niterations = 1')
    call = ("run", "r.toml", "cells.czi", "--output-dir", "out")
    voxmill(*call)
    assert "1 finished already" in voxmill(*call).stderr
    vendors.write_czi(
        "cells.czi", vendors.czi_planes(cells[None]), xml=vendors.CZI_XML.replace("1.4<", "1.3<")
    )
    assert "another input" in voxmill(*call, status=1).stderr


def test_render_uses_the_colours(voxmill):
    voxels = np.zeros((1, 2, 1, 8, 8), "u2")
    voxels[0, 0, 0, :, :4] = voxels[0, 1, 0, :, 4:] = 100
    vendors.write_czi(voxmill.folder / "a.czi", vendors.czi_planes(voxels))
    voxmill("render", "a.czi", "a.png")
    picture = np.asarray(Image.open(voxmill.folder / "a.png"))
    row = picture[len(picture) // 2, :, :3]
    assert (row[1].tolist(), row[-2].tolist()) == ([0, 128, 255], [0, 255, 0])


@pytest.mark.parametrize(
    ("compression", "dtype"), [("none", "uint8"), ("deflate", "int16"), ("zstd", "float32")]
)
def test_a_compressed_ome_tiff_with_a_pyramid(files, compression, dtype):
    movie = (files.noise((2, 2, 2, 300, 531), "uint8") // 16).astype(dtype)
    files.write("a.ome.tif", movie, "--pyramid", "--compression", compression, "--spacing", "1um")
    valid_ome("a.ome.tif")
    with tifffile.TiffFile("a.ome.tif") as file:
        levels = [level.asarray().swapaxes(1, 2) for level in file.series[0].levels]
    assert [level.shape[-2:] for level in levels] == [(300, 531), (150, 266), (75, 133)]
    assert_array_equal(levels[0], movie)
    assert (
        np.abs(
            levels[1][..., :265] - movie[..., :530].reshape(2, 2, 2, 150, 2, 265, 2).mean((4, 6))
        ).max()
        <= 0.5
    )
    files.holds("a.ome.tif", levels[2], "--pyramid-level", 2)
    assert files.info("a.ome.tif", "--pyramid-level", 2)["spacing"] == [1, 4, 4]
    assert compression == "none" or Path("a.ome.tif").stat().st_size < 0.6 * movie.nbytes


@pytest.mark.parametrize("compression", [None, "none", "deflate", "zstd"])
@pytest.mark.parametrize("version", [2, 3])
def test_zarr_of_either_version(files, voxmill, version, compression):
    np.save("in.npy", voxels := files.noise((2, 40, 150, 330), "float32"))
    flags = (
        "--zarr-version",
        version,
        "--memory",
        "4MiB",
        *["--compression", compression] * bool(compression),
    )
    voxmill("arithmetic", "in.npy", "a.ome.zarr", "--add", 0, *flags)
    group = zarr.open_group("a.ome.zarr", mode="r")
    assert_array_equal(group["0"], voxels)
    np.testing.assert_allclose(
        group["1"], voxels.reshape(2, 20, 2, 75, 2, 165, 2).mean((2, 4, 6)), atol=1e-4
    )
    files.holds("a.ome.zarr", voxels)
    if version == 3:
        assert group.attrs["ome"]["version"] == "0.5"
        assert np.prod(group["0"].shards) > 10 * np.prod(group["0"].chunks)


@pytest.mark.parametrize("compression", ["none", "deflate"])
def test_hdf5_for_ilastik_and_fiji(files, compression):
    voxels = files.noise((2, 40, 150, 130))
    files.write("a.h5", voxels, "--compression", compression, "--spacing", "300,100,100nm")
    with h5py.File("a.h5") as file:
        assert_array_equal(file["data"], voxels)
        assert file["data"].attrs["element_size_um"].tolist() == [0.3, 0.1, 0.1]
        assert [axis["key"] for axis in json.loads(file["data"].attrs["axistags"])["axes"]] == list(
            "czyx"
        )


def test_a_format_refuses_a_way_of_storing_that_it_lacks(files, voxmill):
    np.save("in.npy", files.noise((2, 3, 4)))
    for flags in ("a.tif --pyramid", "a.nii --compression zstd", "a.h5 --zarr-version 3"):
        assert flags.split()[1] in voxmill("convert", "in.npy", *flags.split(), status=2).stderr


@pytest.mark.parametrize("name", ["b.ome.zarr", "b.ome.tif"])
def test_labels_are_never_averaged(files, voxmill, name):
    labels = np.zeros((4, 300, 300), "u2")
    labels[:, 11:61, 11:61], labels[:, 61:101, 21:91] = 10, 200
    files.write("a.nii", labels, "--labels")
    voxmill("crop", "a.nii", name, "--start", "0,2,2", "--dtype", "uint16", "--pyramid")
    assert np.unique(files.load(name, "--pyramid-level", 1)).tolist() == [0, 10, 200]
    assert files.info(name)["labels"]
    voxmill("gaussian", name, "c.nrrd")
    assert "labels" not in files.info("c.nrrd")
