"""Several devices, and the ranks of Open MPI and of MPICH."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from test_batches import BLUR, NAMES, RUN, folder, items, outcomes  # noqa: F401

# ruff: noqa: F811

# Ranks share memory with each other, and reach their launcher on this machine.
LOCAL = {
    "openmpi": "--allow-run-as-root --oversubscribe --bind-to none --mca plm_rsh_agent sh "
    "--mca pml ob1 --mca btl self,vader",
    "mpich": "-launcher fork -localhost 127.0.0.1 -genv UCX_TLS self,sm",
}


def mpiexec(kind="openmpi"):
    launcher = Path(__file__).parents[2] / f"build/mpi/{kind}/bin/mpiexec"
    if not launcher.exists():
        pytest.skip(f"needs {launcher}")
    return [launcher, *LOCAL[kind].split()]


def mpirun(ranks, kind="openmpi"):
    return [*mpiexec(kind), "-n", str(ranks)]


@pytest.fixture(params=["threads", *LOCAL])
def team(request, folder, device):
    """Runs a call with three members."""

    def run(*call, status=0):
        if request.param == "threads":
            words = ["voxmill", *call, "--device", ",".join([device] * 3)]
        else:
            words = [*mpirun(3, request.param), "voxmill", *call, "--device", device]
        result = subprocess.run(words, cwd=folder, capture_output=True, text=True, timeout=120)
        assert result.returncode == status, result.stderr
        return result.stderr

    return run


def test_a_team_shares_files_time_points_and_channels(voxmill, folder, team, device):
    np.save(folder / "g.npy", np.random.default_rng(2).random((3, 2, 9, 30, 41), np.float32))
    (folder / "b.npy").write_text("no volume")
    call = (*RUN[:8], "g.npy", *RUN[8:])
    team(*call, status=1)
    assert outcomes(folder) == ["done", "failed", *["done"] * 5]
    assert {item["rank"] for item in items(folder)} == {0, 1, 2}
    voxmill("run", "r.toml", "f.npy", "g.npy", "--output-dir", "serial", "--device", device)
    for path in (folder / "serial").iterdir():
        assert (folder / "out" / path.name).read_bytes() == path.read_bytes()
    assert not list(folder.glob("out/.*"))
    team(*call, status=1)
    assert outcomes(folder).count("skipped") == 6


@pytest.mark.parametrize("limit", [(), ("--memory", "12MiB")], ids=["whole", "tiled"])
def test_a_team_splits_one_zarr_by_tiles(voxmill, folder, team, device, limit):
    np.save(folder / "big.npy", np.random.default_rng(2).integers(0, 99, (380, 130, 140), np.uint8))
    voxmill("convert", "big.npy", "big.ome.zarr")
    (folder / "r.toml").write_text(BLUR + 'boundary = "wrap"\n')
    team("run", "r.toml", "big.ome.zarr", *RUN[8:], *limit)
    assert items(folder)[0]["tiles"] >= 6
    voxmill("run", "r.toml", "big.npy", "--output-dir", "serial", "--device", device)
    voxmill("convert", "out/big.ome.zarr", "team.npy")
    np.testing.assert_allclose(
        np.load(folder / "team.npy"), np.load(folder / "serial/big.npy"), rtol=1e-5
    )
    assert "record" in json.loads(voxmill("info", "out/big.ome.zarr", "--json").stdout)


def test_a_rerun_takes_up_the_work_of_a_lost_rank(voxmill, folder):
    np.save(folder / "g.npy", np.random.default_rng(2).random((12, 1, 20, 64, 64), np.float32))
    (folder / "r.toml").write_text('version = 1\n[[step]]\nop = "tv-denoise"\niterations = 300\n')
    call = ["run", "r.toml", "g.npy", "--device", "cpu", "--quiet", "--output-dir"]
    # Each rank leaves its process id, so that the test can end one.
    (folder / "rank.sh").write_text('echo $$ > rank$OMPI_COMM_WORLD_RANK; exec voxmill "$@"')
    rank = ["bash", "rank.sh"]
    notes = folder / "out/.g.npy.parts/notes"
    with subprocess.Popen([*mpirun(2), *rank, *call, "out"], cwd=folder) as job:
        while not (notes / "0").exists():
            assert job.poll() is None
            time.sleep(0.005)
        os.kill(int((folder / "rank1").read_text()), signal.SIGKILL)
    assert job.returncode != 0
    assert not (folder / "out/g.npy").exists()
    # With the first time point's chunks gone but its note kept, zeros show that it is not redone.
    shutil.copytree(folder / "out", folder / "marked")
    shutil.rmtree(folder / "marked/.g.npy.parts/0")
    for name in ("out", "marked"):
        subprocess.run([*mpirun(3), "voxmill", *call, name], cwd=folder, check=True, timeout=120)
    assert not np.load(folder / "marked/g.npy")[0].any()
    voxmill(*call, "serial")
    assert (folder / "out/g.npy").read_bytes() == (folder / "serial/g.npy").read_bytes()


STEPS = {
    "deconvolve": 'op = "deconvolve"\npsf = "kernel.npy"\niterations = 8\nbackground = "auto"',
    "wrap": 'op = "deconvolve"\npsf = "kernel.npy"\niterations = 5\nboundary = "wrap"\ntv = 0.002',
    "zero": 'op = "deconvolve"\npsf = "kernel.npy"\niterations = 5\nboundary = "zero"\n'
    'method = "rl"',
    "automatic": 'op = "deconvolve"\npsf = "kernel.npy"\nmethod = "accelerated"',
    "adaptive": 'op = "deconvolve"\npsf = "kernel.npy"',
    "heat": 'op = "diffuse"\niterations = 41',
    "perona-malik": 'op = "diffuse"\nmodel = "perona-malik"\niterations = 24\nrecord-every = 8',
    "tv-denoise": 'op = "tv-denoise"\niterations = 31',
    "gvf": 'op = "gvf"\niterations = 20\n[[step]]\nop = "advect"\niterations = 5\ndt = 0.002',
    "evolve": 'op = "evolve"\niterations = 25\nboundary = "wrap"\nplot-csv = "plots.csv"\n'
    'rule = "field u; field v = x; u = u + 0.1 * laplacian(u) + v + random(); v = v / 2; '
    'plot level = mean(u); plot top = max(u)"',
    "chain": 'op = "gaussian"\nsave = "blur.npy"\n[[step]]\nop = "diffuse"\n[[step]]\nop = "crop"\n'
    'size = [20, 50, 30]\n[[step]]\nop = "tv-denoise"\niterations = 9\n[[step]]\nop = "project"',
    "own-psf": 'id = "p"\nop = "generate"\nsize = 5\nformula = "exp(-(x-2)^2-(y-2)^2-(z-2)^2)"\n'
    '[[step]]\nop = "deconvolve"\npsf = "@p"\niterations = 4',
}


def assert_spans(voxmill, folder, step, run, device):
    np.save(folder / "g.npy", np.random.default_rng(2).poisson(300, (33, 70, 45)).astype("u2"))
    (folder / "r.toml").write_text(f"version = 1\n[[step]]\n{STEPS[step]}\n")
    said = run("run", "r.toml", "g.npy", "--output-dir", "out")
    # A GPU keeps a deconvolution that fits to itself.
    assert "ranks or devices" in said or (device == "cuda" and "deconvolve" in STEPS[step])
    voxmill("run", "r.toml", "g.npy", "--output-dir", "whole", "--device", device)
    assert sorted(os.listdir(folder / "out")) == sorted(os.listdir(folder / "whole"))
    readers = {".npy": np.load, ".csv": lambda path: np.loadtxt(path, delimiter=",", skiprows=1)}
    for path in (path for path in (folder / "whole").iterdir() if path.suffix in readers):
        got, want = (readers[path.suffix](one) for one in (folder / "out" / path.name, path))
        np.testing.assert_allclose(got, want, rtol=0, atol=2e-5 * np.abs(want).max())


@pytest.mark.parametrize("flags", ["", "--memory 600KiB"], ids=["resident", "in-tiles"])
@pytest.mark.parametrize("members", [2, 7])
@pytest.mark.parametrize("step", STEPS)
def test_devices_span_one_iterative_job(voxmill, folder, step, members, flags, device):
    if flags and device == "cuda":
        flags = "--memory 3MiB"
    if flags and step == "adaptive":
        flags = "--memory 6MiB"

    def run(*call):
        return voxmill(*call, "--device", ",".join([device] * members), *flags.split()).stderr

    assert_spans(voxmill, folder, step, run, device)


@pytest.mark.parametrize("step", ["deconvolve", "evolve", "chain"])
def test_ranks_span_one_iterative_job(voxmill, folder, step, team, device):
    assert_spans(voxmill, folder, step, team, device)


def test_a_failure_in_one_members_tile_ends_that_file_for_all(folder, team):
    rule = "field u; u = laplacian(u) * 0 + 1 / (step + 1 - 9 * (y == 14) * (x == 20) * (z == 4))"
    (folder / "r.toml").write_text(f'version = 1\n[[step]]\nop = "evolve"\nrule = "{rule}"\n')
    assert "in step 9" in team("run", "r.toml", "a.npy", "--output-dir", "out", status=1)
    assert not os.listdir(folder / "out")


@pytest.mark.parametrize("kind", LOCAL)
@pytest.mark.parametrize(
    ("other", "hint"),
    [
        ("run r.toml b.npy --output-dir out", "different inputs or outputs"),
        ("run other.toml a.npy --output-dir out", "different recipes"),
        ("run r.toml a.npy --output-dir out --dtype uint8", "different flags"),
        ("run r.toml a.npy --output-dir out --overwrite", "different flags"),
        ("run missing.toml a.npy --output-dir out", "cannot read the recipe"),
    ],
)
def test_ranks_that_disagree_do_nothing(folder, kind, other, hint):
    (folder / "other.toml").write_text(BLUR.replace("1.5", "2"))
    calls = f"-n 1 voxmill run r.toml a.npy --output-dir out : -n 1 voxmill {other}"
    done = subprocess.run(
        [*mpiexec(kind), *calls.split()], cwd=folder, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 1
    assert hint in done.stderr
    assert not (folder / "out").exists()


@pytest.mark.parametrize(
    ("mounts", "hint"),
    [("b.npy a.npy", "the same file as 'a.npy'"), ("elsewhere out", "the same folder")],
)
def test_ranks_that_see_other_files_do_nothing(folder, mounts, hint):
    if subprocess.run(["unshare", "-m", "true"]).returncode != 0:
        pytest.skip("needs leave to make a namespace of mounts")
    for name in ("out", "elsewhere"):
        (folder / name).mkdir()
    call = "voxmill run r.toml a.npy --output-dir out"
    other = ["unshare", "-m", "sh", "-c", f"mount --bind {mounts} && exec {call}"]
    done = subprocess.run(
        [*mpirun(1), *call.split(), ":", "-n", "1", *other],
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.returncode == 1
    assert hint in done.stderr
    assert not os.listdir(folder / "out")


@pytest.mark.parametrize(
    ("variables", "library", "hint"),
    [
        ({"SLURM_STEP_NUM_TASKS": "2"}, None, "--mpi=pmix"),
        ({"PMI_RANK": "0", "PMI_SIZE": "2"}, "mpich", "MPI finds 1 of them"),
    ],
)
def test_a_launcher_that_cannot_be_joined_is_an_error(voxmill, folder, variables, library, hint):
    environment = os.environ | variables | {"UCX_TLS": "self,sm"}
    if library:
        environment["PATH"] += f":{mpiexec(library)[0].parent}"
    said = voxmill(*RUN, env=environment, status=1).stderr
    assert hint in said
    assert "--alone" in said
    assert not (folder / "out").exists()
    voxmill(*RUN, "--alone", env=environment)
    assert outcomes(folder) == ["done"] * len(NAMES)


def test_a_batch_script_of_slurm_is_no_launcher(voxmill, folder):
    voxmill(*RUN, env=os.environ | {"SLURM_NTASKS": "8", "SLURM_PROCID": "0"})
    assert outcomes(folder) == ["done"] * len(NAMES)
