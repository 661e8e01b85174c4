"""The cases of `everything.py`, their inputs and peers, and how they are measured."""
