"""No command loses a recording, or a user's file in one."""
import os
import shutil

import pytest

from support import build_program
from support.control import Controlled
from support.remote import start_sshd


@pytest.fixture(scope="module")
def service():
    return build_program("service.c")


@pytest.fixture(scope="module")
def unloadable():
    """It needs a library that the loader will not find."""
    library = build_program("service.c", shared=True, name="libabsent.so")
    return build_program("service.c", f"-L{library.parent}", "-Wl,--no-as-needed", "-labsent")


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def traces(module_qprof, service, guest_traces):
    """A folder with a trace of each kind, and links to them."""
    qprof, folder = module_qprof, module_qprof.folder
    qprof.run("record", "-o", "read", "--", service, 2)
    shutil.copytree(folder / "read", folder / "other")
    shutil.copytree(guest_traces / "inversion", folder / "stock [1]")
    qprof.execute(build_program("service.c", link=True), 2,
                  env={"QPROF_FILE": "run.ptrace", "PROFDIR": "prof"})
    next(folder.glob("prof/*")).rename(folder / "prof/counts")
    qprof.execute(build_program("service.c", "-pg", instrument=False), 2)
    (folder / "link").symlink_to("run.ptrace")
    (folder / "door").symlink_to("other/ust")
    os.link(folder / "run.ptrace", folder / "twin")
    os.link(next(folder.glob("other/**/metadata")), folder / "twin-metadata")
    return folder


@pytest.mark.parametrize("path", [
    "run.ptrace", "prof/../run.ptrace", "link", "twin", "twin-metadata", "gmon.out", "prof/counts",
    "read/new", "other/new", "other/.qprof-recording", "door/new", "door/../new",
    "stock [1]/new", "stock [1]/kernel/metadata", "stock [1]/kernel/new",
])
def test_no_output_goes_over_a_trace_or_into_one(module_qprof, traces, path):
    qprof, before = module_qprof, contents(traces)
    sink = ["-c", "sink.qprof.export", "-p", f'format=gmon,path="{path}"']
    for done in (qprof.run("view", "--html", path, "read", status=1),
                 qprof.run("export", "--format=gmon", "-o", path, "read", status=1),
                 qprof.babeltrace("read", *sink, status=1)):
        assert "a trace" in done.stderr or "inside the trace" in done.stderr
    qprof.run("record", "-o", path, "--", "true", status=1)
    assert contents(traces) == before


def test_an_export_is_replaced_by_the_next(qprof, traces):
    for _ in range(2):
        qprof.run("export", "--format=gmon", "-o", "gmon.out", traces / "read")
        assert (qprof.folder / "gmon.out").read_bytes().startswith(b"gmon")
    qprof.run("view", "--html", "gmon.out", traces / "read")
    assert (qprof.folder / "gmon.out").read_text().lower().startswith("<!doctype html")


def requests(qprof, trace):
    return qprof.report(trace).function("request")["calls"]


@pytest.mark.parametrize("place", [
    "ust/notes.txt", "{trace}/notes.txt", "{trace}/index/.notes", "{trace}/qprof_99",
    "{trace}/metadata.orig", "snapshot-that-i-keep/a", "targets/mine",
])
def test_a_users_file_anywhere_protects_a_recording(qprof, traces, service, place):
    earlier = shutil.copytree(traces / "read", qprof.folder / "qprof.data")
    name = place.format(trace=next(earlier.rglob("metadata")).parent.relative_to(earlier))
    (earlier / name).parent.mkdir(exist_ok=True)
    (earlier / name).write_text("precious")
    qprof.run("record", "--", service, 3)
    said = qprof.run("record", "--", service, 4, status=1).stderr
    assert name.split("/")[0] in said and "did not write" in said
    assert (qprof.folder / "qprof.data.old" / name).read_text() == "precious"
    assert (requests(qprof, "qprof.data"), requests(qprof, "qprof.data.old")) == (3, 2)


def test_a_recording_in_progress_is_not_removed_as_old(qprof, traces, service):
    shutil.copytree(traces / "read", qprof.folder / "out")
    first = Controlled(qprof, "record", "-o", "out.old", "--", service)
    first.wait_for_calls()
    second = qprof.run("record", "-o", "out", "--", service, 1, status=1)
    assert "another recording" in second.stderr
    first.finish()


@pytest.fixture
def earlier(qprof, traces):
    """Two good recordings, and a check that they are as they were."""
    folder = qprof.folder / "kept"
    for name in ("out", "out.old"):
        shutil.copytree(traces / "read", folder / name)
    before = contents(folder)

    def check(done):
        assert "keeps the earlier recording" in done.stderr
        assert contents(folder) == before
    return check


@pytest.mark.parametrize("options", [[], ["--per-event"], ["--sample"], ["--flight-recorder"]])
@pytest.mark.parametrize("wrapper", [[], ["sh", "-c", '"$0"; exit $?']])
def test_a_program_that_cannot_load_displaces_nothing(qprof, earlier, unloadable, options, wrapper):
    earlier(qprof.run("record", "-o", "kept/out", *options, "--", *wrapper, unloadable, status=127))


def test_a_flight_recorder_without_a_snapshot_displaces_nothing(qprof, earlier, service):
    earlier(qprof.run("record", "-o", "kept/out", "--flight-recorder", "--", service, 2))


def test_an_attach_that_sees_nothing_displaces_nothing(qprof, earlier):
    idle = qprof.spawn("sh", "-c", "echo; read line", env={"LD_PRELOAD": qprof.lib / "libqprof.so"})
    idle.stdout.readline()
    earlier(qprof.run("attach", "-o", "kept/out", "--scheduler=none", "--duration=50ms", idle.pid))


def test_top_saves_no_empty_trace_over_a_good_one(qprof, earlier, unloadable):
    earlier(qprof.run("top", "-o", "kept/out", "--", unloadable, status=1))


def test_a_remote_program_that_cannot_load_displaces_nothing(qprof, earlier, unloadable, service):
    remote = ["record", "-o", "kept/out", "--target", start_sshd(qprof, qprof.folder)]
    earlier(qprof.run(*remote, "--", unloadable, status=127))
    crash = ["--flight-recorder", "--", "sh", "-c", '"$0" 5; kill -SEGV $$', service]
    qprof.run(*remote, *crash, status=139)
    for count in (6, 7):
        qprof.run(*remote, "--", service, count)
    assert (requests(qprof, "kept/out"), requests(qprof, "kept/out.old")) == (7, 6)


def test_recordings_without_calls_never_push_out_the_last_with_calls(qprof, service):
    qprof.run("record", "--", service, 3)
    for _ in range(2):
        qprof.run("record", "--include", "absent", "--", service, 1)
    assert not qprof.report().names and requests(qprof, "qprof.data.old") == 3
    qprof.run("record", "--", service, 4)
    assert (requests(qprof, "qprof.data"), requests(qprof, "qprof.data.old")) == (4, 3)
    assert sorted(os.listdir(qprof.folder)) == ["qprof.data", "qprof.data.old"]
