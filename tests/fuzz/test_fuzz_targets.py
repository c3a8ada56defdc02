"""Runs each libFuzzer target: briefly and from a fixed seed, or for --fuzz-seconds."""
import pytest

from support import BUILD, ROOT, need
from support.layout import cmake_setting

TARGETS = sorted(source.stem for source in ROOT.glob("tests/fuzz/fuzz_*.c"))


@pytest.mark.parametrize("name", TARGETS)
def test_fuzz_target(qprof, pytestconfig, name):
    need(cmake_setting("QPROF_FUZZ") == "ON", "a fuzzing build, as `./dev fuzz` makes")
    seconds = pytestconfig.getoption("fuzz_seconds")
    grown = BUILD / "corpus" / name if seconds else qprof.folder / "corpus"
    grown.mkdir(parents=True, exist_ok=True)
    length = [f"-max_total_time={seconds}"]
    if not seconds:
        length = ["-seed=1", "-runs=20000", "-max_total_time=15"]
    done = qprof.execute(
        BUILD / "tests" / name, *length, "-timeout=20", "-rss_limit_mb=2048", "-close_fd_mask=3",
        f"-artifact_prefix={BUILD}/{name}-", grown, *ROOT.glob(f"tests/fuzz/corpus/{name}"),
        timeout=seconds + 300,
    )
    assert "DONE" in done.stderr
