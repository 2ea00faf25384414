import re
import shutil

import matplotlib.pyplot as plt
import pytest

import betahat as bh
from manual import PAGES, ROOT, examples, run

TEXT = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run_and_print_what_is_shown(page, tmp_path, monkeypatch, request):
    shutil.copytree(ROOT / "docs/examples", tmp_path / "docs/examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    request.addfinalizer(lambda: plt.close("all"))
    namespace = {"__name__": "__main__"}
    for example in examples(page):
        printed = run(example, namespace)
        if example.shown is not None:
            assert printed.split() == example.shown.split()


def test_the_tutorial_shows_ols_missing_and_iv_holding_the_truth():
    shown = [example.shown for example in examples(ROOT / "docs/tutorial.md") if example.code.count("\ncontrast(")]
    assert [re.findall("misses|holds", text) for text in shown] == [["misses", "holds"]] * 4


@pytest.mark.parametrize("owner", [bh, bh.Fit, bh.Test, bh.Estimate, bh.Table, bh.Run], ids=lambda own: own.__name__)
def test_every_public_name_is_in_the_manual(owner):
    inherited = {"document", "get", "items", "keys", "values"}
    names = owner.__all__ if owner is bh else {*dir(owner), *getattr(owner, "__annotations__", ())} - inherited
    code = " ".join(re.findall(r"```.*?```|`[^`\n]+`", TEXT, re.S))
    assert [name for name in names if name[0] != "_" and not re.search(rf"\b{name}\b", code)] == []


def anchors(page):
    """As GitHub makes them from the headings."""
    prose = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.S)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall(r"^#+ (.*)", prose, re.M)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]+`", "", page.read_text(encoding="utf-8"), flags=re.S)
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose)
    targets = [(page.parent / (name or page.name), part) for name, part in links]
    assert [
        (path.name, part) for path, part in targets if not path.exists() or (part and part not in anchors(path))
    ] == []
    assert page.name == "README.md" or f"docs/{page.name}" in (ROOT / "README.md").read_text(encoding="utf-8")


def test_ci_calls_the_readme_test_command():
    (command,) = [example.code for example in examples(ROOT / "README.md") if "pytest" in example.code]
    assert command.strip() in (ROOT / ".ci/run").read_text()
