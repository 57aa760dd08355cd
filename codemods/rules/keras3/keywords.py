"""Arguments of layers, optimizers and callbacks that Keras 3 renamed, dropped or ignores."""

import ast
import re

from codemods.core.notes import Note, Refusal
from codemods.core.program import Module, Program, Site
from codemods.emit.arguments import Arguments
from codemods.emit.code import code
from codemods.emit.names import Names
from codemods.resolve.bindings import bindings
from codemods.resolve.references import references, spellings
from codemods.resolve.syntax import is_none, literal
from codemods.symbols import lookup
from codemods.symbols.keras_names import KEYWORDS, TRAIN_OPTIMIZERS

_SETS_RATE = ("tf.keras.callbacks.ReduceLROnPlateau", "tf.keras.callbacks.LearningRateScheduler")
_NO_COUNTERPART = {
    "batch_input_shape": "Begin the model with keras.Input(batch_shape=...).",
    "dim_ordering": "Pass data_format='channels_first' or 'channels_last'.",
    "schedule_decay": "Drop it if it is the default, 0.004.",
    "period": "Pass save_freq, which counts batches.",
    "weights": "Call set_weights on the layer once it is built.",
    "nb_row": "Pass kernel_size.",
}


def rewrite_arguments(program: Program, names: Names, *, certain: bool) -> None:
    module = names.editor.module
    for node, name in references(module).items():
        if not name.startswith("tf.keras.") or not (call := bindings(module).call_of(node)):
            continue
        path = name.removeprefix("tf.keras.")
        is_optimizer = bool(re.fullmatch(r"optimizers\.[A-Z]\w+", path))
        arguments = Arguments(call, ("learning_rate",) if is_optimizer else ())
        for pattern, words in KEYWORDS.items():
            if re.fullmatch(pattern, path, re.VERBOSE):
                change_keywords(arguments, words.split())
        if is_optimizer:
            _optimizer(program, names, arguments, path)
        elif (
            certain and re.fullmatch(r"layers\.Conv(olution)?2D", path) and spellings(module)[node].startswith("keras")
        ):
            _kernel_size(arguments)
        elif certain and path == "layers.LeakyReLU":
            change_keywords(arguments, ["alpha>negative_slope"])
        elif path in ("Input", "layers.Input") and (shape := arguments.get("shape")):
            shape.new_value = code("({},)", shape.value) if isinstance(literal(shape.value), int) else None
        elif path == "layers.Dense":
            _plain_units(module, arguments)
        _refuse_the_rest(names, arguments, path)
        arguments.apply(names.editor)


def change_keywords(arguments: Arguments, words: list[str]) -> None:
    renames = dict(word.split(">") for word in words if ">" in word)
    for item in arguments.items:
        item.dropped |= f"-{item.keyword}" in words
        if item.keyword in renames:
            item.keyword = item.parameter = renames[item.keyword]


def _refuse_the_rest(names: Names, arguments: Arguments, path: str) -> None:
    for item in arguments.items:
        if item.keyword not in _NO_COUNTERPART or not path.startswith(("layers.", "callbacks.", "optimizers.")):
            continue
        if path == "layers.InputLayer" or (path, item.keyword) == ("layers.Embedding", "weights"):
            continue
        if path == "callbacks.ModelCheckpoint" and names.editor.is_replaced(arguments.call.func):
            continue
        item.dropped = (item.keyword, literal(item.value)) in (("period", 1), ("schedule_decay", 0.004))
        if not item.dropped:
            reason = f"Keras 3's `{path}` takes no `{item.keyword}`"
            raise Refusal(Site(names.editor.module, item.value), reason, _NO_COUNTERPART[item.keyword])


def _optimizer(program: Program, names: Names, arguments: Arguments, path: str) -> None:
    """Keras 3 ignores `decay`, which divided the rate by 1 + decay * step, and takes no None for epsilon."""
    if (epsilon := arguments.get("epsilon")) and is_none(epsilon.value):
        epsilon.dropped = epsilon.node not in names.editor.items(arguments.call).values
    if not (decay := arguments.get("decay")):
        return
    decay.dropped = True
    if literal(decay.value) == 0:
        return
    rate = arguments.get("learning_rate")
    if not rate or any(map(_touches_rate, program.modules)):
        reason = f"Keras 3's `{path}` ignores `decay`, and a schedule cannot stand in for it here"
        advice = "A schedule needs an explicit rate that no callback reads or sets: use one of the two ways alone."
        raise Refusal(Site(names.editor.module, decay.value), reason, advice)
    schedule = "{}.keras.optimizers.schedules.InverseTimeDecay({}, 1, {})"
    rate.new_value = code(schedule, names.tf, rate.value, decay.value)


def _touches_rate(module: Module) -> bool:
    """Whether it has a callback that sets the rate, or reads the rate of what may be an optimizer."""
    found = bindings(module)
    for node in found.attributes:
        source = found.only_value(node.value)
        is_made = references(module).get(getattr(source, "func", source), "").startswith("tf.keras.optimizers")
        if node.attr in ("lr", "learning_rate") and (is_made or getattr(source, "attr", "") == "optimizer"):
            return True
    return any(name in _SETS_RATE for name in references(module).values())


def _plain_units(module: Module, arguments: Arguments) -> None:
    """Keras 3 takes no integer of NumPy's."""
    for item in (item for item in arguments.items if item.keyword == "units" or item.node in arguments.call.args[:1]):
        if spellings(module).get(getattr(bindings(module).only_value(item.value), "func", item.value)) == "numpy.prod":
            item.new_value = code("int({})", item.value)


def _kernel_size(arguments: Arguments) -> None:
    """Keras 2 read Conv2D(32, 3, 3) in Keras 1's way, as a 3 by 3 kernel. Keras 3 reads a stride of 3."""
    plain = [item for item in arguments.items if not item.keyword and not item.starred]
    later = {word.arg for word in arguments.call.keywords} & {"padding", "strides", "data_format"}
    if len(plain) == 3 and not later and not any(isinstance(item.value, ast.Tuple | ast.List) for item in plain[1:]):
        plain[1].new_value, plain[2].dropped = code("({}, {})", plain[1].value, plain[2].value), True


def rewrite_train_optimizers(names: Names, notes: list[Note]) -> set[ast.AST]:
    """Make Keras optimizers of those of tf.train that go to `compile`. Returns their references."""
    module = names.editor.module
    found = bindings(module)
    done: set[ast.AST] = set()
    compiles = (call for call in found.calls if getattr(call.func, "attr", "") == "compile")
    given = (Arguments(call, ("optimizer",)).value("optimizer") for call in compiles)
    for call in {found.only_value(value) for value in given if value}:
        name = references(module).get(call.func, "") if isinstance(call, ast.Call) else ""
        if not isinstance(call, ast.Call) or name not in TRAIN_OPTIMIZERS or not (symbol := lookup(name)):
            continue
        new, *words = TRAIN_OPTIMIZERS[name].split()
        arguments = Arguments(call, symbol.params)
        for item in arguments.items[1:]:
            item.keyword = item.parameter
        change_keywords(arguments, [*words, "-use_locking", "-name"])
        for keyword, _, value in (word.partition("=") for word in words if "=" in word):
            if not arguments.get(keyword):
                arguments.add(keyword, value)
        arguments.apply(names.editor)
        names.editor.replace(call.func, "{}.keras.optimizers.{}", names.tf, new)
        done.add(call.func)
        if new == "RMSprop":
            text = "Keras' RMSprop starts its mean square at zero, not at one, so its first steps are larger"
            notes.append(Note(module.path, call.lineno, text))
    return done
