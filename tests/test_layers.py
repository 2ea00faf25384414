"""Imports point one way, and the shared layers know no family of models."""

import ast
from collections import Counter
from pathlib import Path

import betahat
from betahat.models import registry

SOURCE = Path(betahat.__file__).parent
LAYERS = [
    "errors limits options version",
    "habits",
    "numerics display",
    "language",
    "files",
    "data datasets",
    "design inference",
    "covariance",
    "estimation",
    "postestimation drawing",
    "models",
    "planner",
    "reporting",
    "result job",
    "many",
    "api spec_files",
    "descriptives plots running",
    "cli",
    "__init__ __main__",
]
HEIGHT = {name: height for height, layer in enumerate(LAYERS) for name in layer.split()}
TREES = {path.relative_to(SOURCE): ast.parse(path.read_text(encoding="utf-8")) for path in SOURCE.rglob("*.py")}
SHARED = {path: tree for path, tree in TREES.items() if path.parts[0] != "models"}


def imports_of(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def imports():
    """Each part of the package, with each module that it imports."""
    return {(path.parts[0].removesuffix(".py"), module) for path, tree in TREES.items() for module in imports_of(tree)}


def test_each_part_imports_only_from_below():
    own = {(part, module.split(".")[1]) for part, module in imports() if module.startswith("betahat.")}
    assert {(part, other) for part, other in own if part != other and HEIGHT[other] >= HEIGHT[part]} == set()
    allowed = {"inference", "errors", "limits", "habits", "language", "numerics", "display"}
    assert {other for part, other in own if part == "inference"} <= allowed


def test_shared_code_imports_no_family():
    found = {module for tree in SHARED.values() for module in imports_of(tree) if module.startswith("betahat.models")}
    assert found == {"betahat.models.registry"}


def test_no_family_imports_another():
    """`likelihood` is what those that are fitted by Newton's method have in common. Selection starts from a probit,
    and systems, panels, time series and posteriors build on least squares. A VAR is a system."""
    builds_on = {
        "censored": ["binary"],
        "systems": ["linear"],
        "panel": ["linear"],
        "events": ["linear"],
        "bayes": ["linear", "panel"],
        "timeseries": ["linear", "systems"],
    }
    for path, tree in TREES.items():
        if path.parts[0] == "models" and path.name != "registry.py":
            rooms = {module.split(".")[2] for module in imports_of(tree) if module.startswith("betahat.models.")}
            assert rooms <= {path.parts[1], "likelihood", *builds_on.get(path.parts[1], [])}, path


def test_shared_code_never_asks_which_family_it_holds():
    """It may print an estimator's name, but neither compare one nor look one up."""
    names = {name for word in registry.METHODS for name in (word, registry.load(word).name)}
    for path, tree in SHARED.items():
        for node in ast.walk(tree):
            is_example = path.parts[0] in ("options", "habits") or path.name == "functions.py"  # logit(p) is one too
            assert is_example or not (isinstance(node, ast.Constant) and node.value in names), (path, node.lineno)
            assert getattr(node, "attr", "") not in ("is_iv", "reduction", "solution", "identified"), (
                path,
                node.lineno,
            )
            asked = [node.left, *node.comparators] if isinstance(node, ast.Compare) else []
            asked += [node.slice] if isinstance(node, ast.Subscript) else []
            asked += [node.subject] if isinstance(node, ast.Match) else []
            assert not any(getattr(own, "attr", "") == "estimator" for own in asked), (path, node.lineno)


def test_a_class_name_has_one_meaning():
    names = [node.name for tree in TREES.values() for node in tree.body if isinstance(node, ast.ClassDef)]
    assert [name for name, count in Counter(names).items() if count > 1] == []


def test_heavy_libraries_each_have_one_home():
    homes = {"formulaic": {"design"}, "lark": {"language"}, "dask": {"data"}, "click": {"cli"}}
    for library, home in homes.items():
        assert {part for part, module in imports() if module.split(".")[0] == library} == home


def test_nothing_evaluates_text_as_python():
    names = {node.id for tree in TREES.values() for node in ast.walk(tree) if isinstance(node, ast.Name)}
    assert not names & {"eval", "exec", "compile"}
