"""Real libraries under a steady load. Each program's `step` is one unit of its work.

`python3 -m bench.real_programs` compiles them ahead of a benchmark.
"""
import hashlib
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from support import BUILD, LIB, ROOT, build_program, need, need_tool, run
from support.duktape import SOURCE, quiet_script

from .harness import PROGRAMS

COMPILERS = {"GCC": ("gcc", "g++"), "Clang": ("clang", "clang++")}
XRAY = ("-fxray-instrument", "-fxray-instruction-threshold=1")
HOOKS = ("-finstrument-functions",)
DRIVER = ROOT / "runtime/compiler"
# What decides the code that `qprof cc` has each compiler make.
SITE_MAKERS = {
    "GCC": sorted([*DRIVER.glob("*.specs"), *DRIVER.glob("placer/*"),
                   ROOT / "tracepoints/sites/lists.h"]),
    "Clang": [LIB / "pkgconfig/qprof-clang.pc"],
}


@dataclass
class RealProgram:
    name: str
    source: Path
    package: str
    packaged_file: Path
    rounds: int  # for about a third of a second
    recorded_at_most: float = 1.05

    def driver(self, compiler: str) -> str:
        return COMPILERS[compiler][self.source.suffix != ".c"]

    def compile(self, compiler: str, *flags: str, sites: bool = False) -> Path:
        """This is slow, so the object is kept under a name that suits any checkout."""
        need(self.packaged_file.exists(), f"Debian's {self.package}")
        need_tool(self.driver(compiler))
        command = [self.driver(compiler), "-c", "-O2", "-pthread", "-DNDEBUG", *flags,
                   *["-std=c++17"] * (self.source.suffix != ".c")]
        inputs = [self.source, PROGRAMS / "turns.h", ROOT / "tests/programs/stopwatch.h"]
        inputs += SITE_MAKERS[compiler] * sites
        words = repr([command, run(command[0], "--version").stdout]).encode()
        digest = hashlib.sha256(b"".join([words, *map(Path.read_bytes, inputs)])).hexdigest()
        code = BUILD / "bench-objects" / f"{self.source.stem}-{digest[:16]}.o"
        if not code.exists():
            code.parent.mkdir(exist_ok=True)
            unfinished = code.with_suffix(f".{os.getpid()}")
            run(*[BUILD / "bin/qprof-cc"] * sites, *command, self.source, "-o", unfinished,
                timeout=900)
            shutil.move(unfinished, code)
        return code

    def build(self, compiler: str, *flags: str, sites: bool = False) -> Path:
        shell = [PROGRAMS / "duktape_service.c", f"-I{SOURCE.parent}"] * (self.source == SOURCE)
        return build_program(self.compile(compiler, *flags, sites=sites), *shell, "-lm", *flags,
                             compiler=self.driver(compiler), instrument=False, sites=sites,
                             name=self.source.stem)

    def argument(self, share: float) -> object:
        rounds = max(1, round(self.rounds * share))
        return quiet_script(rounds) if self.source == SOURCE else rounds


INCLUDE = Path("/usr/include")
JSON = RealProgram("nlohmann-json", PROGRAMS / "json_service.cc", "nlohmann-json3-dev",
                   INCLUDE / "nlohmann", 1000)
DUKTAPE = RealProgram("Duktape", SOURCE, "duktape-dev", SOURCE, 20_000)
REAL_PROGRAMS = [
    JSON,
    DUKTAPE,
    RealProgram("Eigen filter", PROGRAMS / "kalman_filter.cc", "libeigen3-dev", INCLUDE / "eigen3",
                500_000),
    RealProgram("Beast server", PROGRAMS / "http_server.cc", "libboost-dev",
                INCLUDE / "boost/beast", 15_000, recorded_at_most=1.15),
]


def build_every_way(program: RealProgram) -> None:
    for compiler in COMPILERS:
        program.build(compiler)
        program.build(compiler, sites=True)
    program.build("GCC", *HOOKS)
    program.build("Clang", *XRAY)


if __name__ == "__main__":
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(build_every_way, REAL_PROGRAMS))
