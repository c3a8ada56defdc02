"""What being ready for `qprof attach` costs, and how soon it records"""
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from support import LIB, build_program, run
from support.processes import finish

from ..harness import PROGRAMS, Bench, least_work_ns
from ..real_programs import DUKTAPE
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


def run_control_loop(bench: Bench, program: Path, attaches: bool) -> tuple[float, float]:
    """Its slowest step in microseconds, and the MiB that it has locked at its end."""
    loop = bench.qprof.spawn(program)
    assert loop.stdout and loop.stdout.readline() == "ready\n"
    if attaches:
        time.sleep(0.2)
        bench.qprof.run("attach", loop.pid, "--duration", "700ms", "-o", bench.fresh("qprof.data"))
    slowest_ns, locked_kib = finish(loop).stdout.split()
    return int(slowest_ns) / 1000, int(locked_kib) / 1024


def control_loop(bench: Bench) -> Iterator[Row]:
    padding, program = bench.fresh("padding"), bench.fresh("control_loop")
    padding.write_bytes(bytes(bench.size(100, 1) << 20))
    run("objcopy", "--add-section", f".debug_padding={padding}",
        build_program(PROGRAMS / "control_loop.c", link=True), program)
    _, locked_alone = run_control_loop(bench, program, attaches=False)
    runs = [run_control_loop(bench, program, attaches=True) for _ in range(bench.size(5, 1))]
    slowest, locked = zip(*runs, strict=True)
    yield within("real-time loop: slowest step, median", statistics.median(slowest), "us", 200)
    yield within("real-time loop: slowest step, worst", max(slowest), "us", 200)
    yield within("real-time loop: more locked", max(locked) - locked_alone, "MiB", 2)


def control_loop_with_sites(bench: Bench) -> Iterator[Row]:
    """Duktape is linked in, so that there is a real program's code to patch."""
    engine = DUKTAPE.compile("GCC", sites=True)
    program = build_program(PROGRAMS / "control_loop.c", engine, "-lm", sites=True)
    runs = [[run_control_loop(bench, program, attaches)[0] for attaches in (False, True)]
            for _ in range(bench.size(5, 1))]
    alone, attached = zip(*runs, strict=True)
    for name, slowest in (("median", statistics.median(attached)), ("worst", max(attached))):
        yield within(f"the same with sites: slower by, {name}",
                     slowest - statistics.median(alone), "us", 200)


def measure(bench: Bench) -> Iterator[Row]:
    yield idle_hook(bench)
    yield from control_loop(bench)
    yield from control_loop_with_sites(bench)
    # For a second after a recording, the kernel is still closing its perf events.
    for when, pause_s in (("with its own daemon", 2), ("straight after another", 0)):
        times = [first_record_ms(bench, pause_s) for _ in range(bench.size(5, 1))]
        yield within(f"attach to first record, {when}", statistics.median(times), "ms", 100)
