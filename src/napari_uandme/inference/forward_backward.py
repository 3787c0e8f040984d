"""The likelihood of tracks, summed over every sequence of states, with its gradient.

A state is NODES sorts of particle, each with a Kalman filter that predicts a step from those before it:

    e = C p,  v = T + n0 + n1 - p.e,  w = q - a e,  r = x - p.m,  m' = a m + w r / v,  C' = a C a + w w' / v

for a step x between points with error variances n0 and n1. The filter's three terms are the adjacent step and two
exponentials (see `covariance.short_terms`). A node's probability either stays, with the density of r, or takes a
route: a switch, a wrong link or a stray point, which is a Gaussian step with no memory. Where a share rho of a
node has stayed and the rest has just arrived, its filter shrinks to rho m and rho^2 C. The backward pass is the
adjoint of all this, so it gives the gradient and, as probability times gradient, the posterior.
"""

from math import prod
from typing import NamedTuple

import numpy as np
from numba import njit

from napari_uandme.compiled import kernel

L = NODES = 32  # a constant, so that the compiler can use vector instructions
LONGEST_MEMORY = 256  # steps, after which a particle's node is drawn anew and its filter starts again
F = np.float32
ONE = F(1)
Pair = tuple[F, F]
# Rows of `Tables.motion`. A step's density is (NARROW E^4 + WIDE E) / sqrt(det v), with E = exp(-SHARPNESS r.r / 8v).
VARIANCE, ADJACENT, FAST_GAIN, SLOW_GAIN, SLOW_DECAY, SLOW_SUM, SHARPNESS, NARROW, WIDE = range(9)
# Rows of `Tables.nodes`: error variances, the chance that a track ends, and where a track or a later piece starts.
LATERAL, AXIAL, END, FIRST, LATER = range(5)
# Rows of the tape, which keeps a step for the backward pass; then the filter before the step, for each set of axes.
MASS, RHO, STAYED, SQUARES, DETERMINANT, FALL, FILTER = range(7)
FILTER_ROWS = 12  # the triangle of C, then m along two axes
TAPE_ROWS = FILTER + 2 * FILTER_ROWS


class Tables(NamedTuple):
    """A model as the kernel reads it, or the gradient of the log likelihood. The first axis counts them."""

    motion: np.ndarray  # (gaps, states, 9 * NODES)
    nodes: np.ndarray  # (states, 5 * NODES)
    routes: (
        np.ndarray
    )  # (kinds of step, 2, routes + states): weights and variances, then the weights of staying
    scalars: np.ndarray  # the lateral and axial error variances on a route, then each stray point's END


def scratch(steps: int, states: int, routes: int) -> tuple[np.ndarray, ...]:
    """The working memory of `forward_backward` for pieces of so many steps, aligned for vector instructions."""

    def zeros(*shape: int) -> np.ndarray:
        spare = np.zeros(prod(shape) + 16, F)
        return spare[-spare.ctypes.data % 64 // 4 :][: prod(shape)].reshape(shape)

    tapes = (
        zeros(steps + 1, states, TAPE_ROWS * L),
        zeros(steps + 1, 2 * states),
        zeros(steps, 3, routes),
        zeros(steps),
    )
    return *tapes, zeros(states, TAPE_ROWS * L), zeros(2 * states), zeros(2 * states), zeros(routes)


@kernel(
    fastmath=True, error_model="numpy", _nrt=False
)  # counting references to views would take a quarter longer
def forward_backward(
    data: np.ndarray,
    codes: np.ndarray,
    pieces: np.ndarray,
    dimensions: int,
    certain: int,
    field_noise: np.ndarray,
    motion: np.ndarray,
    nodes: np.ndarray,
    routes: np.ndarray,
    scalars: np.ndarray,
    fast: np.ndarray,
    weight: np.ndarray,
    ends: np.ndarray,
    meaning: np.ndarray,
    values: np.ndarray,
    d_motion: np.ndarray,
    d_nodes: np.ndarray,
    d_routes: np.ndarray,
    d_scalars: np.ndarray,
    posterior: np.ndarray,
    memory: tuple[np.ndarray, ...],
) -> None:
    """Add each piece's log likelihood to its group's `values`, and its gradient to its group's `d_` tables.

    `data` is (steps, sets of axes, 4): the step along two axes, n0 and n1. `codes` is (steps, 2): the row of
    `motion` and the row of `routes`. `pieces` is
    (pieces, 6): first step, last + 1, group, row of `nodes` to start from, whether the track ends there, field.
    A track's first `certain` steps are given to exist, or it would not be in the file.
    `field_noise` multiplies each field's n0 and n1.
    `fast` is the fast exponential's decay and sum for each gap, and `weight` that of each node in its state.
    `ends` is (routes, 2); a route from beyond the states returns from a stray point.
    If `posterior` has rows, each step's gets the states that stay, plus each route's probability times its `meaning`.
    """
    states, count, solid, two = len(nodes), len(ends), dimensions == 3, dimensions > 1
    tape, held, route_tape, totals, live, arriving, d_held, taken = memory
    exact = len(posterior) == 0  # the path through rho belongs in a gradient, but not in a probability
    for piece in range(len(pieces)):
        first, steps, group = pieces[piece, 0], pieces[piece, 1] - pieces[piece, 0], pieces[piece, 2]
        start, ended, z = pieces[piece, 3], F(pieces[piece, 4]), field_noise[pieces[piece, 5]]
        for s in range(states):
            held[0, s], held[0, states + s] = _begin(live[s], tape[0, s], nodes[s], start), 0
        value, product = 0.0, 1.0
        for t in range(steps):
            i = first + t
            gap, kind, kept = codes[i, 0], codes[i, 1], F((t + 1) % LONGEST_MEMORY > 0)
            x, y, n0, n1 = data[i, 0, 0], data[i, 0, 1], z * data[i, 0, 2], z * data[i, 0, 3]
            h, m0, m1 = data[i, -1, 0], z * data[i, -1, 2], z * data[i, -1, 3]
            if t < certain and start == FIRST:
                for s in range(states):
                    held[t, s] = _survive(tape[t, s], nodes[s])
            before = max(i - 1, first)
            sums = (
                (x + data[before, 0, 0]) ** 2 + (y + data[before, 0, 1]) ** 2,
                (h + data[before, -1, 0]) ** 2,
            )
            noise = scalars[0] * (n0 + n1), scalars[1] * (m0 + m1)
            _routes(
                route_tape[t], routes[kind], count - states, (x * x + y * y, h * h), sums, noise, two, solid
            )
            for s in range(2 * states):
                arriving[s] = 0
            for r in range(count):
                arriving[ends[r, 1]] += held[t, ends[r, 0]] * routes[kind, 0, r] * route_tape[t, 0, r]
            total = F(0)
            for s in range(states):
                now, terms, a, p = tape[t, s], motion[gap, s], fast[gap, 0], fast[gap, 1]
                _filter(live[s], now, terms, nodes[s], 0, x, y, n0, n1, a, p, two)
                if solid:
                    _filter(live[s], now, terms, nodes[s], 1, h, F(0), m0, m1, a, p, False)
                stayed = _stay(live[s], now, terms, routes[kind, 0, count + s])
                held[t + 1, s], held[t + 1, states + s] = stayed + arriving[s], arriving[states + s]
                total += stayed + arriving[s] + arriving[states + s]
                arriving[s] += (ONE - kept) * stayed
            totals[t] = scale = ONE / total
            product *= float(total)
            if not 1e-200 < product < 1e200:
                value, product = value + np.log(product), 1.0
            for s in range(states):
                _merge(live[s], tape[t + 1, s], weight, arriving[s] * scale + F(1e-12), kept * scale)
                held[t + 1, s] *= scale
                held[t + 1, states + s] *= scale

        chance = ONE - ended
        for s in range(states):
            chance += ended * (_dot(tape[steps, s], nodes[s], END) + held[steps, states + s] * scalars[2 + s])
        values[group] += value + np.log(product * chance)
        for s in range(states):
            _finish(live[s], tape[steps, s], nodes[s], d_nodes[group, s], ended, ONE / chance)
            d_held[s], d_held[states + s] = 0, ended * scalars[2 + s] / chance + ONE - ended
            d_scalars[group, 2 + s] += ended * held[steps, states + s] / chance

        for t in range(steps - 1, -1, -1):  # `live` and `arriving` now hold gradients
            i = first + t
            gap, kind, kept, scale = codes[i, 0], codes[i, 1], F((t + 1) % LONGEST_MEMORY > 0), totals[t]
            x, y, n0, n1 = data[i, 0, 0], data[i, 0, 1], z * data[i, 0, 2], z * data[i, 0, 3]
            h, m0, m1 = data[i, -1, 0], z * data[i, -1, 2], z * data[i, -1, 3]
            for s in range(states):
                now, terms, d_terms = tape[t, s], motion[gap, s], d_motion[group, gap, s]
                arriving[s] = scale * _merge_back(live[s], tape[t + 1, s], weight, d_held[s], F(exact))
                arriving[states + s] = scale * d_held[states + s]
                stayed = _stay_back(live[s], now, terms, d_terms, kept * scale, (ONE - kept) * arriving[s])
                d_routes[group, kind, 0, count + s] += stayed / routes[kind, 0, count + s]
                d_held[s] = d_held[states + s] = 0
                if not exact:
                    posterior[i, s] = stayed
                    continue
                a, p, d_node = fast[gap, 0], fast[gap, 1], d_nodes[group, s]
                _filter_back(live[s], now, terms, d_terms, nodes[s], d_node, 0, x, y, n0, n1, a, p, two)
                if solid:
                    _filter_back(
                        live[s], now, terms, d_terms, nodes[s], d_node, 1, h, F(0), m0, m1, a, p, False
                    )
            for r in range(count):
                onward = route_tape[t, 0, r] * arriving[ends[r, 1]]
                d_held[ends[r, 0]] += onward * routes[kind, 0, r]
                taken[r] = onward * held[t, ends[r, 0]]
            lateral, axial = _routes_back(route_tape[t], routes[kind], d_routes[group, kind], taken)
            d_scalars[group, 0] += lateral * (n0 + n1)
            d_scalars[group, 1] += axial * (m0 + m1)
            if t < certain and start == FIRST:
                for s in range(states):
                    _survive_back(live[s], tape[t, s], nodes[s], d_nodes[group, s], d_held[s])
                    d_held[s] = 0
            if not exact:
                for column in range(len(meaning)):
                    total = F(0)
                    for r in range(count):
                        total += taken[r] * meaning[column, r]
                    posterior[i, column] += total
        for s in range(states):
            _begin_back(live[s], d_nodes[group, s], start, d_held[s])


inlined = njit(inline="always", fastmath=True, error_model="numpy")


@inlined
def _fall(y: F) -> F:
    """exp(-y), in a form that vectorises. It is zero where it would soon be a denormal number."""
    u = min(y, F(41)) * F(1 / 32)
    root = ONE + u * (ONE + u * (F(1 / 2) + u * (F(1 / 6) + u * (F(1 / 24) + u * F(1 / 120)))))
    root *= root
    root *= root
    root *= root
    root *= root
    return F(y < F(40)) / (root * root)


@inlined
def _routes(
    out: np.ndarray,
    routes: np.ndarray,
    returns: int,
    step: Pair,
    two_steps: Pair,
    noise: Pair,
    two: bool,
    solid: bool,
) -> None:
    """Each route's density, and the slope of its logarithm by the lateral and by the axial variance."""
    for r in range(out.shape[1]):
        lateral, axial = ONE / (routes[1, r] + noise[0]), ONE / (routes[1, r] + noise[1]) if solid else ONE
        across = lateral * (step[0] if r < returns else two_steps[0])
        along = axial * (step[1] if r < returns else two_steps[1]) * F(solid)
        height = np.sqrt(lateral * axial * (lateral if two else ONE))
        density = _fall(F(0.5) * (across + along)) * height
        out[0, r] = density + F(1e-14)  # no step is impossible
        half = F(0.5) * density / (density + F(1e-14))
        out[1, r] = half * lateral * (min(across, F(80)) - ONE - F(two))
        out[2, r] = half * axial * (min(along, F(80)) - ONE) * F(solid)


@inlined
def _routes_back(kept: np.ndarray, routes: np.ndarray, d: np.ndarray, taken: np.ndarray) -> Pair:
    """Turns `taken` from the gradient by each route's weight into its probability."""
    lateral = axial = F(0)
    for r in range(len(taken)):
        d[0, r] += taken[r]
    for r in range(len(taken)):
        taken[r] *= routes[0, r]
        lateral, axial = lateral + taken[r] * kept[1, r], axial + taken[r] * kept[2, r]
        d[1, r] += taken[r] * (kept[1, r] + kept[2, r])
    return lateral, axial


@inlined
def _begin_back(back: np.ndarray, d_node: np.ndarray, start: int, d_held: F) -> None:
    for j in range(L):
        d_node[max(start, 0) * L + j] += back[MASS * L + j] + d_held


@inlined
def _begin(live: np.ndarray, now: np.ndarray, node: np.ndarray, start: int) -> F:
    total = F(0)
    for j in range(L):
        now[MASS * L + j], now[RHO * L + j], live[RHO * L + j] = node[max(start, 0) * L + j], 0, 0
        total += node[max(start, 0) * L + j]
    return total


@inlined
def _survive(now: np.ndarray, node: np.ndarray) -> F:
    """Condition on the track's going on."""
    total = F(0)
    for j in range(L):
        now[MASS * L + j] /= ONE - node[END * L + j]
        total += now[MASS * L + j]
    return total


@inlined
def _survive_back(back: np.ndarray, now: np.ndarray, node: np.ndarray, d_node: np.ndarray, d_held: F) -> None:
    for j in range(L):
        back[MASS * L + j] = (back[MASS * L + j] + d_held) / (ONE - node[END * L + j])
    for j in range(L):
        d_node[END * L + j] += back[MASS * L + j] * now[MASS * L + j]
    for j in range(L):
        now[MASS * L + j] *= ONE - node[END * L + j]


@inlined
def _dot(now: np.ndarray, node: np.ndarray, row: int) -> F:
    total = F(0)
    for j in range(L):
        total += now[MASS * L + j] * node[row * L + j]
    return total


@inlined
def _finish(
    back: np.ndarray, now: np.ndarray, node: np.ndarray, d_node: np.ndarray, ended: F, scale: F
) -> None:
    for j in range(TAPE_ROWS * L):
        back[j] = 0
    for j in range(L):
        back[MASS * L + j] = ended * scale * node[END * L + j] + ONE - ended
        d_node[END * L + j] += ended * scale * now[MASS * L + j]


@inlined
def _filter(
    live: np.ndarray,
    now: np.ndarray,
    t: np.ndarray,
    node: np.ndarray,
    axes: int,
    x: F,
    y: F,
    n0: F,
    n1: F,
    a: F,
    p: F,
    two_axes: bool,
) -> None:
    """Term 0 is the adjacent step (decay 0, sum 1), 1 the fast exponential (a, p), and 2 the slow one (b, o)."""
    k = (FILTER + axes * FILTER_ROWS) * L
    for j in range(L):
        rho, b, o, noise = live[RHO * L + j], t[SLOW_DECAY * L + j], t[SLOW_SUM * L + j], node[axes * L + j]
        r2 = rho * rho
        c00, c01, c02 = r2 * live[k + j], r2 * live[k + L + j], r2 * live[k + 2 * L + j]
        c11, c12, c22 = r2 * live[k + 3 * L + j], r2 * live[k + 4 * L + j], r2 * live[k + 5 * L + j]
        x0, x1, x2 = rho * live[k + 6 * L + j], rho * live[k + 7 * L + j], rho * live[k + 8 * L + j]
        y0, y1, y2 = rho * live[k + 9 * L + j], rho * live[k + 10 * L + j], rho * live[k + 11 * L + j]
        now[k + j], now[k + L + j], now[k + 2 * L + j] = c00, c01, c02
        now[k + 3 * L + j], now[k + 4 * L + j], now[k + 5 * L + j] = c11, c12, c22
        now[k + 6 * L + j], now[k + 7 * L + j], now[k + 8 * L + j] = x0, x1, x2
        now[k + 9 * L + j], now[k + 10 * L + j], now[k + 11 * L + j] = y0, y1, y2
        e0, e1, e2 = c00 + c01 * p + c02 * o, c01 + c11 * p + c12 * o, c02 + c12 * p + c22 * o
        whole = t[VARIANCE * L + j] + noise * (n0 + n1)
        v = max(whole - e0 - e1 * p - e2 * o, whole * F(1e-4))
        w0 = t[ADJACENT * L + j] - noise * n1
        w1, w2 = t[FAST_GAIN * L + j] - a * e1, t[SLOW_GAIN * L + j] - b * e2
        dx, dy, inverse = x - x0 - x1 * p - x2 * o, y - y0 - y1 * p - y2 * o, ONE / v
        g0, g1, g2 = w0 * inverse, w1 * inverse, w2 * inverse
        live[k + j], live[k + L + j], live[k + 2 * L + j] = g0 * w0, g0 * w1, g0 * w2
        live[k + 3 * L + j], live[k + 4 * L + j] = a * a * c11 + g1 * w1, a * b * c12 + g1 * w2
        live[k + 5 * L + j] = b * b * c22 + g2 * w2
        live[k + 6 * L + j], live[k + 9 * L + j] = g0 * dx, g0 * dy
        live[k + 7 * L + j], live[k + 10 * L + j] = a * x1 + g1 * dx, a * y1 + g1 * dy
        live[k + 8 * L + j], live[k + 11 * L + j] = b * x2 + g2 * dx, b * y2 + g2 * dy
        square, determinant = (dx * dx + dy * dy) * inverse, v * v if two_axes else v
        live[SQUARES * L + j] = square + live[SQUARES * L + j] if axes else square
        live[DETERMINANT * L + j] = determinant * live[DETERMINANT * L + j] if axes else determinant


@inlined
def _stay(live: np.ndarray, now: np.ndarray, t: np.ndarray, keep: F) -> F:
    """The tape's DETERMINANT gets the reciprocal of its root, times `keep`."""
    total = F(0)
    for j in range(L):
        fall = _fall(F(0.125) * t[SHARPNESS * L + j] * live[SQUARES * L + j])
        square = fall * fall if fall > F(1e-5) else F(0)
        height = keep / np.sqrt(live[DETERMINANT * L + j])
        stayed = now[MASS * L + j] * height * (t[NARROW * L + j] * square * square + t[WIDE * L + j] * fall)
        now[FALL * L + j], now[DETERMINANT * L + j], now[SQUARES * L + j] = (
            fall,
            height,
            live[SQUARES * L + j],
        )
        now[STAYED * L + j] = live[STAYED * L + j] = stayed
        total += stayed
    return total


@inlined
def _merge(live: np.ndarray, following: np.ndarray, weight: np.ndarray, arriving: F, scale: F) -> None:
    for j in range(L):
        stayed = live[STAYED * L + j] * scale
        mass = stayed + arriving * weight[j]
        following[MASS * L + j] = mass
        following[RHO * L + j] = live[RHO * L + j] = stayed / mass if stayed > F(1e-5) * mass else F(0)


@inlined
def _merge_back(back: np.ndarray, following: np.ndarray, weight: np.ndarray, d_held: F, exact: F) -> F:
    """The gradient by what arrives; that by what stayed is left in STAYED."""
    total = F(0)
    for j in range(L):
        rho, d_mass = following[RHO * L + j], back[MASS * L + j] + d_held
        d_rho = exact * back[RHO * L + j] / following[MASS * L + j]
        back[STAYED * L + j] = d_mass + d_rho * (ONE - rho)
        total += (d_mass - d_rho * rho) * weight[j]
    return total


@inlined
def _stay_back(back: np.ndarray, now: np.ndarray, t: np.ndarray, d: np.ndarray, scale: F, redrawn: F) -> F:
    """The probability of staying. Leaves the gradients by SQUARES and by the logarithm of DETERMINANT."""
    total = F(0)
    for j in range(L):
        fall, d_stayed = now[FALL * L + j], back[STAYED * L + j] * scale + redrawn
        square = fall * fall if fall > F(1e-5) else F(0)
        narrow, wide = t[NARROW * L + j] * square * square, t[WIDE * L + j] * fall
        onward, stayed = d_stayed * now[DETERMINANT * L + j], d_stayed * now[STAYED * L + j]
        back[MASS * L + j] = onward * (narrow + wide) if abs(stayed) > F(1e-16) else F(0)
        matters = abs(stayed) > F(1e-9)
        pull = onward * now[MASS * L + j] if matters else F(0)
        d[NARROW * L + j] += pull * square * square
        d[WIDE * L + j] += pull * fall
        d_exponent = F(-0.125) * pull * (F(4) * narrow + wide)
        d[SHARPNESS * L + j] += d_exponent * now[SQUARES * L + j]
        back[SQUARES * L + j] = d_exponent * t[SHARPNESS * L + j]
        back[DETERMINANT * L + j] = F(-0.5) * stayed if matters else F(0)
        total += stayed
    return total


@inlined
def _filter_back(
    back: np.ndarray,
    now: np.ndarray,
    t: np.ndarray,
    d: np.ndarray,
    node: np.ndarray,
    d_node: np.ndarray,
    axes: int,
    x: F,
    y: F,
    n0: F,
    n1: F,
    a: F,
    p: F,
    two_axes: bool,
) -> None:
    """The adjoint of `_filter`. A capital letter is the gradient by the small one after the step."""
    k = (FILTER + axes * FILTER_ROWS) * L
    for j in range(L):
        rho, b, o, noise = now[RHO * L + j], t[SLOW_DECAY * L + j], t[SLOW_SUM * L + j], node[axes * L + j]
        r2 = rho * rho
        c00, c01, c02 = now[k + j], now[k + L + j], now[k + 2 * L + j]
        c11, c12, c22 = now[k + 3 * L + j], now[k + 4 * L + j], now[k + 5 * L + j]
        x0, x1, x2 = now[k + 6 * L + j], now[k + 7 * L + j], now[k + 8 * L + j]
        y0, y1, y2 = now[k + 9 * L + j], now[k + 10 * L + j], now[k + 11 * L + j]
        e0, e1, e2 = c00 + c01 * p + c02 * o, c01 + c11 * p + c12 * o, c02 + c12 * p + c22 * o
        whole = t[VARIANCE * L + j] + noise * (n0 + n1)
        inverse = ONE / max(whole - e0 - e1 * p - e2 * o, whole * F(1e-4))
        w0 = t[ADJACENT * L + j] - noise * n1
        w1, w2 = t[FAST_GAIN * L + j] - a * e1, t[SLOW_GAIN * L + j] - b * e2
        dx, dy = x - x0 - x1 * p - x2 * o, y - y0 - y1 * p - y2 * o

        C00, C01, C02 = back[k + j], back[k + L + j], back[k + 2 * L + j]
        C11, C12, C22 = back[k + 3 * L + j], back[k + 4 * L + j], back[k + 5 * L + j]
        X0, X1, X2 = back[k + 6 * L + j], back[k + 7 * L + j], back[k + 8 * L + j]
        Y0, Y1, Y2 = back[k + 9 * L + j], back[k + 10 * L + j], back[k + 11 * L + j]
        d_squares = back[SQUARES * L + j]
        d_w0 = (F(2) * C00 * w0 + C01 * w1 + C02 * w2 + X0 * dx + Y0 * dy) * inverse
        d_w1 = (F(2) * C11 * w1 + C01 * w0 + C12 * w2 + X1 * dx + Y1 * dy) * inverse
        d_w2 = (F(2) * C22 * w2 + C02 * w0 + C12 * w1 + X2 * dx + Y2 * dy) * inverse
        d_dx = (X0 * w0 + X1 * w1 + X2 * w2 + F(2) * d_squares * dx) * inverse
        d_dy = (Y0 * w0 + Y1 * w1 + Y2 * w2 + F(2) * d_squares * dy) * inverse
        # Every term over v is quadratic in w and r, so Euler's theorem gives their sum.
        over_v = F(0.5) * (d_w0 * w0 + d_w1 * w1 + d_w2 * w2 + d_dx * dx + d_dy * dy)
        d_v = (back[DETERMINANT * L + j] * (F(2) if two_axes else F(1)) - over_v) * inverse
        d_e1, d_e2 = -d_v * p - a * d_w1, -d_v * o - b * d_w2
        d[VARIANCE * L + j] += d_v
        d[ADJACENT * L + j] += d_w0
        d[FAST_GAIN * L + j] += d_w1
        d[SLOW_GAIN * L + j] += d_w2
        d[SLOW_DECAY * L + j] += C12 * a * c12 + F(2) * C22 * b * c22 + X2 * x2 + Y2 * y2 - d_w2 * e2
        d[SLOW_SUM * L + j] += d_e1 * c12 + d_e2 * c22 - d_v * (e2 + c02) - d_dx * x2 - d_dy * y2
        d_node[axes * L + j] += d_v * (n0 + n1) - d_w0 * n1

        C00, C01, C02 = -d_v, d_e1 - d_v * p, d_e2 - d_v * o
        C11, C12, C22 = C11 * a * a + d_e1 * p, C12 * a * b + d_e1 * o + d_e2 * p, C22 * b * b + d_e2 * o
        X0, X1, X2 = -d_dx, X1 * a - d_dx * p, X2 * b - d_dx * o
        Y0, Y1, Y2 = -d_dy, Y1 * a - d_dy * p, Y2 * b - d_dy * o
        by_covariance = C00 * c00 + C01 * c01 + C02 * c02 + C11 * c11 + C12 * c12 + C22 * c22
        by_mean = X0 * x0 + X1 * x1 + X2 * x2 + Y0 * y0 + Y1 * y1 + Y2 * y2
        d_rho = (F(2) * by_covariance + by_mean) / max(rho, F(1e-6))
        back[RHO * L + j] = d_rho + back[RHO * L + j] if axes else d_rho
        back[k + j], back[k + L + j], back[k + 2 * L + j] = r2 * C00, r2 * C01, r2 * C02
        back[k + 3 * L + j], back[k + 4 * L + j], back[k + 5 * L + j] = r2 * C11, r2 * C12, r2 * C22
        back[k + 6 * L + j], back[k + 7 * L + j], back[k + 8 * L + j] = rho * X0, rho * X1, rho * X2
        back[k + 9 * L + j], back[k + 10 * L + j], back[k + 11 * L + j] = rho * Y0, rho * Y1, rho * Y2
