"""`qprof attach` on servers of several processes."""
import os
import signal
import socket
from pathlib import Path

import pytest

from support import build_program, isolation, need, need_root, wait_until
from support.control import Controlled, order, service_pid
from support.perf import need_tracepoints
from support.processes import finish

ROW_LOCK = "BEGIN; UPDATE counter SET n = n + 1; SELECT pg_sleep(0.05); COMMIT;"


@pytest.fixture(scope="module")
def linked():
    return build_program("service.c", link=True, name="one-of-many")


def reload_each(recording, *services):
    for service in services:
        order(service, "slow")
    recording.finish("detach")


def test_several_processes_until_the_last_has_ended(qprof, linked):
    first, second = qprof.spawn(linked), qprof.spawn(linked)
    recording = Controlled(qprof, "attach", service_pid(first), service_pid(second))
    order(first, "slow")
    finish(first)
    order(second, "slow")
    finish(second)
    recording.expect("finished")
    assert qprof.report().function("reload")["calls"] == 2


def test_the_children_of_a_parent_without_hooks(qprof, linked):
    shell = qprof.spawn("sh", "-c", '"$0"; true', linked)
    service_pid(shell)
    assert "libqprof.so" in qprof.run("attach", shell.pid, status=1).stderr
    reload_each(Controlled(qprof, "attach", "--children", shell.pid), shell)
    assert qprof.report().function("reload")["calls"] == 1


@pytest.mark.parametrize("source", ["auto", "perf-switch"])
@pytest.mark.alone
def test_earlier_children_are_sampled_or_said_to_be_left_out(qprof, source):
    need_tracepoints()
    workers = build_program("forked_workers.c", instrument=False)
    server = qprof.spawn(workers)
    assert server.stdout.readline() == "ready\n"
    options = ["attach", server.pid, "--sample", "--scheduler", source, "--duration", "300ms"]
    assert "2 children were forked before the attach" in qprof.run(*options).stderr
    report = qprof.report()
    assert "work" not in report.names and any("--children" in text for text in report["warnings"])
    assert "3 processes" in qprof.run(*options, "--children").stderr
    report = qprof.report()
    assert report.function("work")["total"]["wall_ns"] > 1.5 * 300e6 and not report["warnings"]
    finish(server)


def test_a_name_with_children_means_the_parent(qprof):
    need_tracepoints()
    workers = qprof.copy(build_program("forked_workers.c", instrument=False))
    server = qprof.spawn(workers.rename(qprof.folder / f"pool{os.getpid()}"))
    assert server.stdout.readline() == "ready\n"
    said = qprof.run("attach", f"pool{os.getpid()}", "--children", "--sample", "--duration",
                     "50ms").stderr
    assert "3 processes" in said
    finish(server)


def test_a_process_that_joins_the_cgroup_later(qprof, linked):
    first, second = qprof.spawn(linked), qprof.spawn(linked)
    below = qprof.folder / "a service" / "worker"
    below.mkdir(parents=True)
    (below.parent / "cgroup.procs").write_text("")
    assert "has no process" in qprof.run("attach", "--cgroup", below.parent, status=1).stderr
    (below / "cgroup.procs").write_text(f"{service_pid(first)}\n")
    recording = Controlled(qprof, "attach", "--cgroup", below.parent)
    (below.parent / "cgroup.procs").write_text(f"{service_pid(second)}\n")
    wait_until(lambda: recording.ask("status")["processes"] == 2, "the second process")
    reload_each(recording, first, second)
    assert qprof.report().function("reload")["calls"] == 2


def test_a_parent_and_its_child_that_join_together(qprof, linked):
    first, shell = qprof.spawn(linked), qprof.spawn("sh", "-c", '"$0"; true', linked)
    members = qprof.folder / "cgroup.procs"
    members.write_text(f"{service_pid(first)}\n")
    recording = Controlled(qprof, "attach", "--cgroup", qprof.folder)
    members.write_text(f"{shell.pid}\n{service_pid(shell)}\n")
    wait_until(lambda: recording.ask("status")["processes"] == 2, "the child")
    reload_each(recording, first, shell)
    assert qprof.report().function("reload")["calls"] == 2


def test_bad_targets(qprof):
    assert "is no cgroup" in qprof.run("attach", "--cgroup", "absent", status=1).stderr
    assert "no PID" in qprof.run("attach", "--cgroup", "any", os.getpid(), status=2).stderr


@pytest.fixture
def postgresql(plain_user):
    """Gives the server, and the command that runs one of its clients."""
    need_root()
    isolation.need_namespaces()
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    need(folders, "Debian's postgresql")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    plain_user.execute(folders[-1] / "initdb", "--no-sync", "--auth=trust", "--locale=C", "data")
    server = plain_user.spawn(folders[-1] / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port,
                              "-k", "", "-F", "--log_min_messages=panic")

    def client(name, *arguments):
        return [folders[-1] / name, "-h", "127.0.0.1", "-p", port, *arguments]

    wait_until(lambda: not plain_user.execute(*client("pg_isready"), status=None).returncode,
               "the server")
    yield server, client
    server.send_signal(signal.SIGINT)
    finish(server)


@pytest.mark.real_scheduling
def test_a_row_lock_is_followed_across_postgresqls_backends(qprof, plain_user, postgresql):
    server, client = postgresql

    def ask(query):
        return plain_user.execute(*client("psql", "-Atc", query, "postgres")).stdout.strip()

    ask("CREATE TABLE counter AS SELECT 0 AS n")
    (plain_user.folder / "lock.sql").write_text(ROW_LOCK.replace("; ", ";\n"))
    plain_user.spawn(*client("pgbench", "-n", "-c2", "-T60", "-f", "lock.sql", "postgres"))
    wait_until(lambda: int(ask("SELECT n FROM counter")) > 1, "pgbench")
    qprof.run("attach", server.pid, "--children", "--probe", "heap_update", "--sample",
              "--duration", "600ms")
    why = qprof.json("why", "--function", "heap_update")
    cause = why["causes"][0]
    assert cause["ns"] > why["call"]["wall_ns"] / 2
    assert cause["thread"] == "postgres" and cause["tid"] != why["call"]["tid"]
    assert "pg_sleep" in cause["stack"]
