"""Random research-style programs keep their numbers or are refused, whatever their names and comments."""

import ast
import os
import random

import pytest

from codemods.core.notes import Refusal
from tests.migration.model_programs import ModelWriter
from tests.migration.research_programs import Writer
from tests.migration.support import assert_same_numbers, migrate, run, run_files_in_session

SEEDS = range(*map(int, os.environ.get("RESEARCH_SEEDS", "16").split(":")))
MISLEADING = ["sess", "session", "_", "cache", "flags", "input_shape", "optimizer_", "seed", "this", "tape", "weights"]
COMMENTS = ["updates_collections=None", "sess.run(op, feed_dict={})", "seed", "tf.placeholder(", "keras", "Optimizer"]


def is_native(folder, files):
    folder.mkdir()
    try:
        migrate(folder, files["main"], **{name: text for name, text in files.items() if name != "main"})
    except Refusal:
        return False
    return True


def disguised(text, choose):
    """The same module with other names for its functions' variables, and with comments."""
    tree = ast.parse(text)
    keywords = {node.arg for node in ast.walk(tree) if isinstance(node, ast.keyword)} | {"wide", "penalize"}
    keywords |= {"scale", "act"}  # given by keyword in another module
    definitions = [
        inner for outer in tree.body for inner in (outer.body if isinstance(outer, ast.ClassDef) else [outer])
    ]
    for function in (node for node in definitions if isinstance(node, ast.FunctionDef)):
        nodes = list(ast.walk(function))
        own = {node.arg for node in nodes if isinstance(node, ast.arg)}
        own |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        names = sorted(own - keywords)
        others = [*MISLEADING, *(f"v{number}" for number in range(len(names)))]
        renamed = dict(zip(names, choose.sample(others, len(names)), strict=True))
        for node in nodes:
            if field := {ast.arg: "arg", ast.Name: "id"}.get(type(node)):
                setattr(node, field, renamed.get(getattr(node, field), getattr(node, field)))
    return "".join(f"{line}  # {choose.choice(COMMENTS)}\n" for line in ast.unparse(tree).splitlines())


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("writer", [Writer, ModelWriter])
def test_a_native_result_prints_the_same_numbers(writer, seed, tmp_path):
    files = writer(seed).files()
    if not is_native(tmp_path / "after", files):
        pytest.skip("it falls back")
    assert_same_numbers(run(tmp_path / "after"), run_files_in_session(tmp_path, files))


def test_most_are_native(tmp_path):
    assert sum(is_native(tmp_path / str(seed), Writer(seed).files()) for seed in range(16)) > 8


@pytest.mark.parametrize("seed", SEEDS)
def test_names_and_comments_decide_nothing(seed, tmp_path):
    files, choose = Writer(seed).files(), random.Random(seed)
    changed = {name: disguised(text, choose) for name, text in files.items()}
    assert is_native(tmp_path / "changed", changed) == is_native(tmp_path / "plain", files)
    if seed % 4 == 0 and is_native(tmp_path / "again", changed):
        assert_same_numbers(run(tmp_path / "again"), run_files_in_session(tmp_path, files))
