"""Lit pictures, against what geometry and optics say."""

import numpy as np
import pytest
from pictures import ball, span, tinged
from scipy import ndimage

# Along z, with 4 pixels to a voxel of a cube of 40.
LEVEL_BOX = ("--view", "3d", "--elevation", 0, "--fit", "box")
FRONT = (*LEVEL_BOX, "--azimuth", 0, "--size", 160)
BACK = (*LEVEL_BOX, "--azimuth", 180, "--size", 160)
UNIT_RANGE = ("--low", 0, "--high", 1)
CLEAR = ("--background", "clear")


def test_a_surface_lies_at_its_level(render):
    for level, radius in [(0.5, 12), (0.75, 11), (0.25, 13)]:
        cover = render(ball(radius=12), *FRONT, *CLEAR, "--level", level)[..., 3] / 255
        assert np.sqrt(cover.sum() / np.pi) / 4 == pytest.approx(radius, abs=0.05)


def test_a_level_in_sigmas(render):
    volume = ball() + 7
    level = volume.mean(dtype=float) + 3 * volume.std(dtype=float)
    in_sigmas, in_values = (render(volume, *FRONT, "--level", one) for one in ("3sigma", level))
    assert in_sigmas.any()
    np.testing.assert_allclose(in_sigmas, in_values, atol=1)


def test_a_surface_misses_no_peak_between_samples(render):
    """Only a tenth of a voxel of each lies above the level, and they sit on the bricks' faces."""
    sheets = np.zeros((40, 40, 40), np.float32)
    sheets[16, :, :20] = sheets[7, :, 20:] = 1
    flags = ("--view", "3d", "--azimuth", 13, "--elevation", 7, "--fit", "box", "--size", 120)
    thin, thick = (render(sheets, *flags, *CLEAR, "--level", one)[..., 3] for one in (0.95, 0.5))
    assert (thin[ndimage.binary_erosion(thick == 255, iterations=4)] == 255).all()
    assert (thin == 255).sum() > 5000


@pytest.mark.parametrize("projection", ["shaded", "surface"])
def test_channels_hide_each_other(render, projection):
    green_in_front = np.stack([ball((9, 19.5, 19.5), 6), ball((28, 19.5, 19.5), 9)])
    flags = ("--projection", projection, "--preset", "solid", "--colormap", "green,red")
    front, back = (render(green_in_front, *side, *flags) for side in (FRONT, BACK))
    assert tinged(front, 1)[70:90, 70:90].all()
    assert tinged(front, 0)[80, 48]
    assert not tinged(back, 1, by=5).any()


def test_labels_and_the_image_hide_each_other(render, tmp_path):
    labels = (ball((9, 19.5, 9), 5) > 0.5) * 1 + (ball((33, 19.5, 24), 4) > 0.5) * 2
    np.save(tmp_path / "labels.npy", labels.astype(np.uint8))
    image = ball((19.5, 19.5, 19.5), 9)
    flags = ("--projection", "shaded", "--color", "#FFFFFF", "--no-shadows")
    both = render(image, *FRONT, *flags, "--overlay", "labels.npy")
    is_coloured = np.ptp(both, axis=2) > 30
    assert is_coloured[80, 50]
    assert not is_coloured[:, 70:].any()
    behind = render(image, *BACK, *flags, "--overlay", "labels.npy")
    assert np.ptp(behind[80, 62]) > 30


def test_labels_can_be_outlined_on_a_slice(render):
    labels = np.zeros((1, 40, 40), np.uint8)
    labels[0, 10:30, 10:30] = 1
    picture = render(labels, "--labels", "--label-outlines").any(axis=2)
    assert picture[10, 10:30].all()
    assert not picture[13:27, 13:27].any()
    assert not picture[labels[0] == 0].any()


def test_a_cloud_dims_light_as_its_opacity_says(render):
    """An opacity is that of a 300th of the diagonal, however many voxels that is."""
    for side in (12, 60):
        cube = np.ones((side,) * 3, np.float32)
        alpha = render(cube, *FRONT, *CLEAR, *UNIT_RANGE, "--opacity-curve", "0:0,1:0.005")[..., 3]
        np.testing.assert_allclose(alpha[5:-5, 5:-5] / 255, 1 - 0.995 ** (300 / 3**0.5), atol=0.01)


def test_a_thin_peak_of_the_curve_leaves_no_rings(render):
    flags = (*FRONT, *CLEAR, *UNIT_RANGE, "--rays", 1)
    alpha = render(ball(radius=15), *flags, "--opacity-curve", "0.48:0,0.5:0.3,0.52:0")[..., 3]
    inner = alpha[60:100, 60:100]
    assert inner.mean() > 40
    assert inner.std() < 0.06 * inner.mean()


def test_an_opaque_ball_is_shaded_without_bands(render):
    flags = (*FRONT, "--projection", "shaded", "--opacity-curve", "0.45:0,0.55:1")
    light = render(ball(radius=16), *flags).mean(axis=2)
    roughness = (light - ndimage.gaussian_filter(light, 2))[45:115, 45:115]
    assert roughness.std() < 1
    assert light[55, 60] > 1.5 * light[110, 115]


def test_shadows_fall_away_from_the_light_and_corners_darken(render):
    scene = ball((18, 14, 14), 5)
    scene[30:] = 1
    lit, flat = (
        render(scene, *FRONT, "--level", 0.5, *more).mean(axis=2) for more in ((), ["--no-shadows"])
    )
    kept = lit / flat / (lit / flat)[20, 140]
    assert kept[100, 92] < 0.8 * kept[25, 25]
    # A soft edge has shades between the two.
    assert ((kept[100, 92:] > 0.78) & (kept[100, 92:] < 0.88)).sum() >= 2

    pit = np.ones((40, 40, 40), np.float32)
    pit[:4] = pit[:25, 16:24, 16:24] = 0
    picture = render(pit, *FRONT, "--level", 0.5).mean(axis=2)
    assert picture[80, 80] < 0.6 * picture[20, 20]


def test_a_second_volume_on_another_grid_colours_it(render, voxmill, tmp_path):
    np.save(tmp_path / "ramp.npy", np.broadcast_to(np.linspace(-1, 1, 20), (20, 20, 20)))
    voxmill("convert", "ramp.npy", "ramp.nrrd", "--spacing", "2um")
    flags = ("--spacing", "1um", "--level", 0.5, "--color-by-map", "diverging")
    picture = render(ball(radius=16), *FRONT, *flags, "--color-by", "ramp.nrrd")
    assert tinged(picture, 2)[80, 40]
    assert tinged(picture, 0)[80, 120]


def test_in_perspective_the_nearer_of_two_balls_is_larger(render):
    balls = np.maximum(ball((6, 19.5, 10), 4), ball((33, 19.5, 29), 4))

    def widths(*more):
        cover = render(balls, *FRONT, *CLEAR, "--level", 0.5, *more)[..., 3] / 255
        return [np.sqrt(half.sum()) for half in np.hsplit(cover, 2)]

    assert np.divide(*widths()) == pytest.approx(1, abs=0.01)
    eye = 20 * 3**0.5 / 0.27
    assert np.divide(*widths("--perspective")) == pytest.approx((eye + 13.5) / (eye - 13.5), 0.02)


@pytest.mark.parametrize("more", [(), ("--perspective",)])
def test_the_camera_frames_the_object(render, more):
    small = ball((50, 12, 60), 7, (64, 70, 80))
    seen = render(small, "--level", 0.5, "--size", 100, *CLEAR, *more)[..., 3] > 0
    assert min(span(seen)) > 70
    assert not (seen[0].any() or seen[-1].any() or seen[:, 0].any() or seen[:, -1].any())


@pytest.mark.parametrize("projection", ["shaded", "surface"])
def test_an_oblique_cut_shows_its_face_as_a_slice_would(render, projection):
    z = np.indices((40, 40, 40))[0]
    volume = np.where(ball(radius=15) > 0.5, 100 + 3 * z, 0).astype(np.float32)
    flags = ("--projection", projection, "--low", 0, "--high", 255, "--position", 20)
    picture = render(volume, *FRONT, *flags, "--cut", "-1,0,1")
    columns = np.arange(55, 105)
    on_plane = 20 + ((columns + 0.5) / 4 - 0.5 - 20)
    for channel in range(3):
        np.testing.assert_allclose(picture[80, columns, channel], 100 + 3 * on_plane, atol=1.5)


def test_slices_stand_in_the_scene(render):
    noise = np.random.default_rng(0).integers(0, 256, (40, 40, 40)).astype(np.uint8)
    flags = ("--slices", "--position", "30,0,0", "--low", 0, "--high", 255, "--size", 40)
    picture = render(noise, *LEVEL_BOX, "--azimuth", 0, *flags, "--rays", 1)
    np.testing.assert_allclose(picture[1:, 1:, 0], noise[30, 1:, 1:], atol=1)


def test_an_outline_passes_behind_the_object(render):
    flags = ("--level", 0.5, "--fit", "box", "--zoom", 0.9, "--size", 300, "--color", "#FF0000")
    picture = render(ball(radius=19), *flags, "--outline")
    is_line = (picture[..., 1] > 60) & (picture[..., 0] < picture[..., 2])
    inside = ndimage.binary_erosion(ndimage.binary_closing(tinged(picture, 0, 15), iterations=4))
    empty = render(0 * ball(), *flags, "--outline").any(axis=2)
    assert 50 < (is_line & inside).sum() < 0.6 * (empty & inside).sum()


@pytest.fixture
def chest():
    """In Hounsfield units: a body with a lung on the left, and a bone on the right."""
    body, lung, bone = ball(radius=18), ball((19.5, 19.5, 12), 6), ball((19.5, 19.5, 28), 4)
    # As in a scan, an edge takes about a hundredth of the width.
    masks = [ndimage.zoom(one, 3, order=1) > 0.5 for one in (body, lung, bone)]
    return -1000 + np.tensordot([1050, -850, 900], masks, 1)


def test_presets_for_ct_show_what_they_name(render, chest):
    def cover(preset):
        return render(chest, *FRONT, *CLEAR, "--preset", preset)[80, [50, 114, 20], 3] / 255

    assert cover("bone") == pytest.approx([0, 1, 0], abs=0.02)
    assert cover("soft-tissue") == pytest.approx([1, 1, 1], abs=0.02)
    lung, bone, flesh = cover("lung")
    assert lung > 0.7
    assert max(bone, flesh) < 0.7 * lung
    automatic = render(chest, *FRONT, *CLEAR, "--projection", "shaded")
    assert list(automatic[80, [50, 114], 3]) == [0, 255]


def test_a_preset_for_ct_warns_of_other_values(voxmill, tmp_path):
    np.save(tmp_path / "in.npy", ball())
    said = voxmill("render", "in.npy", "out.png", "--preset", "bone", "--size", 32).stderr
    assert "Hounsfield" in said


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("metaimage/ct_lung.mha", ("--preset", "bone")),
        ("nifti/mri_t1_head.nii.gz", ("--view", "3d", "--projection", "shaded")),
        ("mrc/cryoem_beta_galactosidase.mrc", ("--level", "3sigma")),
        ("tiff/nuclei_deflate.tif", ("--preset", "fluorescence")),
    ],
)
def test_real_specimens_fill_the_picture_in_colour(render, samples, name, flags):
    picture = render(samples / name, *flags, "--size", 120)
    seen = picture.max(axis=2) > 30
    assert 0.2 < seen.mean() < 0.9
    assert max(span(seen)) > 100
    assert np.median(np.ptp(picture[seen], axis=1)) > 15


@pytest.fixture
def along_x():
    return np.stack([np.ones((20, 20, 20)), *np.zeros((2, 20, 20, 20))]).astype(np.float32)


def streakiness(picture):
    """How much more it changes downwards than across."""
    light = picture[10:-10, 10:-10, :3].sum(axis=2)
    return np.abs(np.diff(light, axis=0)).mean() / (np.abs(np.diff(light, axis=1)).mean() + 1e-3)


@pytest.mark.parametrize("view", [("--size", 160), FRONT])
def test_streamlines_follow_the_field(render, along_x, view):
    flags = (*view, "--vectors", "streamlines", "--vectors-across", 6, "--high", 1)
    assert streakiness(render(along_x, *flags)) > 3
    assert streakiness(render(along_x[[1, 0, 2]], *flags)) < 1 / 3


def test_a_streamline_of_a_vortex_is_a_circle(render):
    _, y, x = np.indices((1, 41, 41)) - 20.0
    ring = np.exp(-((np.hypot(y, x) - 12) ** 2))
    picture = render(np.stack([-y * ring, x * ring, 0 * x]), *FRONT, "--vectors", "streamlines")
    radii = np.hypot(*(np.argwhere(picture.any(axis=2)) - 79.5).T) * 41 / 160
    assert len(radii) > 1000
    assert 9.5 < radii.min() < radii.max() < 14.5


def test_an_arrow_has_its_head_in_front(render, along_x):
    flags = (*FRONT, *CLEAR, "--vectors", "arrows", "--vectors-across", 2)
    for sign in (1, -1):
        thickness = (render(sign * along_x, *flags, "--high", 1.5)[:80, :80, 3] > 0).sum(axis=0)
        assert np.sign(thickness.argmax() - 39.5) == sign
        assert thickness.max() > 2 * thickness[40 - 15 * sign]


@pytest.mark.parametrize(
    "volume",
    [
        np.zeros((1, 1, 1)),
        np.full((3, 4, 5), np.nan),
        np.where(ball() > 0.9, np.inf, ball()),
        1e30 * ball().astype(float),
        1e-30 * ball(),
        ball()[20],
        ball()[20, 20],
    ],
    ids=["one voxel", "nan", "infinity", "huge", "tiny", "a plane", "a row"],
)
@pytest.mark.parametrize("projection", ["shaded", "surface"])
def test_awkward_volumes(render, volume, projection):
    flags = ("--view", "3d", "--projection", projection, "--perspective", "--size", 48, *CLEAR)
    alpha = render(volume, *flags)[..., 3]
    assert max(alpha.shape) == 48
    assert alpha.any() == (volume.size > 1 and not np.isnan(volume).all())


@pytest.mark.parametrize("unit", ["1e-9m", "5000nm"])
def test_the_unit_does_not_change_the_picture(render, unit):
    flags = ("--level", 0.5, "--size", 60, "--cut", "1,1,0", "--perspective")
    difference = render(ball(), *flags, "--spacing", unit) - render(ball(), *flags)
    assert np.abs(difference).mean() < 0.5


@pytest.mark.parametrize(
    ("flags", "hint"),
    [
        (["--level", "high"], "such as 3sigma"),
        (["--level", 1, "--projection", "max"], "is for --projection surface"),
        (["--cut", "0,0,0"], "a direction"),
        (["--vectors", "arrows"], "three channels"),
        (["--opacity-curve", "2:0,1:1"], "rising values"),
        (["--opacity-curve", "0:0,1:7"], "from 0 to 1"),
        (["--color-curve", "0:teal"], "such as #FF8000"),
        (["--view", "xy", "--perspective"], "--view 3d"),
    ],
)
def test_wrong_calls(voxmill, tmp_path, flags, hint):
    np.save(tmp_path / "in.npy", ball())
    assert hint in voxmill("render", "in.npy", "out.png", *flags, status=2).stderr
    assert not list(tmp_path.glob("out*"))
