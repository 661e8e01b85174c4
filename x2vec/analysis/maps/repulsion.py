"""The repulsion that every point of a t-SNE map exerts, in time that grows linearly.

The sum of q = 1 / (1 + d²) over all points is a convolution, which an FFT gives on a grid (Linderman et al.
2019). Here the points reach the grid through B-splines, as in smooth particle-mesh Ewald (Essmann et al.
1995). The result is then differentiable, so one transform each way gives the normaliser and both forces.
"""

import math
from functools import lru_cache

import numpy as np
from scipy import fft

from x2vec.analysis.maps._tsne import gather, repel_exactly, spread_on_grid

_EXACT_UP_TO = 2500  # points; below it, all pairs cost less than the transforms
_MARGIN = 8  # cells around the points, in which the ringing from the edge dies away
_COARSEST = 0.5  # q is one unit wide, and a coarser grid would blur it
_FEW_CELLS, _MOST_CELLS = 128, 2048


class Repulsion:
    """The field of (n, 2) float32 `points`."""

    def __init__(self, points: np.ndarray, threads: int = 1) -> None:
        self._points, self._xs, self._ys = points, points[:, 0].copy(), points[:, 1].copy()
        self._grid: np.ndarray | None = None
        if len(points) <= _EXACT_UP_TO:
            return
        low = np.array([self._xs.min(), self._ys.min()], np.float64)
        extent = np.array([self._xs.max(), self._ys.max()]) - low
        finest = max(min(max(extent.max(), 4) / _FEW_CELLS, _COARSEST), extent.max() / _MOST_CELLS)
        # Spacings and sizes move in steps, so that the kernel's transform serves many iterations.
        self._spacing = 2.0 ** math.ceil(math.log2(finest))
        self._corner = low - _MARGIN * self._spacing
        rows, columns = (fft.next_fast_len(int(e / self._spacing) + 2 * _MARGIN + 1, True) for e in extent)
        charges = np.zeros((rows, columns), np.float32)
        spread_on_grid(points, self._corner, self._spacing, charges)
        # Doubling each side keeps the convolution from wrapping. An axis at a time skips the empty half.
        waves = fft.fft(fft.rfft(charges, 2 * columns, workers=threads), 2 * rows, axis=0, workers=threads)
        response, self._near = _response(rows, columns, self._spacing)
        waves *= response
        waves = fft.ifft(waves, axis=0, overwrite_x=True, workers=threads)[:rows]
        self._grid = np.ascontiguousarray(fft.irfft(waves, workers=threads)[:, :columns])

    def at(self, places: np.ndarray | None = None) -> np.ndarray:
        """(m, 3): for each place, the sum of q² (place - point) along x and y, and the sum of q.

        By default the places are the points, and none counts itself. On the grid it would otherwise feel
        its own charge, which holds it to the nodes and keeps the map from spreading.
        """
        is_own, places = places is None, self._points if places is None else places
        out = np.empty((len(places), 3), np.float32)
        if self._grid is None:
            repel_exactly(places, self._xs, self._ys, out)
            out[:, 2] -= is_own
        else:
            gather(places, self._corner, self._spacing, self._grid, self._near * is_own, out)
        return out


@lru_cache(2)
def _response(rows: int, columns: int, spacing: float) -> tuple[np.ndarray, np.ndarray]:
    """q without the blur that the splines add on the way in and out: its transform, and its first lags."""
    down, across = np.arange(rows + 1)[:, None], np.arange(columns + 1)
    response = fft.dctn(1 / (1 + (down * spacing) ** 2 + (across * spacing) ** 2), type=1)  # q is even
    response /= ((2 + np.cos(np.pi * down / rows)) * (2 + np.cos(np.pi * across / columns)) / 9) ** 2
    near = fft.idct(fft.idct(response, type=1)[:, :4], type=1, axis=0)[:4]
    return np.concatenate([response, response[-2:0:-1]]).astype(np.float32), near.astype(np.float32)
