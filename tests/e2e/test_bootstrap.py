"""How scripts/voxmill finds or fetches an installer, tried on stand-ins in a scratch checkout."""

import hashlib
import shutil
import subprocess
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[2]
TOOLS = [
    "bash",
    "cat",
    "chmod",
    "curl",
    "dirname",
    "basename",
    "mkdir",
    "mv",
    "readlink",
    "rm",
    "sha256sum",
    "uname",
]
# Notes how it was called, and makes the folder that follows --prefix.
INSTALLER = b"""#!/bin/sh
echo "$(basename "$0") $*" >>"$HOME/calls"
while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2"
"""


@pytest.fixture
def checkout(tmp_path):
    """A copy of the scripts, and a PATH that has basic tools but no installer."""
    root = tmp_path / "a checkout"
    shutil.copytree(PROJECT / "scripts", root / "scripts")
    shutil.copy(PROJECT / "environment.yml", root)
    (tmp_path / "bin").mkdir()
    for tool in TOOLS:
        found = shutil.which(tool) or pytest.skip(f"needs {tool}")
        (tmp_path / "bin" / tool).symlink_to(found)
    (tmp_path / "download").write_bytes(INSTALLER)
    return root


def set_up(root, checksum=None):
    home = root.parent
    return subprocess.run(
        [
            "bash",
            "-euc",
            "source scripts/lib/environment.sh; ensure_environment environment.yml build/env",
        ],
        cwd=root,
        capture_output=True,
        text=True,
        env={
            "HOME": str(home),
            "PATH": str(home / "bin"),
            "VOXMILL_MICROMAMBA_URL": (home / "download").as_uri(),
            "VOXMILL_MICROMAMBA_SHA256": checksum or hashlib.sha256(INSTALLER).hexdigest(),
        },
    )


def calls(root):
    return (root.parent / "calls").read_text().splitlines()


def test_micromamba_is_fetched_and_checked_when_there_is_no_installer(checkout):
    result = set_up(checkout)
    assert result.returncode == 0, result.stderr
    assert "fetching micromamba" in result.stderr
    assert "checksum is right" in result.stderr
    assert calls(checkout)[0].startswith("micromamba create")


def test_a_download_with_the_wrong_checksum_is_never_run(checkout):
    result = set_up(checkout, checksum="0" * 64)
    assert result.returncode == 1
    assert "checksum" in result.stderr
    assert not (checkout.parent / "calls").exists()
    assert list((checkout / "build/tools").iterdir()) == []


@pytest.mark.parametrize("call", ["micromamba create", "mamba env create", "conda env create"])
def test_an_installer_that_is_there_is_used_once_until_the_list_changes(checkout, call):
    installer = checkout.parent / "bin" / call.split()[0]
    installer.write_bytes(INSTALLER)
    installer.chmod(0o755)
    assert "fetching" not in set_up(checkout).stderr
    assert set_up(checkout).stderr == ""
    assert [line.startswith(call) for line in calls(checkout)] == [True]
    with (checkout / "environment.yml").open("a") as packages:
        packages.write("  - one-more\n")
    set_up(checkout)
    assert len(calls(checkout)) == 2
