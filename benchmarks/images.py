"""Eigenfaces, and prediction from components, against Pillow and scikit-learn.

python benchmarks/images.py [--faces orl_faces.npz] [--fashion /path/to/fashion-mnist]

The .npz holds `images` and `subject`. The folder holds Fashion-MNIST's four IDX files.
"""

import argparse
import gzip
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import report, run_ours, run_peer, timed
from PIL import Image
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

import x2vec

PEER = """
import gzip, sys, numpy, pathlib
from PIL import Image
from sklearn.decomposition import PCA
source = pathlib.Path(sys.argv[1])
if source.is_dir():
    pixels = numpy.stack([numpy.asarray(Image.open(path)).ravel() for path in sorted(source.glob("*/*"))])
else:
    pixels = numpy.frombuffer(gzip.decompress(source.read_bytes()), numpy.uint8, offset=16).reshape(-1, 784)
numpy.save(sys.argv[2], PCA(50).fit_transform(pixels.astype(numpy.float32)))
"""


def trained(scratch: Path, source: Path) -> tuple[float, float, x2vec.Space, np.ndarray]:
    """The seconds of each side's whole process, our space and the peer's vectors."""
    ours = run_ours(["train", "images", "images", source, "--force", "--store", scratch / "store"], 2)
    peer = run_peer([sys.executable, "-c", PEER, source, scratch / "peer.npy"])
    return ours.seconds, peer.seconds, x2vec.open(scratch / "store")["images"], np.load(scratch / "peer.npy")


def faces(scratch: Path, path: Path) -> None:
    data, folder = np.load(path), scratch / "faces"
    for number, (image, subject) in enumerate(zip(data["images"], data["subject"], strict=True)):
        (folder / str(subject)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / str(subject) / f"{number}.png")
    ours, peer, space, vectors = trained(scratch, folder)
    people = np.array([file.parent.name for file in sorted(folder.glob("*/*"))])
    nearest = NearestNeighbors(n_neighbors=1).fit(vectors).kneighbors()[1][:, 0]
    score = space.predict("folder", neighbours=1).score
    report(
        "faces, from a folder",
        ours,
        peer,
        identified=score,
        peer_identified=np.mean(people[nearest] == people),
    )


def fashion(scratch: Path, folder: Path) -> None:
    """Validation is part of our call. The peer is timed with it, on as many keys, and with k given."""
    known, truth = (
        np.frombuffer(
            gzip.decompress((folder / f"{part}-labels-idx1-ubyte.gz").read_bytes()), np.uint8, offset=8
        )
        for part in ("train", "t10k")
    )
    ours, peer, space, _ = trained(scratch, folder / "train-images-idx3-ubyte.gz")
    report("Fashion-MNIST, from the file", ours, peer)
    space.set_attributes({"key": space.keys, "class": known})
    new = space.embed(folder / "t10k-images-idx3-ubyte.gz").vectors
    store = x2vec.open(scratch / "store")
    seconds, found = timed(lambda: store["images"].predict("class", vectors=new), 2)
    facts = {"accuracy": np.mean(found.values == truth), "held_out": found.score}
    grid = {"n_neighbors": [1, 3, 5, 7, 10, 15, 20, 30, 50]}
    search = GridSearchCV(KNeighborsClassifier(), grid, cv=ShuffleSplit(1, test_size=5000, random_state=0))
    for job, model in ("k by validation", search), ("peer's k given", KNeighborsClassifier(7)):
        peer, guesses = timed(lambda m=model: m.fit(space.vectors, known).predict(new), 2)
        report(f"predict, {job}", seconds, peer, **facts, peer_accuracy=np.mean(guesses == truth))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faces", type=Path)
    parser.add_argument("--fashion", type=Path)
    arguments = parser.parse_args()
    for job, path in (faces, arguments.faces), (fashion, arguments.fashion):
        if path:
            with tempfile.TemporaryDirectory() as scratch:
                job(Path(scratch), path)


if __name__ == "__main__":
    main()
