"""How long the reading commands take"""
from collections.abc import Iterator

from support import build_program

from ..harness import PROGRAMS, Bench
from ..rows import Row, versus
from ..workloads import Workload, duktape, fib, under_uftrace, usual_fib


def report(bench: Bench, work: Workload) -> Row:
    bench.record(*work.command)
    under_uftrace(bench, work.command)
    best = bench.best_seconds(
        qprof=lambda: bench.time_qprof("report"),
        uftrace=lambda: bench.time("uftrace", "report", "--no-pager"),
    )
    return versus(f"{work.name}: report", best["qprof"],
                  "uftrace report", best["uftrace"], "s", 1 / 10)


def scheduler_only(bench: Bench) -> Row:
    program = build_program(PROGRAMS / "switches.c", instrument=False)
    bench.record(program, bench.size(500_000, 5000), options=("--system-wide",))
    best = bench.best_seconds(
        qprof=lambda: bench.time_qprof("report", "--threads"),
        dummy=lambda: bench.time("babeltrace2", "qprof.data", "-o", "dummy"),
    )
    return versus("scheduler events only: report", best["qprof"],
                  "babeltrace2 -o dummy", best["dummy"], "s", 1.3)


def why(bench: Bench) -> Row:
    work = fib(bench.size(33, 22))
    bench.record(*work.command)
    best = bench.best_seconds(
        why=lambda: bench.time_qprof("why", "--function", "fib"),
        report=lambda: bench.time_qprof("report"),
    )
    return versus(f"{work.name}: why", best["why"], "qprof report", best["report"], "s", 3)


def measure(bench: Bench) -> Iterator[Row]:
    yield report(bench, usual_fib(bench))
    yield report(bench, duktape(bench))
    yield scheduler_only(bench)
    yield why(bench)
