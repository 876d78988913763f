"""What a program's own trace and pictures add to its findings."""

from collections.abc import Callable, Mapping, Sequence

from grader.assignment import Case
from grader.compare.verdict import Verdict
from grader.exam import Exam
from grader.key import Forms
from grader.result import Evidence
from grader.running import CaseRun

TracedRun = Callable[[Sequence[Case]], Mapping[str, CaseRun]]


def gather_evidence(exam: Exam, verdicts: Sequence[Verdict], run: TracedRun, baseline: Forms) -> Evidence:
    return Evidence()
