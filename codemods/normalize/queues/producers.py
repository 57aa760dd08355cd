"""Producers and readers: each producer becomes a dataset, and each read of one becomes a dataset of records."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from codemods.core.program import Module, Site
from codemods.emit.code import Code, Expression, Keyword, Literal, Statement, code
from codemods.normalize.queues.fixed import require_fixed
from codemods.normalize.queues.work import Work, refuse
from codemods.resolve.bindings import bindings
from codemods.resolve.references import references, spellings
from codemods.resolve.syntax import literal, loaded_names, start, unused
from codemods.resolve.usages import arguments_of, calls_to, method_call, parent, reaching, repeaters
from codemods.symbols.queue_names import MATCH, PRODUCERS, READERS, SLICES

SHUFFLED = "this input is now shuffled by tf.data, so records come in another random order"


@dataclass
class Source:
    """An expression that gave one record at each run."""

    site: Site
    dataset: str
    """The variable that will hold its records."""
    lines: list[Statement]
    """The statements that make that variable."""
    target: ast.expr | None
    """What the record is assigned to, less a key that nothing reads."""
    parts: int = 0
    """The length of a record that is a sequence."""
    is_list: bool = False


def find_sources(work: Work, module: Module) -> Iterator[Source]:
    """Rewrite the file's producers, remove its readers, and give the places that took records from them."""
    glob_patterns(work, module)
    for call in calls_to(module, *PRODUCERS):
        yield from _producer(work, module, call)
    for call in calls_to(module, SLICES, *READERS):
        yield (_slices if references(module)[call.func] == SLICES else _reader)(work, module, call)


def glob_patterns(work: Work, module: Module) -> None:
    """The files that a producer is given are listed at once, with no variable to hold them."""
    for call in calls_to(module, MATCH):
        pattern = arguments_of(module, call)["pattern"]
        if references(module).get(getattr(_consumer(work, Site(module, call)), "func", call)) in PRODUCERS:
            work.replace(Site(module, call), code("sorted({}.gfile.Glob({}))", work.tf(module), pattern))


def _consumer(work: Work, site: Site) -> ast.AST | None:
    target = _target(site)
    uses = work.usages.uses(Site(site.module, target)) if target else [site]
    return parent(uses[0]) if len(uses) == 1 else None


def _target(site: Site) -> ast.expr | None:
    outer = parent(site)
    return outer.targets[0] if isinstance(outer, ast.Assign) and len(outer.targets) == 1 else None


def _only_use(work: Work, site: Site, what: str) -> Site:
    """The one place that takes a queue or reader, through variables and arguments."""
    target = _target(site)
    holder = Site(site.module, target) if isinstance(target, ast.Name) else work.usages.parameter(site)
    if holder is None:
        return site
    uses = work.usages.uses(holder)
    if len(uses) != 1:
        reason = "is never read" if not uses else "is used in several places, which would share its position"
        raise refuse(uses[1] if uses else site, f"this {what} {reason}")
    if uses[0].module is not holder.module or repeaters(holder.module, uses[0].node) - repeaters(
        holder.module, holder.node
    ):
        raise refuse(uses[0], f"this {what} may be read by several ops, which would share its position")
    return _only_use(work, uses[0], what)


def _producer(work: Work, module: Module, call: ast.Call) -> Iterator[Source]:
    site, given = Site(module, call), arguments_of(module, call)
    use = _only_use(work, site, "queue")
    dequeue = method_call(use.module, use.node, "dequeue")
    taker = next((n for n in bindings(use.module).ancestors(use.node)[1:3] if isinstance(n, ast.Call)), None)
    if not dequeue and not (taker and getattr(taker.func, "attr", "") == "read"):
        raise refuse(use, "this queue is used for something other than one `reader.read` or `dequeue`")
    if "limit" in given:
        items: Expression = code("{}.range({})", work.tf(module), given["limit"])
    else:
        items = sliceable(work, module, given.get("string_tensor") or given["input_tensor"])
    target = _target(site)
    if isinstance(target, ast.Name):
        name = target.id
    else:
        name = work.name(site, "filenames" if "string_tensor" in given else "dataset")
    lines = _produced(work, site, name, items, given)
    if dequeue and use == site:
        yield Source(Site(module, dequeue), name, lines, _target(Site(module, dequeue)))
        return
    work.replace(site, None if isinstance(target, ast.Name) else name, lines)
    if dequeue:
        taken = Site(use.module, dequeue)
        yield Source(taken, ast.unparse(use.node), [], _target(taken))


def _slices(work: Work, module: Module, call: ast.Call) -> Source:
    site, given = Site(module, call), arguments_of(module, call)
    tensors = given["tensor_list"]
    if not isinstance(tensors, ast.List | ast.Tuple) or any(isinstance(each, ast.Starred) for each in tensors.elts):
        raise refuse(site, "the tensors to slice are not written out as a list")
    items = [sliceable(work, module, each) for each in tensors.elts]
    name = work.name(site, "dataset")
    lines = _produced(work, site, name, code("({},)" if len(items) == 1 else "({})", items), given)
    return Source(site, name, lines, _target(site), len(items), is_list=True)


def sliceable(work: Work, module: Module, node: ast.expr) -> Expression:
    """tf.data takes a tuple or dict for a structure, where a producer made one tensor of it."""
    binders = reaching(module, node) if isinstance(node, ast.Name) else []
    values = [bindings(module).assigned(binder) for binder in binders] or [node]
    is_array = all(_is_array(module, value) for value in values)
    return node if is_array else code("{}.convert_to_tensor({})", work.tf(module), node)


def _is_array(module: Module, value: ast.expr | None) -> bool:
    maker = spellings(module).get(value.func, ast.unparse(value.func)) if isinstance(value, ast.Call) else ""
    made = maker in ("list", "sorted") or maker.startswith(("tensorflow.", "numpy.", "glob."))
    return made or isinstance(value, ast.List | ast.ListComp)


def _produced(work: Work, site: Site, name: str, items: Expression, given: dict[str, ast.expr]) -> list[Statement]:
    module = site.module
    for option in given.keys() & {"shared_name", "cancel_op", "element_shape"}:
        raise refuse(site, f"the `{option}` of this producer has no counterpart in tf.data")
    require_fixed(work.usages, module, *given.values())
    if name in loaded_names(given[key] for key in given.keys() & {"shuffle", "seed", "num_epochs"}):
        raise refuse(site, f"`{name}` is both the queue and one of its options")
    records = code("{}.data.Dataset.from_tensor_slices({})", work.tf(module), items)
    seed = [Keyword("seed", given["seed"])] if "seed" in given else []
    shuffled = code("{}.shuffle({})", name, [code("{}.cardinality()", name), *seed])

    def repeated(dataset: Expression) -> Code:
        return code("{} = {}.repeat({})", name, dataset, given.get("num_epochs", ""))

    assert isinstance(site.node, ast.Call)
    explicit_none = any(word.arg == "shuffle" for word in site.node.keywords) and "shuffle" not in given
    wanted = literal(given["shuffle"], ...) if "shuffle" in given else not explicit_none
    if not wanted:
        return [repeated(records)]
    work.note(site, SHUFFLED)
    first = code("{} = {}", name, records)
    if wanted is ...:
        return [first, code("if {}:\n    {} = {}\n", given["shuffle"], name, shuffled), repeated(name)]
    return [first, repeated(shuffled)]


def _reader(work: Work, module: Module, call: ast.Call) -> Source:
    made, given, found = Site(module, call), arguments_of(module, call), bindings(module)
    given.pop("name", None)
    for option in given.keys() & {"hop_bytes", "encoding", "options"}:
        raise refuse(made, f"the `{option}` of this reader has no rewrite")
    use = _only_use(work, made, "reader")
    read = method_call(use.module, use.node, "read")
    if not read or use.module is not module or repeaters(module, read) != repeaters(module, call):
        raise refuse(use, "this reader is used for something other than one `read` beside it")
    for used in (node for value in given.values() for node in ast.walk(value) if isinstance(node, ast.Name)):
        if any(start(call) < start(binder) < start(found.statement_of(read)) for binder in found.binders(used)):
            raise refuse(made, f"`{used.id}` changes between this reader and its `read`")
    require_fixed(work.usages, module, *given.values())
    if use != made:
        work.editors[module].remove(found.statement_of(call))
    site = Site(module, read)
    target, outer = _target(site), parent(site)
    if isinstance(outer, ast.Subscript) and literal(outer.slice) == 1:
        site = Site(module, outer)
        target, keyed = _target(site), False
    elif isinstance(target, ast.Tuple) and len(target.elts) == 2 and isinstance(target.elts[0], ast.Name):
        keyed = bool(work.usages.uses(Site(module, target.elts[0])))
        if not keyed:
            work.editors[module].replace(target, "{}", target.elts[1])
            target = target.elts[1]
    elif isinstance(target, ast.Tuple):
        keyed = True
    else:
        raise refuse(site, "the result of this `read` is not unpacked into a key and a value")
    queue = arguments_of(module, read, "queue", "name")["queue"]
    name = work.name(site, "dataset")
    return Source(site, name, _records(work, made, name, queue, given, keyed), target, 2 * keyed)


def _records(
    work: Work, reader: Site, name: str, queue: ast.expr, given: dict[str, ast.expr], keyed: bool
) -> list[Statement]:
    module, tf = reader.module, work.tf(reader.module)
    assert isinstance(reader.node, ast.Call)
    kind = references(module)[reader.node.func].removeprefix("tf.").removesuffix("Reader")
    file = unused("filename", loaded_names(given.values()))
    if kind == "WholeFile":
        read = code("lambda {0}: ({0}, {1}.read_file({0}))" if keyed else "{1}.read_file", file, tf)
        return [code("{} = {}.map({})", name, queue, read)]
    options = [Keyword(key, value) for key, value in given.items() if key != "skip_header_lines"]
    opener = f"{tf}.data.{kind}Dataset"
    opened = code("{}({})", opener, [file, *options])
    if keyed:
        opened = code("{}.enumerate(1)" if kind == "TextLine" else "{}.enumerate()", opened)
    if header := given.get("skip_header_lines"):
        opened = code("{}.skip({})", opened, header)
    if not keyed:
        return [code("{} = {}.flat_map({})", name, queue, code("lambda {}: {}", file, opened) if given else opener)]
    if kind == "TFRecord":
        raise refuse(reader, "this reader's keys are used, and tf.data does not give a TFRecord's offset")
    function = work.name(reader, "read_with_keys")
    return [code(_KEYED, function, file, opened, Literal(":"), tf), code("{} = {}.flat_map({})", name, queue, function)]


_KEYED = """\
def {0}({1}):
    records = {2}
    return records.map(lambda number, record: ({1} + {3} + {4}.as_string(number), record))
"""
