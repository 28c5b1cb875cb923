"""Scoring on Dask workers."""

import os
import signal
import threading
import time

import pytest
from frames import assert_same, assert_same_tables, make_frames, write_folders


def local_cluster(distributed, folder, **options):
    pages = {"dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    pages["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    return distributed.LocalCluster(host="127.0.0.1", threads_per_worker=1, local_directory=folder, **pages, **options)


def test_a_cluster_gives_the_local_result_though_a_worker_is_killed(ipd, tmp_path):
    distributed = pytest.importorskip("distributed", reason="needs Dask")
    # Every third frame has one rock, far out of line, and so needs the history of the shard before it.
    frames = make_frames(400, shift=(28, 12))
    frames = [
        f.changed("real", truth=f.real.truth[:1]).changed("sim", truth=f.sim.truth[:1]) if index % 3 == 1 else f
        for index, f in enumerate(frames)
    ]
    sources = [*write_folders(tmp_path / "a", frames[:300]), *write_folders(tmp_path / "b", frames[300:])]
    local = ipd.json("score", *sources, "--predictions", "--out", tmp_path / "local")
    with local_cluster(distributed, tmp_path, n_workers=2) as cluster:
        killed = []

        def kill_a_busy_worker():
            deadline = time.monotonic() + 60
            while not killed and time.monotonic() < deadline:
                time.sleep(0.02)
                for worker in list(cluster.scheduler.workers.values()):
                    if worker.processing and cluster.scheduler.n_tasks >= 8 and not killed:
                        killed.append(
                            next(
                                nanny.pid
                                for nanny in cluster.workers.values()
                                if nanny.worker_address == worker.address
                            )
                        )
                        os.kill(killed[0], signal.SIGKILL)

        killer = threading.Thread(target=kill_a_busy_worker)
        killer.start()
        remote = ipd.json(
            "score", *sources, "--predictions", "--cluster", cluster.scheduler_address, "--out", tmp_path / "remote"
        )
        killer.join()
    assert killed and local["frames"] > 390
    assert_same(remote, local)
    assert remote["breakdown"] == local["breakdown"]
    assert_same_tables(tmp_path / "remote", tmp_path / "local")


def test_workers_that_are_paused_at_their_memory_limit_are_named(ipd, folders, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed", reason="needs Dask")
    monkeypatch.setattr("ros2_ipd.run.cluster.STALLED_SECONDS", 1)
    with (
        pytest.importorskip("dask").config.set({"distributed.worker.memory.terminate": False}),
        local_cluster(distributed, tmp_path, n_workers=1, memory_limit="20MB", silence_logs="CRITICAL") as cluster,
    ):
        while not any(worker.status.name == "paused" for worker in cluster.scheduler.workers.values()):
            time.sleep(0.05)
        outcome = ipd("score", *folders, "--predictions", "--cluster", cluster.scheduler_address)
    assert outcome.status == 2 and "paused at its memory limit" in outcome.err and "--memory-limit 0" in outcome.err
