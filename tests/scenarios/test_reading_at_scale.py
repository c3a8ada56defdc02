"""The reading commands on very deep stacks, many threads and many namesakes."""
import csv
import io
import json
import re

import pytest

from support import build_program, need_cpus
from support.perf import need_tracepoints


def record(qprof, *arguments):
    need_tracepoints()
    program = build_program("crowded.c")
    return qprof.record(program, *arguments, options=["--scheduler", "perf"]).trace


@pytest.fixture(scope="module")
def deep(module_qprof):
    need_cpus(2)
    return record(module_qprof, "deep", 3000)


def test_a_migration_keeps_the_inner_end_of_a_deep_stack(qprof, deep):
    answer = qprof.json("migrations", deep)
    inside = [entry for entry in answer["migrations"] if "descend" in entry["stack"]]
    assert inside[-1]["stack"] == ["(1878 more)"] + ["descend"] * 1024
    [row] = [row for row in answer["functions"] if row["name"] == "descend"]
    assert row["migrations"] == len(inside) >= 29
    assert row["ready_ns"] == sum(entry["ready_ns"] for entry in inside)
    last = [line for line in qprof.run("migrations", deep, "--format", "csv").stdout.splitlines()
            if "descend" in line][-1]
    assert last.endswith(",main" + " > descend" * 31 + " > (2838 more)" + " > descend" * 32)


def test_waits_at_different_depths_stay_apart(qprof, deep):
    waits = qprof.report(deep, "--waits")["waits"]
    sleeps = [wait for wait in waits if wait["kind"] == "timer"]
    assert len(sleeps) >= 20 and {wait["count"] for wait in sleeps} == {1}


@pytest.mark.parametrize("kind", ["herd", "named"])
@pytest.mark.alone
def test_the_waits_of_a_herd_are_bounded_and_add_up(qprof, kind):
    trace = record(qprof, kind, 800)
    threads = qprof.report(trace, "--threads")["threads"]
    assert len(threads) == 801
    done = qprof.run("report", trace, "--waits", "--format", "csv", "--pid", threads[0]["pid"])
    rows = done.stdout.splitlines()[1:]
    # Page faults and the kernel's work are listed too, and are running time.
    waits = [row for row in csv.DictReader(io.StringIO(done.stdout)) if row["state"] != "running"]
    assert sum(int(row["total_ns"]) for row in waits) == sum(
        thread["ready_ns"] + thread["blocked_ns"] for thread in threads)
    assert len(rows) < 210_000
    assert ("lack their other side" in done.stderr) == (kind == "named")


@pytest.fixture(scope="module")
def namesakes(module_qprof):
    """Each of 2,000 functions is `helper`, in a source file of its own."""
    def record_build(name, numbers):
        source = module_qprof.folder / f"{name}.c"
        source.write_text(
            "".join(f'#line 1 "/{name}/part{n}/unit.c"\nvoid helper{n}(void) {{}}\n'
                    for n in numbers)
            + "int main(void) {\n" + "".join(f"helper{n}();\n" * (1 + n % 3) for n in numbers)
            + "}\n")
        program = module_qprof.copy(build_program(source, "-O0", link=True))
        trace = module_qprof.folder / f"{name}.ptrace"
        program.write_bytes(re.sub(rb"helper\d+\0", lambda name: b"helper".ljust(
            len(name[0]), b"\0"), program.read_bytes()))
        module_qprof.execute(program, env={"QPROF_FILE": trace})
        return trace
    return record_build("old", range(2000)), record_build("new", range(1999, -1, -1))


def test_diff_pairs_many_namesakes_by_their_paths(qprof, namesakes):
    rows = json.loads(qprof.run("diff", *namesakes, "--format", "json").stdout)["functions"]
    rows = [row for row in rows if row["name"] == "helper"]
    assert len(rows) == 2000 and not any(row["calls"] for row in rows)
    assert all(row["old"]["file"][4:] == row["new"]["file"][4:] for row in rows)


def test_the_trees_limit_holds_among_equal_totals(qprof, namesakes):
    for limit in (500, 1000):
        text = qprof.run("report", namesakes[0], "--tree", "--limit", limit).stdout
        assert sum("  helper [" in line for line in text.splitlines()) == limit - 1


def test_a_long_list_is_whole_in_csv(qprof, namesakes):
    text = qprof.run("report", namesakes[0], "--trace", "--format", "csv").stdout
    listed = qprof.report(namesakes[0], "--trace")["trace"]
    assert [(int(row["begin_ns"]), row["name"]) for row in csv.DictReader(text.splitlines())] == [
        (call["begin_ns"], call["name"]) for call in listed]
    assert len(listed) == 4000
