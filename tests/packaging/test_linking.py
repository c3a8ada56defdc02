"""The library stays in the link, however the linker is told to drop what seems unused."""
import shlex

import pytest

from support import BUILD, LIB, PROGRAMS, need_tool

DROPPING = ["-O2", "-flto", "-ffunction-sections", "-Wl,--gc-sections,--as-needed"]
TOOLCHAINS = [("gcc", "bfd"), ("gcc", "gold"), ("clang", "bfd"), ("clang", "gold"),
              ("clang", "lld")]
toolchains = pytest.mark.parametrize("compiler, linker", TOOLCHAINS)


def link(qprof, compiler, linker, *words):
    need_tool(compiler, f"ld.{linker}")
    qprof.execute(compiler, f"-fuse-ld={linker}", *DROPPING, "-finstrument-functions",
                  PROGRAMS / "sanitized.c", *words)


def needs_the_library(qprof, file):
    return "[libqprof.so.0]" in qprof.execute("readelf", "-d", file).stdout


@toolchains
def test_a_program_with_plain_lqprof(qprof, compiler, linker):
    link(qprof, compiler, linker, f"-L{LIB}", "-lqprof")
    qprof.execute("./a.out", env={"LD_LIBRARY_PATH": LIB, "QPROF_FILE": "run.ptrace"})
    assert qprof.report("run.ptrace").function("main")["calls"] == 1


@toolchains
def test_a_library_with_pkg_config(qprof, compiler, linker):
    flags = qprof.execute("pkg-config", "--libs", "qprof",
                          env={"PKG_CONFIG_PATH": LIB / "pkgconfig"}).stdout
    link(qprof, compiler, linker, "-shared", "-fPIC", *shlex.split(flags), "-lm")
    assert needs_the_library(qprof, "a.out")
    assert "libm.so" not in qprof.execute("readelf", "-d", "a.out").stdout


def test_the_cmake_package(qprof):
    qprof.execute("cmake", "--install", BUILD, "--component", "target", "--prefix", "a prefix")
    (qprof.folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.20)
        project(user C)
        find_package(qprof REQUIRED)
        add_library(plugin SHARED "{PROGRAMS}/sanitized.c")
        add_executable(program "{PROGRAMS}/sanitized.c")
        qprof_instrument(plugin)
        qprof_instrument(program)
    """)
    qprof.execute("cmake", "-G", "Ninja", "-B", "b", f"-DCMAKE_PREFIX_PATH={qprof.folder}/a prefix",
                  env={"CFLAGS": " ".join(DROPPING)})
    qprof.execute("cmake", "--build", "b")
    assert needs_the_library(qprof, "b/libplugin.so") and needs_the_library(qprof, "b/program")
