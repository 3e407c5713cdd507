"""Annotations, layouts and movies."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from pictures import ball, read, span, tinged
from PIL import Image, ImageSequence
from scipy import ndimage

BYTES = ("--low", 0, "--high", 255)
DARK = np.zeros((3, 60, 100), np.uint8)


def bar_length(picture):
    """That of the lowest white line."""
    white = (picture == 255).all(axis=2)
    return white[np.flatnonzero(white.any(axis=1))[-1]].sum()


def panel_middles(picture, rows, columns):
    height, width, _ = picture.shape
    ys = ((np.arange(rows) + 0.6) * height / rows).astype(int)
    xs = ((np.arange(columns) + 0.5) * width / columns).astype(int)
    return picture[np.ix_(ys, xs)].reshape(-1, 3)


def steps(values, shape=(30, 30)):
    return np.multiply.outer(np.array(values, np.uint8), np.ones(shape, np.uint8))


@pytest.mark.parametrize(
    ("flags", "pixels"),
    [
        (["--scale-bar"], 200),  # 5 µm of 20
        (["--scale-bar-length", "2500nm"], 100),
        (["--scale-bar-length", 30], 240),
        (["--scale-bar-length", "1um", "--zoom", 2], 80),
    ],
)
def test_a_scale_bar_is_true(render, flags, pixels):
    assert bar_length(render(DARK, "--spacing", "1,0.2,0.2um", "--size", 800, *flags)) == pixels


def test_a_scale_bar_in_3d_measures_the_ball(render):
    flags = ("--level", 0.5, "--color", "#FF0000", "--size", 300, "--scale-bar-length", 4)
    picture = render(ball(radius=10), *flags, "--zoom", 0.6)
    assert bar_length(picture) == pytest.approx(span(tinged(picture, 0, 20))[1] / 5, abs=1)


def test_text_is_set_anew_at_each_size(render):
    def blur(size):
        ink = render(DARK, "--title", "Größe 5 µm", "--size", size)[..., 0] / 255
        return ((ink > 0.1) & (ink < 0.9)).sum() / (ink > 0.5).sum()

    assert blur(4000) < 0.2 * blur(500)


def test_a_colour_bar_runs_through_the_map(render):
    picture = render(DARK, *BYTES, "--colormap", "viridis", "--colorbar", "--size", 600)
    assert picture.shape[1] == 600
    row = max(picture[360:], key=lambda row: tinged(row, 1).sum())
    bar = row[np.ptp(row, axis=1) > 20]
    np.testing.assert_allclose(
        bar[[0, len(bar) // 2, -1]], [[68, 1, 84], [33, 145, 140], [253, 231, 37]], atol=3
    )


def test_each_channel_has_its_contrast_colour_and_panel(render):
    cells = steps([100, 50, 7])[:, None]
    flags = ("--channels", "0,1", "--low", 0, "--high", "200,50", "--color", "#FF0000,#0080FF")
    picture = render(cells, *flags, "--split-channels", "--channel-names", "actin,DNA,none")
    np.testing.assert_allclose(
        panel_middles(picture, 1, 3), [[128, 0, 0], [0, 128, 255], [128, 128, 255]], atol=1
    )


def test_a_legend_has_the_files_names_in_their_colours(render, tmp_path):
    def legend(*names):
        metadata = {"axes": "CZYX", "Channel": {"Name": list(names)}}
        tifffile.imwrite(tmp_path / "a.ome.tif", np.stack([DARK, DARK]), metadata=metadata)
        picture = render("a.ome.tif", "--legend", "--colormap", "green,red")
        return [span(tinged(picture, channel))[1] for channel in (1, 0)]

    short, long = legend("GFP", "a much longer name")
    assert long > 3 * short
    assert legend("%s {} <b>", "\u6838")[0] > short


def test_montages(render):
    picture = render(steps(range(0, 240, 20)), *BYTES, "--montage", "z", "--panels", 4)
    assert list(panel_middles(picture, 2, 2)[:, 0]) == [20, 80, 140, 200]
    series = steps([10, 20, 30, 40, 50])[:, None, None]
    picture = render(series, *BYTES, "--montage", "time", "--panels", 3, "--columns", 1)
    assert list(panel_middles(picture, 3, 1)[:, 0]) == [10, 30, 50]


def test_one_contrast_holds_through_time(render):
    fading = np.multiply.outer([1, 0.5], np.linspace(0, 1, 900).reshape(1, 1, 30, 30))
    first, second = panel_middles(render(fading, "--montage", "time", "--columns", 2), 1, 2)[:, 0]
    assert second == pytest.approx(first / 2, abs=3)


@pytest.fixture
def counting(tmp_path):
    rule = "field u; u = u + 10"
    (tmp_path / "r.toml").write_text(
        f'version = 1\n[[step]]\nop = "evolve"\nrule = "{rule}"\niterations = 6\n'
    )
    return ("--recipe", "r.toml", *BYTES)


def test_before_beside_after_and_iterations(render, counting):
    picture = render(steps([100]), *counting, "--before-after")
    assert list(panel_middles(picture, 1, 2)[:, 0]) == [100, 160]
    picture = render(steps([100]), *counting, "--montage", "iterations", "--panels", 4)
    assert list(panel_middles(picture, 2, 2)[:, 0]) == [100, 120, 140, 160]


def test_white_and_clear_backgrounds_agree(render):
    flags = ("--level", 0.5, "--size", 120, "--scale-bar", "--zoom", 0.5, "--background")
    clear, white = render(ball(), *flags, "clear"), render(ball(), *flags, "white")
    alpha = clear[..., 3:] / 255
    assert (alpha[0, 0], alpha[60, 60]) == (0, 1)
    np.testing.assert_allclose(clear[..., :3] * alpha + 255 * (1 - alpha), white, atol=2)
    assert (white[100:] == 0).all(axis=2).any()


def test_labels_keep_their_colours_over_a_slice(render, tmp_path):
    labels = np.repeat([[[0, 1, 2, 1, 70000]]], 2, axis=1).astype(np.uint32)
    alone = render(labels, "--labels")[0]
    assert not alone[0].any()
    assert len({tuple(pixel) for pixel in alone}) == 4
    np.save(tmp_path / "labels.npy", labels)
    over = render(np.full(labels.shape, 100), *BYTES, "--overlay", "labels.npy")[0]
    np.testing.assert_allclose(over, np.where(labels[0, 0, :, None], 60 + 0.4 * alone, 100), atol=1)


@pytest.fixture
def movie(voxmill, tmp_path, device):
    """Its frames, as another program decodes them."""

    def make(volume, name, *flags):
        if volume is not None:
            np.save(tmp_path / "in.npy", volume)
        voxmill("render", *["in.npy"] * (volume is not None), name, "--device", device, *flags)
        if name.endswith(".png"):
            return np.array([read(path) for path in sorted(tmp_path.glob("*.png"))])
        if name.endswith(".gif"):
            with Image.open(tmp_path / name) as gif:
                assert gif.info["loop"] == 0
                return np.array([one.convert("RGB") for one in ImageSequence.Iterator(gif)], int)
        decode = [program("ffmpeg"), "-v", "error", "-xerror", "-i", name, "decoded%03d.png"]
        assert not subprocess.run(decode, cwd=tmp_path, check=True, capture_output=True).stderr
        return np.array([read(path) for path in sorted(tmp_path.glob("decoded*.png"))])

    return make


def program(name):
    return shutil.which(name, path=Path(sys.executable).parent) or pytest.skip(f"needs {name}")


@pytest.mark.parametrize(("name", "error"), [("a.png", 0), ("a.gif", 0), ("a.mp4", 3)])
def test_a_pass_through_z(movie, name, error):
    values = np.arange(0, 240, 4)
    frames = movie(steps(values, (33, 47)), name, "--through", "z", "--size", 47, *BYTES)
    assert frames.shape[1:3] == ((34, 48) if name == "a.mp4" else (33, 47))
    np.testing.assert_allclose(frames.mean(axis=(1, 2, 3)), values, atol=error)


@pytest.mark.parametrize("name", ["a.gif", "a.mp4"])
def test_colours_and_detail_survive(movie, render, name):
    noise = ndimage.gaussian_filter(
        np.random.default_rng(0).normal(size=(3, 2, 96, 128)), (0, 0, 6, 6)
    )
    flags = ("--size", 128, "--low", -0.1, "--high", 0.1)
    frames = movie(noise, name, *flags)
    for z, frame in enumerate(frames):
        exact = render(noise, *flags, "--position", z)
        # It loses no more than Pillow's own choice of 256 colours does.
        fewer = np.asarray(Image.fromarray(exact.astype(np.uint8)).quantize().convert("RGB"))
        assert np.abs(frame - exact).mean() < np.abs(fewer - exact).mean()
    assert len(frames) == 2


def test_an_mp4_is_what_browsers_play(movie, tmp_path):
    movie(steps(range(10)), "a.mp4", "--fps", 20)
    ask = [program("ffprobe"), "-v", "error", "-show_streams", "-of", "json", "a.mp4"]
    (stream,) = json.loads(subprocess.check_output(ask, cwd=tmp_path))["streams"]
    assert (stream["codec_name"], stream["pix_fmt"]) == ("h264", "yuv420p")
    assert (stream["nb_frames"], float(stream["duration"])) == ("10", 0.5)
    stored = (tmp_path / "a.mp4").read_bytes()
    assert stored.index(b"moov") < stored.index(b"mdat")


def test_a_turn_keeps_the_object_in_view_and_loops(movie):
    pair = np.maximum(ball((19.5, 19.5, 6), 4), ball((19.5, 19.5, 31), 6))
    flags = ("--level", 0.5, "--azimuth", 0, "--elevation", 0, "--size", 100)
    seen = movie(pair, "a_%02d.png", "--turn", 360, "--frames", 4, *flags).any(axis=3)
    assert [span(frame)[1] > 70 for frame in seen] == [True, False, True, False]
    assert (seen[0] != seen[2][:, ::-1]).mean() < 0.01
    assert not (seen[:, :, 0].any() or seen[:, :, -1].any())


def test_time_goes_by_with_its_stamp(movie):
    frames = movie(steps([10, 20, 30])[:, None, None], "a.gif", *BYTES, "--time-stamp")
    assert list(frames[:, -1, 0, 0]) == [10, 20, 30]
    stamps = frames[..., 0] > 200
    assert stamps[0].any()
    assert (stamps[0] != stamps[1]).any()


def test_a_deconvolution_as_it_iterates(movie, render, voxmill, tmp_path, device):
    np.save(tmp_path / "psf.npy", np.ones((3, 3, 3)))
    recipe = 'version = 1\n[[step]]\nop = "deconvolve"\npsf = "psf.npy"\niterations = 4\n'
    (tmp_path / "r.toml").write_text(recipe)
    volume, flags = 100 * ball(radius=4), ("--size", 40, *BYTES)
    frames = movie(volume, "a.gif", "--recipe", "r.toml", "--through", "iterations", *flags)
    voxmill(
        "deconvolve", "in.npy", "two.npy", "--psf", "psf.npy", "--iterations", 2, "--device", device
    )
    assert len(frames) == 5
    np.testing.assert_array_equal(frames[0], render("in.npy", *flags))
    np.testing.assert_allclose(frames[2], render("two.npy", *flags), atol=1)


def test_a_rule_with_no_input_and_a_step_that_follows_it(movie, tmp_path):
    (tmp_path / "r.toml").write_text(
        'version = 1\n[[step]]\nop = "evolve"\nrule = "field u = 1; u = u + 1"\nsize = 16\n'
        'iterations = 100\n[[step]]\nop = "arithmetic"\nmultiply = 2\n'
    )
    flags = ("--recipe", "r.toml", "--through", "iterations", "--frames", 3, "--size", 16)
    assert list(movie(None, "a.gif", *flags, *BYTES)[:, 0, 0, 0]) == [2, 102, 202]


def test_no_numbered_picture_is_replaced_unasked(voxmill, tmp_path):
    np.save(tmp_path / "in.npy", steps([1, 2, 3]))
    (tmp_path / "a_002.png").write_text("precious")
    assert "--overwrite" in voxmill("render", "in.npy", "a.png", "--through", "z", status=1).stderr
    assert [path.name for path in tmp_path.glob("*.png")] == ["a_002.png"]


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["out.mp4", "--background", "clear"], "only PNG"),
        (["out.mp4", "--through", "time"], "one time point"),
        (["out.mp4", "--through", "iterations"], "no step iterates"),
        (["out.mp4", "--projection", "max"], "--thickness"),
        (["out.mp4", "--turn", 90, "--view", "xy"], "3d"),
        (["out.mp4", "--size", 8000], "smaller --size"),
        (["out.gif", "--fps", 100], "lower --fps"),
        (["out.png", "--scale-bar-length", 500], "longer than the picture"),
        (["out.png", "--scale-bar-length", "5um"], "--spacing"),
        (["out.png", "--before-after"], "steps"),
        (["out.png", "--high", "1,2"], "lists 2 values"),
        (["out.png", "--channel-names", "a,b"], "lists 2"),
        (["out.png", "--size", 16, "--title", "a", "--colorbar"], "no room"),
    ],
)
def test_wrong_calls(voxmill, tmp_path, arguments, hint):
    np.save(tmp_path / "in.npy", DARK)
    assert hint in voxmill("render", "in.npy", *arguments, status=2).stderr
    assert not list(tmp_path.glob("*out*"))
