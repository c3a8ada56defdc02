"""What a recording of nothing costs"""
from collections.abc import Iterator
from contextlib import closing

from support.lttng import SessionDaemon

from ..harness import Bench, Run, least_seconds
from ..rows import Row, versus


def plain_session(bench: Bench) -> Run:
    """A session needs an event to start; enabling it is not counted."""
    seconds = bench.time("lttng", "create", f"--output={bench.fresh('plain')}").seconds
    bench.time("lttng", "enable-event", "--userspace", "qprof:*")
    seconds += sum(bench.time("lttng", step).seconds for step in ("start", "stop", "destroy"))
    return Run(seconds, "")


def measure(bench: Bench) -> Iterator[Row]:
    def record() -> Run:
        return bench.record("true")

    with closing(SessionDaemon()):
        best = bench.best_seconds(lttng=lambda: plain_session(bench), joined=record)
    best["private"] = least_seconds(bench.race(private=record)["private"])
    for name, label in (("joined", "with a running daemon"), ("private", "with its own daemon")):
        yield versus(f"record -- true, {label}", best[name] * 1000,
                     "lttng create..destroy", best["lttng"] * 1000, "ms", 1 / 5)
