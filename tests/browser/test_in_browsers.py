"""Runs each *.test.mjs under Node's test runner, inside this run's namespaces."""
import re

import pytest

from support import BUILD, ROOT, need, need_tool
from support.isolation import need_namespaces, need_own_daemon
from support.perf import need_tracepoints
from support.remote import start_sshd

MACHINES = "machines.test.mjs"
FILES = sorted({file.name for file in ROOT.glob("tests/browser/*.test.mjs")} - {MACHINES})
# The main tests, by words of their titles.
IN_FIREFOX = {
    "look.test.mjs": ["two clicks lead", "a priority inversion"],
    "share.test.mjs": ["the one-file page works alone"],
    "capture.test.mjs": ["a crash shows"],
}


def run_file(qprof, name, titles=(), before=(), **env):
    """Returns how many tests passed."""
    need_tool("node", "firefox-esr" if env.get("QPROF_BROWSER") else "chromium")
    need((ROOT / "node_modules/playwright-core").exists(), "`npm ci`")
    need_own_daemon()
    patterns = [f"--test-name-pattern={title}" for title in titles]
    done = qprof.execute(*before, "node", "--test", "--test-reporter=tap", *patterns,
                         f"tests/browser/{name}", cwd=ROOT, env={"QPROF_BUILD": BUILD, **env},
                         status=None, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    passed = int(re.search(r"^# pass (\d+)", done.stdout, re.MULTILINE)[1])
    if not passed and not titles:
        pytest.skip("; ".join(re.findall(r"# SKIP (.*)", done.stdout)))
    return passed


@pytest.mark.parametrize("name", FILES)
def test_in_chromium(qprof, name):
    run_file(qprof, name)


@pytest.mark.parametrize("name", IN_FIREFOX)
def test_in_firefox(qprof, name):
    assert run_file(qprof, name, IN_FIREFOX[name], QPROF_BROWSER="firefox") == len(IN_FIREFOX[name])


def test_over_ssh(qprof, tmp_path_factory):
    target = start_sshd(qprof, tmp_path_factory.mktemp("ssh"))
    assert run_file(qprof, MACHINES, ["over ssh"], QPROF_TEST_TARGET=target) == 1


@pytest.mark.alone
def test_the_whole_system(qprof):
    """In a PID namespace, where it attaches to no other program of the machine."""
    need_namespaces()
    need_tracepoints()
    alone = ["unshare", "--pid", "--fork", "--mount-proc"]
    assert run_file(qprof, MACHINES, ["the whole system"], alone, QPROF_TEST_ALONE="1") == 1
