"""The last look at a rewrite. It cannot vouch for numbers, but it stops output that is plainly broken."""

import ast
import builtins
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator

from codemods.core.notes import Kind, Refusal, Rewrite
from codemods.core.program import ANCHOR, Module, Program, Site
from codemods.project.parsing import quiet_parse
from codemods.resolve.bindings import bindings, bound_by
from codemods.resolve.references import references
from codemods.rules.keras3.dated import needs_migration

BUG = Kind.FAULT.value[1]

_TOKEN = re.compile(
    r"""(\#[^\n]*) | '''(?:[^\\']|\\.|'(?!''))*''' | \"\"\"(?:[^\\"]|\\.|"(?!""))*\"\"\"
    | '(?:[^\\'\n]|\\.)*' | "(?:[^\\"\n]|\\.)*\"""",
    re.VERBOSE | re.DOTALL,
)
_ALWAYS_BOUND = {*dir(builtins), "__file__"}
_GRAPH_MODE = {
    "tf.Session",
    "tf.InteractiveSession",
    "tf.placeholder",
    "tf.global_variables_initializer",
    "tf.disable_v2_behavior",
    "tf.disable_eager_execution",
}


def check(program: Program, rewrite: Rewrite, *, native: bool) -> None:
    """Raises Refusal if the rewrite must not be written."""
    after = rewritten(program, rewrite)
    changed = [old for old in program.modules if old.text != after[old].text]
    lost = fields_set(program.modules) - fields_set(after.values()) if native else set()
    own = {*_taking_feeds(program.modules)}
    for old in changed:
        _require_comments(old, after[old])
    for old in program.modules:
        if old in changed or any(module in changed for module in old.imports.values()):
            _require_names(old, after[old])
        if native and old.path not in rewrite.on_fallback:
            _require_no_runs(old, after[old], lost, own)
            if found := sorted(_GRAPH_MODE.intersection(references(after[old]).values())):
                raise _refusal(old, f"`{found[0]}` would be left as it is", _line_of(rf"\b{found[0][3:]}\b", old))
    if needs_migration(Program([*after.values()], [after[entry] for entry in program.entries])):
        left = next((old for old, new in after.items() if needs_migration(Program([new], [new]))), program.entries[0])
        raise _refusal(left, "TF1 code would be left in this file")


def _refusal(module: Module, reason: str, line: int = 1, advice: str = BUG) -> Refusal:
    return Refusal(Site.at(module, line), reason, advice, Kind.FAULT if advice == BUG else Kind.OPAQUE)


def _line_of(pattern: str, module: Module) -> int:
    found = re.search(pattern, module.text)
    return module.text.count("\n", 0, found.start()) + 1 if found else 1


def rewritten(program: Program, rewrite: Rewrite) -> dict[Module, Module]:
    texts = {old: rewrite.texts.get(old.path, old.text) for old in program.modules}
    return program.with_texts({old: (text, _compiled(old, text)) for old, text in texts.items() if text != old.text})


def _compiled(old: Module, text: str) -> ast.Module:
    try:
        tree = quiet_parse(text)
    except SyntaxError as error:
        raise _refusal(old, f"the rewrite would not parse: {error.msg}, in `{(error.text or '').strip()}`") from None
    # A notebook's cells compile one by one, so the whole may never have.
    if (message := _compile_error(text)) and not _compile_error(old.text):
        raise _refusal(old, f"the rewrite would not compile: {message}")
    return tree


def _compile_error(text: str) -> str | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(text, "<rewrite>", "exec", dont_inherit=True)
    except SyntaxError as error:
        return error.msg
    return None


def _require_comments(old: Module, new: Module) -> None:
    before, after = ([text.rstrip() for text in _TOKEN.findall(m.text) if text] for m in (old, new))
    if [text for text in before if text.startswith(ANCHOR)] != [text for text in after if text.startswith(ANCHOR)]:
        raise _refusal(old, "the rewrite would move code across a notebook's cells or magics")
    joined = "\n".join(after)
    for comment in Counter(before) - Counter(after):
        if joined.count(comment) < before.count(comment):  # two comments may have come to share a line
            raise _refusal(old, f"the rewrite would lose the comment `{comment}`", _line_of(re.escape(comment), old))


def _require_names(old: Module, new: Module) -> None:
    if (unbound := _unbound(new)) and (lost := sorted(unbound - _unbound(old))):
        name = lost[0].rpartition(".")[2]
        raise _refusal(old, f"the rewrite would leave `{lost[0]}` undefined", _line_of(rf"\b{name}\b", old))
    if (early := _used_early(new)) and (moved := sorted(early - _used_early(old))):
        raise _refusal(old, f"the rewrite would use `{moved[0]}` before it is defined")


def fields_set(modules: Iterable[Module]) -> set[str]:
    return {node.attr for module in modules for node in bindings(module).attributes if isinstance(node.ctx, ast.Store)}


def _taking_feeds(modules: Iterable[Module]) -> Iterator[str]:
    """The program's own methods with a parameter `feed_dict`, which may be called `run` or `eval` too."""
    for node in (node for module in modules for node in bindings(module).scope_of):
        if isinstance(node, ast.FunctionDef) and any(each.arg == "feed_dict" for each in node.args.args):
            yield node.name


def _require_no_runs(old: Module, new: Module, lost: set[str], own: set[str]) -> None:
    for node in bindings(new).calls:
        owner, name = getattr(node.func, "value", None), getattr(node.func, "attr", getattr(node.func, "id", ""))
        on_lost_field = name == "run" and getattr(owner, "attr", None) in lost
        if on_lost_field or (name in {"run", "eval"} - own and any(word.arg == "feed_dict" for word in node.keywords)):
            call = ast.unparse(node.func)
            advice = "If nothing calls this code, delete it; otherwise migrate it together with its callers."
            raise _refusal(old, f"`{call}` would be left as it is", _line_of(re.escape(call), old), advice)


def _unbound(module: Module) -> set[str]:
    """The names that a module reads or imports, and that nothing binds."""
    found = bindings(module)
    missing = {use.id for use in found.loads if not found.binders(use)} - _globals(module) - _ALWAYS_BOUND
    for node, origin in _local_from_imports(module):
        missing |= {f"{origin.path.stem}.{name}" for name in {each.name for each in node.names} - _globals(origin)}
    return missing


def _used_early(module: Module) -> set[str]:
    """Globals that a top-level statement reads, and that only a later one binds."""
    early, bound = set(), set(_ALWAYS_BOUND)
    for statement in module.tree.body:
        nodes = list(_run_at_once(statement))
        bound.update(map(bound_by, nodes))
        early |= set() if "*" in bound else {node.id for node in nodes if isinstance(node, ast.Name)} - bound
    return early.difference(*(scope.outer for scope in bindings(module).scopes.values()))


def _globals(module: Module) -> set[str]:
    starred = [module]
    for each in starred:
        starred += {origin for node, origin in _local_from_imports(each) if node.names[0].name == "*"} - {*starred}
    return {"*"}.union(*(bindings(each).top.bound for each in starred))


def _run_at_once(statement: ast.stmt) -> Iterator[ast.AST]:
    nodes: list[ast.AST] = [statement]
    for node in nodes:
        yield node
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            nodes += [*node.decorator_list, *node.args.defaults]
        elif not isinstance(node, ast.Lambda):
            nodes += ast.iter_child_nodes(node)


def _local_from_imports(module: Module) -> Iterator[tuple[ast.ImportFrom, Module]]:
    for node in bindings(module).imports:
        if isinstance(node, ast.ImportFrom) and (origin := module.imports.get((node.level, node.module or ""))):
            yield node, origin
