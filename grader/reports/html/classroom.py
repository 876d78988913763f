"""The staff's page for a class. It sits in the output folder, and links to the files beside it."""

from collections.abc import Callable

from grader.reports.html.rendering import render
from grader.result import Results


def class_page(results: Results, file_name: Callable[[str], str]) -> str:
    """`file_name(id)` gives the NAME in `reports/NAME.html`, `pictures/NAME/` and `sources/NAME/`."""
    return render("class.html", results=results, file_name=file_name)
