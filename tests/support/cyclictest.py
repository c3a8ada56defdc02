"""Wake-up latency as qprof and Debian's cyclictest each measure it, in one run."""
import json

from .needs import need_root, need_tool
from .perf import need_tracepoints
from .qprof import Qprof


def latencies_us(qprof: Qprof) -> dict[str, tuple[float, float]]:
    """Ours and its own, for p50, p99 and max."""
    need_root()
    need_tool("cyclictest")
    need_tracepoints()
    recording = qprof.record("cyclictest", "-q", "-p", 80, "-i", 1000, "-l", 1000, "-h", 20000,
                             "--default-system", "--json=own.json")
    [own] = json.loads((qprof.folder / "own.json").read_text())["thread"].values()
    values = sorted(int(us) for us, count in own["histogram"].items() for _ in range(count))
    ours = max((thread["wakeup_latency"] or {"count": 0} for thread in
                qprof.json("report", recording.trace, "--threads")["threads"]),
               key=lambda latency: int(latency["count"]))
    theirs = {"p50": values[len(values) // 2], "p99": values[len(values) * 99 // 100 - 1],
              "max": own["max"]}
    return {key: (ours[f"{key}_ns"] / 1000, us) for key, us in theirs.items()}
