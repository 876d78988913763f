#include "scene.h"

#include <fstream>
#include <stdexcept>

static std::istream &operator>>(std::istream &in, Vec3 &p) { return in >> p.x >> p.y >> p.z; }

static std::istream &operator>>(std::istream &in, Rect &r) {
    return in >> r.left >> r.right >> r.bottom >> r.top;
}

static void averageVertices(const Scene &scene, Face &face) {
    Vec3 positions, normals;
    for (int index : face.indices) {
        positions = positions + scene.vertices.at(index).position;
        normals = normals + scene.vertices.at(index).normal;
    }
    face.center = (1.0f / face.indices.size()) * positions;
    face.normal = unit(normals);
}

Scene readScene(const std::string &path) {
    std::ifstream in(path);
    Scene scene;
    size_t count = 0;
    in >> count;
    scene.vertices.resize(count);
    for (Vertex &vertex : scene.vertices) in >> vertex.position >> vertex.normal;
    in >> count;
    scene.faces.resize(count);
    for (Face &face : scene.faces) {
        in >> count;
        face.indices.resize(count);
        for (int &index : face.indices) in >> index;
        std::string word;
        in >> word >> face.material.kd >> word >> face.material.ks >> face.material.power;
        averageVertices(scene, face);
    }
    if (!in) throw std::runtime_error("cannot read the scene " + path);
    return scene;
}

View readView(const std::string &path) {
    std::ifstream in(path);
    View view;
    std::string word;
    while (in >> word) {
        if (word == "r") in >> view.r;
        else if (word == "lookat") in >> view.lookat;
        else if (word == "up") in >> view.up;
        else if (word == "e") in >> view.e;
        else if (word == "window") in >> view.window;
        else if (word == "front") in >> view.front;
        else if (word == "back") in >> view.back;
        else if (word == "viewport") in >> view.viewport;
        else if (word == "size") in >> view.width >> view.height;
        else if (word == "wire") view.mode = Mode::Wire;
        else if (word == "flat") view.mode = Mode::Flat;
        else if (word == "gouraud") view.mode = Mode::Gouraud;
        else if (word == "phong") view.mode = Mode::Phong;
        else if (word == "ambient") in >> view.ambient;
        else if (word == "light") {
            Light light;
            in >> light.position >> light.intensity;
            view.lights.push_back(light);
        } else throw std::runtime_error("unknown keyword " + word);
    }
    if (view.width <= 0 || view.height <= 0) throw std::runtime_error("cannot read the view " + path);
    return view;
}

Camera makeCamera(const View &view) {
    Vec3 n = unit(view.r - view.lookat);
    Vec3 u = unit(cross(view.up, n));
    Vec3 v = cross(n, u);
    Vec3 eye = view.r + view.e * n;
    Mat4 V{{{u.x, u.y, u.z, -dot(u, view.r)},
            {v.x, v.y, v.z, -dot(v, view.r)},
            {n.x, n.y, n.z, -dot(n, view.r)},
            {0, 0, 0, 1}}};

    // The lab's P times e, so that h is the distance in front of the eye.
    float e = view.e;
    Mat4 P{{{e, 0, 0, 0}, {0, e, 0, 0}, {0, 0, e, 0}, {0, 0, -1, e}}};

    const Rect &window = view.window;
    Rect port{view.width * view.viewport.left, view.width * view.viewport.right,
              view.height * view.viewport.bottom, view.height * view.viewport.top};
    float sx = (port.right - port.left) / (window.right - window.left);
    float sy = (port.top - port.bottom) / (window.top - window.bottom);
    float front = e * view.front / (e - view.front);
    float back = e * view.back / (e - view.back);
    float sz = 1 / (front - back);
    Mat4 S{{{sx, 0, 0, port.left - sx * window.left},
            {0, sy, 0, port.bottom - sy * window.bottom},
            {0, 0, sz, -sz * front},
            {0, 0, 0, 1}}};
    return {u, v, n, eye, port, S * P * V};
}
