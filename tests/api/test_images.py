import gzip
import mmap
import shutil

import numpy as np
import pytest
from PIL import Image, ImageOps
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

from x2vec import image_svd, segment_image
from x2vec.core.errors import DataError, UsageError
from x2vec.data.images.read import read_images
from x2vec.data.images.settings import ImageSettings

PEOPLE, EACH, SHAPE = 5, 8, (12, 10)


@pytest.fixture(scope="module")
def faces():
    """Each person is a pattern of their own, under noise."""
    random = np.random.default_rng(0)
    patterns = random.uniform(40, 215, (PEOPLE, *SHAPE)).repeat(EACH, axis=0)
    return (patterns + random.normal(0, 8, patterns.shape)).round().clip(0, 255).astype(np.uint8)


@pytest.fixture
def folder(tmp_path, faces):
    for number, face in enumerate(faces):
        path = tmp_path / "faces" / f"person{number // EACH}" / f"{number % EACH}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(face).save(path)
    (tmp_path / "faces" / "README.txt").write_text("No image.")
    return tmp_path / "faces"


def read(sources, **options):
    return read_images(sources, ImageSettings.parse(options))


def test_a_folder_gives_scikit_learns_components_and_tells_people_apart(store, folder, faces):
    space = store.train_images("faces", folder, dim=4)
    np.testing.assert_allclose(space.vectors, PCA(4).fit_transform(faces.reshape(40, -1) * 1.0), atol=0.01)
    assert space.keys[9] == "person1/1.png"
    assert "README.txt" in space.info()["notices"][0]
    assert {hit.key[:7] for hit in space.similar("person1/1.png", 7)} == {"person1"}
    assert space.predict("folder").score == 1
    shuffled = np.random.default_rng(0).permutation(np.arange(40) // EACH)
    assert store.train_images("control", {"x": faces, "person": shuffled}).predict("person").score < 0.45


def test_every_container_gives_the_same_pixels(tmp_path, folder, faces):
    np.save(tmp_path / "a.npy", faces)
    np.savez_compressed(tmp_path / "b.npz", pixels=faces, who=np.arange(40), other=np.arange(3))
    header = np.array([0x803, *faces.shape], ">u4").tobytes()
    (tmp_path / "c-idx3-ubyte.gz").write_bytes(gzip.compress(header + faces.tobytes()))
    archive = shutil.make_archive(tmp_path / "d", "zip", folder)
    files = [tmp_path / name for name in ("a.npy", "b.npz", "c-idx3-ubyte.gz")]
    arrays = [faces, list(faces), faces[:, None], np.stack([faces] * 3, 3), map(Image.fromarray, faces)]
    for source in *files, *arrays, archive, f"{folder}/*/*.png", iter(sorted(folder.glob("*/*"))):
        np.testing.assert_array_equal(read(source).pixels[..., 0], faces)
    np.testing.assert_array_equal(read(faces.reshape(40, -1), size="10x12").pixels[..., 0], faces)
    assert read(files[1]).attributes.column_names == ["who"]
    assert read(archive).keys == read(folder).keys


def test_an_image_is_the_same_however_it_was_saved(store, tmp_path, faces):
    space, face = store.train_images("faces", faces, dim=4), Image.fromarray(faces[0])
    new = tmp_path / "new"
    new.mkdir()
    for name in "a.BMP", "b.tif", "c.pgm", "d.gif":
        face.save(new / name)
    for mode in "RGB", "RGBA", "LA", "P", "CMYK":
        face.convert(mode).save(new / f"{mode}.tiff")
    Image.fromarray(faces[0].astype(np.uint16) * 257).save(new / "deep.png")
    Image.merge("LA", [Image.new("L", face.size), ImageOps.invert(face)]).save(new / "ink.png")
    exif = Image.Exif()
    exif[0x0112] = 6
    face.transpose(Image.Transpose.ROTATE_90).save(new / "phone.png", exif=exif)
    for source in new, faces[0], faces[0] / 255, faces[:1] * 1.0, [faces[0].ravel().tolist()], face:
        found = space.embed(source).vectors
        np.testing.assert_allclose(found, np.broadcast_to(space["0"], found.shape), atol=0.01)
    assert space.similar(space.embed([face.resize((50, 70))]).vectors[0], 1)[0].key in map(str, range(EACH))
    unit = store.train_images("unit", faces / 255, dim=4)
    np.testing.assert_allclose(unit.embed(new / "a.BMP").vectors[0], unit["0"], atol=1e-4)


def test_sizes_and_colours_are_brought_together(folder):
    Image.new("RGB", (30, 30), "red").save(folder / "red.jpg")
    assert read(folder).pixels.shape == (41, *SHAPE, 3)
    assert read(folder, grey=True, size="5x6").pixels.shape == (41, 6, 5, 1)
    assert read(np.zeros((2, 400, 1600), np.uint8)).pixels.shape == (2, 64, 256, 1)


def test_bad_images_are_named(store, tmp_path, folder, faces):
    whole = (folder / "person0" / "0.png").read_bytes()
    for content, message in (whole[:70], "Cannot read the image .*bad.png"), (b"text", "bad.png is no image"):
        (folder / "bad.png").write_bytes(content)
        with pytest.raises(DataError, match=message):
            store.train_images("faces", folder)
    np.save(tmp_path / "objects.npy", np.array([{}, {}]))
    for source, message in [
        (tmp_path / "objects.npy", "never loaded"),
        (faces.reshape(40, -1), "`size`"),
        (faces * np.nan, "not finite"),
        (faces[:1], "one image"),
        ({"train": faces, "test": faces}, "`array`"),
    ]:
        with pytest.raises(DataError, match=message):
            store.train_images("faces", source)
    assert "faces" not in store


def test_reconstruction_has_the_error_and_compression_that_it_states(store, faces):
    space = store.train_images("faces", faces, dim=4)
    for dim in 4, 2:
        found = space.reconstruct(dim=dim)
        errors = np.sqrt(np.square(found.values - faces).mean(axis=(1, 2)))
        np.testing.assert_allclose(found.errors, errors, rtol=1e-4)
        np.testing.assert_allclose(space.reconstruct(sources=faces, dim=dim).errors, errors, rtol=1e-4)
        assert found.compression == 120 / dim
        assert (7 < found.error < 8) == (dim == 4)  # five patterns need four components; the rest is noise
    assert space.reconstruct().summary()["compression_with_model"] == 40 * 120 / (40 * 4 + 5 * 120)
    assert space.reconstruct(vectors=space["3"]).error is None
    with pytest.raises(UsageError, match="no way back"):
        store.train_images("curved", faces, method="kernel-pca", dim=2).reconstruct()


def test_table_rows_are_rebuilt_in_their_own_units_and_a_curve_needs_the_autoencoder(store):
    angle = np.random.default_rng(0).uniform(0, 4, 400)
    rows = {"x": 100 + 10 * np.cos(angle), "error": np.sin(angle), "side": np.where(angle < 2, "near", "far")}
    whole = store.train_table("whole", rows).reconstruct(["7", "3"])
    np.testing.assert_allclose(whole.values["x"], rows["x"][[7, 3]], rtol=1e-6)
    assert whole.values["side"].to_pylist() == list(rows["side"][[7, 3]])
    assert whole.to_arrow().column_names == ["key", "x2vec_error", "x", "error", "side"]
    flat, bent = (
        store.train_table(method, rows, method=method, dim=1, ignore="side", **more).reconstruct().error
        for method, more in (("pca", {}), ("autoencoder", {"epochs": 40}))
    )
    assert bent < flat / 3


def test_an_image_unlike_the_training_is_an_outlier_though_it_projects_among_them(store, faces):
    space = store.train_images("faces", faces[::2], dim=4)
    noise = np.random.default_rng(1).normal(0, 100, SHAPE).ravel()
    components = space._loaded.version.model["components"]
    strange = faces[0] + (noise - components @ noise @ components).reshape(SHAPE)
    for method in "neighbours", "reconstruction":
        space.outliers(method)
        assert space.score_outliers(strange).flagged.all()
        assert space.score_outliers(faces[1::2]).flagged.mean() <= 0.25


def test_commands_write_pictures_and_never_overwrite_an_original(cli, store, folder, tmp_path, faces):
    assert cli("train", "images", "faces", folder, "--dim", 39).status == 0
    assert cli("image", "components", "faces", "-k", 2, "--plot", tmp_path / "a.png").status == 0
    arguments = "--images", tmp_path / "out", "--plot", tmp_path / "b.svg", "--format", "json"
    assert cli("reconstruct", "faces", "--from", folder / "person1", *arguments).json["error"] < 0.01
    np.testing.assert_array_equal(Image.open(tmp_path / "out" / "2.png"), faces[EACH + 2])
    assert "residual" in (tmp_path / "b.svg").read_text()
    assert "exists already" in cli("reconstruct", "faces", "--dim", 1, "--images", folder).err
    first = folder / "person0" / "0.png"
    assert "the image itself" in cli("image", "svd", first, "--rank", 1, "--save", first).err
    np.testing.assert_array_equal(Image.open(first), faces[0])
    space = store["faces"].add("/../../up", np.zeros(39))
    (written,) = space.reconstruct("/../../up").save_images(tmp_path / "out")
    assert written.resolve().is_relative_to(tmp_path / "out")


def test_an_image_of_low_rank_is_found_at_that_rank_and_no_lower():
    random = np.random.default_rng(0)
    image = random.random((20, 3)) @ random.random((3, 30)) / 3
    assert image_svd(image, 3).summary()["relative_error"] < 1e-6
    found, values = image_svd(image, 2), np.linalg.svd(image, compute_uv=False)
    np.testing.assert_allclose(found.singular_values[0], values[:2], rtol=1e-5)
    assert np.linalg.norm(found.residual) == pytest.approx(values[2], rel=1e-4)
    assert found.summary()["compression"] == 600 / (2 * 51)


def test_segmentation_finds_planted_discs(cli, tmp_path):
    random, (down, across) = np.random.default_rng(0), np.indices((90, 110))
    truth = (np.hypot(down - 30, across - 30) < 18) + 2 * (np.hypot(down - 60, across - 75) < 22)
    noise = random.normal(60, 10, truth.shape)
    Image.fromarray((noise + 65 * truth).astype(np.uint8)).save(tmp_path / "discs.png")
    for pixels in 10_000, 2500:
        found = segment_image(tmp_path / "discs.png", k=3, pixels=pixels)
        assert adjusted_rand_score(truth.ravel(), found.labels.ravel()) > 0.95
    assert adjusted_rand_score(truth.ravel(), segment_image(noise, k=3, pixels=900).labels.ravel()) < 0.3
    arguments = "-k", 3, "--pixels", 2500, "--save", tmp_path / "out.png", "--format", "json"
    rows = cli("image", "segment", tmp_path / "discs.png", *arguments).json
    assert [row["pixels"] for row in rows] == np.bincount(found.labels.ravel()).tolist()
    assert len(np.unique(Image.open(tmp_path / "out.png"))) == 3


def test_levels_do_not_depend_on_the_type_of_an_array(store):
    levels = np.random.default_rng(0).integers(256, size=(20, 6, 6), dtype=np.uint8)
    space = store.train_images("mixed", levels, dim=4)
    np.testing.assert_allclose(
        space.embed([levels[0], levels[1] / 255]).vectors, space.vectors[:2], atol=0.01
    )
    for trained in np.uint8, bool, float:
        space = store.train_images("masks", (levels > 127).astype(trained), dim=4)
        for new in np.uint8, bool, float:
            np.testing.assert_allclose(
                space.embed((levels > 127).astype(new)).vectors, space.vectors, atol=1e-4
            )


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_tiffs_with_no_stated_range_share_one_scale(store, tmp_path, dtype):
    (folder := tmp_path / "scans").mkdir()
    scans = np.random.default_rng(0).integers(4, size=(5, 6, 6)) * np.arange(1, 6)[:, None, None]
    for number, scan in enumerate(scans):
        Image.fromarray(scan.astype(dtype)).save(folder / f"{number}.tif")
    space = store.train_images("scans", folder)
    np.testing.assert_allclose(space.reconstruct().values, scans, atol=1e-3)
    np.testing.assert_allclose(space.embed(folder / "0.tif").vectors[0], space["0.tif"], atol=1e-3)


@pytest.mark.parametrize("name", ["faces", "bytes.npy", "floats.npz"])
def test_images_beyond_the_memory_lie_on_disk(folder, faces, name, monkeypatch):
    np.save(folder.with_name("bytes.npy"), faces)
    np.savez_compressed(folder.with_name("floats.npz"), np.asfortranarray(faces, float))
    monkeypatch.setattr("x2vec.data.images.pixels._BLOCK", 700)
    monkeypatch.setattr("x2vec.compute.spill.IN_MEMORY", 1000)
    holder = found = read(folder.with_name(name)).pixels
    np.testing.assert_array_equal(found[..., 0], faces)
    while isinstance(holder, np.ndarray):
        holder = holder.base
    assert isinstance(getattr(holder, "obj", holder), mmap.mmap)
