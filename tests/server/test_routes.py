import json
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import x2vec
from x2vec.server.settings import MAX_BATCH, MAX_BODY, MAX_HEAD, MAX_K


def ok(response):
    assert response.status_code == 200, response.text
    return response.json()


@pytest.mark.parametrize(
    ("route", "options", "command"),
    [
        ("words/similar", {"key": "w9"}, ["w9"]),
        ("words/similar", {"key": "a/b c&d=é", "k": 3}, ["a/b c&d=é", "-k", 3]),
        ("words/similar", {"keys": ["w9", "w10"], "minus": ["w11"]}, ["w9", "w10", "--minus", "w11"]),
        ("words/similar", {"key": "w9", "where": "team = 'blue'"}, ["w9", "--where", "team = 'blue'"]),
        (
            "words/similar",
            {"key": "w9", "threshold": 0.9, "exact": True},
            ["w9", "--threshold", 0.9, "--exact"],
        ),
        ("words/analogy", {"a": "man", "b": "king", "c": "woman"}, ["man", "king", "woman"]),
        (
            "words/analogy",
            {"a": "w7", "b": "w8", "c": "w9", "rule": "mul"},
            ["w7", "w8", "w9", "--rule", "mul"],
        ),
        ("words/similarity", {"first": "man", "second": "king"}, ["man", "king"]),
        ("shop/find", {"text": "paint NO"}, ["paint NO"]),
        ("shop/similar", {"key": "Tea no. 1"}, ["tea1"]),
        (
            "shop/recommend",
            {"keys": ["tea1", "cake"], "exclude": ["tea2"]},
            ["tea1", "cake", "--exclude", "tea2"],
        ),
        ("words/similar", {"text": "King, queen and cat"}, ["--text", "King, queen and cat"]),
        ("tagged/similar", {"text": "tea1 tea2", "k": 3}, ["--text", "tea1 tea2", "-k", 3]),
        ("tagged/recommend", {"text": "tea1 tea2"}, ["--text", "tea1 tea2"]),
        ("tagged/recommend", {"key": "4", "exclude": "tea"}, ["4", "--exclude", "tea"]),
        ("shop/recommend", {"key": "tea1", "explain": True}, ["tea1", "--explain"]),
        ("shop/recommend", {"key": "tea1", "where": "stock > 8"}, ["tea1", "--where", "stock > 8"]),
    ],
)
def test_get_post_and_the_cli_agree(client, cli, stocked, route, options, command):
    expected = cli(*reversed(route.split("/")), *command, "--store", stocked.path, "--format", "json").json
    assert expected.get("hits", True)
    assert ok(client.get(f"/spaces/{route}", params=options)) == expected
    assert ok(client.post(f"/spaces/{route}", json=options)) == expected


def test_requests_that_share_a_search_get_their_own_answers(client, stocked):
    words = stocked["words"]
    asked = [(key, 3 + place % 2) for place, key in enumerate(words.keys[:150])]
    with ThreadPoolExecutor(12) as pool:
        answers = pool.map(
            lambda q: ok(client.get("/spaces/words/similar", params={"key": q[0], "k": q[1]})), asked
        )
        assert list(answers) == [words.similar(*question).to_dict() for question in asked]


def test_spaces_and_info(client, stocked):
    assert ok(client.get("/spaces")) == stocked.spaces()
    info = ok(client.get("/spaces/shop"))
    assert (info["keys"], info["abilities"], info["settings"]["attributes"]) == (
        36,
        ["recommend"],
        "catalogue.csv",
    )
    assert "cust77x" not in json.dumps(info)
    abilities = [ok(client.get(f"/spaces/{name}"))["abilities"] for name in ("words", "tagged", "rows")]
    assert abilities == [["embed", "text"], ["recommend", "embed", "text"], ["embed"]]


def test_vectors_attributes_and_bulk(client, stocked):
    words, keys = stocked["words"], ["w9", "king"]
    vectors = ok(client.get("/spaces/words/vectors", params={"key": keys}))["vectors"]
    assert np.array_equal(np.float32(vectors), words[keys])
    assert (
        ok(client.post("/spaces/words/attributes", json={"keys": keys}))["rows"]
        == words.attributes(keys).to_pylist()
    )
    assert ok(client.post("/spaces/words/similar", json={"vector": vectors[1]}))["hits"][0]["key"] == "king"
    for body, queries in ({"keys": keys}, keys), ({"vectors": vectors}, words[keys]):
        answer, expected = (
            ok(client.post("/spaces/words/similar_many", json=body | {"k": 4})),
            words.similar_many(queries, 4),
        )
        assert (answer["keys"], answer["scores"]) == (expected.keys.tolist(), expected.scores.tolist())


def test_embed_gives_pythons_vectors_and_notices(client, stocked):
    rows = [{"x": 1.5, "y": 0, "kind": "a"}, {"x": 0, "y": -1, "kind": "never seen"}]
    answer = ok(client.post("/spaces/rows/embed", json={"rows": rows}))
    assert answer["vectors"] == stocked["rows"].embed(rows).vectors.tolist()
    assert "kind" in answer["notices"][0]


@pytest.mark.parametrize("name", ["words", "tagged"])
def test_texts_are_embedded_and_never_opened(client, stocked, tmp_path, name):
    (path := tmp_path / "new.txt").write_text("king tea1")
    answer = ok(client.post(f"/spaces/{name}/embed", json={"texts": ["king tea1"]}))
    assert answer["vectors"] == stocked[name].embed(path).vectors.tolist()
    assert np.any(answer["vectors"])
    assert not np.any(ok(client.post(f"/spaces/{name}/embed", json={"texts": [str(path)]}))["vectors"])
    assert client.post(f"/spaces/{name}/similar", json={"text": str(path)}).status_code == 404


def test_no_request_names_a_file(client, tmp_path):
    (path := tmp_path / "new.csv").write_text("x,y,kind\n1,2,a\n")
    for body in (
        {"rows": str(path)},
        {"rows": [str(path)]},
        {"rows": []},
        {"rows": [[str(path)]]},
        {"sources": str(path)},
    ):
        assert client.post("/spaces/rows/embed", json=body).status_code == 422
    answer = client.get("/spaces/words/similar", params={"key": "w9", "where": f"key IN (FROM '{path}')"})
    assert answer.status_code == 400


@pytest.mark.parametrize(
    ("options", "status"),
    [({"key": "kng"}, 404), ({"key": "w9", "k": 0}, 400), ({"key": "w9", "where": "rnk > 1"}, 400)],
)
def test_errors_are_pythons(client, stocked, options, status):
    with pytest.raises(x2vec.X2VecError) as raised:
        stocked["words"].similar(options["key"], options.get("k"), where=options.get("where"))
    answer, suggestions = client.get("/spaces/words/similar", params=options), ["king"] * (status == 404)
    assert answer.status_code == status
    assert answer.json() == {
        "error": str(raised.value),
        "suggestions": suggestions,
        "space": "words",
        "version": 1,
    }


@pytest.mark.parametrize(
    ("route", "body", "status", "words"),
    [
        ("word/similar", {"key": "w9"}, 404, 'Did you mean "words"?'),
        ("words/similar", {"key": "w9", "k": MAX_K + 1}, 422, "1000"),
        ("words/similar", {"key": "w9", "kk": 1}, 422, 'no option "kk"'),
        ("words/similar_many", {"keys": ["w9"], "scheduler": "local"}, 422, 'no option "scheduler"'),
        ("words/similar", {"key": "w9", "keys": ["w8"]}, 422, "not both"),
        ("words/similar", {"key": "\ud800"}, 422, "key cannot be"),
        ("words/similar", {"vector": [1, 2]}, 422, "has 2 numbers"),
        ("words/similar", {"vector": [float("nan")] * 16}, 422, "finite"),
        ("words/similar", {"key": "w9", "where": "NOT " * 99 + "rank > 1"}, 400, "nested"),
        ("words/similar", {}, 400, "at least one key"),
        ("words/similar", {"key": "w9", "text": "king"}, 400, "one of the three"),
        ("shop/similar", {"text": "tea"}, 400, "words, documents"),
        ("words/embed", {"rows": [[1, 2]]}, 400, "Give texts"),
        ("rows/embed", {}, 400, "one of the two"),
        ("rows/embed", {"rows": [[1], [1, 2]]}, 422, "differ in length"),
        ("rows/embed", {"rows": [[1, "a"]]}, 422, "valid number"),
        ("words/similar", ["w9"], 422, "JSON object"),
        ("words/similar_many", {}, 400, "one of the two"),
        ("words/similar_many", {"keys": ["w9"] * (MAX_BATCH + 1)}, 422, "limit of 1,000"),
        ("words/similar_many", {"keys": ["w9"] * 101, "k": 1000}, 400, "limit of 100,000"),
        ("words/recommend", {"key": "w9"}, 400, "items"),
        ("rows/embed", {"rows": [{f"{row}.{n}": 1 for n in range(3)} for row in range(1000)]}, 400, "cells"),
        ("words/map", {"method": "umap"}, 400, "tsne"),
        ("words/nothing", {}, 404, "Not Found"),
    ],
)
def test_bad_requests_say_why_and_name_no_path(client, stocked, route, body, status, words):
    answer = client.post(f"/spaces/{route}", content=json.dumps(body))
    assert (answer.status_code, words in answer.json()["error"]) == (status, True), answer.text
    assert str(stocked.path.parent) not in answer.text


def test_a_body_past_the_limit_is_refused_however_it_is_sent(client):
    for content in b" " * (MAX_BODY + 1), iter([b" " * MAX_BODY, b" "]):
        assert client.post("/spaces/words/similar", content=content).status_code == 413


def test_a_head_without_end_is_cut_off(server):
    address = "127.0.0.1", server.client.base_url.port
    for head in b"GET /healthz HTTP/1.1\r\nLong: ".ljust(MAX_HEAD + 1, b"a"), b"not HTTP\r\n\r\n":
        with socket.create_connection(address, timeout=30) as connection:
            connection.sendall(head)
            assert (
                "too long" in json.loads(connection.makefile("rb").read().partition(b"\r\n\r\n")[2])["error"]
            )


def test_a_threshold_cannot_pass_the_limit_on_k(client):
    answer = ok(client.get("/spaces/words/similar", params={"key": "w9", "threshold": -1}))
    assert (len(answer["hits"]), len(answer["notices"])) == (MAX_K, 1)


def test_health_metrics_and_openapi(client):
    assert ok(client.get("/healthz")) == {"status": "ok"}

    def counted():
        series = 'x2vec_request_seconds_count{route="/spaces/{name}/similar",status="200"} '
        return float(client.get("/metrics").text.partition(series)[2].partition("\n")[0] or 0)

    before = counted()
    for options in {}, {"exact": True}:
        ok(client.get("/spaces/words/similar", params={"key": "w9"} | options))
    assert counted() == before + 2
    assert 'x2vec_space_keys{space="words"} 1200' in client.get("/metrics").text
    assert set(ok(client.get("/openapi.json"))["paths"]["/spaces/{name}/similar"]) == {"get", "post"}
    assert "/openapi.json" in client.get("/docs").json()["error"]


def test_an_answer_with_no_body_is_sent(client):
    assert client.head("/openapi.json", timeout=3).status_code == 200
