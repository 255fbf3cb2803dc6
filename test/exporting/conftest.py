import ctypes
import re
import subprocess

import numpy as np
import pytest

STRICT = ["-Wall", "-Wextra", "-Werror"]


class Exported:
    """An exported folder, compiled strictly and called through the structs that its header declares."""

    def __init__(self, folder, prefix):
        self.folder, self.prefix, self.library = folder, prefix, folder / f"lib{prefix}.so"
        sources = [f"{prefix}_planner.c", f"{prefix}_tracker.c"]
        command = ["cc", "-std=c99", *STRICT, "-fPIC", "-shared", *sources, "-o", self.library, "-lm"]
        subprocess.run(command, cwd=folder, check=True)
        self._c, self.header = ctypes.CDLL(str(self.library)), (folder / f"{prefix}_planner.h").read_text("ascii")
        defined = dict(re.findall(rf"#define {prefix.upper()}_(\w+) (\S+)", self.header))
        self.statuses, self.free = re.findall(r"_STATUS_(\w+) =", self.header), float(defined["FREE"])
        n, m, p, slots, knots = (int(defined[each]) for each in "STATES CONTROLS PARAMETERS OBSTACLES KNOTS".split())
        dimension = int(re.search(r"center\[(\d)\]", self.header)[1])
        ends = [("goal", "f8", (n,)), ("parameters", "f8", (p,))]
        obstacles = [("obstacles", "f8", (slots, 2 * dimension + 1)), ("obstacle_count", "i4")]
        self._request = np.dtype([("start", "f8", (n,)), *ends, *obstacles, ("max_iterations", "i4")])
        curve = [("breaks", "f8", (knots,)), ("states", "f8", (knots - 1, 4, n)), ("controls", "f8", (knots - 1, m))]
        verdict = [("certified", "i4"), ("familiar", "i4"), ("missed", "u8"), ("missed_by", "f8"), ("missed_at", "f8")]
        self.result = np.zeros((), [("cost", "f8"), ("duration", "f8"), *curve, *ends, *verdict])
        self.work, self.tracker = np.full(10**6, np.nan), np.zeros(10**5)
        self.state, self.control = np.zeros(n), np.zeros(m)

    def call(self, name, *arguments):
        passed = [
            ctypes.c_double(each) if isinstance(each, float) else each if each is None else each.ctypes
            for each in arguments
        ]
        return self.statuses[getattr(self._c, f"{self.prefix}_{name}")(*passed)]

    def plan(self, obstacles=None, **fields):
        default = getattr(self._c, f"{self.prefix}_default_request")
        default.restype = type(
            "Request", (ctypes.Structure,), {"_fields_": [("_", ctypes.c_char * self._request.itemsize)]}
        )
        request = np.frombuffer(bytearray(default()), self._request)
        if obstacles is not None:
            table = getattr(obstacles, "table", obstacles)
            request["obstacles"][0, : len(table)] = np.array(table)[:, : request["obstacles"].shape[2]]
            request["obstacle_count"] = len(table)
        for name, value in fields.items():
            request[name] = value
        return self.call("plan", request, self.result, self.work)

    def follow(self):
        return self.call("follow", self.tracker, self.result, self.work)

    def command(self, time, state):
        return self.call("command", self.tracker, float(time), np.array(state, float), self.control, self.state)

    def names(self, kind, count):
        names = (ctypes.c_char_p * (count + 1)).in_dll(self._c, f"{self.prefix}_{kind}_names")
        return [name and name.decode() for name in names]


@pytest.fixture(scope="session")
def compiled():
    return Exported
