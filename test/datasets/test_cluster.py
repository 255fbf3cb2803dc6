"""A real Dask scheduler and real workers, each a process of its own, on loopback."""

import inspect
import json
import socket
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

from nmoe_planner import Dataset, generate, problems
from nmoe_planner.catalog import load_problem
from nmoe_planner.datasets import workers
from nmoe_planner.datasets.store import Store

SAMPLES = 300
PATIENCE = 300  # seconds
LOOPBACK = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0".split()


def wait_until(condition):
    until = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < until
        time.sleep(0.02)


@pytest.fixture
def spawn(tmp_path):
    children = []

    def start(module, *arguments):
        children.append(subprocess.Popen([sys.executable, "-m", module, *map(str, arguments)], cwd=tmp_path))
        return children[-1]

    yield start
    for child in children:
        child.kill()
        child.wait()


def shards(folder):
    return {path.name: path.stat().st_ino for path in folder.glob("*.safetensors")}


def test_a_users_problem_survives_the_client_a_worker_and_the_scheduler_and_equals_one_cores(
    spawn, tmp_path, monkeypatch
):
    contact, out, own = tmp_path / "scheduler.json", tmp_path / "data", tmp_path / "client" / "own.py"
    own.parent.mkdir()
    own.write_text(inspect.getsource(inspect.getmodule(problems.pendulum)))
    problem = load_problem(f"{own}:pendulum")
    scheduler = spawn("distributed.cli.dask_scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", contact)
    alone = generate(problem, SAMPLES, workers=1, progress=False)
    wait_until(lambda: contact.exists() and contact.read_text().endswith("}"))
    address = json.loads(contact.read_text())["address"]
    # The one that stays has Dask's default of several threads, which must not share a solver at once.
    doomed, staying = (
        spawn("distributed.cli.dask_worker", address, *LOOPBACK, "--no-nanny", "--nthreads", threads)
        for threads in (1, 3)
    )

    client = spawn(
        "nmoe_planner", "generate", f"{own}:pendulum", "--samples", SAMPLES, "--out", out, "--scheduler", address
    )
    wait_until(lambda: shards(out) or client.poll() is not None)
    client.kill()
    client.wait()
    own.unlink()
    kept = shards(out)
    assert kept
    with workers.open_workers(None, address) as cluster:
        wait_until(lambda: cluster.count() == 2)
    sockets = [
        each for process in (scheduler, doomed, staying) for each in psutil.Process(process.pid).net_connections()
    ]
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}

    with monkeypatch.context() as patch:
        (own.parent / "ours-1.dist-info").mkdir()
        (own.parent / "ours-1.dist-info" / "METADATA").write_text("Name: ours\nVersion: 1\n")
        patch.syspath_prepend(own.parent)
        patch.setattr(workers, "SHARED_PACKAGES", ["ours"])
        with pytest.raises(ValueError, match=r"needs ours 1, but tcp.* has none"):
            generate(problem, scheduler=address)

    write, victims = Store.write, [doomed]

    def write_and_kill(store, name, shard):
        write(store, name, shard)
        while victims:
            victims.pop().kill()

    monkeypatch.setattr(Store, "write", write_and_kill)
    generate(problem, SAMPLES, out=out, scheduler=address, progress=False)
    assert not victims
    assert kept.items() < shards(out).items()
    shared = Dataset.load(out, problem)
    for name in ("requests", "solutions", "costs"):
        np.testing.assert_array_equal(getattr(shared, name), getattr(alone, name))

    victims.append(scheduler)
    (out / "000-0000000.safetensors").unlink()
    (out / "002-0000192.safetensors").unlink()
    with pytest.raises(ConnectionError, match=f"{address} stopped"):
        generate(problem, SAMPLES, out=out, scheduler=address, progress=False)


def test_a_scheduler_that_does_not_answer_is_named_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(ConnectionError, match=f"no Dask scheduler answers at {address}"):
            generate("pendulum", out=tmp_path / "data", scheduler=address)
    assert not list(tmp_path.iterdir())
