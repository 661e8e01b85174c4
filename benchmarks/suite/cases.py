"""Every case, by name."""

from suite import analyses, queries, training, upkeep

CASES = {case.name: case for module in (training, queries, analyses, upkeep) for case in module.CASES}
