"""The tail of many calls, and tags with millions of different values"""
from collections.abc import Iterator
from functools import partial

from support import build_program, need_tool

from ..harness import PROGRAMS, Bench
from ..rows import Row, amount, versus

TAIL = ("why", "--function", "request", "--slowest", "1%")


def explaining(bench: Bench, name: str, at_most: float | None) -> Row:
    best = bench.best_seconds(report=partial(bench.time_qprof, "report"),
                              tail=partial(bench.time_qprof, *TAIL))
    return versus(f"{name}: why --slowest 1%", best["tail"], "report", best["report"], "s", at_most)


def peaks(bench: Bench, *command: object) -> dict[str, float]:
    """Records the command, and gives the largest resident sizes in MiB."""
    need_tool("time")
    peak = bench.qprof.folder / "program-peak"
    bench.record("time", "-f", "%M", "-o", peak, *command)
    return {"the program": int(peak.read_text()) / 1024, "report": bench.peak_mib("report"),
            "why --tag": bench.peak_mib("why", "--function", "request", "--tag", "id=7")}


def measure(bench: Bench) -> Iterator[Row]:
    program = build_program(PROGRAMS / "requests.c", link=True)
    count = bench.size(1_000_000, 20_000)
    plain = bench.record(program, count).seconds
    yield explaining(bench, f"{count:,} calls", 3)
    tagged = bench.record(program, count, "tags").seconds
    yield explaining(bench, f"{count:,} tagged calls", None)
    yield Row("one tag, recorded", amount(1e9 * (tagged - plain) / (2 * count), "ns"))

    few, many = (peaks(bench, program, calls, "tags") for calls in (count, 4 * count))
    for name in many:
        yield versus(f"{8 * count:,} tag values: memory of {name}", many[name],
                     "a quarter as many", few[name], "MiB", 1.25)
