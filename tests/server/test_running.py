import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from pkgutil import resolve_name

import httpx2
import numpy as np
import pytest
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient

from x2vec.analysis.base import analysis_named
from x2vec.registry import ANALYSES
from x2vec.server.app import create_app
from x2vec.server.jobs import Jobs
from x2vec.server.settings import ServeSettings


def publish(store, seed, name="live"):
    return store.import_vectors(name, np.random.default_rng(seed).normal(size=(60, 8)))


def finished(client, eventually):
    return eventually(lambda: (job := client.get("/job").json())["state"] != "running" and job)


def test_workers_follow_versions_share_a_job_and_count_together(store, serving, eventually):
    versions, answers, stop = {1: publish(store, 0)}, [], threading.Event()
    with serving(store, "--workers", "2") as (process, _, client), ThreadPoolExecutor() as pool:
        client.headers["Connection"] = "close"  # so that either worker may answer

        def ask():
            while not stop.is_set():
                answers.append(client.get("/spaces/live/similar?key=7").raise_for_status().json())

        asking = pool.submit(ask)
        try:
            for seed in range(1, 8):
                eventually(lambda: asking.done() or (answers and answers[-1]["version"] == max(versions)))
                versions[seed + 1] = publish(store, seed)
        finally:
            stop.set()
        asking.result()
        assert all(answer == versions[answer["version"]].similar("7").to_dict() for answer in answers)
        assert f'similar",status="200"}} {len(answers)}.0' in client.get("/metrics").text

        assert client.post("/spaces/live/cluster", json={"k": 4}).status_code == 202
        assert {client.post("/spaces/live/map", json={}).status_code for _ in range(4)} == {409}
        assert finished(client, eventually)["state"] == "done"
        for _ in range(6):
            clusters = client.get("/spaces/live/clusters").json()
            assert (set(clusters["assignments"]), clusters["stored"]) == ({0, 1, 2, 3}, False)
        assert store["live"].version == max(versions)

        store.drop("live")
        eventually(lambda: client.get("/spaces/live/similar?key=7").status_code == 404)
        again = publish(store, 99).similar("7").to_dict()
        eventually(lambda: client.get("/spaces/live/similar?key=7").json() == again)
        eventually(lambda: client.get("/spaces/live/clusters").status_code == 404)
        process.terminate()
        assert process.wait(30) == 0


def test_with_write_a_job_is_stored_and_sigterm_drains(store, serving, eventually):
    publish(store, 0)
    with serving(store, "--write", token="t") as (process, url, client):
        client.post("/spaces/live/map", json={}).raise_for_status()
        assert client.post("/job/cancel").json()["state"] == "cancelled"
        client.post("/spaces/live/cluster", json={"k": 61}).raise_for_status()
        assert "60 keys" in finished(client, eventually)["error"]
        client.post("/spaces/live/map", json={"method": "pca"}).raise_for_status()
        assert finished(client, eventually)["state"] == "done"
        page = eventually(
            lambda: (
                (got := client.get("/spaces/live/map?where=map_x>0&offset=2&limit=5").json()).get("stored")
                and got
            )
        )
        points = store["live"].stored_map().points
        rows = np.flatnonzero(points[:, 0] > 0)
        assert (page["total"], page["keys"]) == (len(rows), [str(row) for row in rows[2:7]])
        assert np.array_equal(np.float32(page["points"]), points[rows[2:7]])

        address, body = ("127.0.0.1", httpx2.URL(url).port), b'{"key": "7"}'
        with socket.create_connection(address) as slow:
            head = b"POST /spaces/live/similar HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
            slow.sendall(head + b"Authorization: Bearer t\r\nContent-Length: %d\r\n\r\n" % len(body))
            assert b"100 Continue" in slow.recv(1000)
            process.terminate()

            def refuses():
                with socket.socket() as probe:
                    return probe.connect_ex(address)

            eventually(refuses)
            slow.sendall(body)
            assert b'"hits":[{"key"' in slow.makefile("rb").read()
        assert process.wait(30) == 0


def test_a_busy_port_is_one_line(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("serve", "--port", taken.getsockname()[1])
    assert (result.status, "Try another --host or --port" in result.err) == (1, True)


@pytest.mark.parametrize(
    ("owner", "method", "route", "body"),
    [
        ("x2vec.Snapshot", "similar_many", "words/similar_many", {"keys": ["w9"]}),
        ("x2vec.server.served.Served", "__init__", "rows/similar", {"key": "1"}),
        ("x2vec.space.loaded.Loaded", "unknown", "words/similar", {"key": "kng"}),
        ("x2vec.storage.version.Version", "matching", "words/similar", {"key": "w9", "where": "rank > 5"}),
    ],
)
def test_a_slow_request_does_not_hold_up_quick_ones(stocked, monkeypatch, owner, method, route, body):
    owner = resolve_name(owner)
    entered, release, waits, original = threading.Event(), threading.Event(), [], getattr(owner, method)

    def stalled(*arguments, **options):
        entered.set()
        waits.append(release.wait(5))
        return original(*arguments, **options)

    app = create_app(stocked, ServeSettings(), Jobs(stocked.path, False))
    with TestClient(app, "http://localhost") as client, ThreadPoolExecutor() as pool:
        client.get("/spaces/words/similar?key=w9").raise_for_status()
        monkeypatch.setattr(owner, method, stalled)
        slow = pool.submit(client.post, f"/spaces/{route}", json=body)
        assert entered.wait(30)
        for quick in "similar?key=w9", "vectors?key=w9":
            client.get(f"/spaces/words/{quick}").raise_for_status()
        release.set()
        assert slow.result().status_code in (200, 404)
    assert all(waits)


@pytest.mark.parametrize(
    ("route", "query"),
    [
        ("words/similar", {"key": "king", "k": 3}),
        ("words/similar", {"key": "king", "minus": "man"}),
        ("words/analogy", {"a": "man", "b": "king", "c": "woman"}),
        ("words/similarity", {"first": "man", "second": "king"}),
        ("words/vectors", {"key": "king"}),
        ("shop/recommend", {"key": "tea1"}),
    ],
)
def test_the_shortcut_answers_plain_questions_as_the_routes_do(stocked, route, query):
    app = create_app(stocked, ServeSettings(), Jobs(stocked.path, False))
    shortcut = app._app._app
    with TestClient(app, "http://localhost") as client:
        by_route = client.get(f"/spaces/{route}", params=query).raise_for_status()  # this loads the space
        shortcut._app = PlainTextResponse("passed on", 500)
        assert client.get(f"/spaces/{route}", params=query).content == by_route.content
        assert client.post(f"/spaces/{route}", json=query).content == by_route.content
        assert client.get(f"/spaces/{route}", params=query | {"k": 1000}).text == "passed on"


def test_a_job_takes_every_option_that_python_does_apart_from_files(store, eventually):
    publish(store, 0)
    with TestClient(
        create_app(store, ServeSettings(), jobs := Jobs(store.path, False)), "http://localhost"
    ) as client:
        document = client.get("/openapi.json").json()
        for name in ANALYSES:
            body = document["paths"][f"/spaces/{{name}}/analyses/{name}"]["post"]["requestBody"]
            schema = body["content"]["application/json"]["schema"]["$ref"].split("/")[-1]
            options = analysis_named(name).methods.options()
            expected = {"method", *(option for option in options if Path not in options[option].types)}
            assert set(document["components"]["schemas"][schema]["properties"]) == expected

        options = {"method": "agglomerative", "linkage": "single", "k": 5}
        client.post("/spaces/live/cluster", json=options).raise_for_status()
        assert finished(client, eventually)["result"]["settings"]["linkage"] == "single"
        expected = store["live"].cluster(**options).assignments.tolist()
        assert client.get("/spaces/live/clusters").json()["assignments"] == expected
        assert (
            'Did you mean "k"' in client.post("/spaces/live/cluster", json={"n_clusters": 2}).json()["error"]
        )
        refusal = client.post("/spaces/live/map", json={"method": "pca", "perplexity": 5}).json()["error"]
        assert "does not use `perplexity`" in refusal
        jobs.cancel()


def test_a_prediction_for_a_few_keys_or_none_can_be_read(store, eventually):
    sides = {"some": [None, None, *"ab" * 29], "all": list("ab" * 30)}
    store.import_vectors("live", np.random.default_rng(0).normal(size=(60, 8)), attributes=sides)
    jobs = Jobs(store.path, False)
    with TestClient(create_app(store, ServeSettings(), jobs), "http://localhost") as client:
        for column, count in ("some", 2), ("all", 0):
            client.post("/spaces/live/analyses/predict", json={"column": column}).raise_for_status()
            finished(client, eventually)
            rows = client.get("/spaces/live/analyses/predict").json()["rows"]
            assert sum(row[f"predicted_{column}"] is not None for row in rows) == count
        jobs.cancel()
