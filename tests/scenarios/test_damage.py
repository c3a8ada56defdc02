"""Recordings cut and corrupted at seeded places: no crash, no hang, no silently wrong figure."""
import json
import random
import shutil
import struct

import pytest

from support import SANITIZED, build_program, check_sums

MEMORY_CAP_MIB = 1024
OUR_KINDS = ["packed", "per-event", "file"]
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
        warned = done.stderr.count("qprof:") > reference.stderr.count("qprof:")
        if done.returncode not in (0, 1) or (done.returncode and "qprof: " not in done.stderr):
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
