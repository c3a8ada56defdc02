"""Sampled programs get the names and the callers that perf and gdb find."""
import functools
import http.server
import platform
import re
import socket
import threading
import urllib.request
from pathlib import Path

import pytest
from support import PROGRAMS, build_program, isolation, need, need_root, need_tool, wait_until
from support.perf import paranoia, stacks

SAMPLE = ["--sample", "--scheduler", "perf-switch"]


def program(*flags):
    paranoia()
    return build_program("found_names.c", *flags, instrument=False)


def need_x86():
    need(platform.machine() == "x86_64", "x86-64")


def paths(qprof, recording, **options):
    return {" > ".join(path) for path in stacks(qprof.report(recording, "--tree", **options))}


def has(found, end):
    return any(path.endswith(end) for path in found)


def strip(qprof, *flags):
    """Leaves ./found_names with no symbols, and them in elsewhere/full."""
    copy = qprof.copy(program(*flags))
    (qprof.folder / "elsewhere").mkdir()
    qprof.execute("objcopy", "--only-keep-debug", copy, "elsewhere/full")
    qprof.execute("strip", copy)
    return copy


@pytest.fixture(scope="module")
def plain(module_qprof):
    return module_qprof.record(program(), "all", options=SAMPLE)


@pytest.fixture(scope="module")
def stripped(module_qprof):
    return module_qprof.record(strip(module_qprof), "all", options=SAMPLE)


def test_inlined_functions_are_on_the_stack(qprof, plain):
    assert has(paths(qprof, plain), "main > holder > middle > inner")
    report = qprof.report(plain)
    inner = report.function("inner")
    assert inner["self"]["running_ns"] > 2 * report.function("middle")["total"]["running_ns"] > 0
    assert inner["file"].endswith("found_names.c") and inner["line"] > 0


@pytest.mark.parametrize("options, wanted, unwanted", [
    (["--exclude", "middle [found_names.c:22],holder"], "main > inner", "middle|holder"),
    (["--include", "middle,inner"], "middle > inner", "main|holder"),
    (["--exclude", "_start,__libc_*,module:libc.so*", "--max-depth", 3],
     "main > holder > middle", "middle >"),
])
def test_filters_see_inlined_functions(qprof, options, wanted, unwanted):
    recording = qprof.record(program(), "all", options=[*SAMPLE, *options])
    found = paths(qprof, recording)
    assert wanted in found or has(found, f"> {wanted}")
    assert not any(re.search(unwanted, path) for path in found)
    assert "matches no" not in recording.stderr


def test_a_cold_part_is_its_function(qprof, plain):
    assert "split.cold" in qprof.execute("nm", program()).stdout
    found = paths(qprof, plain)
    assert has(found, "main > split > inner") and not any(".cold" in path for path in found)


@pytest.mark.parametrize("way", ["libc", "bare"])
def test_a_stack_goes_on_through_a_signal(qprof, plain, way):
    if way == "bare":
        need_x86()
    recording = plain if way == "libc" else qprof.record(program(), "bare", options=SAMPLE)
    assert any(re.search(r"main > interrupted > .*\[signal handler called\] > handler$", path)
               for path in paths(qprof, recording))


@pytest.mark.parametrize("separate", [False, True])
def test_debug_frame_gives_the_callers(qprof, separate):
    flags = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-fomit-frame-pointer"]
    binary = strip(qprof, *flags) if separate else program(*flags)
    if separate:
        (qprof.folder / "elsewhere/full").rename(f"{binary}.debug")
    found = paths(qprof, qprof.record(binary, "all", options=SAMPLE))
    assert any(re.fullmatch(r"_start > .* > main > split > inner", path) for path in found)


@pytest.mark.parametrize("damaged", [False, True])
def test_mini_debug_info_gives_names(qprof, damaged):
    need_tool("xz")
    binary = strip(qprof)
    qprof.execute("objcopy", "-S", "-w", "-K", "holder", "-K", "split*", "elsewhere/full", "mini")
    qprof.execute("xz", "mini")
    packed = qprof.folder / "mini.xz"
    packed.write_bytes(packed.read_bytes()[:100 if damaged else None])
    qprof.execute("objcopy", "--add-section", ".gnu_debugdata=mini.xz", binary)
    recording = qprof.record(binary, "all", options=SAMPLE)
    binary.unlink()
    names = qprof.report(recording).names & {"holder", "split", "split.cold"}
    assert names == (set() if damaged else {"holder", "split"})


def test_debuginfod_is_asked_only_if_it_is_named(qprof, module_qprof, stripped):
    need_tool("debuginfod")
    isolation.need_namespaces()  # it listens on every address, and here there is only loopback
    with socket.create_server(("127.0.0.1", 0)) as free:
        url = f"http://127.0.0.1:{free.getsockname()[1]}"
    qprof.spawn("debuginfod", "-p", url.rpartition(":")[2], "-d", ":memory:", "-F",
                module_qprof.folder / "elsewhere")
    notes = qprof.execute("readelf", "-n", program()).stdout
    address = f"{url}/buildid/{re.search('Build ID: (.*)', notes)[1]}/debuginfo"

    def is_served():
        try:
            return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address).read()
        except OSError:
            return False
    wait_until(is_served, "the server's scan")

    cache = qprof.folder / "cache"
    env = {"DEBUGINFOD_CACHE_PATH": cache, "no_proxy": "*"}
    assert "holder" not in qprof.report(stripped, env=env).names and not cache.exists()
    found = paths(qprof, stripped, env={**env, "DEBUGINFOD_URLS": url})
    assert has(found, "main > holder > middle > inner") and has(found, "main > split > inner")


def test_a_debug_file_of_another_build_is_not_believed(qprof, stripped):
    notes = qprof.execute("readelf", "-n", program()).stdout
    served = qprof.folder / "buildid" / re.search("Build ID: (.*)", notes)[1] / "debuginfo"
    served.parent.mkdir(parents=True)
    served.write_bytes(program("-fno-unwind-tables", "-fno-asynchronous-unwind-tables",
                               "-fomit-frame-pointer").read_bytes())
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=qprof.folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        env = {"DEBUGINFOD_CACHE_PATH": qprof.folder / "cache", "no_proxy": "*",
               "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}"}
        try:
            names = qprof.report(stripped, env=env).names
        finally:
            server.shutdown()
    assert list((qprof.folder / "cache").glob("*/debuginfo")) and "holder" not in names


@pytest.mark.parametrize("contained", [False, True])
@pytest.mark.alone
def test_a_perf_map_names_generated_code_as_it_changes(qprof, contained):
    need_x86()
    container = []
    if contained:
        isolation.need_namespaces()
        container = ["unshare", "--pid", "--fork", "--mount", "sh", "-c",
                     'exec 3<"$0"; mount -t tmpfs tmpfs /tmp; exec /proc/self/fd/3 "$1"']
    found = paths(qprof, qprof.record(*container, program(), "map", options=SAMPLE))
    assert has(found, "compile_and_run > made <1> here")
    assert has(found, "compile_and_run > made <2> here")


@pytest.mark.alone
def test_another_users_perf_map_is_ignored(qprof):
    need_x86()
    need_root()
    recording = qprof.record(program(), "foreign", options=SAMPLE)
    assert ".map is ignored" in recording.stderr
    names = qprof.report(recording).names
    assert "[code made at run time]" in names and not any("made <" in name for name in names)


def test_node_names_its_javascript(qprof):
    need_tool("node")
    paranoia()
    script = """function hot(n) { let s = 0; while (n--) s = (s * 31 + n) % 1000003; return s }
                function serve() { while (process.cpuUsage().user < 4e5) hot(1e6) }
                console.log(process.pid); serve()"""
    recording = qprof.record("node", "--perf-basic-prof", "--no-turbo-inlining", "-e", script,
                             options=["--sample"])
    Path(f"/tmp/perf-{int(recording.stdout)}.map").unlink()
    rows = qprof.report(recording)["functions"]
    assert sum(row["self_samples"] for row in rows if re.search(r"\Whot ", row["name"])) > 20


@pytest.mark.parametrize("symbols", [True, False])
def test_the_stacks_of_go_are_whole(module_qprof, symbols):
    need_tool("go")
    paranoia()
    qprof = module_qprof
    qprof.execute("go", "build", "-o", "goroutines", "-ldflags", "" if symbols else "-s -w",
                  PROGRAMS / "goroutines.go",
                  env={"GOCACHE": qprof.folder / "go", "GOPROXY": "off", "CGO_ENABLED": "0"})
    recording = qprof.record("./goroutines", options=SAMPLE)
    shown = qprof.run("report", recording.trace)
    assert "outer callers" not in " ".join((shown.stdout + shown.stderr).split())
    assert any(re.fullmatch(r"runtime.goexit.* > main.worker > main.leaf", path)
               for path in paths(qprof, recording))
