"""Each peer runs in a process of its own, perhaps of another Python, so that one that never returns can be killed."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

import casadi as ca
from statement import Statement, Task

import nmoe_planner
from nmoe_planner.catalog import load_problem

PATIENCE = 1.0  # CPU seconds, for one solve


class Child:
    """`solve` gives what the peer's does, or None if it crashed or had to be killed."""

    def __init__(self, python, environment, *arguments):
        root = str(Path(nmoe_planner.__file__).parents[1])
        paths = os.pathsep.join([root, environment.get("PYTHONPATH", root)])
        self._environment = {**os.environ, **environment, "PYTHONPATH": paths, "OMP_NUM_THREADS": "1"}
        self._python, self._arguments, self.lost = python, arguments, 0
        self._start()

    def _start(self):
        ours, theirs = socket.socketpair()
        with theirs, tempfile.TemporaryFile() as log:
            command, ends = [self._python, __file__, str(theirs.fileno())], [theirs.fileno()]
            self._process = subprocess.Popen(command, env=self._environment, pass_fds=ends, stdout=log, stderr=log)
            theirs.close()
            self._connection = Connection(ours.detach())
            try:
                self._connection.send(self._arguments)
                self.casadi = self._connection.recv()
            except (EOFError, OSError):
                log.seek(0)
                raise SystemExit(f"{self._arguments[2]} did not start:\n{log.read().decode()[-3000:]}") from None

    def solve(self, task):
        clock = ~self._process.pid << 3 | 2  # Linux's number for another process's CPU clock
        with suppress(EOFError, OSError):
            end = time.clock_gettime(clock) + PATIENCE
            self._connection.send(vars(task))
            while time.clock_gettime(clock) < end:
                if self._connection.poll(PATIENCE / 4):
                    return self._connection.recv()
        self.lost += 1
        self.close()
        self._start()
        return None

    def close(self):
        self._process.kill()
        self._process.wait()
        self._connection.close()


def serve(connection):
    problem, knots, peer, options = connection.recv()
    statement = Statement(load_problem(problem).formulation, knots)
    if peer == "acados":
        from acados_peer import AcadosPeer

        solver = AcadosPeer(statement, options)
    else:
        from casadi_peers import CasadiPeer

        solver = CasadiPeer(statement, peer.lower(), options)
    connection.send(ca.__version__)
    while True:
        connection.send(solver.solve(Task(**connection.recv())))


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])))
