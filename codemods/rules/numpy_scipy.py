"""Fix what NumPy, SciPy and their neighbours have dropped, where a rename, a template or a stand-in will do."""

from __future__ import annotations

import ast

from codemods.core.extras import needs
from codemods.core.notes import Note
from codemods.core.program import Module, Site
from codemods.emit.arguments import Arguments
from codemods.emit.names import Names
from codemods.resolve.bindings import bindings, root_of
from codemods.resolve.reached import is_allowed_for, is_for_python2
from codemods.resolve.references import imported, spellings
from codemods.symbols.dropped import BUILTINS, CALLS, IMAGES, KEYWORDS, REMOVED, RENAMED


def rewrite_libraries(names: Names) -> list[Note]:
    """Imports change when `names.finish()` is called. Returns a note for each dropped name that stays."""
    editor, module, notes = names.editor, names.editor.module, []
    found, images = bindings(module), list[ast.AST]()
    for alias, path in imported(module).items():
        if not isinstance(alias, ast.alias) or _has_second_choice(module, alias):
            continue
        if new := IMAGES if (path, alias.name) == ("scipy.misc", "*") else _new_path(path):
            images += [alias] * new.startswith(IMAGES)
            _import(alias, new, names)
        elif is_superseded(module, alias):
            names.drop(alias)
    for node, path in spellings(module).items():
        call = found.call_of(node)
        if (path in RENAMED and is_for_python2(Site(module, node))) or (call and _call(path, call, names)):
            continue
        if path == "numpy.NINF" and isinstance(node, ast.Attribute):
            editor.replace(node, "-{}.inf", node.value)
        elif cast := _cast(module, node):
            editor.replace(cast, "{}.asarray({}, {})", names.module("numpy"), *cast.args, getattr(cast.func, "slice"))  # noqa: B009
        elif path in REMOVED:
            notes.append(Note(module.path, node.lineno, f"`{path}` no longer exists", REMOVED[path]))
        elif isinstance(node, ast.Attribute):
            images += [node] * RENAMED.get(path, "").startswith(IMAGES)
            _attribute(node, path, names)
    if any(path.startswith("pandas") for path in imported(module).values()) and "as_matrix" not in found.bound_names:
        for call in found.calls:
            if getattr(call.func, "attr", "") == "as_matrix" and not call.args and not call.keywords:
                editor.rename(call.func, "to_numpy")
    return notes + [needs(Site(module, node), "PIL") for node in images[:1]]


def is_mended(module: Module, node: ast.AST) -> bool:
    """Whether `rewrite_libraries` replaces this use or import of a dropped name."""
    if isinstance(node, ast.alias):
        return is_superseded(module, node)
    assert isinstance(node, ast.expr)
    path, call = spellings(module)[node], bindings(module).call_of(node)
    is_constant = path == "numpy.NINF" and isinstance(node, ast.Attribute)
    return is_constant or bool(_new_path(path) or (call and _template(path, call)) or _cast(module, node))


def _cast(module: Module, node: ast.expr) -> ast.Call | None:
    """`np.cast[dtype](value)`."""
    outer = bindings(module).parents[node]
    is_table = spellings(module)[node] == "numpy.cast" and isinstance(outer, ast.Subscript)
    call = bindings(module).call_of(outer) if is_table else None
    return call if call and len(call.args) == 1 and not call.keywords else None


def is_superseded(module: Module, alias: ast.alias) -> bool:
    """Whether it imports something that is gone, only for uses that are mended."""
    found, path = bindings(module), imported(module)[alias]
    if not (path in REMOVED or path in CALLS or path == "scipy.misc") or _has_second_choice(module, alias):
        return False
    uses = [node for node in spellings(module) if alias in found.binders(root_of(node))]
    return bool(uses) and all(is_mended(module, node) for node in uses)


def _has_second_choice(module: Module, alias: ast.alias) -> bool:
    site = Site(module, alias)
    return is_allowed_for(site) or is_for_python2(site)


def _new_path(path: str) -> str | None:
    if path in BUILTINS:
        return f"builtins.{BUILTINS[path][0]}"
    return next((new + path[len(old) :] for old, new in RENAMED.items() if f"{path}.".startswith(f"{old}.")), None)


def _import(alias: ast.alias, new: str, names: Names) -> None:
    editor = names.editor
    statement = bindings(editor.module).parents[alias]
    if alias.name == "*":
        editor.rename(statement, new)
    elif isinstance(statement, ast.ImportFrom) or alias.asname or "." not in alias.name:
        package, _, member = new.rpartition(".")
        names.respell(alias, *((package, member) if package else (member, "")))
    else:
        editor.items(statement).values[alias] = new


def _attribute(node: ast.Attribute, path: str, names: Names) -> None:
    editor, (owner, _, _) = names.editor, path.rpartition(".")
    builtin, own = BUILTINS.get(path, ("", ""))
    package, _, member = (f"builtins.{builtin}" if builtin else RENAMED.get(path, "")).rpartition(".")
    if package == "builtins" and member not in bindings(editor.module).bound_names:
        editor.replace(node, "{}", member)
    elif own or (member and package == owner):
        editor.rename(node, own or member)
    elif package == IMAGES:
        editor.replace(node, "{}.{}", names.member(*IMAGES.rsplit(".", 1)), member)
    elif package.startswith("numpy."):
        editor.replace(node, "{}.{}", names.module("numpy"), f"{package}.{member}".removeprefix("numpy."))
    elif member:
        editor.replace(node, "{}", f"{names.module(package)}.{member}" if package else names.module(member))
    elif isinstance(node.value, ast.Attribute):
        _attribute(node.value, owner, names)


def _template(path: str, call: ast.Call) -> str:
    if path not in CALLS or Arguments(call).is_open or any(word.arg != "dtype" for word in call.keywords):
        return ""
    return dict(enumerate(CALLS[path][1:], 1)).get(len(call.args) + len(call.keywords), "")


def _call(path: str, call: ast.Call, names: Names) -> bool:
    editor = names.editor
    if template := _template(path, call):
        modules = [names.module(each) for each in CALLS[path][0].split()] or [""]
        editor.replace(call, template, *modules, *call.args, *(word.value for word in call.keywords))
    elif path in KEYWORDS:
        arguments = Arguments(call)
        for item in arguments.items:
            item.keyword = KEYWORDS[path].get(item.keyword or "", item.keyword)
        arguments.apply(editor)
    elif path == "yaml.load" and isinstance(call.func, ast.Attribute) and len(call.args) + len(call.keywords) == 1:
        editor.rename(call.func, "full_load")
    elif path == "numpy.load" and getattr(bindings(editor.module).parents[call], "attr", "") == "item":
        arguments = Arguments(call, ("file", "mmap_mode", "allow_pickle"))
        if not arguments.get("allow_pickle") and not arguments.is_open:  # the default, up to NumPy 1.16.2
            arguments.add("allow_pickle", "True")
            arguments.apply(editor)
    elif path == "numpy.reshape":
        arguments = Arguments(call, ("a", "newshape"))
        shape = arguments.get("newshape")
        if shape and shape.keyword:
            in_order = [item.parameter for item in arguments.items[:2]] == ["a", "newshape"]
            shape.keyword = "shape"
            for item in arguments.items[:2] if in_order else ():
                item.keyword = None  # by position it suits every NumPy
            arguments.apply(editor)
    elif path == "numpy.fromstring" and isinstance(call.func, ast.Attribute):
        if not Arguments(call, ("string", "dtype", "count", "sep")).get("sep"):
            editor.rename(call.func, "frombuffer")
            editor.replace(call, "{}.copy()", call)
    else:
        return False
    return True
