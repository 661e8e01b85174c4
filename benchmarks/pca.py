"""PCA of Fashion-MNIST to 50 dimensions, against pandas and scikit-learn: from a CSV, and in memory.

python benchmarks/pca.py /path/to/fashion-mnist     (the folder of *-images-idx3-ubyte.gz files)
"""

import argparse
import gzip
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from harness import report, run, run_ours, run_peer, timed

DIM = 50
REPEATS = 3

PEER = f"""
import sys, numpy, pandas
from sklearn.decomposition import PCA
pixels = pandas.read_csv(sys.argv[1], engine=sys.argv[2]).to_numpy(numpy.float32)
model = PCA({DIM})
numpy.save(sys.argv[1] + ".npy", model.fit_transform(pixels))
print(model.explained_variance_ratio_.sum())
"""


def read_pixels(folder: Path) -> np.ndarray:
    files = sorted(folder.glob("*-images-idx3-ubyte.gz"))
    if not files:
        sys.exit(f"{folder} has no *-images-idx3-ubyte.gz files.")
    images = [np.frombuffer(gzip.decompress(file.read_bytes()), np.uint8, offset=16) for file in files]
    return np.concatenate(images).reshape(-1, 784)


def fit_in_memory(pixels: np.ndarray, side: str) -> None:
    """Print the seconds that one side takes from the matrix to the vectors, and the variance explained."""
    features = pixels.astype(np.float32)
    if side == "ours":
        from x2vec.embedding.features import pca
        from x2vec.embedding.features.settings import PcaSettings

        seconds, result = timed(lambda: pca.fit(features, PcaSettings(dim=DIM)), REPEATS)
        print(seconds, result.report["explained_variance"])
    else:
        from sklearn.decomposition import PCA

        model = PCA(DIM)
        print(timed(lambda: model.fit_transform(features), REPEATS)[0], model.explained_variance_ratio_.sum())


def compare_fits(folder: Path) -> None:
    command = [sys.executable, __file__, folder, "--fit"]
    ours, explained = map(float, run([*command, "ours"]).output.split())
    peers = (run_peer([*command, "peer"], [core]).output.split() for core in ("", "Haswell"))
    peer, peer_explained = min(tuple(map(float, output)) for output in peers)
    report("PCA in memory", ours, peer, explained=explained, peer_explained=peer_explained)


def compare_processes(pixels: np.ndarray) -> None:
    """Our side also stores all 784 columns as attributes, and builds and tunes an index."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "pixels.csv")
        pa.csv.write_csv(pa.table({f"pixel{n}": column for n, column in enumerate(pixels.T)}), path)
        options = ["--dim", DIM, "--no-standardize", "--format", "json"]
        ours = run_ours(["train", "table", "pixels", path, *options], REPEATS)
        peer = min(run_peer([sys.executable, "-c", PEER, path, engine]) for engine in ("c", "pyarrow"))
    report(
        "PCA from a CSV to saved vectors",
        ours.seconds,
        peer.seconds,
        explained=json.loads(ours.output)["report"]["explained_variance"],
        peer_explained=float(peer.output),
        peak_mb=round(ours.peak_mb),
        peer_peak_mb=round(peer.peak_mb),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--fit", choices=["ours", "peer"], help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    pixels = read_pixels(arguments.folder)
    if arguments.fit:
        fit_in_memory(pixels, arguments.fit)
    else:
        compare_fits(arguments.folder)
        compare_processes(pixels)


if __name__ == "__main__":
    main()
