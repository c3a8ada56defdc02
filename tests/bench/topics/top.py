"""How fresh the figures of `qprof top` are, and its memory over time"""
import re
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from support import build_program
from support.control import service_pid
from support.top import Top

from ..harness import Bench
from ..rows import Row, versus, within

# The screen is drawn every 400 ms, and must be at most a second behind.
AGE_LIMIT_MS = 600


def ages_ms(top: Top, seconds: float) -> list[float]:
    ages = []
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        figures = top.until(lambda figures: figures["functions"])
        ages.append((time.time_ns() - figures["sessions"][0]["end_ns"]) / 1e6)
    return ages


def age(bench: Bench, what: str, *command: object) -> Row:
    top = Top(bench.qprof, "--", *command)
    ages = ages_ms(top, bench.size(10, 1))
    top.interrupt()
    high = statistics.quantiles(ages, n=20, method="inclusive")[-1]
    return within(f"age of the figures, {what}", high, "ms", AGE_LIMIT_MS)


def private_mib(pid: int) -> float:
    found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    assert found
    return int(found[1]) / 1024


def memory(bench: Bench) -> Row:
    seconds = bench.size(60, 5)
    program = bench.qprof.spawn(build_program("churn.c", link=True))
    top = Top(bench.qprof, service_pid(program), "--interval=1s")
    ages_ms(top, seconds * 0.2)
    early = private_mib(top.process.pid)
    ages_ms(top, seconds * 0.8)
    late = private_mib(top.process.pid)
    top.interrupt()
    program.terminate()
    return versus(f"memory after {seconds} s", late, f"after {seconds // 5} s", early, "MiB", 1.2)


def measure(bench: Bench) -> Iterator[Row]:
    yield age(bench, "a quiet program", build_program("service.c"), 100000)
    yield age(bench, "calls at full speed", build_program("scenarios.c"), "calls", 46)
    yield memory(bench)
