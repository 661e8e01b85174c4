"""Write a made-up grocery chain's sales: `python benchmarks/synthetic_shop.py chain.parquet`.

Products are rival brands of a kind, with a long tail. A basket follows one to three errands, each a
distribution over kinds. Households keep to their errands and brands, some products have a fixed companion,
and a part of the range is replaced as time passes.

For scale, fifty million rows in no order (this takes 6 GB), and the training that is timed on them:

    python benchmarks/synthetic_shop.py events.csv --rows 50000000 --shuffled
    x2vec train items chain events.csv --item product --basket basket --time time --user household
"""

import argparse

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

BRANDS = 20  # products of each kind


def shop(rows: int, products: int, skew: float, seed: int = 0) -> pa.Table:
    rng = np.random.default_rng(seed)
    kinds, errands = products // BRANDS, max(products // 200, 10)

    def zipf(choices: int, power: float, size: int | tuple[int, int]) -> np.ndarray:
        weights = np.arange(1, choices + 1) ** -power
        return rng.choice(choices, size, p=weights / weights.sum())

    sizes = np.minimum(rng.lognormal(1.7, 1.0, rows // 5).astype(int) + 1, 150)
    basket = np.repeat(np.arange(len(sizes)), sizes)[: int(rows / 1.1)]
    baskets, lines = basket[-1] + 1, len(basket)
    household = rng.integers(max(baskets // 60, 1), size=baskets)
    habits = zipf(errands, 0.6 * skew, (household.max() + 1, 12))
    trips = habits[household[:, None], rng.integers(12, size=(baskets, 3))]
    errand = trips[basket, rng.integers(1 + np.minimum(sizes[basket] // 5, 2))]
    kind = zipf(kinds, 0.5 * skew, (errands, 40))[errand, zipf(40, skew, lines)]
    kind = np.where(rng.random(lines) < 0.3, zipf(kinds, skew, lines), kind)  # staples and whims
    favourite = zipf(BRANDS, 1.2 * skew, 100_003)[(household[basket] * 7919 + kind * 104_729) % 100_003]
    brand = np.where(rng.random(lines) < 0.6, favourite, zipf(BRANDS, skew, lines))
    brand += (basket / baskets > rng.random(kinds)[kind] * 3) * 7  # a third of the kinds change leader once
    product = kind * BRANDS + brand % BRANDS
    paired = rng.random(lines) < 0.5 * (rng.random(kinds * BRANDS) < 0.2)[product]
    product = np.concatenate([product, rng.permutation(kinds * BRANDS)[product[paired]]])
    basket = np.concatenate([basket, basket[paired]])
    order = np.argsort(basket, kind="stable")
    basket, product = basket[order], product[order]
    time = np.datetime64("2024-01-01", "s") + (basket * (730 * 86_400 / baskets)).astype("timedelta64[s]")
    return pa.table({"basket": basket, "product": product, "household": household[basket], "time": time})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("output", help="a .parquet or .csv file")
    parser.add_argument("--rows", type=int, default=1_500_000)
    parser.add_argument("--products", type=int, default=68_000)
    parser.add_argument("--skew", type=float, default=1.0, help="lower it to sell more of the range")
    parser.add_argument("--shuffled", action="store_true", help="rows in random order, not basket by basket")
    arguments = parser.parse_args()
    table = shop(arguments.rows, arguments.products, arguments.skew)
    if arguments.shuffled:
        table = table.take(np.random.default_rng(0).permutation(len(table)))
    (pyarrow.csv.write_csv if arguments.output.endswith(".csv") else pq.write_table)(table, arguments.output)
