"""What one question costs: `qprof why`, and the viewer's tables and explanations"""
import time
from collections.abc import Iterator
from functools import partial

from support import build_program
from support.viewer import Viewer

from ..harness import LIMIT_S, PROGRAMS, Bench, Run
from ..rows import Row, versus, within
from ..workloads import Workload, fib

RANGE_NS = 1_000_000


def commands(bench: Bench, work: Workload) -> Iterator[Row]:
    choices: dict[str, list[object]] = {
        "why": [],
        "why --call, the middle": ["--call", work.calls // 2],
        "why --call, the last": ["--call", work.calls - 1],
    }
    best = bench.best_seconds(report=partial(bench.time_qprof, "report"), **{
        name: partial(bench.time_qprof, "why", "--function", "fib", *options)
        for name, options in choices.items()})
    for name in choices:
        yield versus(f"{work.name}: {name}", best[name], "report", best["report"], "s", 1.5)


def ask(viewer: Viewer, route: str, **query: object) -> Run:
    start = time.perf_counter()
    viewer.get(route, 200, **query)
    return Run(time.perf_counter() - start, "")


def in_viewer(bench: Bench, work: Workload) -> Iterator[Row]:
    viewer = Viewer(bench.qprof)
    viewer.wait_until_ready(LIMIT_S)
    outermost = viewer.get("why", label="fib")["call"]
    # The end of the trace has the most before it to pass over.
    late = outermost["end_ns"] - outermost["wall_ns"] // 10
    best = bench.best_seconds(
        tables=partial(ask, viewer, "tables", begin=late, end=late + RANGE_NS),
        why=partial(ask, viewer, "why", label="fib", at=late),
        report=partial(bench.time_qprof, "report"))
    viewer.stop()
    for name, label in [("tables", "the viewer's tables of 1 ms"), ("why", "the viewer's why")]:
        yield versus(f"{work.name}: {label}", best[name], "report", best["report"], "s", 0.1)


def many_processes(bench: Bench) -> Iterator[Row]:
    count = bench.size(20_000, 200)
    bench.record(build_program(PROGRAMS / "forks.c"), count)
    yield within(f"{count:,} processes: why's memory",
                 bench.peak_mib("why", "--function", "run_all"), "MiB", 81)
    yield within(f"{count:,} processes: view --html's memory",
                 bench.peak_mib("view", "--html", "page.html"), "MiB", 222)


def measure(bench: Bench) -> Iterator[Row]:
    work = fib(bench.size(38, 27))
    bench.record(*work.command)
    yield from commands(bench, work)
    yield from in_viewer(bench, work)
    yield from many_processes(bench)
