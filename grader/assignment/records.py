"""An assignment, once it is read and checked."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Literal

import msgspec

from grader.formats import Scene, View, parse_scene, parse_view
from grader.limits import Limits
from grader.result import Stage

Judge = Literal["picture", "outline", "faces", "grays", "check-in"]

SMALL_CASE_PIXELS = 320 * 320


@dataclass(frozen=True)
class Case:
    """The two texts are exactly what a program is given."""

    name: str
    scene_text: str = field(repr=False)
    view_text: str = field(repr=False)
    items: tuple[str, ...] = ()
    about: str = ""
    isolates: Stage | None = None  # the one stage that it is built to test
    like: str | None = None  # for a hidden case, the public one that it is drawn from

    @cached_property
    def scene(self) -> Scene:
        return parse_scene(self.scene_text, f"{self.name}.scene")

    @cached_property
    def view(self) -> View:
        return parse_view(self.view_text, f"{self.name}.view")

    @cached_property
    def digest(self) -> str:
        return sha256((self.scene_text + self.view_text).encode()).hexdigest()

    @property
    def hidden(self) -> bool:
        return self.like is not None

    @property
    def mode(self) -> str:
        return self.view.mode

    @property
    def width(self) -> int:
        return self.view.width

    @property
    def height(self) -> int:
        return self.view.height

    @property
    def is_small(self) -> bool:
        return self.width * self.height <= SMALL_CASE_PIXELS


@dataclass(frozen=True)
class HiddenCase:
    """A public case to be redrawn from the secret seed."""

    name: str
    like: Case
    items: tuple[str, ...]


@dataclass(frozen=True)
class Item:
    name: str
    points: float
    judge: Judge


@dataclass(frozen=True)
class Assignment:
    path: Path
    title: str
    due: datetime | None
    seed: str | None = field(repr=False)
    limits: Limits
    rubric: tuple[Item, ...]
    cases: tuple[Case, ...]  # the public ones
    hidden: tuple[HiddenCase, ...]
    allowed: tuple[str, ...]  # mistakes that earn full marks
    required: tuple[str, ...]  # mistakes that are this course's rule
    costs: Mapping[str, float]

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def max_score(self) -> float:
        return sum(item.points for item in self.rubric)

    @cached_property
    def fingerprint(self) -> str:
        """Covers all that can change a self-check's mark. Students see it, so it leaves out the seed."""
        cases = [(case.name, case.digest, case.items) for case in self.cases]
        hidden = [(case.name, case.like.name, case.items) for case in self.hidden]
        settings = [self.limits, self.rubric, self.allowed, self.required, sorted(self.costs.items())]
        return sha256(msgspec.json.encode([cases, hidden, settings])).hexdigest()[:12]
