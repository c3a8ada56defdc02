"""What recording costs the program, for each call"""
import os
from collections.abc import Iterator

from support import build_program
from support.duktape import parse_counts

from ..harness import PROGRAMS, Bench, count_calls, folder_bytes, least_seconds, least_work_ns
from ..rows import Row, exactly, versus, within
from ..workloads import (Workload, duktape, duktape_command, fib_calls, under_stock_lttng,
                         under_uftrace, usual_fib, with_floor)


def completeness(bench: Bench, name: str, calls: int) -> Iterator[Row]:
    report = bench.report()
    yield exactly(f"{name}: calls counted", count_calls(report), calls)
    yield exactly(f"{name}: events lost (source: {report['scheduler']})", report["lost_events"], 0)


def packed(bench: Bench, work: Workload) -> Iterator[Row]:
    runs = bench.race(
        floor=with_floor(bench, work.command),
        uftrace=lambda: under_uftrace(bench, work.command),
        qprof=lambda: bench.record(*work.command),
    )
    ns = {name: least_work_ns(each) / work.calls for name, each in runs.items()}
    label = f"{work.name}: time a call"
    yield versus(label, ns["qprof"], "floor", ns["floor"], "ns", 1.25)
    yield versus(label, ns["qprof"], "uftrace", ns["uftrace"], "ns", 1 / 3)
    yield versus(f"{work.name}: the whole command", least_seconds(runs["qprof"]),
                 "uftrace record", least_seconds(runs["uftrace"]), "s", 1 / 1.5)
    size = folder_bytes(bench.qprof.folder / "qprof.data") / work.calls
    row = within(f"{work.name}: trace size a call", size, "B", 6)
    row.peer = f"uftrace {folder_bytes(bench.qprof.folder / 'uftrace.data') / work.calls:.0f} B"
    yield row


def per_event(bench: Bench, work: Workload) -> Iterator[Row]:
    runs = bench.race(
        stock=lambda: under_stock_lttng(bench, work.command),
        qprof=lambda: bench.record(*work.command, options=("--per-event",)),
    )
    ns = {name: least_work_ns(each) / work.calls for name, each in runs.items()}
    yield versus(f"{work.name}: time a call, --per-event", ns["qprof"],
                 "cyg-profile", ns["stock"], "ns", 1)


def every_core(bench: Bench, work: Workload) -> Row:
    """No core is spare, so the recorder's work lengthens the program's. The last to end counts."""
    runs = bench.race(floor=with_floor(bench, work.command),
                      qprof=lambda: bench.record(*work.command))
    ns = {name: least_work_ns(each) / work.calls for name, each in runs.items()}
    return versus(f"{work.name}: time a call", ns["qprof"], "floor", ns["floor"], "ns", 1.5)


def crowded(bench: Bench, real: Workload) -> Iterator[Row]:
    cores, n = len(os.sched_getaffinity(0)), bench.size(34, 22)
    threads = Workload(f"{cores} threads", [build_program(PROGRAMS / "parallel.c"), cores, n],
                       fib_calls(n))
    yield every_core(bench, threads)
    yield from completeness(bench, threads.name, cores * threads.calls)

    script = f'for core in $(seq {cores}); do "$@" & done; wait'
    copies = Workload(f"{cores} Duktapes", ["sh", "-c", script, "sh", *real.command], real.calls)
    yield every_core(bench, copies)
    yield exactly(f"{copies.name}: events lost", bench.report()["lost_events"], 0)


def measure(bench: Bench) -> Iterator[Row]:
    calls = usual_fib(bench)
    yield from packed(bench, calls)
    yield from completeness(bench, calls.name, calls.calls)
    yield from per_event(bench, calls)
    yield from completeness(bench, "--per-event", calls.calls)

    real = duktape(bench)
    yield from packed(bench, real)
    counts = parse_counts(bench.record(*duktape_command(bench, counted=True)).stdout)
    yield from completeness(bench, real.name, sum(counts.values()))
    yield from per_event(bench, real)

    yield from crowded(bench, real)
