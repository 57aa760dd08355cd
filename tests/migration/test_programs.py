"""Each program in programs/ becomes native TF2 that prints what TensorFlow 1.15 printed."""

import json
from pathlib import Path

import pytest

from tests.migration.record import RECORDED
from tests.migration.support import assert_same_numbers, lower_models_whole, migrate, run

PROGRAMS = sorted((Path(__file__).parent / "programs").glob("*.py"))
FLAT = ("class_with_slots", "feed_intermediate", "graphs_in_turn", "numpy_mutated", "outer_placeholder")
"""Those that only plain functions can hold."""


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_prints_what_tf1_printed(path, tmp_path):
    migrate(tmp_path, path.read_text())
    assert_same_numbers(run(tmp_path), json.loads(RECORDED.read_text())[path.stem])


@pytest.mark.parametrize("path", [each for each in PROGRAMS if each.stem not in FLAT], ids=lambda path: path.stem)
def test_prints_the_same_as_forward_passes(path, tmp_path, monkeypatch):
    lower_models_whole(monkeypatch)
    migrate(tmp_path, path.read_text().replace("PassInsideUnit", "Another"))  # a gradient is registered once
    assert_same_numbers(run(tmp_path), json.loads(RECORDED.read_text())[path.stem])
