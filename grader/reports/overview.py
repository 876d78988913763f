"""What the terminal and the class page say alike about a class."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import mean, median

from msgspec import Struct

from grader.reports.wording import counted, finding_title, hand_mark, has_full_marks, number
from grader.result import Finding, Submission


class FindingGroup(Struct, frozen=True):
    title: str
    example: Finding
    students: tuple[Submission, ...]


def finding_groups(submissions: Sequence[Submission]) -> list[FindingGroup]:
    """The class's findings by title, commonest first."""
    examples: dict[str, Finding] = {}
    students: dict[str, dict[str, Submission]] = defaultdict(dict)
    for submission in submissions:
        for finding in submission.findings:
            title = finding_title(finding)
            examples.setdefault(title, finding)
            students[title][submission.id] = submission
    groups = [FindingGroup(title, examples[title], tuple(students[title].values())) for title in examples]
    return sorted(groups, key=lambda group: (-len(group.students), group.title))


def _reasons_to_look(submission: Submission) -> list[str]:
    reasons = [*submission.review, *submission.flags]
    if submission.score is None and not submission.review:
        reasons.insert(0, " ".join(["No mark.", *(finding.message for finding in submission.findings[:1])]))
    return reasons + [f"Hand mark: {hand_mark(each)}" for each in submission.hand_marks if each.stale]


def is_only_flagged(submission: Submission, reasons: Sequence[str]) -> bool:
    """Then the mark itself is not in doubt."""
    return len(reasons) == len(submission.flags)


def to_look_at(submissions: Sequence[Submission]) -> list[tuple[Submission, list[str]]]:
    """Who needs a TA's eye, and why. Those with no mark come first, and those with only a flag last."""
    found = [(submission, reasons) for submission in submissions if (reasons := _reasons_to_look(submission))]
    return sorted(found, key=lambda pair: (pair[0].score is not None, is_only_flagged(*pair)))


def statistics(submissions: Sequence[Submission]) -> list[str]:
    scores = [submission.score for submission in submissions if submission.score is not None]
    facts = [counted(len(submissions), "check-in")]
    if scores:
        facts += [f"mean {number(round(mean(scores), 1))}", f"median {number(median(scores))}"]
        facts.append(f"{sum(map(has_full_marks, submissions))} with full marks")
    if unmarked := len(submissions) - len(scores):
        facts.append(f"{unmarked} with no mark")
    return facts
