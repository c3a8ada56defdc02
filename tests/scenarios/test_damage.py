"""Recordings cut and corrupted at seeded places: no crash, no hang, no silently wrong figure."""
import json
import random
import re
import shutil
import signal
import struct

import pytest

from support import SANITIZED, build_program, check_sums
from support.viewer import Viewer

MEMORY_CAP_MIB = 1024
OUR_KINDS = ["packed", "per-event", "file"]
REFUSAL = re.compile(
    "^qprof: .*(too damaged to read|nothing can be read|is not a trace|is empty|newer)")
SCRIPT = '"$0" calls 18; "$0" spike'


@pytest.fixture(scope="module")
def intact(request, module_qprof, scenarios, guest_traces):
    """A recording of the kind that the test asks for."""
    if request.param == "stock":
        return guest_traces / "inversion"
    if request.param == "file":
        path = module_qprof.folder / "calls.ptrace"
        module_qprof.execute(build_program("scenarios.c", link=True), "calls", 18,
                             env={"QPROF_FILE": path})
        return path
    options = ["--per-event"] * (request.param == "per-event")
    return module_qprof.record("sh", "-c", SCRIPT, scenarios, options=options).trace


def read_capped(qprof, trace):
    """ASan reserves terabytes of addresses, so it has to apply the cap itself.

    Leaks are not looked for: babeltrace2 leaks what it was decoding when it meets an error.
    """
    limits = f"hard_rss_limit_mb={MEMORY_CAP_MIB}:max_allocation_size_mb={MEMORY_CAP_MIB}"
    cap = [] if SANITIZED else ["prlimit", f"--data={MEMORY_CAP_MIB << 20}"]
    scratch = qprof.folder / "tmp"
    scratch.mkdir(exist_ok=True)
    done = qprof.execute("timeout", "-k1", 30, *cap, qprof.path, "report", "--format=json", trace,
                         env={"ASAN_OPTIONS": f"{limits}:detect_leaks=0", "TMPDIR": scratch},
                         status=None)
    assert not list(scratch.iterdir()), done.stderr
    return done


def figures(done):
    report = json.loads(done.stdout)
    check_sums(report)
    return sorted((row["name"], row["calls"], row["total"]["wall_ns"])
                  for row in report["functions"])


def pick_place(copy, rng):
    """Any file, the larger ones more often; in it, a byte that is not padding."""
    files = sorted(path for path in [copy, *copy.rglob("*")] if path.is_file())
    file = rng.choices(files, [path.stat().st_size ** 0.5 for path in files])[0]
    data = bytearray(file.read_bytes())
    return file, data, rng.choice([at for at, byte in enumerate(data) if byte] or [0])


def cut(data, at, rng):
    del data[at:]


def flip_a_bit(data, at, rng):
    data[at] ^= 1 << rng.randrange(8)


def overwrite(data, at, rng):
    length = min(rng.choice([8, 64, 4096]), len(data) - at)
    data[at:at + length] = rng.choice([bytes(length), b"\xff" * length, rng.randbytes(length)])


def is_rightly_refused(done, intact, file):
    """Only the metadata, or the stream that has the calls, may cost the whole trace."""
    fullest = max(intact.rglob("qprof*_?"), default=None,
                  key=lambda path: len(path.read_bytes().replace(b"\0", b"")))
    is_vital = intact.is_file() or file.name in ("metadata", fullest and fullest.name)
    return done.returncode == 1 and is_vital and REFUSAL.search(done.stderr.splitlines()[-1])


def count_warnings(done):
    """That of qprof's own time comes and goes with the figures, and says nothing of damage."""
    return done.stderr.count("qprof:") - done.stderr.count("qprof's own time is over")


def faults(qprof, intact, damage, trials, must_notice):
    reference = read_capped(qprof, intact)
    assert reference.returncode == 0 and figures(reference), reference.stderr
    for seed in range(trials):
        rng = random.Random(f"{damage.__name__} {seed}")
        copy = qprof.folder / f"seed-{seed}"
        (shutil.copytree if intact.is_dir() else shutil.copy)(intact, copy)
        file, data, at = pick_place(copy, rng)
        damage(data, at, rng)
        file.write_bytes(data)

        done = read_capped(qprof, copy)
        warned = count_warnings(done) > count_warnings(reference)
        if done.returncode and not is_rightly_refused(done, intact, file):
            yield f"{file} at {at}: status {done.returncode}: {done.stderr[-300:]}"
        elif not done.returncode and figures(done) != figures(reference) and not warned:
            if must_notice:
                yield f"{file} at {at}: other figures, and no warning"


@pytest.mark.parametrize("intact", [*OUR_KINDS, "stock"], indirect=True)
def test_cut(qprof, intact, trials):
    found = list(faults(qprof, intact, cut, trials, must_notice=True))
    assert not found, "\n".join(found)


@pytest.mark.parametrize("damage", [flip_a_bit, overwrite])
@pytest.mark.parametrize("intact", [*OUR_KINDS, "stock"], indirect=True)
def test_corrupted(qprof, intact, damage, trials, request):
    """LTTng's own timestamps have no checksum: a changed one can look like any other."""
    must_notice = request.node.callspec.params["intact"] in ("packed", "file")
    found = list(faults(qprof, intact, damage, trials, must_notice))
    assert not found, "\n".join(found)


@pytest.mark.parametrize("intact", ["per-event"], indirect=True)
def test_any_changed_field_of_a_single_event_is_noticed(qprof, intact):
    reference = qprof.report(intact).function("fib")
    copy = shutil.copytree(intact, qprof.folder / "copy")
    address = struct.pack("<Q", int(reference["address"], 16))
    file = max(copy.rglob("qprof-events_?"), key=lambda path: path.read_bytes().count(address))
    sound = file.read_bytes()
    event = sound.rindex(address)
    for at in range(event, event + 40, 3):
        data = bytearray(sound)
        data[at] ^= 1 << at % 8
        file.write_bytes(data)
        done = read_capped(qprof, copy)
        assert "damaged" in done.stderr, at - event
        assert [row[0] for row in figures(done)].count("fib") == 1


def spoil_the_stream_id(stream):
    data = bytearray(stream.read_bytes())
    data[24:32] = b"\xff" * 8
    stream.write_bytes(data)


def name_no_stream_class(stream):
    data = bytearray(stream.read_bytes())
    data[20] = 99
    stream.write_bytes(data)


def lengthen_a_sequence(stream):
    """The length of the first build ID, which has 20 bytes."""
    stream.write_bytes(stream.read_bytes().replace(struct.pack("<I", 20), b"\xff" * 4, 1))


@pytest.mark.parametrize("name, damage", [
    ("k_2", spoil_the_stream_id), ("k_2", name_no_stream_class), ("u_2", lengthen_a_sequence)])
def test_what_babeltrace_dies_of_or_refuses_costs_one_stream(qprof, guest_traces, name, damage):
    """Version 2.0 fails an assertion on the first, and has a segmentation fault on the last."""
    copy = shutil.copytree(guest_traces / "snapshot", qprof.folder / "copy")
    damage(next(copy.rglob(name)))
    done = read_capped(qprof, copy)
    assert done.returncode == 0 and "is damaged" in done.stderr, done.stderr
    report = json.loads(done.stdout)
    assert report["scheduler"] == "lttng" and report["threads"]

    viewer = Viewer(qprof, copy, env={"ASAN_OPTIONS": "detect_leaks=0"})
    viewer.wait_until_ready()
    viewer.stop()


@pytest.mark.parametrize("where", ["bt_event_borrow_class_const", "bt_message_event_create_with_"
                                   "packet_and_default_clock_snapshot"], ids=["ours", "decoding"])
@pytest.mark.parametrize("crash, number", [("abort()", signal.SIGABRT),
                                           ("*(volatile int *)8 = 0", signal.SIGSEGV)])
def test_any_other_crash_is_not_called_damage(qprof, guest_traces, where, crash, number):
    source = qprof.folder / "crash.c"
    source.write_text(f"#include <stdlib.h>\nvoid {where}(void) {{ {crash}; }}")
    env = {"LD_PRELOAD": build_program(source, instrument=False, shared=True),
           "ASAN_OPTIONS": "verify_asan_link_order=0:handle_segv=0"}
    done = qprof.run("report", guest_traces / "inversion", env=env, status=-number)
    assert "damage" not in done.stderr
