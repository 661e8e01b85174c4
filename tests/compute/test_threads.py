import threading

import pytest

from x2vec.compute import spill
from x2vec.compute.threads import default_threads, in_threads, thread_count
from x2vec.core import progress


def test_workers_have_their_callers_limits_and_reporter():
    def work(item):
        progress.notice(f"about {item}")
        return spill.budget(), thread_count()

    with spill.working_within("10MB"), default_threads(3), progress.recorded_notices() as notices:
        expected = spill.budget(), 3
        assert list(in_threads(work, range(4), 2)) == [expected] * 4
    assert expected[0] < 11e6 < spill.budget()
    assert sorted(notices) == [f"about {item}" for item in range(4)]


def test_an_error_waits_for_running_items_and_starts_no_more():
    running, finished = threading.Event(), []

    def work(item):
        if item == 0:
            running.wait()
            raise KeyError(item)
        running.set()
        finished.append(item)

    with pytest.raises(KeyError):
        list(in_threads(work, range(100), 2))
    assert 1 in finished
    assert max(finished) < 6


def test_abandoned_results_wait_for_no_thread():
    """The garbage collector may close them under a lock that the waiting would need."""
    running, released, outcomes = threading.Event(), threading.Event(), []

    def work(item):
        if item == 1:
            running.set()
            outcomes.append(released.wait(20))

    results = in_threads(work, range(2), 2)
    next(results)
    running.wait()
    results.close()
    assert outcomes == []
    released.set()
