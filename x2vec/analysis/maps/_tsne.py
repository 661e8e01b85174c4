"""The kernels of t-SNE. Points are (n, 2) float32, and q = 1 / (1 + d²) for two that lie d apart."""

import numpy as np

from x2vec.compute.jit import inline, kernel

Four = tuple[float, float, float, float]
Curve = tuple[Four, Four]

_ONE = np.float32(1)


@kernel
def attract(
    starts: np.ndarray, rows: np.ndarray, p: np.ndarray, own: np.ndarray, others: np.ndarray, out: np.ndarray
) -> None:
    """out[i] = sum of p q (own[i] - others[j]) over row i of a CSR matrix. `others` is flat."""
    for i in range(len(own)):
        x, y = own[i, 0], own[i, 1]
        along_x = along_y = np.float32(0)
        for entry in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            at = np.uint64(rows[entry]) * np.uint64(2)
            dx, dy = x - others[at], y - others[at + np.uint64(1)]
            pull = p[entry] / (_ONE + dx * dx + dy * dy)
            along_x += pull * dx
            along_y += pull * dy
        out[i, 0], out[i, 1] = along_x, along_y


@kernel
def repel_exactly(own: np.ndarray, xs: np.ndarray, ys: np.ndarray, out: np.ndarray) -> None:
    """out[i] = the sum of q² (own[i] - other) along x and y, and the sum of q."""
    for i in range(len(own)):
        x, y = own[i, 0], own[i, 1]
        along_x = along_y = total = np.float32(0)
        for j in range(len(xs)):
            dx, dy = x - xs[j], y - ys[j]
            q = _ONE / (_ONE + dx * dx + dy * dy)
            total += q
            along_x += q * q * dx
            along_y += q * q * dy
        out[i, 0], out[i, 1], out[i, 2] = along_x, along_y, total


@inline
def _cell(place: float, cells: int) -> tuple[np.uint64, float]:
    """The first of the four nodes around a place on the grid, and how far it lies past the second."""
    inside = min(place, cells - 2.001) if place > 1 else 1.0
    return np.uint64(inside - 1), inside - np.floor(inside)


@inline
def _spline(t: float) -> Four:
    """The cubic B-spline's weights for those four nodes."""
    s = 1 - t
    return s * s * s / 6, 2 / 3 - t * t * (1 - t / 2), 2 / 3 - s * s * (1 - s / 2), t * t * t / 6


@inline
def _slope(t: float) -> Four:
    s = 1 - t
    return -s * s / 2, t * (1.5 * t - 2), s * (2 - 1.5 * s), t * t / 2


@kernel
def spread_on_grid(points: np.ndarray, corner: np.ndarray, spacing: float, grid: np.ndarray) -> None:
    """Add each point's unit charge to the 4 x 4 nodes around it."""
    for i in range(len(points)):
        row, t = _cell((points[i, 0] - corner[0]) / spacing, grid.shape[0])
        column, u = _cell((points[i, 1] - corner[1]) / spacing, grid.shape[1])
        down, across = _spline(t), _spline(u)
        for a in range(4):
            for b in range(4):
                grid[row + np.uint64(a), column + np.uint64(b)] += down[a] * across[b]


@inline
def _by_lag(p: Four, q: Four) -> Four:
    """The sums of p[a] q[b] over the pairs of nodes that are 0, 1, 2 and 3 apart."""
    return (
        p[0] * q[0] + p[1] * q[1] + p[2] * q[2] + p[3] * q[3],
        p[0] * q[1] + p[1] * q[2] + p[2] * q[3] + p[1] * q[0] + p[2] * q[1] + p[3] * q[2],
        p[0] * q[2] + p[1] * q[3] + p[2] * q[0] + p[3] * q[1],
        p[0] * q[3] + p[3] * q[0],
    )


@inline
def _weigh(grid: np.ndarray, row: int, column: int, down: Curve, across: Curve) -> tuple[float, float, float]:
    """The slope along each axis, and the value, of 4 x 4 nodes under the weights and slopes of each axis."""
    along_x = along_y = total = 0.0
    for a in range(4):
        value = slope = 0.0
        for b in range(4):
            node = grid[row + np.uint64(a), column + np.uint64(b)]
            value += across[0][b] * node
            slope += across[1][b] * node
        along_x += down[1][a] * value
        along_y += down[0][a] * slope
        total += down[0][a] * value
    return along_x, along_y, total


@kernel
def gather(
    points: np.ndarray, corner: np.ndarray, spacing: float, grid: np.ndarray, own: np.ndarray, out: np.ndarray
) -> None:
    """What `repel_exactly` gives, from the sum of q on a grid: the force is its gradient times -1/2.

    `own` is the grid's q at lags of 0 to 3, by which each point's share of the field is taken out again.
    """
    for i in range(len(points)):
        row, t = _cell((points[i, 0] - corner[0]) / spacing, grid.shape[0])
        column, u = _cell((points[i, 1] - corner[1]) / spacing, grid.shape[1])
        down, across = (_spline(t), _slope(t)), (_spline(u), _slope(u))
        whole = _weigh(grid, row, column, down, across)
        down = _by_lag(down[0], down[0]), _by_lag(down[1], down[0])
        across = _by_lag(across[0], across[0]), _by_lag(across[1], across[0])
        itself = _weigh(own, np.uint64(0), np.uint64(0), down, across)
        out[i, 0] = (whole[0] - itself[0]) * -0.5 / spacing
        out[i, 1] = (whole[1] - itself[1]) * -0.5 / spacing
        out[i, 2] = whole[2] - itself[2]


@kernel
def descend(
    points: np.ndarray, motion: np.ndarray, gains: np.ndarray, gradient: np.ndarray, longest: np.float32
) -> None:
    """A step with momentum, on flat arrays. A coordinate gains speed while its gradient keeps its sign."""
    for i in range(len(points)):
        steady = motion[i] * gradient[i] < 0
        gains[i] = gains[i] + np.float32(0.2) if steady else gains[i] * np.float32(0.8) + np.float32(0.01)
        step = np.float32(0.8) * motion[i] - gains[i] * gradient[i]
        motion[i] = min(max(step, -longest), longest)
        points[i] += motion[i]
