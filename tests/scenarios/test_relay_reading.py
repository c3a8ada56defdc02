"""The host's side of a relay: following many targets live, and reading what it has stored."""
import json
import re
import signal
import socket
import time

import pytest

from support import Qprof, build_program, isolation, wait_until
from support.control import Controlled, order, service_pid
from support.processes import finish
from support.remote import Relay, free_ports
from support.top import Top

STOCK = {"LD_PRELOAD": "liblttng-ust-cyg-profile.so.1"}
TARGETS = range(1, 9)


@pytest.fixture
def relay(qprof):
    return Relay(qprof)


@pytest.fixture(scope="module")
def service():
    return build_program("service.c", link=True)


def live_url(relay, recording=None):
    session = "/host/{host}/{session}".format(**recording.started) if recording else ""
    return f"net://127.0.0.1:{relay.live}{session}"


def start_target(qprof: Qprof, relay, number, program):
    """A machine with a name, process ids and a network of its own, and a cable to the relay."""
    near, far = f"10.77.{number}.1", f"10.77.{number}.2"
    script = f"""
        hostname target-{number} && ip link set lo up && echo && read -r _ &&
        ip address add {far}/24 dev eth0 && ip link set eth0 up && exec "$@"
    """
    target = qprof.spawn(
        "unshare", "--uts", "--net", "--pid", "--fork", "--mount-proc", "sh", "-c", script, "sh",
        qprof.path, "record", "--url", relay.url.replace("127.0.0.1", near),
        "--scheduler", "self", "--", program,
    )
    target.stdout.readline()
    cable = f"cable{number}"
    qprof.execute("ip", "link", "add", cable, "type", "veth", "peer", "eth0", "netns", target.pid)
    qprof.execute("ip", "address", "add", f"{near}/24", "dev", cable)
    qprof.execute("ip", "link", "set", cable, "up")
    print(file=target.stdin, flush=True)
    return target


def test_eight_targets_live_and_stored(qprof, service):
    isolation.need_namespaces()
    relay = Relay(qprof, address="0.0.0.0")  # in the tests' own network
    top = Top(qprof, live_url(relay))
    program = qprof.copy(service)
    targets = [start_target(qprof, relay, number, program) for number in TARGETS]
    assert len({service_pid(target) for target in targets}) < len(targets)
    program.unlink()

    hosts = [f"target-{number}" for number in TARGETS]
    top.until(lambda figures: set(hosts) == {
        row["host"] for row in figures["threads"] if row["per_second"]["calls"]})
    for number, target in zip(TARGETS, targets, strict=True):
        print("slow\n" * (number % 3), end="", file=target.stdin, flush=True)
    slow_calls = sum(number % 3 for number in TARGETS)
    top.until(lambda figures: figures.calls("reload") == slow_calls)
    finish(targets[0])
    figures = top.until(lambda figures: sum(row["ended"] for row in figures["sessions"]) == 1)
    assert figures.function("tick")["per_second"]["calls"] > 0
    for target in targets[1:]:
        finish(target)
    top.interrupt()

    report = qprof.report("--hosts", relay.folder)
    assert report.function("reload")["calls"] == slow_calls
    assert {
        host["host"]: sum(row["calls"] for row in host["functions"] if row["name"] == "reload")
        for host in report["hosts"]
    } == {f"target-{number}": number % 3 for number in TARGETS}
    assert sorted(row["host"] for row in report["threads"] if row["pid"] == row["tid"]) == hosts
    assert all(host in qprof.run("report", "--hosts", relay.folder).stdout for host in hosts)
    assert qprof.json("why", relay.folder, "--function", "reload")["call"]["blocked_ns"] > 0


def test_a_late_viewer_gets_names_and_ends_with_its_session(qprof, relay, service):
    recording = Controlled(qprof, "record", "--url", relay.url, "--", service)
    wait_until(relay.size, "the first packet")
    top = Top(qprof, live_url(relay, recording))
    top.until(lambda figures: figures.calls("tick"))
    second = Top(qprof, live_url(relay))
    second.until(lambda figures: "has a viewer already" in str(figures["warnings"]))
    second.interrupt()
    recording.finish()
    top.until(lambda figures: figures["sessions"][0]["ended"])
    finish(top.process)


def despite_a_cut_event(qprof):
    """babeltrace2 2.0 never frees an event that it had half decoded when the link broke.

    The leak check can tell that from a block of qprof's own only by whole stacks.
    """
    rules = qprof.folder / "leaks"
    rules.write_text("leak:babeltrace-plugin-ctf.so\n")
    return {"LSAN_OPTIONS": f"suppressions={rules}:fast_unwind_on_malloc=0"}


def test_a_relay_that_dies_or_hangs(qprof, relay, service):
    recording = Controlled(qprof, "record", "--url", relay.url, "--", service)
    hanging = Top(qprof, live_url(relay))
    hanging.until(lambda figures: figures.calls("tick"))
    relay.process.send_signal(signal.SIGSTOP)
    silent_at = time.time_ns() + 3 * 10**9
    hanging.until(lambda _: time.time_ns() > silent_at)
    assert "Nothing is coming" in hanging.interrupt().stderr
    relay.process.send_signal(signal.SIGCONT)

    top = Top(qprof, live_url(relay), env=despite_a_cut_event(qprof))
    top.until(lambda figures: figures.calls("tick"))
    relay.process.kill()
    figures = top.until(lambda figures: "broke off" in str(figures["warnings"]))
    assert figures.calls("tick") and figures["sessions"][0]["ended"]
    top.until(lambda figures: "is gone" in str(figures["warnings"]))
    top.interrupt()
    recording.finish(status=None)


def test_no_relay_at_the_url(qprof):
    said = qprof.run("top", f"net://127.0.0.1:{free_ports(1)[0]}", status=1).stderr
    assert "no lttng-relayd answers" in said
    with socket.create_server(("127.0.0.1", 0)) as mute:
        said = qprof.run("top", f"net://127.0.0.1:{mute.getsockname()[1]}", status=1).stderr
    assert "does not answer" in said


def test_a_stock_session_gets_its_names_from_a_new_state_dump(qprof, relay, sessiond):
    sessiond.lttng("create", "mine", "--live=100000", f"--set-url={relay.url}")
    sessiond.lttng("enable-event", "--userspace", "lttng_ust_cyg_profile:*,lttng_ust_statedump:*")
    sessiond.lttng("add-context", "--userspace", "--type=vpid", "--type=vtid")
    sessiond.lttng("start")
    program = qprof.spawn(build_program("service.c"), env=STOCK)
    service_pid(program)
    wait_until(lambda: any(path.stat().st_size for path in relay.folder.glob("**/*.idx")))
    top = Top(qprof, live_url(relay))
    top.until(lambda figures: figures["functions"])
    sessiond.lttng("regenerate", "statedump")
    top.until(lambda figures: figures.calls("tick"))
    top.interrupt()


def follow_with(qprof, url, component):
    command = ["stdbuf", "-oL", "babeltrace2", "-i", "lttng-live", url, "-c", component]
    return qprof.spawn(*command, env=qprof.plugin_env())


@pytest.mark.parametrize("encoding", [[], ["--per-event"]], ids=["packed", "per-event"])
def test_the_filter_tells_calls_while_the_session_runs(qprof, relay, service, encoding):
    recording = Controlled(qprof, "record", "--url", relay.url, *encoding, "--", service)
    service_pid(recording.process)
    reader = follow_with(qprof, live_url(relay, recording), "filter.qprof.correlate")
    assert any('function = "tick"' in line for line in reader.stdout)
    order(recording.process, "slow")
    line = next(line for line in reader.stdout if 'function = "reload"' in line)
    assert "complete = 1" in line and int(re.search(r" wall_ns = (\d+)", line)[1]) >= 600e6
    recording.finish()
    finish(reader)


@pytest.mark.parametrize("ending", ["session", "interrupt"])
def test_the_sink_reports_on_a_live_session(qprof, relay, service, ending):
    recording = Controlled(qprof, "record", "--url", relay.url, "--", service)
    service_pid(recording.process)
    url = live_url(relay, recording)
    reader = qprof.spawn("babeltrace2", "-i", "lttng-live", url, "-c", "sink.qprof.report",
                         "-p", 'format="json"', env=qprof.plugin_env())
    sessions = ["babeltrace2", "-i", "lttng-live", live_url(relay)]
    wait_until(lambda: "1 client" in qprof.execute(*sessions).stdout, "the viewer")
    for _ in range(4):
        order(recording.process, "slow")
    if ending == "interrupt":
        reader.send_signal(signal.SIGINT)
    else:
        recording.finish()
    # The report lists a busy machine's other threads too, so it may not fit in the pipe.
    report = json.loads(finish(reader, status=0 if ending == "session" else None).stdout)
    if ending == "interrupt":
        recording.finish()
    assert any(row["name"] == "reload" and row["calls"] for row in report["functions"])
