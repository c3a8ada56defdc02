"""The flight recorder's memory over ten minutes"""
import re
import signal
import time
from collections.abc import Iterator
from pathlib import Path

from support import build_program
from support.processes import finish

from ..harness import Bench
from ..rows import Row, versus

ON_REQUEST = True


def shared_kib(pid: int) -> float:
    """Rings count by their size: their pages become resident only as they are first written."""
    ranges = re.findall(r"^(\w+)-(\w+) ...s", Path(f"/proc/{pid}/maps").read_text(), re.MULTILINE)
    return sum(int(end, 16) - int(begin, 16) for begin, end in ranges) / 1024


def memory_mib(recorder: int) -> float:
    """Private pages of the recorder and LTTng's daemons, and all that the recorder shares."""
    network = Path(f"/proc/{recorder}/ns/net").readlink()
    total = shared_kib(recorder)
    for process in Path("/proc").glob("[0-9]*"):
        try:
            status = (process / "status").read_text()
            found = re.match(r"Name:\t(?:qprof|lttng).*RssAnon:\s*(\d+)", status, re.DOTALL)
            if found and (process / "ns/net").readlink() == network:
                total += int(found[1])
        except OSError:  # it has ended
            continue
    return total / 1024


def measure(bench: Bench) -> Iterator[Row]:
    seconds = bench.size(600, 10)
    recorder = bench.qprof.start(
        "record", "--flight-recorder", "--slower-than", "frame=1h", "--",
        "sh", "-c", 'while "$0" spike; do :; done', build_program("scenarios.c"))
    time.sleep(seconds * 0.2)
    early = memory_mib(recorder.pid)
    time.sleep(seconds * 0.8)
    late = memory_mib(recorder.pid)
    assert recorder.poll() is None, finish(recorder, status=None).stderr
    recorder.send_signal(signal.SIGTERM)
    finish(recorder, status=None)
    yield versus(f"memory after {seconds} s", late, f"after {seconds // 5} s", early, "MiB", 1.1)
