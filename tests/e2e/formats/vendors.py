"""Writes the files of microscopes. The tests have each format's usual reader confirm them."""

import json
import struct
import zlib
from pathlib import Path

import h5py
import imagecodecs
import numpy as np
import tifffile

CZI_TYPES = {
    ("uint8", 1): 0,
    ("uint16", 1): 1,
    ("float32", 1): 2,
    ("uint8", 3): 3,
    ("uint16", 3): 4,
}
CZI_XML = """<ImageDocument><Metadata><Information><Image>
<ObjectiveSettings><ObjectiveRef Id="O:2"/>
<RefractiveIndex>1.518</RefractiveIndex></ObjectiveSettings>
<Dimensions><Channels>
<Channel Name="DAPI"><AcquisitionMode>LaserScanningConfocalMicroscopy</AcquisitionMode>
<Color>#FF0080FF</Color><PinholeSizeAiry>1.5</PinholeSizeAiry>
<EmissionWavelength>461</EmissionWavelength><ExcitationWavelength>405</ExcitationWavelength></Channel>
<Channel Name="GFP"><Color>#FF00FF00</Color><PinholeSizeAiry>1.5</PinholeSizeAiry>
<EmissionWavelength>520</EmissionWavelength><ExcitationWavelength>488</ExcitationWavelength></Channel>
<Channel Name="T PMT"/>
</Channels></Dimensions></Image><Instrument><Objectives>
<Objective Id="O:1"><LensNA>0.3</LensNA></Objective>
<Objective Id="O:2"><LensNA>1.4</LensNA></Objective>
</Objectives></Instrument></Information><Scaling><Items>
<Distance Id="X"><Value>8e-8</Value></Distance><Distance Id="Y"><Value>8e-8</Value></Distance>
<Distance Id="Z"><Value>2.5e-7</Value></Distance></Items></Scaling></Metadata></ImageDocument>"""


def czi_pixels(plane, compression):
    if compression == 4:
        return imagecodecs.jpegxr_encode(np.ascontiguousarray(plane), 1)
    stored = np.ascontiguousarray(plane[..., ::-1] if plane.ndim == 3 else plane)
    if compression != 6:
        return imagecodecs.zstd_encode(stored, 1) if compression == 5 else stored.tobytes()
    if plane.itemsize != 2:
        return b"\1" + imagecodecs.zstd_encode(stored, 1)
    return b"\3\1\1" + imagecodecs.zstd_encode(stored.view("u1").reshape(-1, 2).T.copy(), 1)


def write_czi(path, subblocks, compression=0, xml=CZI_XML):
    """Each subblock is a plane, and where it starts. `shrink` makes it a level of a pyramid."""

    def segment(name, contents):
        size = -(-len(contents) // 32) * 32
        position = file.tell()
        file.write(struct.pack("<16s2q", name, size, len(contents)) + contents.ljust(size, b"\0"))
        return position

    with open(path, "wb") as file:
        segment(b"ZISRAWFILE", bytes(512))
        entries = []
        for plane, starts in subblocks:
            starts = {"X": 0, "Y": 0, "C": 0} | starts
            shrink = starts.pop("shrink", 1)
            kind = CZI_TYPES[plane.dtype.name, 3 if plane.ndim == 3 else 1]
            entry = struct.pack(
                "<2siqiiB5xi", b"DV", kind, file.tell(), 0, compression, shrink > 1, len(starts)
            )
            for name, start in starts.items():
                side = {"Y": plane.shape[0], "X": plane.shape[1]}.get(name)
                entry += struct.pack(
                    "<4siifi", name.encode(), start, side * shrink if side else 1, 0, side or 1
                )
            pixels = czi_pixels(plane, compression)
            start = (struct.pack("<iiq", 11, 0, len(pixels)) + entry).ljust(256, b"\0")
            segment(b"ZISRAWSUBBLOCK", start + b"<METADATA/>" + pixels)
            entries.append(entry)
        metadata = segment(b"ZISRAWMETADATA", struct.pack("<i252x", len(xml)) + xml.encode())
        directory = segment(
            b"ZISRAWDIRECTORY", struct.pack("<i124x", len(entries)) + b"".join(entries)
        )
        file.seek(32)
        file.write(struct.pack("<4i32xiqq", 1, 0, 0, 0, 0, directory, metadata))


def czi_planes(movie, **starts):
    """Of an array with the axes t, c, z, y, x."""
    return [
        (movie[at], dict(zip("TCZ", at, strict=True)) | starts)
        for at in np.ndindex(movie.shape[:3])
    ]


def nd2_binary(name, value):
    def start(kind):
        return bytes([kind, len(name) + 1]) + (name + "\0").encode("utf-16le")

    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else [("", item) for item in value]
        inner = b"".join(nd2_binary(*item) for item in items)
        sizes = struct.pack("<IQ", len(value), len(start(11)) + 12 + len(inner))
        return start(11) + sizes + inner + bytes(8 * len(value))
    if isinstance(value, str):
        return start(8) + (value + "\0").encode("utf-16le")
    if isinstance(value, bytes):
        return start(9) + struct.pack("<Q", len(value)) + value
    kind, code = {bool: (1, "?"), int: (3, "I"), float: (6, "d")}[type(value)]
    return start(kind) + struct.pack("<" + code, value)


def nd2_xml(name, value):
    if isinstance(value, bytes):
        value = {f"_{i:02}": bool(byte) for i, byte in enumerate(value)}
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else [("no_name", item) for item in value]
        return (
            f'<{name} runtype="CLxListVariant">{"".join(nd2_xml(*item) for item in items)}</{name}>'
        )
    kind = {bool: "bool", int: "lx_uint32", float: "double", str: "CLxStringW"}[type(value)]
    return f'<{name} runtype="{kind}" value="{str(value).lower() if kind == "bool" else value}"/>'


def nd2_loop(axis, count):
    if axis == "t":
        return {
            "eType": 1,
            "uLoopPars": {"uiCount": count, "dStart": 0.0, "dPeriod": 1500.0, "dDuration": 0.0},
        }
    if axis == "z":
        return {"eType": 4, "uLoopPars": {"uiCount": count, "dZStep": -0.25}}
    # The second position was switched off.
    points = [
        {"dPosX": 100.0 * n, "dPosY": -7.0, "dPosZ": 3.0, "dPosName": f"well {n}"}
        for n in range(count + 1)
    ]
    return {
        "eType": 2,
        "uLoopPars": {"uiCount": count + 1, "bUseZ": True, "Points": points},
        "pItemValid": bytes([1, 0] + [1] * (count - 1)),
    }


def write_nd2(path, frames, loops, *, compressed=False, version=3, padding=0, taken=None):
    """`loops` names the axes before y, x, c, each t, z or p. Only `taken` frames are stored."""
    *counts, height, width, channels = frames.shape
    experiment = None
    for axis, count in reversed(list(zip(loops, counts, strict=True))):
        experiment = nd2_loop(axis, count) | ({"ppNextLevelEx": [experiment]} if experiment else {})
    planes = {
        f"a{c}": {
            "sDescription": f"dye {c}",
            "uiColor": 0x0080FF,
            "uiCompCount": 1,
            "uiModalityMask": 0x101,
            "pFluorescentProbe": {
                "m_EmissionSpectrum": {"pPoint": {"Point0": {"dWavelength": 500.0 + c}}}
            },
        }
        for c in range(channels)
    }
    rows = frames.reshape(-1, height, width * channels)[:taken]
    settings = {
        ("ImageAttributes", "", "SLxImageAttributes"): {
            "uiWidth": width,
            "uiHeight": height,
            "uiComp": channels,
            "uiWidthBytes": (width * channels + padding) * frames.itemsize,
            "uiBpcInMemory": 8 * frames.itemsize,
            "uiBpcSignificant": 8 * frames.itemsize,
            "uiSequenceCount": len(rows),
            "eCompression": 0 if compressed else 2,
        },
        ("ImageMetadataSeq", "|0", "SLxPictureMetadata"): {
            "bCalibrated": True,
            "dCalibration": 0.1,
            "dObjectiveNA": 1.2,
            "dRefractIndex1": 1.33,
            "sPicturePlanes": {"uiCount": channels, "sPlaneNew": planes},
        },
    } | ({("ImageMetadata", "", "SLxExperiment"): experiment} if experiment else {})

    def chunk(name, data):
        entry = name.encode() + struct.pack("<2Q", file.tell(), len(data))
        padded = name.encode().ljust(4072 if name.startswith("ImageDataSeq") else 0, b"\0")
        file.write(struct.pack("<2IQ", 0x0ABECEDA, len(padded), len(data)) + padded + data)
        return entry

    with open(path, "wb") as file:
        chunk("ND2 FILE SIGNATURE CHUNK NAME01!", f"Ver{version}.0".encode().ljust(64, b"\0"))
        entries = []
        for number, frame in enumerate(rows):
            data = np.pad(frame, [(0, 0), (0, padding)]).tobytes()
            entries.append(
                chunk(
                    f"ImageDataSeq|{number}!",
                    bytes(8) + (zlib.compress(data, 1) if compressed else data),
                )
            )
        for (name, suffix, root), tree in settings.items():
            if version == 2:
                inside = nd2_xml("no_name", tree)
                text = f'<?xml version="1.0"?><variant version="1.0">{inside}</variant>'
                entries.append(chunk(f"{name}{suffix}!", text.encode()))
            else:
                data = nd2_binary(root, tree)
                entries.append(
                    chunk(
                        f"{name}LV{suffix}!",
                        b"L\0" + bytes(10) + zlib.compress(data) if compressed else data,
                    )
                )
        end = b"ND2 CHUNK MAP SIGNATURE 0000001!" + struct.pack("<Q", file.tell())
        chunk("ND2 FILEMAP SIGNATURE NAME 0001!", b"".join(entries) + end)


def write_lif(path, images, version=2):
    """Each image is an array and its axes: x, y, z, t, c, w (a sweep), m (tiles) and s (BGR)."""

    def block(contents):
        return struct.pack("<2I", 0x70, len(contents)) + contents

    def text(words):
        return b"*" + struct.pack("<I", len(words)) + words.encode("utf-16le")

    elements = ""
    for number, (voxels, axes) in enumerate(images):
        channels, dimensions = [(0, 0)], ""
        for axis, size, stride in reversed(
            list(zip(axes, voxels.shape, voxels.strides, strict=True))
        ):
            if axis in "cs":
                channels = [(3 - c if axis == "s" else 0, c * stride) for c in range(size)]
                continue
            step, unit = (2.0, "s") if axis == "t" else (-5e-7 if axis == "z" else 2e-7, "m")
            dimensions += (
                f'<DimensionDescription DimID="{" xyztw    m".index(axis)}" '
                f'NumberOfElements="{size}" Origin="0" '
                f'Length="{step * (size - 1)}" Unit="{unit}" BitInc="0" BytesInc="{stride}"/>'
            )
        described = "".join(
            f'<ChannelDescription DataType="{int(voxels.dtype.kind == "f")}" ChannelTag="{tag}" '
            f'Resolution="{min(8 * voxels.itemsize, 12 if voxels.itemsize == 2 else 32)}" '
            f'NameOfMeasuredQuantity="" Min="0" Max="1" Unit="" LUTName="Cyan" '
            f'IsLUTInverted="0" BytesInc="{offset}" BitInc="0"/>'
            for tag, offset in channels
        )
        elements += (
            f'<Element Name="image {number}"><Data><Image><ImageDescription>'
            f"<Channels>{described}</Channels>"
            f"<Dimensions>{dimensions}</Dimensions></ImageDescription></Image></Data>"
            f'<Memory Size="{voxels.nbytes}" MemoryBlockID="MemBlock_{number}"/></Element>'
        )
    xml = (
        f'<LMSDataContainerHeader Version="{version}"><Element Name="all"><Data/>'
        f"<Children>{elements}</Children></Element></LMSDataContainerHeader>"
    )
    with open(path, "wb") as file:
        file.write(block(text(xml)))
        for number, (voxels, _) in reversed(list(enumerate(images))):
            file.write(
                block(
                    b"*"
                    + struct.pack("<Q" if version == 2 else "<I", voxels.nbytes)
                    + text(f"MemBlock_{number}")
                )
            )
            voxels.tofile(file)


def write_dv(path, movie, sequence=0, order="<"):
    times, channels, depth, height, width = movie.shape
    header = bytearray(1024)
    struct.pack_into(
        order + "10i3f",
        header,
        0,
        width,
        height,
        times * channels * depth,
        6,
        0,
        0,
        0,
        1,
        1,
        1,
        0.1,
        0.1,
        0.3,
    )
    struct.pack_into(order + "H", header, 96, 0xC0A0)
    struct.pack_into(order + "2h", header, 180, times, sequence)
    struct.pack_into(order + "4h", header, 196, channels, 450, 525, 600)
    stored = movie.transpose([(1, 0, 2, 3, 4), (0, 2, 1, 3, 4), (0, 1, 2, 3, 4)][sequence])
    Path(path).write_bytes(header + stored.astype(order + "u2").tobytes())


def write_lsm(path, movies, compressed=False):
    """Of positions, t, z, c, y, x; with the format's own departures from TIFF."""
    positions, times, depth, channels, height, width = movies.shape
    info = struct.pack(
        "<10i6dH",
        0x0400494C,
        512,
        width,
        height,
        depth,
        channels,
        times,
        2,
        1,
        1,
        2e-7,
        2e-7,
        1e-6,
        0,
        0,
        0,
        6,
    ).ljust(264, b"\0")
    with open(path, "wb") as file:

        def put(data):
            file.write(bytes(file.tell() % 2))
            file.write(data)
            return file.tell() - len(data)

        def listed(code, values):
            return (
                values[0]
                if len(values) == 1
                else put(struct.pack(f"<{len(values)}{code}", *values))
            )

        put(b"II*\0" + bytes(4))
        link, info_at = 4, put((info + struct.pack("<2i", positions, 1)).ljust(512, b"\0"))
        for page in movies.reshape(-1, channels, height, width):
            for planes, is_thumbnail in ((page, 0), (np.zeros((channels, 1, 1), page.dtype), 1)):
                packs = compressed and not is_thumbnail
                strips = [
                    put(
                        imagecodecs.lzw_encode(imagecodecs.delta_encode(plane))
                        if packs
                        else plane.tobytes()
                    )
                    for plane in planes
                ]
                bits = listed("H", [8 * page.itemsize] * (3 if channels == 2 else channels))
                tags = [
                    (254, 4, 1, is_thumbnail),
                    (256, 4, 1, planes.shape[2]),
                    (257, 4, 1, planes.shape[1]),
                    (258, 3, channels, bits),
                    (259, 3, 1, 5 if packs else 1),
                    (262, 3, 1, 2 if channels > 1 else 1),
                    (273, 4, channels, listed("I", strips)),
                    (277, 3, 1, channels),
                    (279, 4, channels, listed("I", [planes[0].nbytes] * channels)),
                    (284, 3, 1, 2),
                    (317, 3, 1, 2 if packs else 1),
                    *[(34412, 1, 512, info_at)] * (link == 4),
                ]
                at = put(
                    struct.pack("<H", len(tags))
                    + b"".join(struct.pack("<2H2I", *tag) for tag in tags)
                    + bytes(4)
                )
                file.seek(link)
                file.write(struct.pack("<I", at))
                link = file.seek(0, 2) - 4


def write_pages(name, pages, header=b"", **options):
    """Each page is its pixels and its further tags."""
    with tifffile.TiffWriter(name) as file:
        file.filehandle.write(header)
        for pixels, tags in pages:
            file.write(pixels, metadata=None, extratags=tags, **options)


def write_stk(path, stack, distance):
    """MetaMorph's tags count planes and entries, not the numbers that they hold."""
    depth = len(stack)
    planes = [n for z in range(depth) for n in (distance, 10, 2460000, 900 * z, 2460000, 900 * z)]
    tags = [(33628, "I", 8, (3, 1, 4, 8, 5, 16, 6, 24)), (33629, "2I", 3 * depth, planes)]
    write_pages(path, [(stack[0], tags)], struct.pack("<5I4s", 1, 4, 1, 4, 3, b"um"))
    content = Path(path).read_bytes()
    for tag, kind, counts in (33628, 4, (8, 4)), (33629, 5, (3 * depth, depth)):
        content = content.replace(*(struct.pack("<2HI", tag, kind, n) for n in counts))
    with open(path, "wb") as file:
        file.write(content)
        stack[1:].tofile(file)


def write_ims(path, movie, chunks=(2, 4, 8), **options):
    """With two levels, which are padded to whole chunks."""

    def describe(group, **attributes):
        for key, value in attributes.items():
            group.attrs[key] = np.frombuffer(str(value).encode(), "S1")

    with h5py.File(path, "w") as file:
        for level, voxels in enumerate((movie, movie[..., ::2, ::2])):
            for t, c in np.ndindex(movie.shape[:2]):
                stack = file.create_group(
                    f"DataSet/ResolutionLevel {level}/TimePoint {t}/Channel {c}"
                )
                sides = voxels.shape[2:]
                padded = np.pad(
                    voxels[t, c],
                    [(0, -side % chunk) for side, chunk in zip(sides, chunks, strict=True)],
                )
                stack.create_dataset("Data", data=padded, chunks=chunks, **options)
                describe(
                    stack,
                    **{f"ImageSize{axis}": side for axis, side in zip("ZYX", sides, strict=True)},
                )
        depth, height, width = movie.shape[2:]
        describe(
            file.create_group("DataSetInfo/Image"),
            Unit="um",
            ExtMin0=10,
            ExtMin1=0,
            ExtMin2=0,
            ExtMax0=10 + width / 4,
            ExtMax1=height / 4,
            ExtMax2=depth * 2,
            NumericalAperture=1.1,
            MicroscopeMode="WideField",
        )
        for c in range(movie.shape[1]):
            describe(
                file.create_group(f"DataSetInfo/Channel {c}"),
                Name=f"dye {c}",
                Color="1.000 0.000 0.500",
                LSMEmissionWavelength=f"{500 + c} nm",
            )


def write_n5(folder, voxels, block=(2, 4, 5), compression="gzip", **attributes):
    """Blocks at the edges are smaller, and those of zeros are left out."""
    folder = Path(folder)
    folder.mkdir(parents=True)
    attributes |= {
        "dimensions": voxels.shape[::-1],
        "blockSize": block[::-1],
        "dataType": voxels.dtype.name,
        "compression": {"type": compression},
    }
    (folder / "attributes.json").write_text(json.dumps(attributes))
    encode = {"raw": bytes, "gzip": imagecodecs.gzip_encode, "zstd": imagecodecs.zstd_encode}.get(
        compression, bytes
    )
    for cell in np.ndindex(
        *(-(-side // step) for side, step in zip(voxels.shape, block, strict=True))
    ):
        part = voxels[
            tuple(slice(i * step, (i + 1) * step) for i, step in zip(cell, block, strict=True))
        ]
        if part.any():
            path = folder.joinpath(*map(str, cell[::-1]))
            path.parent.mkdir(parents=True, exist_ok=True)
            header = struct.pack(f">2H{part.ndim}I", 0, part.ndim, *part.shape[::-1])
            path.write_bytes(header + encode(part.astype(part.dtype.newbyteorder(">")).tobytes()))


def write_bdv(path, views, kind="hdf5", chunks=(2, 4, 5)):
    """Of angles, t, c, z, y, x; with two levels."""
    path = Path(path)
    data = path.with_suffix(".h5" if kind == "hdf5" else ".n5")
    setups = ""
    for setup, (angle, c) in enumerate(np.ndindex(views.shape[0], views.shape[2])):
        setups += (
            f"<ViewSetup><id>{setup}</id><size>{' '.join(map(str, views.shape[:2:-1]))}</size>"
            "<voxelSize><unit>micron</unit><size>0.5 0.5 2</size></voxelSize>"
            f"<attributes><channel>{c}</channel><angle>{angle}</angle></attributes></ViewSetup>"
        )
        for t, level in np.ndindex(views.shape[1], 2):
            stack = views[angle, t, c, :, :: level + 1, :: level + 1]
            if kind == "n5":
                write_n5(data / f"setup{setup}/timepoint{2 * t}/s{level}", stack, chunks)
                continue
            with h5py.File(data, "a") as file:
                file.require_dataset(f"s{setup:02}/resolutions", (2, 3), "f8")
                file.create_dataset(
                    f"t{2 * t:05}/s{setup:02}/{level}/cells",
                    data=stack.view("i2"),
                    chunks=tuple(map(min, chunks, stack.shape)),
                    compression="gzip",
                )
    path.write_text(
        f'<SpimData><BasePath>.</BasePath><SequenceDescription><ImageLoader format="bdv.{kind}">'
        f"<{kind}>{data.name}</{kind}></ImageLoader>"
        f'<ViewSetups>{setups}</ViewSetups><Timepoints type="pattern">'
        f"<integerpattern>0-{2 * views.shape[1] - 2}:2</integerpattern>"
        "</Timepoints></SequenceDescription></SpimData>"
    )
