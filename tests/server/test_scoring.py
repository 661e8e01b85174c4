import numpy as np
from PIL import Image


def test_new_rows_are_scored_as_in_python_and_no_text_is_a_path(store, serving, tmp_path):
    random = np.random.default_rng(0)
    x, y = random.normal(size=(2, 200))
    rows = store.train_table(
        "rows", {"x": x, "y": y, "side": np.where(x > 0, "right", "left")}, ignore="side"
    )
    pictures = store.train_images("pictures", random.integers(256, size=(20, 3, 2), dtype=np.uint8))
    wave = store.train_series("wave", {"x": np.sin(np.arange(200))}, window=4)
    store.import_vectors("bare", rows.vectors, "euclidean")
    store.import_vectors("words", ([f"w{row}" for row in range(200)], rows.vectors)).outliers()
    for space in rows, pictures, wave:
        space.outliers()
    new = [{"x": -1, "y": 0}, {"x": 30, "y": 0}]
    files = [str(tmp_path / "private.csv"), str(tmp_path / "private.png")]
    (tmp_path / "private.csv").write_text("x,y\n1,2\n")
    Image.new("L", (2, 3)).save(files[1])

    with serving(store) as server:

        def post(route, **body):
            return server.client.post(f"/spaces/{route}", json=body)

        scored = post("rows/outliers", rows=new).json()
        assert scored == rows.score_outliers(new).to_dict()
        assert [row["outlier"] for row in scored["rows"]] == [False, True]
        assert post("rows/outliers", vectors=[[0, 0], [0, 30]]).json()["flagged"] == 1
        assert post("pictures/outliers", rows=[[100] * 6]).json()["scored"] == 1
        assert post("wave/outliers", rows=[{"x": 9}] * 5).json()["flagged"] == 2
        predicted = post("rows/predict", column="side", rows=new).json()
        assert predicted == rows.predict("side", new).to_dict()
        assert [row["prediction"] for row in predicted["rows"]] == ["left", "right"]
        assert "no known word" in post("words/outliers", texts=["w1", "cat"]).json()["notices"][1]
        assert post("bare/outliers", vectors=[[0, 0]]).status_code == 404
        for name, path in ("rows", files[0]), ("pictures", files[1]), ("wave", files[0]):
            for value in path, [path], [[path]], [{"x": path}]:
                for field in "rows", "vectors", "texts":
                    assert post(f"{name}/outliers", **{field: value}).status_code in (400, 422)
                assert post(f"{name}/embed", rows=value).status_code in (400, 422)
