"""qprof top on processes of this machine: its figures, its screen and what it leaves."""
import json
import os
import re
import shutil
import signal
import time

import pytest

from support import build_program, isolation, need_root, wait_until
from support.control import order, service_pid
from support.processes import finish
from support.remote import start_sshd
from support.top import Screen, Top

SECOND = 10**9


@pytest.fixture(scope="module")
def service():
    return build_program("service.c", link=True)


@pytest.fixture
def scratch(qprof, tmp_path_factory):
    """Where qprof's temporary folders go. A socket's path must be short."""
    qprof.env["TMPDIR"] = tmp_path_factory.mktemp("t")
    return qprof.env["TMPDIR"]


@pytest.fixture
def screen(qprof, tmp_path_factory):
    return lambda *arguments: Screen(qprof, tmp_path_factory.mktemp("x"), *arguments)


def state_of(qprof, pid):
    return next(row["state"] for row in qprof.json("ps")["processes"] if row["pid"] == pid)


def await_program(top):
    figures = top.until(lambda figures: figures.calls("tick"))
    return next(row["pid"] for row in figures["threads"] if row["name"] == "service")


def await_end(qprof, pid):
    wait_until(lambda: pid not in [row["pid"] for row in qprof.json("ps")["processes"]],
               "the program's end")


def names_in_order(text):
    return re.findall(r"  (tick|tock|request)$", text, re.M)


@pytest.mark.parametrize("scheduler", ["auto", "self"])
@pytest.mark.real_scheduling
def test_rates_agree_with_the_sums(qprof, service, scheduler):
    top = Top(qprof, service_pid(qprof.spawn(service)), "--scheduler", scheduler)
    first = top.until(lambda figures: figures.calls("tock") > 500)
    start_ns = first["sessions"][0]["end_ns"]
    second = top.until(lambda figures: figures["sessions"][0]["end_ns"] > start_ns + 0.9 * SECOND)
    seconds = (second["sessions"][0]["end_ns"] - start_ns) / SECOND
    rate = second.function("tock")["per_second"]
    expected = (second.calls("tock") - first.calls("tock")) / seconds
    assert rate["calls"] == pytest.approx(expected, rel=0.4)
    assert rate["self"]["blocked_ns"] > rate["self"]["running_ns"] > 0
    thread = second.thread("service")["per_second"]
    assert thread["total"]["wall_ns"] == pytest.approx(SECOND, rel=0.05)
    assert thread["calls"] == pytest.approx(3 * rate["calls"], rel=0.05)
    top.interrupt()


def test_a_call_counts_while_it_is_open(qprof, service):
    program = qprof.spawn(service)
    top = Top(qprof, service_pid(program))
    top.until(lambda figures: figures.calls("tick"))
    print("slow\nslow\nslow", file=program.stdin, flush=True)
    figures = top.until(lambda figures: any(
        row["name"] == "reload" and row["open"] for row in figures["functions"]))
    reload = figures.function("reload")
    assert reload["total"]["wall_ns"] > reload["calls"] * 600_000_000
    assert figures.thread("service")["function"] == "reload"
    assert top.until(lambda figures: figures.calls("reload") == 3).function("reload")["open"] == 0
    top.interrupt()


def test_the_last_figures_are_those_of_the_saved_trace(qprof, service):
    isolation.need_own_daemon()
    script = f'sleep 2.5; exec {service} "$CALLS"'
    done = qprof.run("top", "--format=json", "-o", "kept", "--env", "CALLS=200", "--",
                     "sh", "-c", script)
    live = json.loads(done.stdout.splitlines()[-1])
    stored = qprof.report("kept")
    assert "finished" in done.stderr and stored.function("request")["calls"] == 200
    for row in live["functions"]:
        expected = stored.function(row["name"])
        assert [row[key] for key in ("calls", "total", "self")] == [
            expected[key] for key in ("calls", "total", "self")]
    assert {row["name"] for row in live["functions"]} == stored.names


def test_a_program_that_ends_at_once_has_its_figures(qprof, service):
    isolation.need_own_daemon()
    assert re.search(r"^ +3 .*  request$", qprof.run("top", "--", service, 3).stdout, re.M)


def test_a_pipe_gets_plain_tables(qprof, service):
    isolation.need_own_daemon()
    # Other tests run the same program meanwhile, so this one needs a name of its own.
    name = f"piped-{os.getpid()}"
    service_pid(qprof.spawn(shutil.copy(service, qprof.folder / name)))
    done = qprof.run("top", name, "--duration", "2s", "--sort", "name", "--limit", 2)
    assert "\033" not in done.stdout and "more row" in done.stdout
    assert names_in_order(done.stdout)[-1] in ("request", "tick")


def test_its_relay_serves_no_other_user(qprof, plain_user, service):
    need_root()
    top = Top(qprof, "--", service, 100000)
    await_program(top)
    words = qprof.execute("ps", "-ww", "-o", "args=", "--ppid", top.process.pid).stdout
    url = "net://" + re.search(r"-Ltcp://(127.0.0.1:\d+)", words)[1]
    listing = ["babeltrace2", "--input-format=lttng-live", url]
    assert "/qprof-" in qprof.execute(*listing).stdout
    assert "/qprof-" not in plain_user.execute(*listing, status=None).stdout
    calls = top.until(lambda figures: True).calls("tick")
    top.until(lambda figures: figures.calls("tick") > calls)
    top.interrupt()


def test_a_closed_pipe_ends_it_and_its_program(qprof, service):
    top = Top(qprof, "-o", "kept", "--", service, 100000)
    pid = await_program(top)
    top.process.stdout.close()
    assert top.process.wait(60) == 0 and qprof.report("kept").function("tick")["calls"]
    await_end(qprof, pid)


def test_a_closed_pipe_is_no_error_when_a_write_fails_before_the_flush(qprof, service):
    """Without a buffer each does. With one, only that of an update which fills it exactly."""
    isolation.need_own_daemon()
    top = qprof.spawn("stdbuf", "-o0", qprof.path, "top", "--format=json", "--", service, 100000,
                      env={"ASAN_OPTIONS": "verify_asan_link_order=0"})
    top.stdout.close()
    assert top.wait(60) == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_nothing_is_left_however_it_ends(qprof, service, scratch, number):
    program = qprof.spawn(service)
    pid = service_pid(program)
    before = isolation.leftovers()
    top = Top(qprof, pid)
    top.until(lambda figures: figures.calls("tick"))
    assert any(scratch.iterdir())
    top.process.send_signal(number)
    finish(top.process, status=-number if number == signal.SIGKILL else 0)
    wait_until(lambda: isolation.leftovers() <= before and not any(scratch.iterdir()), "clean-up")
    assert state_of(qprof, pid) == "idle"
    order(program, "busy")
    assert finish(program).stdout == "finished\n"


def test_a_plain_user_can_watch(plain_user, service):
    top = Top(plain_user, "--", plain_user.copy(service), 100000)
    pid = await_program(top)
    top.interrupt()
    await_end(plain_user, pid)


def test_a_process_on_a_target(qprof, service, tmp_path_factory):
    target = start_sshd(qprof, tmp_path_factory.mktemp("ssh"))
    pid = service_pid(qprof.spawn(service))
    top = Top(qprof, pid, "--target", target, "-o", "kept")
    seen = top.until(lambda figures: figures.calls("tick")).calls("tick")
    top.interrupt()
    assert qprof.report("kept").function("tick")["calls"] >= seen
    assert state_of(qprof, pid) == "idle"


def test_threads_that_ended_are_forgotten_but_their_calls_are_not(qprof):
    top = Top(qprof, service_pid(qprof.spawn(build_program("churn.c", link=True))))
    figures = top.until(lambda figures: figures.calls("errand") > 4000)
    assert 1000 <= len(figures["threads"]) < 1010
    top.interrupt()


def test_mistakes_are_named(qprof, service, scratch):
    isolation.need_own_daemon()
    (qprof.folder / "mine").write_text("text")
    for arguments, status, said in [
        (["999999999"], 1, "no process 999999999"),
        (["no-such-name"], 1, "no-such-name"),
        (["--", "no-such-program"], 1, "no-such-program"),
        (["--scheduler", "best", "--", service], 1, "perf-switch"),
        (["-o", "mine", "--", service], 1, "not a qprof recording"),
        (["--sort", "size", "1"], 2, "running"),
        (["--format", "csv", "1"], 2, "text or json"),
        (["1", "2"], 2, "one thing"),
        (["http://relay"], 2, "net://RELAY"),
        (["net://127.0.0.1:5342:5343"], 2, "live port"),
        (["net://127.0.0.1:1", "--sample"], 2, "recording options"),
    ]:
        done = qprof.run("top", *arguments, status=status)
        assert said in done.stderr and not done.stdout
    assert not any(scratch.iterdir())


def test_the_keys(qprof, service, screen):
    pid = service_pid(qprof.spawn(service))
    top = screen(pid)
    top.wait_for(rf"(?s)^Recording.*PID {pid}.*\*Running.*%.*  tock$.*  service")
    top.press("n")
    assert names_in_order(top.wait_for(r"\*Function")) == ["request", "tick", "tock"]
    top.press("b")
    top.wait_for(r"\*Blocked.*\n.*  tock$")
    top.press("Left")
    top.wait_for(r"\*Ready")

    top.press("a", "p")
    paused = top.wait_for("(?s)^PAUSED.*Since the start").splitlines()[2:6]
    time.sleep(1)
    assert top.text().splitlines()[2:6] == paused
    top.press("p")
    wait_until(lambda: top.text().splitlines()[2:6] != paused, "new figures")

    for _ in range(2):
        top.press("w")
        top.wait_for("Wrote the figures")
        top.press("s")
        top.wait_for("Saved the trace")
    done = qprof.run("report", "--format=json")
    assert '"tick"' in done.stdout and "damaged" not in done.stderr
    assert qprof.report("qprof.data.old").function("tick")["calls"] > 0
    assert "tick" in next(qprof.folder.glob("qprof-top-*.json")).read_text()

    top.press("a", "z")
    top.wait_for(r"(?s)^Suspended.*^ +- +- .*  tick$")
    top.press("z", "Tab", "Tab")
    top.wait_for(r"^Recording.*\n.*\n.*Thread$")
    top.press("h")
    top.wait_for("Keys of qprof top")
    top.press("Escape")
    top.wait_for("^Recording")
    top.quit()
    assert state_of(qprof, pid) == "idle"


def test_it_asks_which_process_and_stays_when_that_ends(qprof, service, screen):
    program = qprof.copy(service).rename(qprof.folder / "twin")
    twins = sorted([qprof.spawn(program), qprof.spawn(program)], key=lambda twin: twin.pid)
    assert [service_pid(twin) for twin in twins]
    assert "2 processes" in qprof.run("top", "twin", status=1).stderr
    assert "Name one" in qprof.run("top", status=1).stderr
    top = screen("twin")
    top.wait_for("Which process")
    top.press("Down", "Enter")
    top.wait_for(rf"(?s)PID {twins[1].pid}.*tick")
    finish(twins[1])
    top.wait_for("(?s)^Finished.*Since the start.*tick")
    top.quit("C-c")


def test_names_stay_text_in_any_size_of_terminal(qprof, screen):
    top = screen(service_pid(qprof.spawn(build_program("churn.c", link=True))))
    top.resize(160, 24)
    top.press("b")
    top.wait_for(r"(?s)\\x1b\]0;title\\x07 日本語.*\\x1b\[2J%s\\x0a\ufffd")
    assert top.tmux("display-message", "-p", "#{pane_title}") != "title\n"
    for columns, lines in [(41, 12), (2, 2), (1, 1), (40, 5), (80, 24)]:
        top.resize(columns, lines)
        if lines > 2:
            text = top.wait_for(rf"\ARecording(.*\n){{{lines - 1}}}q quit")
            assert re.search(r"\*Blocked .*Function$", text, re.M) and "…\n" in text
    top.quit()
