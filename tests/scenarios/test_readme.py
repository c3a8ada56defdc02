"""The README's commands do what it says."""
import os
import re

import pytest

from support import ROOT
from support.isolation import need_own_daemon


@pytest.mark.alone
def test_the_readmes_commands(qprof):
    readme = (ROOT / "README.md").read_text()
    commands = "".join(re.findall(r"^```sh\n(.*?)^```", readme, re.M | re.S))
    (qprof.folder / "examples").symlink_to(ROOT / "examples")
    need_own_daemon()
    path = f"{qprof.path.parent}:{os.environ['PATH']}"
    output = qprof.execute("sh", "-ec", commands, env={"PATH": path}).stdout
    assert re.search(r"^control_step: call \d+ of \d+ took", output, re.M)
    assert qprof.report().function("control_step")["max_ns"] > 50e6
    assert (qprof.folder / "robot.html").read_text().lower().startswith("<!doctype html")
