"""Each command has a page in docs/, which names every option of its --help."""
import re

from support import ROOT

DOCS = ROOT / "docs"


def page_of(command):
    marker = f"<!-- man qprof-{command}(1): "
    pages = [text for page in DOCS.glob("*.md") if (text := page.read_text()).startswith(marker)]
    assert len(pages) == 1, f"one page of docs/ must begin with {marker}"
    return pages[0]


def shared_options(page):
    """The "Options" sections of other pages that this one links to."""
    for file, anchor in re.findall(r"\]\(([\w-]+\.md)#(options[\w-]*)\)", page):
        sections = {section.partition("\n")[0].lower().replace(" ", "-"): section
                    for section in (DOCS / file).read_text().split("\n## ")}
        yield sections[anchor]


def options_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


def test_every_option_is_on_its_commands_page(qprof):
    commands = re.findall(r"^  ([a-z]+)  ", qprof.run("--help").stdout, re.MULTILINE)
    assert {"record", "report", "migrations"} <= set(commands)
    missing = {}
    for command in commands:
        page = page_of(command)
        assert f"[`{command}`](" in (DOCS / "qprof.md").read_text()
        usage = qprof.run(command, "--help").stdout
        options = set(re.findall(r"^  (?:-\w, )?(--[a-z-]+)", usage, re.MULTILINE)) - {"--help"}
        missing[command] = options - options_in("\n".join([page, *shared_options(page)]))
    assert not {command: options for command, options in missing.items() if options}
