"""An assignment made ready to set: its cases, hidden ones included, and its answer key."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from hashlib import sha256
from importlib.util import find_spec
from itertools import combinations, count, product

from grader.assignment import Assignment, Case
from grader.assignment.schema import require_known, slip
from grader.code_digest import code_digest
from grader.formats import MODES
from grader.key import AnswerKey, Band, Forms, Reference


@dataclass(frozen=True)
class Exam:
    assignment: Assignment
    cases: tuple[Case, ...]
    key: AnswerKey
    seed: str | None = field(default=None, repr=False)  # None without the hidden cases

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever a stored mark could."""
        parts = (self.assignment.fingerprint, self.seed, code_digest("grader", "reference_renderer"))
        return sha256(repr(parts).encode()).hexdigest()[:16]

    @cached_property
    def baselines(self) -> tuple[Forms, ...]:
        """The whole keys that earn full marks: the lab's own, then each set of allowed mistakes."""
        allowed = [self.key.mistakes[name].forms for name in self.assignment.allowed]
        subsets = (subset for size in range(len(allowed) + 1) for subset in combinations(allowed, size))
        return tuple(forms for subset in subsets for forms in product(*subset))

    def warm(self, jobs: int, progress: Callable[[int, int], None] | None = None) -> None:
        """Draws what the cache lacks of the right answers."""
        missing = [case for case in self.cases if not self.key.is_ready(case)]
        if not missing:
            return
        from grader.workers import run_in_workers

        done = count(1)

        def report(*_: object) -> None:
            if progress:
                progress(next(done), len(missing))

        missing.sort(key=lambda case: (-case.width * case.height, -MODES.index(case.mode)))
        # What a dead worker leaves undrawn is drawn when it is needed.
        run_in_workers(partial(_draw, self.key), missing, jobs, finished=report, died=report)


def _draw(key: AnswerKey, case: Case) -> None:
    key.fetch(Band, case, ())
    key.fetch(Reference, case, ())


def open_exam(assignment: Assignment, hidden: bool) -> Exam:
    if find_spec("reference_renderer") is None:
        from grader.key.stored import open_stored_key

        return Exam(assignment, assignment.cases, open_stored_key(assignment))

    from grader.key.live import LiveKey

    _check_mistakes(assignment)
    key = LiveKey(assignment.required)
    if not hidden:
        return Exam(assignment, assignment.cases, key)

    from grader.assignment.hidden import draw_case, user_seed

    seed = assignment.seed or user_seed()
    drawn = (draw_case(case, seed, key.is_telling) for case in assignment.hidden)
    return Exam(assignment, (*assignment.cases, *drawn), key, seed)


def _check_mistakes(assignment: Assignment) -> None:
    if not (assignment.allowed or assignment.required or assignment.costs):
        return
    from grader.catalogue import CATALOGUE, Course

    path = assignment.path
    rules = [name for name, entry in CATALOGUE.items() if entry.rule]
    require_known(path, "mistakes.require", assignment.required, rules, "a variant that a course can require")
    mistakes = Course(assignment.required).mistakes
    require_known(path, "mistakes.costs", assignment.costs, mistakes, "a mistake's id")
    require_known(path, "mistakes.allow", assignment.allowed, mistakes, "a mistake's id")
    for name in assignment.allowed:
        if not mistakes[name].forms:
            raise slip(path, "mistakes.allow", f"`{name}` has no key of its own; give it a cost of 0 instead")
