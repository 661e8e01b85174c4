"""Over HTTP too, what was stored is neither changed nor leaked, and what is served has been verified."""

import numpy as np

import x2vec
from tests.space.worlds import ALL, files_holding, imported, items


def test_added_text_stays_text_and_a_customer_can_be_erased(store, serving):
    items(store, ALL).set_attributes({"sku": ["k0"], "size": ["small"]})
    with serving(store, "--write", token="t") as (_, _, client):
        new = {"keys": ["new"], "vectors": [[1, 2, 3, 4]], "attributes": [{"size": "500 ml"}]}
        client.post("/spaces/s/add", json=new).raise_for_status()
        assert client.get("/spaces/s/attributes?key=new").json()["rows"][0]["size"] == "500 ml"
        assert client.get("/spaces/s/recommend?user=regular-1").json()["notices"] == []
        assert client.post("/spaces/s/forget", json={"users": []}).status_code == 422
        assert client.post("/spaces/s/forget", json={"users": ["regular-1"]}).json()["version"] == 4
        assert "no history" in client.get("/spaces/s/recommend?user=regular-1").json()["notices"][0]
    assert files_holding(store.path, "regular-1") == []


def test_a_server_verifies_what_it_loads_and_follows_backups(store, serving, eventually, tmp_path):
    space, copy = imported(store, ALL), x2vec.open(tmp_path / "copy")
    store.backup(copy.path)
    (lookup,) = copy.path.glob("spaces/s/parts/lookup-*")
    damaged = lookup.read_bytes().replace(space["k3"].tobytes(), bytes(16))
    lookup.unlink()
    lookup.write_bytes(damaged)
    with serving(copy) as (_, _, client):

        def serves_the_source():
            answer = client.get("/spaces/s/vectors?key=k3").raise_for_status().json()
            return answer["version"] == space.version and np.array_equal(
                np.float32(answer["vectors"]), space[["k3"]]
            )

        assert serves_the_source()
        for dim in 2, 3:
            space = imported(store, ALL, dim=dim)
            store.compact(keep=1)
            store.backup(copy.path)
            eventually(serves_the_source)
