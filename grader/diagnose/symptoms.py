"""Mistakes with too many forms for a key, which are known by their symptom instead."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from grader.assignment import Case
from grader.compare.fit import GAPPED, GRAY, MISSING, STRAY, THICK, Fit, fit, is_gray, outside_band
from grader.grays import Grays, count, deep_inside, near
from grader.key import Band

LEAST_SYMPTOM = 30  # pixels; fewer could be anything
STREAK = 4  # a streak runs at least this far to either side of one of its pixels

# The counts that each symptom of lines may push over their limits.
_FORGIVEN = {
    "dotted-lines": {GAPPED, MISSING},
    "lines-not-white": {GRAY, THICK},
    "thick-lines": {THICK, STRAY},
}


class Shot(NamedTuple):
    """A program's picture of a case."""

    case: Case
    picture: Grays

    @property
    def has_right_size(self) -> bool:
        return self.picture.shape == (self.case.height, self.case.width)


class Misfit(NamedTuple):
    picture: Grays
    band: Band
    fit: Fit


def undo_framing(
    shots: Sequence[Shot], nearest: Callable[[Case, list[Grays]], Grays]
) -> tuple[str, list[Shot]] | None:
    """A mistake in the size or the background that the pictures alone show, and the pictures without it."""
    odd = [shot for shot in shots if not shot.has_right_size]
    if (
        odd
        and len({picture.shape for _, picture in shots}) == 1
        and len({(c.width, c.height) for c, _ in odd}) > 1
    ):
        return "size-fixed", [Shot(case, nearest(case, _resized(case, picture))) for case, picture in shots]
    if odd and all(picture.shape == (case.width, case.height) for case, picture in odd):
        return "size-exchanged", [
            Shot(case, picture.reshape(case.height, case.width)) for case, picture in shots
        ]

    commonest = Counter(int(np.bincount(picture[::4, ::4].ravel()).argmax()) for _, picture in shots)
    for background, times in commonest.most_common(1):
        if background > 2 and times >= 0.5 * len(shots):
            # The object may have the same gray here and there, so the key settles each such pixel.
            return "background-not-black", [
                Shot(case, _cleared(picture, background, nearest(case, []))) for case, picture in shots
            ]
    return None


def _cleared(picture: Grays, background: int, reference: Grays) -> Grays:
    if picture.shape != reference.shape:
        return picture
    return np.where((picture == background) & near(reference == 0, 3), 0, picture).astype(np.uint8)


def _resized(case: Case, picture: Grays) -> list[Grays]:
    """The whole picture scaled to the case, or the case's own size cut from either left corner."""
    rows, columns = (
        ((np.arange(wanted) + 0.5) * side / wanted).astype(int)
        for wanted, side in zip((case.height, case.width), picture.shape, strict=True)
    )
    scaled = picture[np.ix_(rows, columns)]
    if case.mode == "wire":
        # Sampling would lose most of a thin line.
        row, column = np.nonzero(picture)
        scaled = np.zeros_like(scaled)
        scaled[row * case.height // picture.shape[0], column * case.width // picture.shape[1]] = picture[
            row, column
        ]
    corners = [picture[: case.height, : case.width], picture[-case.height :, : case.width]]
    return [choice for choice in (scaled, *corners) if choice.shape == scaled.shape]


def is_not_scaled(shots: Sequence[Shot]) -> bool:
    brightest = [int(picture.max()) for case, picture in shots if case.mode != "wire"]
    return max(brightest, default=0) in (1, 2)


def _line_symptom(misfits: Sequence[Misfit]) -> str | None:
    failed = set().union(*(misfit.fit.failed_tests for misfit in misfits))
    totals: Counter[str] = Counter()
    for misfit in misfits:
        totals.update({test.name: test.wrong for test in misfit.fit.tests})
    # A line that is stepped along the wrong axis thins to nothing as it nears the other.
    if GAPPED in failed and failed <= _FORGIVEN["dotted-lines"] and totals[GAPPED] > totals[MISSING]:
        return "dotted-lines"
    if GRAY in failed and failed <= _FORGIVEN["lines-not-white"]:
        return "lines-not-white"
    if THICK in failed and failed <= _FORGIVEN["thick-lines"] and totals[STRAY] < 0.05 * totals[THICK]:
        return "thick-lines"
    return None


def _is_right_but_for_thin_lines(misfit: Misfit) -> bool:
    picture, band, _ = misfit
    wrong = outside_band(picture, band)
    patches = near(deep_inside(wrong, 2), 3)
    return fit(np.where(wrong & ~patches, band.low, picture), band).passed


def _fill_symptom(misfits: Sequence[Misfit]) -> str | None:
    if not all(map(_is_right_but_for_thin_lines, misfits)):
        return None
    wrong_count = holes = streaks = 0
    for picture, band, _ in misfits:
        wrong = outside_band(picture, band)
        wrong_count += count(wrong)
        holes += count(wrong & (picture == band.background))
        low = wrong & ~near(deep_inside(wrong, 1), 1)
        # Stripes of wrong grays within a face are a fault of interpolation, not of the outline.
        off_outline = (picture == band.background) | is_gray(band.high, band.background)
        streaks += count(near(deep_inside(low, 0, STREAK), 0, STREAK) & off_outline)
    if wrong_count < LEAST_SYMPTOM:
        return None
    if streaks > 0.6 * max(holes, 0.5 * wrong_count):
        return "row-streaks"
    # Over a closed body a crack shows the far wall, so not every one is black.
    return "cracks" if holes > 0.35 * wrong_count else None


def symptoms_of(misfits: Sequence[Misfit]) -> tuple[str, ...] | None:
    """A symptom for the wire pictures and one for the filled. None, unless they account for them all."""
    wire = [misfit for misfit in misfits if misfit.band.needs is not None]
    filled = [misfit for misfit in misfits if misfit.band.needs is None]
    found = [symptom(group) for symptom, group in ((_line_symptom, wire), (_fill_symptom, filled)) if group]
    return None if None in found else tuple(filter(None, found))


def is_accounted_for(misfit: Misfit, symptoms: Sequence[str]) -> bool:
    """Symptoms are named on all the pictures together. One picture need only have nothing else wrong."""
    if misfit.fit.passed:
        return True
    if misfit.band.needs is not None:
        return any(misfit.fit.failed_tests <= _FORGIVEN.get(symptom, set()) for symptom in symptoms)
    return any(symptom not in _FORGIVEN for symptom in symptoms) and _is_right_but_for_thin_lines(misfit)
