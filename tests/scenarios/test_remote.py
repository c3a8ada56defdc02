"""--url with a real lttng-relayd, and --target with a real sshd, both on the tests' loopback."""
import os
import signal
from pathlib import Path

import pytest

from support import build_program, isolation, wait_until
from support.control import Controlled, order, service_pid
from support.processes import finish
from support.remote import Relay, free_ports, start_sshd

SELF = ["--scheduler", "self"]


@pytest.fixture
def relay(qprof):
    return Relay(qprof)


@pytest.fixture
def target(qprof, tmp_path_factory):
    return start_sshd(qprof, tmp_path_factory.mktemp("ssh"))


@pytest.fixture(scope="module")
def service():
    return build_program("service.c", link=True)


@pytest.mark.parametrize("encoding", [[], ["--per-event"]], ids=["packed", "per-event"])
def test_streaming_needs_no_binary_on_the_host(qprof, relay, service, encoding):
    program = qprof.copy(service)
    qprof.run("record", "--url", relay.url, *encoding, "--", program, 100)
    program.unlink()
    assert not (qprof.folder / "qprof.data").exists()
    assert qprof.report(relay.folder).function("request")["calls"] == 100


def test_eight_targets_with_equal_ids(qprof, relay, service):
    isolation.need_namespaces()
    script = 'hostname "$0" && exec "$@"'
    targets = [
        qprof.spawn("unshare", "--uts", "--pid", "--fork", "--mount-proc", "sh", "-c", script,
                    f"target-{number}", qprof.path, "record", "--url", relay.url, *SELF,
                    "--", service, 10 * number)
        for number in range(1, 9)
    ]
    assert len({finish(process).stdout for process in targets}) < 8
    assert qprof.report(relay.folder / "target-3").function("request")["calls"] == 30
    merged = qprof.report(relay.folder)
    assert merged.function("request")["calls"] == 360
    leaders = [thread for thread in merged["threads"] if thread["tid"] == thread["pid"]]
    assert sorted(thread["host"] for thread in leaders) == [f"target-{n}" for n in range(1, 9)]


def test_a_late_live_reader_gets_the_definitions(qprof, relay, service):
    recording = Controlled(qprof, "record", "--url", relay.url, "--", service)
    wait_until(relay.size, "the first packet")
    started = recording.started
    url = f"net://127.0.0.1:{relay.live}/host/{started['host']}/{started['session']}"
    reader = qprof.spawn("stdbuf", "-oL", "babeltrace2", "-i", "lttng-live", url)
    assert any("qprof_recorder:recording" in line for line in reader.stdout)
    recording.finish()
    finish(reader)


def test_the_relay_keeps_only_the_last_part(qprof, relay, service):
    options = ["--url", relay.url, "--keep-last", "4M"]
    qprof.run("record", *options, "--", service, input="busy\nbusy\nslow\n")
    assert 0 < sum(path.stat().st_size for path in relay.folder.glob("**/qprof_0_?")) <= 4 << 20
    assert qprof.report(relay.folder).function("reload")["calls"] == 1


def test_a_snapshot_goes_to_the_relay(qprof, relay, service):
    recording = Controlled(qprof, "record", "--url", relay.url, "--flight-recorder", "--", service)
    recording.wait_for_calls()
    recording.ask("snapshot")
    recording.expect("snapshot")
    recording.finish()
    assert qprof.report(relay.folder).function("tick")["calls"] > 0


def test_an_unreachable_relay(qprof):
    url = "net://127.0.0.1:{}:{}".format(*free_ports(2))
    done = qprof.run("record", "--url", url, "--", "echo", "ran", status=1)
    assert done.stdout == "" and "lttng-relayd" in done.stderr and "refused" in done.stderr


def test_a_link_that_drops(qprof, relay, service):
    before = isolation.leftovers() - {f"lttng-relayd {relay.process.pid}"}
    recording = Controlled(qprof, "record", "--url", relay.url, "--", service)
    service_pid(recording.process)
    recording.wait_for_calls()
    for _ in range(2):
        size = relay.size()
        wait_until(lambda: relay.size() > size, "another packet")
    relay.process.kill()
    assert "lost" in recording.expect("warning")["message"]
    order(recording.process, "busy")
    assert recording.finish().stdout == "finished\n"
    assert isolation.leftovers() <= before
    assert qprof.report(relay.folder).function("tick")["calls"] > 0
    done = qprof.run("report", relay.folder)
    assert "cut short" in done.stdout + done.stderr


def test_a_relay_that_stops_reading(qprof, relay, service):
    recording = Controlled(qprof, "record", "--url", relay.url, "--", service)
    service_pid(recording.process)
    wait_until(relay.size, "the first packet")
    relay.process.send_signal(signal.SIGSTOP)
    order(recording.process, "busy")
    order(recording.process, "busy")
    assert "lost" in recording.expect("warning")["message"]
    relay.process.send_signal(signal.SIGCONT)
    order(recording.process, "slow")
    assert recording.finish().stdout == "finished\n"
    report = qprof.report(relay.folder)
    assert report["lost_events"] > 0 and report.function("main")["total"]["unknown_ns"] > 0


def test_record_on_a_target_brings_the_trace_here(qprof, target, service):
    words = ["$(touch x)", "a 'b\"", "", "; exit", "é\n*"]
    script = f'{service} 50 >/dev/null; printf "[%s]" "$@" "$V"; exit 9'
    options = ["--target", target, "--env", "V=`id`"]
    done = qprof.record("sh", "-c", script, "sh", *words, options=options, status=9)
    assert done.stdout == "".join(f"[{word}]" for word in [*words, "`id`"])
    assert qprof.report(done).function("request")["calls"] == 50


def test_ctrl_c_ends_a_recording_on_a_target(qprof, target, service):
    process = qprof.start("record", "--target", target, "--", service, 100000)
    service_pid(process)
    os.killpg(process.pid, signal.SIGINT)
    finish(process, status=128 + signal.SIGINT)
    assert qprof.report().function("main")["incomplete"] == 1


def test_ps_and_attach_on_a_target(qprof, target, relay, service):
    pid = service_pid(qprof.spawn(service))
    assert pid in [row["pid"] for row in qprof.json("ps", "--target", target)["processes"]]
    assert "will use" in qprof.run("doctor", "--target", target).stdout

    recording = Controlled(qprof, "attach", pid, "--target", target, "--url", relay.url)
    assert recording.started["pid"] == pid
    recording.wait_for_calls()
    assert recording.ask("suspend")["state"] == "suspended"
    recording.finish("detach")
    assert qprof.report(relay.folder, "--pid", pid).function("tick")["calls"] > 0


def test_a_dropped_ssh_connection_detaches(qprof, target, service):
    program = qprof.spawn(service)
    pid = service_pid(program)
    recording = Controlled(qprof, "attach", pid, "--target", target)
    wait_until(lambda: any(path.stat().st_size for path in qprof.folder.glob("**/qprof_0")))
    parent = recording.process.pid
    for child in Path(f"/proc/{parent}/task/{parent}/children").read_text().split():
        if Path(f"/proc/{child}/comm").read_text() == "ssh\n":
            os.kill(int(child), signal.SIGKILL)
    assert "dropped" in recording.finish(status=1).stderr
    wait_until(lambda: {"pid": pid, "state": "idle"}.items() <= next(
        row for row in qprof.json("ps")["processes"] if row["pid"] == pid).items())
    assert finish(program).stdout == "finished\n"


def test_failures_on_the_way_to_a_target(qprof, target):
    said = qprof.run("record", "--target", target, "no-such-program", status=1).stderr
    assert "no-such-program" in said
    env = {"QPROF_TARGET_RECORDER": "no-such-recorder"}
    assert "Install" in qprof.run("ps", "--target", target, env=env, status=1).stderr
    env = {"QPROF_SSH": f"ssh -F none -p {free_ports(1)[0]}"}
    assert "ssh" in qprof.run("attach", 1, "--target", target, env=env, status=1).stderr
    assert "USER@HOST" in qprof.run("ps", "--target=-V", status=2).stderr
    assert not os.listdir(qprof.folder)
