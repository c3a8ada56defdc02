"""qprof export, read back by other people's tools and compared with qprof report."""
import json
import re
from collections import Counter, defaultdict

import pytest
from support import FIXTURES, build_program, need_tool
from support.perfetto import events_of, read_perfetto

FORMATS = ("perfetto", "chrome", "folded", "pprof", "callgrind")
ODD_BLOCK = 'a;b "c"\n\ufffd'


@pytest.fixture
def guest(guest_traces):
    return lambda name: (guest_traces / name, "--sysroot", guest_traces / "sysroot")


def record_shapes(qprof, *arguments, **variables):
    trace = qprof.folder / "shapes.ptrace"
    qprof.execute(build_program("export_shapes.c", link=True), *arguments,
                  env={"QPROF_FILE": trace, **variables})
    return trace


def export(qprof, name, *arguments):
    output = qprof.folder / f"exported.{name}"
    qprof.run("export", "--format", name, "-o", output, *arguments)
    return output


def read_chrome(path):
    def refuse(constant):
        raise ValueError(constant)
    return json.loads(path.read_text(), parse_constant=refuse)["traceEvents"]


def in_ns(microseconds):
    return round(microseconds * 1000)


def chrome_calls(events):
    """(track, name, begin, end) of each call, in nanoseconds."""
    return [((e["pid"], e["tid"]), e["name"], in_ns(e["ts"]), in_ns(e["ts"] + e["dur"]))
            for e in events if e["ph"] == "X" and e["cat"] in ("function", "block")]


def perfetto_calls(packets):
    """Pairs beginnings and ends as Perfetto does: in order of time, and else of the file."""
    names, tracks, events, calls = {}, set(), [], []
    for packet in packets:
        tracks.update(track["uuid"][0] for track in packet["track_descriptor"])
        for data in packet["interned_data"]:
            names.update((name["iid"][0], name["name"][0]) for name in data["event_names"])
        for event in packet["track_event"]:
            assert event["track_uuid"][0] in tracks
            name = names[event["name_iid"][0]] if event["name_iid"] else None
            events.append((packet["timestamp"][0], event, name))
    stacks = defaultdict(list)
    for time, event, name in sorted(events, key=lambda item: item[0]):
        track = event["track_uuid"][0]
        if event["type"] == ["BEGIN"]:
            stacks[track].append((name, time, event["categories"]))
        elif event["type"] == ["END"]:
            name, begin, categories = stacks[track].pop()
            if categories != ["state"]:
                calls.append((track, name, begin, time))
    assert not any(stacks.values())
    return calls


def check_nested(calls):
    stacks = defaultdict(list)
    for track, name, begin, end in sorted(calls, key=lambda call: (call[2], -call[3])):
        stack = stacks[track]
        while stack and stack[-1] <= begin:
            stack.pop()
        assert not stack or end <= stack[-1], f"{name} outlasts its caller"
        stack.append(end)


def both_timelines(qprof, *arguments):
    """Checks that they agree, and returns (name, duration) of each call."""
    chrome = chrome_calls(read_chrome(export(qprof, "chrome", *arguments)))
    perfetto = perfetto_calls(read_perfetto(qprof, export(qprof, "perfetto", *arguments)))
    check_nested(chrome)
    first, second = (sorted((name, end - begin) for _, name, begin, end in calls)
                     for calls in (chrome, perfetto))
    assert first == second
    return first


def read_folded(path):
    lines = [line.rpartition(" ") for line in path.read_text().splitlines()]
    return {tuple(stack.split(";")): int(weight) for stack, _, weight in lines}


@pytest.mark.parametrize("extra", [[], ["--begin", "400ms", "--end", "600ms"]])
def test_timelines_have_every_call(qprof, guest, extra):
    calls = both_timelines(qprof, *guest("states"), *extra)
    functions = qprof.report(*guest("states"), *extra)["functions"]
    assert calls and {name for name, _ in calls} == {function["name"] for function in functions}
    for function in functions:
        durations = [ns for name, ns in calls if name == function["name"]]
        assert len(durations) == function["calls"] + function["incomplete"]
        assert sum(durations) == function["total"]["wall_ns"]


@pytest.mark.parametrize("name", ["lossy", "snapshot"])
def test_calls_with_a_missing_end_still_nest(qprof, guest, name):
    calls = both_timelines(qprof, *guest(name), "--min-duration", "50us")
    assert {name for name, _ in calls} <= qprof.report(*guest(name)).names
    assert "main" in dict(calls)


def test_jumps_fibers_marks_and_odd_names(qprof):
    trace = record_shapes(qprof)
    counts = Counter(name for name, _ in both_timelines(qprof, trace))
    assert [counts[name] for name in ("quick", "jump", "in_fiber", ODD_BLOCK)] == [102, 1, 1, 1]
    events = {event["name"]: event for event in read_chrome(qprof.folder / "exported.chrome")}
    assert events["jump"]["args"]["incomplete"] == 1
    assert events["slow"]["args"]["blocked_ns"] == \
        qprof.report(trace).function("slow")["total"]["blocked_ns"]
    assert events["in_fiber"]["tid"] != events["start_fiber"]["tid"]
    assert (events["halfway"]["ph"], events["queue"]["args"]) == ("i", {"value": 2.5})
    assert ("main", "mixed", 'a:b "c"\\x0a\ufffd', "quick") in read_folded(
        export(qprof, "folded", trace))


def test_minimum_duration(qprof, guest):
    arguments = *guest("spike"), "--min-duration", "20ms"
    assert [name for name, _ in both_timelines(qprof, *arguments)] == \
        ["frame", "main", "reload_config"]
    whole = read_folded(export(qprof, "folded", *guest("spike")))
    pruned = read_folded(export(qprof, "folded", *guest("spike"), "--min-duration", "100ms"))
    assert set(whole) - set(pruned) == {("main", "frame", "reload_config")}
    assert sum(whole.values()) == sum(pruned.values())


def test_calls_folded_while_recording(qprof):
    trace = record_shapes(qprof, QPROF_MIN_DURATION="10ms")
    both_timelines(qprof, trace)
    events = read_chrome(qprof.folder / "exported.chrome")
    assert sum(e.get("args", {}).get("calls", 1) for e in events if e["name"] == "quick") == 102


@pytest.mark.parametrize("name", ["inversion", "lossy"])
def test_perfetto_switches_give_the_reports_states(qprof, guest, name):
    packets = read_perfetto(qprof, export(qprof, "perfetto", *guest(name), "--min-duration", "1s"))
    events = sorted(((event["timestamp"][0], bundle["cpu"][0], event) for packet in packets
                     for bundle in packet["ftrace_events"] for event in events_of(bundle)),
                    key=lambda item: item[0])
    on_cpu, since, times = defaultdict(int), {}, Counter()

    def change(tid, state, time):
        if tid in since:
            times[tid, since[tid][0]] += time - since[tid][1]
        since[tid] = state, time

    for time, cpu, event in events:
        for waking in event["sched_waking"]:
            change(waking["pid"][0], "ready_ns", time)
        for switch in event["sched_switch"]:
            assert switch["prev_pid"][0] == on_cpu[cpu]
            states = {0: "ready_ns", 0x100: "ready_ns", 1: "blocked_ns", 2: "blocked_ns"}
            state = states.get(switch["prev_state"][0])
            if since.get(on_cpu[cpu], (None, None)) != ("running_ns", time):
                change(on_cpu[cpu], state, time)
            on_cpu[cpu] = switch["next_pid"][0]
            change(on_cpu[cpu], "running_ns", time)
    threads = qprof.report(*guest(name))["threads"]
    if name == "inversion":
        threads = [t for t in threads if t["name"] in ("logger", "telemetry")]
        assert len(threads) == 2
        for thread in threads:
            for state in ("running_ns", "ready_ns", "blocked_ns"):
                assert times[thread["tid"], state] == thread[state]
    assert not any(on_cpu.values()) and events


def test_perfetto_has_the_published_field_numbers(qprof, guest):
    need_tool("protoc")
    path = export(qprof, "perfetto", *guest("inversion"))
    raw = " ".join(qprof.execute("sh", "-c", 'protoc --decode_raw < "$0"', path).stdout.split())
    for pattern in (r'45 { 1 { 1: "Linux" 3: "6',
                    r'60 { 1: \d+ 4 { 1: \d+ 2: \d+ 5: "logger" } }',
                    r'8: \d+ 10: 1 11 { 9: 1 10: (\d+) 11: \d+ } 12 { 2 { 1: \1 2: "write_log"',
                    r'4 { 1: "logger" 2: \d+ 3: \d+ 4: 256 5: "telemetry" 6: \d+ 7: \d+ }',
                    r'20 { 1: "\w+" 2: \d+ 3: \d+ 4: 1 5: \d+ }',
                    r'4 { 5: "logger" 7[: ].*? 12: "\\010" }'):
        assert re.search(pattern, raw), pattern


def test_chrome_has_states_cpus_and_wakeups(qprof, guest):
    events = read_chrome(export(qprof, "chrome", *guest("inversion")))
    logger = qprof.report(*guest("inversion")).thread("logger")
    tracks = {e["args"]["name"]: e["tid"] for e in events if e["name"] == "thread_name"}
    states = [e for e in events if e["tid"] == tracks[f"logger ({logger['tid']}) states"]]
    assert sum(in_ns(e["dur"]) for e in states if e["name"] == "ready") == logger["ready_ns"]
    assert {"s", "f"} <= {e["ph"] for e in states}
    assert sum(in_ns(e["dur"]) for e in events if e["name"] == f"logger ({logger['tid']})") \
        == logger["running_ns"]


@pytest.mark.parametrize("extra", [[], ["--min-duration", "200us"]])
def test_chrome_arrows_have_both_ends_in_slices(qprof, guest, extra):
    events = read_chrome(export(qprof, "chrome", *guest("inversion"), *extra))
    slices = defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            slices[event["pid"], event["tid"]].append((event["ts"], event["ts"] + event["dur"]))
    ends = [event for event in events if event["ph"] in "sf"]
    assert ends
    for end in ends:
        assert any(begin <= end["ts"] < until for begin, until in slices[end["pid"], end["tid"]])


def test_a_sleeps_waker_is_an_interrupt_and_no_thread(qprof, guest):
    sleeper = qprof.report("--waits", *guest("states"))["waits"][0]
    packets = read_perfetto(qprof, export(qprof, "perfetto", *guest("states")))
    wakings = [event for packet in packets for bundle in packet["ftrace_events"]
               for event in events_of(bundle)
               if any(waking["pid"] == [sleeper["tid"]] for waking in event["sched_waking"])]
    assert sleeper["kind"] == "timer"
    assert sum(event["common_flags"] in ([0x08], [0x10]) for event in wakings) >= sleeper["count"]


def test_a_final_number_in_a_folded_name_is_no_count(qprof):
    stacks = read_folded(export(qprof, "folded", record_shapes(qprof, "numbered")))
    assert {("main", "phase_1"), ("main", "phase_2.5"), ("main", "2 phases")} <= set(stacks)


def test_chrome_slices_nest_when_added_as_doubles(qprof, guest):
    events = read_chrome(export(qprof, "chrome", *guest("inversion")))
    check_nested([(e["tid"], e["name"], e["ts"], e["ts"] + e["dur"])
                  for e in events if e["ph"] == "X"])


def test_equal_ids_of_two_recordings_stay_apart(qprof, guest, guest_traces):
    one = both_timelines(qprof, *guest("states"))
    other = both_timelines(qprof, *guest("spike"))
    assert both_timelines(qprof, guest_traces / "spike", *guest("states")) == sorted(one + other)


@pytest.mark.parametrize("weight", ["wall", "running", "ready", "blocked"])
def test_folded_weights(qprof, guest, weight):
    stacks = read_folded(export(qprof, "folded", *guest("states"), "--weight", weight))
    functions = qprof.report(*guest("states"))["functions"]
    assert stacks and functions
    for function in functions:
        below = sum(ns for stack, ns in stacks.items() if function["name"] in stack)
        assert below == function["total"][f"{weight}_ns"]


def test_very_deep_stacks_are_shortened_and_lose_no_time(qprof):
    trace = record_shapes(qprof, "deep")
    stacks = read_folded(export(qprof, "folded", trace))
    report = qprof.report(trace)
    assert max(map(len, stacks)) == 1024
    assert sum(stacks.values()) == report.function("main")["total"]["wall_ns"]
    assert [ns for stack, ns in stacks.items() if stack[-1] == "slow"] == \
        [report.function("slow")["self"]["wall_ns"]]


def test_pprof_reads_it(qprof, guest):
    need_tool("go")
    path = export(qprof, "pprof", *guest("states"), "--weight", "blocked")

    def top(*options):
        text = qprof.execute("go", "tool", "pprof", "-top", "-nodefraction=0", *options, path,
                             env={"HOME": qprof.folder}, timeout=300).stdout
        return {row[5]: (int(row[0].rstrip("ns")), int(row[3].rstrip("ns")))
                for row in map(str.split, text.splitlines()) if len(row) == 6 and "%" in row[1]
                and row[0] != "flat"}

    doze = qprof.report(*guest("states")).function("doze")
    assert top("-unit=ns")["doze"] == (doze["self"]["blocked_ns"], doze["total"]["blocked_ns"])
    assert top("-sample_index=calls")["nap"][0] == 20


def test_callgrind_annotate_reads_it(qprof, guest):
    need_tool("callgrind_annotate")
    path = export(qprof, "callgrind", *guest("states"), "--weight", "blocked")
    done = qprof.execute("callgrind_annotate", "--auto=no", "--inclusive=yes", "--tree=calling",
                         "--threshold=100", path)
    assert not done.stderr and "nap (20x)" in done.stdout
    [line] = [line for line in done.stdout.splitlines() if re.search(r"\* .*:doze", line)]
    figures = re.sub(r"\([^)]*\)|,", "", line).split()[:4]
    total = qprof.report(*guest("states")).function("doze")["total"]
    assert figures == [str(total[f"{name}_ns"]) for name in ("blocked", "wall", "running", "ready")]


@pytest.mark.parametrize("name", FORMATS)
def test_the_sink_writes_the_same(qprof, guest, name):
    trace, _, sysroot = guest("states")
    qprof.babeltrace(trace, "-c", "sink.qprof.export", "-p",
                     f'format={name},path="from sink",sysroot="{sysroot}",begin="300ms"')
    expected = export(qprof, name, *guest("states"), "--begin", "300ms")
    assert (qprof.folder / "from sink").read_bytes() == expected.read_bytes()


@pytest.mark.parametrize("name", FORMATS)
def test_a_failure_leaves_the_earlier_file(qprof, guest, name):
    folder = qprof.folder / "out"
    folder.mkdir()
    (folder / "kept").write_text("precious")
    command = "export", "--format", name, "-o", folder / "kept"
    qprof.run(*command, "missing", status=1)
    qprof.run(*command, *guest("states"), "--pid", "999999", status=1)
    full = qprof.execute("sh", "-c", '(ulimit -f 0; trap "" XFSZ; exec "$@") 2>&1 | cat', "sh",
                         qprof.path, *command, *guest("states"))
    assert "too large" in full.stdout
    assert [(file.name, file.read_text()) for file in folder.iterdir()] == [("kept", "precious")]
    assert "No space" in qprof.run(*command[:-1], "/dev/full", *guest("states"), status=1).stderr


def test_outputs(qprof, guest):
    target, link = qprof.folder / "target", qprof.folder / "link"
    target.write_text("earlier")
    target.chmod(0o600)
    link.symlink_to(target)
    qprof.run("export", "--format", "folded", "-o", link, *guest("states"))
    assert link.is_symlink() and target.stat().st_mode & 0o777 == 0o600
    assert qprof.run("export", "--format", "folded", "-o", "-", *guest("states")).stdout \
        == target.read_text()
    trace = record_shapes(qprof)
    for output, words in ((trace, "trace itself"), ("no/folder", "No such"), (".", "directory")):
        assert words in qprof.run("export", "--format", "chrome", "-o", output, trace,
                                  status=1).stderr


@pytest.mark.parametrize("arguments", [
    "-o x", "--format svg -o x", "--format chrome", "--format chrome -o x --weight ready",
    "--format folded -o x --weight heavy", "--format chrome -o x --min-duration soon",
    "--format callgrind -o x --min-duration 1ms"])
def test_wrong_usage(qprof, arguments):
    assert len(qprof.run("export", *arguments.split(), status=2).stderr.splitlines()) == 1
    assert not (qprof.folder / "x").exists()


def test_sampled_stacks_are_marked_as_estimates(qprof):
    qprof.execute("tar", "xf", FIXTURES / "perf-format-1.tar.xz")
    calls = both_timelines(qprof, "sampled")
    total_ns = qprof.report("sampled").function("light")["total"]["wall_ns"]
    assert sum(ns for name, ns in calls if name == "light") == total_ns
    events = read_chrome(qprof.folder / "exported.chrome")
    assert all(event["args"]["estimated"] for event in events if event["name"] == "light")
    stacks = read_folded(export(qprof, "folded", "sampled"))
    assert sum(ns for stack, ns in stacks.items() if "light" in stack) == total_ns
    assert "No function changed" in qprof.run("diff", "sampled", "sampled").stdout
