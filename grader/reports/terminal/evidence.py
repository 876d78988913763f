"""The first wrong step of a trace, and one telling pixel."""

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from grader.reports.terminal.console import bullets, heading, one_line, paragraph
from grader.reports.wording import pixel_sentence, rows
from grader.result import Evidence, PixelWitness, TraceDifference

_LONGEST_VALUE = 16
_INDENT = 2
_GAP = 4


def _side(title: str, cells: list[list[tuple[str, bool]]], colour: str) -> Text:
    """Values in aligned columns. Brackets mark the wrong ones, so that it reads without colour."""
    shown = [[(one_line(value, _LONGEST_VALUE), wrong) for value, wrong in row] for row in cells]
    widths = [max(len(value) for value, _ in column) for column in zip(*shown, strict=True)]
    side = Text.assemble((f" {title}", "bold"))
    for row in shown:
        side.append("\n")
        for (value, wrong), width in zip(row, widths, strict=True):
            side.append(" " * (width - len(value)))
            side.append(f"[{value}]" if wrong else f" {value} ", f"bold {colour}" if wrong else "")
    return side


def show_trace_difference(console: Console, difference: TraceDifference) -> None:
    """Yours beside expected, or above it where the terminal is too narrow for both."""
    kind = f": {difference.kind}" if difference.kind else ""
    where = f" ({difference.case})" if difference.case else ""
    heading(console, f"The first wrong step in your trace{where} is {difference.quantity}{kind}")
    sides = [
        _side("yours", rows(difference, difference.yours), "red"),
        _side("expected", rows(difference, difference.expected), "green"),
    ]
    layout = Table.grid(padding=(0, _GAP))
    if sum(console.measure(side).maximum for side in sides) + _INDENT + _GAP <= console.width:
        layout.add_row(*sides)
    else:
        layout.add_column(overflow="fold")
        for side in sides:
            layout.add_row(side)
    console.print(Padding.indent(layout, _INDENT))
    paragraph(console, f"Values in [brackets] differ. {difference.follows}")


def _show_pixel(console: Console, pixel: PixelWitness) -> None:
    heading(console, f"One wrong pixel ({pixel.case})")
    paragraph(console, pixel_sentence(pixel))
    for line in pixel.history:
        paragraph(console, line, lead="    ")


def show_evidence(console: Console, evidence: Evidence) -> None:
    if evidence.difference:
        show_trace_difference(console, evidence.difference)
    bullets(console, "Your trace", evidence.trace_notes)
    if evidence.pixel:
        _show_pixel(console, evidence.pixel)
