"""Bind imported names. A local module is executed once, like any other code."""

import ast
import re
from contextlib import suppress

from codemods.analysis.code_objects import Frame
from codemods.analysis.machine import Call, Machine
from codemods.analysis.state import Dead
from codemods.analysis.values import Const, External, Host, Symbol, Value
from codemods.core.program import Module
from codemods.project.computed_names import BY_TEXT, computed_imports
from codemods.symbols import canonical, lookup


def foreign(m: Machine, dotted: str) -> Value:
    name = None if m.assumed.is_migrated else canonical(dotted)
    if (name or dotted).endswith("flags.FLAGS"):
        return m.flags
    return Symbol(name) if name else External(dotted)


def member(m: Machine, owner: External | Symbol, name: str) -> Value:
    if isinstance(owner, External):
        return foreign(m, f"{owner.name}.{name}")
    found, parent = foreign(m, f"tensorflow{owner.name.removeprefix('tf')}.{name}"), lookup(owner.name)
    is_plain = parent and parent.kind == "value" and isinstance(found, Symbol) and not lookup(found.name)
    return Host() if is_plain else found


def execute(m: Machine, node: ast.Import | ast.ImportFrom) -> None:
    for alias in node.names:
        if isinstance(node, ast.Import):
            module, top = _module(m, 0, alias.name), alias.name.partition(".")[0]
            m.store(m.cell_for(alias.asname or top), module if alias.asname else _module(m, 0, top), alias)
        else:
            _import_from(m, node, alias)


def by_text(m: Machine, made: Call) -> Value | None:
    """Each local module that `import_module` or `__import__` may give."""
    module, name = m.frame.module, made.get(0, "name")
    wanted = next((each for each in computed_imports(module.tree) if each.call is made.node), None)
    local = {dotted: other for (level, dotted), other in module.imports.items() if level == BY_TEXT}
    found = [dotted for dotted, other in local.items() if wanted and wanted.may_mean(dotted, other.tree)]
    if isinstance(name, Const) and isinstance(name.value, str) and not name.value.startswith("."):
        found = [name.value] if name.value in local else []
        if not found and wanted and wanted.pattern == re.escape(name.value) and not canonical(name.value):
            return External(name.value)
    is_plain = "import_module" in ast.unparse(made.node) or made.get(3, "fromlist") or "." not in "".join(found)
    return m.join([_module(m, BY_TEXT, dotted) for dotted in found]) if found and is_plain else None


def _import_from(m: Machine, node: ast.ImportFrom, alias: ast.alias) -> None:
    source = _module(m, node.level, node.module or "")
    dotted = f"{node.module}.{alias.name}" if node.module else alias.name
    value: Value
    if alias.name == "*":
        if isinstance(source, Frame):
            m.frame.star_imports += source.star_imports
            for name, cell in list(source.cells.items()):
                if cell.write and not name.startswith("_"):
                    m.store(m.cell_for(name), cell.write.value, alias, (cell.write,))
        else:
            m.frame.star_imports.append(source)
        return
    if isinstance(source, Frame) and (cell := source.bound(alias.name)):  # type: ignore[assignment]
        value = m.load(cell, alias)
    elif (node.level, dotted) in m.frame.module.imports:
        value = _module(m, node.level, dotted)
    else:
        value = Host() if isinstance(source, Frame) else foreign(m, dotted)
    m.store(m.cell_for(alias.asname or alias.name), value, alias)


def _module(m: Machine, level: int, dotted: str) -> Value:
    local, parts = m.frame.module.imports, dotted.split(".")
    if (level, dotted) not in local:
        return foreign(m, dotted)
    parent: Frame | None = None
    for count in range(1, len(parts) + 1):
        if module := local.get((level, ".".join(parts[:count]))):
            frame = _load(m, module)
            if parent and not parent.bound(parts[count - 1]):
                m.store(parent.cell(parts[count - 1]), frame, None)
            parent = frame
    assert parent
    return parent


def _load(m: Machine, module: Module) -> Frame:
    if module not in m.modules:
        frame = m.modules[module] = Frame(module, module.tree, None, m.now)
        mark = len(m.journal)
        with suppress(Dead), m.inside(frame):
            m.block(module.tree.body)
        # An import outlives the branch that made it.
        m.journal[mark:] = [change for change in m.journal[mark:] if change[0].holder.born < frame.born]
    return m.modules[module]
