"""What every way of building shares: the sandbox, the clock, the log, and the record of an attempt."""

import shlex
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from grader.confine import Completed, Program, Sandbox, Stop, Toolchain
from grader.limits import Limits
from grader.text import printable

from .languages import Language
from .sources import Sources

_LOG_CHARACTERS = 8000  # of each step


class MachineError(Exception):
    """The machine lacks a tool, or time. It is never the student's fault."""


class Attempt(Struct, frozen=True):
    """A program that might be the renderer, or the reason why it does not build."""

    program: Program | None = None
    label: str = ""  # how a note names it
    message: str = ""
    notes: tuple[str, ...] = ()
    language: Language | None = None
    toolchain: Toolchain | None = None
    is_script: bool = False  # a makefile's own launcher, which may count on the student's machine
    likely: bool = True  # if no program passes its trial, the first likely attempt stands


class Workshop:
    def __init__(self, root: Path, sandbox: Sandbox, limits: Limits) -> None:
        self.root = root.resolve()
        self.sandbox = sandbox
        self.limits = limits
        self.sources = Sources(self.root)
        self.log = ""
        self.seconds_left = limits.build_seconds

    def require(self, names: Sequence[str], install: str) -> Toolchain:
        """The first of these commands that the machine has."""
        for name in names:
            if toolchain := self.sandbox.tool(name):
                return toolchain
        raise MachineError(f"This machine has no `{names[0]}`. Install {install}, and grade again.")

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(prefix="built-", dir=self.sandbox.scratch))

    def run(
        self, argv: Sequence[str], folder: Path | None = None, environment: Mapping[str, str] | None = None
    ) -> Completed:
        seconds = max(self.seconds_left, min(1, self.limits.build_seconds))
        done = self.sandbox.run(
            argv, folder or self.root, self.limits, cpu_seconds=seconds, environment=environment
        )
        self.seconds_left -= seconds if done.timed_out else done.cpu_seconds
        output = self.output(done).strip()
        if len(output) > _LOG_CHARACTERS:
            output = output[:_LOG_CHARACTERS] + "\n[cut]"
        words = [Path(argv[0]).name, *("..." if "\n" in word else self.shorten(word) for word in argv[1:])]
        lines = [f"$ {shlex.join(words)}", output, "" if done.ok else f"[{done.ending}]"]
        self.log += "".join(f"{line}\n" for line in lines if line)
        if done.stop is Stop.STARVED:
            raise MachineError("The machine was too busy to build this check-in. Grade it again.")
        return done

    def output(self, done: Completed) -> str:
        return self.shorten(f"{done.stdout.rstrip()}\n{done.stderr}")

    def shorten(self, text: str) -> str:
        """Printable, and without our scratch folder, which means nothing to the student."""
        return printable(text.replace(f"{self.root}/", "").replace(f"{self.sandbox.scratch}/", ""))
