"""The options of random walks on graphs. Light: `--help` loads this module."""

from pydantic import Field

from x2vec.embedding.settings import Dim, LearningRate, MethodSettings, Window


class DeepWalkSettings(MethodSettings):
    dim: Dim = 128
    walks: int = Field(10, ge=1, le=100_000, description="Walks that start from each node.")
    walk_length: int = Field(80, ge=2, le=100_000, description="Nodes in a walk.")
    window: Window = 10
    negative: int = Field(5, ge=1, le=1000, description="Noise keys that each example is set against.")
    epochs: int | None = Field(
        None, ge=1, description="Passes over the walks. Default: more for small graphs."
    )
    subsample: float = Field(
        1e-3, ge=0, le=1, description="Thin out nodes that take more than this share of steps; 0 keeps all."
    )
    learning_rate: LearningRate = 0.025


class Node2VecSettings(DeepWalkSettings):
    p: float = Field(1.0, ge=1e-6, le=1e6, description="A step straight back is 1/p times as likely.")
    q: float = Field(
        1.0,
        ge=1e-6,
        le=1e6,
        description="A step away from the last node's neighbours is 1/q times as likely.",
    )
