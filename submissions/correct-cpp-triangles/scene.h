// The two input files, and the camera that follows from the view.
#pragma once

#include <string>
#include <vector>

#include "geometry.h"

struct Vertex {
    Vec3 position, normal;
};

struct Material {
    float kd = 0, ks = 0, power = 1;
};

struct Face {
    std::vector<int> indices;
    Material material;
    Vec3 center, normal;
};

struct Scene {
    std::vector<Vertex> vertices;
    std::vector<Face> faces;
};

struct Light {
    Vec3 position;
    float intensity = 0;
};

struct Rect {
    float left = 0, right = 1, bottom = 0, top = 1;
};

enum class Mode { Wire, Flat, Gouraud, Phong };

struct View {
    Vec3 r, lookat, up;
    float e = 1, front = 0, back = -1, ambient = 0;
    Rect window, viewport;
    int width = 0, height = 0;
    Mode mode = Mode::Wire;
    std::vector<Light> lights;
};

struct Camera {
    Vec3 u, v, n, eye;
    Rect port;  // the viewport, in pixels
    Mat4 M;
};

Scene readScene(const std::string &path);
View readView(const std::string &path);
Camera makeCamera(const View &view);
