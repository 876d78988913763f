"""The handout's seven steps, in order. Each works on all vertices, faces or pixels at once."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .arrays import Grays, Indices, Mask, Reals, dot, unit, whole
from .camera import Camera, transform
from .faces import Polygons, cut_at_front
from .formats import Scene, View
from .light import Lighting, Ray, Surface
from .scanline import depth_test
from .steps import LAB, Mesh, Model, Raster, Steps
from .wire import LinePixels, Lines, cut_at_eye

# Rows are filled a strip at a time. That bounds the memory, and arrays of this size stay in the CPU's cache.
PIXELS_IN_A_STRIP = 100_000
LINES_IN_A_BATCH = 2_000
FARTHEST = 1e15  # screen coordinates stop here, so that their differences are finite


class Shading(NamedTuple):
    """The chosen fragments' intensities."""

    face: Indices
    values: Reals  # as interpolated: nothing, the intensity, or world position and normal
    lighting: Lighting | None  # in Phong
    intensity: Reals


class Strip(NamedTuple):
    raster: Raster
    inside: Mask  # for each fragment: it is in the view volume
    shown: Indices  # the fragments that won the depth test
    shading: Shading  # of those


@np.errstate(all="ignore")
def render(scene: Scene, view: View, steps: Steps = LAB) -> Grays:
    """The picture, as (height, width) grays with its top row first."""
    model = build_model(scene, view, steps)
    frame = blank_frame(model.view, steps)
    if model.view.mode == "wire":
        for _, pixels in draw_lines(model, steps):
            frame[pixels.row, pixels.column] = steps.wire_gray
    else:
        mesh = build_mesh(model, steps)
        for rows in strips(mesh):
            raster, _, shown, shading = fill(mesh, rows, steps)
            pixel = raster.fragments.row.take(shown) * model.view.width + raster.fragments.column.take(shown)
            frame.put(pixel, steps.gray(shading.intensity))
    return finish(frame, steps)


def blank_frame(view: View, steps: Steps) -> Grays:
    """Row 0 of a frame is the bottom."""
    return np.full((view.height, view.width), steps.background, dtype=np.uint8)


def finish(frame: Grays, steps: Steps) -> Grays:
    return np.ascontiguousarray(steps.write(frame[::-1]))


@np.errstate(all="ignore")
def build_model(scene: Scene, view: View, steps: Steps = LAB) -> Model:
    """Steps 1 to 6."""
    scene = steps.scene(scene)
    face_normals, face_centers = steps.face_normals(scene), steps.face_centers(scene)
    view = steps.view(view)
    axes = steps.axes(view)
    V, P, S = steps.view_matrix(view, axes), steps.perspective_matrix(view), steps.screen_matrix(view)
    camera = Camera(axes, V, P, S, M=steps.product(S, P, V))
    homogeneous = transform(camera.M, scene.points.T)
    return Model(
        scene, view, face_normals, face_centers, camera, homogeneous, _project(homogeneous, view, steps)
    )


def _project(homogeneous: Reals, view: View, steps: Steps) -> Reals:
    # fmin and fmax also turn the NaN of a vertex exactly at the eye into a number.
    return steps.place(np.fmax(np.fmin(steps.divide(homogeneous), FARTHEST), -FARTHEST), view)


@np.errstate(all="ignore")
def illuminate(p: Reals, N: Reals, face: Indices, model: Model, steps: Steps = LAB) -> Lighting:
    """The light formula at world points p with normals N, each on a face."""
    scene = model.scene
    KD, KS, P = (material.astype(p.dtype).take(face) for material in (scene.KD, scene.KS, scene.P))
    surface = steps.surface(Surface(p, N, KD, KS, P), model)
    E = steps.to_eye(steps.viewer(model.camera.axes.eye, model).astype(p.dtype)[:, None], surface.p)
    lights = []
    for light in model.view.lights:
        L = steps.to_light(np.array(light.position, dtype=p.dtype)[:, None], surface.p)
        N_dot_L = dot(surface.N, L)
        ray = Ray(light, L, E, steps.reflect(surface.N, L, N_dot_L), N_dot_L)
        specular = steps.specular(surface, ray, steps.highlight(surface, ray))
        lights.append(steps.terms(ray, steps.facing(N_dot_L), steps.diffuse(surface, ray), specular))
    ambient = steps.ambient(surface, model.view)
    return Lighting(surface, ambient, lights, steps.total(ambient, lights))


@np.errstate(all="ignore")
def build_mesh(model: Model, steps: Steps = LAB) -> Mesh:
    """Step 7, for each face: what its corners carry, and its edges."""
    scene, view = model.scene, model.view
    face, vertex = np.arange(len(scene.KD)), scene.corners
    p, N = scene.points[vertex].T, unit(scene.normals[vertex].T)
    values: Reals
    if view.mode == "flat":
        lighting = illuminate(model.face_centers, model.face_normals, face, model, steps)
        values = np.empty((0, len(vertex)))
    elif view.mode == "gouraud":
        lighting = illuminate(p, N, np.repeat(face, scene.sizes), model, steps)
        values = lighting.intensity[None]
    else:
        lighting, values = None, np.vstack([p, N])

    homogeneous = model.homogeneous[:, vertex]
    polygons = Polygons(
        face,
        scene.starts,
        vertex,
        model.screen[:, vertex],
        homogeneous[3],
        steps.corner_values(values, model),
    )
    polygons, cut = cut_at_front(polygons, homogeneous, front_h=1 - view.front / view.e)
    # A cut polygon reaches so far past the picture that only perspective-correct values look right on it.
    corrected = steps.perspective_correct(cut)
    weighted = bool(corrected.any())
    if weighted:
        weight = np.where(corrected, 1 / polygons.h, 1)
        polygons = polygons._replace(values=np.vstack([polygons.values * weight, weight]))
    polygons = steps.polygons(steps.split(polygons, model), model)
    if view.mode == "phong" and not cut.any() and _fits_single_precision(scene):
        polygons = polygons._replace(values=polygons.values.astype(np.float32))
    return Mesh(model, lighting, polygons, steps.edges(polygons), weighted)


def _fits_single_precision(scene: Scene) -> bool:
    """Lighting each pixel is twice as fast in it, and loses no gray unless a scene is extreme."""
    if not len(scene.P):
        return False
    reach, extent = np.abs(scene.points).max(), np.ptp(scene.points, axis=0).max()
    return bool(1e-3 < extent < 1e4 and reach < 20 * extent and scene.P.max() <= 1000)


def strips(mesh: Mesh) -> list[range]:
    """The picture's rows, in runs that each hold about the same number of fragments."""
    view, polygons = mesh.model.view, mesh.polygons
    low, high = (
        extreme.reduceat(polygons.screen[:2], polygons.starts[:-1], axis=1)
        for extreme in (np.minimum, np.maximum)
    )
    width = whole(high[0], 0, view.width) - whole(low[0], 0, view.width) + polygons.sizes
    opened, closed = (
        np.bincount(whole(np.ceil(row), 0, view.height), width, view.height + 1) for row in (low[1], high[1])
    )
    load = np.cumsum(np.cumsum(opened - closed)[:-1] + view.width / 4) // PIXELS_IN_A_STRIP
    cuts = (np.flatnonzero(np.diff(load)) + 1).tolist()
    return [range(first, stop) for first, stop in pairwise([0, *cuts, view.height])]


@np.errstate(all="ignore")
def rasterize(mesh: Mesh, rows: range, steps: Steps = LAB) -> Raster:
    crossings = steps.crossings(mesh.polygons, mesh.edges, rows, steps.step)
    spans = steps.spans(mesh.edges, crossings)
    return Raster(
        rows, crossings, spans, steps.fragments(crossings, spans, range(mesh.model.view.width), steps.step)
    )


def fill(mesh: Mesh, rows: range, steps: Steps = LAB) -> Strip:
    """Step 7, for each pixel of some rows: clip, test the depth, and shade what shows."""
    view = mesh.model.view
    raster = rasterize(mesh, rows, steps)
    _, _, column, row, depth = raster.fragments
    inside = steps.in_viewport(column, row, view) & steps.between_planes(depth)
    pixel = (row - rows.start) * view.width + column
    shown = depth_test(pixel, steps.nearness(raster, inside, mesh), len(rows) * view.width)
    return Strip(raster, inside, shown, shade(mesh, raster, shown, steps))


@np.errstate(all="ignore")
def shade(mesh: Mesh, raster: Raster, chosen: Indices, steps: Steps = LAB) -> Shading:
    face = mesh.polygons.face[raster.spans.polygon].take(raster.fragments.span.take(chosen))
    if mesh.lighting and mesh.model.view.mode == "flat":
        return Shading(face, np.empty((0, len(face))), None, mesh.lighting.intensity.take(face))
    at_crossings = steps.edge_values(mesh.polygons, mesh.edges, raster.crossings, steps.step)
    values = steps.span_values(at_crossings, raster.spans, raster.fragments, chosen, steps.step)
    return shade_values(mesh, face, values, steps)


def shade_values(mesh: Mesh, face: Indices, values: Reals, steps: Steps) -> Shading:
    """From interpolated values to intensities, in Gouraud or Phong."""
    if mesh.weighted:
        values = values[:-1] / values[-1]
    if mesh.model.view.mode == "gouraud":
        return Shading(face, values, None, values[0])
    lighting = illuminate(values[:3], steps.pixel_normal(values[3:]), face, mesh.model, steps)
    return Shading(face, values, lighting, lighting.intensity)


@np.errstate(all="ignore")
def screen_lines(model: Model, steps: Steps = LAB) -> Lines:
    """Wire mode's edges and then its pins, on the screen."""
    world = (
        np.hstack(ends) for ends in zip(steps.outlines(model.scene), steps.pins(model.scene), strict=True)
    )
    homogeneous = cut_at_eye(Lines(*(transform(model.camera.M, ends) for ends in world)))
    return steps.lines(Lines(*(_project(ends, model.view, steps) for ends in homogeneous)), model)


def draw_lines(model: Model, steps: Steps = LAB) -> Iterator[tuple[Lines, LinePixels]]:
    """Batches of lines, each with its pixels that survive clipping."""
    start, end = screen_lines(model, steps)
    for first in range(0, start.shape[1], LINES_IN_A_BATCH):
        batch = slice(first, first + LINES_IN_A_BATCH)
        lines = Lines(start[:, batch], end[:, batch])
        pixels = steps.line_pixels(lines, model.view)
        yield lines, pixels.only(steps.line_clip(pixels, lines, model.view, steps))
