import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Lab 4: the camera, the light and the four modes. */
public final class Main {
    /** Where a screen vertex keeps its values, after x, y and depth. */
    private static final int INTENSITY = 3, POSITION = 4, NORMAL = 7, VERTEX_SIZE = 10;

    private final Model model;
    private final double[] eye;
    private final double[][] matrix;
    private final Raster raster;

    public static void main(String[] args) throws IOException {
        if (args.length != 3) {
            System.err.println("usage: java Main SCENE VIEW IMAGE");
            System.exit(2);
        }
        Main lab = new Main(new Model(Path.of(args[0]), Path.of(args[1])));
        lab.draw();
        lab.raster.save(Path.of(args[2]));
    }

    private Main(Model model) {
        this.model = model;
        double[] n = unit(minus(model.r, model.lookat));
        double[] u = unit(cross(model.up, n));
        double[] v = cross(n, u);
        eye = plus(model.r, times(model.e, n));
        double[][] viewing = {
            {u[0], u[1], u[2], -dot(u, model.r)},
            {v[0], v[1], v[2], -dot(v, model.r)},
            {n[0], n[1], n[2], -dot(n, model.r)},
            {0, 0, 0, 1}};
        double[][] perspective = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, -1 / model.e, 1}};

        // Shifted half a pixel, which puts pixel centres at whole coordinates.
        double left = model.width * model.viewport[0] - 0.5, right = model.width * model.viewport[1] - 0.5;
        double bottom = model.height * model.viewport[2] - 0.5, top = model.height * model.viewport[3] - 0.5;
        double[] window = model.window;
        double sx = (right - left) / (window[1] - window[0]);
        double sy = (top - bottom) / (window[3] - window[2]);
        double front = model.front / (1 - model.front / model.e);
        double back = model.back / (1 - model.back / model.e);
        double[][] screen = {
            {sx, 0, 0, left - sx * window[0]},
            {0, sy, 0, bottom - sy * window[2]},
            {0, 0, 1 / (front - back), -front / (front - back)},
            {0, 0, 0, 1}};
        matrix = product(screen, product(perspective, viewing));
        raster = new Raster(model.width, model.height,
                new double[] {left, flip(top), -1}, new double[] {right, flip(bottom), 0});
    }

    /** Turns a row counted from the bottom into one counted from the top. */
    private double flip(double row) {
        return model.height - 1 - row;
    }

    private double homogeneous(int row, double[] p) {
        return dot(matrix[row], p) + matrix[row][3];
    }

    private double[] project(double[] p) {
        double h = homogeneous(3, p);
        return new double[] {homogeneous(0, p) / h, flip(homogeneous(1, p) / h), homogeneous(2, p) / h};
    }

    private void draw() {
        if (!model.mode.equals("wire")) {
            for (int f = 0; f < model.faces.length; f++) drawFace(f);
            return;
        }
        for (int[] face : model.faces) {
            for (int k = 0; k < face.length; k++) {
                drawLine(model.points[face[k]], model.points[face[(k + 1) % face.length]]);
            }
        }
        for (int i = 0; i < model.points.length; i++) {
            drawLine(model.points[i], plus(model.points[i], model.normals[i]));
        }
    }

    /** Draws the part of a line that is in front of the eye. */
    private void drawLine(double[] a, double[] b) {
        final double least = 1e-6;
        double ha = homogeneous(3, a), hb = homogeneous(3, b);
        if (ha < least && hb < least) return;
        double[] cut = Raster.mix(a, b, (least - ha) / (hb - ha));
        raster.line(project(ha < least ? cut : a), project(hb < least ? cut : b));
    }

    private void drawFace(int f) {
        List<double[]> outline = new ArrayList<>();
        double[] pointSum = new double[3], normalSum = new double[3];
        for (int index : model.faces[f]) {
            double[] point = model.points[index], normal = model.normals[index];
            if (homogeneous(3, point) <= 0) return;
            double[] vertex = Arrays.copyOf(project(point), VERTEX_SIZE);
            vertex[INTENSITY] = Math.min(1, intensity(f, point, normal));
            System.arraycopy(point, 0, vertex, POSITION, 3);
            System.arraycopy(normal, 0, vertex, NORMAL, 3);
            outline.add(vertex);
            pointSum = plus(pointSum, point);
            normalSum = plus(normalSum, normal);
        }
        switch (model.mode) {
            case "flat" -> {
                double flat = intensity(f, times(1.0 / outline.size(), pointSum), unit(normalSum));
                raster.polygon(outline, pixel -> flat);
            }
            case "gouraud" -> raster.polygon(outline, pixel -> pixel[INTENSITY]);
            default -> raster.polygon(outline,
                    pixel -> intensity(f, slice(pixel, POSITION), unit(slice(pixel, NORMAL))));
        }
    }

    private double intensity(int f, double[] point, double[] normal) {
        double[] toEye = unit(minus(eye, point));
        double sum = model.diffuse[f] * model.ambient;
        for (double[] light : model.lights) {
            double[] toLight = unit(minus(light, point));
            double cosine = dot(normal, toLight);
            if (cosine > 0) {
                double[] reflection = minus(times(2 * cosine, normal), toLight);
                double shine = Math.pow(Math.max(0, dot(reflection, toEye)), model.exponent[f]);
                sum += light[3] * (model.diffuse[f] * cosine + model.specular[f] * shine);
            }
        }
        return sum;
    }

    private static double[] slice(double[] values, int start) {
        return Arrays.copyOfRange(values, start, start + 3);
    }

    private static double[] plus(double[] a, double[] b) {
        return new double[] {a[0] + b[0], a[1] + b[1], a[2] + b[2]};
    }

    private static double[] minus(double[] a, double[] b) {
        return new double[] {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
    }

    private static double[] times(double s, double[] a) {
        return new double[] {s * a[0], s * a[1], s * a[2]};
    }

    private static double dot(double[] a, double[] b) {
        return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
    }

    private static double[] cross(double[] a, double[] b) {
        return new double[] {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
    }

    private static double[] unit(double[] a) {
        double length = Math.sqrt(dot(a, a));
        return length > 0 ? times(1 / length, a) : a;
    }

    private static double[][] product(double[][] a, double[][] b) {
        double[][] c = new double[4][4];
        for (int i = 0; i < 4; i++) {
            for (int j = 0; j < 4; j++) {
                for (int k = 0; k < 4; k++) c[i][j] += a[i][k] * b[k][j];
            }
        }
        return c;
    }
}
