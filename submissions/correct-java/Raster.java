import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.ToDoubleFunction;

/**
 * Clips and draws lines and polygons. Pixel centres are at whole coordinates and y runs down.
 * A vertex is x, y, depth, then any values to be interpolated.
 */
final class Raster {
    static final int X = 0, Y = 1, DEPTH = 2;
    /** Top and bottom come first: they cut along scanlines, which leaves the shading as it was. */
    private static final int[] CLIP_ORDER = {Y, X, DEPTH};

    private final int width, height;
    private final double[] min, max;
    private final byte[][] gray;
    private final double[][] nearest;

    /** min and max are opposite corners of the view volume. */
    Raster(int width, int height, double[] min, double[] max) {
        this.width = width;
        this.height = height;
        this.min = min;
        this.max = max;
        gray = new byte[height][width];
        nearest = new double[height][width];
        for (double[] row : nearest) Arrays.fill(row, Double.NEGATIVE_INFINITY);
    }

    static double[] mix(double[] a, double[] b, double t) {
        double[] result = new double[a.length];
        for (int i = 0; i < a.length; i++) result[i] = a[i] + t * (b[i] - a[i]);
        return result;
    }

    private static int round(double value) {
        return (int) Math.round(value);
    }

    /** Clips a line to the viewport (Liang-Barsky) and draws what is left. */
    void line(double[] a, double[] b) {
        final double inset = 1e-3; // so that a cut end rounds to a pixel inside
        double enter = 0, leave = 1;
        for (int axis = X; axis <= Y; axis++) {
            double delta = b[axis] - a[axis];
            double low = min[axis] + inset - a[axis], high = max[axis] - inset - a[axis];
            if (delta == 0) {
                if (low > 0 || high < 0) return;
            } else {
                enter = Math.max(enter, (delta > 0 ? low : high) / delta);
                leave = Math.min(leave, (delta > 0 ? high : low) / delta);
            }
        }
        if (enter > leave) return;
        double[] from = mix(a, b, enter), to = mix(a, b, leave);
        bresenham(round(from[X]), round(from[Y]), round(to[X]), round(to[Y]));
    }

    private void bresenham(int x, int y, int endX, int endY) {
        int dx = Math.abs(endX - x), dy = Math.abs(endY - y);
        int stepX = Integer.signum(endX - x), stepY = Integer.signum(endY - y);
        int error = dx - dy;
        for (int left = Math.max(dx, dy); left >= 0; left--) {
            if (x >= 0 && x < width && y >= 0 && y < height) gray[y][x] = (byte) 255;
            int twice = 2 * error;
            if (twice > -dy) {
                error -= dy;
                x += stepX;
            }
            if (twice < dx) {
                error += dx;
                y += stepY;
            }
        }
    }

    /** Clips a polygon to the view volume and fills it; shader gives a pixel's intensity. */
    void polygon(List<double[]> outline, ToDoubleFunction<double[]> shader) {
        for (List<double[]> piece : fallsApart(outline) ? triangles(outline) : List.of(outline)) {
            for (int axis : CLIP_ORDER) {
                piece = clip(piece, axis, min[axis], 1);
                piece = clip(piece, axis, max[axis], -1);
            }
            fill(piece, shader);
        }
    }

    /** One Sutherland-Hodgman pass, keeping the given side of a plane. */
    private static List<double[]> clip(List<double[]> outline, int axis, double limit, int side) {
        List<double[]> kept = new ArrayList<>();
        for (int i = 0; i < outline.size(); i++) {
            double[] a = outline.get(i), b = outline.get((i + 1) % outline.size());
            boolean aInside = side * (a[axis] - limit) >= 0, bInside = side * (b[axis] - limit) >= 0;
            if (aInside) kept.add(a);
            if (aInside != bInside) {
                // Always from the inside out, so that both faces at an edge get the same point.
                double[] in = aInside ? a : b, out = aInside ? b : a;
                double[] cut = mix(in, out, (limit - in[axis]) / (out[axis] - in[axis]));
                cut[axis] = limit;
                kept.add(cut);
            }
        }
        return kept;
    }

    /** Whether a plane may cut the polygon into pieces, which clip would join with false edges. */
    private boolean fallsApart(List<double[]> outline) {
        for (int axis : CLIP_ORDER) {
            int lowCuts = 0, highCuts = 0;
            for (int i = 0; i < outline.size(); i++) {
                double a = outline.get(i)[axis], b = outline.get((i + 1) % outline.size())[axis];
                if ((a < min[axis]) != (b < min[axis])) lowCuts++;
                if ((a > max[axis]) != (b > max[axis])) highCuts++;
            }
            if (lowCuts > 2 || highCuts > 2) return true;
        }
        return false;
    }

    private static double turn(double[] a, double[] b, double[] c) {
        return (b[X] - a[X]) * (c[Y] - a[Y]) - (b[Y] - a[Y]) * (c[X] - a[X]);
    }

    /** Splits a polygon by ear clipping. */
    private static List<List<double[]>> triangles(List<double[]> outline) {
        double area = 0;
        for (int i = 2; i < outline.size(); i++) area += turn(outline.get(0), outline.get(i - 1), outline.get(i));
        List<double[]> ring = new ArrayList<>(outline);
        List<List<double[]>> result = new ArrayList<>();
        while (ring.size() >= 3) {
            int size = ring.size(), i = 0;
            while (i < size - 1 && !isEar(ring, i, area)) i++;
            result.add(List.of(ring.get((i + size - 1) % size), ring.get(i), ring.get((i + 1) % size)));
            ring.remove(i);
        }
        return result;
    }

    private static boolean isEar(List<double[]> ring, int i, double area) {
        final double tiny = 1e-6;
        int size = ring.size();
        double[] a = ring.get((i + size - 1) % size), b = ring.get(i), c = ring.get((i + 1) % size);
        if (turn(a, b, c) / area < tiny) return false;
        for (double[] p : ring) {
            if (p == a || p == b || p == c) continue;
            if (Math.min(turn(a, b, p) / area, Math.min(turn(b, c, p) / area, turn(c, a, p) / area)) > -tiny) {
                return false;
            }
        }
        return true;
    }

    private void fill(List<double[]> outline, ToDoubleFunction<double[]> shader) {
        List<double[]> crossings = new ArrayList<>();
        for (int i = 0; i < outline.size(); i++) {
            double[] a = outline.get(i), b = outline.get((i + 1) % outline.size());
            if (a[Y] < b[Y]) walkEdge(a, b, crossings);
            else walkEdge(b, a, crossings);
        }
        crossings.sort(Comparator.<double[]>comparingDouble(c -> c[Y]).thenComparingDouble(c -> c[X]));
        for (int i = 0; i + 1 < crossings.size(); i += 2) span(crossings.get(i), crossings.get(i + 1), shader);
    }

    /** Adds an edge's crossing of each scanline but its last, stepping x by Bresenham's error term. */
    private static void walkEdge(double[] top, double[] bottom, List<double[]> crossings) {
        int x = round(top[X]), firstY = round(top[Y]);
        int dx = round(bottom[X]) - x, dy = round(bottom[Y]) - firstY;
        int error = -dy;
        for (int step = 0; step < dy; step++) {
            double[] crossing = mix(top, bottom, (double) step / dy);
            crossing[X] = x;
            crossing[Y] = firstY + step;
            crossings.add(crossing);
            error += 2 * Math.abs(dx);
            while (error > 0) {
                x += Integer.signum(dx);
                error -= 2 * dy;
            }
        }
    }

    private void span(double[] left, double[] right, ToDoubleFunction<double[]> shader) {
        int y = (int) left[Y];
        if (y < 0 || y >= height) return;
        for (int x = Math.max(0, (int) left[X]); x < Math.min(width, right[X]); x++) {
            double[] pixel = mix(left, right, (x - left[X]) / (right[X] - left[X]));
            if (pixel[DEPTH] > nearest[y][x]) {
                nearest[y][x] = pixel[DEPTH];
                double intensity = Math.max(0, Math.min(1, shader.applyAsDouble(pixel)));
                gray[y][x] = (byte) round(255 * intensity);
            }
        }
    }

    /** Writes a 24-bit BMP, whose rows go from the bottom up and are padded to four bytes. */
    void save(Path path) throws IOException {
        final int header = 54;
        int stride = (3 * width + 3) / 4 * 4;
        ByteBuffer file = ByteBuffer.allocate(header + stride * height).order(ByteOrder.LITTLE_ENDIAN);
        file.put((byte) 'B').put((byte) 'M').putInt(file.capacity()).putInt(0).putInt(header);
        file.putInt(40).putInt(width).putInt(height).putShort((short) 1).putShort((short) 24);
        file.putInt(0).putInt(stride * height).putInt(2835).putInt(2835).putInt(0).putInt(0);
        for (int y = 0; y < height; y++) {
            file.position(header + stride * (height - 1 - y));
            for (byte value : gray[y]) file.put(value).put(value).put(value);
        }
        Files.write(path, file.array());
    }
}
