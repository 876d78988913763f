"""Turns a student's uploads, however they were packed, into one folder of plain files."""

import hashlib
import io
import os
import re
import time
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import IO

from msgspec import Struct

from grader.entry import Entry, Upload
from grader.text import listed

from .archives import (
    CHECKIN_CAPS,
    MAX_NESTING,
    CheckinError,
    Copier,
    Store,
    safe_name,
    starts_archive,
    write_member,
)
from .files import is_backup, is_source, names_the_modes

# Each file's content, and None for a folder: a makefile may count on an empty `obj`.
Tree = dict[PurePosixPath, bytes | None]

_ARCHIVE_NAME = re.compile(r"\.(tar|tgz|tbz2?|txz|gz|bz2|xz|zip)$", re.IGNORECASE)
_ZIP_BY_ANOTHER_NAME = re.compile(r"\.(jar|docx|xlsx|pptx|od[tsp]|pages|npz|whl|blend|3mf)$", re.IGNORECASE)
_MOST_NOTES = 12


class Unpacked(Struct, frozen=True):
    root: Path
    notes: tuple[str, ...]  # what was forgiven or left out


def unpack(entry: Entry, into: Path) -> Unpacked:
    """Writes the check-in to a new or empty folder. Raises CheckinError where the check-in is at fault."""
    tree, notes = _gather(entry)
    into.mkdir(parents=True, exist_ok=True)
    # One date for all, in the past: `make` then sees neither the future nor the order of unpacking.
    date = time.time() - 10
    for name, content in tree.items():
        write_member(into, name, None if content is None else io.BytesIO(content))
        if content is not None:
            (into / name).chmod(0o755 if content.startswith(b"#!") else 0o644)
            os.utime(into / name, (date, date))
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"{len(notes) - _MOST_NOTES} more notes on unpacking are not shown."]
    return Unpacked(into, tuple(notes))


def checkin_hash(entry: Entry) -> str:
    """A digest of the unpacked files' names and content. Dates, owners and the packing do not count."""
    try:
        tree, _ = _gather(entry)
    except (CheckinError, OSError) as error:
        # What cannot be unpacked is graded on that message alone.
        tree = {PurePosixPath(): os.fsencode(str(error))}
    digest = hashlib.sha256()
    for name in sorted(tree):
        if (content := tree[name]) is not None:
            digest.update(b"%s\0%d\0" % (str(name).encode(), len(content)))
            digest.update(content)
    return digest.hexdigest()


def _gather(entry: Entry) -> tuple[Tree, list[str]]:
    copier = Copier(CHECKIN_CAPS)
    tree: Tree = {}
    for upload in entry.uploads:
        tree |= _read_upload(upload, copier)
    tree = _opened(tree, copier, MAX_NESTING)
    if not any(tree.values()):
        raise CheckinError(" ".join(["The check-in is empty.", *copier.notes[:3]]))
    return tree, copier.notes


def _read_upload(upload: Upload, copier: Copier) -> Tree:
    if upload.path.is_dir():
        tree = _collect(lambda store: copier.folder(upload.path, store), copier)
        return {safe_name(upload.name) / name: content for name, content in tree.items()}
    name = safe_name(upload.name or upload.path.name)
    if upload.path.exists() and not upload.path.is_file():
        raise CheckinError(f"{name} is neither a regular file nor a folder.")
    return _collect(lambda store: copier.file(upload.path, name, store), copier)


def _collect(copy: Callable[[Store], None], copier: Copier) -> Tree:
    """All that `copy` stores. A link to one of those very files becomes a copy of it."""
    tree: Tree = {}

    def store(name: PurePosixPath, content: IO[bytes] | None) -> None:
        tree[name] = None if content is None else content.read()

    copier.links.clear()
    copy(store)
    for name, target in copier.links.items():
        if (content := tree.get(PurePosixPath(target))) is not None:
            copier.charge(name, len(content))
            tree[name] = content
        else:
            copier.notes.append(f"Left out {name}, a link that leads to no file in the check-in.")
    return tree


def _opened(tree: Tree, copier: Copier, layers: int) -> Tree:
    """The tree without wrapper folders, and with each archive replaced by what it holds."""
    tree = _unwrapped(tree, copier.notes)
    archives = {
        name: content for name, content in tree.items() if content is not None and _packed(name, content)
    }
    tree = {name: content for name, content in tree.items() if name not in archives}
    errors = []
    for name in sorted(archives, key=_recency, reverse=True):
        try:
            inner = _read_archive(name, archives[name], copier, layers)
        except CheckinError as error:
            errors.append(error)
        else:
            _merge(tree, inner, name, copier.notes)
    if errors and not _sources(tree):
        raise errors[0]
    copier.notes += [f"Left out an archive: {error}" for error in errors]
    return _unwrapped(tree, copier.notes)


def _packed(name: PurePosixPath, content: bytes) -> bool:
    if _ZIP_BY_ANOTHER_NAME.search(name.name):
        return False
    return starts_archive(content) or _ARCHIVE_NAME.search(name.name) is not None


def _recency(name: PurePosixPath) -> tuple[bool, int, str]:
    """Ranks lab4-10.tar over lab4-2.tar over lab4.tar over lab4-old.tar. Dates do not survive an upload."""
    stem = re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.name.lower().partition(".")[0])
    return not is_backup(name), -len(name.parts), stem


def _read_archive(name: PurePosixPath, content: bytes, copier: Copier, layers: int) -> Tree:
    if not layers:
        raise CheckinError(f"{name} lies inside {MAX_NESTING} other archives, which is past the limit.")
    if not starts_archive(content):
        found = f"starts with {repr(content[:16])[1:]}" if content.strip(b"\0") else "is empty"
        raise CheckinError(f"{name} is no tar, gzip, bzip2, xz or zip archive: it {found}. Pack it again.")
    if layers < MAX_NESTING:
        copier.notes.append(f"Opened {name}, an archive inside an archive.")
    inner = _collect(lambda store: copier.archive(io.BytesIO(content), name.name, store), copier)
    return _opened(inner, copier, layers - 1)


def _sources(tree: Tree) -> dict[str, bytes]:
    return {name.name: content for name, content in tree.items() if content is not None and is_source(name)}


def _merge(tree: Tree, inner: Tree, archive: PurePosixPath, notes: list[str]) -> None:
    """Puts an archive's files where the archive was, unless it is a second copy of the program."""
    loose, packed = _sources(tree), _sources(inner)
    a_few_corrections = loose.keys() <= packed.keys() and 2 * len(loose) < len(packed)
    if packed and not a_few_corrections and (loose.keys() & packed.keys() or names_the_modes(loose.values())):
        notes.append(
            f"Left out {archive}, another copy of the program; {listed(sorted(loose))} counted instead."
        )
        return
    for inner_name, content in inner.items():
        name = archive.parent / inner_name
        if tree.setdefault(name, content) != content:
            notes.append(f"{name} was used instead of the different one in {archive}.")


def _unwrapped(tree: Tree, notes: list[str]) -> Tree:
    files = [name for name, content in tree.items() if content is not None]
    wrapper = PurePosixPath(os.path.commonpath([name.parent for name in files]) if files else "")
    # A Python package imports itself by its folder's name.
    if wrapper / "__init__.py" in tree or wrapper / "__main__.py" in tree:
        wrapper = wrapper.parent
    if not wrapper.parts:
        return tree
    notes.append(f"Used the files inside the folder {wrapper}.")
    return {name.relative_to(wrapper): content for name, content in tree.items() if wrapper in name.parents}
