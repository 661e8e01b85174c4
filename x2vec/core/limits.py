"""Limits that several layers share. Input past one is refused before the memory is taken."""

MAX_DIM = 65_536
