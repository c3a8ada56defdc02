"""The machine's side of patchable sites, driven by site_patcher.c with no recorder."""
import errno
import re

import pytest

from support import PROGRAMS, ROOT, build_program, need_tool, run
from support.perf import calls, stacks
from support.sites import function_names

ARM = "aarch64-linux-gnu-gcc"
EMULATOR = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
FUNCTIONS = ["integers", "reals", "extended", "in_two_registers", "in_memory", "variadic",
             "thrifty", "trusting", "with_cold_return", "with_jump_table", "with_loop_at_entry",
             "with_tail_call", "with_tail_call_on_stack"]
BUILDS = {
    "gcc": ["gcc"],
    "gcc, not optimized": ["gcc", "-O0", "-no-pie", "-fno-pic"],
    "gcc, guarded": ["gcc", "-fcf-protection", "-masm=intel"],
    "gcc, return thunks": ["gcc", "-mfunction-return=thunk", "-fno-asynchronous-unwind-tables"],
    "gcc, with no marks": ["gcc", "-mcmodel=large"],
    "clang": ["clang"],
    "clang, guarded": ["clang", "-fcf-protection"],
    "clang, small": ["clang", "-Os"],
    "aarch64 gcc": [ARM],
    "aarch64 gcc, guarded": [ARM, "-mbranch-protection=standard"],
    "aarch64 clang": ["clang", "--target=aarch64-linux-gnu", "-mbranch-protection=bti", "-Os"],
}


def patcher(compiler):
    sources = [*ROOT.glob("runtime/hooks/sites/*.c"), *ROOT.glob("tracepoints/sites/*.c"),
               ROOT / "runtime/hooks/system/syscall.c", ROOT / "runtime/hooks/system/dynamic.c"]
    return build_program("site_patcher.c", "-O1", "-D_GNU_SOURCE", "-fvisibility=hidden",
                         f"-I{ROOT}", *sorted(sources), compiler=compiler, instrument=False,
                         shared=True)


class Shapes:
    def __init__(self, build):
        compiler, *flags = BUILDS[build]
        self.is_arm = build.startswith("aarch64")
        need_tool(*[ARM, EMULATOR[0]] * self.is_arm)
        self.path = build_program("site_shapes.c", *flags, compiler=compiler, sites=True)

    def run(self, rounds, *variables):
        if self.is_arm:
            settings = [word for variable in variables for word in ("-E", variable)]
            return run(*EMULATOR, *settings, self.path, rounds).stdout
        return run("env", *variables, self.path, rounds).stdout

    def patch(self, rounds, *variables):
        """The calls by name, and what else the patcher says. The program's result must stay."""
        preload = f"LD_PRELOAD={patcher(ARM if self.is_arm else 'gcc')}"
        output, names = self.run(rounds, preload, *variables), function_names(self.path)
        assert self.run(rounds) in output
        calls = re.findall(r"^calls (\w+) (\d+)", output, re.M)
        facts = re.findall(r"^patcher (\w+) (\S+)", output, re.M)
        return ({names[int(address, 16)]: int(count) for address, count in calls},
                {name: int(value) for name, value in facts})


@pytest.mark.parametrize("build", BUILDS)
def test_every_call_is_seen_and_every_register_survives(build):
    calls, facts = Shapes(build).patch(3)
    assert {name: calls.get(name) for name in FUNCTIONS} == dict.fromkeys(FUNCTIONS, 3)
    assert (calls["main"], calls["rarely"]) == (1, 6)
    assert facts == {"error": 0, "unmatched": 0, "toggles": 0, "as_built": 1}
    assert ("left_out" in calls) == (not build.startswith("gcc") or "no marks" in build)


@pytest.mark.parametrize("build", ["gcc, guarded", "clang, guarded", "aarch64 gcc"])
def test_sites_go_on_and_off_under_a_running_thread(build):
    shapes = Shapes(build)
    _, facts = shapes.patch(300 if shapes.is_arm else 30_000, "TOGGLE=1")
    assert facts["toggles"] >= 4 and facts["as_built"]


def test_a_program_that_may_not_write_its_code_is_left_alone():
    calls, facts = Shapes("gcc").patch(3, "FORBID=1")
    if "forbidden" not in facts:
        pytest.skip("needs PR_SET_MDWE, of Linux 6.3")
    assert (calls, facts["error"], facts["as_built"]) == ({}, -errno.EACCES, 1)


@pytest.mark.parametrize("build", ["gcc", "clang, small"])
def test_a_recording_has_each_call_once(qprof, build):
    shapes = Shapes(build)
    done = qprof.execute(shapes.path, 3, env={"QPROF_FILE": "a.ptrace", "QPROF_OVERHEAD": "off"})
    assert done.stdout == shapes.run(3)
    report = qprof.report("a.ptrace")
    assert [name for name in FUNCTIONS if report.function(name)["calls"] != 3] == []


def test_short_calls_keep_their_times(qprof):
    program = build_program("short_spins.c", sites=True)
    report = qprof.report(qprof.record(program, options=["--overhead", "off"]))
    for ns in 50, 3000, 40000:
        row = report.function(f"ns_{ns}")
        assert row["calls"] == 200 and 0.9 * ns - 50 <= row["min_ns"] <= ns + 2000


@pytest.fixture(params=["g++", "clang++", "clang++ -Os -fno-omit-frame-pointer"])
def tail_calls(request):
    """With -Os, Clang makes conditional tail calls."""
    compiler, *flags = request.param.split()
    return build_program("tail_calls.cc", "-std=c++20", *flags, compiler=compiler, sites=True)


def test_a_tail_call_lies_within_its_caller(qprof, tail_calls):
    done = qprof.execute(tail_calls, env={"QPROF_FILE": "a.ptrace"})
    assert done.stdout == run(tail_calls).stdout
    report = qprof.report("a.ptrace")
    for name in ("in_libc", "through_pointer", "on_stack", "ends_block", "block", "if_asked",
                 "handler", "through_local_table", "through_either_table", "through_thread_local"):
        row = report.function(name)
        assert row["min_ns"] >= 2e6 and not row["incomplete"]
    tree = stacks(qprof.report("a.ptrace", "--tree"))
    assert {("main", "through_pointer", "in_libc"), ("main", "on_stack", "weigh", "in_libc"),
            ("main", "thrown_through", "thrower"), ("fiber", "in_libc"),
            ("main", "with_buffer", "if_asked", "in_libc")} <= set(tree)
    assert report.function("if_asked")["calls"] == 1


def test_samples_do_not_show_the_trampoline_of_tail_calls(qprof, tail_calls):
    tree = stacks(qprof.report(qprof.record(tail_calls, options=["--sample"]), "--tree"))
    # A sample of the hooks' own work does show it.
    sleeps = [path for path in tree if "nanosleep" in path[-1]]
    assert any(path[:3] == ("main", "through_pointer", "in_libc") for path in sleeps)
    assert not [path for path in sleeps if "qp_tail_call" in path]


@pytest.mark.parametrize("overhead", [None, "3", "off"])
def test_a_chain_of_tail_calls_needs_no_stack(qprof, tail_calls, overhead):
    variables = {"QPROF_FILE": "a.ptrace", "QPROF_OVERHEAD": overhead} if overhead else {}
    done = qprof.execute("prlimit", "--stack=1000000", tail_calls, 200_001, env=variables)
    assert done.stdout == "1 1\n"
    if overhead == "off":
        assert qprof.report("a.ptrace").function("pong")["calls"] == 100_001


def test_a_recursion_through_tail_calls_may_fill_most_of_the_stack(qprof, tail_calls):
    command = "prlimit", "--stack=1000000", tail_calls, "deep", 50_000
    done = qprof.execute(*command, env={"QPROF_FILE": "a.ptrace", "QPROF_OVERHEAD": "off"})
    assert done.stdout == qprof.execute(*command).stdout
    report = qprof.report("a.ptrace")
    assert report.function("step_down")["calls"] == 50_000
    assert report.function("through_thread_local")["min_ns"] >= 2e6


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_signal_handler_can_unwind_from_every_instruction(qprof, compiler):
    program = build_program("stepped_exits.c", "-fno-omit-frame-pointer", compiler=compiler,
                            sites=True)
    variables = {"QPROF_FILE": "a.ptrace", "QPROF_OVERHEAD": "off",
                 "QPROF_EXCLUDE": "check_frame,set_stepping,on_step"}
    assert qprof.execute(program, env=variables).stdout == "26 1 0\n"
    assert qprof.report("a.ptrace").function("returns")["calls"] == 12


@pytest.mark.parametrize("in_library", [False, True])
def test_a_tail_call_of_dlopen_searches_its_binarys_run_path(qprof, in_library):
    library = build_program("sites_project/library.c", shared=True, instrument=False)
    program = build_program("tail_loader.c", f"-Wl,--enable-new-dtags,-rpath,{library.parent}",
                            compiler="clang", sites=True, shared=in_library)
    if in_library:
        qprof.execute("cc", program, "-o", "loader")
        program = "./loader"
    qprof.execute(program, library.name, env={"QPROF_FILE": "a.ptrace"})
    assert qprof.report("a.ptrace").function("nap")["min_ns"] >= 2e6


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("in_library", [False, True])
def test_the_loader_sees_the_true_caller_behind_another_binary_or_a_pointer(
        qprof, compiler, in_library):
    library = build_program("sites_project/library.c", shared=True, instrument=False)
    forwarder = build_program("tail_forwarder.c", shared=True, instrument=False)
    jumps = PROGRAMS / "tail_jumps.c"
    if in_library:
        jumps = build_program(jumps, forwarder, compiler=compiler, sites=True, shared=True)
    program = build_program("tail_forwarded.c", f"-Wl,--enable-new-dtags,-rpath,{library.parent}",
                            jumps, forwarder, compiler=compiler, sites=True)
    assert qprof.execute(program, library.name).stdout == "1 1 1 1\n"
    recording = qprof.record(program, library.name)
    assert recording.stdout == "1 1 1 1\n"
    report = qprof.report(recording, "--tree")
    names = ["open_apart", "outer", "inner", "next", "through_pointer"]
    count = (1, 0) if compiler == "gcc" and not in_library else (0, 1)
    assert calls(report) == {"main": (1, 0), "nap": (1, 0), **dict.fromkeys(names, count)}
    assert ("main", "nap") in stacks(report) and report.function("nap")["min_ns"] >= 2e6


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_recorded_tail_calls_run_under_valgrind(qprof, compiler):
    need_tool("valgrind")
    library = build_program("sites_project/library.c", shared=True, instrument=False)
    program = build_program("tail_loader.c", "-gdwarf-4", compiler=compiler, sites=True)
    qprof.execute("valgrind", "--tool=none", program, library, env={"QPROF_FILE": "a.ptrace"})
    assert qprof.report("a.ptrace").function("nap")["min_ns"] >= 2e6


def test_the_manuals_recipe_for_rust(qprof):
    need_tool("rustc")
    (flags,) = re.findall(r'RUSTFLAGS="(.*)"', (ROOT / "docs/cc.md").read_text())
    qprof.execute("rustc", "-O", *flags.split(), PROGRAMS / "napper.rs", env={"RUSTC_BOOTSTRAP": 1})
    nap = qprof.report(qprof.record("./napper")).function("napper::nap")
    assert nap["calls"] == 5 and nap["min_ns"] >= 2e6
