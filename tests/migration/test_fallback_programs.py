"""Each program in programs/fallback/ is refused a native rewrite, and prints on the fallback what TF 1.15 printed."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from codemods.cli import main
from tests.migration.record import RECORDED
from tests.migration.support import assert_same_numbers

REASONS = {
    "dimension_unknown_compare": "tests a size that may be unknown",
    "dimension_unknown_product": "computes with a size that may be unknown",
    "getstate_deletes_fields": "__dict__",
    "lookup_in_scan_momentum": "gradient of this lookup",
}
RUN_EACH = """
import runpy, sys
import tfgpu_keras.compat.v1 as tf
for path in sys.argv[1:]:
    tf.reset_default_graph()
    runpy.run_path(path, run_name="__main__")
    print("-" * 9)
"""


def test_each_falls_back_with_its_reason_and_keeps_its_numbers(tmp_path, capsys):
    paths = [tmp_path / f"{name}.py" for name in REASONS]
    for path in paths:
        path.write_text((Path(__file__).parent / "programs" / "fallback" / path.name).read_text())
    assert main(["--json", str(tmp_path)]) == 0
    for program in json.loads(capsys.readouterr().out)["programs"]:
        assert program["status"] == "fallback"
        assert any(REASONS[Path(program["entries"][0]).stem] in reason["text"] for reason in program["reasons"])
    printed = subprocess.run([sys.executable, "-c", RUN_EACH, *paths], capture_output=True, text=True, check=False)
    if printed.returncode:
        pytest.fail(printed.stderr)
    for name, text in zip(REASONS, printed.stdout.split("-" * 9), strict=False):
        assert_same_numbers(text, json.loads(RECORDED.read_text())[name])
