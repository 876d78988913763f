"""Where no mistake can be named: the stage at fault, from which cases fail and how."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grader.compare.likeness import drawn_pixels, jumps
from grader.compare.verdict import Verdict
from grader.grays import Grays, deep_inside
from grader.key import AnswerKey, Mistake
from grader.result import Finding, Stage, TraceDifference
from grader.text import listed

NOTICEABLE = 0.003  # of the pixels drawn
_BLANK_FILL = ("buffer-starts-at-zero", "depth-range", "cast-before-scaling")
_BLANK_ALL = ("product-order", "n-reversed", "window-order", "viewport-order")


class Symptom(NamedTuple):
    stage: Stage
    title: str
    sees: str
    hint: str


_WIRE = Symptom(
    "wire",
    "Lines wrong",
    "The vertices are in their places, but wire mode has lines that are missing or astray.",
    "See in the difference picture what the wrong lines share: a direction, a slope, or being pins.",
)
_CUT = Symptom(
    "clip",
    "Wrong at the view volume's limits",
    "Pictures are right until something crosses the viewport's sides or a plane.",
    "Work out each of the six limits by hand for that case, and compare them with yours.",
)
_OVERLAPS = Symptom(
    "depth",
    "Wrong face shows",
    "Faces on their own are right, but where they overlap the wrong one shows.",
    "Print each face's depth at a wrong pixel, and compare with `grader trace --pixel`.",
)
_FILL = Symptom(
    "fill",
    "Faces filled wrongly",
    "The vertices are in their places, but faces have parts missing or spill past their edges.",
    "Print one wrong face's edges and spans, and compare with `grader trace --face`.",
)
_SMOOTH = Symptom(
    "interpolate",
    "Smooth shading wrong",
    "Flat mode and the outlines are right, but the grays across each face are not.",
    "Check the values at a face's corners first, then down its edges, then along a span.",
)
_LIGHT = Symptom(
    "light",
    "Grays wrong",
    "Outlines are right and the right faces show, but their grays are wrong.",
    "Print N, L, R, E and each term for one face, and compare with `grader trace --face`.",
)
_REMAPPED = Symptom(
    "output",
    "Grays remapped",
    "Every gray is wrong in the same way, whatever the light and the material.",
    "The intensities look right. Check how you turn one into a gray.",
)
_JOINED = Symptom(
    "parse",
    "Scene misread",
    "The camera looks right, but wire and filled pictures both show another object than the file's.",
    "Print the vertices, normals and faces as you read them, and compare with the file.",
)
_MOVED = Symptom(
    "camera",
    "Objects out of place",
    "Objects are in the wrong place, or have the wrong size or shape, in every mode.",
    "Print u, v, n, V, P, S and M, and compare with `grader trace`.",
)
_SCRAMBLED = Symptom(
    "output",
    "Pixels out of order",
    "The right grays are there, but rows are sheared or scattered.",
    "Check the index at which you store a pixel, and the order in which you write them.",
)
_GROUND = Symptom(
    "output",
    "Background wrong",
    "The objects are right, but the background is not all 0.",
    "Set every pixel to 0 before you draw.",
)


def _share(verdict: Verdict, aspect: str) -> float:
    return float(getattr(verdict.likeness, aspect))


def _has_wrong_outline(verdict: Verdict) -> bool:
    return _share(verdict, "outline") < 1 - NOTICEABLE


def _box(picture: Grays, verdict: Verdict) -> list[int]:
    drawn = drawn_pixels(picture, verdict.band)
    return [int(end) for axis in (0, 1) for end in np.flatnonzero(drawn.any(axis=axis))[[0, -1]]]


def _fills_the_same_box(verdict: Verdict) -> bool:
    if verdict.picture is None or verdict.is_blank:
        return False
    ends = zip(_box(verdict.picture, verdict), _box(verdict.reference.picture, verdict), strict=True)
    return all(abs(yours - theirs) <= 3 for yours, theirs in ends)


def _is_remapped(filled: Sequence[Verdict]) -> bool:
    """One curve takes the reference's gray to the program's, in every case alike."""
    pairs = []
    for verdict in filled:
        reference = verdict.reference.picture
        calm = deep_inside((jumps(reference) <= 1) & (reference > 0), 3)
        assert verdict.picture is not None
        pairs.append(np.stack([reference[calm], verdict.picture[calm]]))
    theirs, yours = np.hstack(pairs).astype(np.intp)
    counts = np.bincount(theirs, minlength=256)
    curve = np.bincount(theirs, yours, 256) / np.maximum(counts, 1)
    is_changed = np.mean(np.abs(yours - theirs) > 2) > 0.01 if len(yours) else False
    return bool(is_changed and np.mean(np.abs(yours - curve[theirs]) <= 3 + np.ptp(yours) / 64) > 0.985)


def _is_scrambled(verdict: Verdict) -> bool:
    assert verdict.picture is not None
    yours, theirs = (
        np.count_nonzero(jumps(picture) > 20) for picture in (verdict.picture, verdict.reference.picture)
    )
    return bool(yours > 4 * theirs)


def _isolated(verdicts: Sequence[Verdict]) -> set[Stage]:
    return {verdict.case.isolates for verdict in verdicts if verdict.case.isolates}


def _filled_symptom(failed: Sequence[Verdict], filled: Sequence[Verdict]) -> Symptom:
    """Wire mode is right, so the camera is."""
    misshapen = [verdict for verdict in failed if _has_wrong_outline(verdict)]
    # A face lit to black is missing too, but then the grays that remain are wrong as well.
    lit_wrongly = any(
        verdict.case.mode == "flat" and _share(verdict, "grays") < 0.9
        for verdict in failed
        if verdict.case.isolates == "light"
    )
    spills = any(
        _share(verdict, "extra") > NOTICEABLE for verdict in misshapen if verdict.case.isolates != "clip"
    )
    only_smooth = all(verdict.case.mode != "flat" for verdict in failed)
    alone = [
        verdict for verdict in failed if verdict.case.isolates == "fill" or _is_of_separate_faces(verdict)
    ]

    clipping = [verdict for verdict in filled if verdict.case.isolates == "clip"]
    is_all_cut = bool(clipping) and all(verdict in misshapen for verdict in clipping)
    if any(verdict.is_blank and verdict.case.view.lights for verdict in alone) or (is_all_cut and not alone):
        return _CUT
    if spills or (any(verdict in misshapen for verdict in alone) and not lit_wrongly and not only_smooth):
        return _FILL
    if (
        not alone
        and "depth" in _isolated(failed)
        and not (only_smooth and "interpolate" in _isolated(failed))
    ):
        return _OVERLAPS
    if only_smooth:
        return _SMOOTH
    if not alone and all(
        _share(verdict, "faces") < 0.97 for verdict in failed if verdict.case.mode == "flat"
    ):
        return _OVERLAPS
    return _REMAPPED if _is_remapped(filled) else _LIGHT


def _is_of_separate_faces(verdict: Verdict) -> bool:
    scene = verdict.case.scene
    return verdict.case.isolates == "light" and len(scene.corners) == len(scene.points)


def _symptom(verdicts: Sequence[Verdict]) -> Symptom:
    public = [verdict for verdict in verdicts if not verdict.case.hidden]
    verdicts = public if not all(verdict.passed for verdict in public) else verdicts
    failed = [verdict for verdict in verdicts if not verdict.passed]
    # Lines of the wrong gray say nothing against the geometry.
    wire = [verdict for verdict in failed if verdict.case.mode == "wire" and _has_wrong_outline(verdict)]
    filled = [verdict for verdict in failed if verdict.case.mode != "wire"]
    misshapen = [verdict for verdict in filled if _has_wrong_outline(verdict)]

    if _isolated(failed) == {"clip"}:
        return _CUT
    if not filled:
        is_alone = all(verdict.case.mode == "wire" for verdict in verdicts)
        return _MOVED if is_alone and wire and not any(map(_fills_the_same_box, wire)) else _WIRE
    if (
        all(
            _share(verdict, "extra") > 0.2
            and _share(verdict, "grays") > 0.98
            and _share(verdict, "missing") < NOTICEABLE
            for verdict in filled
        )
        and len(filled) > len(verdicts) / 2
    ):
        return _GROUND
    if not wire and any(verdict.case.mode == "wire" for verdict in verdicts):
        return _filled_symptom(filled, [verdict for verdict in verdicts if verdict.case.mode != "wire"])
    if 2 * sum(map(_is_scrambled, filled)) > len(filled):
        return _SCRAMBLED
    if not misshapen:
        # Only a misread normal spoils both the pins and the light. Otherwise there are two mistakes.
        if wire and "light" in _isolated(filled):
            return _JOINED
        return _WIRE if len(wire) > len(filled) else _filled_symptom(filled, filled)
    if all(_share(verdict, "grays") > 0.97 for verdict in filled):
        at_limits = "clip" in _isolated(misshapen) and "fill" not in _isolated(failed)
        if at_limits or all(_share(verdict, "extra") < NOTICEABLE for verdict in failed):
            return _CUT if at_limits else _JOINED
    unclipped = [verdict for verdict in wire if verdict.case.isolates != "clip"]
    return _JOINED if unclipped and all(map(_fills_the_same_box, unclipped)) else _MOVED


def _as_look_alikes(mistakes: Sequence[Mistake]) -> tuple[str, ...]:
    return tuple(f"{mistake.title}. {mistake.hint}" for mistake in mistakes)


def _from_trace(trace: TraceDifference) -> str:
    kind = f" ({trace.kind})" if trace.kind else ""
    return f"In your trace of {trace.case}, the first wrong value is {trace.quantity}{kind}."


def unnamed_finding(
    verdicts: Sequence[Verdict], suspects: Sequence[Mistake], trace: TraceDifference | None
) -> Finding:
    """`suspects` would each leave the failed cases blank, which is too little to name one by."""
    stage, title, sees, hint = _symptom(verdicts)
    names = listed([verdict.case.name for verdict in verdicts if not verdict.passed])
    message = f"{sees} It shows in {names}."
    if suspects:
        stage, title, message = (
            suspects[0].stage,
            "Blank pictures",
            f"Nothing, or almost nothing, is drawn in {names}.",
        )
    if trace:
        # A trace cannot tell a value that was misread from one that was worked out wrongly.
        if trace.stage != stage and stage not in ("parse", "output"):
            stage, title, hint = trace.stage, f"Trace wrong from the {trace.stage} stage on", ""
            message = f"The pictures of {names} are wrong."
        message += f" {_from_trace(trace)}"
    return Finding(stage, None, message, hint, _as_look_alikes(suspects), title)


def blank_finding(
    blank: Sequence[Verdict], verdicts: Sequence[Verdict], key: AnswerKey, trace: TraceDifference | None
) -> Finding:
    """Whole modes draw nothing. What else passes tells why."""
    modes = list(dict.fromkeys(verdict.case.mode for verdict in blank))
    others = [verdict for verdict in verdicts if verdict.case.mode not in modes and not verdict.is_blank]
    stage: Stage
    if any(verdict.case.mode != "wire" for verdict in others):
        stage = "wire" if modes == ["wire"] else "fill" if "flat" in modes else "interpolate"
        message = f"Nothing is drawn in {listed(modes)} mode, though other modes draw."
        hint = "If you have written it, check that the view's keyword selects it."
        return Finding(stage, None, message, hint, title=f"No {listed(modes)} mode")

    suspects: Sequence[str]
    if others and all(verdict.passed for verdict in others):
        stage, suspects = "depth", _BLANK_FILL
        message = "Wire mode is right, so the camera is, but the filled modes draw nothing."
        hint = "If you have written them, print one pixel's depth and see which test rejects it."
    else:
        stage, suspects = "camera", _BLANK_ALL
        message = "The filled modes draw nothing." if others else "Every picture is blank."
        hint = "Print one vertex after the division by h. Is it in the viewport, with -1 < depth < 0?"
    mistakes = [key.mistakes[name] for name in suspects if name in key.mistakes]
    if trace:
        stage, message = trace.stage, f"{message} {_from_trace(trace)}"
        mistakes = [mistake for mistake in mistakes if mistake.stage == stage]
    return Finding(stage, None, message, hint, _as_look_alikes(mistakes), "Blank pictures")
