import json
import random
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

import x2vec
from x2vec.cli.main import run

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def store(tmp_path):
    return x2vec.open(tmp_path / "store")


@pytest.fixture
def cli(store, capfd, monkeypatch):
    """Runs a command line in this process, on the `store` fixture."""
    monkeypatch.setenv("X2VEC_STORE", str(store.path))

    def call(*arguments):
        capfd.readouterr()
        status = run([str(argument) for argument in arguments])
        return Result(status, *capfd.readouterr())

    return call


@pytest.fixture(scope="session")
def scheduler():
    """A client of a real Dask cluster: two worker processes of one thread each, on loopback."""
    from distributed import Client

    from x2vec.compute._dask import local_cluster

    with local_cluster(2) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="session")
def topic_lines():
    """Lines that each keep to one of six topics; the word `t3w7` is the eighth of topic 3."""
    draw = random.Random(0)
    return [" ".join(f"t{line % 6}w{draw.randrange(12)}" for _ in range(8)) for line in range(1500)]
