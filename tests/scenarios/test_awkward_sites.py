"""The tests of awkward programs once more, on builds with patchable sites and no budget."""
import importlib.util
from pathlib import Path
from unittest import mock

import pytest

from support import build_program, routes

# Sites differ from hooks before the routes part, so each file takes one.
ROUTE_OF = {"test_awkward_stacks": "file", "test_fibers": "file",
            "test_awkward_processes": "packed"}
# These need hooks in Duktape, need a program without the library, or take long for nothing new.
LEFT_OUT = {"test_duktape_throwing", "test_a_script_that_replaces_ld_preload_is_told_so",
            "test_ten_thousand_short_threads"}


def build_with_sites(source, *flags, instrument=True, **options):
    """A function that is inlined has no sites, so none is."""
    return build_program(source, *flags, "-fno-inline", instrument=False, sites=instrument,
                         **options)


def adopt_tests(name, route):
    spec = importlib.util.spec_from_file_location(name, Path(__file__).with_name(f"{name}.py"))
    module = importlib.util.module_from_spec(spec)
    with mock.patch.object(routes, "ROUTES", (route,)):
        spec.loader.exec_module(module)
    module.build_program = build_with_sites
    return {key: value for key, value in vars(module).items()
            if (key.startswith("test_") and key not in LEFT_OUT) or key == "program"}


for file, its_route in ROUTE_OF.items():
    globals().update(adopt_tests(file, its_route))


@pytest.fixture(autouse=True)
def every_call_of_the_program(monkeypatch, request):
    monkeypatch.setenv("QPROF_OVERHEAD", "off")
    if "boost" in request.node.name:
        monkeypatch.setenv("QPROF_EXCLUDE", "_Z*")
