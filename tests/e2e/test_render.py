import numpy as np
import pytest
import tifffile

WHOLE_RANGE = ("--low", 0, "--high", 255)


@pytest.fixture
def noise():
    return np.random.default_rng(5).integers(0, 256, (7, 10, 13), np.uint8)


def test_slices_hold_the_voxels(render, noise):
    picture = render(noise, "--view", "ortho", "--position", "2,3,11", *WHOLE_RANGE)[..., 0]
    assert picture.shape == (10 + 4 + 7, 13 + 4 + 7)
    np.testing.assert_array_equal(picture[:10, :13], noise[2])
    np.testing.assert_array_equal(picture[14:, :13], noise[:, 3])
    np.testing.assert_array_equal(picture[:10, 17:], noise[:, :, 11].T)


@pytest.mark.parametrize("method", ["max", "mean", "min"])
def test_projections_and_slabs(render, noise, method):
    flags = ("--projection", method, *WHOLE_RANGE)
    project = getattr(np, method)
    picture = render(noise, "--view", "xz", *flags)
    np.testing.assert_allclose(picture[..., 1], project(noise, axis=1), atol=0.51)
    picture = render(noise, "--position", 2, "--thickness", 3, *flags)
    np.testing.assert_allclose(picture[..., 1], project(noise[1:4], axis=0), atol=0.51)


def test_true_proportions(render, noise):
    picture = render(noise, "--view", "xz", "--spacing", "3,1,1um", *WHOLE_RANGE)
    np.testing.assert_array_equal(picture[..., 0], np.repeat(noise[:, 5], 3, axis=0))


def test_channels_add_up_in_green_and_magenta(render, noise):
    series = np.stack([np.stack([noise, noise]), np.stack([noise[::-1], noise // 2])])
    picture = render(series, "--time", 1, "--position", 1, *WHOLE_RANGE)
    np.testing.assert_array_equal(picture, np.dstack([noise[1] // 2, noise[5], noise[1] // 2]))


def test_contrast_gamma_and_colour_maps(render):
    ramp = np.linspace(-50, 50, 101, dtype=np.float32).reshape(1, 1, -1)
    level = np.linspace(0, 1, 101)
    np.testing.assert_allclose(render(ramp, "--gamma", 2)[0, :, 0], 255 * level**2, atol=1.5)
    viridis = render(ramp, "--colormap", "viridis")[0]
    np.testing.assert_allclose(viridis[::50], [[68, 1, 84], [33, 145, 140], [253, 231, 37]], atol=2)


def test_nan_is_left_out_of_a_projection(render, noise):
    holes = np.where(noise > 200, np.nan, noise)
    picture = render(holes, "--projection", "mean", *WHOLE_RANGE)
    np.testing.assert_allclose(picture[..., 0], np.nanmean(holes, axis=0), atol=0.51)


def test_a_turned_view_shows_the_nearer_ball_in_front(render):
    z, y, x = np.indices((40, 40, 40)) - 19.5
    balls = 255.0 * (np.hypot(np.hypot(z + 10, y), x) < 8) + 140 * (
        np.hypot(np.hypot(z - 10, y), x) < 8
    )
    flags = ("--view", "3d", "--size", 80, "--elevation", 0, *WHOLE_RANGE)
    side = render(balls, *flags, "--azimuth", 90)[..., 0]
    assert sorted([side[40, 20], side[40, 60]]) == [140, 255]
    assert (side == 255).sum() == pytest.approx(np.pi * 16**2, rel=0.2)
    shaded = (*flags, "--projection", "shaded", "--colormap", "viridis", "--fit", "box")
    front, back = (render(balls, *shaded, "--azimuth", angle) for angle in (0, 180))
    assert front[40, 40, 0] > back[40, 40, 0]
    assert front[34, 34].sum() > 1.3 * front[50, 50].sum()  # lit from the top left
    assert front[5, 5].sum() == 0


def test_a_recipe_runs_first(render, noise, tmp_path):
    (tmp_path / "r.toml").write_text('version = 1\n[[step]]\nop = "maximum"\nsize = [99, 1, 1]\n')
    picture = render(noise, "--recipe", "r.toml", *WHOLE_RANGE)
    np.testing.assert_array_equal(picture[..., 0], noise.max(axis=0))


def test_a_patient_is_shown_head_up_and_left_on_the_right(render, tmp_path):
    nibabel = pytest.importorskip("nibabel")

    marked = np.zeros((8, 8, 8), np.uint8)
    marked[0, 4, 7] = 255  # in RAS+: leftmost and highest
    image = nibabel.Nifti1Image(marked, np.eye(4))
    image.header.set_xyzt_units("mm")
    image.to_filename(tmp_path / "head.nii")
    assert np.argwhere(render("head.nii", "--view", "xz")[..., 0]).tolist() == [[0, 7]]


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["out.png", "--position", "7,0,0"], "past the end"),
        (["out.png", "--channel", 1], "past the end"),
        (["out.png", "--low", 300], "must be below"),
        (["out.jpg"], "must end in .png"),
    ],
)
def test_wrong_calls(voxmill, tmp_path, noise, arguments, hint):
    tifffile.imwrite(tmp_path / "in.tif", noise)
    assert hint in voxmill("render", "in.tif", *arguments, status=2).stderr
    assert not list(tmp_path.glob("out*"))
