"""Doubts that only the whole class can raise. They are for staff, and never change a mark."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

from msgspec.structs import replace

from grader.result import Submission
from grader.text import listed

# A check-in for which the function gives nothing is like no other.
_LIKENESSES: dict[str, Callable[[Submission], Hashable]] = {
    "The same original object is": lambda each: each.original and each.original.digest,
    "The same source is": lambda each: frozenset(each.source_digests),
}


def _who(submission: Submission) -> str:
    return submission.name if submission.name == submission.id else f"{submission.name} ({submission.id})"


def with_class_flags(submissions: Sequence[Submission]) -> tuple[Submission, ...]:
    flags = defaultdict(list)
    for words, trait in _LIKENESSES.items():
        alike = defaultdict(list)
        for submission in filter(trait, submissions):
            alike[trait(submission)].append(submission)
        for group in alike.values():
            for submission in group if len(group) > 1 else ():
                # A larger group gets one wording, which the screen then shows once.
                others = [_who(other) for other in group if other is not submission or len(group) > 2]
                flags[submission.id].append(
                    f"{words} {'also ' * (len(group) == 2)}handed in by {listed(others)}."
                )
    return tuple(replace(each, flags=(*each.flags, *flags[each.id])) for each in submissions)
