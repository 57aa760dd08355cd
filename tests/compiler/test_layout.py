"""Each folder imports only those before it, no modules import one another, and no two share a name."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ORDER = {
    "codemods": "core project symbols resolve analysis plan emit normalize rules verify lower report pipeline cli",
    "tfgpu_keras": "_extras _internals nvml devices doctor guard runtime compat estimator keras2",
}
PATHS = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for package in ORDER
    for path in (ROOT / package).rglob("*.py")
}


def imports_of(module):
    """Those inside functions count too; those for type checkers alone do not."""
    pending = [ast.parse(PATHS[module].read_text())]
    for node in pending:
        if isinstance(node, ast.ImportFrom) and not node.level:
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in PATHS else node.module for name in names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            pending += ast.iter_child_nodes(node)


GRAPH = {module: (PATHS.keys() & imports_of(module)) - {module} for module in PATHS}


@pytest.mark.parametrize("package", ORDER)
def test_a_folder_imports_only_those_before_it(package):
    parts = [*ORDER[package].split(), "libcst_command", "__main__"]
    rank = {name: parts.index(name.split(".")[1]) for name in PATHS if name.startswith(f"{package}.")}
    assert not [(name, other) for name in rank for other in GRAPH[name] if rank.get(other, 0) > rank[name]]


def test_there_is_no_import_cycle():
    assert len([*TopologicalSorter(GRAPH).static_order()]) == len(PATHS)


def test_the_compilers_modules_have_names_of_their_own():
    names = Counter(name.rpartition(".")[2] for name in PATHS if name.startswith("codemods."))
    assert [name for name, count in names.items() if count > 1] == []
