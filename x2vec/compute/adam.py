"""The optimiser of the autoencoder and of the re-ranker."""

import numpy as np


class Adam:
    """Kingma and Ba 2015. It changes `parameters` in place, and overwrites each gradient."""

    def __init__(self, parameters: np.ndarray) -> None:
        self._parameters, self._steps = parameters, 0
        self._mean, self._square, self._scratch = (np.zeros_like(parameters) for _ in range(3))

    def step(self, gradient: np.ndarray, rate: float) -> None:
        self._steps += 1
        gradient += 1e-10  # or an idle unit's averages would decay into subnormal numbers, which are slow
        self._mean *= 0.9
        self._mean += gradient
        self._square *= 0.99
        self._square += np.square(gradient, out=self._scratch)
        np.divide(self._mean, np.sqrt(self._square, out=self._scratch), out=self._scratch)
        # The sums above lack their factors 0.1 and 0.01, whose effects on the ratio cancel.
        self._scratch *= rate * (1 - 0.99**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        self._parameters -= self._scratch
