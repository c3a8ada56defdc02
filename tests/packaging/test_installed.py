"""An installed tree, moved to an awkward path, and the Debian packages."""
import shlex
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from support import BUILD, PROGRAMS, ROOT, Qprof, need, need_tool, run
from support.isolation import need_own_daemon
from support.layout import LIBDIR


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved à côté")


@pytest.fixture
def installed(prefix, tmp_path):
    with closing(Qprof(tmp_path, prefix)) as runner:
        yield runner


def check_main_job(qprof, scenarios):
    recording = qprof.record("sh", "-c", '"$0" states; cat /proc/$$/maps', scenarios)
    assert f"{qprof.lib}/libqprof.so" in recording.stdout
    assert f"{BUILD / LIBDIR}/" not in recording.stdout
    nap = qprof.report(recording).function("nap")
    assert nap["calls"] == 20 and nap["total"]["blocked_ns"] > nap["total"]["running_ns"]
    assert "qprof:" in qprof.babeltrace("list-plugins").stdout
    assert "doze" in qprof.babeltrace(recording.trace, "-c", "sink.qprof.report").stdout


def test_main_job(installed, scenarios):
    check_main_job(installed, scenarios)


def test_layout(installed):
    for file in ("libqprof.so", "babeltrace2/plugins/babeltrace-plugin-qprof.so"):
        assert (installed.lib / file).is_file()
    assert "soname: [libqprof.so." in run("readelf", "-d", installed.lib / "libqprof.so").stdout
    libraries = [path for path in installed.lib.rglob("*.so*") if not path.is_dir()]
    assert installed.lib / "qprof/before-libasan.so/libqprof.so.0" in libraries
    for file in (*libraries, *(installed.prefix / "bin").iterdir()):
        assert str(BUILD) not in run("readelf", "-d", file).stdout


def test_pkg_config(installed):
    env = {"PKG_CONFIG_PATH": installed.lib / "pkgconfig"}
    version = installed.execute("pkg-config", "--modversion", "qprof", env=env).stdout.strip()
    assert version in installed.run("--version").stdout.split()
    # pkg-config escapes each byte of a path, so split the words as bytes.
    words = installed.execute("pkg-config", "--cflags", "--libs", "qprof", env=env,
                              encoding="latin-1").stdout
    flags = [word.encode("latin-1").decode() for word in shlex.split(words)]
    installed.execute("g++", "-finstrument-functions", PROGRAMS / "cmake_project/sorter.cc", *flags)
    installed.execute("./a.out", env={"LD_LIBRARY_PATH": installed.lib, "QPROF_FILE": "a.ptrace"})
    assert installed.report("a.ptrace").function("left_out(int)")["calls"] == 10


def profile_cmake_project(installed, compiler, *options):
    need_tool(compiler)
    installed.execute("cmake", "-G", "Ninja", "-S", PROGRAMS / "cmake_project", "-B", "b", *options,
                      f"-DCMAKE_PREFIX_PATH={installed.prefix}", env={"CXX": compiler})
    installed.execute("cmake", "--build", "b")
    installed.execute("b/sorter", env={"QPROF_FILE": "sorter.ptrace"})
    return {name.partition("(")[0] for name in installed.report("sorter.ptrace").names}


def test_find_package_leaves_out_system_headers(installed):
    assert profile_cmake_project(installed, "g++") == {"main", "smallest"}


def test_find_package_with_clang_leaves_out_what_is_inlined(installed):
    names = profile_cmake_project(installed, "clang++", "-DCMAKE_BUILD_TYPE=Release")
    assert "main" in names
    assert not [name for name in names if name.endswith(("::begin", "::front"))]


def complete(qprof, line):
    library = Path("/usr/share/bash-completion/bash_completion")
    need(library.exists(), "bash-completion")
    script = """
        . "$1"; . "$2"; COMP_LINE=$3; COMP_POINT=${#3}
        read -ra COMP_WORDS <<<"$3"; [[ $3 != *' ' ]] || COMP_WORDS+=('')
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _qprof qprof; printf '%s\\n' "${COMPREPLY[@]}"
    """
    ours = qprof.prefix / "share/bash-completion/completions/qprof"
    done = qprof.execute("bash", "-c", script, "bash", library, ours, line,
                         env={"PATH": f"{qprof.path.parent}:/usr/bin:/bin"})
    return set(done.stdout.split())


@pytest.mark.parametrize("line, expected", [
    ("qprof re", {"recipe", "record", "report"}),
    ("qprof report --sys", {"--sysroot"}),
    ("qprof report --format ", {"text", "json", "csv"}),
    ("qprof record --per-", {"--per-event"}),
    ("qprof record --scheduler perf", {"perf", "perf-switch"}),
    ("qprof report qp", {"qprof.data"}),
])
def test_bash_completion(installed, line, expected):
    (installed.folder / "qprof.data").mkdir()
    assert complete(installed, line) == expected


def test_every_command_has_a_manual(installed):
    commands = {word for word in complete(installed, "qprof ") if not word.startswith("-")}
    assert {"record", "report", "migrations"} <= commands
    pages = {page.name for page in (installed.prefix / "share/man/man1").iterdir()}
    assert {"qprof.1", *(f"qprof-{command}.1" for command in commands)} <= pages


def test_man_pages_are_sound(installed):
    need_tool("man", "lexgrog")
    pages = {page.name: page for page in (installed.prefix / "share/man").glob("man?/*")}
    components = "filter.qprof.correlate sink.qprof.export sink.qprof.report source.qprof.ptrace"
    assert {"qprof.h.3", *(f"babeltrace2-{name}.7" for name in components.split())} <= set(pages)
    for page in pages.values():
        assert f'"{page.stem} - ' in run("lexgrog", page).stdout
        assert installed.execute("man", "--warnings", "-l", page).stderr == "", page
    assert "--max-depth" in installed.execute("man", "-l", pages["qprof-record.1"]).stdout


def test_debian_packages(qprof, scenarios):
    need_tool("dpkg-deb", "dpkg-shlibdeps", "file")
    qprof.execute("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", ".", timeout=600)
    (target,) = qprof.folder.glob("qprof-target_*.deb")
    (analyzer,) = qprof.folder.glob("qprof_*.deb")
    depends = run("dpkg-deb", "--field", target, "Depends").stdout
    assert "lttng-tools" in depends and "liblttng-ust" in depends and "babeltrace" not in depends
    assert "qprof-target (= " in run("dpkg-deb", "--field", analyzer, "Depends").stdout

    unpacked = Qprof(qprof.folder, qprof.folder / "root/usr")
    qprof.execute("dpkg-deb", "--extract", target, "root")
    assert (unpacked.prefix / "bin/qprof-record").exists() and not unpacked.path.exists()
    qprof.execute("dpkg-deb", "--extract", analyzer, "root")
    check_main_job(unpacked, scenarios)


def test_target_only_build_needs_no_babeltrace(qprof, scenarios):
    visible = qprof.folder / "pkgconfig"
    visible.mkdir()
    folders = run("pkg-config", "--variable", "pc_path", "pkg-config").stdout.strip().split(":")
    for file in (file for folder in reversed(folders) for file in Path(folder).glob("*.pc")):
        if "babeltrace" not in file.name:
            shutil.copy(file, visible)
    qprof.execute("cmake", "-G", "Ninja", "-S", ROOT, "-B", "b", "-DQPROF_TARGET_ONLY=ON",
                  "-DCMAKE_BUILD_TYPE=Debug", env={"PKG_CONFIG_LIBDIR": visible})
    qprof.execute("cmake", "--build", "b", timeout=900)
    qprof.execute("cmake", "--install", "b", "--prefix", "target")

    recorder = qprof.folder / "target/bin/qprof-record"
    assert "babeltrace" not in run("ldd", recorder).stdout
    need_own_daemon()
    qprof.execute(recorder, "record", "--", scenarios, "calls", 10)
    assert qprof.report().function("fib")["calls"] == 177
