/*
 * Lab 4: a scanline renderer that steps its edges and spans in fixed point.
 * Vertices are cut down to whole pixels first, and a face covers its own outline.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* 16.16 fixed point, kept in a long long so that far-off vertices do not overflow. */
typedef long long fixed;
#define ONE 65536LL
#define HALF (ONE / 2)
#define FIX(x) ((fixed)llround((x) * ONE))
#define WHOLE(x) ((x) >> 16)

/* Small quantities are counted in finer units, so that a step keeps enough digits. */
#define DEPTH_UNITS 32767.0
#define WORLD_UNITS 1024.0
#define FAR_DEPTH FIX(-DEPTH_UNITS)

/* The values that are stepped: column, depth, gray, world position and normal. */
enum { COL, DEPTH, GRAY, PX, PY, PZ, NX, NY, NZ, VALUES };
enum { LEFT, RIGHT, BOTTOM, TOP };
enum { WIRE, FLAT, GOURAUD, PHONG };

struct vertex {
    double p[3], normal[3], depth;
    long long col, row;
};

struct face {
    int sides, *corner;
    double kd, ks, shine;
    double normal[3], center[3];
};

struct edge {
    long long row0, row1; /* row0 <= row1 */
    fixed now[VALUES], step[VALUES];
};

static struct vertex *verts;
static struct face *faces;
static int nverts, nfaces;

static double ref[3], lookat[3], up[3], eye_dist, window[4], front, back, port[4], ambient;
static double (*lights)[4];
static int nlights, width, height, mode, trace;

static double eye[3], M[4][4];
static int col_min, col_max, row_min, row_max;
static unsigned char *image;
static fixed *zbuffer;

static void die(const char *why)
{
    fprintf(stderr, "donut: %s\n", why);
    exit(1);
}

static void *grow(void *old, size_t bytes)
{
    void *block = realloc(old, bytes ? bytes : 1);
    if (block == NULL)
        die("out of memory");
    return block;
}

/* ---- vectors and matrices ---- */

static double dot(const double *a, const double *b)
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static void normalize(double *a)
{
    double len = sqrt(dot(a, a));
    for (int i = 0; i < 3 && len > 0; i++)
        a[i] /= len;
}

static void direction(const double *from, const double *to, double *out)
{
    for (int i = 0; i < 3; i++)
        out[i] = to[i] - from[i];
    normalize(out);
}

static void cross(const double *a, const double *b, double *out)
{
    out[0] = a[1] * b[2] - a[2] * b[1];
    out[1] = a[2] * b[0] - a[0] * b[2];
    out[2] = a[0] * b[1] - a[1] * b[0];
}

static void matmul(double a[4][4], double b[4][4], double out[4][4])
{
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++)
            out[i][j] = a[i][0] * b[0][j] + a[i][1] * b[1][j] + a[i][2] * b[2][j] + a[i][3] * b[3][j];
}

static void show(const char *name, const double *values, int count)
{
    printf("%s =", name);
    for (int i = 0; i < count; i++)
        printf(" %.3f", values[i]);
    printf("\n");
}

/* ---- input ---- */

static void get_reals(FILE *fp, double *out, int count)
{
    for (int i = 0; i < count; i++)
        if (fscanf(fp, "%lf", &out[i]) != 1)
            die("a number is missing");
}

static int get_int(FILE *fp)
{
    int value;
    if (fscanf(fp, "%d", &value) != 1 || value < 0)
        die("a count or an index is missing");
    return value;
}

static void get_field(FILE *fp, const char *keyword, double *out, int count)
{
    char word[32];
    if (fscanf(fp, "%31s", word) != 1 || strcmp(word, keyword) != 0)
        die("a keyword is missing");
    get_reals(fp, out, count);
}

static void load_scene(const char *path)
{
    FILE *fp = fopen(path, "r");
    if (fp == NULL)
        die("cannot open the scene");

    nverts = get_int(fp);
    verts = grow(NULL, nverts * sizeof *verts);
    for (int i = 0; i < nverts; i++) {
        get_reals(fp, verts[i].p, 3);
        get_reals(fp, verts[i].normal, 3);
    }

    nfaces = get_int(fp);
    faces = grow(NULL, nfaces * sizeof *faces);
    for (struct face *f = faces; f < faces + nfaces; f++) {
        *f = (struct face){.sides = get_int(fp)};
        if (f->sides < 3)
            die("a face has too few vertices");
        f->corner = grow(NULL, f->sides * sizeof(int));
        for (int k = 0; k < f->sides; k++) {
            f->corner[k] = get_int(fp);
            if (f->corner[k] >= nverts)
                die("an index is too large");
            for (int i = 0; i < 3; i++) {
                f->normal[i] += verts[f->corner[k]].normal[i] / f->sides;
                f->center[i] += verts[f->corner[k]].p[i] / f->sides;
            }
        }
        normalize(f->normal);
        get_field(fp, "diffuse", &f->kd, 1);
        get_field(fp, "specular", &f->ks, 1);
        get_reals(fp, &f->shine, 1);
    }
    fclose(fp);
}

static void load_view(const char *path)
{
    static const char *modes[] = {"wire", "flat", "gouraud", "phong"};
    char word[32];
    double size[2];
    FILE *fp = fopen(path, "r");
    if (fp == NULL)
        die("cannot open the view");

    get_field(fp, "r", ref, 3);
    get_field(fp, "lookat", lookat, 3);
    get_field(fp, "up", up, 3);
    get_field(fp, "e", &eye_dist, 1);
    get_field(fp, "window", window, 4);
    get_field(fp, "front", &front, 1);
    get_field(fp, "back", &back, 1);
    get_field(fp, "viewport", port, 4);
    get_field(fp, "size", size, 2);
    width = (int)size[0];
    height = (int)size[1];
    if (width < 1 || height < 1)
        die("the picture has no size");

    if (fscanf(fp, "%31s", word) != 1)
        die("the mode is missing");
    for (mode = WIRE; strcmp(word, modes[mode]) != 0; mode++)
        if (mode == PHONG)
            die("unknown mode");

    get_field(fp, "ambient", &ambient, 1);
    while (fscanf(fp, "%31s", word) == 1 && strcmp(word, "light") == 0) {
        lights = grow(lights, (nlights + 1) * sizeof *lights);
        get_reals(fp, lights[nlights++], 4);
    }
    fclose(fp);
}

/* ---- camera ---- */

static void make_camera(void)
{
    double u[3], v[3], n[3], PV[4][4];

    direction(lookat, ref, n);
    cross(up, n, u);
    normalize(u);
    cross(n, u, v);
    for (int i = 0; i < 3; i++)
        eye[i] = ref[i] + eye_dist * n[i];

    /* The picture runs from pixel 0 to pixel width - 1, and likewise upward. */
    double x0 = (width - 1) * port[LEFT], x1 = (width - 1) * port[RIGHT];
    double y0 = (height - 1) * port[BOTTOM], y1 = (height - 1) * port[TOP];
    double sx = (x1 - x0) / (window[RIGHT] - window[LEFT]);
    double sy = (y1 - y0) / (window[TOP] - window[BOTTOM]);
    double zf = front * eye_dist / (eye_dist - front);
    double zb = back * eye_dist / (eye_dist - back);

    double V[4][4] = {{u[0], u[1], u[2], -dot(u, ref)},
                      {v[0], v[1], v[2], -dot(v, ref)},
                      {n[0], n[1], n[2], -dot(n, ref)},
                      {0, 0, 0, 1}};
    double P[4][4] = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, -1 / eye_dist, 1}};
    double S[4][4] = {{sx, 0, 0, x0 - sx * window[LEFT]},
                      {0, sy, 0, y0 - sy * window[BOTTOM]},
                      {0, 0, 1 / (zf - zb), -zf / (zf - zb)},
                      {0, 0, 0, 1}};
    matmul(P, V, PV);
    matmul(S, PV, M);

    col_min = (int)fmax(0, ceil(x0));
    col_max = (int)fmin(width - 1, floor(x1));
    row_min = (int)fmax(0, ceil(y0));
    row_max = (int)fmin(height - 1, floor(y1));

    if (trace) {
        show("u", u, 3);
        show("v", v, 3);
        show("n", n, 3);
        show("eye", eye, 3);
        show("V", (double *)V, 16);
        show("P", (double *)P, 16);
        show("S", (double *)S, 16);
        show("M", (double *)M, 16);
    }
}

static double h_of(const double *p)
{
    return dot(M[3], p) + M[3][3];
}

static void to_screen(const double *p, double *out)
{
    for (int i = 0; i < 3; i++)
        out[i] = (dot(M[i], p) + M[i][3]) / h_of(p);
}

static void place_vertices(void)
{
    for (int i = 0; i < nverts; i++) {
        double s[3];
        to_screen(verts[i].p, s);
        verts[i].col = (long long)floor(s[0]);
        verts[i].row = (long long)floor(s[1]);
        verts[i].depth = s[2];
        if (trace)
            printf("vertex %d = %.3f %.3f %.3f\n", i, s[0], s[1], s[2]);
    }
}

/* ---- light ---- */

/* The intensity at p, already clamped to 0..1. */
static double shade(const struct face *f, const double *p, const double *N)
{
    double L[3], E[3], R[3], sum = f->kd * ambient;

    direction(p, eye, E);
    for (int j = 0; j < nlights; j++) {
        direction(p, lights[j], L);
        double nl = dot(N, L);
        if (nl > 0) {
            for (int i = 0; i < 3; i++)
                R[i] = 2 * nl * N[i] - L[i];
            double re = dot(R, E);
            sum += lights[j][3] * f->kd * nl;
            if (re > 0)
                sum += lights[j][3] * f->ks * pow(re, f->shine);
        }
    }
    return sum < 0 ? 0 : sum > 1 ? 1 : sum;
}

/* ---- filling ---- */

/* Sets up a DDA from a to b in `length` steps, of which the first `skip` are already taken. */
static void start_dda(const fixed *a, const fixed *b, long long length, long long skip, fixed *now, fixed *step)
{
    for (int i = 0; i < VALUES; i++) {
        double slope = length > 0 ? (double)(b[i] - a[i]) / length : 0;
        step[i] = llround(slope);
        now[i] = a[i] + llround(slope * skip);
    }
}

static void advance(fixed *now, const fixed *step)
{
    for (int i = 0; i < VALUES; i++)
        now[i] += step[i];
}

static int pixel_gray(const struct face *f, const fixed *value)
{
    if (mode == PHONG) {
        double p[3], N[3];
        for (int i = 0; i < 3; i++) {
            p[i] = value[PX + i] / (WORLD_UNITS * ONE);
            N[i] = value[NX + i] / (WORLD_UNITS * ONE);
        }
        normalize(N);
        return (int)(255 * shade(f, p, N));
    }
    fixed gray = WHOLE(value[GRAY]);
    return gray < 0 ? 0 : gray > 255 ? 255 : (int)gray; /* the steps may overshoot a little */
}

/* Draws from a to b on one row, both ends included. */
static void span(const struct face *f, long long row, const fixed *a, const fixed *b)
{
    long long left = WHOLE(a[COL] + HALF), right = WHOLE(b[COL] + HALF);
    long long first = left < col_min ? col_min : left;
    long long last = right > col_max ? col_max : right;
    fixed now[VALUES], step[VALUES];

    if (row < row_min || row > row_max)
        return;
    start_dda(a, b, right - left, first - left, now, step);
    for (long long col = first; col <= last; col++) {
        long long at = row * width + col;
        fixed z = now[DEPTH];
        if (FAR_DEPTH <= z && z <= 0 && zbuffer[at] <= z) {
            zbuffer[at] = z;
            image[at] = pixel_gray(f, now);
        }
        advance(now, step);
    }
}

static void corner_values(int id, fixed value[][VALUES])
{
    const struct face *f = &faces[id];
    double level = mode == FLAT ? shade(f, f->center, f->normal) : 0;

    if (trace) {
        printf("face %d ", id);
        show("normal", f->normal, 3);
        printf("face %d ", id);
        show("center", f->center, 3);
        if (mode == FLAT)
            printf("face %d intensity = %.3f\n", id, level);
    }
    for (int k = 0; k < f->sides; k++) {
        const struct vertex *vert = &verts[f->corner[k]];
        if (mode == GOURAUD) {
            level = shade(f, vert->p, vert->normal);
            if (trace)
                printf("face %d vertex %d intensity = %.3f\n", id, f->corner[k], level);
        }
        value[k][COL] = vert->col * ONE;
        value[k][DEPTH] = FIX(vert->depth * DEPTH_UNITS);
        value[k][GRAY] = FIX(255 * level);
        for (int i = 0; i < 3; i++) {
            value[k][PX + i] = FIX(vert->p[i] * WORLD_UNITS);
            value[k][NX + i] = FIX(vert->normal[i] * WORLD_UNITS);
        }
    }
}

static int by_column(const void *a, const void *b)
{
    fixed ca = (*(struct edge *const *)a)->now[COL], cb = (*(struct edge *const *)b)->now[COL];
    return (ca > cb) - (ca < cb);
}

static void fill(int id)
{
    const struct face *f = &faces[id];
    fixed value[f->sides][VALUES];
    struct edge edges[f->sides], *active[f->sides];
    long long bottom = row_max + 1, top = row_min - 1;

    corner_values(id, value);
    for (int k = 0; k < f->sides; k++) {
        int lo = k, hi = (k + 1) % f->sides;
        const struct vertex *a = &verts[f->corner[lo]], *b = &verts[f->corner[hi]];
        if (a->row > b->row || (a->row == b->row && a->col > b->col)) {
            lo = hi;
            hi = k;
        }
        struct edge *e = &edges[k];
        e->row0 = verts[f->corner[lo]].row;
        e->row1 = verts[f->corner[hi]].row;
        long long skip = e->row0 < row_min ? row_min - e->row0 : 0;
        start_dda(value[lo], value[hi], e->row1 - e->row0, skip, e->now, e->step);
        if (e->row0 < bottom)
            bottom = e->row0;
        if (e->row1 > top)
            top = e->row1;

        /* The scanlines below leave out level edges and the top pixel of the others. */
        span(f, e->row1, e->row0 == e->row1 ? value[lo] : value[hi], value[hi]);
    }

    for (long long row = bottom < row_min ? row_min : bottom; row < top && row <= row_max; row++) {
        int count = 0;
        for (int k = 0; k < f->sides; k++)
            if (edges[k].row0 <= row && row < edges[k].row1)
                active[count++] = &edges[k];
        qsort(active, count, sizeof *active, by_column);
        for (int k = 0; k + 1 < count; k += 2)
            span(f, row, active[k]->now, active[k + 1]->now);
        for (int k = 0; k < count; k++)
            advance(active[k]->now, active[k]->step);
    }
}

/* ---- wire ---- */

/* A DDA line without its last pixel. */
static void line(long long col0, long long row0, long long col1, long long row1)
{
    long long dc = col1 - col0, dr = row1 - row0;
    int steep = llabs(dr) > llabs(dc);
    long long length = steep ? llabs(dr) : llabs(dc);
    if (length == 0)
        return;

    /* Only the steps that are on the picture along the longer axis need to be taken. */
    long long origin = steep ? row0 : col0, size = steep ? height : width;
    long long enter = (steep ? dr : dc) > 0 ? -origin : origin - (size - 1);
    long long skip = enter > 0 ? enter : 0;

    fixed col_step = FIX((double)dc / length), row_step = FIX((double)dr / length);
    fixed x = col0 * ONE + FIX((double)dc * skip / length) + HALF;
    fixed y = row0 * ONE + FIX((double)dr * skip / length) + HALF;
    for (long long i = skip; i < length && i < enter + size; i++) {
        long long col = WHOLE(x), row = WHOLE(y);
        if (col_min <= col && col <= col_max && row_min <= row && row <= row_max)
            image[row * width + col] = 255;
        x += col_step;
        y += row_step;
    }
}

static void pin(const struct vertex *vert)
{
    double tip[3], s[3], reach = 1;

    /* A pin that would pass the eye stops just short of it. */
    double h = h_of(vert->p), change = dot(M[3], vert->normal);
    if (h + change < 0.001 * h)
        reach = -0.999 * h / change;
    for (int i = 0; i < 3; i++)
        tip[i] = vert->p[i] + reach * vert->normal[i];
    to_screen(tip, s);
    line(vert->col, vert->row, (long long)floor(s[0]), (long long)floor(s[1]));
}

static void wireframe(void)
{
    for (const struct face *f = faces; f < faces + nfaces; f++)
        for (int k = 0; k < f->sides; k++) {
            const struct vertex *from = &verts[f->corner[k]], *to = &verts[f->corner[(k + 1) % f->sides]];
            line(from->col, from->row, to->col, to->row);
        }
    for (int i = 0; i < nverts; i++)
        pin(&verts[i]);
}

/* ---- output ---- */

static void save(const char *path)
{
    FILE *fp = fopen(path, "w");
    if (fp == NULL)
        die("cannot create the picture");
    fprintf(fp, "P2\n%d %d\n255\n", width, height);
    for (int row = height - 1; row >= 0; row--)
        for (int col = 0; col < width; col++)
            fprintf(fp, "%d%c", image[row * width + col], col % 16 == 15 || col == width - 1 ? '\n' : ' ');
    if (fclose(fp) != 0)
        die("cannot write the picture");
}

int main(int argc, char **argv)
{
    if (argc != 4)
        die("usage: donut SCENE VIEW IMAGE");
    trace = getenv("LAB_TRACE") != NULL && strcmp(getenv("LAB_TRACE"), "1") == 0;

    load_scene(argv[1]);
    load_view(argv[2]);
    make_camera();
    place_vertices();

    size_t pixels = (size_t)width * height;
    image = memset(grow(NULL, pixels), 0, pixels);
    zbuffer = grow(NULL, pixels * sizeof *zbuffer);
    for (size_t i = 0; i < pixels; i++)
        zbuffer[i] = 2 * FAR_DEPTH;

    if (mode == WIRE)
        wireframe();
    else
        for (int id = 0; id < nfaces; id++)
            fill(id);
    save(argv[3]);
    return 0;
}
