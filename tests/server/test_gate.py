import re

import pytest
from fastapi import FastAPI
from fastapi.routing import iter_route_contexts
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


def every_route(app):
    """Each method and path that the application has, with the space `words` in the path."""
    while not isinstance(app, FastAPI):
        app = app._app
    found = {
        (method, re.sub(r"{.*?}", "words", route.path))
        for route in iter_route_contexts(app.routes)
        for method in route.methods
    }
    # One from each place where routes are added, so that a walk that misses some cannot pass.
    assert {"/openapi.json", "/metrics", "/spaces/words/add", "/spaces/words/scene"} <= {p for _, p in found}
    return sorted(found)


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


@pytest.mark.parametrize(
    ("options", "open_paths"),
    [({}, {"/healthz"}), ({"write": True}, {"/healthz"}), ({"host": "0.0.0.0"}, set())],
)
def test_every_route_needs_a_token_that_is_set(stocked, options, open_paths):
    with in_process(stocked, token="open-sesame", **options) as client:
        client.get(
            SIMILAR, headers=TOKEN
        ).raise_for_status()  # a loaded space is answered ahead of the router
        for wrong in None, "Bearer ", "Bearer open", "Basic open-sesame", "open-sesame":
            for method, path in every_route(client.app):
                headers = {"Accept": "text/html"} | ({"Authorization": wrong} if wrong else {})
                answer = client.request(method, path, params={"key": "king"}, headers=headers)
                assert answer.status_code == (200 if path in open_paths else 401), (method, path)
        assert client.get("/job", headers=TOKEN).json() is None


def test_without_a_token_no_route_answers_a_proxy(stocked):
    with in_process(stocked) as client:
        client.get(SIMILAR).raise_for_status()
        for method, path in every_route(client.app):
            answer = client.request(method, path, params={"key": "king"}, headers={"Via": "1.1 proxy"})
            assert answer.status_code == (200 if path == "/healthz" else 403), (method, path)
        assert client.get("/job").json() is None


@pytest.mark.parametrize(
    "header",
    [
        "Forwarded",
        "X-Forwarded-For",
        "X-Forwarded-Proto",
        "X-Real-IP",
        "Via",
        "CF-Connecting-IP",
        "X-Original-URI",
    ],
)
def test_a_proxy_needs_a_server_with_a_token(client, stocked, header):
    assert client.get(SIMILAR, headers={header: "127.0.0.1"}).status_code == 200
    with in_process(stocked) as tokenless:
        refused = tokenless.get(SIMILAR, headers={header: "127.0.0.1"})
    assert refused.status_code == 403
    assert header.lower() in refused.json()["error"]
    assert "Set X2VEC_TOKEN" in refused.json()["error"]


def test_openapi_says_whether_a_token_is_needed(client, stocked):
    def security(client):
        return client.get("/openapi.json").json()["paths"]["/spaces"]["get"].get("security")

    with in_process(stocked) as tokenless:
        assert (security(client), security(tokenless)) == ([{"HTTPBearer": []}], None)


def test_a_history_needs_a_server_with_a_token(client, stocked):
    route, body = "/spaces/shop/recommend", {"user": "cust1x"}
    assert client.post(route, json=body).json() == stocked["shop"].recommend(**body).to_dict()
    with in_process(stocked) as tokenless:
        assert tokenless.post(route, json=body, headers={"Authorization": "Bearer "}).status_code == 403
        assert tokenless.get(route, params=body).status_code == 403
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
        (["--allow-host", "vectors.example"], "--allow-host needs a token. Set X2VEC_TOKEN"),
        (["--allow-origin", "*"], "scheme"),
    ],
)
def test_unsafe_settings_do_not_start(cli, monkeypatch, options, words):
    monkeypatch.delenv("X2VEC_TOKEN", raising=False)
    monkeypatch.setattr("x2vec.server.run.serve", lambda *_: pytest.fail("It started."))
    result = cli("serve", *options)
    assert (result.status, words in result.err) == (2, True)
