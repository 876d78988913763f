"""One student's page, in one file that can be sent on."""

from pathlib import Path

from grader.reports.html.rendering import render
from grader.result import Submission


def student_page(submission: Submission, pictures: Path | None, title: str) -> str:
    """`pictures` is the folder that the submission's picture names are relative to."""
    return render("student.html", submission=submission, title=title)
