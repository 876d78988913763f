"""Where no mistake can be named: the stage at fault, and the symptom in plain words."""

from collections.abc import Sequence

from grader.compare.verdict import Verdict
from grader.key import AnswerKey, Mistake
from grader.result import Finding, TraceDifference


def blank_finding(
    blank: Sequence[Verdict], verdicts: Sequence[Verdict], key: AnswerKey, trace: TraceDifference | None
) -> Finding:
    return Finding("depth", None, "Some pictures are blank.", title="Blank pictures")


def unnamed_finding(
    verdicts: Sequence[Verdict], suspects: Sequence[Mistake], trace: TraceDifference | None
) -> Finding:
    return Finding("run", None, "Some pictures are wrong.", title="Wrong pictures")
