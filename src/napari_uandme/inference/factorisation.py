"""The Gaussian likelihood of segments under many models at once, in constant time per step and model."""

import numpy as np
from numba import njit

from napari_uandme.compiled import kernel
from napari_uandme.inference.covariance import HORIZON, TERMS

L = LANES = 32  # models advanced together; a constant, so that the compiler can use vector instructions
COLUMNS = 2 + 3 * TERMS  # of `step_terms`
ROWS = 27  # of the recursion's state


@kernel(fastmath=True, error_model="numpy")
def factorise(
    terms: np.ndarray,
    gap_row: np.ndarray,
    gap: np.ndarray,
    data: np.ndarray,
    used: np.ndarray,
    bounds: np.ndarray,
) -> np.ndarray:
    """(2, segments, models): the log determinant along one axis, and the quadratic form summed over two.

    `terms` is (models / LANES, distinct gaps, COLUMNS * LANES). Each row of `data` is a step along two axes,
    then the error variances of its start and end. Segment i is rows bounds[i]:bounds[i + 1].
    """
    out = np.zeros((2, len(bounds) - 1, len(terms) * L))
    state, product = np.zeros(ROWS * L, np.float32), np.ones(L)
    for segment in range(len(bounds) - 1):
        for block in range(len(terms)):
            log_determinant = out[0, segment, block * L : block * L + L]
            quadratic = out[1, segment, block * L : block * L + L]
            elapsed, pending = float(HORIZON), 0
            for i in range(bounds[segment], bounds[segment + 1]):
                elapsed += gap[i]
                if elapsed > HORIZON:
                    state[:] = 0
                    elapsed = gap[i]
                weight = np.float32(used[i])
                _advance(
                    state, terms[block, gap_row[i]], data[i, 0], data[i, 1], data[i, 2], data[i, 3], weight
                )
                if used[i]:
                    pending += 1
                    for j in range(L):
                        product[j] *= state[25 * L + j]
                        quadratic[j] += state[26 * L + j]
                if pending == 16 or i == bounds[segment + 1] - 1:
                    for j in range(L):
                        log_determinant[j] += np.log(product[j])
                        product[j] = 1
                    pending = 0
    return out


@njit(inline="always", fastmath=True, error_model="numpy")
def _advance(
    s: np.ndarray, t: np.ndarray, x: float, y: float, start_noise: float, end_noise: float, weight: np.float32
) -> None:
    """One step of the LDL factorisation of a quasi-separable matrix. A step of weight 0 is passed over.

    Rows of `s`: 0-14, the triangle of what the past explains of the four exponentials and of the adjacent-step
    term; 15-24, those five terms' predictions along each axis; 25 and 26, this step's innovation variance and
    its share of the quadratic form.
    """
    for j in range(L):
        a0, a1, a2, a3 = t[2 * L + j], t[3 * L + j], t[4 * L + j], t[5 * L + j]
        p0, p1, p2, p3 = t[6 * L + j], t[7 * L + j], t[8 * L + j], t[9 * L + j]
        s00, s01, s02, s03, s11 = s[j], s[L + j], s[2 * L + j], s[3 * L + j], s[4 * L + j]
        s12, s13, s22, s23, s33 = s[5 * L + j], s[6 * L + j], s[7 * L + j], s[8 * L + j], s[9 * L + j]
        n0, n1, n2, n3 = s[10 * L + j], s[11 * L + j], s[12 * L + j], s[13 * L + j]
        e0 = s00 * p0 + s01 * p1 + s02 * p2 + s03 * p3 + n0
        e1 = s01 * p0 + s11 * p1 + s12 * p2 + s13 * p3 + n1
        e2 = s02 * p0 + s12 * p1 + s22 * p2 + s23 * p3 + n2
        e3 = s03 * p0 + s13 * p1 + s23 * p2 + s33 * p3 + n3
        explained = (e0 + n0) * p0 + (e1 + n1) * p1 + (e2 + n2) * p2 + (e3 + n3) * p3 + s[14 * L + j]
        total = t[j] + start_noise + end_noise
        variance = max(total - explained, total * np.float32(1e-5))
        gain, b = weight / variance, t[L + j] - end_noise
        w0, w1 = t[10 * L + j] - a0 * e0, t[11 * L + j] - a1 * e1
        w2, w3 = t[12 * L + j] - a2 * e2, t[13 * L + j] - a3 * e3
        g0, g1, g2, g3 = w0 * gain, w1 * gain, w2 * gain, w3 * gain
        s[j], s[L + j] = a0 * a0 * s00 + g0 * w0, a0 * a1 * s01 + g0 * w1
        s[2 * L + j], s[3 * L + j] = a0 * a2 * s02 + g0 * w2, a0 * a3 * s03 + g0 * w3
        s[4 * L + j], s[5 * L + j] = a1 * a1 * s11 + g1 * w1, a1 * a2 * s12 + g1 * w2
        s[6 * L + j], s[7 * L + j] = a1 * a3 * s13 + g1 * w3, a2 * a2 * s22 + g2 * w2
        s[8 * L + j], s[9 * L + j] = a2 * a3 * s23 + g2 * w3, a3 * a3 * s33 + g3 * w3
        s[10 * L + j], s[11 * L + j], s[12 * L + j], s[13 * L + j] = g0 * b, g1 * b, g2 * b, g3 * b
        s[14 * L + j] = b * b * gain
        x0, x1, x2, x3 = s[15 * L + j], s[16 * L + j], s[17 * L + j], s[18 * L + j]
        y0, y1, y2, y3 = s[19 * L + j], s[20 * L + j], s[21 * L + j], s[22 * L + j]
        dx = x - x0 * p0 - x1 * p1 - x2 * p2 - x3 * p3 - s[23 * L + j]
        dy = y - y0 * p0 - y1 * p1 - y2 * p2 - y3 * p3 - s[24 * L + j]
        s[15 * L + j], s[16 * L + j] = a0 * x0 + g0 * dx, a1 * x1 + g1 * dx
        s[17 * L + j], s[18 * L + j] = a2 * x2 + g2 * dx, a3 * x3 + g3 * dx
        s[19 * L + j], s[20 * L + j] = a0 * y0 + g0 * dy, a1 * y1 + g1 * dy
        s[21 * L + j], s[22 * L + j] = a2 * y2 + g2 * dy, a3 * y3 + g3 * dy
        s[23 * L + j], s[24 * L + j] = b * gain * dx, b * gain * dy
        s[25 * L + j], s[26 * L + j] = variance, (dx * dx + dy * dy) * gain
