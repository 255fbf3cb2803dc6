import os
import subprocess
import sys

import casadi as ca
import numpy as np
import pytest

from nmoe_planner.codegen import Binding, compile_functions

RACER = """
import sys
import casadi as ca
from nmoe_planner.codegen import compile_functions
x = ca.SX.sym("x")
print("ready", flush=True)
sys.stdin.read()
print(compile_functions([ca.Function("wave", [x], [sum(ca.cos(k * x) for k in range(300))])])["wave"](0))
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    folder = tmp_path / "a cache, not made yet"
    monkeypatch.setenv("NMOE_CACHE", str(folder))
    return folder


def compiled_wave(gain=2.0):
    x = ca.SX.sym("x", 3)
    return compile_functions([ca.Function("wave", [x], [gain * ca.sin(x)])])["wave"]


def test_a_compiled_function_gives_numpys_values():
    wave, x = compiled_wave(), np.array([0.3, -40, np.nan])
    assert wave.class_name() == "External"
    assert Binding(wave)(x)[0] == pytest.approx(2 * np.sin(x), nan_ok=True)


def test_the_same_function_is_built_once(cache):
    compiled_wave()
    (library,) = cache.iterdir()
    built = library.stat()
    compiled_wave()
    assert [(each.stat().st_ino, each.stat().st_mtime_ns) for each in cache.iterdir()] == [
        (built.st_ino, built.st_mtime_ns)
    ]


def test_a_changed_constant_is_not_served_from_the_cache():
    gains = [2.0, 2.0 + 1e-12]
    assert [float(compiled_wave(gain)(np.pi / 2)[0]) for gain in gains] == gains


def test_without_a_compiler_the_function_still_runs_and_a_warning_says_why(monkeypatch, caplog, cache):
    monkeypatch.setenv("CC", "no-such-compiler")
    assert Binding(compiled_wave())([0, 1, 2])[0] == pytest.approx(2 * np.sin([0, 1, 2]))
    assert "no-such-compiler" in caplog.text
    assert not cache.exists()


def test_with_a_cache_that_cannot_be_written_it_still_compiles_and_a_warning_says_what_to_set(cache, caplog):
    cache.write_text("a file, in which not even root can make another")
    wave = compiled_wave()
    assert wave.class_name() == "External" and float(wave(np.pi / 2)[0]) == 2
    assert "NMOE_CACHE" in caplog.text


def test_a_failing_compiler_is_reported_and_caches_nothing(monkeypatch, cache):
    monkeypatch.setenv("CC", "false")
    with pytest.raises(RuntimeError, match="CC"):
        compiled_wave()
    assert not list(cache.glob("*"))


def test_a_library_that_was_emptied_in_the_cache_is_built_again(cache, tmp_path, monkeypatch):
    compiled_wave()
    copy = tmp_path / "copied to a full disk"
    copy.mkdir()
    (copy / next(cache.iterdir()).name).touch()
    monkeypatch.setenv("NMOE_CACHE", str(copy))
    assert float(compiled_wave()(np.pi / 2)[0]) == 2


def test_processes_that_start_together_share_one_whole_library(cache):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": os.environ}
    racers = [subprocess.Popen([sys.executable, "-c", RACER], **pipes) for _ in range(2)]
    assert [racer.stdout.readline() for racer in racers] == ["ready\n"] * 2
    for racer in racers:
        racer.stdin.close()
    for racer in racers:
        with racer:
            assert racer.stdout.read() == "300\n"
    assert [racer.returncode for racer in racers] == [0, 0]
    assert [path.suffix for path in cache.iterdir()] == [".so"]
