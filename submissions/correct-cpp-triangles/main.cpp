// Lab 4: a polygon renderer built on triangles.
#include <cstdlib>
#include <iostream>

#include "renderer.h"

int main(int argc, char **argv) {
    if (argc != 4) {
        std::cerr << "usage: render SCENE VIEW IMAGE\n";
        return 2;
    }
    try {
        const char *trace = std::getenv("LAB_TRACE");
        Scene scene = readScene(argv[1]);
        View view = readView(argv[2]);
        Renderer renderer(scene, view, trace && std::string(trace) == "1");
        renderer.draw();
        renderer.save(argv[3]);
    } catch (const std::exception &error) {
        std::cerr << "render: " << error.what() << '\n';
        return 1;
    }
    return 0;
}
