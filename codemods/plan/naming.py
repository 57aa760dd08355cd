"""Name the new functions after what they compute, reusing the name of an op where it has become free."""

import ast
import re
from collections import Counter

from codemods.analysis.code_objects import Instance
from codemods.core.program import Program
from codemods.plan.builds import Builds
from codemods.plan.fetches import TracedRun
from codemods.plan.flow import Output, leaves
from codemods.plan.requests import trains
from codemods.plan.subgraphs import Subgraph
from codemods.resolve.syntax import identifier, inside, unused

_VERB = re.compile(r"(^|_)(op|ops|step|train|update|optimize|apply|assign|clip|inc|increment)(_|\d*$)|_op\d+$")
_SHORT = 24
_ROLE_WORDS = frozenset(
    [
        "optimizer",
        "optimiser",
        "optim",
        "opt",
        "solver",
        "trainer",
        "minimizer",
        "train",
        "training",
        "step",
        "update",
        "op",
        "",
    ]
)


def _identifiers(node: ast.AST) -> list[str]:
    found = (getattr(inner, field, None) for inner in inside(node) for field in ("id", "attr", "arg", "name", "asname"))
    return [name for name in found if isinstance(name, str)]


class Namer:
    def __init__(self, program: Program, builds: Builds, traced_runs: list[TracedRun]) -> None:
        counts = Counter(name for module in program.modules for name in _identifiers(module.tree))
        self.flow, self.taken = builds.flow, set(counts)
        gone = {statement for subgraph in builds.subgraphs.all for statement in subgraph.statements} | builds.dropped
        fetches = {traced.run.fetch_node for traced in traced_runs}
        counts.subtract(name for node in (*gone, *fetches) for name in _identifiers(node))
        slots = (slot for s in builds.subgraphs.all for slot in (*s.bound, *(s.parameters if s.built else ())))
        bound = set(map(identifier, slots))
        self.freed = {name for name, count in counts.items() if count <= 0} - bound

    def fresh(self, *choices: str) -> str:
        name = next((choice for choice in choices if choice not in self.taken), unused(choices[-1], self.taken))
        self.taken.add(name)
        return name

    def subgraph(self, subgraph: Subgraph) -> str:
        nodes = [node for formula in subgraph.instances[0].formulas for node in formula.nodes]
        results = subgraph.outputs or [ast.unparse(t) for t in getattr(subgraph.statements[-1], "targets", ())]
        noun = noun_of(results[-1]) if results else ""
        if len(results) > 2 and not subgraph.has_effect and noun in ("", *map(noun_of, subgraph.parameters)):
            noun = "outputs"
        if subgraph.has_effect:
            action = next(node.name for formula in subgraph.formulas for node in formula.effects)
            if action in ("minimize", "apply_gradients"):
                return self.fresh(f"update_{subject_of(noun) or 'weights'}")
            return self.fresh("next_batch" if action == "get_next" else f"run_{noun or action.lower()}")
        if not noun and any(node.kind == "summary" for node in nodes):
            return self.fresh("add_summaries")
        pair = "_and_".join(map(noun_of, results)) if len(results) == 2 else ""
        if any(isinstance(write.value, Instance) for write in self.flow.results(subgraph.instances[0].formulas[-1])):
            return self.fresh(f"build_{noun}")
        return self.fresh(*[f"compute_{pair}"] * (0 < len(pair) <= _SHORT), f"compute_{noun or 'graph'}")

    def step(self, traced: TracedRun) -> str:
        nouns = [noun_of(leaf.cell.name + leaf.suffix) for leaf in leaves(traced.result) if isinstance(leaf, Output)]
        acting = [formula for formula in traced.roots if formula.effects]
        own = [identifier(ast.unparse(t)) for formula in acting for t in getattr(formula.statement, "targets", ())][:1]
        for name in (own or nouns) if len(set(acting)) == 1 or (len(nouns) == 1 and not acting) else ():
            if name in self.freed and _VERB.search(name):
                self.freed.remove(name)
                return name
        if any(trains(node) for node in traced.request.needed):
            subject = subject_of(own[0]) if own and len(set(acting)) == 1 else ""
            return self.fresh(*([f"train_{subject}"] if subject else []), "train_step")
        if own:
            return self.fresh(f"run_{own[0]}")
        subject = "_and_".join(nouns) if len(nouns) <= 2 else ""
        subject = subject if len(subject) <= _SHORT else nouns[0]
        choices = [f"compute_{subject}", f"evaluate_{subject}"] if subject else ["evaluate", "evaluate_model"]
        return self.fresh(*choices)


def subject_of(op: str) -> str:
    """What a training op trains: the `d` of `d_solver`."""
    return "_".join(word for word in op.split("_") if word.lower() not in _ROLE_WORDS)


def noun_of(slot: str) -> str:
    return identifier(slot).rstrip("_") or "value"
