"""A small multilayer perceptron in NumPy, with its gradients."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np


def size_of(widths: Sequence[int]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(widths))


def _layers(flat: np.ndarray, widths: Sequence[int]) -> list[np.ndarray]:
    """Views of shape (inputs + 1, outputs), whose last row is the bias."""
    ends = [size_of(widths[: depth + 1]) for depth in range(len(widths))]
    return [flat[a:b].reshape(-1, width) for (a, b), width in zip(pairwise(ends), widths[1:], strict=True)]


class Network:
    """Rectified linear layers and a last linear one, over a flat array of parameters that it does not own."""

    def __init__(self, parameters: np.ndarray, widths: Sequence[int]) -> None:
        self.layers, self._widths = _layers(parameters, widths), widths
        self._inputs: list[np.ndarray] = []

    def initialise(self, random: np.random.Generator, input_variance: float) -> None:
        """Hidden units get unit variance, given the inputs' total. The output starts at zero."""
        for layer in self.layers[:-1]:
            layer[:-1] = random.normal(0, input_variance**-0.5, layer[:-1].shape)
            input_variance = layer.shape[1] / 2
        self.layers[0][-1] = random.normal(0, 0.5, self._widths[1])

    def __call__(self, values: np.ndarray) -> np.ndarray:
        self._inputs = []
        for layer in self.layers:
            self._inputs.append(values)
            values = values @ layer[:-1]
            values += layer[-1]
            if layer is not self.layers[-1]:
                np.maximum(values, 0, out=values)
        return values

    def backward(self, slope: np.ndarray, gradient: np.ndarray, to_input: bool) -> np.ndarray:
        """From the loss's slope at the last call's output, fill `gradient`; return that at its input."""
        outs = _layers(gradient, self._widths)
        for depth in reversed(range(len(self.layers))):
            inputs = self._inputs[depth]
            np.matmul(inputs.T, slope, out=outs[depth][:-1])
            slope.sum(axis=0, out=outs[depth][-1])
            if depth or to_input:
                slope = slope @ self.layers[depth][:-1].T
            if depth:
                slope *= inputs > 0
        return slope
