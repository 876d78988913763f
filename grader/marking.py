"""From verdicts and the diagnosis to marks, with a reason for each deduction."""

from collections.abc import Mapping, Sequence
from math import floor
from statistics import fmean
from typing import NamedTuple

from grader.assignment import Assignment, Item
from grader.assignment.records import Judge
from grader.checkin import Problem
from grader.compare.likeness import Likeness
from grader.compare.verdict import Verdict
from grader.diagnose import Diagnosis
from grader.key import Mistake
from grader.result import Deduction, ItemMark, Stage
from grader.text import listed

RIGHT = 0.985  # an aspect of a picture that reaches this counts as right
MOST_PARTIAL = 0.9  # of an item, for a picture that is wrong in what the item is about
LEAST_DEDUCTION = 0.03  # of the whole mark, once any case fails: about what the mildest named mistakes cost

CHECKIN_SHARES = {"source": 1.0, "scene": 0.3, "view": 0.2, "readme": 0.3, "xparms": 0.2}
_CHARGED_FIRST: dict[Stage, Judge] = {
    "camera": "outline",
    "output": "outline",
    "light": "grays",
    "depth": "faces",
    "clip": "faces",
}


class Marks(NamedTuple):
    score: float
    items: tuple[ItemMark, ...]
    deductions: tuple[Deduction, ...]


def _ramp(value: float, low: float, high: float = 1) -> float:
    return min(1.0, max(0.0, (value - low) / (high - low)))


def partial_credit(likeness: Likeness, judge: Judge, wire: bool) -> float:
    """What a wrong picture earns toward an item. Another stage's mistake should cost it little."""
    shape = _ramp(max(likeness.outline, likeness.faces), 0.5)
    # Alike tones show that the right faces got the right grays, wherever the camera put them.
    tones = _ramp(likeness.tones, 0.5, 0.95)
    if judge == "outline":
        # Ink in no wrong place shows a right camera, even with lines or faces missing.
        is_right = likeness.extra <= 1 - RIGHT and likeness.missing < 0.5
        return 1 if is_right else MOST_PARTIAL * max(0.7 * shape, 0.4 * tones)
    if judge == "faces":
        is_right = min(likeness.outline, likeness.faces) >= RIGHT
        return (
            1 if is_right else MOST_PARTIAL * max(_ramp(likeness.faces, 0.6) * 0.7, 0.9 * tones, 0.5 * shape)
        )
    grays = max(_ramp(likeness.grays, 0.3) * (shape if wire else 1), tones)
    if judge == "grays":
        is_right = likeness.grays >= RIGHT and likeness.missing < 0.5
        return 1 if is_right else MOST_PARTIAL * max(grays * 0.9, 0.4 * shape)
    return MOST_PARTIAL * (0.8 * max(shape, grays) + 0.2 * min(shape, grays))


class _Sheet:
    """One way to count: plainly, or with the named mistakes granted."""

    def __init__(
        self, verdicts: Sequence[Verdict], diagnosis: Diagnosis, void: frozenset[str], granted: bool
    ) -> None:
        self._void, self._unwritten = void, diagnosis.unwritten
        self._still_wrong: Mapping[str, float] = diagnosis.still_wrong if granted else {}
        # A hidden case is there to show that the program draws from its input. Once one has, another that
        # the mistake happens to leave empty proves nothing against it.
        hidden = [
            each.passed or self._still_wrong.get(each.case.name) == 0 for each in verdicts if each.case.hidden
        ]
        draws = granted and any(hidden or [True])
        self._verdicts = verdicts
        self._unjudged = diagnosis.unjudged if draws else frozenset()
        self._emptied = diagnosis.emptied if draws else frozenset()

    def credit(self, verdict: Verdict, judge: Judge) -> float:
        case = verdict.case
        if case.mode in self._unwritten and not (verdict.passed and judge != "picture"):
            return 0
        if verdict.passed or self._still_wrong.get(case.name) == 0:
            return 1
        nearly = MOST_PARTIAL * _ramp(1 - self._still_wrong.get(case.name, 1), 0.5)
        if verdict.likeness is None or verdict.is_blank or case.name in self._void:
            return nearly
        return max(nearly, partial_credit(verdict.likeness, judge, case.mode == "wire"))

    def counted(self, item: Item) -> list[Verdict]:
        """A mode that is not written loses its own item, and leaves the others to the modes that are."""
        every = [verdict for verdict in self._verdicts if item.name in verdict.case.items]
        written = [
            verdict
            for verdict in every
            if verdict.case.mode not in self._unwritten and verdict.case.name not in self._unjudged
        ]
        # Lines can show a camera, but not which face is cut or hidden.
        telling = (each for each in written if item.judge != "faces" or each.case.mode != "wire")
        return written if any(not verdict.case.hidden for verdict in telling) else every

    def share(self, item: Item) -> float:
        """An item earns no more than its hidden cases do."""
        credits = {verdict.case: self.credit(verdict, item.judge) for verdict in self.counted(item)}
        excepted = self._emptied | self._unjudged
        hidden = [credit for case, credit in credits.items() if case.hidden and case.name not in excepted]
        return min(fmean(credits.values()), fmean(hidden or [1]))

    def reason(self, item: Item) -> str:
        short = [verdict for verdict in self.counted(item) if self.credit(verdict, item.judge) < 1]
        if all(verdict.case.mode in self._unwritten for verdict in short):
            return f"{listed(sorted({verdict.case.mode for verdict in short}))} mode is not drawn"
        outcomes = listed(list(dict.fromkeys(verdict.outcome.value for verdict in short)))
        return f"{outcomes} in {listed([verdict.case.name for verdict in short])}"

    def deductions(self, items: Sequence[Item]) -> list[Deduction]:
        shares = {item: self.share(item) for item in items}
        return [
            Deduction(item.name, _rounded_up(item.points * (1 - share), item.points), self.reason(item))
            for item, share in shares.items()
            if share < 1 and item.points
        ]


def _rounded_up(points: float, most: float) -> float:
    return min(-floor(-points * 10 + 1e-6) / 10, most)


def _total(deductions: Sequence[Deduction], item: Item | None = None) -> float:
    return sum(deduction.points for deduction in deductions if item is None or deduction.item == item.name)


def _charge(cost: float, reason: str, items: Sequence[Item], taken: list[Deduction]) -> None:
    """Takes the cost from the first item, and from the next if that runs out."""
    for item in items:
        points = round(min(cost, item.points - _total(taken, item)), 2)
        if points > 0:
            taken.append(Deduction(item.name, points, reason))
            cost -= points


def _most_concerned(mistake: Mistake, items: Sequence[Item], plain: Sequence[Deduction]) -> list[Item]:
    def concern(item: Item) -> tuple[bool, bool, float]:
        lost = _total(plain, item) / item.points if item.points else 0
        return lost > 0, item.judge == _CHARGED_FIRST.get(mistake.stage, "picture"), lost

    return sorted(items, key=concern, reverse=True)


def _picture_deductions(
    assignment: Assignment, verdicts: Sequence[Verdict], diagnosis: Diagnosis, void: frozenset[str]
) -> list[Deduction]:
    items = [item for item in assignment.rubric if item.judge != "check-in"]
    plain = _Sheet(verdicts, diagnosis, void, granted=False).deductions(items)
    failed = [verdict for verdict in verdicts if not verdict.passed]
    least = round(LEAST_DEDUCTION * assignment.max_score, 2)
    if failed and _total(plain) < least:
        concerned = [item for item in items if any(item.name in verdict.case.items for verdict in failed)]
        reason = f"{failed[0].outcome.value} in {listed([verdict.case.name for verdict in failed])}"
        concerned.sort(key=lambda item: -_total(plain, item))
        plain = []
        _charge(least, reason, concerned, plain)
    if not diagnosis.named:
        return plain

    named = _Sheet(verdicts, diagnosis, void, granted=True).deductions(items)
    for mistake in diagnosis.named:
        cost = assignment.costs.get(mistake.id, round(mistake.cost * assignment.max_score / 100, 1))
        _charge(cost, mistake.title, _most_concerned(mistake, items, plain), named)
    return named if _total(named) <= _total(plain) else plain


def _checkin_deductions(item: Item, problems: Sequence[Problem]) -> list[Deduction]:
    deductions: list[Deduction] = []
    for problem in problems:
        points = round(min(item.points * CHECKIN_SHARES[problem.part], item.points - _total(deductions)), 2)
        if points > 0:
            deductions.append(Deduction(item.name, points, problem.message))
    return deductions


def _marks(assignment: Assignment, deductions: list[Deduction], problems: Sequence[Problem]) -> Marks:
    for item in assignment.rubric:
        if item.judge == "check-in":
            deductions += _checkin_deductions(item, problems)
    order = [item.name for item in assignment.rubric]
    deductions.sort(key=lambda deduction: order.index(deduction.item))
    items = tuple(
        ItemMark(item.name, item.points, round(item.points - _total(deductions, item), 2))
        for item in assignment.rubric
    )
    score = round(sum(item.earned for item in items), 2) if deductions else assignment.max_score
    return Marks(score, items, tuple(deductions))


def mark(
    assignment: Assignment,
    verdicts: Sequence[Verdict],
    diagnosis: Diagnosis,
    problems: Sequence[Problem] = (),
    void: frozenset[str] = frozenset(),
) -> Marks:
    """`void` names the cases whose pictures were not drawn from their input, and so earn no part."""
    return _marks(assignment, _picture_deductions(assignment, verdicts, diagnosis, void), problems)


def mark_unbuilt(assignment: Assignment, reason: str, problems: Sequence[Problem]) -> Marks:
    items = [item for item in assignment.rubric if item.judge != "check-in" and item.points]
    return _marks(assignment, [Deduction(item.name, item.points, reason) for item in items], problems)
