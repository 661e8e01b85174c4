"""Vectors from another tool. They are often of words, so they answer as words do."""

from x2vec.kinds.text.kind import WordVectorKind


class Imported(WordVectorKind):
    abilities = ("embed", "text", "evaluate")
