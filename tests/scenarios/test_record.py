"""`qprof record` as a command: the program's streams, signals and status, and bad input."""
import os
import pty
import re
import signal
from pathlib import Path

import pytest

from support import build_program, isolation, need, wait_until
from support.control import Controlled, order, service_pid
from support.processes import finish

QUICK = ["--scheduler", "none"]


@pytest.fixture(scope="module")
def service():
    return build_program("service.c")


def test_streams_and_arguments_are_the_programs(qprof):
    script = 'cat; printf "[%s]" "$@"; echo oops >&2; exit 7'
    words = ["--", "-o", "a b", "", "--sample", "é\udcff"]
    done = qprof.record("sh", "-c", script, "sh", *words, input="in\n", status=7)
    assert done.stdout == "in\n" + "".join(f"[{word}]" for word in words)
    assert "oops\n" in done.stderr and "scheduler source" in done.stderr


def test_a_stream_that_the_program_closes_is_closed(qprof):
    process = qprof.start("record", *QUICK, "--", "sh", "-c", "exec >&-; read line")
    assert process.stdout.read() == ""
    finish(process, input="go\n")


def test_the_program_inherits_signals_and_limits_unchanged(qprof):
    def prepare():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

    look = ["grep", "-hE", "^Sig(Blk|Ign)|^Umask|^Max", "/proc/self/status", "/proc/self/limits"]
    alone = qprof.execute(*look, preexec_fn=prepare).stdout
    assert qprof.record(*look, options=QUICK, preexec_fn=prepare).stdout == alone


def test_env_and_cwd(qprof):
    folder = qprof.folder / "élan vital"
    folder.mkdir()
    script = folder / "tell"
    script.write_text('#!/bin/sh\necho "$A|$B|$(pwd)|${LTTNG_UST_ALLOW_BLOCKING-unset}"\n')
    script.chmod(0o755)
    options = [*QUICK, "--env", "A=x=y", "--env", "B=", "--cwd", folder]
    assert qprof.record("./tell", options=options).stdout == f"x=y||{folder}|unset\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_reaches_the_program_and_nothing_is_left(qprof, service, number):
    before = isolation.leftovers()
    recording = Controlled(qprof, "record", "--", service, env={"TMPDIR": qprof.folder})
    recording.wait_for_calls()
    recording.process.send_signal(number)
    assert recording.expect("exited")["status"] == 128 + number
    recording.finish(status=128 + number)
    assert isolation.leftovers() == before
    assert os.listdir(qprof.folder) == ["qprof.data"]
    assert qprof.report().function("tick")["calls"] > 0


def test_ctrl_c_reaches_the_program_once(qprof):
    script = "trap 'echo caught; left=3' INT; left=-1; echo ready 1\n"
    script += "while [ $left != 0 ]; do sleep 0.05; left=$((left - 1)); done; exit 5"
    keyboard, terminal = pty.openpty()
    isolation.need_own_daemon()
    command = ["setsid", "--ctty", qprof.path, "record", *QUICK, "--", "sh", "-c", script]
    process = qprof.spawn(*command, stdin=terminal, start_new_session=False)
    service_pid(process)
    os.write(keyboard, b"\x03")
    assert finish(process, status=5).stdout == "caught\n"
    os.close(keyboard)
    os.close(terminal)


@pytest.mark.alone
def test_children_that_outlive_the_program_are_recorded(qprof, service):
    done = qprof.record("sh", "-c", f"(sleep 0.2; exec {service} 100) & exit 3", status=3)
    assert qprof.report(done).function("request")["calls"] == 100


@pytest.mark.alone
def test_a_child_that_starts_while_the_recorder_waits_for_a_cpu_is_recorded(qprof, service):
    script = 'exec 3<&0; (read -r _; exec "$0") <&3 &'
    recording = Controlled(qprof, "record", *QUICK, "--", "sh", "-c", script, service)
    wait_until(lambda: not Path(f"/proc/{recording.started['pid']}").exists(), "the shell's end")
    recording.process.send_signal(signal.SIGSTOP)
    order(recording.process, "go")
    for _ in range(2):  # Longer than a child is given to show that it is instrumented.
        order(recording.process, "slow")
    recording.process.send_signal(signal.SIGCONT)
    assert [recording.ask("status")["state"] for _ in range(2)] == ["recording"] * 2
    order(recording.process, "slow")
    recording.finish()
    assert qprof.report().function("reload")["calls"] == 3


def test_a_stray_child_does_not_hold_the_recording(qprof):
    done = qprof.record("sh", "-c", "sleep 600 >/dev/null 2>&1 & echo $!", options=QUICK)
    with open(f"/proc/{int(done.stdout)}/stat", encoding="ascii") as stat:
        state = stat.read().split()[2]
    os.kill(int(done.stdout), signal.SIGKILL)
    assert state in "RSD"


@pytest.mark.alone
def test_duration_ends_the_recording_and_not_the_program(qprof, service):
    recording = Controlled(qprof, "record", "--duration", "300ms", "--", service)
    recording.expect("finished")
    assert qprof.report().function("main")["incomplete"] == 1
    assert recording.finish().stdout.endswith("finished\n")


def test_filters_reach_the_hooks(qprof, service):
    def names(*options):
        return set(qprof.report(qprof.record(service, 5, options=[*QUICK, *options])).names)

    assert names("--include", "t?ck", "--exclude", "tock") == {"tick"}
    assert names("--max-depth", "2") - {"sleeper"} == {"main", "request"}
    folded = qprof.record(service, 50, options=[*QUICK, "--min-duration", "500us"])
    assert qprof.report(folded).function("tick")["calls"] == 50


@pytest.mark.parametrize("encoding", [[], ["--per-event"]], ids=["packed", "per-event"])
def test_a_pattern_that_matches_nothing_is_warned_of(qprof, service, encoding):
    options = ["--include", "t*, tick,tik", "--exclude", "request", "--exclude", "block:tock"]
    said = qprof.record(service, 5, options=[*QUICK, *encoding, *options]).stderr
    assert re.findall("warning: (.*) matches no", said) == [
        "--include 'tik'", "--exclude 'block:tock'"]


def test_control_through_a_fifo(qprof, service):
    process = qprof.start("record", "--control", "orders", "--", service)
    service_pid(process)
    (qprof.folder / "orders").write_text("dance\n")
    (qprof.folder / "orders").write_text("kill\n")
    process.wait(60)  # or the end of its input could end the service first
    assert "no command 'dance'" in finish(process, status=128 + signal.SIGKILL).stderr
    assert not (qprof.folder / "orders").exists()


def test_control_through_the_standard_streams(qprof, service):
    process = qprof.start("record", "--control", "-", "--", service, 100000)
    assert '"event":"started"' in process.stdout.readline()
    print("x" * 70000, "include 'open", "signal 15\r", sep="\n", file=process.stdin, flush=True)
    events = [line.split('"')[5] for line in process.stdout]
    assert events == ["refused", "refused", "status", "finished", "exited"]
    finish(process, status=128 + signal.SIGTERM)


def test_detach_leaves_the_program_running(qprof, service):
    recording = Controlled(qprof, "record", "--", service)
    assert service_pid(recording.process) == recording.started["pid"]
    recording.ask("detach")
    assert recording.process.wait(60) == 0
    order(recording.process, "busy")
    assert recording.finish().stdout == "finished\n"


def test_an_earlier_recording_is_kept_as_old(qprof, service):
    for count in (1, 2, 3):
        qprof.run("record", *QUICK, "--", service, count)
    assert qprof.report().function("request")["calls"] == 3
    assert qprof.report("qprof.data.old").function("request")["calls"] == 2
    assert sorted(os.listdir(qprof.folder)) == ["qprof.data", "qprof.data.old"]

    broken = qprof.folder / "broken"
    broken.write_text("#!/no/such/shell\n")
    broken.chmod(0o755)
    assert "interpreter" in qprof.run("record", "--", broken, status=1).stderr
    assert qprof.report().function("request")["calls"] == 3
    assert qprof.report("qprof.data.old").function("request")["calls"] == 2


@pytest.mark.parametrize("path", ["out", "out/mine", "out.old", "out.old/mine"])
def test_nothing_else_is_overwritten(qprof, path):
    for _ in range(path.count(".old") + path.count(".old/")):
        qprof.run("record", "-o", "out", *QUICK, "--", "true")
    mine = qprof.folder / path
    mine.parent.mkdir(exist_ok=True)
    mine.write_text("precious")
    done = qprof.run("record", "-o", "out", "--", "echo", "ran", status=1)
    assert (done.stdout, mine.read_text()) == ("", "precious")
    assert "-o" in done.stderr and len(done.stderr.splitlines()) == 1


def test_a_recording_in_progress_is_not_moved(qprof, service):
    first = Controlled(qprof, "record", *QUICK, "--", service)
    assert "another recording" in qprof.run("record", "--", "true", status=1).stderr
    first.wait_for_calls()
    first.finish()
    assert qprof.report().function("main")["calls"] == 1


def test_an_empty_folder_and_an_odd_path(qprof, service):
    (qprof.folder / "empty").mkdir()
    for path in ("empty/", "new/prises de vue/é 'x'"):
        qprof.run("record", "-o", path, *QUICK, "--", service, 4)
        assert qprof.report(path).function("request")["calls"] == 4


def test_recordings_are_replaced_on_an_overlay(qprof):
    """As in a container. There a file and its folder can be on different devices."""
    isolation.need_namespaces()
    script = """
        mkdir lower top merged && mount -t tmpfs tmpfs top && mkdir top/upper top/work
        mount -t overlay -o lowerdir=lower,upperdir=top/upper,workdir=top/work,xino=off \\
            overlay merged || exit 77
        cd merged && export TMPDIR=$PWD
        for _ in 1 2 3 4; do "$0" record --scheduler none -- true || exit; done
        ls -A
    """
    done = qprof.execute("unshare", "--mount", "sh", "-c", script, qprof.path, status=None)
    need(done.returncode != 77, "overlayfs")
    assert done.stdout.split() == ["qprof.data", "qprof.data.old"], done.stderr


def test_a_limit_on_file_sizes_is_named(qprof):
    isolation.need_own_daemon()
    done = qprof.execute("prlimit", "--fsize=100000", qprof.path, "record", "true", status=1)
    assert "ulimit -f" in done.stderr


def record_many_processes(qprof, service, descriptors):
    """They all run until the last has started."""
    isolation.need_own_daemon()
    script = 'exec 3<&0; for _ in $(seq 150); do "$0" <&3 & done; wait'
    process = qprof.spawn("prlimit", f"--nofile={descriptors}", qprof.path, "record", *QUICK,
                          "--max-depth", "1", "--", "sh", "-c", script, service)
    for _ in range(150):
        service_pid(process)
    return finish(process).stderr, qprof.report()


@pytest.mark.alone
def test_more_processes_than_the_soft_limit_on_descriptors(qprof, service):
    assert record_many_processes(qprof, service, "128:1024")[1].function("main")["calls"] == 150


@pytest.mark.alone
def test_processes_past_the_hard_limit_on_descriptors_are_warned_of(qprof, service):
    said, report = record_many_processes(qprof, service, "128:128")
    assert "ulimit -Hn" in said and "left out" in " ".join(report["warnings"])
    assert 50 < report.function("main")["calls"] < 150


def brief_program(kind):
    """A command, and a function that it calls so many times."""
    if kind == "blocks":
        return [build_program("annotated.c", instrument=False, link=True)], "nap", 6
    if kind == "plugin":
        plugin = build_program("awkward_plugin.c", "-DNAME=late", shared=True)
        host = build_program("plugin_host.c", instrument=False)
        return [host, f"open {plugin}", "call"], "late", 2
    return [build_program("service.c", sites=kind == "sites"), 1], "main", 1


@pytest.mark.parametrize("kind", ["hooks", "sites", "blocks", "plugin"])
def test_a_process_that_a_stopped_recorder_cannot_take_says_so(qprof, kind):
    isolation.need_namespaces()
    command, function, calls = brief_program(kind)
    count = int(Path("/proc/sys/net/unix/max_dgram_qlen").read_text()) + 5
    # The shell's forks take places in the queue too, so only the first is sure to get one.
    script = f"""run() {{ "$@" >/dev/null || echo "it failed" >&2; }}
                 echo; read -r _; run "$@"
                 for _ in $(seq 2 {count}); do run "$@" & done; wait; echo"""
    recorder = qprof.start("record", *QUICK, "--", "sh", "-c", script, "sh", *command)
    recorder.stdout.readline()
    recorder.send_signal(signal.SIGSTOP)
    order(recorder, "go")
    recorder.send_signal(signal.SIGCONT)
    said = finish(recorder).stderr
    left_out = said.count("a process is not recorded")
    assert "it failed" not in said
    assert left_out and qprof.report().function(function)["calls"] == calls * (count - left_out)


def test_an_unwritable_folder(plain_user):
    said = plain_user.run("record", "-o", "/usr/trace", "--", "true", status=1).stderr
    assert "Permission denied" in said and "-o" in said


@pytest.mark.parametrize("arguments, status, message", [
    ([], 2, "name a program"),
    (["--frobnicate", "true"], 2, "--help"),
    (["--scheduler", "fast", "true"], 2, "perf-switch"),
    (["--duration", "soon", "true"], 2, "soon"),
    (["--max-depth", "-1", "true"], 2, "--max-depth"),
    (["--max-snapshots", "3000000000", "--flight-recorder", "true"], 2, "2147483647"),
    (["--sample-stack", "8", "true"], 2, "needs --sample"),
    (["--probe-unsafe", "true"], 2, "need --probe"),
    (["--buffer-size", "lots", "true"], 2, "--buffer-size"),
    (["--env", "X", "true"], 2, "NAME=VALUE"),
    (["--slower-than", "f=1ms", "true"], 2, "--flight-recorder"),
    (["--flight-recorder", "--slower-than", "f", "true"], 2, "FUNCTION=DURATION"),
    (["--url", "http://x", "true"], 2, "net://HOST"),
    (["--url", "net://localhost", "-o", "x", "true"], 2, "only one"),
    (["--control-fd", "99", "true"], 2, "socket"),
    (["-o", "deep/" * 800, "true"], 1, "3500 bytes"),
    (["no-such-program"], 1, "not found"),
    (["./no-such-program"], 1, "No such file"),
    (["/etc/passwd"], 1, "not executable"),
    (["/etc"], 1, "folder"),
    (["--cwd", "nowhere", "true"], 1, "--cwd"),
    (["--session", "absent", "true"], 1, "lttng create absent"),
])
def test_bad_input(qprof, arguments, status, message):
    done = qprof.run("record", *arguments, status=status)
    assert message in done.stderr and len(done.stderr.splitlines()) == 1
    assert (done.stdout, os.listdir(qprof.folder)) == ("", [])


@pytest.mark.parametrize("options", [[], ["--per-event"]])
def test_a_program_without_instrumentation_is_told_so(qprof, service, options):
    plain = build_program("service.c", instrument=False)
    assert "-finstrument-functions" in qprof.record(plain, 1, options=options).stderr
    static = build_program("service.c", "-static")
    assert "statically" in qprof.record(static, 1, options=options).stderr
    assert "warning" not in qprof.record(service, 1, options=options).stderr


@pytest.fixture
def small_disk(qprof):
    isolation.need_namespaces()
    disk = qprof.folder / "disk"
    disk.mkdir()
    qprof.execute("mount", "-t", "tmpfs", "-o", "size=12m", "tmpfs", disk)
    yield disk
    wait_until(lambda: qprof.execute("umount", disk, status=None).returncode == 0)


def test_a_full_disk_ends_the_recording_and_not_the_program(qprof, small_disk):
    service = qprof.spawn(build_program("service.c", link=True))
    recording = Controlled(qprof, "attach", "-o", small_disk / "trace", service_pid(service))
    order(service, "busy")
    recording.expect("finished")
    assert "disk" in recording.finish(status=1).stderr
    assert finish(service).stdout == "finished\n"
    assert qprof.report(small_disk / "trace").function("tick")["calls"] > 1000


def test_the_calls_after_a_full_disk_are_counted_as_lost(qprof, service, small_disk):
    recording = Controlled(qprof, "record", "-o", small_disk / "trace", "--", service)
    service_pid(recording.process)
    with (small_disk / "ballast").open("wb") as ballast:
        os.posix_fallocate(ballast.fileno(), 0, 7 << 20)
    assert "disk" in recording.expect("warning")["message"]
    order(recording.process, "busy")
    order(recording.process, "slow")
    assert recording.finish().stdout == "finished\n"
    report = qprof.report(small_disk / "trace")
    assert report["lost_events"] == pytest.approx(2 * 3000000, 0.01)
    assert "reload" not in report.names and report.function("main")["incomplete"] == 1
