"""Lab 4: a scanline renderer. Usage: python3 render.py SCENE VIEW IMAGE

Points are row vectors, so a point is transformed as p V P S. Nearness is measured by 1/h.
"""

import math
import os
import struct
import sys
import zlib
from collections import namedtuple

TRACING = os.environ.get("LAB_TRACE") == "1"
MODES = ("wire", "flat", "gouraud", "phong")
RECIPROCALS = [0.0] + [1 / count for count in range(1, 2048)]

Vertex = namedtuple("Vertex", "position normal")
Face = namedtuple("Face", "indices kd ks power")


def trace(label, *values):
    if TRACING:
        print(label, "=", " ".join(f"{value:g}" for value in values))


def reciprocal(count):
    return RECIPROCALS[count] if count < len(RECIPROCALS) else 1 / count


def dot(a, b):
    return sum(x * y for x, y in zip(a, b, strict=True))


def cross(a, b):
    return [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]


def unit(a):
    length = math.hypot(*a) or 1.0
    return [x / length for x in a]


def moved(start, step, times=1):
    return [x + times * dx for x, dx in zip(start, step, strict=True)]


def mean(points):
    return [sum(axis) / len(points) for axis in zip(*points, strict=True)]


def row_times(row, matrix):
    return [dot(row, column) for column in zip(*matrix, strict=True)]


def nearest(x):
    return math.floor(x + 0.5)


def around(items):
    """Each item with the next one, and the last with the first."""
    return zip(items, items[1:] + items[:1], strict=True)


def read_scene(path):
    with open(path) as file:
        words = iter([word for word in file.read().split() if word not in ("diffuse", "specular")])

    def take(count, kind=float):
        return [kind(next(words)) for _ in range(count)]

    vertices = [Vertex(take(3), take(3)) for _ in range(int(next(words)))]
    faces = [Face(take(int(next(words)), int), *take(3)) for _ in range(int(next(words)))]
    return vertices, faces


class View:
    """The view file's settings, and the camera and the lighting that follow from them."""

    def __init__(self, path):
        fields = {}
        self.lights = []
        with open(path) as file:
            for keyword, *rest in filter(None, map(str.split, file)):
                numbers = [float(word) for word in rest]
                if keyword in MODES:
                    self.mode = keyword
                elif keyword == "light":
                    self.lights.append(numbers)
                else:
                    fields[keyword] = numbers
        self.width, self.height = map(int, fields["size"])
        self.ambient = fields["ambient"][0]
        self.aim(fields)

    def aim(self, fields):
        r, e = fields["r"], fields["e"][0]
        n = unit(moved(r, fields["lookat"], -1))
        u = unit(cross(fields["up"], n))
        v = cross(n, u)
        self.eye = moved(r, n, e)

        left, right, bottom, top = fields["window"]
        x0, x1 = (self.width * part for part in fields["viewport"][:2])
        y0, y1 = (self.height * part for part in fields["viewport"][2:])
        self.columns = range(max(0, math.ceil(x0)), min(self.width, math.ceil(x1)))
        self.rows = range(max(0, math.ceil(y0)), min(self.height, math.ceil(y1)))

        front, back = fields["front"][0], fields["back"][0]
        self.near, self.far = e / (e - front), e / (e - back)  # 1/h on the two planes
        sx, sy = (x1 - x0) / (right - left), (y1 - y0) / (top - bottom)
        sz = 1 / (front * self.near - back * self.far)

        viewing = [[u[i], v[i], n[i], 0] for i in range(3)] + [[-dot(u, r), -dot(v, r), -dot(n, r), 1]]
        perspective = [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, -1 / e], [0, 0, 0, 1]]
        shift = [x0 - sx * left, y0 - sy * bottom, -sz * front * self.near, 1]
        screen = [[sx, 0, 0, 0], [0, sy, 0, 0], [0, 0, sz, 0], shift]
        self.matrix = [row_times(row_times(row, perspective), screen) for row in viewing]

        for label, vector in (("u", u), ("v", v), ("n", n), ("eye", self.eye)):
            trace(label, *vector)
        for label, matrix in (("V", viewing), ("P", perspective), ("S", screen), ("M", self.matrix)):
            trace(label, *(value for row in matrix for value in row))

    def transform(self, point):
        return row_times([*point, 1], self.matrix)

    def intensity(self, face, x, y, z, nx, ny, nz):
        """The light at (x, y, z). Written out in scalars, because Phong calls it for every pixel."""
        size = math.hypot(nx, ny, nz) or 1.0
        nx, ny, nz = nx / size, ny / size, nz / size
        ex, ey, ez = self.eye[0] - x, self.eye[1] - y, self.eye[2] - z
        eye_distance = math.hypot(ex, ey, ez) or 1.0
        total = face.kd * self.ambient
        for lx, ly, lz, strength in self.lights:
            lx, ly, lz = lx - x, ly - y, lz - z
            along = nx * lx + ny * ly + nz * lz
            if along > 0:
                distance = math.hypot(lx, ly, lz)
                total += strength * face.kd * along / distance
                mirrored = 2 * along * (nx * ex + ny * ey + nz * ez) - (lx * ex + ly * ey + lz * ez)
                if mirrored > 0:
                    total += strength * face.ks * (mirrored / (distance * eye_distance)) ** face.power
        return total


def to_gray(intensity):
    return 255 if intensity >= 1 else 0 if intensity <= 0 else int(255 * intensity + 0.5)


class Picture:
    def __init__(self, view):
        self.view = view
        self.grays = [bytearray(view.width) for _ in range(view.height)]
        self.nearness = [[0.0] * view.width for _ in range(view.height)]

    def fill(self, face, corners):
        """Each corner is (row, values): column, 1/h, then an intensity or a position and a normal."""
        view = self.view
        crossings = {}
        for ends in around(corners):
            (low, start), (high, end) = sorted(ends)
            rows = range(max(low, view.rows.start), min(high, view.rows.stop))
            if not rows:
                continue
            per_row = reciprocal(high - low)
            step = [change * per_row for change in moved(end, start, -1)]
            values = moved(start, step, rows.start - low)
            for row in rows:
                crossing = values[:5] + unit(values[5:]) if view.mode == "phong" else values
                crossings.setdefault(row, []).append(crossing)
                values = moved(values, step)
        for row, found in crossings.items():
            found.sort()
            for left, right in zip(found[::2], found[1::2], strict=True):
                self.span(face, row, left, right)

    def span(self, face, row, left, right):
        view = self.view
        # The slack keeps the stepping's round-off from moving an edge that is exactly on a column.
        start = max(math.ceil(left[0] - 1e-7), view.columns.start)
        stop = min(math.ceil(right[0] - 1e-7), view.columns.stop)
        if start >= stop:
            return
        grays, stored = self.grays[row], self.nearness[row]
        near, far, phong = view.near, view.far, view.mode == "phong"
        x0, w0, *base = left
        length, dw, *change = moved(right, left, -1)
        for column in range(start, stop):
            t = (column - x0) / length
            w = w0 + t * dw
            if far < w < near and w > stored[column]:
                stored[column] = w
                level = view.intensity(face, *moved(base, change, t)) if phong else base[0] + t * change[0]
                grays[column] = to_gray(level)

    def line(self, a, b):
        """A 4-connected line between two homogeneous points."""
        view = self.view
        # Keep the part that is in front of the eye and not far off the picture.
        reach = 8 * max(view.width, view.height)
        for plane in ((1, 0, 0, reach), (-1, 0, 0, reach), (0, 1, 0, reach), (0, -1, 0, reach)):
            da, db = dot(a, plane), dot(b, plane)
            if da < 0 and db < 0:
                return
            if da < 0 or db < 0:
                cut = moved(a, moved(b, a, -1), da / (da - db))
                a, b = (cut, b) if da < 0 else (a, cut)
        if a[3] <= 0 or b[3] <= 0:
            return

        x, y, x_end, y_end = (nearest(point[i] / point[3]) for point in (a, b) for i in (0, 1))
        dx, dy = abs(x_end - x), abs(y_end - y)
        step_x, step_y = (1 if x < x_end else -1), (1 if y < y_end else -1)
        error = dx - dy
        for _ in range(dx + dy + 1):
            if x in view.columns and y in view.rows:
                self.grays[y][x] = 255
            if error > 0:
                x += step_x
                error -= 2 * dy
            else:
                y += step_y
                error += 2 * dx

    def save_png(self, path):
        def chunk(kind, data):
            return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

        header = struct.pack(">IIBBBBB", self.view.width, self.view.height, 8, 0, 0, 0, 0)
        pixels = zlib.compress(b"".join(b"\0" + row for row in reversed(self.grays)))
        with open(path, "wb") as file:
            file.write(b"\x89PNG\r\n\x1a\n")
            file.write(chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b""))


def corner_values(view, number, face, vertices):
    """What the mode interpolates, for each vertex of the face."""
    own = [vertices[index] for index in face.indices]
    normal = unit(mean([vertex.normal for vertex in own]))
    center = mean([vertex.position for vertex in own])
    trace(f"face {number} normal", *normal)
    trace(f"face {number} center", *center)
    if view.mode == "flat":
        level = view.intensity(face, *center, *normal)
        trace(f"face {number} intensity", level)
        return [[level]] * len(own)
    if view.mode == "gouraud":
        levels = [view.intensity(face, *vertex.position, *vertex.normal) for vertex in own]
        for index, level in zip(face.indices, levels, strict=True):
            trace(f"face {number} vertex {index} intensity", level)
        return [[level] for level in levels]
    return [vertex.position + vertex.normal for vertex in own]


def draw(view, vertices, faces):
    picture = Picture(view)
    points = [view.transform(vertex.position) for vertex in vertices]
    for index, (x, y, z, h) in enumerate(points):
        trace(f"vertex {index}", x / h, y / h, z / h)

    if view.mode == "wire":
        for face in faces:
            for i, j in around(face.indices):
                picture.line(points[i], points[j])
        for vertex, point in zip(vertices, points, strict=True):
            picture.line(point, view.transform(moved(vertex.position, vertex.normal)))
        return picture

    for number, face in enumerate(faces):
        corners = []
        for index, values in zip(face.indices, corner_values(view, number, face, vertices), strict=True):
            x, y, _, h = points[index]
            corners.append((nearest(y / h), [nearest(x / h), 1 / h, *values]))
        picture.fill(face, corners)
    return picture


def main():
    if len(sys.argv) != 4:
        sys.exit("usage: render.py SCENE VIEW IMAGE")
    vertices, faces = read_scene(sys.argv[1])
    draw(View(sys.argv[2]), vertices, faces).save_png(sys.argv[3])


if __name__ == "__main__":
    main()
