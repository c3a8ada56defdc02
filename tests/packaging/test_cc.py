"""`qprof cc`, and the same through pkg-config and CMake, under each build system and linker."""
import os
import re
import shlex
import shutil

import pytest

from support import BUILD, LIB, PROGRAMS, need_tool
from support.sites import functions_with_sites

PROJECT = PROGRAMS / "sites_project"
IN_PROGRAM = ["doubled", "in_archive", "main"]
SOURCES = [PROJECT / "main.cc", PROJECT / "archive.cc"]
CXX = {"gcc": "g++", "clang": "clang++"}
compilers = pytest.mark.parametrize("compiler", CXX)


def dynamic_section(qprof, binary):
    return qprof.execute("readelf", "-d", binary).stdout


def check_project(qprof, folder=".", is_linked=True):
    program, library = (qprof.folder / folder / name for name in ("program", "liblibrary.so"))
    assert functions_with_sites(program) == IN_PROGRAM
    assert functions_with_sites(library) == ["in_library"]
    for binary in (program, library):
        assert "TEXTREL" not in dynamic_section(qprof, binary)
        assert ("[libqprof.so.0]" in dynamic_section(qprof, binary)) == is_linked
    preload = {} if is_linked else {"LD_PRELOAD": LIB / "libqprof.so"}
    qprof.execute(program, env={"QPROF_FILE": "a.ptrace", **preload})
    calls = {re.search(r"(\w+)([<(.]|$)", row["name"])[1]: row["calls"] + row["incomplete"]
             for row in qprof.report("a.ptrace")["functions"]}
    assert calls == {"main": 1, "doubled": 5, "in_archive": 3, "in_library": 3}


def build_by_hand(qprof, cc, cxx, *flags):
    qprof.execute(*cc, "-O2", "-shared", "-fPIC", PROJECT / "library.c", *flags,
                  "-o", "liblibrary.so")
    qprof.execute(*cxx, "-O2", *SOURCES, *flags, "-L.", "-llibrary", "-Wl,-rpath,$ORIGIN", "-o",
                  "program")


@pytest.mark.parametrize("compiler, linker, optimization", [
    *(("gcc", linker, "-fno-lto") for linker in ("bfd", "gold", "lld")),
    *(("gcc", linker, "-flto") for linker in ("bfd", "gold")),
    *(("clang", linker, "-fno-lto") for linker in ("bfd", "gold", "lld")),
    ("clang", "bfd", "-flto"), ("clang", "lld", "-flto=thin"),
])
def test_each_linker_keeps_the_sites_of_what_it_keeps(qprof, compiler, linker, optimization):
    need_tool(CXX[compiler], f"ld.{linker}")
    can_discard = (compiler, linker) != ("clang", "gold")
    build_by_hand(qprof, [qprof.path, "cc", compiler], [qprof.path, "cc", CXX[compiler]], "-Werror",
                  f"-fuse-ld={linker}", optimization, *["-DHAS_GARBAGE"] * can_discard,
                  "-ffunction-sections", "-fcf-protection",
                  "-Wl,--gc-sections,--as-needed,--fatal-warnings,-z,text")
    check_project(qprof)


@compilers
def test_pkg_config(qprof, compiler):
    need_tool(CXX[compiler])
    flags = qprof.execute("pkg-config", "--cflags", "--libs", f"qprof-{compiler}",
                          env={"PKG_CONFIG_PATH": LIB / "pkgconfig"}).stdout
    build_by_hand(qprof, [compiler], [CXX[compiler]], "-flto", *shlex.split(flags),
                  f"-Wl,-rpath,{LIB}")
    check_project(qprof)


def build_with_cmake(qprof, compiler, *options):
    need_tool(CXX[compiler])
    qprof.execute("cmake", "-G", "Ninja", "-S", PROJECT, "-B", "b", "-DCMAKE_BUILD_TYPE=Release",
                  *options, env={"CC": compiler, "CXX": CXX[compiler]})
    qprof.execute("cmake", "--build", "b")


@pytest.mark.parametrize("steps", [["COMPILER"], ["COMPILER", "LINKER"]], ids="+".join)
def test_cmake_launchers(qprof, steps):
    build_with_cmake(qprof, "gcc", *(f"-DCMAKE_{language}_{step}_LAUNCHER={qprof.path};cc"
                                     for language in ("C", "CXX") for step in steps))
    check_project(qprof, "b", is_linked="LINKER" in steps)


@compilers
def test_cmake_package(qprof, compiler):
    prefix = qprof.folder / "a préfix"
    qprof.execute("cmake", "--install", BUILD, "--component", "target", "--prefix", prefix)
    build_with_cmake(qprof, compiler, "-DWITH_PACKAGE=ON", f"-DCMAKE_PREFIX_PATH={prefix}",
                     f"-DCMAKE_INTERPROCEDURAL_OPTIMIZATION={compiler == 'gcc'}")
    check_project(qprof, "b")


def prefixed(qprof, compiler):
    need_tool(CXX[compiler])
    return {"CC": f"qprof cc {compiler}", "CXX": f"qprof cc {CXX[compiler]}",
            "PATH": f"{qprof.path.parent}:{os.environ['PATH']}"}


def test_meson(qprof):
    need_tool("meson")
    qprof.execute("meson", "setup", "b", PROJECT, env=prefixed(qprof, "clang"))
    qprof.execute("ninja", "-C", "b", env=prefixed(qprof, "clang"))
    check_project(qprof, "b")


def test_autoconf_and_make(qprof):
    need_tool("autoconf", "make")
    shutil.copytree(PROJECT, qprof.folder, dirs_exist_ok=True)
    qprof.execute("sh", "-ec", "autoconf; ./configure; make", env=prefixed(qprof, "gcc"))
    check_project(qprof)
    found = (qprof.folder / "Makefile").read_text()
    assert "HAVE_GETPID=1" in found and "SIZEOF_LONG=8" in found and "NO_SUCH" not in found


@compilers
@pytest.mark.parametrize("words", [
    ["--version"], ["-v"], ["-dumpmachine"], [], ["-E", "a.c"], ["-MM", "a.c"], ["a.c", "-o"],
    ["-fsyntax-only", "a.c"], ["-c", "broken.c"], ["a.h"], ["-Werror", "-c", "b.s", "c.S"],
], ids=" ".join)
def test_what_makes_no_code_is_as_without_qprof(qprof, compiler, words):
    need_tool(compiler)
    for name, text in {"a.c": "int a;", "a.h": "int f();", "broken.c": "int", "b.s": "ret",
                       "c.S": "ret"}.items():
        (qprof.folder / name).write_text(f"{text}\n")
    plain = qprof.execute(compiler, *words, status=None)
    ours = qprof.run("cc", compiler, *words, status=plain.returncode)
    assert (ours.stdout, ours.stderr) == (plain.stdout, plain.stderr)


@compilers
def test_response_files_languages_and_partial_links(qprof, compiler):
    need_tool(CXX[compiler])
    shutil.copy(PROJECT / "library.c", qprof.folder / "the source")
    (qprof.folder / "inner").write_text("-c -x c 'the source' -o the\\ object.o")
    (qprof.folder / "outer").write_text("-Werror @inner")
    assert qprof.run("cc", compiler, "@outer").stderr == ""
    qprof.run("cc", compiler, "-r", "-O2", "the object.o", *SOURCES, "-o", "all.o")
    qprof.run("cc", CXX[compiler], "all.o", "-x", "c", "/dev/null")
    assert functions_with_sites(qprof.folder / "a.out") == sorted([*IN_PROGRAM, "in_library"])
    qprof.execute("./a.out")


@compilers
def test_a_build_with_hooks_gets_no_sites_as_well(qprof, compiler):
    need_tool(compiler)
    qprof.run("cc", compiler, "-finstrument-functions", PROGRAMS / "site_shapes.c")
    assert functions_with_sites(qprof.folder / "a.out") == []


def test_a_static_program_runs_and_is_told_what_it_lacks(qprof):
    assert "static" in qprof.run("cc", "gcc", "-static", PROGRAMS / "site_shapes.c").stderr
    assert qprof.execute("./a.out").stdout.startswith("sum ")


@pytest.mark.parametrize("words", [["gcc", "-m32"], ["clang", "--target=riscv64-linux-gnu"]])
def test_another_machine_gets_hooks_and_is_told(qprof, words):
    need_tool(words[0])
    done = qprof.run("cc", *words, "-S", "-o", "-", PROJECT / "library.c")
    assert "__cyg_profile_func_enter" in done.stdout and "only x86-64 and AArch64" in done.stderr


@pytest.mark.parametrize("words, status, remedy", [
    ([], 2, "name the compiler first"),
    (["-O2", "a.c"], 2, "name the compiler first"),
    (["no-such-compiler", "a.c"], 1, "qprof cc gcc"),
    (["true", "a.c"], 1, "neither GCC nor Clang"),
])
def test_a_wrong_command_names_the_remedy(qprof, words, status, remedy):
    assert remedy in qprof.run("cc", *words, status=status).stderr
