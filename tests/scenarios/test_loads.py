"""Libraries that come, go and change while the program is recorded or attached to."""
import re
import shutil

import pytest

from support import build_program, isolation, need_root, need_tool
from support.control import Controlled, order, service_pid
from support.processes import finish
from support.routes import ROUTES, record_through

NO_ID = "-Wl,--build-id=none"


@pytest.fixture(scope="module")
def host():
    return build_program("plugin_host.c", link=True)


def plugin(qprof, name, *flags, **options):
    """./libNAME.so, which calls NAME once as it is loaded and once in each call."""
    built = build_program("awkward_plugin.c", f"-DNAME={name}", *flags, shared=True,
                          name=f"lib{name}.so", **options)
    return f"./{qprof.copy(built).name}"


def calls(report, *names):
    return [sum(row["calls"] for row in report["functions"] if row["name"] == name)
            for name in names]


def report_without_files(qprof, *trace):
    """So that every name comes from the recording."""
    for library in qprof.folder.glob("*.so"):
        library.unlink()
    return qprof.report(*trace)


def test_a_child_forked_during_a_load(qprof, host):
    commands = [f"open {plugin(qprof, 'alpha')}", f"churn {plugin(qprof, 'omega')}",
                "rounds 100", "fork", "quit"]
    assert calls(qprof.report(qprof.record(host, *commands)), "alpha") == [101]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("flags", [[], [NO_ID, "-g0"]], ids=str)
def test_a_plugin_rewritten_in_place(qprof, host, route, flags):
    """The two have one size, and the same code."""
    alpha, omega = (plugin(qprof, name, *flags) for name in ("alpha", "omega"))
    commands = [command for version in (alpha, omega, alpha) for command in
                (f"run cat {version} >plugin.so", "open ./plugin.so", "call", "close")]
    report = report_without_files(qprof, record_through(qprof, route, host, *commands))
    assert calls(report, "alpha", "omega") == [4, 2]
    assert report.function("alpha")["module"] == str(qprof.folder / "plugin.so")


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("flags", [[], ["-nostartfiles"]], ids=str)
def test_threads_that_load_libraries(qprof, host, route, flags):
    names = ("alpha", "omega", "third")
    cycles = [f"cycle {plugin(qprof, name, *flags)}" for name in names]
    recording = record_through(qprof, route, host, "rounds 400", *cycles, "join")
    assert calls(report_without_files(qprof, recording), *names) == [800] * 3


def test_memory_stays_bounded_as_new_versions_are_loaded(qprof, host):
    original = (qprof.folder / plugin(qprof, "name000", NO_ID)).read_bytes()
    commands = []
    for number in range(200):
        version = original.replace(b"name000", b"name%03d" % number)
        (qprof.folder / f"{number}.so").write_bytes(version)
        commands += [f"open ./{number}.so", "call", "close"] + ["memory"] * (number in (20, 199))
    recording = qprof.record(host, *commands)
    early, late = map(int, re.findall(r"pages (\d+)", recording.stdout))
    # A page for each would be 180, and the recorder's chunks are mapped 512 at a time.
    assert (late - early) % 512 < 40
    report = report_without_files(qprof, recording)
    assert calls(report, *(f"name{number:03}" for number in range(200))) == [2] * 200


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("change", ["cd /", "run rm libalpha.so", "run mv libomega.so libalpha.so"])
def test_a_library_keeps_its_names(qprof, host, route, change):
    """It is not called until its path has ceased to lead to it."""
    for name in ("alpha", "omega"):
        plugin(qprof, name, "-finstrument-functions-exclude-function-list=on_load",
               "-Dconstructor=unused")
    recording = record_through(qprof, route, host, "open libalpha.so", change, "call",
                               env={"LD_PRELOAD": "libalpha.so", "LD_LIBRARY_PATH": ".",
                                    "ASAN_OPTIONS": "verify_asan_link_order=0"})
    report = report_without_files(qprof, recording)
    assert calls(report, "alpha", "omega") == [1, 0]
    assert report.function("alpha")["module"] == str(qprof.folder / "libalpha.so")


@pytest.mark.parametrize("route", ROUTES)
def test_patterns_see_a_plugin_of_a_program_with_its_own_gmon_start(qprof, route):
    program = build_program("plugin_host.c", "-pg", "-rdynamic", link=True)
    commands = [command for name in ("alpha", "omega")
                for command in (f"open {plugin(qprof, name)}", "call", "close")]
    recording = record_through(qprof, route, program, *commands,
                               env={"QPROF_EXCLUDE": "entry,on_load"})
    report = report_without_files(qprof, recording)
    assert report.names == {"alpha", "omega"} and calls(report, "alpha", "omega") == [2, 2]


@pytest.mark.parametrize("route", ["packed", "per-event"])
def test_a_plugin_of_a_program_that_is_not_instrumented(qprof, route):
    program = build_program("plugin_host.c", instrument=False)
    recording = record_through(qprof, route, program, f"open {plugin(qprof, 'alpha')}", "call")
    assert calls(report_without_files(qprof, recording), "alpha") == [2]


def test_a_plugin_that_brings_the_library_along(qprof):
    program = build_program("plugin_host.c", instrument=False)
    recording = record_through(qprof, "file", program,
                               f"open {plugin(qprof, 'alpha', link=True)}", "call")
    assert calls(report_without_files(qprof, recording), "alpha") == [2]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("verb, flags", [
    ("deep-open", []), ("lazy-deep-open", []), ("deep-open", ["-fno-plt", "-Wl,-z,relro,-z,now"]),
], ids=str)
def test_deep_binding_is_recorded(qprof, host, route, verb, flags):
    recording = record_through(qprof, route, host, f"{verb} {plugin(qprof, 'alpha', *flags)}",
                               "call")
    report = qprof.report(recording)
    assert calls(report, "alpha") == [2]
    assert not any("RTLD_DEEPBIND" in warning for warning in report["warnings"])


def test_deep_binding_beside_other_hooks_is_reported(qprof, host):
    (qprof.folder / "hooks.c").write_text("void __cyg_profile_func_enter() {}\n")
    hooks = build_program(qprof.folder / "hooks.c", shared=True, instrument=False)
    commands = [f"open {hooks}", f"deep-open {plugin(qprof, 'alpha')}", "call", "work"]
    report = qprof.report(qprof.record(host, *commands))
    assert report.names == {"tick", "tock"}
    assert any("RTLD_DEEPBIND" in warning for warning in report["warnings"])


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("instrument", [True, False])
@pytest.mark.parametrize("path", ["./libalpha.so", "libalpha.so"])
def test_another_namespace_is_reported_if_calls_are_missing(qprof, route, instrument, path):
    """The bare name is found only through the caller's RUNPATH."""
    program = qprof.copy(build_program("plugin_host.c", "-Wl,-rpath,$ORIGIN", link=True))
    plugin(qprof, "alpha", instrument=instrument)
    report = qprof.report(
        record_through(qprof, route, program, "work", f"open-apart {path}", "call"))
    assert any("dlmopen" in warning for warning in report["warnings"]) == instrument


def test_a_library_loaded_behind_a_seccomp_filter_is_named_by_the_recorder(qprof, host):
    commands = ["work", "filter", f"open {plugin(qprof, 'alpha')}", "call", "serve"]
    recording = Controlled(qprof, "record", "--", host, *commands)
    service_pid(recording.process)
    recording.ask("stop")
    recording.expect("finished")  # The last drain must still find the process.
    recording.finish(status=None)
    assert calls(report_without_files(qprof), "alpha") == [2]


def serve(qprof, program, *commands, **options):
    process = qprof.spawn(program, *commands, "serve", **options)
    return process, service_pid(process)


def test_an_attached_process_opens_no_binary(qprof, host):
    need_tool("strace")
    strace = ("strace", "-o", "log", "-e", "trace=%file,pread64,read")
    process, pid = serve(qprof, *strace, host, f"open {plugin(qprof, 'alpha')}")
    recording = Controlled(qprof, "attach", pid, "--exclude", "tick")
    order(process, "work")
    order(process, "call")
    recording.finish("detach")
    finish(process)
    assert report_without_files(qprof).names == {"tock", "entry", "alpha"}
    log = (qprof.folder / "log").read_text()
    assert not re.search(r"open|pread", log[log.index('read(0, "work'):])


@pytest.mark.parametrize("flags", [[], [NO_ID], ["-no-pie", "-fno-pie"]], ids=str)
def test_patterns_in_an_attach(qprof, flags):
    """They hold for its children and its new libraries too, and can be changed."""
    program = qprof.copy(build_program("plugin_host.c", *flags, link=True))
    process, pid = serve(qprof, program, f"open {plugin(qprof, 'alpha', NO_ID)}")
    program.unlink()
    recording = Controlled(qprof, "attach", pid, "--include", "tick,alpha,omega,typo")
    for command in ("work", "call", "fork", f"open {plugin(qprof, 'omega')}", "call"):
        order(process, command)
    recording.ask("include tock,module:libomega.so,typo")
    for command in ("work", "call", "fork"):
        order(process, command)
    said = recording.finish("detach").stderr
    assert re.findall(r"'(\S+)' matches no", said) == ["typo"]
    report = report_without_files(qprof)
    assert report.names == {"tick", "tock", "alpha", "omega", "entry"}
    assert calls(report, "tick", "tock", "alpha", "omega", "entry") == [2, 2, 2, 4, 2]


def test_a_slow_call_is_noticed_in_an_attach(qprof, host):
    process, pid = serve(qprof, host)
    recording = Controlled(qprof, "attach", pid, "--flight-recorder",
                           "--slower-than", "tick=1000s", "--slower-than", "tock=1ms")
    order(process, "work")
    assert "slow" in recording.expect("snapshot")["reason"]
    assert "matches no" not in recording.finish("detach").stderr


def attach_after_an_upgrade(qprof, program, **options):
    process, pid = serve(qprof, program, f"open {plugin(qprof, 'alpha')}", **options)
    shutil.move(qprof.folder / plugin(qprof, "omega"), qprof.folder / "libalpha.so")
    recording = Controlled(qprof, "attach", pid, "--exclude", "entry")
    order(process, "call")
    recording.finish("detach")
    assert report_without_files(qprof).names == {"alpha"}


def test_root_names_a_library_that_was_replaced_before_the_attach(qprof, host):
    need_root()
    attach_after_an_upgrade(qprof, host)


def test_its_owner_names_a_library_that_was_replaced_before_the_attach(plain_user):
    program = plain_user.copy(build_program("plugin_host.c"))
    attach_after_an_upgrade(plain_user, program,
                            env={"LD_PRELOAD": plain_user.lib / "libqprof.so.0"})


def test_patterns_see_an_inline_function_whose_copy_is_not_instrumented(qprof):
    """Its address is that of the copy in the program."""
    body = "inline int shared(int n) { return n + 1; }\n"
    (qprof.folder / "library.cc").write_text(body + "int twice(int n) { return shared(n) * 2; }")
    (qprof.folder / "program.cc").write_text(
        body + "int twice(int); int (*volatile keep)(int) = shared; int main() { twice(1); }")
    library = build_program(qprof.folder / "library.cc", shared=True)
    program = build_program(qprof.folder / "program.cc", library, instrument=False)
    recording = record_through(qprof, "file", program, env={
        "LD_PRELOAD": qprof.lib / "libqprof.so", "QPROF_INCLUDE": "shared"})
    assert qprof.report(recording).names == {"shared(int)"}


def test_a_library_that_is_loaded_from_a_deleted_file(qprof, host):
    library = qprof.folder / plugin(qprof, "alpha")
    with library.open() as file:
        library.unlink()
        recording = record_through(qprof, "file", host, f"open /proc/self/fd/{file.fileno()}",
                                   "call", pass_fds=[file.fileno()])
    assert calls(qprof.report(recording), "alpha") == [2]


def test_a_copy_in_another_namespace_passes_calls_on_to_the_libc_there(qprof):
    library = build_program("tail_forwarder.c", shared=True, link=True)
    host = build_program("namespace_host.c", instrument=False)
    assert qprof.execute(host, library, "is_told_why", status=None).returncode == 0


def test_a_static_program_can_open_an_instrumented_plugin(qprof):
    library = build_program("tail_forwarder.c", shared=True, sites=True)
    host = build_program("namespace_host.c", "-static", "-DNAMESPACE=LM_ID_BASE", instrument=False)
    assert qprof.execute(host, library, "is_told_why", status=None).returncode == 0


@pytest.mark.parametrize("way", ["plainly", "through the loader", "unreadable", "without /proc",
                                 "under Valgrind"])
def test_an_ifunc_resolver_may_call_wrappers_before_they_are_relocated(qprof, plain_user, way):
    runner = plain_user if way == "unreadable" else qprof
    library = runner.copy(build_program("early_resolver.c", shared=True, instrument=False))
    qprof.execute("cc", f"-L{runner.lib}", f"-Wl,-rpath,{runner.lib},--no-as-needed", "-lqprof",
                  library, "-o", program := runner.folder / "early")
    before = []
    if way == "through the loader":
        before = re.findall(r"interpreter: (.*)]", qprof.execute("readelf", "-l", program).stdout)
    elif way == "under Valgrind":
        need_tool("valgrind")
        before = ["valgrind", "--quiet", "--tool=none"]
    elif way == "unreadable":
        program.chmod(0o111)
    elif way == "without /proc":
        isolation.need_namespaces()
        before = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /proc && exec "$0"']
    done = runner.execute(*before, program, status=None)
    assert (done.returncode, done.stderr) == (0, "")
