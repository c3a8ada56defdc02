"""Real libraries under a steady load. Each program's `step` is one unit of its work."""
from dataclasses import dataclass
from pathlib import Path

from support import build_program, need
from support.duktape import SOURCE, quiet_script

from .harness import PROGRAMS

COMPILERS = {"GCC": ("gcc", "g++"), "Clang": ("clang", "clang++")}


@dataclass
class RealProgram:
    name: str
    source: Path
    package: str
    packaged_file: Path
    rounds: int  # for about a third of a second
    recorded_at_most: float = 1.05

    def build(self, compiler: str, *link_flags: str, sites: bool = False,
              instrument: bool = False) -> Path:
        need(self.packaged_file.exists(), f"Debian's {self.package}")
        driver = COMPILERS[compiler][self.source.suffix != ".c"]
        standard = ["-std=c++17"] * (self.source.suffix != ".c")
        code = build_program(self.source, "-c", "-g0", "-DNDEBUG", *standard, compiler=driver,
                             sites=sites, instrument=instrument, name="code.o")
        shell = ["duktape_shell.c", f"-I{SOURCE.parent}"] * (self.source == SOURCE)
        return build_program(code, *shell, "-lm", *link_flags, compiler=driver, instrument=False,
                             sites=sites and not link_flags, name=self.source.stem)

    def argument(self, share: float) -> object:
        rounds = max(1, round(self.rounds * share))
        return quiet_script(rounds) if self.source == SOURCE else rounds


INCLUDE = Path("/usr/include")
REAL_PROGRAMS = [
    RealProgram("nlohmann-json", PROGRAMS / "json_service.cc", "nlohmann-json3-dev",
                INCLUDE / "nlohmann", 1000),
    RealProgram("Duktape", SOURCE, "duktape-dev", SOURCE, 20_000),
    RealProgram("Eigen filter", PROGRAMS / "kalman_filter.cc", "libeigen3-dev", INCLUDE / "eigen3",
                500_000),
    RealProgram("Beast server", PROGRAMS / "http_server.cc", "libboost-dev",
                INCLUDE / "boost/beast", 15_000, recorded_at_most=1.15),
]
