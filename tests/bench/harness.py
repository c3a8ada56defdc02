"""What every topic measures with."""
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from support import Qprof, Report, need_tool, parse_witness

T = TypeVar("T")
PROGRAMS = Path(__file__).parent / "programs"
LIMIT_S = 1800


@dataclass
class Run:
    seconds: float  # of the whole command
    stdout: str

    @property
    def work_ns(self) -> float:
        """How long the workload says that its work took."""
        (witness,) = parse_witness(self.stdout).values()
        return float(witness["wall_ns"])


@dataclass
class Bench:
    qprof: Qprof
    quick: bool

    def size(self, full: T, quick: T) -> T:
        return quick if self.quick else full

    def fresh(self, name: str) -> Path:
        """A path with nothing at it, so that no timed command has to clear it."""
        path = self.qprof.folder / name
        shutil.rmtree(path, ignore_errors=True)
        return path

    def time(self, *command: object, **options: Any) -> Run:
        start = time.perf_counter()
        done = self.qprof.execute(*command, timeout=LIMIT_S, **options)
        return Run(time.perf_counter() - start, done.stdout)

    def time_qprof(self, *arguments: object, **options: Any) -> Run:
        return self.time(self.qprof.path, *arguments, **options)

    def record(self, *command: object, options: tuple[str, ...] = (), **more: Any) -> Run:
        """Into qprof.data, which the reading commands take by default."""
        return self.time_qprof("record", "-o", self.fresh("qprof.data"), *options, "--", *command,
                               **more)

    def report(self) -> Report:
        return self.qprof.report(timeout=LIMIT_S)

    def peak_mib(self, *arguments: object) -> float:
        """The largest resident size of a qprof command."""
        need_tool("time")
        output = self.qprof.folder / "peak"
        self.time("time", "-f", "%M", "-o", output, self.qprof.path, *arguments)
        return int(output.read_text()) / 1024

    def race(self, **rivals: Callable[[], Run]) -> dict[str, list[Run]]:
        """Runs them in turn, several times, so that a noisy spell hits them all alike."""
        runs: dict[str, list[Run]] = {name: [] for name in rivals}
        for _ in range(self.size(5, 1)):
            for name, rival in rivals.items():
                runs[name].append(rival())
        return runs

    def best_seconds(self, **rivals: Callable[[], Run]) -> dict[str, float]:
        return {name: least_seconds(runs) for name, runs in self.race(**rivals).items()}


def least_seconds(runs: list[Run]) -> float:
    return min(run.seconds for run in runs)


def least_work_ns(runs: list[Run]) -> float:
    return min(run.work_ns for run in runs)


def count_calls(report: Report) -> int:
    return sum(function["calls"] for function in report["functions"])


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
