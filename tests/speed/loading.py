"""Times loading a 1 GiB volume from the page cache, beside each format's usual Python reader.

    ninja -C build/release voxmill voxmill-load
    build/env-dev/bin/python tests/speed/loading.py [--slices N] [--runs N] [FILE...]

Each time is the best of the runs, and leaves out starting the program and importing.
"""

import argparse
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import mrcfile
import nibabel
import nrrd
import numpy as np
import pydicom
import SimpleITK as sitk
import tifffile
import zarr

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
}


def write(path, source):
    voxels = np.load(source, mmap_mode="r")
    if path.name == "dicom":
        write_dicom(path, voxels)
    elif path.name == "deflate.tif":
        tifffile.imwrite(path, voxels, compression="zlib", compressionargs={"level": 1})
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
