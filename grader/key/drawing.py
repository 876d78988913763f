"""Makes the live key's records with the reference renderer."""

from collections.abc import Callable
from typing import TYPE_CHECKING, cast

import numpy as np
from msgspec.structs import replace

from grader.assignment import Case
from grader.catalogue import Course
from grader.grays import Grays
from reference_renderer import LAB, render

from .bands import legal_band, ssim_floor
from .recorder import RECORDS, Recorder
from .records import GRAY_TOLERANCE, Band, Forms, Record, Reference, Sketches, sketch
from .transforms import TRANSFORMS

if TYPE_CHECKING:
    from .live import LiveKey


class Draughtsman:
    def __init__(self, key: "LiveKey") -> None:
        self._key = key
        self.course = Course(key.required)

    def draw(self, kind: type[Record], case: Case, forms: Forms) -> Record:
        if kind in RECORDS:
            return cast(Record, RECORDS[kind](Recorder(case.scene, case.view, self.course.variant(forms))))
        makers: dict[type, Callable[[Case, Forms], object]] = {Band: self._band, Reference: self._reference, Sketches: self._sketches}
        return cast(Record, makers[kind](case, forms))

    def picture(self, case: Case, forms: Forms = ()) -> Grays:
        return render(case.scene, case.view, self.course.variant(forms)(LAB))

    def _reference(self, case: Case, forms: Forms) -> Reference:
        picture = self.picture(case, forms)
        return Reference(picture, ssim_floor(case.scene, case.view, self.course.variant(forms), picture))

    def _band(self, case: Case, forms: Forms) -> Band:
        picture = self.picture(case, forms)
        for left_out in forms:
            rest = tuple(form for form in forms if form != left_out)
            if np.array_equal(picture, self.picture(case, rest)):
                return self._key.fetch(Band, case, rest)
            if self.course.is_unpredictable(left_out, case.scene, case.view):
                return _any_grays(self._key.fetch(Band, case, rest))
        return legal_band(case.scene, case.view, self.course.variant(forms), picture)

    def _sketches(self, case: Case, forms: Forms) -> Sketches:
        picture = self.picture(case, forms)
        stack = [sketch(picture)]
        for form in self._key.forms:
            if form.transform:
                stack.append(sketch(TRANSFORMS[form.transform].picture(picture)))
            elif self.course.can_change(form, case.mode):
                stack.append(sketch(self.picture(case, (*forms, form))))
            else:
                stack.append(stack[0])
        return Sketches(np.array(stack))


def _any_grays(band: Band) -> Band:
    """The same outline, with any gray inside it."""
    high = np.where(band.high > band.background + GRAY_TOLERANCE, 255, band.high).astype(np.uint8)
    return replace(band, low=np.minimum(band.low, 1), high=high)
