"""With x2vec 0.1.0, this writes the folder `store` of format-1-packed.tar.xz."""

import numpy as np

import x2vec
from x2vec.storage import packing

packing._LEAST_ROWS = 10  # or it would take 30,000 rows
x2vec.open("store").train_table(
    "pixels", (np.arange(67 * 40).reshape(40, 67) ** 2 % 256).astype(np.uint8), dim=3
)
