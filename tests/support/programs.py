"""Compiles the test programs, once for each text and set of flags."""
import hashlib
import os
from pathlib import Path

from .layout import BUILD, COMPILED, INCLUDE, LIB, PROGRAMS, ROOT
from .needs import need_tool
from .processes import run


def build_program(
    source: str | Path,
    *flags: object,
    compiler: str | None = None,
    instrument: bool = True,
    sites: bool = False,
    link: bool = False,
    shared: bool = False,
    name: str | None = None,
) -> Path:
    """Builds a file of tests/programs, or any absolute path, with -O2 -g and then `flags`.

    `sites` builds with `qprof cc` instead of -finstrument-functions; `link` adds -lqprof;
    `shared` makes libNAME.so. The result is cached: change only a copy.
    """
    source = PROGRAMS / source
    compiler = compiler or ("gcc" if source.suffix == ".c" else "g++")
    need_tool(compiler)
    command = [compiler, "-O2", "-g", "-pthread", f"-I{INCLUDE}", str(source)]
    command = [str(BUILD / "bin/qprof-cc")] * sites + command
    command += ["-finstrument-functions"] * (instrument and not sites)
    command += ["-shared", "-fPIC"] * shared
    command += [str(flag) for flag in flags]
    command += [f"-L{LIB}", f"-Wl,-rpath,{LIB}", "-Wl,--no-as-needed", "-lqprof"] * link

    inputs = [source, *sorted(PROGRAMS.glob("*.h")), *INCLUDE.glob("qprof.h")]
    inputs += [path for flag in flags if os.path.isfile(path := PROGRAMS / str(flag))]
    inputs += [*(ROOT / "runtime/compiler").glob("**/*.*"), ROOT / "cmake/settings.cmake",
               ROOT / "tracepoints/sites/lists.h"] * sites
    digest = hashlib.sha256(b"".join([repr(command).encode(), *map(Path.read_bytes, inputs)]))
    name = name or (f"lib{source.stem}.so" if shared else source.stem)
    program = COMPILED / digest.hexdigest()[:16] / name
    if not program.exists():
        program.parent.mkdir(parents=True, exist_ok=True)
        unfinished = program.with_name(f"{name}.{os.getpid()}")
        run(*command, "-o", unfinished, cwd=PROGRAMS, timeout=600)
        unfinished.rename(program)
    return program
