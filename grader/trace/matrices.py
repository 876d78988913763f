"""Compares V, P, S and M.

A matrix may be transposed and scaled. In S and M, each of the first three rows may also be any legal mixture
of itself and the last row, for that is what another pixel placement or depth measure comes to.
"""

from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

import numpy as np

from grader.key.working import Reals, Working

from .findings import Checked, Mask, differs, first_fitting, signs_flipped, wrong_line
from .measures import Measure, fit, measure_notes, measure_of
from .printed import MATRICES, Numbers, Printed

ARITHMETIC = 1e-3  # of a row's largest factor: enough for a product of matrices with 16 fraction bits
PLACEMENT = 1.55  # pixels: S built on width - 1, and then shifted half a pixel
MOST_REPEATS = 8
FLIPPED_NOTE = (
    "Your rows count from the top. That is fine if your picture's file then starts with your row 0."
)


class Reading(NamedTuple):
    """One way to take a printed matrix. The arrays are for column vectors, at the program's own scale."""

    yours: Reals
    expected: Reals
    tolerance: Reals
    scale: float
    transposed: bool
    flipped: bool = False
    measure: Measure | None = None

    @property
    def wrong(self) -> Mask:
        return differs(self.yours, self.expected, self.tolerance)

    def as_printed(self, cells: Reals | Mask) -> Reals:
        return np.ravel(cells.T if self.transposed else cells).astype(float)


class _Rules(NamedTuple):
    working: Working
    any_limits: bool  # the depth measure is known to work, however odd its limits
    other_measures: bool = True


def _tolerance(expected: Reals, rounding: Reals, working: Working) -> Reals:
    factors = ARITHMETIC * np.abs(expected[:, :3]).max(axis=1) + 1e-4 * min(np.abs(expected).max(), 1)
    shifts = factors * (1 + np.abs(working.view.r).sum() / 4) + ARITHMETIC * np.abs(expected[:, 3])
    tolerance: Reals = rounding + np.column_stack([factors, factors, factors, shifts])
    return tolerance


def _scales(yours: Reals, lab: Reals, rounding: Reals) -> Iterator[tuple[float, float]]:
    """Each likely scale of the whole matrix, and how far off it may be."""
    yield 1, 0
    found = fit(lab[3][:, None], yours[3], rounding[3] + 1e-12)
    if abs(found.factors[0]) > 4 * found.doubt[0]:
        yield found.factors[0], found.doubt[0]
    ratios = (yours / lab)[(np.abs(lab) > 1e-3) & ~np.isnan(yours)]
    if len(ratios) and abs(middle := float(np.median(ratios))) > 4 * rounding.max():
        yield middle, 0


def _mixtures(reading: Reading, row: int, start: Reals) -> Iterator[tuple[Reals, Reals, Reals, Reals]]:
    """Rows a*start + b*last that fit yours, or all but a cell: (a, b), their doubt, row, tolerance."""
    basis = np.stack([start, reading.expected[3]], axis=1)
    for left_out in (None, *range(4)):
        change = np.where(np.arange(4) == left_out, np.nan, reading.yours[row] - start)
        found = fit(basis, change, reading.tolerance[row])
        yield found.factors + np.array([1, 0]), found.doubt, start + found.values, found.tolerance


def _with_row(reading: Reading, row: int, expected: Reals, tolerance: Reals) -> Reading:
    changed = reading._replace(expected=reading.expected.copy(), tolerance=reading.tolerance.copy())
    changed.expected[row], changed.tolerance[row] = expected, tolerance
    return changed


def _placements(reading: Reading, row: int, rules: _Rules) -> Iterator[Reading]:
    view = rules.working.view
    ends = np.reshape(view.viewport_in_pixels, (2, 2))[row]
    lab, last = reading.expected[row], reading.expected[3]
    for flipped in (False, True)[: row + 1]:
        start, limits = (view.height * last - lab, view.height - ends) if flipped else (lab, ends)
        yield _with_row(reading, row, start, reading.tolerance[row])._replace(flipped=flipped)
        for (a, b), doubt, expected, tolerance in _mixtures(reading, row, start):
            if np.all(np.abs((a - 1) * limits + b) <= PLACEMENT + doubt[0] * limits + doubt[1]):
                yield _with_row(reading, row, expected, tolerance)._replace(flipped=flipped)


def _depth_measures(reading: Reading, rules: _Rules) -> Iterator[Reading]:
    yield reading
    for (a, b), doubt, expected, tolerance in _mixtures(reading, 2, reading.expected[2]):
        measure = measure_of("depth", a, b, doubt.sum())
        legal = measure.is_deliberate(rules.working.view) or (rules.any_limits and abs(a) > doubt[0])
        if rules.other_measures and legal and not measure.is_the_labs:
            yield _with_row(reading, 2, expected, tolerance)._replace(measure=measure)


def _fewest_wrong(readings: Iterator[Reading]) -> Reading:
    """Of equals the first, which is the nearest to the lab's own way."""
    best = next(readings)
    while best.wrong.any() and (reading := next(readings, None)):
        best = reading if reading.wrong.sum() < best.wrong.sum() else best
    return best


def _readings(name: str, values: Reals, rounding: Reals, rules: _Rules) -> Iterator[Reading]:
    lab = rules.working.matrices[name]
    for transposed in (False, True):
        yours, digits = (
            cells.reshape(4, 4).T if transposed else cells.reshape(4, 4) for cells in (values, rounding)
        )
        for scale, doubt in _scales(yours, lab, digits):
            tolerance = _tolerance(scale * lab, digits, rules.working) + doubt * np.abs(lab)
            reading = Reading(yours, scale * lab, tolerance, scale, transposed)
            if name in "SM" and np.isfinite(tolerance).all():
                for row in (0, 1):
                    reading = _fewest_wrong(_placements(reading, row, rules))
                reading = _fewest_wrong(_depth_measures(reading, rules))
            yield reading


def _best(numbers: Numbers, rules: _Rules) -> tuple[int, Reading]:
    """The line that agrees, or else the last."""
    lines = range(len(numbers.values))[::-1][:MOST_REPEATS]
    tried = [
        (
            line,
            _fewest_wrong(_readings(numbers.quantity, numbers.values[line], numbers.rounding[line], rules)),
        )
        for line in lines
    ]
    return next((each for each in tried if not each[1].wrong.any()), tried[0])


def check_matrices(printed: Printed, working: Working, any_limits: bool) -> Iterator[Checked]:
    rules = _Rules(working, any_limits)
    numbers = {name: printed.numbers(name) for name in MATRICES if printed.lines[name]}
    best = {name: _best(each, rules) for name, each in numbers.items()}
    if len(best) == 4 and _other_factors(numbers, best):
        note = "Your V, P and S are not the lab's, but their product M is right."
        yield Checked("M", 4, notes=(note,))
        return
    if {"S", "M"} <= best.keys() and (best["S"][1].measure is None) != (best["M"][1].measure is None):
        # M is made of S, so they cannot mean two measures.
        best |= {name: _best(numbers[name], rules._replace(other_measures=False)) for name in "SM"}
    factors = working.matrices | {name: reading.yours / reading.scale for name, (_, reading) in best.items()}
    for name, (line, reading) in best.items():
        if not reading.wrong.any():
            yield Checked(name, 1, notes=(*[FLIPPED_NOTE] * reading.flipped, *measure_notes(reading.measure)))
            continue
        wrong = np.zeros(numbers[name].values.shape, bool)
        wrong[line] = reading.as_printed(reading.wrong)
        expected, kind = reading.as_printed(reading.expected), _kind(name, reading, working, factors)
        yield Checked(name, 1, wrong_line(numbers[name], line, expected, wrong, "camera", kind))


def _other_factors(numbers: dict[str, Numbers], best: dict[str, tuple[int, Reading]]) -> bool:
    """M is right and is the product of the three, although some of them are not the lab's."""
    M = best["M"][1]
    if M.wrong.any() or best["V"][1].wrong[:2].any():
        return False
    if not any(reading.wrong.any() for _, reading in best.values()):
        return False
    values, rounding = (
        [getattr(numbers[name], part)[-1].reshape(4, 4) for name in "SPV"] for part in ("values", "rounding")
    )
    if M.transposed:
        values, rounding = [each.T for each in values], [each.T for each in rounding]
    largest = np.linalg.multi_dot(
        [np.abs(each) + error for each, error in zip(values, rounding, strict=True)]
    )
    error = largest - np.linalg.multi_dot([np.abs(each) for each in values])
    return not differs(M.yours, np.linalg.multi_dot(values), M.tolerance + error).any()


def _kind(name: str, reading: Reading, working: Working, factors: dict[str, Reals]) -> str:
    guesses = {"V": _wrong_views, "P": _wrong_perspectives, "S": _wrong_screens, "M": _wrong_products}[name]
    # The best reading of a very wrong matrix says little of its scale or style.
    candidates = (
        (kind, scale * styled)
        for kind, guess in guesses(working, factors, reading.expected / reading.scale)
        for styled in (guess, guess.T)
        for scale in (1, reading.scale)
    )
    tolerance = 2 * reading.tolerance + 2 * ARITHMETIC * np.abs(reading.yours)
    kind = first_fitting(reading.yours, tolerance, candidates)
    return (
        kind
        or signs_flipped(reading.yours, reading.expected, reading.tolerance)
        or _where(name, reading.wrong)
    )


def _where(name: str, wrong: Mask) -> str:
    rows, columns = np.flatnonzero(wrong.any(axis=1)), np.flatnonzero(wrong.any(axis=0))
    if name in "SM" and len(rows) == 1:
        part = "the shift in the part" if columns.tolist() == [3] else "the part"
        return f"only {part} that gives {('the column', 'the row', 'the depth', 'h')[rows[0]]} is wrong"
    return "only the shift is wrong" if columns.tolist() == [3] else ""


def _changed(matrix: Reals, where: tuple[int | slice, int | slice], value: Reals | float) -> Reals:
    changed = matrix.copy()
    changed[where] = value
    return changed


def _wrong_views(working: Working, _: dict[str, Reals], V: Reals) -> Iterator[tuple[str, Reals]]:
    shift, turn = (slice(3), 3), V[:3, :3]
    r, lookat = np.array(working.view.r), np.array(working.view.lookat)
    yield "the shift by r is missing", _changed(V, shift, 0)
    yield "the shift by r has its sign flipped", _changed(V, shift, turn @ r)
    yield "the shift by r is not turned: product in the wrong order", _changed(V, shift, -r)
    yield "measured from the eye, not from r", _changed(V, shift, -turn @ working.axes["eye"])
    yield "measured from lookat, not from r", _changed(V, shift, -turn @ lookat)
    columns = _changed(V, (slice(3), slice(3)), turn.T)
    for each in (columns, _changed(columns, shift, -turn.T @ r)):
        yield "u, v and n are its columns, not its rows", each


def _wrong_perspectives(working: Working, _: dict[str, Reals], P: Reals) -> Iterator[tuple[str, Reals]]:
    yield "-1/e has become 0, as in a division of whole numbers", np.eye(4)
    yield "-e in place of -1/e", _changed(P, (3, 2), -working.view.e)


def _wrong_screens(working: Working, _: dict[str, Reals], S: Reals) -> Iterator[tuple[str, Reals]]:
    view, shift = working.view, (slice(2), 3)
    port, window = np.reshape(view.viewport_in_pixels, (2, 2)), np.reshape(view.window, (2, 2))
    undivided = np.array([0, 0, 1, -view.front]) / (view.front - view.back)
    yield "front and back are not divided by h", _changed(S, (2, slice(4)), undivided)
    yield "the window is taken as centred", _changed(S, shift, port.mean(axis=1))
    yield "the viewport's corner is left out", _changed(S, shift, -S.diagonal()[:2] * window[:, 0])


def _wrong_products(_: Working, factors: dict[str, Reals], M: Reals) -> Iterator[tuple[str, Reals]]:
    for order in list(permutations("SPV"))[1:]:
        yield (
            f"product in the wrong order ({' '.join(order)}, for column vectors)",
            np.linalg.multi_dot([factors[name] for name in order]),
        )
    for odd in "SPV":
        yield (
            f"{odd} is left out of the product",
            np.linalg.multi_dot([factors[name] for name in "SPV" if name != odd]),
        )
        yield (
            f"{odd} is transposed, and the others are not",
            np.linalg.multi_dot([factors[name].T if name == odd else factors[name] for name in "SPV"]),
        )
