import ast
import re
import runpy
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for example in examples(page):
        exec(compile(example, page.name, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def names_taken(source):
    """The modules and names of chordpath that code imports, or reaches as `chordpath.NAME`."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and (node.module or "").partition(".")[0] == "chordpath":
            yield from ((node.module, alias.name) for alias in node.names)
        elif isinstance(node, ast.Import):
            paths = (alias.name for alias in node.names if alias.name.startswith("chordpath."))
            yield from (path.rpartition(".")[::2] for path in paths)
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "chordpath":
            yield "chordpath", node.attr


def is_public(module, name):
    package = import_module(module)
    return hasattr(package, "__path__") and name in getattr(package, "__all__", ())


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_use_only_public_names(page):
    taken = [pair for example in examples(page) for pair in names_taken(example)]
    assert [pair for pair in taken if not is_public(*pair)] == []


def test_the_source_takes_no_name_from_a_lazy_package():
    """The workflow hashes the modules that a script imports, and a lazy name would hide its module."""
    lazy = {".".join(stub.parent.relative_to(ROOT / "src").parts) for stub in ROOT.glob("src/**/*.pyi")}
    hidden = [
        (source.name, module, name)
        for source in [*ROOT.glob("src/**/*.py"), *ROOT.glob("scripts/*.py")]
        for module, name in names_taken(source.read_bytes())
        if module in lazy and not find_spec(f"{module}.{name}")
    ]
    assert hidden == []


def test_the_api_reference_is_current():
    pytest.importorskip("torch", reason="the reference includes fine_tune, which needs the train extra")
    written = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert written == runpy.run_path(str(ROOT / "docs/write_api.py"))["page"](), "run `make api`"
