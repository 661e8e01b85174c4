"""Random numbers inside kernels: a 64-bit linear congruential generator whose state is a plain value."""

import numpy as np

from x2vec.compute.jit import inline


@inline
def seeded(seed: int) -> np.uint64:
    """A first state. Neighbouring seeds give unrelated streams (the SplitMix64 finaliser)."""
    z = np.uint64(seed) + np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inline
def advance(state: np.uint64) -> np.uint64:
    """The next state (Knuth's MMIX constants). Only its high bits are random enough to use."""
    return state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)


@inline
def below(state: np.uint64, bound: int) -> np.int64:
    """A uniform integer in [0, bound) from a state, for a bound of at most 2**32."""
    return np.int64(((state >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))
