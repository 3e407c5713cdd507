"""Transforms go to SimpleITK and come from it."""

import numpy as np
import pytest
import SimpleITK
from scipy import ndimage

CENTRE = (10, 0, 15)


def image_of(values, spacing=(0.7, 1.1, 2), origin=(5, -8, 3), angles=(0.3, -0.2, 0.5)):
    image = SimpleITK.GetImageFromArray(values)
    image.SetSpacing(spacing)
    image.SetOrigin(origin)
    image.SetDirection(SimpleITK.Euler3DTransform((0, 0, 0), *angles).GetMatrix())
    return image


def smooth(shape, sigma, seed=2):
    values = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), sigma)
    return values / values.std()


def spline():
    transform = SimpleITK.BSplineTransformInitializer(image_of(np.zeros((11, 18, 19))), (3, 2, 4))
    transform.SetParameters(smooth(transform.GetNumberOfParameters(), 0))
    return transform


def field():
    return image_of(smooth((6, 9, 8, 3), (1, 1, 1, 0)), (2, 2, 4), (6, -9, 4), (0.2, -0.2, 0.4))


def euler(is_zyx=False):
    turn = SimpleITK.Euler3DTransform(CENTRE, 0.1, 0.2, -0.15, (1, -2, 0.5))
    turn.SetComputeZYX(is_zyx)
    return turn


def scale():
    transform = SimpleITK.ScaleTransform(3, (1.1, 0.9, 1.2))
    transform.SetCenter(CENTRE)
    return transform


THEIRS = {
    "translation": lambda: SimpleITK.TranslationTransform(3, (1.5, -2.25, 0.4)),
    "euler": euler,
    "euler-zyx": lambda: euler(True),
    "versor": lambda: SimpleITK.VersorRigid3DTransform((1, 2, 3), 0.3, (1, 0, -1), CENTRE),
    "similarity": lambda: SimpleITK.Similarity3DTransform(1.2, (3, 2, 1), -0.2, (1, 0, 2), CENTRE),
    "scale": scale,
    "affine": lambda: SimpleITK.AffineTransform(
        (1, 0.1, 0, 0, 0.9, 0.2, 0.1, 0, 1), (1, 2, 0), CENTRE
    ),
    "spline": spline,
    "field": lambda: SimpleITK.DisplacementFieldTransform(field()),
    "composite": lambda: SimpleITK.CompositeTransform([euler(), spline(), scale()]),
}


def assert_same_image(path, wanted, tolerance=1e-4):
    found = SimpleITK.ReadImage(path)
    for name in ("GetOrigin", "GetSpacing", "GetDirection"):
        np.testing.assert_allclose(getattr(found, name)(), getattr(wanted, name)(), atol=1e-5)
    assert SimpleITK.GetArrayViewFromImage(wanted).any()
    np.testing.assert_allclose(*map(SimpleITK.GetArrayFromImage, (found, wanted)), atol=tolerance)


@pytest.fixture
def images(tmp_path):
    moving = image_of(smooth((14, 18, 22), 1))
    fixed = image_of(np.zeros((20, 9, 16), "f4"), (1.1, 2.3, 1.3), (4, -7, 5), (0.2, -0.1, 0.5))
    SimpleITK.WriteImage(moving, tmp_path / "in.nrrd")
    SimpleITK.WriteImage(fixed, tmp_path / "fixed.nrrd")
    return moving, fixed


@pytest.mark.parametrize("kind", THEIRS)
def test_theirs_are_applied_as_they_apply_them(kind, images, voxmill, tmp_path, device):
    transform = THEIRS[kind]()
    SimpleITK.WriteTransform(transform, tmp_path / "map.tfm")
    voxmill(
        "resample",
        "in.nrrd",
        "out.nrrd",
        "--transform=map.tfm",
        "--like=fixed.nrrd",
        "--device",
        device,
    )
    assert_same_image(tmp_path / "out.nrrd", SimpleITK.Resample(*images, transform))


@pytest.mark.parametrize("name", ["field.nrrd", "field.nii.gz", "field.mha"])
def test_their_fields_move_labels_exactly(name, images, voxmill, tmp_path, device):
    labels = image_of((2**31 + 7 * np.arange(14 * 18 * 22)).reshape(14, 18, 22).astype("u4"))
    SimpleITK.WriteImage(labels, tmp_path / "labels.nrrd")
    SimpleITK.WriteImage(field(), tmp_path / name)
    flags = ("--transform", name, "--like=fixed.nrrd", "--device", device)
    voxmill("resample", "labels.nrrd", "out.nrrd", "--labels", *flags)
    wanted = SimpleITK.Resample(labels, images[1], THEIRS["field"](), SimpleITK.sitkNearestNeighbor)
    assert SimpleITK.ReadImage(tmp_path / "out.nrrd").GetPixelID() == SimpleITK.sitkUInt32
    assert_same_image(tmp_path / "out.nrrd", wanted, 0)


def test_a_field_is_applied_in_tiles(voxmill, tmp_path, device):
    SimpleITK.WriteImage(
        image_of(smooth((60, 150, 160), 1).astype("f4"), (0.1, 0.12, 0.4)), tmp_path / "in.nrrd"
    )
    SimpleITK.WriteImage(field(), tmp_path / "field.nrrd")
    flags = ("--transform=field.nrrd", "--device", device)
    voxmill("resample", "in.nrrd", "whole.nrrd", *flags)
    assert "tiles" in voxmill("resample", "in.nrrd", "cut.nrrd", *flags, "--memory=14MiB").stderr
    assert_same_image(tmp_path / "cut.nrrd", SimpleITK.ReadImage(tmp_path / "whole.nrrd"))


@pytest.mark.parametrize("name", ["map.tfm", "map.nrrd", "map.nii.gz", "map.mha"])
@pytest.mark.parametrize("model", ["rigid", "deformable"])
def test_ours_give_them_the_same_result(model, name, voxmill, tmp_path, device):
    moving = image_of(smooth((24, 36, 44), 2), origin=(-4, -18, -6))
    grid = image_of(np.zeros((20, 18, 22), "f4"), (1, 1.5, 1.6), (0, -12, 0), (0.25, -0.15, 0.5))
    fixed = SimpleITK.Resample(moving, grid, euler(), useNearestNeighborExtrapolator=True)
    SimpleITK.WriteImage(moving, tmp_path / "moving.nrrd")
    SimpleITK.WriteImage(fixed, tmp_path / "fixed.nrrd")
    flags = ("--fixed=fixed.nrrd", "--model", model, "--save-transform", name, "--device", device)
    assert "poor" not in voxmill("register", "moving.nrrd", "out.nrrd", *flags).stderr
    path = tmp_path / name
    is_text = name.endswith(".tfm")
    transform = (
        SimpleITK.ReadTransform(path)
        if is_text
        else SimpleITK.DisplacementFieldTransform(SimpleITK.ReadImage(path))
    )
    wanted = SimpleITK.Resample(moving, fixed, transform)
    assert_same_image(tmp_path / "out.nrrd", wanted)
    middle = grid.TransformIndexToPhysicalPoint((11, 9, 10))
    np.testing.assert_allclose(
        transform.TransformPoint(middle), euler().TransformPoint(middle), atol=0.15
    )
    voxmill("resample", "moving.nrrd", "again.nrrd", "--transform", name, "--like=fixed.nrrd")
    assert_same_image(tmp_path / "again.nrrd", wanted)


def test_text_as_an_editor_leaves_it_is_read(images, voxmill, tmp_path):
    SimpleITK.WriteTransform(euler(), tmp_path / "map.tfm")
    text = (tmp_path / "map.tfm").read_text().upper().replace(" ", " \t").replace("\n", "\r\n\r\n")
    (tmp_path / "MAP.TXT").write_bytes(b"\xef\xbb\xbfMy rotation\r\n" + text.encode())
    voxmill("resample", "in.nrrd", "out.nrrd", "--transform=MAP.TXT")
    assert_same_image(tmp_path / "out.nrrd", SimpleITK.Resample(images[0], euler()))


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("Transform: Euler2DTransform_double_2_2\n", "Euler2DTransform"),
        ("Transform: Euler3DTransform_double_3_3\nParameters: 0,1 0 0 0 0 0", "6 numbers"),
        ("Transform: IdentityTransform_double_3_3\n" * 2, "holds 2 transforms"),
        ("Transform: BSplineTransform_double_3_3\nFixedParameters:" + " 99999" * 18, "numbers"),
        ("(Transform EulerTransform)", "neither a transform"),
    ],
)
def test_what_cannot_be_applied_says_why(text, hint, images, voxmill, tmp_path):
    (tmp_path / "map.tfm").write_text(text)
    assert hint in voxmill("resample", "in.nrrd", "o.nrrd", "--transform=map.tfm", status=1).stderr


def test_a_plain_volume_is_no_field(images, voxmill):
    refusal = voxmill("resample", "in.nrrd", "o.nrrd", "--transform=fixed.nrrd", status=1)
    assert "three channels" in refusal.stderr
