"""How long the reading commands take"""
import platform
from collections.abc import Iterator
from pathlib import Path

from support import ROOT, build_program, need, need_tool

from ..harness import LIMIT_S, PROGRAMS, Bench
from ..rows import Row, versus
from ..workloads import Workload, duktape, under_uftrace, usual_fib

KERNEL_SESSION = """
lttng-sessiond --daemonize
lttng create --output="$OUT/trace"
lttng enable-channel -k --subbuf-size=4M --num-subbuf=8 scheduler
lttng enable-event -k -c scheduler 'sched_*'
lttng start
'{}' {}
lttng destroy
"""


def report(bench: Bench, work: Workload) -> Row:
    bench.record(*work.command)
    under_uftrace(bench, work.command)
    best = bench.best_seconds(
        qprof=lambda: bench.time_qprof("report"),
        uftrace=lambda: bench.time("uftrace", "report", "--no-pager"),
    )
    return versus(f"{work.name}: report", best["qprof"],
                  "uftrace report", best["uftrace"], "s", 1 / 10)


def against_dummy(bench: Bench, source: str, trace: Path) -> Row:
    best = bench.best_seconds(
        qprof=lambda: bench.time_qprof("report", "--threads", trace),
        dummy=lambda: bench.time("babeltrace2", trace, "-o", "dummy"),
    )
    return versus(f"scheduler events only, {source}: report", best["qprof"],
                  "babeltrace2 -o dummy", best["dummy"], "s", 1.3)


def scheduler_only(bench: Bench) -> Iterator[Row]:
    program = build_program(PROGRAMS / "switches.c", instrument=False)
    bench.record(program, bench.size(500_000, 5000), options=("--system-wide",))
    yield against_dummy(bench, bench.report()["scheduler"], bench.qprof.folder / "qprof.data")

    if not bench.quick:
        need(platform.machine() == "x86_64", "an x86-64 host, for the guest")
        need_tool("qemu-system-x86_64")
        out = bench.fresh("guest")
        bench.time(ROOT / "tests/guest/run-in-guest", out, KERNEL_SESSION.format(program, 200_000),
                   env={"CPUS": 2, "LIMIT_S": LIMIT_S})
        yield against_dummy(bench, "lttng-modules", out / "trace")


def measure(bench: Bench) -> Iterator[Row]:
    yield report(bench, usual_fib(bench))
    yield report(bench, duktape(bench))
    yield from scheduler_only(bench)
