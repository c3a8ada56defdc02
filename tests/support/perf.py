"""What the tests of perf events, sampling and probes share."""
import json
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pytest

from . import isolation
from .needs import need
from .processes import finish, run
from .programs import build_program
from .qprof import Qprof, Recording
from .results import Json, Report


def unmodified(*flags: str) -> Path:
    return build_program("unmodified.c", "-fomit-frame-pointer", *flags, instrument=False)


def paranoia() -> int:
    setting = Path("/proc/sys/kernel/perf_event_paranoid")
    need(setting.exists(), "a kernel with perf events")
    return int(setting.read_text())


def need_own_perf_events() -> None:
    need(paranoia() <= 2 or os.geteuid() == 0, "root, or a perf_event_paranoid of 2 or less")


def stolen_ns() -> float:
    """A hypervisor's theft is running time to the scheduler, and none to a CPU clock."""
    with open("/proc/stat", encoding="ascii") as stat:
        return int(stat.readline().split()[8]) * 1e9 / os.sysconf("SC_CLK_TCK")


def read_tracefs(name: str) -> str:
    """Mounts it for one command only. Skips the test where that, and so perf, is forbidden."""
    isolation.need_namespaces()
    script = f"mount -t tracefs tracefs /mnt && cat /mnt/{name}"
    done = run("unshare", "--mount", "sh", "-c", script, status=None)
    need(done.returncode == 0, f"tracefs with {name}")
    return done.stdout


def need_tracepoints() -> None:
    read_tracefs("events/sched/sched_switch/id")


HAS_BTF = Path("/sys/kernel/btf/vmlinux").exists()
BPF = pytest.param("bpf", marks=pytest.mark.skipif(not HAS_BTF, reason="needs a kernel with BTF"))


def need_bpf() -> None:
    need_tracepoints()
    need(HAS_BTF, "a kernel with BTF")


def probe(qprof: Qprof, pattern: str, *command: object, options: Sequence[object] = (),
          **more: Any) -> Recording:
    read_tracefs("uprobe_events")
    return qprof.record(*command, options=["--probe", pattern, *options], **more)


def calls(report: Report) -> dict[str, tuple[int, int]]:
    """Each function's complete and incomplete calls."""
    return {row["name"]: (row["calls"], row["incomplete"]) for row in report["functions"]}


def stacks(report: Report) -> dict[tuple[str, ...], Json]:
    """The nodes of `report --tree`, by their stacks."""
    nodes: dict[tuple[str, ...], Json] = {}
    path: tuple[str, ...] = ()
    for node in report["tree"]:
        path = (*path[:node["depth"]], node["name"])
        nodes[path] = node
    return nodes


def tell(process: subprocess.Popen[str], line: object) -> str:
    """Sends a line and returns the answer."""
    assert process.stdin and process.stdout
    print(line, file=process.stdin, flush=True)
    return str(process.stdout.readline())


def start_server(qprof: Qprof, program: Path) -> subprocess.Popen[str]:
    server = qprof.spawn(program, "serve")
    assert server.stdout and server.stdout.readline() == "ready\n"
    return server


class Attachment:
    """`qprof attach`, from the moment that it records."""

    def __init__(self, qprof: Qprof, pid: int, *options: object) -> None:
        self.trace = qprof.folder / "attached"
        self.process = qprof.start("attach", pid, "-o", self.trace, "--control", "-", *options)
        assert self.process.stdout
        started = self.process.stdout.readline()
        assert '"started"' in started, started + finish(self.process, None).stderr
        self.command("status")

    def command(self, line: str) -> None:
        assert json.loads(tell(self.process, line))["event"] == "status"

    def detach(self) -> None:
        finish(self.process, input="detach\n")


def causes_of_pushes(qprof: Qprof, trace: Path) -> set[str]:
    """Why the child of `scheduled push` migrated."""
    tid = qprof.report(trace).thread("pushed")["tid"]
    return {move["cause"] for move in qprof.json("migrations", trace, "--tid", tid)["migrations"]}
