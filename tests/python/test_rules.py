"""evolve, generate and calculate against NumPy, on both devices."""

import numpy as np
import pytest
import voxmill
from numpy_rules import Grid, random_expression

BOUNDARIES = ["zero", "nearest", "reflect", "mirror", "wrap"]
SHAPES = [(9, 14, 23), (5, 8, 16), (3, 2, 300), (20, 19, 2), (2, 35, 133), (6, 6, 5)]


def noise(*shape, seed=0):
    return np.random.default_rng(seed).random(shape).astype(np.float32)


@pytest.mark.parametrize("seed", range(60))
def test_random_rules_mean_what_numpy_means(device, seed):
    grid = Grid(SHAPES[seed % len(SHAPES)], BOUNDARIES[seed % len(BOUNDARIES)])
    start = noise(2, *grid.shape, seed=seed)
    names = {"u": start[0].astype(np.float64), "v": start[1].astype(np.float64), "k": 0.7}
    for _ in range(2):
        random, lines = np.random.default_rng(seed), ["field u; field v; parameter k = 0.7"]
        names.pop("t", None)
        for target in ["t", "u", "v"]:
            text, value = random_expression(random, grid, names, random.integers(0, 4))
            names[target] = grid.full(value)
            lines.append(f"{target} = {text}")
    rule = "\n".join([*lines, "plot used = sum(t)"])
    found = voxmill.evolve(start, rule=rule, iterations=2, boundary=grid.boundary, device=device)
    wanted = np.array([names["u"], names["v"]])
    assert np.abs(found - wanted).max() <= 2e-5 * max(np.abs(wanted).max(), 1), rule


@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize("shape", [(1, 7, 9), (4, 1, 1)])
def test_an_axis_may_have_one_voxel(device, assert_close, boundary, shape):
    u, grid = noise(*shape), Grid(shape, boundary)
    found = voxmill.calculate(
        u, formula="laplacian(a) + a[9,-9,9]", boundary=boundary, device=device
    )
    assert_close(found, grid.laplacian(u.astype(float)) + grid.at(u, 9, -9, 9))


def test_fields_swap_and_start_from_earlier_ones(device, assert_close, stack):
    rule = """field u; field before = u / 2; field still
              next = 2 * u - before + 0.25 * laplacian(u); before = u; u = next + step"""
    grid = Grid(stack.shape, "reflect")
    u, before = stack.astype(float), stack / 2
    for step in range(5):
        u, before = 2 * u - before + 0.25 * grid.laplacian(u) + step, u
    found = voxmill.evolve(voxmill.Volume(stack), rule=rule, iterations=5, device=device)
    assert list(found.channel_names) == ["u", "before", "still"]
    assert_close(found.data, [u, before, 0 * u])


@pytest.mark.parametrize("boundary", ["wrap", "reflect"])
@pytest.mark.parametrize("shape", [(8, 12, 10), (7, 11, 13), (1, 9, 67), (6, 4, 1)])
def test_poisson_undoes_the_laplacian(device, assert_close, boundary, shape):
    f = noise(*shape)
    p = voxmill.calculate(f, formula="poisson(a)", boundary=boundary, device=device).astype(float)
    assert abs(p.mean()) < 1e-5 * abs(p).max()
    assert_close(Grid(shape, boundary).laplacian(p), f - f.mean(), 5e-5)


@pytest.mark.parametrize("boundary", ["wrap", "reflect"])
def test_project_leaves_no_divergence_and_keeps_the_curl(device, assert_close, boundary):
    w, grid = noise(3, 8, 11, 12), Grid((8, 11, 12), boundary)
    found = voxmill.calculate(
        w, formula="project(a)", vectors="a", boundary=boundary, device=device
    )
    inner = np.s_[...] if boundary == "wrap" else np.s_[..., 1:-1, 1:-1, 1:-1]
    assert abs(grid.divergence(found)[inner]).max() < 1e-5
    assert_close(grid.curl(found)[inner], grid.curl(w)[inner])


@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_a_vector_field_carries_itself(device, assert_close, boundary):
    w, grid = 6 * noise(3, 7, 9, 11) - 3, Grid((7, 9, 11), boundary)
    rule = "vector w; w = advect(w, w)"
    found = voxmill.evolve(w, rule=rule, iterations=1, boundary=boundary, device=device)
    assert_close(found, [grid.advect(part, w) for part in w])


@pytest.mark.parametrize("boundary", ["wrap", "reflect", "zero"])
def test_steps_beside_large_convolutions_match_the_operation(device, assert_close, boundary):
    """Large enough for a GPU to run them inside its FFT."""
    kernel, options = "exp(-r/2) * (9 + x)", {"boundary": boundary, "device": device}
    rule = f"""field u; field v = 1
               v = v + convolve(sin(3 * convolve(u, '{kernel}', normalize)), '{kernel}', normalize)
               u = 0.5 * u + 0.1 * v; plot total = sum(u)"""
    start = noise(120, 128, 150)
    blur = voxmill.prepare("convolve", kernel=kernel, normalize=True, **options)
    u, v = start, 1
    for _ in range(3):
        v = v + blur(np.sin(3 * blur(u)))
        u = 0.5 * u + 0.1 * v
    assert_close(voxmill.evolve(start, rule=rule, iterations=3, **options), [u, v])


@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize("width", [500, 371])
@pytest.mark.parametrize(
    "rule",
    [
        "t = u * v; u = u + laplacian(u) / 9 - t; v = v + laplacian(v) / 7 + t * step / 9",
        "t = u - v / 2 + (u[1,-1,1] - v[-1,1,-1] + x + y - z) / 999; v = u; u = t",
    ],
)
def test_two_steps_in_one_pass_are_two_steps(device, assert_close, boundary, width, rule):
    """Large enough for a GPU to take them so, unless each is looked at."""
    if device == "cpu":
        pytest.skip("only a GPU takes two steps at once")
    start, plots = noise(2, 131, 175, width), []
    rule = f"field u; field v; {rule}; plot total = sum(u); plot top = max(v)"
    options = {"rule": rule, "iterations": 5, "boundary": boundary}
    found = voxmill.evolve(start, device=device, **options)
    single = voxmill.evolve(
        start, device=device, callback=lambda s: plots.append(s.plots), **options
    )
    assert np.abs(found - single).max() < 1e-5
    assert_close(found, voxmill.evolve(start, device="cpu", **options))
    assert plots[-1]["total"] == pytest.approx(found[0].sum(dtype=float))


def test_random_numbers_follow_the_seed_the_step_and_the_voxel(device):
    def run(**more):
        rule = "field a; field b; a = random(); b = normal()"
        return voxmill.evolve(rule=rule, size=(20, 30, 41), iterations=2, record_every=1, **more)

    found = run(device=device)
    np.testing.assert_array_equal(found[:, 0], run(device="cpu")[:, 0])
    uniform, normal = found[0]
    assert 0 <= uniform.min() < uniform.max() < 1
    assert [uniform.mean(), normal.mean(), normal.std()] == pytest.approx([0.5, 0, 1], abs=0.02)
    others = [found[1, 0], run(seed=1, device=device)[0, 0], normal, np.roll(uniform, 1, 2)]
    for other in others:
        assert abs(np.corrcoef(uniform.ravel(), other.ravel())[0, 1]) < 0.03


@pytest.mark.parametrize("operation", ["evolve", "diffuse", "gvf"])
def test_recorded_states_are_those_of_shorter_runs(device, operation):
    own = {"rule": "field u; u = u[0,1,0] + step"} if operation == "evolve" else {}
    series, call = noise(2, 1, 6, 7, 9), getattr(voxmill, operation)
    found = call(series, iterations=6, record_every=2, device=device, **own)
    wanted = [call(series, iterations=count, device=device, **own) for count in (2, 4, 6)]
    np.testing.assert_array_equal(found, np.stack(wanted, 1).reshape(found.shape))


def test_a_prepared_rule_starts_afresh_and_reports_its_plots(device, stack):
    rule = "parameter k = 1; field u; u = k * u; plot top = max(u)"
    grow = voxmill.prepare("evolve", rule=rule, set={"k": 2}, iterations=3, device=device)
    for start in (stack, stack + 1):
        seen = []
        grown = grow(start, callback=lambda step, seen=seen: seen.append(step.plots["top"]))
        np.testing.assert_array_equal(grown, 8 * start)
        assert seen == [factor * start.max() for factor in (2, 4, 8)]


def test_calculate_takes_several_volumes_and_repeats_flat_ones(device, assert_close):
    a, b, c = noise(2, 5, 6, 7), noise(2, 5, 6, 7, seed=1), noise(6, 7, seed=2)
    found = voxmill.calculate(a, b, c, formula="d = a - b; d / (1 + c)", device=device)
    assert_close(found, (a - b) / (1 + c))
    w = noise(3, 5, 6, 7)
    found = voxmill.calculate(w, b[0], formula="length(a * b)", vectors="a", device=device)
    assert_close(found[0], np.linalg.norm(w * b[0], axis=0))


def test_generate_gives_volumes_vectors_and_smooth_noise(device, assert_close):
    grid = Grid((4, 5, 6), "reflect")
    found = voxmill.generate(formula="vector(-y, x, r % 2)", size=grid.shape, device=device)
    assert_close(found, [-grid.y, grid.x, grid.r % 2])
    clouds = voxmill.generate(formula="noise(position / 8)", size=64, device=device)
    assert abs(clouds).max() <= 1 and clouds.std() > 0.25
    assert abs(np.diff(clouds)).max() < 0.5


def test_a_rule_that_blows_up_names_the_step_and_the_field(device):
    rule = "field calm = 1; vector w = 1; w.y = w.y * (step == 130 ? 1 / (x - 2) : 1)"
    with pytest.raises(voxmill.Error, match=r"'w\.y' reached NaN or infinity in step 131"):
        voxmill.evolve(rule=rule, size=9, iterations=10**9, device=device)
    with pytest.raises(voxmill.Error, match="'u' starts from NaN"):
        voxmill.evolve(rule="field u = sqrt(x)", size=9, device=device)
    with pytest.raises(voxmill.Error, match="gives NaN or infinity"):
        voxmill.generate(formula="min(log(x), 1)", size=9, device=device)


def test_kernel_formulas_take_parameters(device, assert_close, stack):
    found = voxmill.convolve(
        stack, kernel="parameter s = 1 in 0.5 .. 3; exp(-r/s)", set={"s": 2}, device=device
    )
    assert_close(found, voxmill.convolve(stack, kernel="exp(-r/2)", device=device), 0)
