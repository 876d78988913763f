"""Findings for cases that gave no usable picture. What those cases share often points to the cause."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from grader.assignment import Case
from grader.compare.verdict import Verdict
from grader.result import Finding, Outcome, Stage
from grader.text import listed, printable

_LAST_LINES, _LONGEST_QUOTE = 4, 500


class _Kind(NamedTuple):
    stage: Stage
    title: str
    hint: str


_KINDS = {
    Outcome.CRASH: _Kind(
        "run", "Crash", "Run that case under a debugger, or build with -g -fsanitize=address."
    ),
    Outcome.TIMEOUT: _Kind(
        "run", "Out of time", "Look for a loop whose end is never reached, or a wait for input."
    ),
    Outcome.NO_PICTURE: _Kind(
        "output", "No picture", "The program is run as PROGRAM SCENE VIEW IMAGE, and must write IMAGE."
    ),
    Outcome.UNREADABLE: _Kind(
        "output", "Unreadable picture", "A PGM file is a header and then width x height grays."
    ),
    Outcome.WRONG_SIZE: _Kind(
        "output", "Picture of the wrong size", "The view's `size` line gives the width, then the height."
    ),
}


class _Trait(NamedTuple):
    """It accounts for failures when each failed case has more of it than any case that ran."""

    amount: Callable[[Case], float]
    stage: Stage
    hint: str


_TRAITS = [
    _Trait(lambda case: not case.view.lights, "parse", "Only a view with no lights fails."),
    _Trait(
        lambda case: case.width != case.height,
        "output",
        "Only pictures that are not square fail: check where you use the width and where the height.",
    ),
    _Trait(
        lambda case: case.width > case.height,
        "output",
        "Only pictures wider than they are high fail: check where you use the width and where the height.",
    ),
    _Trait(
        lambda case: case.width < case.height,
        "output",
        "Only pictures higher than they are wide fail: check where you use the width and where the height.",
    ),
    _Trait(
        lambda case: len(case.scene.points),
        "parse",
        "Only the scenes with the most vertices fail: look for an array of fixed size.",
    ),
    _Trait(
        lambda case: len(case.scene.KD),
        "parse",
        "Only the scenes with the most faces fail: look for an array of fixed size.",
    ),
    _Trait(
        lambda case: case.scene.sizes.max(),
        "parse",
        "Only scenes with many-sided faces fail: a face can have 10 vertices.",
    ),
    _Trait(
        lambda case: len(case.view.lights),
        "parse",
        "Only the views with the most lights fail: there can be any number.",
    ),
    _Trait(
        lambda case: case.width * case.height,
        "output",
        "Only the largest pictures fail: look for a buffer of fixed size, or one on the stack.",
    ),
]


def _pattern(failed: Sequence[Case], ran: Sequence[Case]) -> tuple[Stage, str] | None:
    # A mode whose cases all ran may not have the faulty code at all.
    ran = [case for case in ran if case.mode in {each.mode for each in failed}]
    if not ran:
        return None
    if all(case.isolates == "clip" for case in failed):
        return "clip", "Only cases that reach outside the view volume fail: test a pixel before you store it."
    for amount, stage, hint in _TRAITS:
        if min(map(amount, failed)) > max(map(amount, ran)):
            return stage, hint
    return None


def run_findings(verdicts: Sequence[Verdict], errors: Mapping[str, str]) -> Iterator[tuple[int, Finding]]:
    """Each finding, with how many cases it concerns. `errors` has the public runs' standard error."""
    ran = [verdict.case for verdict in verdicts if verdict.fit]
    for outcome, kind in _KINDS.items():
        failed = [verdict for verdict in verdicts if verdict.outcome is outcome]
        if not failed:
            continue
        cases = [verdict.case for verdict in failed]
        first = min(failed, key=lambda verdict: (verdict.case.hidden, verdict.detail.startswith("not run")))
        where = "Every case" if len(failed) == len(verdicts) else listed([case.name for case in cases])
        message = f"{where}: {first.detail}."
        if said := "\n".join(errors.get(first.case.name, "").strip().splitlines()[-_LAST_LINES:]):
            message += f" On {first.case.name} the program said:\n{printable(said[-_LONGEST_QUOTE:])}"
        stage, hint = (outcome is not Outcome.TIMEOUT and _pattern(cases, ran)) or (kind.stage, kind.hint)
        yield len(failed), Finding(stage, None, message, hint, title=kind.title)
