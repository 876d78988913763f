"""Pages that open from disk, with no network."""

from grader.reports.html.classroom import class_page
from grader.reports.html.student import student_page

__all__ = ["class_page", "student_page"]
