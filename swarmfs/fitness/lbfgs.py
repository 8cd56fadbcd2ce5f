"""The compiled fit of a logistic regression, by preconditioned L-BFGS.

Targets and outputs have a row per class, or one row for two classes. Coefficients and gradients
have the same rows, laid end to end.
"""

from typing import Any

import numpy as np
from numba import njit

from swarmfs.fitness.compiling import compiled
from swarmfs.fitness.subsets import Floats

MEMORY = 8  # past steps that shape the next
MAX_STEPS = 5000
ANY_ORDER = {"reassoc", "contract", "nnan", "nsz", "arcp"}  # so that sums use vector instructions
inner: Any = njit(fastmath=ANY_ORDER, error_model="numpy", no_cpython_wrapper=True)  # type: ignore[call-overload]


@compiled(fastmath=ANY_ORDER - {"nnan"})
def minimise_log_loss(data: tuple, inverse: Floats, tolerance: float) -> tuple[Floats, bool]:
    """Minimise the rows' weighted log loss plus the sum of penalty × coefficient² / 2.

    `data` holds the design (coefficients, rows), the 0/1 targets, the weights and the penalties.
    `inverse` is a guess at one class's inverse Hessian, or one row that holds its diagonal.
    The fit ends when a step would save less than `tolerance` squared per unit of weight.
    Returns the coefficients, and whether it did end.
    """
    design, targets, weights, penalties = data
    (k, n), p, enough = targets.shape, len(design), tolerance**2 * weights.sum()
    outputs, change, residuals = np.zeros(k * n), np.zeros(k * n), np.zeros((k + 2) * n)
    fit, gradient = np.zeros(k * p), np.zeros(k * p)
    direction, spare = np.zeros(k * p), np.zeros(k * p)
    # The last steps, the turns that they gave the gradient, and the products of the two.
    moves, turns, bends = np.zeros((MEMORY, k * p)), np.zeros((MEMORY, k * p)), np.zeros(MEMORY)
    _residuals(outputs, change, 0.0, targets, weights, residuals)
    for done in range(MAX_STEPS):
        turn = turns[done % MEMORY]
        _mix(turn, 0.0, gradient, -1.0)
        _multiply(residuals, design.T, gradient, k)
        _stretch(fit, penalties, spare)
        _mix(gradient, 1.0, spare, 1.0)
        _mix(turn, 1.0, gradient, 1.0)
        bends[done % MEMORY] = _dot(moves[done % MEMORY], turn)

        _find_direction(gradient, inverse, (moves, turns, bends, done), spare, direction)
        fall = -_dot(direction, gradient)
        if not fall > enough:
            return fit.reshape(k, p), fall >= 0
        _multiply(direction, design, change, k)
        _stretch(direction, penalties, spare)
        penalty = _dot(spare, fit), _dot(spare, direction)
        step = _find_step(data, outputs, change, fall, penalty, residuals)
        if step == 0:
            break
        _mix(moves[(done + 1) % MEMORY], 0.0, direction, step)
        _mix(fit, 1.0, direction, step)
        _mix(outputs, 1.0, change, step)
    return fit.reshape(k, p), False


@inner
def _find_direction(
    gradient: Floats, inverse: Floats, past: tuple, rest: Floats, out: Floats
) -> None:
    """Set `out` to minus the gradient, times the inverse Hessian that the `past` steps suggest."""
    (moves, turns, bends, done), shares, scale = past, np.zeros(MEMORY), 1.0
    if done:
        _precondition(turns[done % MEMORY], inverse, rest)
        scale = bends[done % MEMORY] / _dot(rest, turns[done % MEMORY])
    _mix(rest, 0.0, gradient, -scale)
    for age in range(min(done, MEMORY)):
        i = (done - age) % MEMORY
        shares[i] = _dot(moves[i], rest) / bends[i]
        _mix(rest, 1.0, turns[i], -shares[i])
    _precondition(rest, inverse, out)
    for age in range(min(done, MEMORY) - 1, -1, -1):
        i = (done - age) % MEMORY
        _mix(out, 1.0, moves[i], shares[i] / scale - _dot(out, turns[i]) / bends[i])


@inner
def _find_step(
    data: tuple, outputs: Floats, change: Floats, fall: float, penalty: tuple, residuals: Floats
) -> float:
    """A step that ends near the bottom of a line, or 0. The loss is convex, so its slope tells.

    The slope starts at minus `fall`, and the penalty's part is ``penalty[0] + step * penalty[1]``.
    """
    step, low, high, low_slope, high_slope = 1.0, 0.0, 0.0, -fall, 0.0
    for _ in range(60):
        _residuals(outputs, change, step, data[1], data[2], residuals)
        slope = _dot(change, residuals) + penalty[0] + step * penalty[1]
        if -0.4 * fall <= slope <= 0.1 * fall:
            return step
        if slope < 0:
            low, low_slope = step, slope
        else:
            high, high_slope = step, slope
        between = min(max(low_slope / (low_slope - high_slope), 0.1), 0.9)
        step = low + between * (high - low) if high else 2 * step
    return 0.0


@inner
def _residuals(
    outputs: Floats, change: Floats, step: float, targets: Floats, weights: Floats, out: Floats
) -> None:
    """Set `out` to weight × (probability - target), at ``outputs + step * change``."""
    k, n = targets.shape
    top, total = out[k * n :][:n], out[(k + 1) * n :]
    for i in range(k * n):
        out[i] = outputs[i] + step * change[i]
    if k == 1:
        for i in range(n):
            odds = _exp(-abs(out[i]))
            out[i] = weights[i] * ((1.0 if out[i] > 0 else odds) / (1 + odds) - targets[0, i])
        return
    for i in range(n):
        top[i], total[i] = out[i], 0.0
    rows = out.reshape(k + 2, n)
    for a in range(k):
        for i in range(n):
            top[i] = max(top[i], rows[a, i])
    for a in range(k):
        for i in range(n):
            rows[a, i] = _exp(rows[a, i] - top[i])
            total[i] += rows[a, i]
    for a in range(k):
        for i in range(n):
            rows[a, i] = weights[i] * (rows[a, i] / total[i] - targets[a, i])


@inner
def _exp(x: float) -> float:
    """e**x for x up to 0, within 1e-13. Unlike the C library's, it runs on vectors."""
    x, series = max(x, -40.0) / 128, 1.0
    for term in range(8, 0, -1):
        series = 1 + series * x / term
    return series**128


@inner
def _multiply(rows: Floats, matrix: Floats, out: Floats, k: int) -> None:
    """Multiply the first `k` rows, laid end to end, by `matrix`."""
    m, n = matrix.shape
    if k == 1:
        np.dot(rows[:m], matrix, out[:n])
    else:
        np.dot(rows[: k * m].reshape(k, m), matrix, out[: k * n].reshape(k, n))


@inner
def _precondition(rows: Floats, inverse: Floats, out: Floats) -> None:
    if len(inverse) == 1:
        _stretch(rows, inverse[0], out)
    else:
        _multiply(rows, inverse, out, len(rows) // len(inverse))


@inner
def _stretch(rows: Floats, factors: Floats, out: Floats) -> None:
    for start in range(0, len(rows), len(factors)):
        for j in range(len(factors)):
            out[np.uintp(start + j)] = rows[np.uintp(start + j)] * factors[j]


@inner
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@inner
def _mix(a: Floats, kept: float, b: Floats, added: float) -> None:
    for i in range(len(a)):
        a[i] = kept * a[i] + added * b[i]
