"""The first picture, zooming and panning, and the memory of `qprof view`"""
import random
import re
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from support.viewer import Viewer

from ..harness import LIMIT_S, Bench, Run
from ..rows import Row, amount, exactly, versus, within
from ..workloads import fib

WIDTH = 1280  # what the page asks for on a screen 2,100 pixels wide
MOVES = 400


def picture(viewer: Viewer, lanes: dict[str, str], begin: float, end: float) -> float:
    """The milliseconds until the last byte of the answer."""
    path = viewer.path("timeline", begin=int(begin), end=int(end), width=WIDTH, **lanes)
    start = time.perf_counter()
    response, _ = viewer.request(path)
    assert response.status == 200
    return 1000 * (time.perf_counter() - start)


def lanes_and_end(viewer: Viewer) -> tuple[dict[str, str], int]:
    summary = viewer.get("summary")
    threads = [number for number, thread in enumerate(summary["threads"]) if thread["rows"]]
    lanes = {"threads": threads, "cpus": list(range(len(summary["cpus"])))}
    return {key: ",".join(map(str, numbers)) for key, numbers in lanes.items()}, summary["end_ns"]


def first_picture(bench: Bench) -> Run:
    start = time.perf_counter()
    viewer = Viewer(bench.qprof)
    lanes, end = lanes_and_end(viewer)
    picture(viewer, lanes, 0, end)
    seconds = time.perf_counter() - start
    viewer.stop()
    return Run(seconds, "")


def slow_move_ms(viewer: Viewer) -> float:
    """Random places, at every zoom from the whole trace down to a microsecond."""
    lanes, end = lanes_and_end(viewer)
    chance = random.Random(1)
    times = []
    for _ in range(MOVES):
        length = 1000 * (end / 1000) ** chance.random()
        begin = chance.uniform(0, end - length)
        times.append(picture(viewer, lanes, begin, begin + length))
    return statistics.quantiles(times, n=20)[-1]


def peak_mib(viewer: Viewer) -> float:
    status = Path(f"/proc/{viewer.process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024


def measure(bench: Bench) -> Iterator[Row]:
    work = fib(bench.size(38, 27))
    bench.record(*work.command)
    best = bench.best_seconds(view=lambda: first_picture(bench),
                              report=lambda: bench.time_qprof("report"))
    yield versus(f"{work.name}: first picture", best["view"], "report", best["report"], "s", 2)

    start = time.perf_counter()
    viewer = Viewer(bench.qprof)
    yield within(f"{work.name}: zoom or pan while indexing, p95", slow_move_ms(viewer), "ms", 50)
    viewer.wait_until_ready(LIMIT_S)
    yield Row(f"{work.name}: every call indexed after", amount(time.perf_counter() - start, "s"))
    yield within(f"{work.name}: zoom or pan, p95", slow_move_ms(viewer), "ms", 50)

    drawn = viewer.get("timeline", **lanes_and_end(viewer)[0], status=200)["lanes"]
    calls = sum(item[3] or 1 for lane in drawn if lane["kind"] == "calls" for item in lane["items"])
    yield exactly(f"{work.name}: calls in the picture", calls, work.calls)
    yield within(f"{work.name}: the server's memory", peak_mib(viewer), "MiB", 1024)
    viewer.stop()
