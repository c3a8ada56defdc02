"""The server of `qprof view`. The page is tested in tests/browser."""
import json
import shutil
from pathlib import Path

import pytest

from support import build_program, wait_until
from support.ctf import write_ctf
from support.isolation import need_own_daemon
from support.remote import start_sshd
from support.viewer import Viewer

FORBIDDEN = 403


@pytest.fixture
def spike(guest_traces):
    return [guest_traces / "spike", "--sysroot", guest_traces / "sysroot"]


@pytest.fixture
def viewer(qprof, spike):
    started = Viewer(qprof, *spike, "--no-browser", env={"XDG_CONFIG_HOME": qprof.folder})
    yield started
    started.stop()


def record_to_file(qprof, *command):
    qprof.execute(*command, env={"QPROF_FILE": "trace", "LD_PRELOAD": qprof.lib / "libqprof.so"})
    return "trace"


def lanes_of(viewer, kind, **query):
    threads = viewer.get("summary")["threads"]
    numbers = ",".join(str(number) for number, thread in enumerate(threads) if thread["rows"])
    lanes = viewer.get("timeline", threads=numbers, **query)["lanes"]
    return [lane for lane in lanes if lane["kind"] == kind]


def count_items(lanes):
    return sum(item[3] or 1 for lane in lanes for item in lane["items"])


def has_live_calls(viewer):
    return any(row["calls"] for row in viewer.get("capture")["capture"]["figures"]["functions"])


def test_listens_on_loopback_only(viewer):
    pid = viewer.process.pid
    sockets = {fd.readlink().name[8:-1] for fd in Path(f"/proc/{pid}/fd").iterdir()}
    tables = [Path(f"/proc/{pid}/net/{name}") for name in ("tcp", "tcp6")]
    rows = [row.split() for table in tables if table.exists()
            for row in table.read_text().splitlines()]
    port = int(viewer.host.split(":")[1])
    assert [row[1] for row in rows if row[9] in sockets] == [f"0100007F:{port:04X}"]


def test_each_run_has_a_token_of_its_own(qprof, viewer):
    other = Viewer(qprof, "--no-browser")
    assert len(viewer.root) == 34 and other.root != viewer.root
    assert other.request(f"{viewer.root}api/status")[0].status == FORBIDDEN
    other.stop()


@pytest.mark.parametrize("path", ["", "main.js", "style.css", "api/summary", "api/programs"])
def test_every_request_needs_the_token(viewer, path):
    assert viewer.request(viewer.root + path)[0].status == 200
    token = viewer.root.strip("/")
    wrong = token[:-1] + ("1" if token[-1] == "0" else "0")
    for root in ("/", f"/{wrong}/", f"/{token[:-1]}/", f"/{token}"):
        response, text = viewer.request(root + path)
        assert response.status == FORBIDDEN and token not in text.decode()


def test_a_refused_request_starts_nothing(viewer):
    body = json.dumps({"program": "true"})
    start = viewer.path("capture/start")
    for path, headers in [
        ("/api/capture/start", {}),
        (start, {"Origin": "http://elsewhere.example"}),
        (start, {"Origin": "null"}),
        (start, {"Origin": "http://127.0.0.1:1"}),
        (start, {"Host": f"elsewhere.example:{viewer.host.split(':')[1]}"}),
        (start, {"Host": "127.0.0.1"}),
    ]:
        assert viewer.request(path, "POST", body, **headers)[0].status == FORBIDDEN
    assert viewer.request(start)[0].status == 404
    assert viewer.request(start, "OPTIONS")[0].status == 405
    assert viewer.get("capture")["capture"] is None


def test_its_own_origin_is_admitted_by_both_names(viewer):
    for host in (viewer.host, viewer.host.replace("127.0.0.1", "localhost")):
        response, _ = viewer.request(viewer.root, Host=host, Origin=f"http://{host}")
        assert response.status == 200
        policy = response.getheader("Content-Security-Policy")
        assert "script-src 'self';" in policy and "frame-ancestors 'none'" in policy


def test_request_sizes_are_limited(viewer):
    path = viewer.path("programs")
    assert viewer.request(path, "POST", Content_Length="65537")[0].status == 413
    assert viewer.request(path, "POST", Transfer_Encoding="chunked")[0].status == 411
    try:
        assert viewer.request(path, Padding="x" * 40000)[0].status == 431
    except ConnectionError:
        pass  # It may hang up with the head half read.
    assert viewer.request(path, "POST", '{"programs": []}'.ljust(65536))[0].status == 200


def test_bad_questions_get_reasons(viewer):
    for route, query, reason in [
        ("timeline", {"begin": "-1"}, "whole number"),
        ("timeline", {"begin": 9, "end": 1}, "before"),
        ("timeline", {"threads": "1:2"}, "NUMBER"),
        ("timeline", {"threads": ",".join(["0"] * 513)}, "at most 512"),
        ("durations", {}, "missing"),
    ]:
        assert reason in viewer.get(route, 400, **query)["error"]
    assert "frame" in viewer.get("why", 409, label="fram")["error"]
    assert "--help" in viewer.get("diff", 409, old="--help")["error"]
    assert viewer.get("timeline", threads=99999, cpus=99999, width=0)["lanes"] == []
    assert viewer.get("durations", function=2**40, end=2**63 - 1)["points"] == []
    assert viewer.request(f"{viewer.root}../../etc/passwd")[0].status == 404
    assert viewer.request(viewer.path("programs"), "POST", "[")[0].status == 400
    assert "string" in viewer.post("capture/start", 400, program=["true"])["error"]
    assert "program" in viewer.post("capture/start", 400, program="'open")["error"]
    assert "no capture" in viewer.post("capture/command", 409, command="kill")["error"]


def test_the_browser_is_not_given_the_token_in_its_arguments(qprof, spike):
    browser = "sh -c 'echo \"$0\" >given.new && mv given.new given'"
    viewer = Viewer(qprof, *spike, env={"BROWSER": browser})
    wait_until((qprof.folder / "given").exists)
    page = Path((qprof.folder / "given").read_text().strip())
    assert viewer.url in page.read_text() and viewer.root.strip("/") not in str(page)
    assert page.stat().st_mode & 0o777 == 0o600
    viewer.stop()
    assert not page.exists()


def test_saved_programs_are_private_and_never_lost(qprof, viewer):
    programs = [{"program": "./a b", "environment": "KEY=secret"}]
    assert viewer.post("programs", programs=programs)["programs"] == programs
    file = qprof.folder / "qprof/programs.json"
    assert file.stat().st_mode & 0o777 == 0o600
    file.write_text('{"schema": 1, "programs": [{"program": "first"}]}')
    assert viewer.get("programs")["programs"] == [{"program": "first"}]
    for text, reason in [('{"schema": 2}', "newer"), ("{oops", "Mend")]:
        file.write_text(text)
        assert reason in viewer.post("programs", 409, programs=programs)["error"]
        assert file.read_text() == text


def test_the_figures_are_those_of_the_report(qprof, spike, viewer):
    def without_extras(functions):
        return {row["name"]: {key: row[key] for key in ("calls", "total", "self", "p99_ns")}
                for row in functions}

    summary = viewer.get("summary")
    assert without_extras(summary["functions"]) == without_extras(qprof.report(*spike)["functions"])
    part = qprof.report(*spike, "--begin", "400ms", "--end", "500ms")
    for route in ("tables", "tree"):
        tables = viewer.get(route, begin=400_000_000, end=500_000_000)
        assert without_extras(tables["functions"]) == without_extras(part["functions"])
    why = qprof.json("why", *spike, "--function", "frame")["call"]
    shown = viewer.get("why", label="frame")["call"]
    assert shown["begin_ns"] + int(summary["origin"]) == why["begin_ns"]


@pytest.mark.parametrize("width", [1, 50, 8000])
def test_the_strips_add_up_at_any_zoom(viewer, width):
    (thread,) = [thread for thread in viewer.get("summary")["threads"] if thread["rows"]]
    for state in ("running", "ready", "blocked"):
        (lane,) = lanes_of(viewer, state, width=width)
        covered = sum(item[4] if item[3] else item[1] for item in lane["items"])
        assert covered == thread[f"{state}_ns"]
    assert count_items(lanes_of(viewer, "calls", width=width)) == 202
    assert count_items(lanes_of(viewer, "migrations", width=width)) == thread["migrations"]


def test_the_plot_of_one_thread(viewer):
    summary = viewer.get("summary")
    frame = [row["name"] for row in summary["functions"]].index("frame")
    (tid,) = [thread["tid"] for thread in summary["threads"] if thread["rows"]]
    points = viewer.get("durations", function=frame, tid=tid)["points"]
    assert sum(point[4] for point in points) == 200
    assert viewer.get("durations", function=frame, tid=tid + 1)["points"] == []


def test_a_call_with_no_entry_lies_above_its_callees(qprof, guest_traces):
    viewer = Viewer(qprof, guest_traces / "snapshot", "--sysroot", guest_traces / "sysroot")
    functions = viewer.get("summary")["functions"]
    rows = {lane["row"]: {functions[item[2]]["name"] for item in lane["items"]}
            for lane in lanes_of(viewer, "calls")}
    assert rows == {0: {"main"}, 1: {"frame"}}
    viewer.stop()


def test_the_command_lines_selection_holds_for_every_answer(qprof, spike):
    viewer = Viewer(qprof, *spike, "--begin", "540ms")
    assert viewer.get("summary")["begin_ns"] == 540_000_000
    assert {row["name"] for row in viewer.get("tree")["functions"]} == {"main", "frame"}
    assert viewer.get("why", label="frame")["call"]["wall_ns"] < 10_000_000
    viewer.stop()


def test_a_large_trace_is_refined_and_its_pictures_stay_small(qprof, scenarios):
    viewer = Viewer(qprof, record_to_file(qprof, scenarios, "calls", 30))
    viewer.wait_until_ready()
    assert viewer.get("status")["generation"] == 2
    summary = viewer.get("summary")
    calls = [row["calls"] + row["incomplete"] for row in summary["functions"]]
    assert sum(calls) > 2_000_000 and summary["skipped_under_ns"] == 0
    lanes = lanes_of(viewer, "calls", width=500)
    assert count_items(lanes) == sum(calls)
    assert max(len(lane["items"]) for lane in lanes) <= 1000
    points = viewer.get("durations", function=calls.index(max(calls)))["points"]
    assert sum(point[4] for point in points) == max(calls)

    begin = max(lanes, key=lambda lane: lane["row"])["items"][0][0]
    close = lanes_of(viewer, "calls", begin=begin, end=begin + 500)
    assert count_items(close) > 25
    assert not any(item[3] for lane in close for item in lane["items"])
    viewer.stop()


def test_with_no_room_for_the_index_the_first_picture_stays(qprof, scenarios):
    trace = record_to_file(qprof, scenarios, "calls", 31)
    viewer = Viewer(qprof, trace, env={"TMPDIR": qprof.folder / "absent"})
    viewer.wait_until_ready()
    assert "TMPDIR" in viewer.get("status")["problem"]
    assert viewer.get("summary")["skipped_under_ns"] and lanes_of(viewer, "calls")
    viewer.stop()


def test_each_fiber_has_rows_of_its_own(qprof):
    program = build_program("awkward_stacks.c", link=True)
    viewer = Viewer(qprof, record_to_file(qprof, program, "two_fibers"))
    functions = viewer.get("summary")["functions"]
    rows = {lane["row"]: {functions[item[2]]["name"] for item in lane["items"]}
            for lane in lanes_of(viewer, "calls", width=8000)}
    for name in ("ping", "pong"):
        (top,) = [row for row, names in rows.items() if names == {name}]
        assert (rows[top + 1], rows[top + 2]) == ({f"{name}_step"}, {"pass"})
    viewer.stop()


def test_deep_recursion_is_cut_with_a_warning(qprof):
    program = build_program("awkward_stacks.c", link=True)
    viewer = Viewer(qprof, record_to_file(qprof, program, "deep", 100_000))
    assert "1024 rows" in " ".join(viewer.get("summary")["warnings"])
    assert len(lanes_of(viewer, "calls")) == 1024
    tree = viewer.get("tree")
    assert len(tree["tree"]) <= 20_000 and tree["tree_left_out"] > 80_000
    viewer.stop()


def test_marks_and_counters(qprof):
    viewer = Viewer(qprof, record_to_file(qprof, build_program("viewed.c", link=True), 12))
    names = viewer.get("summary")["names"]
    (counter,) = lanes_of(viewer, "counter", width=8000)
    assert [item[2] for item in counter["items"]] == [n % 5 - 1.5 for n in range(12)]
    (counter,) = lanes_of(viewer, "counter", width=1)
    assert [item[2] for item in counter["items"]] == [2.5]
    (marks,) = lanes_of(viewer, "marks")
    assert [names[item[2]] for item in marks["items"]] == ["<b>tenth</b>"] * 2
    viewer.stop()


def test_ctrl_c_saves_a_capture_and_the_program_runs_on(qprof):
    need_own_daemon()
    program = qprof.spawn(build_program("viewed.c", link=True))
    program.stdout.readline()
    viewer = Viewer(qprof)
    assert viewer.get("status")["phase"] == "empty"
    viewer.post("capture/start", process=str(program.pid))
    assert "going on" in viewer.post("capture/start", 409, process=str(program.pid))["error"]
    wait_until(lambda: has_live_calls(viewer))
    assert "qprof.data" in viewer.stop().stderr
    assert qprof.report().function("work")["calls"] and program.poll() is None


def test_a_process_on_a_target_is_listed_and_captured(qprof, tmp_path_factory):
    need_own_daemon()
    target = start_sshd(qprof, tmp_path_factory.mktemp("ssh"))
    program = qprof.spawn(build_program("viewed.c", link=True))
    program.stdout.readline()
    viewer = Viewer(qprof, "--target", target)
    assert viewer.get("status")["target"] == target
    listed = viewer.post("processes", target=target)["processes"]
    assert program.pid in [process["pid"] for process in listed]
    viewer.post("capture/start", process=str(program.pid), target=target, include="work")
    wait_until(lambda: has_live_calls(viewer))
    viewer.post("capture/command", command="detach")
    wait_until(lambda: viewer.get("status")["phase"] == "ready")
    assert [row["name"] for row in viewer.get("summary")["functions"]] == ["work"]
    assert "USER@HOST" in viewer.post("processes", 409, target="-V")["error"]
    viewer.stop()


def test_a_shorter_page_replaces_a_longer_one(qprof, spike):
    page = qprof.folder / "page.html"
    page.write_text("earlier " * 1_000_000)
    qprof.run("view", *spike, "--html", page)
    assert page.read_text().endswith("</script>\n")


def test_command_line_errors(qprof, spike, viewer):
    assert "no-such" in qprof.run("view", "no-such", status=1).stderr
    port = viewer.host.split(":")[1]
    assert "--port" in qprof.run("view", *spike, "--port", port, status=1).stderr
    assert "absent" in qprof.run("view", *spike, "--html", "absent/x.html", status=1).stderr
    assert "room" in qprof.run("view", *spike, "--html", "/dev/full", status=1).stderr
    qprof.run("view", "--port", 70000, status=2)
    qprof.run("view", "--html", "x.html", "--compare", "old", status=2)


def test_a_trace_that_was_replaced_is_not_mixed_with_the_old_one(qprof, guest_traces):
    shutil.copytree(guest_traces / "spike", qprof.folder / "a cöpy")
    viewer = Viewer(qprof, "a cöpy")
    assert not viewer.get("status")["changed"]
    (qprof.folder / "a cöpy").rename(qprof.folder / "old")
    shutil.copytree(guest_traces / "hop", qprof.folder / "a cöpy")
    assert "a cöpy has changed" in viewer.get("tree", 409)["error"]
    assert viewer.get("status")["changed"] and count_items(lanes_of(viewer, "calls")) == 202
    viewer.post("reopen")
    viewer.wait_until_ready()
    assert not viewer.get("status")["changed"] and count_items(lanes_of(viewer, "calls")) == 41
    viewer.stop()


def test_a_late_range_of_a_large_trace_has_the_figures_of_the_report(qprof, scenarios):
    trace = qprof.record(scenarios, "calls", 30).trace
    (qprof.folder / "tmp").mkdir()
    viewer = Viewer(qprof, trace, env={"TMPDIR": qprof.folder / "tmp"})
    viewer.wait_until_ready()
    assert list(qprof.folder.glob("tmp/qprof-skeleton-*"))
    outermost = viewer.get("why", label="fib")["call"]
    begin = outermost["end_ns"] - outermost["wall_ns"] // 3
    end = outermost["end_ns"] - outermost["wall_ns"] // 4
    [shown] = [row for row in viewer.get("tables", begin=begin, end=end)["functions"]
               if row["name"] == "fib"]
    viewer.stop()
    assert not list(qprof.folder.glob("tmp/*"))
    expected = qprof.report(trace, "--begin", f"{begin}ns", "--end", f"{end}ns").function("fib")
    assert (shown["calls"], shown["total"]) == (expected["calls"], expected["total"])


def scripted_lanes(qprof, trace, *options):
    viewer = Viewer(qprof, trace, "--no-browser", *options)
    summary = viewer.get("summary")
    threads = ",".join(str(number) for number in range(len(summary["threads"])))
    timeline = viewer.get("timeline", threads=threads)
    lanes = {lane["kind"]: lane["items"] for lane in timeline["lanes"]}
    marks = viewer.get("marks")["marks"]
    viewer.stop()
    return summary, lanes, marks


def test_throttling_has_a_lane(qprof):
    def switch(time_us, old, new, state=0):
        return time_us, "sched_switch", {"unused": 0}, {
            "prev_tid": old, "prev_prio": 20, "prev_state": state, "next_tid": new, "next_prio": 20}

    events = [switch(1000, 0, 7), switch(2000, 7, 0), switch(52000, 0, 7), switch(53000, 7, 0, 1)]
    trace = write_ctf(qprof.folder / "trace", events, domain="kernel")
    summary, lanes, _ = scripted_lanes(qprof, trace)
    assert summary["delays"] == ["throttled"]
    assert [item[:2] for item in lanes["throttled"]] == [[1_000_000, 50_000_000]]


def test_spans_are_calls_and_other_events_are_counted(qprof):
    events = [(time_us, f"app:{name}", {"vpid": 7, "vtid": 7}, {"id": 1}) for time_us, name in
              [(1000, "begin"), (2000, "miss"), (3000, "miss"), (5000, "end")]]
    trace = write_ctf(qprof.folder / "trace", events)
    summary, lanes, [mark] = scripted_lanes(qprof, trace, "--span", "request=app:begin,app:end")
    [call] = lanes["calls"]
    assert (summary["functions"][call[2]]["name"], call[1]) == ("request", 4_000_000)
    assert (summary["names"][mark["name"]], mark["count"]) == ("app:miss", len(lanes["marks"]))
    assert (mark["first_ns"], mark["last_ns"]) == (1_000_000, 2_000_000)
