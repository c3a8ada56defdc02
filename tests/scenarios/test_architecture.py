"""The arrows of docs/architecture.md are true, and the docs' links lead somewhere."""
import re

from support import LIB, ROOT

MAY_INCLUDE = {
    "common": ["common"],
    "tracepoints": ["common", "tracepoints"],
    "runtime/hooks": ["runtime/hooks", "tracepoints"],
    "runtime": ["common", "runtime", "tracepoints"],
    "analyzer/model": ["analyzer/model", "common"],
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
