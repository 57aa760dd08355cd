"""The plan is data: which statements share a function, and what each step takes and does."""

import pytest

from codemods.analysis.driver import Effort, analyse
from codemods.analysis.machine import Options
from codemods.core.notes import Kind, Refusal
from codemods.plan.planner import plan
from codemods.plan.requests import requests_of
from codemods.plan.subgraphs import MAX_SIGNATURES
from codemods.project.programs import load

MODEL = """\
import tensorflow as tf
x, y = tf.placeholder(tf.float32, [None]), tf.placeholder(tf.float32, [None])
w = tf.Variable(1.0)
guess = x * w
loss = tf.reduce_mean(tf.square(guess - y))
sgd = tf.train.GradientDescentOptimizer(0.1)
train_op = sgd.minimize(loss)
sess = tf.Session()
"""


def planned(folder, runs):
    (folder / "main.py").write_text(MODEL + runs)
    (program,) = load([folder])
    facts = analyse(program, Options.AS_SET, Effort())
    return plan(program, facts, requests_of(facts))


def test_statements_share_a_function_if_the_same_steps_need_them(tmp_path):
    made = planned(tmp_path, "sess.run(train_op, {x: [1], y: [2]})\nprint(sess.run(guess, {x: [1], y: [2]}))")
    lines = {tuple(statement.lineno for statement in each.statements): each.inlined for each in made.subgraphs.all}
    assert lines == {(4,): False, (5,): True, (7,): True}
    steps = [([parameter.name for parameter in step.parameters], bool(step.taped)) for step in made.steps]
    assert steps == [(["x", "y"], True), (["x"], False)]


def test_runs_of_the_same_thing_share_a_step_and_a_variable_needs_none(tmp_path):
    made = planned(tmp_path, "print(sess.run(guess, {x: [1]}))\nprint(guess.eval({x: [2]}, sess), sess.run(w))")
    assert (len(made.calls), len(made.steps), len(made.roles.eager)) == (2, 1, 1)


def test_a_long_chain_of_fetched_tensors_is_one_function(tmp_path):
    chain = "".join(f"guess = tf.sin(guess)\nh{n} = guess * 2\n" for n in range(MAX_SIGNATURES + 1))
    made = planned(tmp_path, chain + "".join(f"print(sess.run(h{n}, {{x: [1]}}))\n" for n in range(MAX_SIGNATURES + 1)))
    assert len(made.subgraphs.all[-1].statements) == 2 * (MAX_SIGNATURES + 1)


def test_each_run_that_cannot_be_planned_is_a_blocker(tmp_path):
    with pytest.raises(Refusal) as refusal:
        planned(tmp_path, "import data\nsess.run(guess, data.feed())\nsess.run(data.fetch())")
    assert [(note.line, note.kind) for note in refusal.value.notes] == [(10, Kind.CHOICE), (11, Kind.CHOICE)]
