import multiprocessing
import time

import numpy as np

from x2vec.server import jobs


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_one_process_runs_jobs_on_each_new_version_until_it_is_idle(store, monkeypatch):
    space = store.import_vectors("v", np.random.default_rng(0).normal(size=(50, 4)))
    runner, others = jobs.Jobs(store.path, write=True), set(multiprocessing.active_children())

    def run():
        runner.start("v", "map", "pca", {})
        wait_until(lambda: runner.status()["state"] != "running")
        assert runner.status()["state"] == "done"

    run()
    (process,) = set(multiprocessing.active_children()) - others
    space.add(["new"], np.ones((1, 4)))
    monkeypatch.setattr(jobs, "_IDLE_SECONDS", 0.5)
    run()
    assert set(multiprocessing.active_children()) - others <= {process}
    assert space.refresh().attributes(["new"])["map_x"][0].is_valid
    wait_until(lambda: not process.is_alive())
