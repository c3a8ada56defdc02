"""A machine with many CPUs: what a recording of nothing costs, and how much can be drained"""
import os
from collections.abc import Iterator
from pathlib import Path

from support import build_program, isolation, parse_witness
from support.processes import finish

from ..harness import PROGRAMS, Bench, Run, count_calls
from ..rows import Row, amount, versus


def record_nothing(bench: Bench, possible: str) -> Run:
    (bench.qprof.folder / "possible").write_text(possible)
    script = 'mount --bind possible /sys/devices/system/cpu/possible && exec "$@"'
    return bench.time("unshare", "--mount", "sh", "-c", script, "sh", bench.qprof.path,
                      "record", "-o", bench.fresh("qprof.data"), "--", "true")


def cpu_ns(process: Path) -> int:
    return sum(int(file.read_text().split()[0]) for file in process.glob("task/*/schedstat"))


def consumer() -> Path:
    (pid,) = [name.split()[1] for name in isolation.leftovers() if name.startswith("lttng-consum")]
    return Path("/proc", pid)


def draining(bench: Bench) -> Iterator[Row]:
    """A thread keeps up with as many hot ones as its CPU time for a call goes into theirs."""
    recorder = bench.qprof.start(
        "record", "-o", bench.fresh("qprof.data"), "--scheduler", "self", "--", "sh", "-c",
        'echo; read go; "$0" 1 "$1"; sleep 0.6; echo; cat', build_program(PROGRAMS / "parallel.c"),
        bench.size(36, 28))
    assert recorder.stdin and recorder.stdout and recorder.stdout.readline()
    parts = {"a draining thread": Path(f"/proc/{recorder.pid}"), "LTTng's consumer": consumer()}
    before = {name: cpu_ns(process) for name, process in parts.items()}
    print(file=recorder.stdin, flush=True)
    hot_ns = parse_witness(recorder.stdout.readline())["fib"]["wall_ns"]
    recorder.stdout.readline()
    spent = {name: cpu_ns(process) - before[name] for name, process in parts.items()}
    finish(recorder, input="")
    calls = count_calls(bench.report())
    for name, ns in spent.items():
        yield versus(f"{name}: CPU time for a call", ns / calls,
                     "a hot thread", hot_ns / calls, "ns")
        yield Row(f"{name}: keeps up with", amount(hot_ns / ns, "threads"))


def measure(bench: Bench) -> Iterator[Row]:
    isolation.need_namespaces()
    real = os.sysconf("SC_NPROCESSORS_CONF")
    best = bench.best_seconds(many=lambda: record_nothing(bench, f"0-{max(real, 128) - 1}\n"),
                              real=lambda: record_nothing(bench, f"0-{real - 1}\n"))
    yield versus("record -- true, 128 possible CPUs", best["many"] * 1000,
                 f"{real} CPUs", best["real"] * 1000, "ms", 1.25)
    yield from draining(bench)
