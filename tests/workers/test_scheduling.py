"""The schedule, the pool and the choice of how many work at once, with workers that only pretend."""

import threading
import time
from collections import Counter
from contextlib import closing
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roadtell.errors import RoadtellError
from roadtell.workers.pool import run_jobs
from roadtell.workers.schedule import Schedule
from roadtell.workers.spread import Spread
from roadtell.workers.worker import Reply, WorkerLostError


class Pretender:
    def __init__(self, deaths=None, reply=Reply):
        self.deaths, self.reply, self.done, self.is_stopped = deaths or Counter(), reply, [], False

    def wait_until_ready(self):
        pass

    def do(self, job):
        time.sleep(0.0005)
        if self.deaths[job] > 0:
            self.deaths[job] -= 1
            raise WorkerLostError
        self.done.append(job)
        return self.reply(job)

    def stop(self):
        self.is_stopped = True


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(0, 4), max_size=6), max_size=5), st.integers(1, 4))
def test_every_job_ends_once_whoever_dies(deaths_by_run, worker_count):
    numbers = count()
    runs = [[f"job {next(numbers)}" for _ in run] for run in deaths_by_run]
    deaths = {
        job: dies for run, own in zip(runs, deaths_by_run, strict=True) for job, dies in zip(run, own, strict=True)
    }
    workers, shared = [Pretender() for _ in range(worker_count)], Counter(deaths)
    for worker in workers:
        worker.deaths = shared
    ended = list(run_jobs(workers, runs, None, lambda job, why: "lost"))
    assert sorted(ended) == sorted((job, "lost" if dies >= 3 else job) for job, dies in deaths.items())
    assert sorted(job for one in workers for job in one.done) == sorted(job for job in deaths if deaths[job] < 3)
    assert all(one.is_stopped for one in workers)


def test_a_trip_is_split_only_when_a_taker_would_be_idle():
    schedule = Schedule([list("abcdefg"), list("xy")])
    assert [schedule.take(taker) for taker in (0, 1, 1, 0, 1, 1, 0)] == list("axybefc")


def test_a_worker_that_never_starts_holds_up_nothing():
    absent, never = Pretender(), threading.Event()
    absent.wait_until_ready = never.wait
    assert [job for job, _ in run_jobs([absent, Pretender()], [["a", "b"], ["c"]], None, None)] == ["a", "b", "c"]
    never.set()


def test_files_and_messages_reach_the_caller_and_a_models_fault_ends_the_run(tmp_path, caplog):
    def reply(job):
        if job == "b":
            return Reply(error=RoadtellError("no model"))
        return Reply(job, files={f"steps/{job}": b"1"}, messages=[(30, "100% sure")])

    with closing(run_jobs([worker := Pretender(reply=reply)], [["a", "b"]], tmp_path, None)) as ended:
        assert next(ended) == ("a", "a") and (tmp_path / "steps" / "a").read_bytes() == b"1"
        with pytest.raises(RoadtellError, match="no model"):
            next(ended)
    assert worker.is_stopped and caplog.messages == ["100% sure"]


@pytest.mark.parametrize(
    ("cores", "free_gb", "lengths_s", "expected"),
    [
        (16, 64, [60] * 100, 16),
        (16, 5, [60] * 100, 3),  # memory
        (16, 64, [60] * 3, 3),
        (16, 64, [3600, 60], 1),  # the long one would be left with half the cores
        (16, 64, [2] * 5, 1),  # over before a process has started
        (2, 64, [60] * 2, 1),
        (2, 64, [60] * 20, 2),
        (1, 64, [60] * 20, 1),
    ],
)
def test_workers_go_by_cores_memory_and_footage(monkeypatch, cores, free_gb, lengths_s, expected):
    monkeypatch.setattr("roadtell.workers.spread.cores", lambda: cores)
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"available": free_gb * 1e9}))
    assert Spread("cpu").count_for(lengths_s) == expected


@pytest.mark.parametrize(("cores", "count"), [(16, 16), (16, 5), (7, 2), (3, 2)])
def test_the_workers_cores_add_up_to_the_machines(monkeypatch, cores, count):
    monkeypatch.setattr("roadtell.workers.spread.cores", lambda: cores)
    monkeypatch.setattr("roadtell.workers.spread.ProcessWorker", lambda _, own: own)
    shares = Spread("cpu")._workers(None, count, None)
    assert sum(shares) == cores and max(shares) - min(shares) <= 1
