"""What being ready for `qprof attach` costs, and how soon it records"""
import statistics
import time
from collections.abc import Iterator

from support import LIB, build_program
from support.processes import finish

from ..harness import PROGRAMS, Bench, least_work_ns
from ..rows import Row, versus, within
from ..workloads import usual_fib


def idle_hook(bench: Bench) -> Row:
    work = usual_fib(bench)
    runs = bench.race(
        glibc=lambda: bench.time(*work.command),
        qprof=lambda: bench.time(*work.command, env={"LD_PRELOAD": LIB / "libqprof.so"}),
    )
    ns = {name: least_work_ns(each) / work.calls for name, each in runs.items()}
    return versus("idle hooks: time a call", ns["qprof"], "glibc's", ns["glibc"], "ns", 1.5)


def first_record_ms(bench: Bench, pause_s: float) -> float:
    """The program lists when it made each call; the recording holds the last so many."""
    time.sleep(pause_s)
    ticker = bench.qprof.spawn(build_program(PROGRAMS / "ticker.c", link=True))
    assert ticker.stdout and ticker.stdout.readline() == "ready\n"
    output = bench.fresh("qprof.data")
    start_ns = time.monotonic_ns()
    attach = bench.qprof.start("attach", ticker.pid, "-o", output)
    times = finish(ticker).stdout.split()
    finish(attach)
    return (int(times[-bench.report().function("tick")["calls"]]) - start_ns) / 1e6


def measure(bench: Bench) -> Iterator[Row]:
    yield idle_hook(bench)
    # For a second after a recording, the kernel is still closing its perf events.
    for when, pause_s in (("with its own daemon", 2), ("straight after another", 0)):
        times = [first_record_ms(bench, pause_s) for _ in range(bench.size(5, 1))]
        yield within(f"attach to first record, {when}", statistics.median(times), "ms", 100)
