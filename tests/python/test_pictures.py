import io
import subprocess

import numpy as np
import pytest
import voxmill
from PIL import Image


def decoded(png):
    return np.asarray(Image.open(io.BytesIO(png)))


def test_render_gives_what_the_command_writes(stack, device, tmp_path):
    volume = voxmill.Volume(np.stack([stack, stack[::-1]]), spacing=(2, 1, 1), unit="um")
    voxmill.write(tmp_path / "a.nrrd", volume)
    flags = "--level 60,70 --size 90 --scale-bar --background clear --colormap red,cyan --device"
    subprocess.run(
        ["voxmill", "render", "a.nrrd", "a.png", *flags.split(), device], cwd=tmp_path, check=True
    )
    keywords = {"size": 90, "scale_bar": True, "background": "clear", "device": device}
    picture = voxmill.render(volume, level=(60, 70), colormap=("red", "cyan"), **keywords)
    assert isinstance(picture, voxmill.Picture)
    np.testing.assert_array_equal(picture, decoded((tmp_path / "a.png").read_bytes()))
    np.testing.assert_array_equal(picture[::2, 5:], decoded(picture[::2, 5:]._repr_png_()))
    assert picture[..., 0]._repr_png_() is None
    assert type(picture / 2) is np.ndarray


def test_arrays_stand_for_further_files(stack):
    volume = voxmill.Volume(stack, spacing=(3, 0.5, 0.5), unit="um", origin=(40, 0, 0))
    changed = (voxmill.render(volume, overlay=stack > 50) != voxmill.render(volume)).any(axis=2)
    np.testing.assert_array_equal(changed, stack[4] > 50)


def test_a_path_takes_a_movie_and_spares_what_exists(stack, tmp_path):
    assert voxmill.render(stack, tmp_path / "a.gif", through="y", size=46) is None
    with Image.open(tmp_path / "a.gif") as gif:
        assert (gif.n_frames, gif.size) == (14, (46, 18))
    with pytest.raises(FileExistsError):
        voxmill.render(stack, tmp_path / "a.gif")
    with pytest.raises(voxmill.UsageError, match="path"):
        voxmill.render(stack, turn=360)


@pytest.mark.parametrize("shape", [(9, 14), (5, 9, 14), (2, 3, 5, 9, 14), (300, 400, 500)])
def test_a_volume_shows_itself_in_a_notebook(shape):
    ramp = np.broadcast_to(np.arange(shape[-1], dtype=np.uint16), shape)
    picture = decoded(voxmill.Volume(ramp, spacing=(1, 1, 1), unit="um")._repr_png_())
    assert max(picture.shape) == 480
    assert picture[20, 10, 0] < picture[20, 200, 0]
