"""Runs each *.test.mjs under Node's test runner, inside this run's namespaces."""
import re

import pytest

from support import BUILD, ROOT, need, need_tool
from support.isolation import need_own_daemon

FILES = sorted(file.name for file in ROOT.glob("tests/browser/*.test.mjs"))


@pytest.mark.parametrize("name", FILES)
def test_in_chromium(qprof, name):
    need_tool("node", "chromium")
    need((ROOT / "node_modules/playwright-core").exists(), "`npm ci`")
    need_own_daemon()
    done = qprof.execute("node", "--test", "--test-reporter=tap", f"tests/browser/{name}",
                         cwd=ROOT, env={"QPROF_BUILD": BUILD}, status=None, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    if not re.search(r"^# pass [1-9]", done.stdout, re.MULTILINE):
        pytest.skip("; ".join(re.findall(r"# SKIP (.*)", done.stdout)))
