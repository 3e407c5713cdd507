"""Writes small valid files for each fuzz target into FOLDER/TARGET, with other programs."""

import gzip
import json
import shutil
import sys
import tempfile
from pathlib import Path

import h5py
import imagecodecs
import mrcfile
import nibabel
import nrrd
import numpy as np
import SimpleITK as sitk
import tifffile
import vendors
import zarr

SEPARATOR = b"\n--next file--\n"
VOXELS = np.arange(24, dtype="uint16").reshape(6, 2, 2)


def single_files(work):
    np.save(work / "c.npy", VOXELS)
    np.save(work / "f.npy", np.asfortranarray(VOXELS, ">f4"))
    nibabel.Nifti1Image(VOXELS, np.eye(4)).to_filename(work / "1.nii")
    nibabel.Nifti2Image(VOXELS, np.eye(4)).to_filename(work / "2.nii")
    (work / "gz.nii").write_bytes(gzip.compress((work / "1.nii").read_bytes()))
    mrcfile.write(work / "a.mrc", VOXELS, voxel_size=2)
    for encoding in ("raw", "ascii", "gzip", "bzip2"):
        header = {"encoding": encoding, "spacings": [1, 2, 3], "axis mins": [0, 0, 1]}
        nrrd.write(str(work / f"{encoding}.nrrd"), VOXELS, header)
    for name in ("itk.nrrd", "itk.mha"):
        image = sitk.GetImageFromArray(VOXELS.reshape(3, 2, 2, 2), isVector=True)
        sitk.WriteImage(image, work / name)
        sitk.WriteImage(image, work / f"compressed-{name}", True)
    fields = "NDims = 2\nDimSize = 2 2\nElementType = MET_CHAR\nHeaderSize = -1\nElementDataFile = "
    (work / "list.mha").write_text(fields + "LIST\na.mha\na.mha\n")
    (work / "pattern.mha").write_text(fields + "a%02d.mha 1 2 1\n")
    stack = VOXELS.reshape(3, 2, 2, 2)
    labels = {"axes": "ZCYX", "Labels": ["a", "b"] * 3, "spacing": 2, "unit": "um"}
    tifffile.imwrite(work / "imagej.tif", stack, imagej=True, metadata=labels)
    ome = {"axes": "ZCYX", "PhysicalSizeX": 2, "Channel": {"Name": ["a", "b"]}}
    tifffile.imwrite(work / "ome.tif", stack, ome=True, metadata=ome)
    tifffile.imwrite(work / "tiled.tif", stack, tile=(16, 16), compression="lzw", bigtiff=True)
    tifffile.imwrite(work / "packed.tif", VOXELS, bitspersample=12)
    for path in list(work.iterdir()):
        yield path.suffix[1:], path.read_bytes()
        if path.suffix == ".tif":
            yield "tiff-description", tifffile.tiffcomment(path).encode()


def microscopes(work):
    work.mkdir()
    movie = VOXELS.reshape(1, 2, 3, 2, 2)
    for compression in (0, 5, 6):
        vendors.write_czi(work / f"{compression}.czi", vendors.czi_planes(movie, S=0), compression)
    for version in (2, 3):
        vendors.write_nd2(
            work / f"{version}.nd2", VOXELS.reshape(1, 3, 2, 2, 2), "tz", version=version
        )
    vendors.write_nd2(work / "packed.nd2", VOXELS.reshape(1, 3, 2, 2, 2), "pz", compressed=True)
    vendors.write_lif(work / "a.lif", [(movie, "tczyx")])
    vendors.write_dv(work / "a.dv", movie)
    vendors.write_stk(work / "a.stk", VOXELS, 5)
    for compressed in (False, True):
        vendors.write_lsm(work / f"{compressed}.lsm", movie[None], compressed)
    vendors.write_ims(work / "imaris.h5", movie, compression="gzip")
    with h5py.File(work / "plain.h5", "w") as file:
        file.create_dataset("a", data=VOXELS, chunks=(2, 2, 2), compression="lzf", shuffle=True)
        file["a"].attrs["element_size_um"] = [3, 2, 1]
    (work / "a.png").write_bytes(imagecodecs.png_encode(VOXELS[0]))
    pages = VOXELS[:4]
    scanned = (
        "SI.hChannels.channelSave = [1;3]\nSI.hFastZ.enable = true\nSI.hStackManager.zs = [0 3]"
    )
    vendors.write_pages(work / "scanimage.tif", [(page, []) for page in pages], software=scanned)
    said = [json.dumps({"ChannelIndex": n % 2, "SliceIndex": n // 2}) for n in range(4)]
    tags = [[(51123, "s", 0, text)] for text in said]
    vendors.write_pages(work / "manager.tif", zip(pages, tags, strict=True))
    for path in list(work.iterdir()):
        yield path.suffix[1:], path.read_bytes()
    (work / "bdv").mkdir()
    vendors.write_bdv(work / "bdv/a.xml", movie[None])
    yield "bdv", joined(work / "bdv", ["a.xml", "a.h5"])
    for compression in ("raw", "gzip"):
        vendors.write_n5(work / compression, VOXELS, compression=compression)
        yield "n5", joined(work / compression, ["attributes.json", "0/0/0"])


def joined(folder, names):
    return SEPARATOR.join((folder / name).read_bytes() for name in names)


def folders(work):
    axes = [{"name": name, "type": "space", "unit": "nanometer"} for name in "zyx"]
    scale = {"type": "scale", "scale": [3, 2, 1]}
    image = {"axes": axes, "datasets": [{"path": "0", "coordinateTransformations": [scale]}]}
    names = {2: [".zattrs", "0/.zarray", "0/0.0.0"], 3: ["zarr.json", "0/zarr.json", "0/c/0/0/0"]}
    for version, options in [
        (2, {}),
        (2, {"compressors": None}),
        (3, {}),
        (3, {"shards": (6, 2, 2)}),
    ]:
        root = zarr.create_group(work / "zarr", zarr_format=version, overwrite=True)
        root.attrs["multiscales"] = [image]
        root.create_array("0", data=VOXELS, chunks=(3, 2, 2), **options)
        yield f"zarr{version}", joined(work / "zarr", names[version])
        yield "zip", Path(shutil.make_archive(work / "a", "zip", work / "zarr")).read_bytes()
    slices = []
    for z in range(3):
        plane = sitk.GetImageFromArray(VOXELS[z : z + 1])
        plane.SetOrigin((0, 0, z))
        for tag, value in {"0008|0060": "CT", "0020|000e": "1.2", "0020|000d": "1.3"}.items():
            plane.SetMetaData(tag, value)
        writer = sitk.ImageFileWriter()
        writer.KeepOriginalImageUIDOn()
        writer.SetFileName(str(work / "slice.dcm"))
        writer.Execute(plane)
        slices.append((work / "slice.dcm").read_bytes())
    yield "dcm", SEPARATOR.join(slices)


def rules():
    for path in sorted(Path(__file__).parents[2].glob("assets/rules/*.rule")):
        yield "rule", path.read_bytes()
    yield "rule", b"parameter s = 2; t = a[1,0,-1] * b.x; x > 0 ? exp(-r/s) : t"


with tempfile.TemporaryDirectory() as scratch:
    work = Path(scratch)
    for number, (target, seed) in enumerate(
        [*single_files(work), *microscopes(work / "vendors"), *folders(work), *rules()]
    ):
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"seed-{number}").write_bytes(seed)
