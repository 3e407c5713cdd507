"""Runs the commands of the README and the manual, page by page, on small stand-in files."""

import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import vendors

PROJECT = Path(__file__).resolve().parents[2]
PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]
BLOCK = re.compile(r"^(?:<!-- ([^\n]*) -->\n)?```(sh|python|toml|rule)\n(.*?)^```", re.M | re.S)
# The viewer draws once and exits. On pages for look-up, examples reuse the names of their outputs.
WRAPPER = """#!/bin/sh
case $1 in
  view) set -- "$@" --screenshot window.png --overwrite ;;
  demo) set -- "$@" --no-view ;;
  info | compare | bench | --*) ;;
  *) set -- "$@" $OVERWRITE ;;
esac
exec "$REAL" "$@"
"""
IN_PYTHON = """import functools, voxmill
voxmill.view = functools.partial(voxmill.view, screenshot="window.png")
"""
READ_IN_ORDER = {"README.md", "tutorial.md"}
NAMES = "stack.tif in.tif raw.tif in.nii scan.nii.gz ct.mha map.mrc stacks/a.tif more/b.tif"


def things_to_align_and_count(stack):
    scans = dict.fromkeys(["baseline.nii.gz", "follow-up.nii.gz", "mask.nii.gz"], (stack, "1mm"))
    halves = dict.fromkeys(["half1.mrc", "half2.mrc"], (stack, "2angstrom"))
    both = np.stack([stack, stack])
    stacks = {"left.tif": stack, "right.tif": stack, "movie.tif": both[:, None]}
    stacks["two-colour-beads.tif"] = both
    return scans | halves | {name: (one, "0.2,0.065,0.065um") for name, one in stacks.items()}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    z, y, x = np.ogrid[-10:11, -16:17, -16:17]
    bead = np.exp(-(z**2 + y**2 + x**2) / 3)
    stack = np.random.default_rng(0).poisson(20 + 4000 * bead).astype(np.uint16)
    others = {
        "psf.tif": bead,
        "cells.tif": np.stack([stack, stack]),
        "dicom-folder/0.tif": stack[0],
    }
    scenes = [one for s in range(2) for one in vendors.czi_planes(others["cells.tif"][None], S=s)]
    vendors.write_czi(folder / "cells.czi", scenes)
    copies = ["beads.tif", "flat-field.tif", "result.tif", "truth.tif", "labels.tif"]
    for name, voxels in (dict.fromkeys(NAMES.split() + copies, stack) | others).items():
        np.save(folder / "source.npy", voxels)
        (folder / name).parent.mkdir(exist_ok=True)
        spacing = {"scan.nii.gz": "1mm", "map.mrc": "2angstrom"}.get(name, "0.2,0.065,0.065um")
        command = ["voxmill", "convert", "source.npy", name, "--spacing", spacing]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    for name, (voxels, spacing) in things_to_align_and_count(stack).items():
        np.save(folder / "source.npy", voxels)
        command = ["voxmill", "convert", "source.npy", name, "--spacing", spacing]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    shutil.copytree(PROJECT / "assets", folder / "assets")
    (folder / "recipe.toml").write_text('version = 1\n[[step]]\nop = "gaussian"\n')
    (folder / "spots.csv").write_text("z,y,x\n10,16,16\n")
    work = {"format": "voxmill work", "version": 1, "layers": [{"id": 1, "path": "stack.tif"}]}
    (folder / "work.voxmill").write_text(json.dumps(work))
    (folder / "scripts").mkdir()
    (folder / "scripts/voxmill").write_text(WRAPPER)
    (folder / "scripts/voxmill").chmod(0o755)
    return folder


def script_of(page, device):
    """Its blocks as one shell script, with the Python ones together at the end."""
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    can_run = {
        None: True,
        "needs a GPU": device == "cuda",
        "needs mpirun": shutil.which("mpirun", path=path),
    }
    shell, python = [], []
    for block in BLOCK.finditer(page.read_text()):
        note, language, text = block.groups()
        imports = re.findall(r"^import (cupy|dask)", text, re.M)
        if not can_run.get(note) or not all(map(importlib.util.find_spec, imports)):
            continue
        if language == "python":
            python.append(text)
        elif language == "rule":
            shell.append(f"voxmill evolve from-rule.tif --size 24 --rule '{text}'")
        elif language == "toml":
            shell.append(f"cat > recipe.toml <<'TOML'\n{text}TOML")
            shell.append("voxmill run recipe.toml stack.tif --output-dir from-recipe")
        else:
            shell.append(text)
    if python:
        shell.append(f"python - <<'PYTHON'\n{IN_PYTHON}{''.join(python)}PYTHON")
    return "\n".join(shell)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if script_of(page, "cpu")], ids=lambda page: page.name
)
def test_the_commands_of_a_page_run(page, files, display, device, tmp_path):
    folder = shutil.copytree(files, tmp_path / "files")
    environment = os.environ | {
        "PATH": f"{folder}/scripts:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "REAL": shutil.which("voxmill"),
        "OVERWRITE": "" if page.name in READ_IN_ORDER else "--overwrite",
        "DISPLAY": display,
        "XDG_STATE_HOME": str(tmp_path),
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_btl": "self,vader",
        "PRTE_MCA_plm_ssh_agent": "false",
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    }
    if device == "cpu":
        environment["CUDA_VISIBLE_DEVICES"] = ""
    result = subprocess.run(
        ["bash", "-exc", script_of(page, device)],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], anchor


def test_the_reference_is_current():
    package = Path(importlib.util.find_spec("voxmill").origin).parent
    command = [sys.executable, PROJECT / "app/python/generate.py", package, "--reference"]
    assert (
        subprocess.check_output(command, text=True) == (PROJECT / "docs/reference.md").read_text()
    )


def test_the_stubs_catch_a_wrong_keyword_and_follow_the_input(tmp_path):
    mypy = pytest.importorskip("mypy.api")
    (tmp_path / "use.py").write_text(
        "import voxmill\n"
        "volume: voxmill.Volume = voxmill.gaussian(voxmill.read('a.tif'), sigma=(1, 2.5, 2))\n"
        "number: int = voxmill.gaussian(volume)\n"
        "voxmill.gaussian(volume, boundary='around')\n"
    )
    said = mypy.run([str(tmp_path / "use.py"), "--cache-dir", os.devnull])[0]
    assert re.findall(r"use\.py:(\d+): error", said) == ["3", "4"], said
