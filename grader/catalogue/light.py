"""Mistakes in the light formula, and in flat mode's normal and center."""

from collections.abc import Callable

import numpy as np

from reference_renderer import Scene, Variant, View, after, combined, swap
from reference_renderer.arrays import Reals, dot, group_means, unit
from reference_renderer.camera import divide, transform
from reference_renderer.faces import face_normals, following_corners
from reference_renderer.light import Ray, Surface, Terms, power
from reference_renderer.steps import Model

from .entry import Entry, Rule, scene_with, view_with

_FLAT = ("flat",)


def _cosine(cosine: Callable[[Surface, Ray], Reals]) -> Variant:
    return swap(highlight=lambda surface, ray: power(cosine(surface, ray), surface.P))


def _negative_powered(undefined: float) -> Variant:
    """A fractional power of a negative number is NaN, which a program's clamp makes black or white."""
    return swap(
        highlight=lambda surface, ray: np.nan_to_num(np.power(dot(ray.R, ray.E), surface.P), nan=undefined)
    )


def _times(term: str, factor: Callable[[Surface, Ray], Reals | float]) -> Variant:
    return after(**{term: lambda value, surface, ray, *_: value * factor(surface, ray)})


def _per_intensity(surface: Surface, ray: Ray) -> float:
    return 1 / (ray.light.intensity or 1)


def _attenuated(exponent: int, *terms: str) -> Variant:
    def factor(surface: Surface, ray: Ray) -> Reals:
        away = np.array(ray.light.position)[:, None] - surface.p
        return dot(away, away) ** (-exponent / 2)

    return combined(*(_times(term, factor) for term in terms))


def _surface(change: Callable[[Surface, Model], dict[str, Reals]]) -> Variant:
    return after(surface=lambda surface, _, model: surface._replace(**change(surface, model)))


def _viewer(point: Callable[[Model], object]) -> Variant:
    return swap(viewer=lambda _, model: np.array(point(model), dtype=float))


def _toward_eye(surface: Surface, model: Model) -> dict[str, Reals]:
    return {"N": surface.N * np.sign(dot(surface.N, model.camera.axes.eye[:, None] - surface.p))}


def _last_lit(keeps_ambient: bool) -> Variant:
    def total(ambient: Reals, lights: list[Terms]) -> Reals:
        intensity = ambient
        for ray, diffuse, specular in lights:
            intensity = np.where(ray.N_dot_L > 0, keeps_ambient * ambient + diffuse + specular, intensity)
        return intensity

    return swap(total=total)


def _each_light(ambient: Reals, lights: list[Terms]) -> Reals:
    added: list[Reals] = [light.diffuse + light.specular for light in lights]
    return np.array(added or [np.zeros_like(ambient)])


def _at_first_vertex(values: Reals, scene: Scene) -> Reals:
    return values[scene.corners[scene.starts[:-1]]].T


def _first_edges_normal(scene: Scene) -> Reals:
    a, b, c = (scene.points[scene.corners[scene.starts[:-1] + k]] for k in range(3))
    return unit(np.cross(b - a, c - a).T)


def _plane_normal(scene: Scene) -> Reals:
    corners = scene.points[scene.corners]
    return unit(group_means(np.cross(corners, corners[following_corners(scene.starts)]).T, scene.starts))


def _oriented(scene: Scene) -> Reals:
    normals = _plane_normal(scene)
    return normals * np.sign(dot(normals, face_normals(scene)))


def _mean_normal(scene: Scene) -> Reals:
    return group_means(scene.normals[scene.corners].T, scene.starts)


def _total_intensity(view: View) -> float:
    return sum(light.intensity for light in view.lights)


def _until_hidden(ambient: Reals, lights: list[Terms]) -> Reals:
    reached = np.cumprod([light.ray.N_dot_L > 0 for light in lights] or [ambient >= 0], axis=0)
    intensity: Reals = ambient + (reached * _each_light(ambient, lights)).sum(axis=0)
    return intensity


_POINTS_IN_VIEW = _surface(lambda surface, model: {"p": transform(model.camera.V, surface.p)[:3]})
_NORMALS_IN_VIEW = _surface(lambda surface, model: {"N": model.camera.V[:3, :3] @ surface.N})
_EYE_IN_VIEW = _viewer(lambda model: (0, 0, model.view.e))
_FIRST_NORMAL = swap(face_normals=lambda scene: unit(_at_first_vertex(scene.normals, scene)))
_FIRST_POINT = swap(face_centers=lambda scene: _at_first_vertex(scene.points, scene))
_ALL_LIT = swap(facing=np.isfinite)

_DIFFUSE = [
    Entry(
        "l-not-unit",
        "L not made unit length",
        "Whatever a light reaches is far too bright, mostly white.",
        "light - p is as long as the distance to the light.",
        7,
        [swap(to_light=lambda position, p: position - p)],
    ),
    Entry(
        "l-reversed",
        "L points away from the light",
        "The lit and the unlit sides have changed places.",
        "L goes from the surface to the light. Check the order of the subtraction.",
        6,
        [after(to_light=lambda L, *_: -L)],
    ),
    Entry(
        "light-as-direction",
        "Light's position taken as a direction",
        "The light seems infinitely far away: it falls from one direction everywhere.",
        "A light is a point, so L depends on where the surface is.",
        6,
        [swap(to_light=lambda position, p: unit(position + 0 * p))],
        rule=Rule(
            "A light's x y z is a direction: L = unit(light), the same at every point.",
            "light-as-point",
            "Light's direction taken as a position",
            "The light seems close, and falls from a different direction at each point.",
            "In this course a light's three numbers are a direction.",
        ),
    ),
    Entry(
        "negative-diffuse",
        "Negative N.L kept",
        "Sides that face away from a light are darker than the ambient gray.",
        "A light adds nothing where N.L is not above 0. It never takes away.",
        5,
        [_ALL_LIT, swap(terms=lambda ray, facing, diffuse, specular: Terms(ray, diffuse, specular * facing))],
    ),
    Entry(
        "both-sides-lit",
        "Absolute value of N.L",
        "Sides that face away from a light are lit as if they faced it.",
        "A light adds nothing where N.L is not above 0. Look for an absolute value.",
        5,
        [
            combined(_ALL_LIT, _times("diffuse", lambda _, ray: np.sign(ray.N_dot_L)), reflection)
            for reflection in (combined(), swap(reflect=lambda N, L, N_dot_L: 2 * np.abs(N_dot_L) * N - L))
        ]
        + [swap(terms=lambda ray, facing, diffuse, specular: Terms(ray, np.abs(diffuse), specular * facing))],
    ),
    Entry(
        "normals-turned",
        "Normals turned toward the eye",
        "The backs of faces are lit as if they were fronts.",
        "Normals are used as given, even where they point away from the eye.",
        4,
        [
            _surface(_toward_eye),
            _surface(lambda surface, model: {"N": surface.N * np.sign(model.camera.axes.n @ surface.N)}),
        ],
    ),
    Entry(
        "mixed-coordinates",
        "Lighting in mixed coordinates",
        "The light seems to come from somewhere else, and moves with the camera.",
        "p, N, the light and the eye must all be in one space. Use the world's, from before M.",
        7,
        [
            _POINTS_IN_VIEW,
            _NORMALS_IN_VIEW,
            combined(_POINTS_IN_VIEW, _EYE_IN_VIEW),
            combined(_POINTS_IN_VIEW, _NORMALS_IN_VIEW),
            combined(_POINTS_IN_VIEW, _NORMALS_IN_VIEW, _EYE_IN_VIEW),
            _surface(lambda surface, model: {"p": divide(transform(model.camera.M, surface.p))}),
        ],
    ),
    Entry(
        "diffuse-without-kd",
        "Diffuse term without KD",
        "Lit sides are too bright, most of all on dark materials.",
        "Compare your diffuse term with the formula, a factor at a time.",
        5,
        [_times("diffuse", lambda surface, _: 1 / np.maximum(surface.KD, 1e-9))],
    ),
    Entry(
        "no-ambient",
        "No ambient term",
        "Everything is a little too dark, and sides that no light reaches are black.",
        "Check that the view's ambient is read, and that the sum starts from it.",
        5,
        [swap(ambient=lambda surface, _: 0 * surface.KD)],
    ),
    Entry(
        "ambient-without-kd",
        "Ambient not scaled by KD",
        "Everything is a little too bright, and unlit faces all have one gray.",
        "The ambient term depends on the face's material too.",
        4,
        [swap(ambient=lambda surface, view: np.full_like(surface.KD, view.ambient))],
        rule=Rule(
            "The ambient term is `ambient` alone, without KD.",
            "ambient-times-kd",
            "Ambient scaled by KD",
            "Everything is a little too dark, most of all on dark materials.",
            "In this course the ambient term is the same for every material.",
        ),
    ),
    Entry(
        "ambient-for-each-light",
        "Ambient added for each light",
        "Views with several lights are too bright, and a view with none is black.",
        "The ambient term is added once, whatever the number of lights.",
        4,
        [
            after(ambient=lambda term, _, view: term * len(view.lights)),
            after(ambient=lambda term, _, view: term * (1 + len(view.lights))),
            after(ambient=lambda term, _, view: term * _total_intensity(view)),
        ],
    ),
    Entry(
        "lights-overwritten",
        "Each light overwrites the last",
        "Only one light's effect shows at each point.",
        "The lights' terms add up. Look for an assignment where a sum belongs.",
        5,
        [
            _last_lit(True),
            _last_lit(False),
            swap(total=lambda ambient, lights: ambient + _each_light(ambient, lights).max(axis=0)),
        ],
    ),
    Entry(
        "lights-averaged",
        "Lights averaged",
        "Views with several lights are too dark.",
        "The lights' terms add up, with no division by their number.",
        4,
        [
            swap(total=lambda ambient, lights: ambient + _each_light(ambient, lights).mean(axis=0)),
            after(total=lambda intensity, _, lights: intensity / max(len(lights), 1)),
        ],
    ),
    Entry(
        "light-intensity-ignored",
        "Light's intensity left off",
        "Lit sides, highlights or both are too bright.",
        "A light's fourth number scales its diffuse and its specular term. Check your brackets.",
        4,
        [
            _times("specular", _per_intensity),
            _times("diffuse", _per_intensity),
            view_with(lambda view: {"lights": tuple(light._replace(intensity=1) for light in view.lights)}),
        ],
    ),
    Entry(
        "attenuation",
        "Light fades with distance",
        "Lit sides are far too dark, unless the light is close.",
        "This lab has no attenuation. Look for a division by the distance.",
        5,
        [
            _attenuated(exponent, *terms)
            for exponent in (1, 2)
            for terms in (["diffuse", "specular"], ["diffuse"])
        ],
    ),
    Entry(
        "stops-at-hidden-light",
        "Lights after a hidden one are lost",
        "Where one light is behind the surface, the lights listed after it add nothing.",
        "A light that is behind the surface is skipped. The others still count.",
        4,
        [swap(total=_until_hidden)],
    ),
]

_SPECULAR = [
    Entry(
        "half-vector",
        "Highlights use the half vector",
        "Your highlights use the half vector, N.H, and are about twice too wide. The lab wants R.E.",
        "R is L mirrored about N.",
        4,
        [_cosine(lambda surface, ray: dot(surface.N, unit(ray.L + ray.E)))],
        rule=Rule(
            "Highlights are Blinn's: max(0, N.H)^P, with H = unit(L + E), stands in place of max(0, R.E)^P.",
            "reflection-vector",
            "Highlights use R.E",
            "Your highlights use R.E, and are about half as wide as they should be. This course wants N.H.",
            "H lies halfway between L and E.",
        ),
    ),
    Entry(
        "no-specular",
        "No specular term",
        "There are no highlights at all.",
        "Check that the specular term is worked out, is not zero, and is added to the sum.",
        6,
        [_times("specular", lambda *_: 0.0)],
    ),
    Entry(
        "r-or-e-reversed",
        "R or E reversed",
        "Highlights are missing where they belong, and some glint at the rim instead.",
        "R and E both point away from the surface. Check the order of each subtraction.",
        5,
        [after(to_eye=lambda E, *_: -E)],
    ),
    Entry(
        "r-formula",
        "R worked out wrongly",
        "Highlights are weak, misplaced or far too large.",
        "R is L mirrored about N, so it has unit length. Check its factor, its sign and its brackets.",
        5,
        [
            swap(reflect=lambda N, L, N_dot_L: N_dot_L * N - L),
            swap(reflect=lambda N, L, N_dot_L: unit(N_dot_L * N - L)),
            swap(reflect=lambda N, L, N_dot_L: 2 * N_dot_L * (N - L)),
            swap(reflect=lambda N, L, N_dot_L: 2 * (N_dot_L * N - L)),
            swap(reflect=lambda N, L, N_dot_L: 2 * N_dot_L * N + L),
            swap(reflect=lambda N, L, N_dot_L: 2 * N_dot_L * L - N),
            swap(reflect=lambda N, L, N_dot_L: 2 * N - L),
        ],
    ),
    Entry(
        "highlight-wrong-vectors",
        "Highlight from the wrong vectors",
        "Highlights are in the wrong places, and the diffuse light is right.",
        "The highlight compares R with E. Check both sides of that dot product.",
        5,
        [
            _cosine(lambda surface, ray: dot(ray.R, surface.N)),
            _cosine(lambda surface, ray: dot(ray.R, ray.L)),
            _cosine(lambda surface, ray: dot(surface.N, ray.E)),
            _cosine(lambda surface, ray: dot(ray.L, ray.E)),
        ],
    ),
    Entry(
        "e-misaimed",
        "E not aimed at the eye",
        "Highlights are a little out of place, and the diffuse light is right.",
        "E goes from each point to the eye, and the eye is at r + e*n: not at r, nor at the origin.",
        4,
        [
            _viewer(lambda model: model.view.r),
            _viewer(lambda model: (0, 0, 0)),
            _viewer(lambda model: model.view.lookat),
            _viewer(lambda model: 1e6 * model.camera.axes.n),
            _viewer(lambda model: model.view.r - model.view.e * model.camera.axes.n),
            _viewer(lambda model: model.view.e * model.camera.axes.n),
            _EYE_IN_VIEW,
            swap(to_eye=lambda eye, p: unit(eye + 0 * p)),
        ],
    ),
    Entry(
        "e-not-unit",
        "E not made unit length",
        "Highlights are huge white patches with hard edges.",
        "eye - p is as long as the distance to the eye.",
        5,
        [swap(to_eye=lambda eye, p: eye - p)],
    ),
    Entry(
        "specular-on-dark-side",
        "Highlights on the unlit side",
        "There is a glint on the rim of sides that face away from the light.",
        "Where N.L is not above 0, a light adds neither of its terms.",
        3,
        [
            swap(terms=lambda ray, facing, diffuse, specular: Terms(ray, diffuse * facing, specular)),
            combined(
                swap(terms=lambda ray, facing, diffuse, specular: Terms(ray, diffuse * facing, specular)),
                swap(reflect=lambda N, L, N_dot_L: 2 * np.maximum(N_dot_L, 0) * N - L),
            ),
        ],
    ),
    Entry(
        "negative-highlight",
        "Negative R.E raised to P",
        "There are false glints or dark patches where R points away from the eye.",
        "R.E can be negative. See what the formula does to it before the power.",
        4,
        [
            _negative_powered(-1e6),
            _negative_powered(1e6),
            _cosine(lambda _, ray: np.abs(dot(ray.R, ray.E))),
            swap(highlight=lambda surface, ray: np.fmax(0, np.power(dot(ray.R, ray.E), surface.P))),
        ],
    ),
    Entry(
        "exponent-misused",
        "Exponent P ignored or misused",
        "Highlights wash over most of the lit side.",
        "R.E is raised to the power P, which is the face's last number.",
        5,
        [
            scene_with(lambda scene: {"P": 0 * scene.P + 1}),
            scene_with(lambda scene: {"P": 0 * scene.P}),
            scene_with(lambda scene: {"P": 1 / np.maximum(scene.P, 1e-9)}),
            scene_with(lambda scene: {"P": scene.KS}),
            scene_with(lambda scene: {"P": 0 * scene.P + 1, "KS": scene.KS * scene.P}),
            swap(highlight=lambda surface, _: np.ones_like(surface.P)),
        ],
    ),
    Entry(
        "specular-times-kd",
        "Specular term scaled by KD",
        "Highlights are too dim, most of all on dark materials.",
        "KD belongs to the ambient and diffuse terms, and KS to the highlight. Check your brackets.",
        4,
        [_times("specular", lambda surface, _: surface.KD), scene_with(lambda scene: {"KS": scene.KD})],
    ),
    Entry(
        "specular-times-n-dot-l",
        "Specular term scaled by N.L",
        "Highlights are too dim where the light falls at a slant.",
        "N.L decides whether there is a highlight, but not how bright it is. Check your brackets.",
        4,
        [_times("specular", lambda _, ray: ray.N_dot_L)],
        rule=Rule(
            "The specular term is also multiplied by N.L.",
            "specular-without-n-dot-l",
            "Specular term not scaled by N.L",
            "Highlights are too bright where the light falls at a slant.",
            "In this course N.L scales both of a light's terms.",
        ),
    ),
    Entry(
        "specular-without-ks",
        "Specular term without KS",
        "Highlights are too bright, and matte faces shine.",
        "Compare your specular term with the formula, a factor at a time.",
        4,
        [scene_with(lambda scene: {"KS": 0 * scene.KS + 1})],
    ),
    Entry(
        "ks-inside-power",
        "KS raised to the power too",
        "Highlights are much too dim, or gone where the exponent is high.",
        "Only R.E is raised to the power P. Check your brackets.",
        4,
        [scene_with(lambda scene: {"KS": scene.KS**scene.P})],
    ),
]

_FACES = [
    Entry(
        "face-normal-not-unit",
        "Face normal not made unit length",
        "In flat mode, curved faces are too dark or too bright, and highlights are lost.",
        "The mean of unit vectors is shorter than 1, and their sum is longer.",
        4,
        [swap(face_normals=_mean_normal), swap(face_normals=lambda scene: _mean_normal(scene) * scene.sizes)],
        modes=_FLAT,
    ),
    Entry(
        "flat-first-vertex",
        "Flat mode lit at the first vertex",
        "In flat mode, faces have the right shapes and the wrong grays.",
        "A face is lit at the mean of its vertices, with the mean of all their normals.",
        4,
        [_FIRST_NORMAL, _FIRST_POINT, combined(_FIRST_NORMAL, _FIRST_POINT)],
        modes=_FLAT,
    ),
    Entry(
        "flat-geometric-normal",
        "Face normal taken from the edges",
        "In flat mode, grays follow each face's plane and winding, not the file's normals.",
        "A face's normal is the mean of its vertex normals. No cross product is needed.",
        4,
        [swap(face_normals=normals) for normals in (_first_edges_normal, _plane_normal, _oriented)],
        modes=_FLAT,
    ),
    Entry(
        "flat-center-miscounted",
        "Face center divided by the wrong count",
        "In flat mode, faces are lit as if they were somewhere else.",
        "The center is the sum of the vertices, divided by that face's own number of them.",
        4,
        [
            after(face_centers=lambda centers, scene, count=count: centers * scene.sizes / count)
            for count in (3, 4, 1)
        ],
        modes=_FLAT,
    ),
]

MISTAKES = [*_DIFFUSE, *_SPECULAR, *_FACES]
