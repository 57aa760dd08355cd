"""Read the options that a module puts into its ConfigProtos. Nothing is edited here."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field

from codemods.core.notes import Note, Refusal
from codemods.core.program import Module, Site
from codemods.resolve.bindings import bindings
from codemods.resolve.handles import SESSIONS
from codemods.resolve.references import references
from codemods.resolve.usages import reaching

OPTIONS = {
    "gpu_options.allow_growth": "memory_growth",
    "gpu_options.per_process_gpu_memory_fraction": "memory_fraction",
    "gpu_options.visible_device_list": "visible",
    "device_count.GPU": "max_gpus",
    "allow_soft_placement": "soft_placement",
    "log_device_placement": "log_placement",
    "intra_op_parallelism_threads": "intra_op_threads",
    "inter_op_parallelism_threads": "inter_op_threads",
}
"""Each field of a ConfigProto that still means something, with its keyword in `configure_gpus`."""

_PROTOS = ("tf.ConfigProto", "tf.GPUOptions", "tf.GraphOptions", "tf.OptimizerOptions")
_OWN_FIELDS = ("gpu_options", "graph_options", "allow_soft_placement", "log_device_placement")
_ADVICE = {
    "global_jit_level": "To compile with XLA, pass jit_compile=True to tf.function.",
    "CPU": "To split the CPU into several devices, call tf.config.set_logical_device_configuration.",
    "auto_mixed_precision": "Use tf.keras.mixed_precision.",
}


@dataclass(frozen=True)
class Choice:
    """A value that depends on an `if`. None is an option left unset."""

    test: ast.expr
    then: Setting | None
    otherwise: Setting | None


Setting = ast.expr | Choice
Fields = dict[str, Setting]
_State = dict[object, Fields]
_SESSION = "the first session of the scope"


@dataclass
class Config:
    """The options of one session."""

    module: Module
    statement: ast.stmt
    fields: Fields


@dataclass
class Reading:
    configs: list[Config] = field(default_factory=list)
    statements: list[ast.stmt] = field(default_factory=list)
    """Those that do nothing but build a config."""
    arguments: list[ast.expr] = field(default_factory=list)
    """Configs that are passed to a session."""
    escapes: list[ast.expr] = field(default_factory=list)
    """Configs that are returned, or passed to the program's own code."""
    notes: list[Note] = field(default_factory=list)


def read_configs(module: Module) -> Reading:
    return _Reader(module).read()


class _Reader:
    def __init__(self, module: Module) -> None:
        self.module, self.bindings, self.symbols = module, bindings(module), references(module)
        self.reading = Reading()
        self._seen: set[ast.AST] = set()
        self._variables: set[object] = set()
        """Those that hold a config, though perhaps something else before."""
        self._first: ast.stmt | None = None
        self._unused: dict[object, ast.stmt] = {}

    def read(self) -> Reading:
        state: _State = {}
        scopes: list[ast.AST] = [self.module.tree] if any(name in _PROTOS for name in self.symbols.values()) else []
        scopes += [node for node in self.bindings.scope_of if scopes and isinstance(node, ast.FunctionDef)]
        for scope in scopes:
            self._first = None
            self._block(scope.body, state)  # type: ignore[attr-defined]
            if (fields := state.pop(_SESSION, None)) and self._first:
                self.reading.configs.append(Config(self.module, self._first, fields))
        for node in [*self.bindings.attributes, *self.bindings.loads]:
            stored = isinstance(node, ast.Attribute) and node.attr in _OWN_FIELDS and self._is_set(node)
            if (stored or self._holder(node) in state) and node not in self._seen:
                advice = "Set all of its options in one place, by plain assignments."
                reason = "a session's config is used in a way that cannot be followed"
                raise Refusal(Site(self.module, node), reason, advice)
        for statement in self._unused.values():
            self._note(statement, "these options never reached a session, so they are dropped")
        return self.reading

    def _is_set(self, node: ast.Attribute) -> bool:
        parent = self.bindings.parents[node]
        return isinstance(parent, ast.Attribute) and isinstance(parent.ctx, ast.Store) and node.attr == "gpu_options"

    def _holder(self, node: ast.AST) -> object:
        """What tells one variable or field from another."""
        if isinstance(node, ast.Name):
            first = next(iter(self.bindings.binders(node)), None)
            if isinstance(node.ctx, ast.Store) or first not in self._variables:
                return first
            statements = map(self.bindings.statement_of, reaching(self.module, node))
            return first if any(statement in self.reading.statements for statement in statements) else None
        return ast.unparse(node) if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) else None

    def _block(self, body: list[ast.stmt], state: _State) -> None:
        for statement in body:
            if isinstance(statement, ast.If):
                self._branches(statement, state)
            elif isinstance(statement, ast.Assign) and self._assignment(statement, state):
                self.reading.statements.append(statement)
                self._seen.update(ast.walk(statement))
            elif not isinstance(statement, ast.FunctionDef | ast.ClassDef):
                for child in ast.iter_child_nodes(statement):
                    if isinstance(child, ast.stmt | ast.ExceptHandler):
                        self._block(child.body if isinstance(child, ast.ExceptHandler) else [child], state)
                    else:
                        self._uses(child, state)

    def _branches(self, statement: ast.If, state: _State) -> None:
        then, otherwise = ({holder: dict(fields) for holder, fields in state.items()} for _ in range(2))
        self._block(statement.body, then)
        self._block(statement.orelse, otherwise)
        for holder in then | otherwise:
            both = holder in then and holder in otherwise
            own = (otherwise | then)[holder]
            state[holder] = _merged(statement.test, own, otherwise[holder]) if both else own

    def _assignment(self, statement: ast.Assign, state: _State) -> bool:
        if len(statement.targets) > 1:
            return False
        target, path = statement.targets[0], []
        holder = self._holder(target)
        if holder and (fields := self._proto(statement.value, state)) is not None:
            state[holder] = fields
            self._unused[holder] = statement
            self._variables.add(holder)
            return True
        while isinstance(target, ast.Attribute | ast.Subscript) and self._holder(target) not in state:
            path.append(target.attr if isinstance(target, ast.Attribute) else ast.unparse(target.slice).strip("'"))
            target = target.value
        if not path or self._holder(target) not in state:
            return False
        state[self._holder(target)].update(self._fields(".".join(reversed(path)), statement.value, state))
        return True

    def _proto(self, node: ast.expr, state: _State) -> Fields | None:
        """The fields of an expression that is a config, or a part of one."""
        if isinstance(node, ast.IfExp):
            then, otherwise = self._proto(node.body, state), self._proto(node.orelse, state)
            return None if then is None and otherwise is None else _merged(node.test, then or {}, otherwise or {})
        if (holder := self._holder(node)) in state:
            self._unused.pop(holder, None)
            return dict(state[holder])
        if not (isinstance(node, ast.Call) and self.symbols.get(node.func) in _PROTOS):
            return None
        fields: Fields = {}
        for word in node.keywords:
            fields |= self._fields(word.arg or "", word.value, state)
        return fields

    def _fields(self, path: str, value: ast.expr, state: _State) -> Fields:
        inner = self._proto(value, state)
        is_group = path in ("", "gpu_options", "device_count")
        if inner is None and is_group:
            if isinstance(choice := self.bindings.only_value(value), ast.IfExp):
                return _merged(choice.test, *(self._fields(path, arm, state) for arm in (choice.body, choice.orelse)))
            entries = _entries(choice)
            if entries is None:
                reason = f"the session's {path or 'options'} cannot be read without running the program"
                raise Refusal(Site(self.module, value), reason, "Write them out where the ConfigProto is made.")
            inner = {k: v for key, item in entries.items() for k, v in self._fields(key, item, state).items()}
        return {path: value} if inner is None else {f"{path}.{key}".lstrip("."): item for key, item in inner.items()}

    def _uses(self, node: ast.AST, state: _State) -> None:
        """Find the sessions and the configs in a part of a statement."""
        if isinstance(node, ast.Call) and self.symbols.get(node.func) in SESSIONS:
            given = [*node.args[2:3], *(word.value for word in node.keywords if word.arg == "config")]
            fields = self._proto(given[0], state) if given else {}
            self.reading.arguments += given if fields is not None else []
        elif isinstance(node, ast.expr) and (fields := self._proto(node, state)) is not None:
            given = [node]
            parent = self.bindings.parents[node]
            if not isinstance(parent, ast.Return | ast.Call | ast.keyword) or not _is_config(fields):
                return
            self.reading.escapes.append(node)
        else:
            for child in ast.iter_child_nodes(node):
                self._uses(child, state)
            return
        if fields is not None:
            self._seen.update(part for config in given for part in ast.walk(config))
            self._first = self._first or self.bindings.statement_of(node)
            self._open_session(fields, state)

    def _open_session(self, fields: Fields, state: _State) -> None:
        for path in fields.keys() - OPTIONS.keys():
            advice = _ADVICE.get(path.rpartition(".")[2], "")
            self._note(leaves(fields[path])[0], f"the session option `{path}` has no counterpart in TF2", advice)
        known = {path: value for path, value in fields.items() if path in OPTIONS}
        if not state.get(_SESSION):
            state[_SESSION] = known
        elif known and self._first:
            self.reading.configs += [Config(self.module, self._first, each) for each in (state[_SESSION], known)]

    def _note(self, node: ast.stmt | ast.expr, text: str, advice: str = "") -> None:
        self.reading.notes.append(Note.at(Site(self.module, node), text, advice))


def _is_config(fields: Fields) -> bool:
    """False for a GPUOptions on its way to a ConfigProto elsewhere."""
    return not any(f"gpu_options.{path}" in OPTIONS for path in fields)


def _merged(test: ast.expr, then: Fields, otherwise: Fields) -> Fields:
    pairs = {path: (then.get(path), otherwise.get(path)) for path in then | otherwise}
    return {path: one if one and one == other else Choice(test, one, other) for path, (one, other) in pairs.items()}


def _entries(node: ast.expr) -> dict[str, ast.expr] | None:
    if isinstance(node, ast.Dict) and all(isinstance(key, ast.Constant) for key in node.keys):
        return {str(getattr(key, "value", "")): value for key, value in zip(node.keys, node.values, strict=True)}
    if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "dict" and not node.args:
        return {word.arg or "": word.value for word in node.keywords}
    return None


def leaves(setting: Setting | None) -> list[ast.expr]:
    if isinstance(setting, Choice):
        return [*leaves(setting.then), *leaves(setting.otherwise), setting.test]
    return [setting] if setting else []
