"""Saves what a student needs to chase a failure, and words where it went."""

from collections.abc import Sequence
from pathlib import Path

from grader.assignment import Assignment
from grader.confine.scratch import remove
from grader.reports import shell
from grader.reports.destination import Destination
from grader.reports.folder import CheckFolder
from grader.reports.wording import counted
from grader.result import CaseResult, Launch, Outcome, Submission

_NEVER_RAN = (Outcome.BUILD_FAILED, Outcome.OUR_FAULT)


def _save_sheets(failures: Sequence[CaseResult], pictures: Path, folder: CheckFolder) -> list[Path]:
    drawn = {case.name: case.pictures for case in failures if case.pictures}
    if not drawn:
        return []
    from concurrent.futures import ThreadPoolExecutor

    from grader.reports.sheet import comparison_sheet

    with ThreadPoolExecutor() as pool:
        sheets = pool.map(lambda name: comparison_sheet(name, drawn[name], pictures), drawn)
        return [folder.write(f"{name}.png", sheet) for name, sheet in zip(drawn, sheets, strict=True)]


def _how_to_reproduce(
    launch: Launch, case: str, inputs: Sequence[Path], destination: Destination
) -> list[str]:
    kept, files = destination.build, [*inputs, destination.folder.reserve(f"{case}.pgm")]
    if shell.runs_in_place(launch, kept, destination.checkin):
        return [f"To reproduce {case}:", f"  {shell.run_command(launch, kept, destination.checkin, files)}"]
    return [
        f"To reproduce {case} with your program as it was built just now (after an edit,",
        "check again, or give your own build the last three arguments):",
        f"  {shell.run_command(launch, kept, shell.kept_folder(launch, kept), files)}",
    ]


def _save_failures(
    failures: Sequence[CaseResult],
    launch: Launch | None,
    assignment: Assignment,
    pictures: Path,
    to: Destination,
) -> list[str]:
    cases = {case.name: case for case in assignment.cases}
    inputs = [
        (
            to.folder.write(f"{failure.name}.scene", cases[failure.name].scene_text.encode()),
            to.folder.write(f"{failure.name}.view", cases[failure.name].view_text.encode()),
        )
        for failure in failures
    ]
    sheets = _save_sheets(failures, pictures, to.folder)
    lines = [f"Saved {counted(len(failures), 'failed case')} in {shell.quoted(to.folder.path)}"]
    lines += [f"Yours, the reference and the difference: {shell.quoted(sheet)}" for sheet in sheets[:1]]
    return lines + (_how_to_reproduce(launch, failures[0].name, inputs[0], to) if launch else [])


def _save_page(submission: Submission, title: str, pictures: Path, destination: Destination) -> Path:
    from grader.reports.html import student_page

    content = student_page(submission, pictures, title).encode()
    if destination.page is None:
        return destination.folder.write("report.html", content)
    destination.page.parent.mkdir(parents=True, exist_ok=True)
    destination.page.write_bytes(content)
    return destination.page


def save(
    submission: Submission, assignment: Assignment, pictures: Path, destination: Destination
) -> list[str]:
    """Returns the lines to print."""
    failures = [case for case in submission.cases if not case.passed and case.outcome not in _NEVER_RAN]
    lines = []
    if destination.wants_page:
        lines.append(
            f"Report: {shell.quoted(_save_page(submission, assignment.title, pictures, destination))}"
        )
    if failures:
        lines += _save_failures(failures, submission.launch, assignment, pictures, destination)
    else:
        remove(destination.build)
    return ["", *lines] if lines else []
