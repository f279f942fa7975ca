"""A mask as its runs along each row. A large film has millions of pixels, and only thousands of runs."""

from typing import NamedTuple

import numpy as np


class Runs(NamedTuple):
    """Run `n` is `mask[rows[n], starts[n] : stops[n]] = labels[n]`. They are in reading order."""

    shape: tuple[int, int]
    rows: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    labels: np.ndarray

    @classmethod
    def of(cls, mask: np.ndarray) -> "Runs":
        """Return the runs of a uint8 mask."""
        framed = np.zeros((mask.shape[0], mask.shape[1] + 2), np.uint8)
        framed[:, 1:-1] = mask
        rows, edges = np.divmod(np.flatnonzero(framed[:, 1:] != framed[:, :-1]), mask.shape[1] + 1)
        labels = framed[rows, edges + 1]
        first = np.flatnonzero(labels)  # each row ends in 0, so the next edge is on the same row
        return cls((mask.shape[0], mask.shape[1]), rows[first], edges[first], edges[first + 1], labels[first])

    def flat_edges(self) -> np.ndarray:
        """Return each run's start and stop, as (N, 2) places in the flattened mask."""
        return np.column_stack([self.starts, self.stops]) + self.shape[1] * self.rows[:, None]

    def pixels(self) -> np.ndarray:
        (height, width), edges = self.shape, self.flat_edges()
        values = np.zeros(edges.size + 1, np.uint8)
        values[1::2] = self.labels
        return np.repeat(values, np.diff(edges.ravel(), prepend=0, append=height * width)).reshape(self.shape)

    def sampled(self, size: int) -> np.ndarray:
        """Return the labels at the centres of a `size` × `size` grid."""
        rows, columns = ((2 * np.arange(size) + 1) * side // (2 * size) for side in self.shape)
        starts, stops = np.searchsorted(columns, [self.starts, self.stops])
        return Runs((self.shape[0], size), self.rows, starts, stops, self.labels).pixels()[rows]

    def area(self, label: int) -> int:
        return int((self.stops - self.starts)[self.labels == label].sum())

    def box(self) -> tuple[int, ...]:
        """Return top, left, bottom and right as a slice takes them, or nothing for an empty mask."""
        filled = self.stops > self.starts
        if not filled.any():
            return ()
        rows, left, right = self.rows[filled], self.starts[filled].min(), self.stops[filled].max()
        return int(rows[0]), int(left), int(rows[-1]) + 1, int(right)
