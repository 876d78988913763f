"""The folder that a self-check saves into. It may be the student's own, so we touch only what we wrote."""

import hashlib
import itertools
import os
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

DEFAULT_FOLDER = Path("grader-check")
_RECORD = ".grader-files"  # a line for each file of ours: its digest, a space, and its name
_ANY_CONTENT = "-"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class CheckFolder(Struct, frozen=True):
    path: Path

    def clear(self) -> None:
        """Removes the last check's files. One that was edited since is the student's now, and stays."""
        record = self.path / _RECORD
        if not record.is_file():
            return
        for line in record.read_bytes().splitlines():
            digest, _, name = os.fsdecode(line).partition(" ")
            file = self.path / Path(name).name
            if file.is_file() and digest in (_ANY_CONTENT, _digest(file.read_bytes())):
                file.unlink(missing_ok=True)
        record.unlink(missing_ok=True)
        if self.path == DEFAULT_FOLDER:
            with suppress(OSError):  # it still holds something of the student's
                self.path.rmdir()

    def write(self, name: str, content: bytes) -> Path:
        """Saves under `name`, or a numbered name when that is taken."""
        file = self._claim(name, _digest(content))
        with file.open("xb") as stream:
            stream.write(content)
        return file

    def reserve(self, name: str) -> Path:
        """A free name for the student's program to draw into. The next check removes that picture too."""
        return self._claim(name, _ANY_CONTENT)

    def _claim(self, name: str, digest: str) -> Path:
        wanted = self.path / name
        numbered = (wanted.with_stem(f"{wanted.stem}-{number}") for number in itertools.count(2))
        file = next(each for each in itertools.chain([wanted], numbered) if not os.path.lexists(each))
        self.path.mkdir(parents=True, exist_ok=True)
        with (self.path / _RECORD).open("ab") as record:
            record.write(os.fsencode(f"{digest} {file.name}\n"))
        return file
