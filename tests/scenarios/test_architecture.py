"""The arrows of docs/architecture.md are true, and the docs' links lead somewhere."""
import graphlib
import re

from support import BUILD, LIB, ROOT

ANALYZER_LAYERS = ["model", "symbols", "input", "store", "query", "output", "live", "viewer"]


def up_to(layer):
    return [f"analyzer/{name}" for name in ANALYZER_LAYERS[:ANALYZER_LAYERS.index(layer) + 1]]


MAY_INCLUDE = {
    "common": ["common"],
    "tracepoints": ["common", "tracepoints"],
    "runtime/hooks": ["runtime/hooks", "tracepoints"],
    "runtime": ["common", "runtime", "tracepoints"],
    "analyzer/model": ["analyzer/model", "common"],
    "analyzer/symbols": ["analyzer/model", "analyzer/symbols", "common", "tracepoints"],
    "analyzer/input": [*up_to("input"), "common", "tracepoints"],
    "analyzer/store": [*up_to("store"), "common"],
    "analyzer/query": [*up_to("query"), "common"],
    "analyzer/output": [*up_to("output"), "common", "tracepoints"],
    "analyzer/live": [*up_to("live"), "common", "tracepoints"],
    "analyzer/viewer": [*up_to("viewer"), "common", "tracepoints"],
    "analyzer": ["analyzer", "common", "tracepoints"],
    "plugins": ["analyzer", "common", "plugins", "tracepoints"],
}


def test_includes_point_one_way():
    wrong = []
    for folder, allowed in MAY_INCLUDE.items():
        sources = list((ROOT / folder).rglob("*.[ch]"))
        assert sources, folder
        for source in sources:
            for header in re.findall(r'#include "([^"]+)"', source.read_text()):
                if (ROOT / header).exists() and not header.startswith(tuple(allowed)):
                    wrong.append(f"{source.relative_to(ROOT)} includes {header}")
    assert not wrong


def test_the_files_of_the_model_call_one_way(qprof):
    defined, used = {}, {}
    for source in (ROOT / "analyzer/model").glob("*.c"):
        built = BUILD / f"analyzer/CMakeFiles/qp_analyzer.dir/model/{source.name}.o"
        symbols = re.findall(r" ([TU]) (qp_\w+)", qprof.execute("nm", built).stdout)
        defined |= {name: source.name for kind, name in symbols if kind == "T"}
        used[source.name] = [name for kind, name in symbols if kind == "U"]
    calls = {file: {defined[name] for name in names if name in defined}
             for file, names in used.items()}
    order = list(graphlib.TopologicalSorter(calls).static_order())
    assert order.index("frames.c") < order.index("steps.c") < order.index("model.c")


def test_the_hooks_need_libc_alone(qprof):
    dynamic = qprof.execute("readelf", "-d", LIB / "libqprof.so").stdout
    needed = re.findall(r"NEEDED.*\[(.*)\]", dynamic)
    assert "libc.so.6" in needed
    assert all(name.startswith(("libc.so", "ld-linux")) for name in needed), needed


def test_links_in_the_docs_lead_somewhere():
    links = [(page, target) for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
             for target in re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text())]
    assert links
    assert not [f"{page.name}: {target}" for page, target in links
                if not (page.parent / target).exists()]


def test_links_to_sections_find_their_heading():
    def anchors(page):
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
                for heading in re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)}

    links = [(page, file, anchor) for page in (ROOT / "docs").glob("*.md")
             for file, anchor in re.findall(r"\]\(([\w.-]*)#([^)]+)\)", page.read_text())]
    assert links
    assert not [f"{page.name}: {file}#{anchor}" for page, file, anchor in links
                if anchor not in anchors(page.parent / file if file else page)]


def test_the_paths_in_the_list_of_reliances_exist():
    section = (ROOT / "docs/architecture.md").read_text().partition("## Reliance on")[2]
    paths = re.findall(r"`((?:runtime|analyzer|tracepoints|packaging)/[^`]*)`", section)
    assert paths and not [path for path in paths if not (ROOT / path).exists()]
