"""Recordings of every format version and of other CPUs, and what the recorder will not trust."""
import struct
import tarfile

import pytest

from support import FIXTURES, PROGRAMS, ROOT, build_program, need_tool, processes, run
from support.control import Controlled
from support.fibers import FIBER_PATHS
from support.layout import COMPILED
from support.routes import ROUTES, call_paths


@pytest.fixture
def version_1(tmp_path):
    with tarfile.open(FIXTURES / "hooks-format-1.tar.xz") as archive:
        archive.extractall(tmp_path)
    return tmp_path


@pytest.mark.parametrize("route", ROUTES)
def test_format_1_still_reads(qprof, version_1, route):
    paths = call_paths(qprof, version_1 / route)
    assert paths["main/all/steps/step/step/phase é0/nap"] == (3, 0)
    report = qprof.report(version_1 / route)
    assert report["scheduler"] == "self"
    assert report.function("nap")["total"]["blocked_ns"] > 6 * 4.5e6


def test_an_exec_that_comes_late_in_the_trace_spares_the_next_program(qprof):
    with tarfile.open(FIXTURES / "late-exec.tar.xz") as archive:
        archive.extractall(qprof.folder)
    assert call_paths(qprof, qprof.folder / "replaced") == {"leaf": (101 * 100, 0)}


def test_a_file_converted_to_ctf_reads_the_same(qprof, version_1):
    qprof.babeltrace(version_1 / "file", "-c", "sink.ctf.fs", "-p", 'path="stored"')
    assert qprof.report("stored")["functions"] == qprof.report(version_1 / "file")["functions"]


def test_a_newer_file_is_refused(qprof, version_1):
    with open(version_1 / "file", "r+b") as file:
        file.seek(8)
        file.write(struct.pack("<I", 2))
    assert "upgrade qprof" in qprof.run("report", version_1 / "file", status=1).stderr


def test_clang_builds_the_library(qprof):
    need_tool("clang", "cmake")
    build = COMPILED / "by-clang"
    qprof.execute("cmake", "-S", ROOT, "-B", build, "-DQPROF_HOOKS_ONLY=ON",
                  "-DCMAKE_C_COMPILER=clang", "-DCMAKE_INSTALL_LIBDIR=lib")
    qprof.execute("cmake", "--build", build, "-j2", timeout=600)
    qprof.execute(build_program("scenarios.c"), "calls", 20,
                  env={"LD_PRELOAD": build / "lib/libqprof.so", "QPROF_FILE": "file"})
    assert qprof.report("file").function("fib")["calls"] == 21891


def test_aarch64(qprof):
    need_tool("aarch64-linux-gnu-gcc", "qemu-aarch64", "cmake")
    build = COMPILED / "aarch64"
    lib = build / "lib"
    qprof.execute("cmake", "-S", ROOT, "-B", build, "-DQPROF_HOOKS_ONLY=ON", "-DQPROF_WERROR=ON",
                  "-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64",
                  "-DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc", "-DCMAKE_INSTALL_LIBDIR=lib")
    qprof.execute("cmake", "--build", build, "-j2", timeout=600)

    def record(source, *arguments):
        run("aarch64-linux-gnu-gcc", "-O2", "-g", "-finstrument-functions", PROGRAMS / source,
            f"-L{lib}", f"-Wl,-rpath,{lib}", "-lqprof", "-o", qprof.folder / "program")
        qprof.execute("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "program", *arguments,
                      env={"QPROF_FILE": "file"})
        return qprof.folder / "file"

    report = qprof.report(record("scenarios.c", "calls", 20))
    assert (report["clock"], report.function("fib")["calls"]) == ("cycle counter", 21891)
    trace = record("awkward_stacks.c", "jump")
    assert call_paths(qprof, trace) == {
        "jump": (1, 0), "jump/a": (0, 1), "jump/a/b": (0, 1), "jump/c": (1, 0)}
    assert qprof.report(trace).function("jump")["self"]["blocked_ns"] > 190e6
    assert call_paths(qprof, record("awkward_stacks.c", "two_fibers"))["ping/ping_step"] == (100, 0)
    for scenario, paths in FIBER_PATHS.items():
        assert call_paths(qprof, record("awkward_fibers.c", scenario)) == paths

    library = build_program("sites_project/library.c", compiler="aarch64-linux-gnu-gcc",
                            shared=True, instrument=False)
    program = build_program("tail_loader.c", "--target=aarch64-linux-gnu", f"-L{lib}",
                            f"-Wl,--enable-new-dtags,-rpath,{lib}:{library.parent}",
                            compiler="clang", sites=True)
    qprof.execute("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", program, library.name,
                  env={"QPROF_FILE": "tails"})
    assert qprof.report("tails").function("nap")["min_ns"] >= 2e6

    forwarder = build_program("tail_forwarder.c", compiler="aarch64-linux-gnu-gcc", shared=True,
                              instrument=False)
    for compiler, *flags in (["aarch64-linux-gnu-gcc"], ["clang", "--target=aarch64-linux-gnu"]):
        flags += [f"-L{lib}", forwarder]
        jumps = build_program("tail_jumps.c", *flags, compiler=compiler, sites=True, shared=True)
        program = build_program("tail_forwarded.c", jumps, *flags,
                                f"-Wl,--enable-new-dtags,-rpath,{lib}:{library.parent}",
                                compiler=compiler, sites=True)
        assert qprof.execute("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", program, library.name,
                             env={"QPROF_FILE": "forwarded"}).stdout == "1 1 1 1\n"
        assert call_paths(qprof, qprof.folder / "forwarded")["main/outer/inner"] == (0, 1)

    early = build_program("early_resolver.c", compiler="aarch64-linux-gnu-gcc", shared=True,
                          instrument=False)
    qprof.execute("aarch64-linux-gnu-gcc", f"-L{lib}", f"-Wl,-rpath,{lib},--no-as-needed",
                  "-lqprof", early, "-o", "early")
    qprof.execute("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "early")


def test_nonsense_in_shared_memory_does_not_harm_the_recorder(qprof, trials):
    script = f"for seed in $(seq {trials}); do $0 nonsense $seed; done; $1 calls 10"
    recording = qprof.record(
        "sh", "-c", script, build_program("scribbler.c"), build_program("scenarios.c"),
        options=["--scheduler", "none"])
    assert qprof.report(recording).function("fib")["calls"] == 177


def test_a_file_goes_on_during_an_attach(qprof):
    program = build_program("awkward_processes.c", link=True)
    process = qprof.spawn(program, "bursts", env={"QPROF_FILE": "file"})
    assert process.stdout.readline() == "ready\n"

    def burst(calls):
        print(calls, file=process.stdin, flush=True)
        assert process.stdout.readline() == "done\n"

    burst(10)
    attached = Controlled(qprof, "attach", process.pid)
    burst(100_000)
    attached.process.terminate()
    attached.finish()
    burst(1)
    processes.finish(process)
    assert qprof.report("qprof.data").function("leaf")["calls"] == 100_000
    assert qprof.report("file").function("leaf")["calls"] == 100_011
