"""Every case, by name."""

from suite import analyses, models, pictures, queries, training, upkeep

CASES = {
    case.name: case
    for module in (training, queries, models, analyses, pictures, upkeep)
    for case in module.CASES
}
