"""--flight-recorder and its triggers."""
import signal

import pytest

from support import build_program
from support.control import Controlled, order, service_pid

encodings = pytest.mark.parametrize("encoding", [[], ["--per-event"]], ids=["packed", "per-event"])


def fly(qprof, *options):
    service = build_program("service.c")
    recording = Controlled(qprof, "record", "--flight-recorder", *options, "--", service)
    service_pid(recording.process)
    return recording


def written(qprof):
    files = [path for path in qprof.folder.glob("qprof.data/**/*") if path.is_file()]
    return sum(path.stat().st_size for path in files)


def snapshots(qprof):
    return sorted(qprof.folder.glob("qprof.data/snapshot-*"))


def test_nothing_is_written_without_a_trigger(qprof):
    recording = fly(qprof, "--slower-than", "request=1h")
    order(recording.process, "busy")
    assert "no snapshot" in recording.finish().stderr
    assert written(qprof) == 0


def test_a_mistyped_trigger_is_warned_of_while_it_flies(qprof):
    recording = fly(qprof, "--slower-than", "request=1h", "--slower-than", "reqest=1ms")
    warning = next(line for line in recording.process.stderr if "warning" in line)
    assert "--slower-than 'reqest'" in warning and "so far" in warning
    assert recording.ask("status")["state"] == "recording"
    assert "'request'" not in recording.finish().stderr


def test_the_strictest_trigger_holds(qprof):
    recording = fly(qprof, "--slower-than", "*=1h", "--slower-than", "reload=500ms")
    order(recording.process, "slow")
    assert "saved snapshot 1" in recording.finish().stderr


@pytest.mark.alone
def test_a_slow_call_is_saved_with_names_after_the_start_was_overwritten(qprof):
    recording = fly(qprof, "--slower-than", "request=500ms", "--buffer-size", "2M")
    order(recording.process, "busy")
    order(recording.process, "slow")
    assert "slow" in recording.expect("snapshot")["reason"]
    recording.finish()
    assert written(qprof) < 3 << 20

    report = qprof.report()
    assert 0 < report.function("tick")["calls"] < 3000000
    assert report.function("request")["max_ns"] > 600e6
    reload = report.function("reload")
    assert reload["calls"] == 1 and reload["total"]["blocked_ns"] > 550e6
    assert report.function("main")["incomplete"] >= 1


def test_overlapping_snapshots_count_each_call_once_up_to_the_limit(qprof):
    recording = fly(qprof, "--slower-than", "reload=500ms", "--max-snapshots", "2")
    for number in (1, 2):
        order(recording.process, "slow")
        assert recording.expect("snapshot")["number"] == number
    recording.expect("finished")
    order(recording.process, "slow")
    assert recording.finish().stdout == "finished\n"
    assert len(snapshots(qprof)) == 2
    assert qprof.report(snapshots(qprof)[0]).function("reload")["calls"] == 1
    assert qprof.report().function("reload")["calls"] == 2


@encodings
def test_a_crash_is_saved(qprof, encoding):
    recording = fly(qprof, *encoding)
    order(recording.process, "crash")
    assert "crashed" in recording.finish(status=128 + signal.SIGSEGV).stderr
    assert qprof.report().function("collapse")["incomplete"] == 1


@encodings
def test_the_user_asks(qprof, encoding):
    recording = fly(qprof, *encoding)
    order(recording.process, "go on")
    recording.process.send_signal(signal.SIGUSR2)
    recording.expect("snapshot")
    recording.ask("snapshot")
    recording.expect("snapshot")
    recording.finish()
    assert len(snapshots(qprof)) == 2
    assert qprof.report().function("tick")["calls"] > 0


def test_the_crash_of_an_attached_process_is_saved(qprof):
    service = qprof.spawn(build_program("service.c", link=True))
    recording = Controlled(qprof, "attach", "--flight-recorder", service_pid(service))
    recording.wait_for_calls()
    order(service, "crash")
    assert "crashed" in recording.finish().stderr
    assert qprof.report().function("collapse")["incomplete"] == 1
