"""Canvas's `submissions.zip`: flat files named `<name>[_LATE]_<user id>_<attachment id>_<file name>`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from statistics import median

from msgspec import Struct

from grader.entry import Entry, Upload
from grader.lms.canvas_renaming import undo_renaming
from grader.lms.download import Download, Stray, as_id, attempt_that_counts
from grader.lms.names import has_archive_suffix

ANONYMOUS = "anon_"  # starts the id of a student whose Canvas id the download withholds

_ANONYMOUS_FILE = re.compile(
    rf"(?P<late>LATE_)?(?P<id>{ANONYMOUS}[A-Za-z0-9]{{5}})_(?P<attachment>[0-9]+)_(?P<file>.+)"
)
_NOT_A_FILE = re.compile(rf"(.*_)?([0-9]+|{ANONYMOUS}\w+)_(text|link)\.html")
_IDS = re.compile(r"(?:^|(?<=_))(?=(?P<id>[1-9][0-9]*)_(?P<attachment>[1-9][0-9]*)_(?P<file>.+))")
_NAME = re.compile(r"(?P<name>.*?)_?(?P<late>(?<![^_])(LATE|late)_)?", re.DOTALL)


class _File(Struct, frozen=True):
    id: str
    name: str
    late: bool
    attachment: int  # grows with time
    upload: Upload


def _readings(path: Path) -> list[_File]:
    """Each way to split the name. There are several when a group's or a file's own name holds numbers."""
    if found := _ANONYMOUS_FILE.fullmatch(path.name):
        upload = Upload(found["file"], path)
        return [_File(found["id"], found["id"], bool(found["late"]), int(found["attachment"]), upload)]
    readings = []
    for ids in _IDS.finditer(path.name):
        if who := _NAME.fullmatch(path.name[: ids.start()]):
            name, upload = as_id(who["name"]) or ids["id"], Upload(ids["file"], path)
            readings.append(_File(ids["id"], name, bool(who["late"]), int(ids["attachment"]), upload))
    return readings


def _digits(file: _File) -> tuple[int, int]:
    return len(file.id), len(str(file.attachment))


def _likeliest(alternatives: Sequence[Sequence[_File]]) -> list[_File]:
    """The reading of each name whose two ids are about as long as the rest of the class's."""
    plain = [readings[0] for readings in alternatives if len(readings) == 1]
    if not plain:
        return [max(readings, key=lambda file: min(_digits(file))) for readings in alternatives]
    usual = [median(lengths) for lengths in zip(*map(_digits, plain), strict=True)]

    def oddness(file: _File) -> float:
        return sum(abs(length - typical) for length, typical in zip(_digits(file), usual, strict=True))

    return [min(readings, key=oddness) for readings in alternatives]


def _student(files: Sequence[_File], due: datetime | None) -> tuple[Entry, list[Stray]]:
    """Canvas exports one attempt, but a TA may have merged downloads from before and after the deadline."""
    attempts, strays = [], []
    for late in (False, True):
        if attempt := sorted((file for file in files if file.late == late), key=lambda file: file.attachment):
            uploads, notes, superseded = undo_renaming([file.upload for file in attempt])
            attempts.append(Entry(attempt[-1].id, attempt[-1].name, uploads, late, notes=notes))
            strays += [Stray(upload.path, "the student uploaded a later version") for upload in superseded]
    return attempt_that_counts(attempts, due), strays


def recognises(path: Path) -> bool:
    return path.is_file() and bool(_NOT_A_FILE.fullmatch(path.name) or _readings(path))


def _are_dates(files: Sequence[_File]) -> bool:
    """`ada_2026_11_lab.tar` and `bob_2026_11_lab.tar` are two students. Canvas numbers each upload anew."""
    archives = [(file.id, file.attachment) for file in files if has_archive_suffix(file.upload.name)]
    return 0 < 2 * len(set(archives)) <= len(archives)


def read(paths: Sequence[Path], due: datetime | None) -> Download | None:
    strays, alternatives = [], []
    for path in paths:
        if readings := _readings(path):
            alternatives.append(readings)
        else:
            strays.append(Stray(path, "a text entry or a link, not a file: read it yourself"))
    files = _likeliest(alternatives)
    if _are_dates(files):
        return None
    students = defaultdict(list)
    for file in files:
        students[file.id].append(file)
    entries = []
    for own_files in students.values():
        entry, superseded = _student(own_files, due)
        entries.append(entry)
        strays += superseded
    return Download("Canvas", tuple(entries), tuple(strays))
