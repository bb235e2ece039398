import re
from urllib.parse import unquote, urlsplit

import pytest
from pages import PAGES, ROOT, anchors, links, spans

SOURCES = [
    path for folder in ("src", "benchmarks") for path in (ROOT / folder).rglob("*") if path.suffix in (".py", ".toml")
]


def targets(page):
    for link in (urlsplit(link) for link in links(page)):
        if not link.scheme:
            path = ((ROOT / page).parent / unquote(link.path)).resolve() if link.path else ROOT / page
            yield path.relative_to(ROOT).as_posix(), unquote(link.fragment)


def resolves(path, anchor):
    return (ROOT / path).exists() and (not anchor or anchor in anchors(path))


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md"])
def test_every_relative_link_and_anchor_resolves(page):
    assert [target for target in targets(page) if not resolves(*target)] == []


def test_every_page_is_two_links_from_the_readme():
    first = {path for path, _ in targets("README.md") if path in PAGES}
    assert set(PAGES) <= {"README.md", *first, *(path for page in first for path, _ in targets(page))}


def test_the_pages_that_the_source_names_are_there():
    named = (re.findall(r"(docs/[\w/-]+\.md)#?([\w-]*)", path.read_text(encoding="utf-8")) for path in SOURCES)
    assert [target for found in named for target in found if not resolves(*target)] == []


def test_the_modules_that_the_manual_names_are_there():
    modules = [path.as_posix() for path in (*SOURCES, *(ROOT / "tests").rglob("*.py"), *(ROOT / "docs").glob("*.py"))]
    named = {span for page in PAGES for span in spans(page) if re.fullmatch(r"[\w/]+\.py", span)}
    assert named and [name for name in named if not any(path.endswith(f"/{name}") for path in modules)] == []


def test_the_tour_names_every_package():
    packages = {path.parent.name for path in (ROOT / "src/roadtell").glob("*/__init__.py")}
    assert packages - {"assets"} <= set(spans("docs/architecture.md"))
