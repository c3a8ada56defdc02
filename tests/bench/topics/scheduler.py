"""What each scheduler source adds to a context switch, a system call and a request to Redis"""
import os
import random
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from support import build_program, need_tool, wait_until
from support.needs import need_root
from support.processes import finish
from support.remote import free_ports, listens

from ..harness import PROGRAMS, Bench, Run
from ..rows import Row, versus
from ..turns import Turns

# The targets are those of the default source.
TARGETS = {"switch": 1.25, "call": 1.05, "redis": 1.10}


def working_sources(bench: Bench) -> list[str]:
    return re.findall(r"^  (lttng|bpf|perf|perf-switch) +works", bench.time_qprof("doctor").stdout,
                      re.MULTILINE)


def recorder(bench: Bench, source: str, *options: str) -> list[object]:
    """What goes before a command. For the source `alone`, nothing."""
    if source == "alone":
        return []
    return [bench.qprof.path, "record", "-o", bench.fresh("qprof.data"), "--scheduler", source,
            *options, "--"]


def least(bench: Bench, count: int, sources: list[str], run: Callable[[str], Run]
          ) -> dict[str, float]:
    """Each run prints its nanoseconds."""
    runs = bench.race(**{source: partial(run, source) for source in ["alone", *sources]})
    return {name: min(int(run.stdout) for run in each) / count for name, each in runs.items()}


def rows(label: str, kind: str, sources: list[str], ns: dict[str, float]) -> Iterator[Row]:
    for source in sources:
        yield versus(f"{label}: {source}", ns[source], "alone", ns["alone"], "ns",
                     TARGETS[kind] if source == "bpf" else None)


def switches(bench: Bench, program: Path, sources: list[str]) -> Iterator[Row]:
    need_tool("perf")
    count = bench.size(300_000, 10_000)

    def run(source: str) -> Run:
        if source == "peer":
            return bench.time("perf", "sched", "record", "-q", "--no-buildid-cache", "-o",
                              "perf.data", program, "switch", count)
        return bench.time(*recorder(bench, source), program, "switch", count)

    ns = least(bench, count, [*sources, "peer"], run)
    yield from rows("a context switch", "switch", sources, ns)
    if "bpf" in sources:
        yield versus("a context switch: bpf", ns["bpf"], "perf sched", ns["peer"], "ns", 1)


def system_calls(bench: Bench, program: Path, sources: list[str]) -> Iterator[Row]:
    count = bench.size(1_000_000, 50_000)

    def inside(source: str) -> Run:
        return bench.time(*recorder(bench, source), program, "call", count)

    def outside(source: str) -> Run:
        recorded = bench.qprof.spawn(*recorder(bench, source), "sh", "-c", "echo; read -r _")
        assert recorded.stdout and recorded.stdout.readline()
        run = bench.time(program, "call", count)
        finish(recorded, input="\n")
        return run

    yield from rows("a system call", "call", sources, least(bench, count, sources, inside))
    yield from rows("  in another program", "call", sources, least(bench, count, sources, outside))


def redis_request_ns(bench: Bench, source: str) -> float:
    """The server's CPU time. It and its client keep to a CPU each, since sharing one is cheaper."""
    count, cpus, (port,) = 15_000, os.sched_getaffinity(0), free_ports(1)
    server = bench.qprof.spawn(*recorder(bench, source, "--sample"), "taskset", "-c", max(cpus),
                               "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "",
                               "--loglevel", "warning")
    wait_until(lambda: listens(port), "Redis")

    def cpu_seconds_after(requests: int) -> float:
        bench.time("taskset", "-c", min(cpus), "redis-benchmark", "-p", port, "-q", "-t", "get",
                   "-n", requests)
        info = bench.time("redis-cli", "-p", port, "info", "cpu").stdout
        return sum(map(float, re.findall(r"used_cpu_(?:sys|user):([\d.]+)", info)))

    warm = cpu_seconds_after(count // 3)
    spent = cpu_seconds_after(count) - warm
    bench.time("redis-cli", "-p", port, "shutdown", "nosave")
    finish(server)
    return spent * 1e9 / count


def redis(bench: Bench, sources: list[str]) -> Iterator[Row]:
    """A source slows the whole machine's switches, so each turn has a launch of its own."""
    need_tool("redis-server", "redis-benchmark", "redis-cli", "taskset")
    for source in sources:
        turns = Turns({"alone": [], source: []})
        for _ in range(bench.size(25 if source == "bpf" else 7, 1)):
            for name in random.sample(list(turns.ns), 2):
                turns.ns[name].append(redis_request_ns(bench, name))
        alone = turns.ms("alone") * 1e6
        yield from rows("Redis's CPU a request, --sample", "redis", [source],
                        {"alone": alone, source: alone * turns.ratio(source, "alone")})


def measure(bench: Bench) -> Iterator[Row]:
    need_root()
    sources = working_sources(bench)
    program = build_program(PROGRAMS / "kernel_costs.c", instrument=False)
    yield from switches(bench, program, sources)
    yield from system_calls(bench, program, sources)
    yield from redis(bench, sources)
