"""The LTTng daemon of a recording: private, shared or the user's, and what is left after it."""
import os
import signal
import socket
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from support import build_program, isolation, need, need_tool, run, wait_until
from support.control import Controlled, order, service_pid
from support.lttng import listed
from support.processes import finish

NO_MOUNTS = ["setpriv", "--bounding-set", "-sys_admin"]
encodings = pytest.mark.parametrize("encoding", [[], ["--per-event"]], ids=["packed", "per-event"])


@pytest.fixture(scope="module")
def service():
    return build_program("service.c")


def daemons(name):
    return [int(each.split()[1]) for each in isolation.leftovers() if each.startswith(name)]


def everything():
    return isolation.leftovers() | set(os.listdir("/dev/shm"))


def sessions(sessiond):
    return dict(listed(sessiond.lttng("--mi=xml", "list").stdout, "session"))


def enabled_rules(sessiond, session):
    rules = listed(sessiond.lttng("--mi=xml", "list", session).stdout, "event")
    return [name for name, enabled in rules if enabled]


def record_two_at_once(qprof, service, encoding, prefix=()):
    """The second starts later and ends later."""
    def start(name):
        command = [qprof.path, "record", "-o", name, "--scheduler", "self", *encoding, service]
        process = qprof.spawn(*prefix, *command)
        return name, process, service_pid(process)

    for name, process, pid in [start("first"), start("second")]:
        order(process, "go on")
        finish(process)
        report = qprof.report(name)
        assert {thread["pid"] for thread in report["threads"]} == {pid}
        assert report.function("main")["calls"] == 1


@encodings
def test_two_recordings_with_no_daemon(qprof, service, encoding):
    before = everything()
    record_two_at_once(qprof, service, encoding)
    assert everything() <= before


@encodings
def test_two_recordings_as_a_user_with_no_home(plain_user, service, encoding):
    before = everything()
    record_two_at_once(plain_user, plain_user.copy(service), encoding)
    assert everything() <= before


@encodings
def test_two_recordings_as_root_without_mount_namespaces(qprof, service, encoding):
    need_tool("setpriv")
    before = everything()
    record_two_at_once(qprof, service, encoding, NO_MOUNTS)
    assert everything() <= before


def test_two_recordings_as_root_of_a_user_namespace(plain_user, service):
    as_root = ["unshare", "--user", "--map-root-user"]
    need(plain_user.execute(*as_root, "true", status=None).returncode == 0, "user namespaces")
    record_two_at_once(plain_user, plain_user.copy(service), [], as_root)


@encodings
def test_two_recordings_beside_a_users_session(qprof, sessiond, service, encoding):
    with sessiond.session(qprof.folder / "mine", "lttng_ust_statedump:start"):
        before = sessions(sessiond)
        record_two_at_once(qprof, service, encoding)
        assert sessions(sessiond) == before == {"mine": True}


def test_a_daemon_that_someone_has_come_to_use_is_left_to_them(qprof, service):
    isolation.need_namespaces()
    process = qprof.spawn(*NO_MOUNTS, qprof.path, "record", "--scheduler", "none", service)
    service_pid(process)
    daemon = int(Path("/run/lttng/lttng-sessiond.pid").read_text())
    try:
        assert "quick-daemon" not in Path(f"/proc/{daemon}/maps").read_text()
        qprof.execute("lttng", "--no-sessiond", "create", "mine", "--no-output")
        finish(process)
        text = qprof.execute("lttng", "--no-sessiond", "list").stdout
        assert "mine" in text and "qprof-" not in text
    finally:
        os.kill(daemon, signal.SIGTERM)
        wait_until(lambda: not daemons("lttng-"), "the daemon to end")


@pytest.mark.parametrize("session", [[], ["--session", "mine"]])
def test_a_daemon_of_another_version_is_named(qprof, session):
    """Such a daemon takes the connection, and then drops it or answers with an error."""
    isolation.need_namespaces()
    path = Path("/run/lttng/client-lttng-sessiond")
    path.unlink(missing_ok=True)

    def drop_requests():
        with suppress(OSError):
            while True:
                with listener.accept()[0] as connection:
                    connection.recv(1 << 16)

    with socket.create_server(str(path), family=socket.AF_UNIX) as listener:
        threading.Thread(target=drop_requests, daemon=True).start()
        try:
            assert "another version" in qprof.run("record", *session, "true", status=1).stderr
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            path.unlink()


def test_a_killed_recorder_leaves_a_trace_that_says_so(qprof, service):
    before = everything()
    recording = Controlled(qprof, "record", "--", service, env={"TMPDIR": qprof.folder})
    recording.wait_for_calls()
    recording.process.kill()
    assert recording.finish(status=-signal.SIGKILL).stdout.endswith("finished\n")
    assert everything() <= before and os.listdir(qprof.folder) == ["qprof.data"]
    assert qprof.report().function("tick")["calls"] > 0
    done = qprof.run("report")
    assert "cut short" in done.stdout + done.stderr


@encodings
@pytest.mark.parametrize("victim", ["lttng-sessiond", "lttng-consumerd"])
def test_the_program_outlives_a_killed_daemon(qprof, service, victim, encoding):
    # A program with LTTng-UST in it holds on to its wait page for longer than the daemon lives.
    left = isolation.leftovers if encoding else everything
    before = left()
    earlier = set(daemons(victim))
    recording = Controlled(qprof, "record", *encoding, "--", service)
    service_pid(recording.process)
    streams = list(qprof.folder.glob("qprof.data/**/qprof" + "-events" * len(encoding) + "_?"))
    wait_until(lambda: any(b"tick" in each.read_bytes() for each in streams), "the first calls")
    for pid in set(daemons(victim)) - earlier:
        os.kill(pid, signal.SIGKILL)
    order(recording.process, "busy")
    recording.expect("warning")
    assert recording.finish().stdout == "finished\n"
    assert left() <= before
    assert qprof.report().function("tick")["calls"] > 0


@encodings
def test_a_small_dev_shm(plain_user, service, encoding):
    isolation.need_namespaces()
    run("mount", "-t", "tmpfs", "-o", "size=256k", "tmpfs", "/dev/shm")
    try:
        done = plain_user.record(plain_user.copy(service), 50, options=encoding)
    finally:
        run("umount", "--lazy", "/dev/shm")
    assert plain_user.report(done).function("request")["calls"] == 50


@encodings
def test_the_users_own_session(qprof, sessiond, service, encoding):
    trace = qprof.folder / "mine"
    sessiond.lttng("create", "mine", f"--output={trace}")
    for count in (10, 20):
        qprof.run("record", "--session", "mine", *encoding, "--", service, count)
        assert sessions(sessiond) == {"mine": True}
    assert enabled_rules(sessiond, "mine") == []
    sessiond.lttng("destroy", "mine")
    assert qprof.report(trace).function("request")["calls"] == 30


@pytest.mark.parametrize("rule", ["other:*", "*"])
def test_a_session_that_runs_and_rotates(qprof, sessiond, service, rule):
    with sessiond.session(qprof.folder / "mine", rule) as trace:
        recording = Controlled(qprof, "record", "--session", "mine", "--", service)
        service_pid(recording.process)
        order(recording.process, "go on")
        sessiond.lttng("rotate")
        order(recording.process, "go on")
        print("count", file=recording.process.stdin, flush=True)
        requests = int(recording.finish().stdout)
        assert enabled_rules(sessiond, "mine") == [rule]
    assert qprof.report(trace).function("request")["calls"] == requests


@pytest.mark.alone
def test_system_wide_takes_every_instrumented_process(qprof):
    isolation.need_namespaces()
    linked = build_program("service.c", link=True)
    idle = qprof.spawn(linked)
    tracing = qprof.spawn(linked, env={"QPROF_KERNEL_TRACE": 1})
    pids = [service_pid(idle), service_pid(tracing)]
    recording = Controlled(qprof, "record", "--system-wide")
    late = qprof.spawn(linked)
    pids.append(service_pid(late))
    for process in (idle, tracing, late):
        order(process, "slow")
    recording.finish("stop")
    assert not daemons("lttng-")
    for pid in pids:
        assert qprof.report("--pid", pid).function("tock")["calls"] > 0
    assert os.getpid() in {thread["pid"] for thread in qprof.report()["threads"]}


@pytest.mark.alone
def test_system_wide_for_a_duration(qprof):
    qprof.run("record", "--system-wide", "--duration", "200ms")
    assert qprof.report()["threads"]


@pytest.mark.parametrize("who", ["qprof", "plain_user"])
def test_doctor_foretells_what_record_does(request, who):
    runner = request.getfixturevalue(who)
    isolation.need_own_daemon()
    lines = runner.run("doctor").stdout.splitlines()
    chosen = runner.record(runner.copy(build_program("service.c")), 1)
    assert lines[-1].split()[-1] == runner.report(chosen)["scheduler"]
    assert {"lttng", "bpf", "perf", "perf-switch", "self"} <= {
        line.split()[0] for line in lines if line}
    for line, advice in zip(lines, lines[1:], strict=False):
        if "unavailable" in line:
            assert "sudo " in advice
            refused = runner.run("record", "--scheduler", line.split()[0], "true", status=1)
            assert advice.strip() in refused.stderr
