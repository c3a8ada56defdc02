"""The rule that shapes libqprof.so, checked on its sources and its object files."""
import re
from graphlib import TopologicalSorter

import pytest

from support import BUILD, ROOT, need_tool, run

HOOKS = ROOT / "runtime/hooks"
LAYERS = ["system", "sites", "file", "process", "names", "thread", "writers", "calls", "timer",
          "gmon", "entry"]
# Variables, and functions that take no lock and only read what the kernel gave the process.
HARMLESS = {"_GLOBAL_OFFSET_TABLE_", "_DYNAMIC", "_r_debug", "__libc_stack_end", "environ",
            "__errno_location", "getauxval", "_setjmp"}
# What each file may call as the process starts or loads a library, and never in a hook.
AT_START_UP = {
    "calls/lock.c": {"pthread_key_create"},
    "entry/constructor.c": {"on_exit"},
    "entry/pause.c": {"sigaction"},
    "entry/per_event.c": {"dladdr", "dlerror", "dlinfo", "dlopen", "dlsym", "realpath",
                          "pthread_key_create", "pthread_self", "pthread_setspecific"},
    "entry/start.c": {"pthread_atfork"},
    "file/run.c": {"getenv", "setenv", "strtoull"},
    "gmon/life.c": {"at_quick_exit", "on_exit", "pthread_atfork", "secure_getenv"},
    "names/image.c": {"dladdr"},
    "process/environment.c": {"__libc_current_sigrtmax", "__libc_current_sigrtmin", "getenv",
                              "strtod", "strtol", "strtoull", "write"},
    "system/link_maps.c": {"dladdr1"},
    "timer/samples.c": {"pthread_atfork", "secure_getenv"},
    "timer/timer.c": {"pthread_atfork", "pthread_key_create"},
}


@pytest.fixture(scope="module")
def objects():
    """For each source, the global symbols that it defines and those that it needs."""
    need_tool("nm")
    folder = BUILD / "runtime/hooks/CMakeFiles/qprof-hooks.dir"
    found = {}
    for source in HOOKS.glob("*/*.c"):
        name = str(source.relative_to(HOOKS))
        lines = run("nm", "--extern-only", "--portability", folder / f"{name}.o").stdout
        kinds = dict(line.split()[:2] for line in lines.splitlines())
        needed = {symbol for symbol, kind in kinds.items() if kind in "Uw"}
        found[name] = (set(kinds) - needed, needed)
    return found


def test_a_layer_includes_only_those_below_it():
    for source in HOOKS.glob("*/*.[ch]"):
        below = LAYERS[:LAYERS.index(source.parent.name) + 1]
        included = re.findall(r'#include "runtime/hooks/(\w+)/', source.read_text())
        assert set(included) <= set(below), source


def test_no_files_call_each_other_in_a_circle(objects):
    home = {symbol: name for name, (defined, _) in objects.items() for symbol in defined}
    calls = {name: {home[symbol] for symbol in needed if symbol in home}
             for name, (_, needed) in objects.items()}
    assert len(list(TopologicalSorter(calls).static_order())) == len(objects)


def test_only_start_up_calls_libc(objects):
    own = set().union(*(defined for defined, _ in objects.values()))
    for name, (_, needed) in objects.items():
        # A newer glibc gives some of its functions a prefix.
        imports = {symbol.removeprefix("__isoc23_") for symbol in needed - own
                   if not symbol.startswith("qp_")}
        assert imports <= HARMLESS | AT_START_UP.get(name, set()), name
