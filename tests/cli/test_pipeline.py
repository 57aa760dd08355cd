import shlex

import pytest

from codemods.core.notes import Refusal, Rewrite
from codemods.core.program import Site
from codemods.lower import native
from tests.cli.support import GRAPH, PROJECT, SCRIPT, UNKNOWN, USER

pytestmark = pytest.mark.usefixtures("without_fissix")


def statuses(result):
    return {" ".join(program["entries"]): program["status"] for program in result.report["programs"]}


def refuse_entry(monkeypatch, name):
    real = native.migrate

    def picky(program):
        for entry in program.entries:
            if entry.path.name == name:
                raise Refusal(Site(entry, entry.tree.body[-1]), "too odd", "Make it plainer.")
        return real(program)

    monkeypatch.setattr(native, "migrate", picky)


def test_a_project_changes_as_a_whole(migrate):
    result = migrate(PROJECT, ".", "--no-backup", "--json")
    assert statuses(result) == {"sample.py train.py": "native"}
    assert set(result.changed) == set(PROJECT)


@pytest.mark.parametrize("given", ["train.py", "model.py"])
def test_one_file_of_a_project_names_the_others(migrate, given):
    result = migrate(PROJECT, given, "--json")
    assert (result.code, result.changed) == (1, {})
    (program,) = result.report["programs"]
    assert set(program["needs"]) == set(PROJECT) - {given}
    command = program["reasons"][0]["advice"].split("`")[1].split()
    assert migrate({}, *command[1:]).code == 0


def test_a_helper_that_needs_no_change_need_not_be_given(migrate):
    files = {"train.py": "from settings import SCALE\n" + SCRIPT.replace("2.0", "SCALE"), "settings.py": "SCALE = 2.0"}
    assert list(migrate(files, "train.py", "--no-backup").changed) == ["train.py"]


def test_falls_back_whole_rather_than_strand_a_script(migrate, monkeypatch):
    refuse_entry(monkeypatch, "sample.py")
    result = migrate(PROJECT, ".", "--no-backup")
    assert (result.code, set(result.changed)) == (0, set(PROJECT))
    assert "sample.py:4: not native: too odd\n    Make it plainer." in result.out


def advised(result):
    """The arguments of the command that the report gives."""
    notes = (note for program in result.report["programs"] for note in (*program["reasons"], *program["notes"]))
    (line,) = {note["advice"].split("`")[1] for note in notes if "--exclude" in note["advice"]}
    return shlex.split(line)[1:]


@pytest.mark.parametrize("name", ["sample.py", "-s [1]*'.py", "old/sample.py"])
@pytest.mark.parametrize("line", ["print 'old'\n", "def f(:\n"], ids=["python 2", "damaged"])
def test_no_module_changes_under_a_script_that_stays(migrate, tmp_path, name, line):
    files = {"model.py": GRAPH, "train.py": USER, name: USER + line, "skipped.py": USER, "-s 1'.py": SCRIPT}
    result = migrate(files, ".", "--exclude", "skipped.py", "--json", "--check")
    assert statuses(result)["train.py"] == "untouched"
    again = migrate({}, *advised(result), "--no-backup")
    assert (again.code, set(again.changed)) == (0, {"model.py", "train.py", "-s 1'.py"})


def test_the_command_also_excludes_what_only_the_script_imports(migrate):
    files = PROJECT | {"sample.py": "import extra\nprint 'old'\n", "extra.py": USER + "print 'too'\n"}
    result = migrate(files, ".", "--json")
    assert result.changed == {}
    assert migrate({}, *advised(result)).code == 0


def test_one_command_frees_every_program(migrate):
    files = {f"{folder}/{name}": text for folder in "ab" for name, text in PROJECT.items()}
    result = migrate(files | {f"{folder}/old.py": USER + "print 'old'\n" for folder in "ab"}, ".", "--json")
    assert set(migrate({}, *advised(result), "--no-backup").changed) == set(files)


def test_a_plain_helper_does_not_change_under_python_2_either(migrate):
    files = {"data.py": "import numpy as np\nX = np.float(1)\n", "train.py": "import data\n" + SCRIPT}
    assert migrate(files | {"prepare.py": "import data\nprint 'old'\n"}).changed == {}
    assert migrate({}, "train.py", "data.py").changed == {}


def test_python_2_in_another_folder_is_seen_through_sys_path(migrate):
    files = {f"lib/{name}": text for name, text in PROJECT.items()}
    assert migrate(files | {"bin/old.py": f"import sys\nsys.path.append('../lib')\n{USER}print 'old'\n"}).changed == {}


def test_a_module_that_is_imported_by_a_computed_name_waits_too(migrate):
    loader = f"import importlib\nimport tensorflow as tf\nimportlib.import_module(input())\n{UNKNOWN}"
    result = migrate({"nets/small.py": GRAPH, "train.py": loader, "other.py": SCRIPT}, ".", "--json", "--no-backup")
    assert list(result.changed) == ["other.py"]
    assert list(migrate({}, *advised(result), "--no-backup").changed) == ["nets/small.py"]


def test_a_script_that_will_fail_comes_along_to_the_fallback(migrate):
    result = migrate(PROJECT | {"sample.py": USER + UNKNOWN}, ".", "--json", "--check")
    assert statuses(result) == {"train.py": "fallback", "sample.py": "fallback"}
    sound, failing = result.report["programs"]
    assert (sound["failures"], [each["file"] for each in failing["failures"]]) == ([], ["sample.py"])
    assert statuses(migrate({}, *advised(result), "--json", "--check")) == {"train.py": "native"}
    written = migrate({}, ".", "--no-backup")
    assert (written.code, set(written.changed)) == (1, set(PROJECT))


def test_a_name_with_no_stand_in_fails_only_the_script_that_surely_runs_it(migrate):
    cell = "tf.contrib.rnn.UGRNNCell(1)\n"
    result = migrate(PROJECT | {"sample.py": USER + cell, "train.py": f"{USER}if input(): {cell}"}, ".", "--json")
    assert {program["entries"][0]: len(program["failures"]) for program in result.report["programs"]} == {
        "train.py": 0,
        "sample.py": 1,
    }


def test_training_is_not_given_up_for_a_script_that_only_predicts(migrate):
    train = USER + "tf.train.AdamOptimizer().minimize(y)\n" + UNKNOWN
    assert migrate(PROJECT | {"train.py": train}).changed == {}


def test_an_excluded_script_cannot_join_later(migrate):
    assert migrate(PROJECT, ".", "--exclude", "sample.py").code == 0
    later = migrate({})
    assert (later.code, later.changed) == (1, {})
    assert "partly native already" in later.out


@pytest.mark.parametrize("line", [UNKNOWN, "print 'old'\n"], ids=["unknown symbol", "python 2"])
def test_a_shared_module_that_cannot_change_holds_back_its_users(migrate, line):
    result = migrate(PROJECT | {"model.py": PROJECT["model.py"] + line})
    assert (result.code, result.changed) == (1, {})
    assert "model.py:6:" in result.out


def test_a_library_whose_only_caller_is_python_2_stays(migrate):
    assert migrate({"model.py": PROJECT["model.py"], "train.py": USER + "print 'old'\n"}).changed == {}


def test_users_of_a_plain_helper_that_changes_become_one_program(migrate):
    helper = "def show(sess, y, x):\n    print(sess.run(y, {x: [1.0]}))\n"
    script = "from helper import show\n" + SCRIPT + "    show(sess, y, x)\n"
    result = migrate({"helper.py": helper, "a.py": script, "b.py": script}, ".", "--json")
    changing = [program for program in result.report["programs"] if "helper.py" in program["files"]]
    assert [program["entries"] for program in changing] in ([["a.py", "b.py"]], [])
    assert ("helper.py" in result.changed) == ("native" in statuses(result).values())


def test_a_crash_counts_as_a_refusal_unless_debugging(migrate, monkeypatch):
    monkeypatch.setattr(native, "migrate", lambda program: {}["oops"])
    monkeypatch.setenv("TFGPU_MIGRATE_DEBUG", "1")
    with pytest.raises(KeyError):
        migrate({"train.py": SCRIPT})
    monkeypatch.delenv("TFGPU_MIGRATE_DEBUG")
    result = migrate({})
    assert result.out.startswith("fallback")
    assert "internal error: KeyError" in result.out


SOUND = "import tensorflow as tf\n\nw = tf.Variable(2.0)  # the input\n"
UNSOUND = {
    "would not parse": SOUND + "def f(:\n",
    "would not compile": SOUND + "return\n",
    "leave `y` undefined": SOUND + "def f():\n    return y\n",
    "use `helper` before": SOUND + "helper()\n\ndef helper():\n    pass\n",
    "lose the comment `# the input`": SOUND.replace("# the input", "; '# the input'"),
    "TF1 code would be left": SOUND + "x = tf.log(w)\n",
    "`tf.placeholder` would be left": SOUND + "x = tf.compat.v1.placeholder(tf.float32)\n",
    "`s.run` would be left": SOUND + "def f(s):\n    s.run(w, feed_dict={})\n",
}


@pytest.mark.parametrize(("words", "text"), UNSOUND.items(), ids=UNSOUND)
def test_a_broken_rewrite_is_never_written(migrate, monkeypatch, words, text):
    monkeypatch.setattr(native, "migrate", lambda program: Rewrite({program.entries[0].path: text}))
    result = migrate({"train.py": SCRIPT})
    assert words in result.out
    assert b"compat" in result.changed["train.py"]


def test_a_name_that_another_file_imports_must_stay(migrate, monkeypatch, tmp_path):
    monkeypatch.setattr(native, "migrate", lambda program: Rewrite({tmp_path / "model.py": SOUND}))
    assert "leave `model.x` undefined" in migrate({"model.py": SCRIPT, "use.py": "from model import x\n"}).out


def test_every_blocker_is_listed_under_its_kind_with_advice(migrate):
    odd = "    eval('y')\n    sess.run(y, {x: [1]}, options=None)\n    print(len({w}))\n    eval('x')\n"
    (program,) = migrate({"a.py": SCRIPT + odd}, "a.py", "--check", "--json").report["programs"]
    found = [(reason["line"], reason["kind"]) for reason in program["reasons"] if reason["advice"]]
    assert found == [(11, "opaque"), (12, "feature"), (13, "meaning"), (14, "opaque")]
    lines = migrate({}, "a.py", "--check").out.splitlines()
    assert [line.split(":")[:2] for line in lines[1:4]] == [
        ["  Code that cannot be followed", ""],
        ["  a.py", "11"],
        ["  a.py", "14"],
    ]


def test_a_blocker_that_one_script_reaches_is_that_scripts_and_the_other_can_be_freed(migrate):
    model = GRAPH + "step = tf.train.GradientDescentOptimizer(0.1).minimize(y)\ndef pick():\n    return eval('y')\n"
    files = PROJECT | {"model.py": model, "sample.py": USER + "import model\nmodel.pick()\n"}
    (program,) = migrate(files, ".", "--check", "--json").report["programs"]
    blocker, way_out = program["reasons"]
    assert blocker["text"].endswith("(only for sample.py)")
    result = migrate({}, *shlex.split(way_out["advice"].split("`")[1])[1:], "--json")
    assert statuses(result) == {"train.py": "native"}


def test_many_programs_come_out_as_they_do_one_by_one(migrate, monkeypatch):
    monkeypatch.setattr("codemods.pipeline._WORTH_A_WORKER", 0)
    result = migrate({f"{name}.py": SCRIPT for name in "abc"} | {"d.py": SCRIPT + "eval('x')\n"}, ".", "--json")
    assert [*statuses(result).values()] == ["native"] * 3 + ["fallback"]
    assert result.changed["a.py"] == result.changed["c.py"] == migrate({"e.py": SCRIPT}, "e.py").changed["e.py"]
