"""How far back the flight recorder reaches, on a busy program that is built with `qprof cc`"""
import signal
import time
from collections.abc import Iterator

from support.control import Controlled
from support.processes import finish

from ..harness import Bench
from ..real_programs import JSON
from ..rows import Row, amount


def measure(bench: Bench) -> Iterator[Row]:
    recording = Controlled(bench.qprof, "record", "--flight-recorder", "-o", bench.fresh("reach"),
                           "--", JSON.build("GCC", sites=True), 10**9)
    running_s = bench.size(80, 2)
    time.sleep(running_s)
    recording.ask("snapshot")
    recording.expect("snapshot")
    recording.process.send_signal(signal.SIGTERM)
    finish(recording.process, status=None)
    (step,) = (row for row in bench.qprof.report("reach")["functions"]
               if row["name"].startswith("step"))
    seconds = step["total"]["wall_ns"] / 1e9
    yield Row(f"{JSON.name}, after {running_s} s: reaches back", amount(seconds, "s"),
              target=">= 60 s", met=seconds >= 60)
