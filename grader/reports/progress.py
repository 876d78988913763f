"""A progress bar on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Yields `report(label, done, total)`. Off a terminal it prints nothing, and does not import rich."""
    if not sys.stderr.isatty():
        yield lambda label, done, total: None
        return

    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    from grader.reports.terminal.console import make_console, one_line

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    # Callers fork workers, which must inherit neither a refresh thread's locks nor redirected streams.
    with Progress(
        *columns,
        console=make_console(stderr=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as progress:
        task = progress.add_task("", visible=False)

        def report(label: str, done: int, total: int) -> None:
            description = one_line(label, 40)
            progress.update(
                task, description=description, completed=done, total=total, visible=True, refresh=True
            )

        yield report
