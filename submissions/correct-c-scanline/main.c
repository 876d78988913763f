/* Lab 4: reads a scene and a view, renders them and writes a binary PGM. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lab4.h"

int tracing;

static void fail(const char *message, const char *detail)
{
    fprintf(stderr, "lab4: %s %s\n", message, detail);
    exit(1);
}

void *allocate(long count, long size)
{
    void *memory = calloc(count > 0 ? count : 1, size);
    if (!memory)
        fail("out of", "memory");
    return memory;
}

static FILE *open_file(const char *path, const char *how)
{
    FILE *file = fopen(path, how);
    if (!file)
        fail("cannot open", path);
    return file;
}

static double read_number(FILE *in)
{
    double value;
    if (fscanf(in, "%lf", &value) != 1)
        fail("expected", "a number");
    return value;
}

static Vec read_vec(FILE *in)
{
    Vec a;
    a.x = read_number(in);
    a.y = read_number(in);
    a.z = read_number(in);
    return a;
}

static Rect read_rect(FILE *in)
{
    Rect box;
    box.left = read_number(in);
    box.right = read_number(in);
    box.bottom = read_number(in);
    box.top = read_number(in);
    return box;
}

static void read_face(FILE *in, Face *face, int vertex_count)
{
    face->count = (int)read_number(in);
    if (face->count < 3)
        fail("a face needs", "three vertices");
    face->index = allocate(face->count, sizeof(int));
    for (int k = 0; k < face->count; k++) {
        face->index[k] = (int)read_number(in);
        if (face->index[k] < 0 || face->index[k] >= vertex_count)
            fail("bad", "vertex index");
    }
    if (fscanf(in, " diffuse %lf specular %lf %lf", &face->kd, &face->ks, &face->power) != 3)
        fail("bad", "material");
}

static void read_scene(const char *path, Scene *scene)
{
    FILE *in = open_file(path, "r");
    scene->vertex_count = (int)read_number(in);
    scene->vertices = allocate(scene->vertex_count, sizeof(Vertex));
    for (int i = 0; i < scene->vertex_count; i++) {
        scene->vertices[i].position = read_vec(in);
        scene->vertices[i].normal = read_vec(in);
    }
    scene->face_count = (int)read_number(in);
    scene->faces = allocate(scene->face_count, sizeof(Face));
    for (int f = 0; f < scene->face_count; f++)
        read_face(in, &scene->faces[f], scene->vertex_count);
    fclose(in);
}

static void read_light(FILE *in, View *view)
{
    Light light;
    light.position = read_vec(in);
    light.intensity = read_number(in);
    view->lights = realloc(view->lights, (view->light_count + 1) * sizeof(Light));
    if (!view->lights)
        fail("out of", "memory");
    view->lights[view->light_count++] = light;
}

static void read_view(const char *path, View *view)
{
    FILE *in = open_file(path, "r");
    char word[32];
    while (fscanf(in, "%31s", word) == 1) {
        if (!strcmp(word, "r")) view->r = read_vec(in);
        else if (!strcmp(word, "lookat")) view->lookat = read_vec(in);
        else if (!strcmp(word, "up")) view->up = read_vec(in);
        else if (!strcmp(word, "e")) view->e = read_number(in);
        else if (!strcmp(word, "window")) view->window = read_rect(in);
        else if (!strcmp(word, "front")) view->front = read_number(in);
        else if (!strcmp(word, "back")) view->back = read_number(in);
        else if (!strcmp(word, "viewport")) view->viewport = read_rect(in);
        else if (!strcmp(word, "wire")) view->mode = WIRE;
        else if (!strcmp(word, "flat")) view->mode = FLAT;
        else if (!strcmp(word, "gouraud")) view->mode = GOURAUD;
        else if (!strcmp(word, "phong")) view->mode = PHONG;
        else if (!strcmp(word, "ambient")) view->ambient = read_number(in);
        else if (!strcmp(word, "light")) read_light(in, view);
        else if (!strcmp(word, "size")) {
            view->width = (int)read_number(in);
            view->height = (int)read_number(in);
        } else
            fail("unknown keyword", word);
    }
    fclose(in);
    if (view->width < 1 || view->height < 1)
        fail("no picture size in", path);
}

static void average_faces(Scene *scene)
{
    for (int f = 0; f < scene->face_count; f++) {
        Face *face = &scene->faces[f];
        Vec normals = {0, 0, 0}, positions = {0, 0, 0};
        for (int k = 0; k < face->count; k++) {
            normals = add(normals, scene->vertices[face->index[k]].normal);
            positions = add(positions, scene->vertices[face->index[k]].position);
        }
        face->normal = unit(normals);
        face->center = scale(positions, 1.0 / face->count);
        if (tracing) {
            printf("face %d normal = %f %f %f\n", f, face->normal.x, face->normal.y, face->normal.z);
            printf("face %d center = %f %f %f\n", f, face->center.x, face->center.y, face->center.z);
        }
    }
}

static void transform_vertices(Scene *scene, const View *view)
{
    for (int i = 0; i < scene->vertex_count; i++) {
        Vec s = project(view, scene->vertices[i].position);
        scene->vertices[i].screen = s;
        if (tracing)
            printf("vertex %d = %f %f %f\n", i, s.x, s.y, s.z);
    }
}

/* Row 0 of the picture is the bottom, but the file starts at the top. */
static void write_pgm(const char *path, const unsigned char *pixels, int width, int height)
{
    FILE *out = open_file(path, "wb");
    fprintf(out, "P5\n%d %d\n255\n", width, height);
    for (int row = height - 1; row >= 0; row--)
        fwrite(pixels + (long)row * width, 1, width, out);
    if (fclose(out) != 0)
        fail("cannot write", path);
}

int main(int argc, char **argv)
{
    static Scene scene;
    static View view;
    const char *trace = getenv("LAB_TRACE");

    if (argc != 4)
        fail("usage:", "lab4 SCENE VIEW IMAGE");
    tracing = trace && !strcmp(trace, "1");

    read_scene(argv[1], &scene);
    average_faces(&scene);
    read_view(argv[2], &view);
    setup_camera(&view);
    transform_vertices(&scene, &view);

    unsigned char *pixels = render(&scene, &view);
    write_pgm(argv[3], pixels, view.width, view.height);
    free(pixels);
    return 0;
}
