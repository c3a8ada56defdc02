"""The tail of many calls, and tags with millions of different values"""
import re
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from support import build_program, need_tool, processes

from ..harness import PROGRAMS, Bench
from ..rows import Row, amount, versus, within

TAIL = ("why", "--function", "request", "--slowest", "1%")


def explaining(bench: Bench, name: str, at_most: float | None) -> Row:
    best = bench.best_seconds(report=partial(bench.time_qprof, "report"),
                              tail=partial(bench.time_qprof, *TAIL))
    return versus(f"{name}: why --slowest 1%", best["tail"], "report", best["report"], "s", at_most)


def own_peak_mib(bench: Bench, *arguments: object) -> float:
    """Of a qprof command, without the pages of the trace that it has mapped."""
    process = bench.qprof.start(*arguments)
    peak = 0
    while process.poll() is None:
        status = Path(f"/proc/{process.pid}/status").read_text()
        peak = max([peak, *map(int, re.findall(r"RssAnon:\s+(\d+)", status))])
        time.sleep(0.005)
    processes.finish(process)
    return peak / 1024


def memory(bench: Bench, program: Path, count: int) -> Iterator[Row]:
    need_tool("time")
    peak = bench.qprof.folder / "program-peak"
    bench.record("time", "-f", "%M", "-o", peak, program, count, "tags")
    name = f"{2 * count:,} tag values: memory of"
    yield within(f"{name} the program", int(peak.read_text()) / 1024, "MiB", 32)
    yield within(f"{name} report", own_peak_mib(bench, "report"), "MiB", 32)
    yield within(f"{name} calls --tag",
                 own_peak_mib(bench, "calls", "--function", "request", "--tag", "id=7"), "MiB", 48)


def measure(bench: Bench) -> Iterator[Row]:
    program = build_program(PROGRAMS / "requests.c", link=True)
    count = bench.size(1_000_000, 20_000)
    plain = bench.record(program, count).seconds
    yield explaining(bench, f"{count:,} calls", 3)
    tagged = bench.record(program, count, "tags").seconds
    yield explaining(bench, f"{count:,} tagged calls", None)
    yield Row("one tag, recorded", amount(1e9 * (tagged - plain) / (2 * count), "ns"))
    yield from memory(bench, program, 4 * count)
