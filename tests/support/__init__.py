"""What the scenario tests and the benchmarks share. The fixtures are in tests/conftest.py."""
from .layout import BUILD, FIXTURES, INCLUDE, LIB, PLUGINS, PROGRAMS, QPROF, ROOT, SANITIZED
from .needs import need, need_cpus, need_root, need_tool
from .processes import run, wait_until
from .programs import build_program
from .qprof import Qprof, Recording
from .results import Report, check_sums, parse_witness

__all__ = [
    "BUILD", "FIXTURES", "INCLUDE", "LIB", "PLUGINS", "PROGRAMS", "QPROF", "ROOT", "SANITIZED",
    "Qprof", "Recording", "Report", "build_program", "check_sums", "need", "need_cpus",
    "need_root", "need_tool", "parse_witness", "run", "wait_until",
]
