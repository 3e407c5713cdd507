"""End-to-end tests run the `voxmill` that is on PATH, as a user would."""

import os
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pictures
import pytest
from desktop import OWN_DISPLAY, User, virtual_display, xlib


class Voxmill:
    """Runs the program in a scratch folder, and checks its exit status."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *arguments, status=0, **options):
        result = subprocess.run(
            ["voxmill", *map(str, arguments)],
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=300,
            **options,
        )
        assert result.returncode == status, result.stderr
        return result


@pytest.fixture
def voxmill(tmp_path):
    return Voxmill(tmp_path)


@pytest.fixture(scope="session")
def has_gpu():
    return "cuda:" in subprocess.check_output(["voxmill", "devices"], text=True)


@pytest.fixture(params=["cpu", "cuda"])
def device(request, has_gpu):
    if request.param == "cuda" and not has_gpu:
        pytest.skip("needs a GPU")
    return request.param


@pytest.fixture
def render(voxmill, tmp_path, device):
    """The picture of an array or a file."""

    def run(volume, *flags):
        if isinstance(volume, np.ndarray):
            np.save(tmp_path / "in.npy", volume)
            volume = "in.npy"
        voxmill("render", volume, "out.png", "--overwrite", "--device", device, *flags)
        return pictures.read(tmp_path / "out.png")

    return run


@pytest.fixture(scope="session")
def samples():
    folder = Path(os.environ.get("VOXMILL_SAMPLES", "missing"))
    if not (folder / "manifest.json").exists():
        pytest.skip("needs the sample volumes, in the folder that VOXMILL_SAMPLES names")
    return folder.resolve()


@pytest.fixture(scope="module")
def display():
    if not OWN_DISPLAY:
        with xlib(os.environ["DISPLAY"]):  # Xvfb restarts whenever its last client leaves
            yield os.environ["DISPLAY"]
        return
    if not shutil.which("Xvfb"):
        pytest.skip("needs Xvfb")
    with virtual_display() as name:
        yield name


@pytest.fixture
def start(display, tmp_path):
    if not shutil.which("xdotool"):
        pytest.skip("needs xdotool")
    with ExitStack() as cleanup:

        def launch(*arguments, settle=True):
            user = User(display, tmp_path, *arguments)
            cleanup.callback(user.close)
            user.until(lambda state: state["settled" if settle else "laid_out"])
            return user

        yield launch
