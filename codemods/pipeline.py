"""Decide what becomes of each program: native, else the fallback, else untouched. Nothing is written here."""

import ast
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from types import ModuleType

from codemods.core.faults import crash_note, debugging
from codemods.core.notes import Note
from codemods.core.outcome import Outcome, Status
from codemods.core.program import Module, Program
from codemods.core.shell import shown
from codemods.core.workers import in_parallel
from codemods.lower.attempts import FALLBACK, KERAS, NATIVE, PLAIN, Ready, attempt, may_be_keras
from codemods.lower.sharing import native_without
from codemods.normalize.older import modernize
from codemods.project.parsing import MAX_DEPTH
from codemods.project.programs import Project, reach
from codemods.resolve.bindings import bindings
from codemods.resolve.reached import reached, trains
from codemods.resolve.references import uses_keras
from codemods.rules.keras3.dated import needs_migration
from codemods.verify.failures import failures

_RECURSION_LIMIT = 20 * MAX_DEPTH
"""The stages recurse over syntax, at several frames a level."""
_WORTH_A_WORKER = 20_000
"""Characters of code."""

Stuck = list[tuple[list[Module], list[Note]]]
"""Scripts that cannot be migrated, with the reasons."""
Progress = Callable[[int, int, Path], None]
"""Told how many scripts are done, how many there are, and which is next."""


def plan(project: Project, progress: Progress = lambda *_: None) -> list[Outcome]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        modernize(project)
        return _Planner(project, progress).run()
    finally:
        sys.setrecursionlimit(limit)


class _Planner:
    def __init__(self, project: Project, progress: Progress) -> None:
        self._project, self._sources, self._progress = project, project.sources, progress
        self._joining: set[Module] = set()
        self._entries = set(project.entries)

    def run(self) -> list[Outcome]:
        decided: dict[tuple[frozenset[Module], ...], list[Outcome]] = {}
        while True:
            programs = self._project.group(self._project.entries, self._joining)
            keys = {each: (frozenset(each.entries), frozenset(self._joining & {*each.modules})) for each in programs}
            new = sorted((each for each in programs if keys[each] not in decided), key=_size, reverse=True)
            is_much = sum(map(_size, new[1:])) > _WORTH_A_WORKER
            results, done = in_parallel(self._guarded, new) if is_much else map(self._guarded, new), 0
            for program in new:
                self._progress(done, sum(len(each.entries) for each in new), program.entries[0].path)
                decided[keys[program]], done = next(results), done + len(program.entries)
            outcomes = [outcome for key in keys.values() for outcome in decided[key]]
            if not (contested := self._contested(outcomes) - self._joining):
                break
            self._joining |= contested
        self._spare_plugins(outcomes)
        self._advise([outcome for outcome in outcomes if outcome.waits_for])
        outcomes += self._plain_python2(outcomes)
        for outcome in outcomes:
            self._require_given(outcome)
        return sorted([*outcomes, *self._unreadable()], key=lambda outcome: outcome.entries)

    def _plain_python2(self, outcomes: list[Outcome]) -> Iterator[Outcome]:
        """Python 2 scripts with no TF1 come along, unless a script that stays behind shares a file with them."""
        taken = {path for outcome in outcomes for path in (*outcome.entries, *outcome.changes)}
        behind = {*reach(self._sources[p].module for o in outcomes if not o.changes for p in o.entries)}
        is_wanted = any(outcome.changes for outcome in outcomes) or not outcomes
        for entry in self._project.entries if is_wanted else ():
            program = Program(reach([entry]), [entry])
            old = [module for module in program.modules if self._sources[module.path].is_python2]
            if not old or entry.path in taken or behind.intersection(old) or any(map(self._obstacle, program.modules)):
                continue
            ready = attempt(PLAIN, program, self._sources)
            if not isinstance(ready, Ready):
                yield Outcome(Status.UNTOUCHED, [entry.path], [], ready)
            elif own := {path: data for path, data in ready.changes.items() if path not in taken}:
                taken.update(own)
                yield self._outcome(PLAIN, program, Ready(own, [n for n in ready.notes if n.path in own], []), {})

    def _contested(self, outcomes: list[Outcome]) -> set[Module]:
        """Helpers with no TensorFlow import that change all the same: their users are one program after all."""
        contested: set[Module] = set()
        sources = ((entry, [self._sources[m.path] for m in reach([entry])]) for entry in self._project.entries)
        concerned = [entry for entry, used in sources if any(each.uses_tensorflow or each.problem for each in used)]
        for outcome in outcomes:
            if helpers := [self._sources[p].module for p in outcome.changes if not self._sources[p].uses_tensorflow]:
                others = [entry for entry in concerned if entry.path not in outcome.entries]
                contested.update({*helpers}.intersection(reach(others)))
        return contested

    def _spare_plugins(self, outcomes: list[Outcome]) -> None:
        """Modules that nothing imports by name wait for an untouched script that imports by a computed one."""
        left = [self._sources[p].module for o in outcomes if o.status is Status.UNTOUCHED for p in o.entries]
        loaders = [entry for entry in left if any(self._sources[m.path].imports_by_text for m in reach([entry]))]
        for outcome in outcomes if loaders else ():
            if outcome.changes and all(self._sources[path].only_defines for path in outcome.entries):
                self._hold_back(outcome, loaders)

    def _guarded(self, program: Program) -> list[Outcome]:
        try:
            given = reach(module for module in program.modules if module.path in self._project.selected)
            if not self._is_tf1(given or program.modules):
                return []
            return self._decide(program)
        except Exception as error:
            if debugging():
                raise
            entries = _paths(program.entries)
            return [Outcome(Status.ERROR, entries, entries, [crash_note(entries[0], error)])]

    def _decide(self, program: Program) -> list[Outcome]:
        """Migrate the program whole if possible, and otherwise the parts that no script in the way depends on."""
        stuck: Stuck = []
        entries = program.entries
        for module in program.modules:
            if (note := self._obstacle(module)) and (users := _users([module], entries)):
                stuck.append((users, [note]))
                entries = [entry for entry in entries if entry not in users]
        migrated: list[Outcome] = []
        pending = self._project.group(entries, self._joining) if stuck else [program]
        while pending:
            part = pending.pop()
            if not self._is_tf1(part.modules):
                continue
            outcome = self._migrate(part)
            if outcome.status is not Status.UNTOUCHED:
                migrated.append(outcome)
                continue
            users = self._blocked(part.entries, outcome.reasons[0])
            stuck.append((users, outcome.reasons))
            pending += self._project.group([entry for entry in part.entries if entry not in users], self._joining)
        return self._settle(migrated, stuck)

    def _blocked(self, entries: list[Module], reason: Note) -> list[Module]:
        """The scripts that may run a line; if none does, those that import its module."""
        module = self._sources[reason.path].module
        users = _users([module], entries)
        nodes = bindings(module).parents if len(users) > 1 else ()
        spot = [node for node in nodes if isinstance(node, ast.expr | ast.alias) and node.lineno == reason.line]
        return [user for user in users if any(node in reached(user).nodes for node in spot)] or users or entries

    def _settle(self, migrated: list[Outcome], stuck: Stuck) -> list[Outcome]:
        """No module changes under a script that stays behind: the script comes along, or its program waits."""
        used = {entry: {*_paths(reach([entry]))} for entries, _ in stuck for entry in entries}
        tied = [each for each in migrated if any(not paths.isdisjoint(each.changes) for paths in used.values())]
        free = [outcome for outcome in migrated if all(outcome is not other for other in tied)]
        if tied and (whole := self._carry(tied, stuck, used)):
            taken = {*whole.entries}
            free = [outcome for outcome in free if taken.isdisjoint(outcome.entries)] + [whole]
            stuck, tied = [([e for e in entries if e.path not in taken], why) for entries, why in stuck], []
        for outcome in tied:
            self._hold_back(outcome, [entry for entry, paths in used.items() if not paths.isdisjoint(outcome.changes)])
        left = (self._left_behind(entries, reasons) for entries, reasons in stuck if entries)
        return [*free, *tied, *filter(None, left)]

    def _carry(self, tied: list[Outcome], stuck: Stuck, used: dict[Module, set[Path]]) -> Outcome | None:
        """Migrate the scripts in the way too, with what fails in them listed, unless more is lost than won."""
        sound = [self._sources[path].module for outcome in tied for path in outcome.entries]
        taken: list[Module] = []
        shared = {path for outcome in tied for path in outcome.changes}
        while more := [entry for entry, paths in used.items() if entry not in taken and not paths.isdisjoint(shared)]:
            taken += more
            shared.update(path for entry in more for path in used[entry] if self._sources[path].uses_tensorflow)
        program = Program(reach([*sound, *taken]), sound)
        others = {*self._project.entries} - {*sound, *taken}
        if any(map(self._obstacle, program.modules)) or self._half_migrated(program) or _worth(sound) < _worth(taken):
            return None
        ready = attempt(FALLBACK, program, self._sources)
        if not isinstance(ready, Ready) or self._changes_under(ready, others):
            return None
        whole = Program(program.modules, sorted([*sound, *taken], key=lambda entry: entry.path))
        outcome = self._outcome(FALLBACK, whole, ready, FALLBACK.left_broken(whole))
        for entry, reasons in ((entry, reasons) for entries, reasons in stuck for entry in entries if entry in taken):
            outcome.failures.setdefault(entry.path, reasons[:1])
        outcome.reasons = [reason for each in tied for reason in each.reasons]
        text = "this script comes along because it shares modules with the rest, and will no longer run on TF1 either"
        note = Note(taken[0].path, 1, text, self._how_to_exclude(tied, taken))
        (outcome.notes if outcome.reasons else outcome.reasons).append(note)
        return outcome

    def _changes_under(self, ready: Ready, scripts: Iterable[Module]) -> bool:
        """Whether it changes TensorFlow code that other scripts use. Plain helpers are joined on the next round."""
        return any(m.path in ready.changes and self._sources[m.path].uses_tensorflow for m in reach(scripts))

    def _hold_back(self, outcome: Outcome, blockers: list[Module]) -> None:
        shared = [path for path in _paths(reach(blockers)) if path in outcome.changes] or outcome.files
        names = _listed(blockers)
        text = f"it would change under {names}, which cannot be migrated and would then run on neither TF1 nor TF2"
        outcome.withdraw(Status.UNTOUCHED, Note(shared[0], 1, text))
        outcome.waits_for = _paths(blockers)

    def _advise(self, held: list[Outcome]) -> None:
        """One command frees them all."""
        waiting = {path for outcome in held for path in outcome.entries}
        blockers = [self._sources[path].module for outcome in held for path in outcome.waits_for if path not in waiting]
        how = self._how_to_exclude(held, blockers) if held else ""
        for outcome in held:
            outcome.reasons = [replace(outcome.reasons[0], advice=f"Deal with the reason given there. {how}")]

    def _how_to_exclude(self, outcomes: list[Outcome], scripts: list[Module]) -> str:
        changed = [path for outcome in outcomes for path in outcome.files]
        matters = {path for path, source in self._sources.items() if source.uses_tensorflow}.union(changed)
        own = [m for m in self._project.only_for(scripts) if m in scripts or matters.intersection(_paths(reach([m])))]
        more = [path for path in changed if path not in self._project.selected]
        without = [module.path for module in own if module.path.is_file()]
        return f"To migrate the rest alone from the originals, run {self._project.command(more, without)}."

    def _outcome(self, stage: ModuleType, program: Program, ready: Ready, broken: Mapping[ast.AST, Note]) -> Outcome:
        failing, idle = failures(program, self._project.unreadable_imports, broken)
        spots = {(note.path, note.line) for notes in failing.values() for note in notes}
        noted = {(note.path, note.line) for note in ready.notes}
        notes = [note for note in ready.notes if (note.path, note.line) not in spots]
        notes += [note for note in idle if (note.path, note.line) not in noted]
        status = Status.FALLBACK if stage is FALLBACK else Status.NATIVE
        outcome = Outcome(status, _paths(program.entries), sorted(ready.changes), [], notes, ready.changes)
        outcome.on_fallback = ready.on_fallback
        outcome.failures = {entry.path: notes for entry, notes in failing.items()}
        sound = {*reach(entry for entry in program.entries if entry not in failing)}
        outcome.failing_files = [module.path for module in program.modules if module not in sound]
        return outcome

    def _migrate(self, program: Program) -> Outcome:
        entries = _paths(program.entries)
        if apart := self._apart(program):
            return apart
        keras = attempt(KERAS, program, self._sources) if may_be_keras(program) else []
        ambiguous = [note for module in program.modules if (note := self._project.ambiguous.get(module))]
        first = ambiguous or keras or attempt(NATIVE, program, self._sources)
        if isinstance(first, Ready):
            return self._outcome(NATIVE, program, first, {})
        half = self._half_migrated(program)
        if not (half or ambiguous or keras) and (mixed := self._mixed(program, first)):
            return mixed
        second = [half] if half else attempt(FALLBACK, program, self._sources)
        if isinstance(second, Ready):
            outcome = self._outcome(FALLBACK, program, second, FALLBACK.left_broken(program))
            return replace(outcome, reasons=self._attributed(program, first))
        spots = {(note.path, note.line) for note in second}
        reasons = second + [note for note in first if (note.path, note.line) not in spots]
        return Outcome(Status.UNTOUCHED, entries, [], reasons)

    def _apart(self, program: Program) -> Outcome | None:
        """Scripts that share only helpers with no TensorFlow go their own ways, if those lead to the same helpers."""
        parts = self._project.group(program.entries)
        is_whole = sum(len(part.entries) for part in parts) == len(program.entries)
        if len(parts) < 2 or not is_whole or uses_keras(program):  # any of its files may tell which Keras it is
            return None
        outcomes = [self._migrate(part) for part in parts]
        changes = {path: data for outcome in outcomes for path, data in outcome.changes.items()}
        native = [part for part, outcome in zip(parts, outcomes, strict=True) if outcome.status is Status.NATIVE]
        for part, outcome in zip(parts, outcomes, strict=True):
            agrees = all(outcome.changes.get(path) == changes.get(path) for path in _paths(part.modules))
            if not native or not agrees or outcome.status is Status.UNTOUCHED:
                return None
        own = {module.path for part in native for module in part.modules}
        staying = [path for each in outcomes for path in each.on_fallback]
        staying += [path for path in _paths(program.modules) if path not in own]
        whole = Outcome(Status.NATIVE, _paths(program.entries), sorted(changes), changes=changes, on_fallback=staying)
        for outcome in outcomes:
            whole.reasons += outcome.reasons
            whole.notes += [note for note in outcome.notes if note not in whole.notes]
            whole.failures |= outcome.failures
            whole.failing_files += outcome.failing_files
        return whole

    def _mixed(self, program: Program, reasons: list[Note]) -> Outcome | None:
        """The scripts that have no blocker come out native, if one of them trains."""
        staying: list[Module] = []
        result: Ready | list[Note] = reasons
        reasons = []
        while not isinstance(result, Ready):
            free = [entry for entry in program.entries if entry not in staying]
            more = {script: None for note in result for script in self._blocked(free, note)}
            if not more or not any(trains(entry) for entry in free if entry not in more):
                return None
            staying, reasons = [*staying, *more], [*reasons, *result]
            result = native_without(program, staying, self._sources)
        own = Program([module for module in program.modules if module.path in result.on_fallback], staying)
        return replace(self._outcome(NATIVE, program, result, FALLBACK.left_broken(own)), reasons=reasons)

    def _attributed(self, program: Program, reasons: list[Note]) -> list[Note]:
        """Say which scripts a blocker belongs to, and how to migrate those that have none."""
        owners = {note: self._blocked(program.entries, note) for note in reasons}
        for index, (note, scripts) in enumerate(owners.items()):
            if len(scripts) < len(program.entries) and _paths(scripts) != [note.path]:
                reasons[index] = replace(note, text=f"{note.text} (only for {_listed(scripts)})")
        blocked = [entry for entry in program.entries if any(entry in scripts for scripts in owners.values())]
        if (free := [entry for entry in program.entries if entry not in blocked]) and _worth(free)[0]:
            text = f"no blocker was found for {_listed(free)}, but modules are shared with {_listed(blocked)}"
            rest = Outcome(Status.NATIVE, _paths(free), _paths(m for m in reach(free) if m.path.is_file()))
            reasons.append(Note(free[0].path, 1, text, self._how_to_exclude([rest], blocked)))
        return reasons

    def _half_migrated(self, program: Program) -> Note | None:
        """The fallback turns graph mode on, which would break code that an earlier run made native."""
        native = next((module for module in program.modules if self._sources[module.path].uses_runtime), None)
        if not native:
            return None
        old = next((entry for entry in program.entries if self._is_tf1(reach([entry]))), program.entries[0])
        text = f"it is TF1, but its program is partly native already ({native.path.name})"
        return Note(old.path, 1, text, "Restore the originals of the program's files, and migrate them together.")

    def _is_tf1(self, modules: list[Module]) -> bool:
        sources = [self._sources[module.path] for module in modules]
        if any(source.problem and source.uses_tensorflow for source in sources):
            return True
        return needs_migration(Program(modules, [module for module in modules if module in self._entries]))

    def _obstacle(self, module: Module) -> Note | None:
        problem = self._sources[module.path].problem
        return Note(module.path, problem.line, problem.reason, problem.advice) if problem else None

    def _left_behind(self, entries: list[Module], reasons: list[Note]) -> Outcome | None:
        sources = [self._sources[module.path] for module in reach(entries)]
        files = [source.module.path for source in sources if source.uses_tensorflow and not source.problem]
        if not files and all(self._sources[entry.path].problem for entry in entries):
            if all(entry.path in self._project.selected for entry in entries):
                return None  # each is reported as a file that cannot be read
        return Outcome(Status.UNTOUCHED, _paths(entries), sorted(files), reasons)

    def _require_given(self, outcome: Outcome) -> None:
        outcome.needs = [path for path in outcome.files if outcome.changes and path not in self._project.selected]
        if outcome.needs:
            names = [shown(path) for path in outcome.needs]
            given = next((path for path in (*outcome.entries, *outcome.files) if path in self._project.selected), None)
            text = f"it must change together with {', '.join(names)}"
            advice = f"Run {self._project.command(outcome.needs)}, or give the project's folder."
            outcome.withdraw(Status.UNTOUCHED, Note(given or outcome.entries[0], 1, text, advice))

    def _unreadable(self) -> Iterator[Outcome]:
        for path, source in self._project.selected.items():
            if problem := source.problem:
                note = Note(path, problem.line, problem.reason, problem.advice)
                yield Outcome(Status.ERROR if problem.damaged else Status.UNTOUCHED, [path], [path], [note])


def _worth(scripts: list[Module]) -> tuple[int, int]:
    """How many of the scripts train, and how many there are."""
    return sum(map(trains, scripts)), len(scripts)


def _users(modules: list[Module], entries: list[Module]) -> list[Module]:
    """The entries that are one of these modules or that import one, however indirectly."""
    importers: dict[Module, list[Module]] = {}
    for each in reach(entries):
        for imported in each.imports.values():
            importers.setdefault(imported, []).append(each)
    found, pending = {*modules}, [*modules]
    while pending:
        new = set(importers.get(pending.pop(), ())) - found
        found |= new
        pending += new
    return [entry for entry in entries if entry in found]


def _paths(modules: Iterable[Module]) -> list[Path]:
    return [module.path for module in modules]


def _listed(scripts: list[Module]) -> str:
    return ", ".join(map(shown, _paths(scripts[:3]))) + f" and {len(scripts) - 3} more" * (len(scripts) > 3)


def _size(program: Program) -> int:
    return sum(len(module.text) for module in program.modules)
