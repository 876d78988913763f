"""The CSV that Canvas's gradebook imports. Its columns are positional, and rows are matched by `ID`."""

from grader.exports.gradebook import Export, Gradebook
from grader.lms.canvas import ANONYMOUS
from grader.reports import wording
from grader.spreadsheet import csv_bytes


def gradebook_import(book: Gradebook) -> Export | None:
    if book.download.site != "Canvas" or not book.marked:
        return None
    named = [submission for submission in book.marked if not submission.id.startswith(ANONYMOUS)]
    rows = [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", book.results.title],
        ["    Points Possible", "", "", "", "", wording.number(book.marked[0].max_score)],
        *([each.name, each.id, "", "", "", wording.mark(each.score)] for each in named),
    ]
    warnings = []
    if anonymous := len(book.marked) - len(named):
        warnings.append(
            f"it leaves out {wording.counted(anonymous, 'anonymous check-in')}, since the import needs "
            "Canvas's user ids. Enter those marks from grades.csv."
        )
    return Export(lambda file: file.write(csv_bytes(rows)), tuple(warnings))
