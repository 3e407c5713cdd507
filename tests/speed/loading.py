"""Times loading a 1 GiB volume from the page cache, beside each format's usual Python reader.

    ninja -C build/release voxmill voxmill-load
    PYTHONPATH=tests/e2e/formats build/env-dev/bin/python tests/speed/loading.py [FILE...]

Each time is the best of the runs, and leaves out starting the program and importing.
"""

import argparse
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import czifile
import h5py
import imagecodecs
import liffile
import mrc
import mrcfile
import nd2
import nibabel
import nrrd
import numpy as np
import pydicom
import SimpleITK as sitk
import tifffile
import vendors
import zarr
from PIL import Image

BIN = Path(__file__).resolve().parents[2] / "build/release/bin"


def write_dicom(folder, voxels):
    folder.mkdir()
    for z, plane in enumerate(voxels):
        image = pydicom.Dataset()
        image.SOPClassUID = pydicom.uid.MRImageStorage
        image.ImagePositionPatient = [0, 0, z]
        image.set_pixel_data(plane, "MONOCHROME2", 16)
        image.save_as(folder / f"{z:04}.dcm", enforce_file_format=True)


def read_nifti(path):
    return np.asarray(nibabel.load(path, mmap=False).dataobj)


def read_dicom(folder):
    return [pydicom.dcmread(path).pixel_array for path in folder.iterdir()]


def read_pngs(folder):
    return [np.asarray(Image.open(path)) for path in folder.iterdir()]


def read_hdf5(name):
    return lambda path: h5py.File(path)[name][:]


def write_pngs(folder, voxels):
    folder.mkdir()
    for z, plane in enumerate(voxels):
        (folder / f"{z}.png").write_bytes(imagecodecs.png_encode(plane, level=1))


def write_czi(compression):
    return lambda path, zyx: vendors.write_czi(
        path, vendors.czi_planes(zyx[None, None]), compression
    )


# Voxmill writes the others.
WRITERS = {
    "dicom": write_dicom,
    "deflate.tif": lambda path, zyx: tifffile.imwrite(
        path, zyx, compression="zlib", compressionargs={"level": 1}
    ),
    "a.czi": write_czi(0),
    "zstd.czi": write_czi(6),
    "jpeg-xr.czi": write_czi(4),
    "a.nd2": lambda path, zyx: vendors.write_nd2(path, zyx[..., None], "z"),
    "a.lif": lambda path, zyx: vendors.write_lif(path, [(zyx, "zyx")]),
    "a.dv": lambda path, zyx: vendors.write_dv(path, zyx[None, None]),
    "a.lsm": lambda path, zyx: vendors.write_lsm(path, zyx[None, None, :, None]),
    "a.stk": lambda path, zyx: vendors.write_stk(path, zyx, 5),
    "a.ims": lambda path, zyx: vendors.write_ims(
        path, zyx[None, None], (16, 128, 128), compression=2
    ),
    "png": write_pngs,
}

READERS = {
    "a.npy": ("NumPy", np.load),
    "a.tif": ("tifffile", tifffile.imread),
    "deflate.tif": ("tifffile", tifffile.imread),
    "a.nii": ("nibabel", read_nifti),
    "a.nii.gz": ("nibabel", read_nifti),
    "a.nrrd": ("pynrrd", lambda path: nrrd.read(str(path))),
    "a.mrc": ("mrcfile", lambda path: mrcfile.open(path).data),
    "a.mha": ("SimpleITK", sitk.ReadImage),
    "dicom": ("pydicom", read_dicom),
    "a.ome.zarr": ("zarr", lambda path: zarr.open_array(path / "0", mode="r")[:]),
    "a.czi": ("czifile", czifile.imread),
    "zstd.czi": ("czifile", czifile.imread),
    "jpeg-xr.czi": ("czifile", czifile.imread),
    "a.nd2": ("nd2", nd2.imread),
    "a.lif": ("liffile", liffile.imread),
    "a.dv": ("mrc", lambda path: np.array(mrc.imread(str(path)))),
    "a.lsm": ("tifffile", tifffile.imread),
    "a.stk": ("tifffile", tifffile.imread),
    "a.ims": ("h5py", read_hdf5("DataSet/ResolutionLevel 0/TimePoint 0/Channel 0/Data")),
    "a.h5": ("h5py", read_hdf5("data")),
    "png": ("Pillow", read_pngs),
}


def write(path, source):
    if path.name in WRITERS:
        WRITERS[path.name](path, np.load(source, mmap_mode="r"))
    else:
        subprocess.run([BIN / "voxmill", "convert", source, path], check=True)


def seconds_of(read, path):
    start = time.perf_counter()
    _voxels = read(path)  # freed after the clock is read
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", default=list(READERS))
    parser.add_argument("--slices", type=int, default=512)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    print("| File | Voxmill, s | Python, s | Reader | Peak memory over the volume |")
    print("| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        # Photon noise, longer than any compressor's window.
        noise = np.random.default_rng(0).poisson(100, (8, 1024, 1024)).astype("uint16")
        source = Path(scratch, "source.npy")
        np.save(source, np.resize(noise, (arguments.slices, 1024, 1024)))
        for name in arguments.files:
            path = Path(scratch, name)
            write(path, source)
            reader, read = READERS[name]
            ours, theirs = [], []
            for _ in range(arguments.runs):
                words = subprocess.check_output([BIN / "voxmill-load", path]).split()
                ours.append(float(words[0]))
                theirs.append(seconds_of(read, path))
            peak = int(words[1]) * 1024 / source.stat().st_size
            row = f"| {name} | {min(ours):.2f} | {min(theirs):.2f} | {reader} | {peak:.2f} |"
            print(row, flush=True)
            shutil.rmtree(path) if path.is_dir() else path.unlink()


if __name__ == "__main__":
    main()
