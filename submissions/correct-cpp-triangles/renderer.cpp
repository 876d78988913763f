#include "renderer.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <fstream>
#include <numeric>
#include <stdexcept>

namespace {

using Triangle = std::array<int, 3>;

// Splits a face by ear clipping, in its own plane. Triangles index the list of corners.
std::vector<Triangle> triangulate(const std::vector<Corner> &corners) {
    auto at = [&](int i) { return corners[i].position; };
    Vec3 axis;
    for (size_t i = 2; i < corners.size(); i++) axis = axis + cross(at(i - 1) - at(0), at(i) - at(0));
    axis = unit(axis);

    // The sine of the turn from a->b to a->c; positive when it follows the face's winding.
    auto turn = [&](int a, int b, int c) { return dot(axis, cross(unit(at(b) - at(a)), unit(at(c) - at(a)))); };
    const float straight = 1e-4f;

    std::vector<int> ring(corners.size());
    std::iota(ring.begin(), ring.end(), 0);
    auto around = [&](size_t i) {
        return Triangle{ring[(i + ring.size() - 1) % ring.size()], ring[i], ring[(i + 1) % ring.size()]};
    };
    auto isEar = [&](size_t i) {
        auto [a, b, c] = around(i);
        if (turn(b, c, a) <= straight) return false;
        for (int p : ring) {
            if (p == a || p == b || p == c) continue;
            if (turn(a, b, p) > -straight && turn(b, c, p) > -straight && turn(c, a, p) > -straight) return false;
        }
        return true;
    };

    std::vector<Triangle> triangles;
    while (ring.size() >= 3) {
        size_t ear = 0;
        while (ear < ring.size() && !isEar(ear)) ear++;
        if (ear == ring.size()) ear = 0;  // what is left has no area
        triangles.push_back(around(ear));
        ring.erase(ring.begin() + ear);
    }
    return triangles;
}

// Twice the signed area of (a, b, point). Products of floats are exact as doubles,
// so the two triangles at an edge always agree about which side a point is on.
float edge(const Corner &a, const Corner &b, float x, float y) {
    return float(double(a.x - x) * (b.y - y) - double(a.y - y) * (b.x - x));
}

// A point exactly on an edge of a counter-clockwise triangle counts for top and left edges only.
bool covers(float weight, const Corner &from, const Corner &to) {
    if (weight != 0) return weight > 0;
    return to.y < from.y || (to.y == from.y && to.x < from.x);
}

int pixelAt(float coordinate, int size) { return int(std::clamp(coordinate, 0.0f, size - 1.0f)); }

unsigned char toGray(float intensity) { return std::lround(255 * std::clamp(intensity, 0.0f, 1.0f)); }

}  // namespace

Renderer::Renderer(const Scene &scene, const View &view, bool trace)
    : scene(scene), view(view), trace(trace), camera(makeCamera(view)),
      pixels(view.width * view.height, 0), depths(view.width * view.height, -1.0f) {}

Corner Renderer::project(const Vertex &vertex) const {
    Vec4 q = camera.M * vertex.position;
    return {q.x / q.h, q.y / q.h, q.z / q.h, q.h, vertex.position, vertex.normal, 0};
}

float Renderer::illuminate(Vec3 p, Vec3 normal, const Material &material) const {
    Vec3 toEye = unit(camera.eye - p);
    float total = material.kd * view.ambient;
    for (const Light &light : view.lights) {
        Vec3 toLight = unit(light.position - p);
        float facing = dot(normal, toLight);
        if (facing <= 0) continue;
        Vec3 reflected = 2 * facing * normal - toLight;
        float highlight = std::pow(std::max(0.0f, dot(reflected, toEye)), material.power);
        total += light.intensity * (material.kd * facing + material.ks * highlight);
    }
    return total;
}

bool Renderer::inViewport(int column, int row) const {
    const Rect &port = camera.port;
    float x = column + 0.5f, y = row + 0.5f;
    return port.left < x && x < port.right && port.bottom < y && y < port.top;
}

void Renderer::drawLine(Vec3 from, Vec3 to) {
    Vec4 a = camera.M * from, b = camera.M * to;
    const float nearest = 1e-3f * a.h;
    if (nearest <= 0) return;
    if (b.h < nearest) b = camera.M * (from + (a.h - nearest) / (a.h - b.h) * (to - from));  // a pin past the eye
    float x0 = a.x / a.h, y0 = a.y / a.h, x1 = b.x / b.h, y1 = b.y / b.h;

    // Take one pixel for each step along the longer axis, called x from here on.
    bool steep = std::abs(y1 - y0) > std::abs(x1 - x0);
    if (steep) std::swap(x0, y0), std::swap(x1, y1);
    float slope = x1 != x0 ? (y1 - y0) / (x1 - x0) : 0;
    float low = std::min(x0, x1), high = std::max(x0, x1);
    int along = steep ? view.height : view.width, across = steep ? view.width : view.height;
    if (high < 0 || low >= along) return;
    for (int i = pixelAt(low, along); i <= pixelAt(high, along); i++) {
        float y = y0 + slope * (std::clamp(i + 0.5f, low, high) - x0);
        if (y < 0 || y >= across) continue;
        int column = steep ? int(y) : i, row = steep ? i : int(y);
        if (inViewport(column, row)) pixels[row * view.width + column] = 255;
    }
}

void Renderer::drawWire(const Face &face) {
    size_t count = face.indices.size();
    for (size_t i = 0; i < count; i++)
        drawLine(scene.vertices[face.indices[i]].position, scene.vertices[face.indices[(i + 1) % count]].position);
}

void Renderer::drawTriangle(int f, Corner a, Corner b, Corner c) {
    const Material &material = scene.faces[f].material;
    if (edge(a, b, c.x, c.y) < 0) std::swap(b, c);
    int left = pixelAt(std::min({a.x, b.x, c.x}), view.width);
    int right = pixelAt(std::max({a.x, b.x, c.x}), view.width);
    int bottom = pixelAt(std::min({a.y, b.y, c.y}), view.height);
    int top = pixelAt(std::max({a.y, b.y, c.y}), view.height);

    for (int row = bottom; row <= top; row++) {
        for (int column = left; column <= right; column++) {
            float x = column + 0.5f, y = row + 0.5f;
            float wa = edge(b, c, x, y), wb = edge(c, a, x, y), wc = edge(a, b, x, y);
            if (!covers(wa, b, c) || !covers(wb, c, a) || !covers(wc, a, b)) continue;
            if (!inViewport(column, row)) continue;

            float depth = (wa * a.depth + wb * b.depth + wc * c.depth) / (wa + wb + wc);
            if (depth <= -1 || depth >= 0) continue;
            int index = row * view.width + column;
            if (!(depth > depths[index])) continue;
            depths[index] = depth;

            // Depth is linear on the screen; everything else is linear in the world.
            float pa = wa / a.h, pb = wb / b.h, pc = wc / c.h;
            float sum = pa + pb + pc;
            pa /= sum, pb /= sum, pc /= sum;
            float intensity = a.intensity;
            if (view.mode == Mode::Gouraud) {
                intensity = pa * a.intensity + pb * b.intensity + pc * c.intensity;
            } else if (view.mode == Mode::Phong) {
                Vec3 position = pa * a.position + pb * b.position + pc * c.position;
                Vec3 normal = unit(pa * a.normal + pb * b.normal + pc * c.normal);
                intensity = illuminate(position, normal, material);
            }
            pixels[index] = toGray(intensity);
            if (trace) {
                std::printf("pixel %d %d face %d depth = %g\n", column, row, f, depth);
                std::printf("pixel %d %d face %d intensity = %g\n", column, row, f, intensity);
            }
        }
    }
}

static void traceVector(const std::string &name, Vec3 p) {
    std::printf("%s = %g %g %g\n", name.c_str(), p.x, p.y, p.z);
}

void Renderer::drawFace(int f) {
    const Face &face = scene.faces[f];
    float flat = illuminate(face.center, face.normal, face.material);
    if (trace && view.mode == Mode::Flat) std::printf("face %d intensity = %g\n", f, flat);

    std::vector<Corner> corners;
    for (int index : face.indices) {
        Corner corner = project(scene.vertices[index]);
        if (corner.h <= 0) return;
        corner.intensity = flat;
        if (view.mode == Mode::Gouraud) {
            corner.intensity = illuminate(corner.position, corner.normal, face.material);
            if (trace) std::printf("face %d vertex %d intensity = %g\n", f, index, corner.intensity);
        }
        corners.push_back(corner);
    }
    for (auto [a, b, c] : triangulate(corners)) drawTriangle(f, corners[a], corners[b], corners[c]);
}

void Renderer::traceSetup() const {
    traceVector("u", camera.u);
    traceVector("v", camera.v);
    traceVector("n", camera.n);
    traceVector("eye", camera.eye);
    std::printf("M =");
    for (const auto &row : camera.M.m) std::printf("\t%g %g %g %g\n", row[0], row[1], row[2], row[3]);
    for (size_t i = 0; i < scene.vertices.size(); i++) {
        Corner corner = project(scene.vertices[i]);
        traceVector("vertex " + std::to_string(i), {corner.x, corner.y, corner.depth});
    }
    for (size_t f = 0; f < scene.faces.size(); f++) {
        traceVector("face " + std::to_string(f) + " normal", scene.faces[f].normal);
        traceVector("face " + std::to_string(f) + " center", scene.faces[f].center);
    }
}

void Renderer::draw() {
    if (trace) traceSetup();
    if (view.mode == Mode::Wire) {
        for (const Face &face : scene.faces) drawWire(face);
        for (const Vertex &vertex : scene.vertices) drawLine(vertex.position, vertex.position + vertex.normal);
    } else {
        for (size_t f = 0; f < scene.faces.size(); f++) drawFace(f);
    }
}

void Renderer::save(const std::string &path) const {
    std::ofstream out(path, std::ios::binary);
    out << "P6\n" << view.width << ' ' << view.height << "\n255\n";
    for (int row = view.height - 1; row >= 0; row--) {
        for (int column = 0; column < view.width; column++) {
            char gray = pixels[row * view.width + column];
            out << gray << gray << gray;
        }
    }
    if (!out.flush()) throw std::runtime_error("cannot write " + path);
}
