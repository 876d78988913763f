/* Types and vector helpers shared by the whole renderer. */
#ifndef LAB4_H
#define LAB4_H

#include <math.h>

typedef struct { double x, y, z; } Vec;
typedef struct { double m[4][4]; } Matrix;

typedef struct {
    Vec position, normal;
    Vec screen; /* column, row, depth */
} Vertex;

typedef struct {
    int count, *index;
    double kd, ks, power;
    Vec normal, center;
} Face;

typedef struct {
    int vertex_count, face_count;
    Vertex *vertices;
    Face *faces;
} Scene;

typedef struct { Vec position; double intensity; } Light;
typedef struct { double left, right, bottom, top; } Rect;
typedef enum { WIRE, FLAT, GOURAUD, PHONG } Mode;

typedef struct {
    Vec r, lookat, up;
    double e, front, back, ambient;
    Rect window, viewport;
    int width, height, light_count;
    Mode mode;
    Light *lights;
    Vec u, v, n, eye; /* these and M are filled in by setup_camera */
    Matrix M;
} View;

extern int tracing;

void *allocate(long count, long size);
void setup_camera(View *view);
double homogeneous(const View *view, Vec p);
Vec project(const View *view, Vec p);
unsigned char *render(const Scene *scene, const View *view);

static inline Vec add(Vec a, Vec b) { return (Vec){a.x + b.x, a.y + b.y, a.z + b.z}; }
static inline Vec sub(Vec a, Vec b) { return (Vec){a.x - b.x, a.y - b.y, a.z - b.z}; }
static inline Vec scale(Vec a, double s) { return (Vec){a.x * s, a.y * s, a.z * s}; }
static inline double dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static inline Vec mix(Vec a, Vec b, double t) { return add(a, scale(sub(b, a), t)); }

static inline Vec cross(Vec a, Vec b)
{
    return (Vec){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static inline Vec unit(Vec a)
{
    double length = sqrt(dot(a, a));
    return length > 0 ? scale(a, 1 / length) : a;
}

#endif
