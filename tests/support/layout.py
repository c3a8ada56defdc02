"""Where things are. QPROF_BUILD names the build folder under test."""
import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests/programs"
FIXTURES = ROOT / "tests/fixtures"
INCLUDE = ROOT / "runtime/hooks"
# Every build folder uses it, since most test programs do not depend on qprof's build.
COMPILED = ROOT / "build-programs"

# Taken out of the environment, where libqprof.so would see a variable that is not its own.
BUILD = Path(os.environ.get("QPROF_BUILD", ROOT / "build")).resolve()


def cmake_setting(name: str, default: str = "") -> str:
    cache = BUILD / "CMakeCache.txt"
    lines = cache.read_text().splitlines() if cache.exists() else []
    return next((line.partition("=")[2] for line in lines if line.startswith(f"{name}:")), default)


LIBDIR = cmake_setting("CMAKE_INSTALL_LIBDIR", "lib")
QPROF = BUILD / "bin/qprof"
LIB = BUILD / LIBDIR
PLUGINS = LIB / "babeltrace2/plugins"
SANITIZED = cmake_setting("QPROF_SANITIZE") == "ON"
