"""Pages and files that say where they belong. None may be taken for slices by mistake."""

import json
import struct
from pathlib import Path

import imagecodecs
import mrcfile
import nrrd
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image
from vendors import write_pages, write_stk


@pytest.mark.parametrize(("distance", "axes"), [(5, "z"), (0, "t")])
def test_metamorph_planes_at_one_depth_are_time_points(files, distance, axes):
    stack = files.noise((4, 6, 8))
    write_stk("a.stk", stack, distance)
    with tifffile.TiffFile("a.stk") as reference:
        assert reference.series[0].axes.lower() == axes + "yx"
    files.holds("a.stk", stack if axes == "z" else stack[:, None, None])
    assert files.info("a.stk")["spacing"] == [distance / 10 or None, 0.25, 0.25]


def test_scanimage_volumes_lose_their_flyback_frames(files, voxmill):
    frames = files.noise((3, 5, 2, 6, 8), "int16")
    settings = (
        "SI.hChannels.channelSave = [1;3]\nSI.hFastZ.enable = true\n"
        "SI.hFastZ.numDiscardFlybackFrames = 1\n"
        "SI.hStackManager.framesPerSlice = 1\nSI.hStackManager.numSlices = 4\n"
        "SI.hStackManager.zs = [0 3 6 9]\n"
    )
    pages = [(plane, []) for plane in frames.reshape(-1, 6, 8)[:-5]]
    write_pages(
        "a.tif", pages, software=settings, resolution=(5000, 5000), resolutionunit="centimeter"
    )
    files.holds("a.tif", frames[:2, :4].swapaxes(1, 2))
    assert files.info("a.tif")["spacing"] == [3, 2, 2]
    assert "last time point" in voxmill("info", "a.tif").stderr


@pytest.mark.parametrize("kind", ["NDTiffStack", "MMStack"])
def test_micro_manager_pages_come_in_any_order_and_in_several_files(files, kind):
    movies = files.noise((2, 2, 2, 3, 6, 8))
    places = list(np.ndindex(2, 2, 2, 3))
    pages = []
    for p, t, c, z in [
        places[0],
        *(places[1 + i] for i in np.random.default_rng(1).permutation(23)),
    ]:
        said = {"PositionIndex": p, "FrameIndex": t, "ChannelIndex": c, "SliceIndex": z}
        if kind == "NDTiffStack":
            said = {"Axes": {"position": p, "time": t, "channel": c, "z": z - 1}, "FrameIndex": 0}
        pages.append((movies[p, t, c, z], [(51123, "s", 0, json.dumps(said))]))
    summary = json.dumps({"PixelSize_um": 0.5, "z-step_um": -2, "ChNames": ["a", "b"]}).encode()
    header = struct.pack("<5I", 483729, 3, 3, 2355492, len(summary)) + summary
    Path("run").mkdir()
    write_pages(f"run/a_{kind}.tif", pages[:10], header)
    write_pages(f"run/a_{kind}_1.tif", pages[10:], header)
    for name in ("run", f"run/a_{kind}.tif"):
        files.holds(name, movies[1], "--series", 1)
    info = files.info("run", "--series", 0)
    assert (info["spacing"], info["channel_names"]) == ([2, 0.5, 0.5], ["a", "b"])


@pytest.mark.parametrize("extension", ["tif", "png"])
@pytest.mark.parametrize(
    "pattern",
    [
        "img_t{t:03}_c{c}_z{z}",
        "Series1_z{z}_ch{c:02}_T{t}",
        "img_channel{c}_position0_time{t}_z{z}",
        "t{t}c{c}-{z}",
    ],
)
def test_names_arrange_a_folder(files, pattern, extension):
    movie = files.noise((2, 3, 4, 6, 8))
    Path("planes").mkdir()
    for t, c, z in np.ndindex(2, 3, 4):
        imagecodecs.imwrite(f"planes/{pattern.format(t=t, c=c, z=z)}.{extension}", movie[t, c, z])
    files.holds("planes", movie)
    Path(f"planes/{pattern.format(t=0, c=1, z=2)}.{extension}").unlink()
    files.refuses("planes", "do not fill")


def test_names_tell_time_and_positions_from_slices(files, voxmill):
    planes = files.noise((2, 3, 6, 8))
    for pattern, wanted, flags in [
        ("a_t{1}", planes[0, :, None, None], ()),
        ("a_s{1}", planes[0], ()),
        ("a_s{0}_z{1}", planes[1], ("--series", 1)),
    ]:
        Path(pattern).mkdir()
        for at in reversed(list(np.ndindex(2, 3))):
            tifffile.imwrite(f"{pattern}/{pattern.format(*at)}.tif", planes[at], metadata=None)
        files.holds(pattern, wanted, *flags)
    assert "--axes zyx" in voxmill("info", "a_t{1}").stderr
    files.holds("a_t{1}", planes[0], "--axes", "zyx")


def test_png_values_are_as_stored(files):
    colours = files.noise((5, 7, 4), "uint8")
    Image.fromarray(colours).save("colours.png")
    files.holds("colours.png", np.moveaxis(colours, -1, 0)[:, None])
    indexed = Image.fromarray(colours[..., 0] % 4)
    indexed.putpalette(bytes(range(12)))
    indexed.save("indexed.png", bits=2)
    files.holds("indexed.png", colours[..., 0] % 4)
    Path("cut.png").write_bytes(Path("colours.png").read_bytes()[:100])
    files.refuses("cut.png", "cut off")


@pytest.mark.parametrize(("axes", "series"), [("ZAYX", 2), ("TRYX", 2), ("ZEYX", 1)])
def test_an_axis_that_ome_folds_into_another_is_unfolded(files, axes, series):
    planes = files.noise((5, 2, 6, 8))
    tifffile.imwrite("a.ome.tif", planes, metadata={"axes": axes})
    if series == 1:
        files.holds("a.ome.tif", planes.swapaxes(0, 1))
    else:
        files.holds(
            "a.ome.tif", planes[:, 1] if axes[0] == "Z" else planes[:, 1, None, None], "--series", 1
        )


def test_a_descending_stage_gives_the_z_step_and_survives_writing(files, voxmill):
    planes = {"PositionZ": [-10, -10.5, -11], "PositionZUnit": ["µm"] * 3}
    tifffile.imwrite(
        "a.ome.tif",
        files.noise((3, 6, 8)),
        metadata={"axes": "ZYX", "PhysicalSizeX": 1, "PhysicalSizeY": 1, "Plane": planes},
    )
    assert not voxmill("convert", "a.ome.tif", "b.ome.tif").stderr
    voxmill("convert", "b.ome.tif", "b.nrrd")
    header = nrrd.read_header("b.nrrd")
    assert (header["space origin"][2], header["space directions"][2, 2]) == (-10, -0.5)


def test_what_imagej_and_plain_tiff_leave_unsaid(files, voxmill):
    stack = files.noise((9, 6, 8))
    for version, step in (("1.54f", 1), ("1.11a", None)):
        tifffile.imwrite(
            "a.tif",
            stack,
            resolution=(4, 4),
            metadata=None,
            description=f"ImageJ={version}\nimages=9\nslices=9\nunit=micron\n",
        )
        assert files.info("a.tif")["spacing"] == [step, 0.25, 0.25]
    tifffile.imwrite("a.tif", stack, imagej=True)
    assert "--axes zyx" in voxmill("info", "a.tif").stderr
    for resolution, unit, size in [
        (300, "inch", None),
        (28.35, "centimeter", None),
        (4e4, "centimeter", 0.25),
        (50800, "inch", 0.5),
    ]:
        tifffile.imwrite(
            "a.tif", stack, resolution=(resolution,) * 2, resolutionunit=unit, metadata=None
        )
        assert files.info("a.tif")["spacing"] == (size and [None, size, size])


@pytest.mark.parametrize(
    ("name", "sampling", "is_stack"), [("a.mrc", 5, False), ("a.mrc", 1, True), ("a.mrcs", 5, True)]
)
def test_mrc_images_are_not_slices(files, voxmill, name, sampling, is_stack):
    data = files.noise((5, 6, 8), "float32")
    with mrcfile.new(name, data) as file:
        file.header.ispg, file.header.mz = 0, sampling
    files.holds(name, data[:, None, None] if is_stack else data)
    voxmill("convert", name, "out.mrcs")
    with mrcfile.open("out.mrcs") as file:
        assert file.is_image_stack() == is_stack
        assert_array_equal(file.data, data)
