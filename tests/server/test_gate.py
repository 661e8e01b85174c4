import pytest
from starlette.testclient import TestClient

from x2vec.server.app import create_app
from x2vec.server.jobs import Jobs
from x2vec.server.settings import ServeSettings

TOKEN = {"Authorization": "Bearer open-sesame"}
SIMILAR = "/spaces/words/similar?key=king"


def in_process(store, **options):
    """No socket is opened, whatever the host."""
    settings = ServeSettings.parse(options)
    return TestClient(create_app(store, settings, Jobs(store.path, settings.write)), "http://localhost")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "Vectors.example"}, 200),
        ({"Host": "other.example"}, 421),
        ({"Host": "localhost.other.example"}, 421),
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "localhost:8000", "Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "https://other.example"}, 403),
    ],
)
def test_host_and_origin(client, headers, status):
    answer = client.get(SIMILAR, headers=headers)
    assert answer.status_code == status
    assert "access-control-allow-origin" not in answer.headers


def test_a_named_origin_may_call(client):
    origin = {"Origin": "https://shop.example"}
    asking = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization,content-type",
    }
    for answer in client.get(SIMILAR, headers=origin), client.options(SIMILAR, headers=origin | asking):
        assert (answer.status_code, answer.headers["access-control-allow-origin"]) == (200, origin["Origin"])


def test_a_history_needs_the_token(client, stocked):
    route, body = "/spaces/shop/recommend", {"user": "cust1x"}
    for headers in {}, {"Authorization": "Bearer open"}:
        assert client.post(route, json=body, headers=headers).status_code == 401
        assert client.get(route, params=body, headers=headers).status_code == 401
    assert client.post(route, json=body, headers=TOKEN).json() == stocked["shop"].recommend(**body).to_dict()
    with in_process(stocked) as tokenless:
        assert tokenless.post(route, json=body, headers={"Authorization": "Bearer "}).status_code == 403
    for route in "", "/scene", "/map", "/attributes?key=tea1", "/recommend?key=tea1&explain=true":
        assert "cust1x" not in client.get(f"/spaces/shop{route}").raise_for_status().text


def test_read_only_even_with_the_token(client):
    for route in "add", "remove":
        assert (
            client.post(f"/spaces/words/{route}", json={"keys": ["king"]}, headers=TOKEN).status_code == 403
        )


def test_beyond_loopback_everything_needs_the_token(stocked):
    with in_process(stocked, host="0.0.0.0", token="open-sesame") as client:
        for route in "/", "/healthz", "/metrics", "/openapi.json", "/spaces", "/job", SIMILAR:
            assert client.get(route, headers=TOKEN).status_code == 200
            refused = client.get(route)
            assert (refused.status_code, refused.headers["www-authenticate"]) == (401, "Bearer")
        page = client.get("/", headers={"Accept": "text/html"})
        assert (page.status_code, 'id="token"' in page.text) == (401, True)
        assert client.get(SIMILAR, headers=TOKEN | {"Host": "other.example"}).status_code == 421


def test_writing(store):
    store.import_vectors("few", (["a", "b"], [[1, 0], [0, 1]]))
    new = {"keys": ["c"], "vectors": [[1, 0.1]], "labels": ["See"], "attributes": [{"price": 3}]}
    with in_process(store, write=True, token="open-sesame") as client:
        for route, body in ("add", new), ("remove", {"key": "a"}), ("map", {}), ("cluster", {}):
            assert client.post(f"/spaces/few/{route}", json=body).status_code == 401
        client.headers.update(TOKEN)
        assert client.post("/spaces/few/add", json=new).json() == {
            "space": "few",
            "version": 2,
            "keys": 3,
            "notices": [],
        }
        assert client.get("/spaces/few/similar?key=a&where=price=3").json()["hits"][0]["label"] == "See"
        for wrong in {"vectors": [[1]]}, {"keys": []}, {"attributes": "prices.csv"}, {"vectors": "new.npy"}:
            assert client.post("/spaces/few/add", json=new | wrong).status_code in (400, 422)
        assert client.post("/spaces/few/remove", json={"keys": ["a", "z"]}).status_code == 404
        assert client.post("/spaces/few/remove", json={"keys": ["a"]}).json()["version"] == 3
        assert client.get("/spaces/few/similar?key=a").status_code == 404
    assert store["few"].keys == ["b", "c"]


def test_a_damaged_store_does_not_say_where_it_lies(store, caplog):
    store.import_vectors("few", (["a", "b"], [[1, 0], [0, 1]]))
    next(store.path.glob("spaces/few/versions/*.json")).write_text("{")
    with in_process(store) as client:
        answer = client.get("/spaces/few")
    assert (answer.status_code, str(store.path) in answer.text, str(store.path) in caplog.text) == (
        503,
        False,
        True,
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--write"], "X2VEC_TOKEN"),
        (["--host", "0.0.0.0"], "X2VEC_TOKEN"),
        (["--allow-origin", "*"], "scheme"),
    ],
)
def test_unsafe_settings_do_not_start(cli, monkeypatch, options, words):
    monkeypatch.delenv("X2VEC_TOKEN", raising=False)
    monkeypatch.setattr("x2vec.server.run.serve", lambda *_: pytest.fail("It started."))
    result = cli("serve", *options)
    assert (result.status, words in result.err) == (2, True)
