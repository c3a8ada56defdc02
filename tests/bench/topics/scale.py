"""Time and memory of `qprof report` on large recordings"""
from collections.abc import Iterator

from support import build_program

from ..harness import PROGRAMS, Bench, count_calls
from ..rows import Row, amount, exactly, versus, within
from ..workloads import Workload, fib, usual_fib

MEMORY_MIB = 256


def report_seconds(bench: Bench) -> float:
    return bench.best_seconds(report=lambda: bench.time_qprof("report"))["report"]


def ns_a_call(bench: Bench, work: Workload) -> dict[str, float]:
    seconds = {"record": bench.record(*work.command).seconds, "report": report_seconds(bench)}
    return {command: taken * 1e9 / work.calls for command, taken in seconds.items()}


def many_calls(bench: Bench) -> Iterator[Row]:
    small, large = usual_fib(bench), fib(bench.size(38, 26))
    usual = ns_a_call(bench, small)
    for command, ns in ns_a_call(bench, large).items():
        yield versus(f"{large.name}: {command}, a call", ns, small.name, usual[command], "ns", 1.25)
    yield exactly(f"{large.name}: calls counted", count_calls(bench.report()), large.calls)
    yield within(f"{large.name}: report's memory", bench.peak_mib("report"), "MiB", MEMORY_MIB)


def many(bench: Bench, what: str, count: int, *command: object,
         other_calls: int = 0) -> Iterator[Row]:
    """Each of these programs makes one call for each thing that it has many of."""
    label = f"{count:,} {what}"
    yield Row(f"{label}: record", amount(bench.record(*command).seconds, "s"))
    yield Row(f"{label}: report", amount(report_seconds(bench), "s"))
    report = bench.report()
    yield exactly(f"{label}: calls counted", count_calls(report), count + other_calls)
    yield exactly(f"{label}: events lost", report["lost_events"], 0)
    yield within(f"{label}: report's memory", bench.peak_mib("report"), "MiB", MEMORY_MIB)


def measure(bench: Bench) -> Iterator[Row]:
    yield from many_calls(bench)

    count = bench.size(10_000, 100)
    yield from many(bench, "threads", count, build_program(PROGRAMS / "parallel.c"), count, 1)
    yield from many(bench, "threads at once", count, build_program("crowded.c"), "herd", count,
                    other_calls=1)

    count = bench.size(100_000, 1000)
    source = bench.qprof.folder / "functions.c"
    source.write_text(
        "".join(f"static void f{i}(void) {{}}\n" for i in range(count - 1))
        + "int main(void) {\n" + "".join(f"f{i}();\n" for i in range(count - 1)) + "}\n"
    )
    bench.time("gcc", "-g", "-finstrument-functions", source, "-o", "functions")
    yield from many(bench, "functions", count, "./functions")

    count = bench.size(1_000_000, 10_000)
    yield from many(bench, "switches", count, build_program(PROGRAMS / "switches.c"), count)
