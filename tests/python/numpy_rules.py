"""The language of rules in NumPy and float64, and random expressions in both."""

import numpy as np
from scipy import ndimage

PADDING = {"zero": "constant", "nearest": "edge", "reflect": "symmetric", "mirror": "reflect"}
MODES = {"zero": "grid-constant", "wrap": "grid-wrap"}
WEIGHTS = np.array([[[1, 2, 0, -1], [0.5, -1, 3, 0]]]) / 4
BALL = np.linalg.norm(np.indices((7, 7, 7)) - 3, axis=0) <= 3


class Grid:
    def __init__(self, shape, boundary):
        self.shape, self.boundary = shape, boundary
        self.z, self.y, self.x = np.indices(shape) - np.reshape(shape, (3, 1, 1, 1)) // 2
        self.r = np.sqrt(self.x**2 + self.y**2 + self.z**2)

    def full(self, u):
        return np.broadcast_to(u, self.shape).astype(np.float64)

    def at(self, u, *offset):
        u = self.full(u)
        for axis, by in enumerate(offset):
            widths = [(abs(by) * (other == axis),) * 2 for other in range(3)]
            padded = np.pad(u, widths, PADDING.get(self.boundary, "wrap"))
            u = padded.take(np.arange(self.shape[axis]) + abs(by) + by, axis)
        return u

    def slope(self, u, part):
        step = np.eye(3, dtype=int)[2 - part]
        return (self.at(u, *step) - self.at(u, *-step)) / 2

    def laplacian(self, u):
        steps = np.eye(3, dtype=int)
        return sum(self.at(u, *step) + self.at(u, *-step) for step in steps) - 6 * u

    def divergence(self, w):
        return sum(self.slope(w[part], part) for part in range(3))

    def curl(self, w):
        pairs = [(1, 2), (2, 0), (0, 1)]
        return np.array([self.slope(w[b], a) - self.slope(w[a], b) for a, b in pairs])

    def convolve(self, u, weights):
        centre = np.array(weights.shape) // 2
        return sum(weights[tuple(i)] * self.at(u, *(centre - i)) for i in np.argwhere(weights))

    def advect(self, u, w):
        mode = MODES.get(self.boundary, self.boundary)
        places = np.indices(self.shape) - np.array([self.full(part) for part in w[::-1]])
        return ndimage.map_coordinates(self.full(u), places, order=1, mode=mode)


def random_expression(random, grid, names, depth):
    """Its text and its value. All are continuous, so that rounding cannot change a branch."""

    def another():
        return random_expression(random, grid, names, depth - 1)

    if depth == 0:
        number = round(random.uniform(-2, 2), 2)
        leaves = [*names.items()] * 3 + [(f"({number})", number), ("(r / 9)", grid.r / 9)]
        leaves += [(f"({axis} / 9)", getattr(grid, axis) / 9) for axis in "xyz"]
        return leaves[random.integers(len(leaves))]
    (a, u), (b, v) = another(), another()
    offset = random.integers(-2, 3, 3) * random.choice([1, 1, 1, 5])
    part = random.integers(3)
    forms = [
        (f"({a} + {b})", lambda: u + v),
        (f"({a} - {b})", lambda: u - v),
        (f"({a} * tanh({b}))", lambda: u * np.tanh(v)),
        (f"({a} / (1 + {b}^2))", lambda: u / (1 + v**2)),
        (f"(exp(-abs({a})) * sin({b}))", lambda: np.exp(-abs(u)) * np.sin(v)),
        (f"(log(2 + cos({a})) + atan({b}))", lambda: np.log(2 + np.cos(u)) + np.arctan(v)),
        (f"((1 + abs({a}))^0.3)", lambda: (1 + abs(u)) ** 0.3),
        (f"min({a}, {b})", lambda: np.minimum(u, v)),
        (f"clamp({a}, -0.5, 1)", lambda: np.clip(u, -0.5, 1)),
        (
            f"(x > y || z == 1 ? {a} : {b})",
            lambda: np.where((grid.x > grid.y) | (grid.z == 1), u, v),
        ),
        (f"({a}{offset.tolist()} + {b})", lambda: grid.at(u, *offset) + v),
        (f"({a}{offset.tolist()})", lambda: grid.at(u, *offset)),
        (f"(laplacian({a}) / 6)", lambda: grid.laplacian(u) / 6),
        (f"gradient({a}).{'xyz'[part]}", lambda: grid.slope(u, part)),
        (f"divergence(vector({a}, 1, {b}))", lambda: grid.divergence([u, 1, v])),
        (f"curl(vector({a}, {b}, x)).{'xyz'[part]}", lambda: grid.curl([u, v, grid.x])[part]),
        (f"length(vector({a}, {b}, 1))", lambda: np.sqrt(u**2 + v**2 + 1)),
        (f"({b} - mean({a}))", lambda: v - grid.full(u).mean()),
        (f"(max({a}) - min({b}))", lambda: np.max(u) - np.min(v)),
        (f"convolve({a}, '{WEIGHTS.tolist()}')", lambda: grid.convolve(u, WEIGHTS)),
        (f"(convolve({a}, 'r <= 3') / 99 + {b})", lambda: grid.convolve(u, BALL) / 99 + v),
        (
            f"advect({a}, vector(sin({b}), 1.5, -0.25))",
            lambda: grid.advect(u, [np.sin(v), 1.5, -0.25]),
        ),
    ]
    text, value = forms[random.integers(len(forms))]
    return text, value()
