/* Lighting, scanline filling and wire drawing. Pixel (c, r) is sampled at (c + 0.5, r + 0.5). */
#include <stdio.h>
#include <stdlib.h>

#include "lab4.h"

#define TRACE_GRID 32 /* pixels are traced on every 32nd row and column */
#define LINE_LIMIT 2e4 /* lines are cut this many pixels from the origin */
#define MIN_H 1e-4 /* a pin is cut just before it reaches the eye */

/* Everything that is interpolated across a face. */
typedef struct {
    double x, y, depth, intensity;
    Vec position, normal;
} Point;

typedef struct { Point low, high; } Edge;

typedef struct {
    const Scene *scene;
    const View *view;
    Rect clip; /* the viewport, in pixels */
    unsigned char *pixels;
    double *depths;
} Canvas;

static double illuminate(const View *view, const Face *face, Vec p, Vec N)
{
    Vec E = unit(sub(view->eye, p));
    double total = face->kd * view->ambient;
    for (int i = 0; i < view->light_count; i++) {
        const Light *light = &view->lights[i];
        Vec L = unit(sub(light->position, p));
        double diffuse = dot(N, L);
        if (diffuse <= 0)
            continue;
        Vec R = sub(scale(N, 2 * diffuse), L);
        double specular = pow(fmax(0, dot(R, E)), face->power);
        total += light->intensity * (face->kd * diffuse + face->ks * specular);
    }
    return total;
}

static unsigned char to_gray(double intensity)
{
    return (unsigned char)lround(255 * fmin(1, fmax(0, intensity)));
}

static int in_viewport(const Canvas *canvas, int column, int row)
{
    double x = column + 0.5, y = row + 0.5;
    return canvas->clip.left < x && x < canvas->clip.right &&
           canvas->clip.bottom < y && y < canvas->clip.top;
}

/* The first pixel whose centre is at or after x, kept within 0..limit. */
static int first_pixel(double x, int limit)
{
    return (int)fmin(limit, fmax(0, ceil(x - 0.5)));
}

static Point between(const Point *a, const Point *b, double t)
{
    Point p;
    p.x = a->x + t * (b->x - a->x);
    p.y = a->y + t * (b->y - a->y);
    p.depth = a->depth + t * (b->depth - a->depth);
    p.intensity = a->intensity + t * (b->intensity - a->intensity);
    p.position = mix(a->position, b->position, t);
    p.normal = mix(a->normal, b->normal, t);
    return p;
}

static void fill_span(Canvas *canvas, int f, int row, const Point *left, const Point *right)
{
    const View *view = canvas->view;
    int start = first_pixel(left->x, view->width);
    int stop = first_pixel(right->x, view->width);

    for (int column = start; column < stop; column++) {
        Point p = between(left, right, (column + 0.5 - left->x) / (right->x - left->x));
        long at = (long)row * view->width + column;
        if (!in_viewport(canvas, column, row))
            continue;
        if (!(-1 < p.depth && p.depth < 0))
            continue;
        if (!(canvas->depths[at] < p.depth))
            continue;
        if (view->mode == PHONG)
            p.intensity = illuminate(view, &canvas->scene->faces[f], p.position, unit(p.normal));
        canvas->depths[at] = p.depth;
        canvas->pixels[at] = to_gray(p.intensity);
        if (tracing && column % TRACE_GRID == 0 && row % TRACE_GRID == 0) {
            printf("pixel %d %d face %d depth = %f\n", column, row, f, p.depth);
            printf("pixel %d %d face %d intensity = %f\n", column, row, f, p.intensity);
        }
    }
}

/* The face's vertices on the screen, lit as the mode asks. */
static void make_corners(const Canvas *canvas, int f, Point *corners)
{
    const View *view = canvas->view;
    const Face *face = &canvas->scene->faces[f];
    double intensity = 0;

    if (view->mode == FLAT) {
        intensity = illuminate(view, face, face->center, face->normal);
        if (tracing)
            printf("face %d intensity = %f\n", f, intensity);
    }
    for (int k = 0; k < face->count; k++) {
        const Vertex *vertex = &canvas->scene->vertices[face->index[k]];
        if (view->mode == GOURAUD) {
            intensity = illuminate(view, face, vertex->position, vertex->normal);
            if (tracing)
                printf("face %d vertex %d intensity = %f\n", f, face->index[k], intensity);
        }
        Vec s = vertex->screen;
        corners[k] = (Point){s.x, s.y, s.z, intensity, vertex->position, vertex->normal};
    }
}

/* Edges always run upward, so two faces that share one get the same crossings. */
static int make_edges(const Point *corners, int count, Edge *edges)
{
    int made = 0;
    for (int k = 0; k < count; k++) {
        Point a = corners[k], b = corners[(k + 1) % count];
        if (a.y != b.y)
            edges[made++] = a.y < b.y ? (Edge){a, b} : (Edge){b, a};
    }
    return made;
}

/* Where the scanline at y meets the edges, from left to right. */
static int find_crossings(const Edge *edges, int edge_count, double y, Point *crossings)
{
    int found = 0;
    for (const Edge *edge = edges; edge < edges + edge_count; edge++) {
        if (y < edge->low.y || y >= edge->high.y)
            continue;
        Point p = between(&edge->low, &edge->high, (y - edge->low.y) / (edge->high.y - edge->low.y));
        int slot = found++;
        for (; slot > 0 && crossings[slot - 1].x > p.x; slot--)
            crossings[slot] = crossings[slot - 1];
        crossings[slot] = p;
    }
    return found;
}

static void fill_face(Canvas *canvas, int f)
{
    int count = canvas->scene->faces[f].count;
    Point corners[count], crossings[count];
    Edge edges[count];

    make_corners(canvas, f, corners);
    int edge_count = make_edges(corners, count, edges);

    double lowest = HUGE_VAL, highest = -HUGE_VAL;
    for (int k = 0; k < count; k++) {
        lowest = fmin(lowest, corners[k].y);
        highest = fmax(highest, corners[k].y);
    }
    int first_row = first_pixel(lowest, canvas->view->height);
    int end_row = first_pixel(highest, canvas->view->height);
    for (int row = first_row; row < end_row; row++) {
        int found = find_crossings(edges, edge_count, row + 0.5, crossings);
        for (int i = 0; i + 1 < found; i += 2)
            fill_span(canvas, f, row, &crossings[i], &crossings[i + 1]);
    }
}

static void plot(Canvas *canvas, int column, int row)
{
    const View *view = canvas->view;
    if (column < 0 || column >= view->width || row < 0 || row >= view->height)
        return;
    if (in_viewport(canvas, column, row))
        canvas->pixels[(long)row * view->width + column] = 255;
}

/* Cuts off the part of ab where axis.p > LINE_LIMIT. Returns 0 if nothing is left. */
static int shorten(Vec *a, Vec *b, Vec axis)
{
    double da = dot(*a, axis) - LINE_LIMIT, db = dot(*b, axis) - LINE_LIMIT;
    if (da > 0 && db > 0)
        return 0;
    if (da > 0 || db > 0)
        *(da > 0 ? a : b) = mix(*a, *b, da / (da - db));
    return 1;
}

/* Bresenham's line, both ends included. */
static void draw_line(Canvas *canvas, Vec a, Vec b)
{
    static const Vec sides[4] = {{1, 0, 0}, {-1, 0, 0}, {0, 1, 0}, {0, -1, 0}};
    for (int i = 0; i < 4; i++)
        if (!shorten(&a, &b, sides[i]))
            return;

    int x = (int)floor(a.x), y = (int)floor(a.y);
    int x_end = (int)floor(b.x), y_end = (int)floor(b.y);
    int dx = abs(x_end - x), dy = abs(y_end - y);
    int step_x = x < x_end ? 1 : -1, step_y = y < y_end ? 1 : -1;
    int steps = dx > dy ? dx : dy, error = dx - dy;

    for (int i = 0; i <= steps; i++) {
        int twice = 2 * error;
        plot(canvas, x, y);
        if (twice > -dy) {
            error -= dy;
            x += step_x;
        }
        if (twice < dx) {
            error += dx;
            y += step_y;
        }
    }
}

static void draw_pin(Canvas *canvas, const Vertex *vertex)
{
    Vec tip = add(vertex->position, vertex->normal);
    double h_base = homogeneous(canvas->view, vertex->position);
    double h_tip = homogeneous(canvas->view, tip);
    if (h_base <= MIN_H)
        return;
    if (h_tip < MIN_H)
        tip = mix(vertex->position, tip, (h_base - MIN_H) / (h_base - h_tip));
    draw_line(canvas, vertex->screen, project(canvas->view, tip));
}

static void draw_wire(Canvas *canvas)
{
    const Scene *scene = canvas->scene;
    for (int f = 0; f < scene->face_count; f++) {
        const Face *face = &scene->faces[f];
        for (int k = 0; k < face->count; k++) {
            int from = face->index[k], to = face->index[(k + 1) % face->count];
            draw_line(canvas, scene->vertices[from].screen, scene->vertices[to].screen);
        }
    }
    for (int i = 0; i < scene->vertex_count; i++)
        draw_pin(canvas, &scene->vertices[i]);
}

unsigned char *render(const Scene *scene, const View *view)
{
    long area = (long)view->width * view->height;
    Canvas canvas = {.scene = scene, .view = view};

    canvas.clip.left = view->width * view->viewport.left;
    canvas.clip.right = view->width * view->viewport.right;
    canvas.clip.bottom = view->height * view->viewport.bottom;
    canvas.clip.top = view->height * view->viewport.top;
    canvas.pixels = allocate(area, 1);
    canvas.depths = allocate(area, sizeof(double));
    for (long i = 0; i < area; i++)
        canvas.depths[i] = -HUGE_VAL;

    if (view->mode == WIRE)
        draw_wire(&canvas);
    else
        for (int f = 0; f < scene->face_count; f++)
            fill_face(&canvas, f);

    free(canvas.depths);
    return canvas.pixels;
}
