"""One function under several symbols, and several functions at one address."""
import pytest

from support import build_program, need_tool, run

FOLDING = ("-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all")


def build(*flags, compiler="gcc"):
    library = build_program("awkward_plugin.c", shared=True)
    place = (f"-L{library.parent}", f"-Wl,-rpath,{library.parent}", "-lawkward_plugin")
    return build_program("identities.c", *flags, *place, compiler=compiler)


def explained_calls(qprof, recording, name):
    return qprof.json("why", recording.trace, "--function", name)["calls"]


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", []),
    ("gcc", ["-no-pie", "-fno-pie"]),
    ("gcc", ["-fcf-protection", "-Wl,-z,now"]),
    ("gcc", ["-fuse-ld=gold"]),
    ("gcc", ["-fuse-ld=lld"]),
    ("gcc", ["-flto"]),
    ("clang", []),
], ids=str)
def test_clones_and_stubs_go_by_their_source_name(qprof, compiler, flags):
    recording = qprof.record(build(*flags, compiler=compiler), options=["--include", "scale,entry"])
    assert "matches no" not in recording.stderr
    assert len(qprof.report(recording).names) == 2
    assert explained_calls(qprof, recording, "scale") == 5
    assert explained_calls(qprof, recording, "entry") == 1


@pytest.mark.parametrize("name", ["open_valve", "close_valve"])
def test_folded_functions_are_named_together(qprof, name):
    need_tool("ld.lld")
    recording = qprof.record(build(*FOLDING, compiler="clang"), options=["--include", name])
    assert qprof.report(recording).names == {"close_valve | open_valve"}
    assert explained_calls(qprof, recording, name) == 3


def test_folded_functions_in_a_debug_file(qprof):
    need_tool("ld.lld")
    program = qprof.copy(build(*FOLDING, "-Wl,--export-dynamic-symbol=open_valve",
                               compiler="clang"))
    run("objcopy", "--only-keep-debug", program, f"{program}.debug")
    run("strip", program)
    assert "close_valve | open_valve" in qprof.report(qprof.record(program)).names


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_coroutine_has_no_row_that_passes_for_a_whole_call(qprof, compiler, level):
    program = build_program("coroutine_legs.cc", "-std=c++20", level, compiler=compiler)
    recording = qprof.record(program, options=["--exclude", "std::*,__gnu_cxx::*,Job::*,operator"])
    legs = ["first leg", "leg"] if compiler == "g++" else ["first leg"]
    assert qprof.report(recording).names == {
        "main", "start()", "Server::Server()",
        *(f"{name} [coroutine {leg}]" for name in ("Server::serve(int)", "fetch()")
          for leg in legs),
    }
    assert explained_calls(qprof, recording, "fetch() [coroutine first leg]") == 1
    chosen = qprof.report(qprof.record(program, options=["--include", "Server::serve"]))
    assert len(chosen.names) == len(legs)
