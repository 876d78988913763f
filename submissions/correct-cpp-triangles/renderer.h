// Draws a scene into a gray picture.
#pragma once

#include "scene.h"

// A vertex on the screen, with what is interpolated across its face.
struct Corner {
    float x, y, depth, h;
    Vec3 position, normal;
    float intensity;
};

class Renderer {
  public:
    Renderer(const Scene &scene, const View &view, bool trace);
    void draw();
    void save(const std::string &path) const;

  private:
    Corner project(const Vertex &vertex) const;
    float illuminate(Vec3 p, Vec3 normal, const Material &material) const;
    bool inViewport(int column, int row) const;
    void drawLine(Vec3 from, Vec3 to);
    void drawWire(const Face &face);
    void drawFace(int f);
    void drawTriangle(int f, Corner a, Corner b, Corner c);
    void traceSetup() const;

    const Scene &scene;
    const View &view;
    const bool trace;
    const Camera camera;
    std::vector<unsigned char> pixels;  // row 0 is the bottom
    std::vector<float> depths;
};
