"""On Fashion-MNIST: t-SNE beside openTSNE, its growth with size, and the autoencoder beside PCA.

python benchmarks/maps.py tsne|growth|autoencoder [FASHION_MNIST_FOLDER]
"""

import argparse
import gzip
import tempfile
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
from harness import X2VEC, report, run, timed
from suite import peers

import x2vec
from x2vec.analysis.maps.layout import neighbours_kept
from x2vec.embedding.features import autoencoder, pca
from x2vec.embedding.features.settings import AutoencoderSettings, PcaSettings


def images(folder: Path) -> np.ndarray:
    files = [folder / f"{part}-images-idx3-ubyte.gz" for part in ("train", "t10k")]
    pixels = [np.frombuffer(gzip.decompress(file.read_bytes()), np.uint8, offset=16) for file in files]
    return np.concatenate(pixels).reshape(-1, 784).astype(np.float32)


def imported(store: x2vec.Store, vectors: np.ndarray) -> x2vec.Space:
    keys = list(map(str, range(len(vectors))))
    return store.import_vectors(f"n{len(vectors)}", (keys, vectors), metric="euclidean")


def tsne(store: x2vec.Store, options: argparse.Namespace) -> None:
    """The Python call on a loaded space, storing included. Both sides run at their defaults."""
    vectors = pca.fit(images(options.folder), PcaSettings(dim=50)).vectors
    kept = partial(neighbours_kept, vectors, probes=10_000)
    tenth = imported(store, vectors[:7000])
    report("t-SNE, 7,000 x 50", timed(tenth.map, 2)[0])
    space = imported(store, vectors)
    seconds, made = timed(space.map)
    peer, facts = None, {"kept": kept(made.points)}
    if not options.no_peer:
        import_module("openTSNE")  # before the clock starts
        peer, points = timed(lambda: peers.tsne(vectors))
        facts["peer_kept"] = kept(points)
    report("t-SNE, 70,000 x 50", seconds, peer, **facts)
    report("placing 1,000 vectors", timed(lambda: made.place(vectors[:1000] * 1.05))[0])
    report("PCA map, 70,000 x 50", timed(lambda: space.map("pca"))[0])


def growth(store: x2vec.Store, options: argparse.Namespace) -> None:
    """The whole command, with its picture, on the components drawn again and again with noise."""
    vectors, random = pca.fit(images(options.folder), PcaSettings(dim=50)).vectors, np.random.default_rng(0)
    for count in (100_000, 1_000_000):
        noise = random.standard_normal((count, 50), np.float32) * (0.3 * vectors.std(axis=0))
        name = imported(store, np.resize(vectors, (count, 50)) + noise).name
        arguments = ["map", name, "--iterations", options.iterations, "--plot", store.path / f"{name}.png"]
        result = run([*X2VEC, *arguments, "--store", store.path])
        job = f"t-SNE, {count:,} x 50, {options.iterations} steps"
        report(job, result.seconds, peak_mb=round(result.peak_mb), **store[name].stored_map().report)


def autoencode(_: x2vec.Store, options: argparse.Namespace) -> None:
    """The share of the test images' variance that is lost, after learning from the training images."""
    pixels = images(options.folder)
    old, new = pixels[:60_000], pixels[60_000:]
    for dim, variational in ((2, False), (32, False), (32, True)):
        settings = AutoencoderSettings(dim=dim, variational=variational)
        seconds, made = timed(partial(autoencoder.fit, old, settings))
        models = (autoencoder, made.model), (pca, pca.fit(old, PcaSettings(dim=dim)).model)
        squares = [
            (method.reconstruct(model, method.embed(model, new)) - new) ** 2 for method, model in models
        ]
        ours, flat = (float(each.mean() / new.var(axis=0).mean()) for each in squares)
        report(f"{'variational ' * variational}autoencoder, dim {dim}", seconds, error=ours, pca_error=flat)


if __name__ == "__main__":
    jobs = {"tsne": tsne, "growth": growth, "autoencoder": autoencode}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--no-peer", action="store_true", help="Leave out openTSNE, which takes minutes.")
    parser.add_argument("--iterations", type=int, default=750, help="Steps of t-SNE, for growth.")
    parser.add_argument("--store", help="Keep the spaces and pictures here.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        jobs[given.job](x2vec.open(given.store or scratch), given)
