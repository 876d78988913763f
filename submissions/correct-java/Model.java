import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.StringTokenizer;

/** Everything in the scene file and the view file. */
final class Model {
    double[][] points, normals;
    int[][] faces;
    double[] diffuse, specular, exponent;

    double[] r, lookat, up, window, viewport;
    double e, front, back, ambient;
    int width, height;
    String mode;
    /** Each light is x, y, z, intensity. */
    final List<double[]> lights = new ArrayList<>();

    private StringTokenizer words;

    Model(Path scene, Path view) throws IOException {
        words = new StringTokenizer(Files.readString(scene));
        readScene();
        words = new StringTokenizer(Files.readString(view));
        readView();
    }

    private void readScene() {
        points = new double[integer()][];
        normals = new double[points.length][];
        for (int i = 0; i < points.length; i++) {
            points[i] = numbers(3);
            normals[i] = numbers(3);
        }
        faces = new int[integer()][];
        diffuse = new double[faces.length];
        specular = new double[faces.length];
        exponent = new double[faces.length];
        for (int f = 0; f < faces.length; f++) {
            faces[f] = new int[integer()];
            for (int k = 0; k < faces[f].length; k++) faces[f][k] = integer();
            words.nextToken();
            diffuse[f] = number();
            words.nextToken();
            specular[f] = number();
            exponent[f] = number();
        }
    }

    private void readView() {
        while (words.hasMoreTokens()) {
            String word = words.nextToken();
            switch (word) {
                case "r" -> r = numbers(3);
                case "lookat" -> lookat = numbers(3);
                case "up" -> up = numbers(3);
                case "e" -> e = number();
                case "window" -> window = numbers(4);
                case "front" -> front = number();
                case "back" -> back = number();
                case "viewport" -> viewport = numbers(4);
                case "size" -> {
                    width = integer();
                    height = integer();
                }
                case "wire", "flat", "gouraud", "phong" -> mode = word;
                case "ambient" -> ambient = number();
                case "light" -> lights.add(numbers(4));
                default -> throw new IllegalArgumentException("unknown keyword " + word);
            }
        }
    }

    private int integer() {
        return Integer.parseInt(words.nextToken());
    }

    private double number() {
        return Double.parseDouble(words.nextToken());
    }

    private double[] numbers(int count) {
        double[] values = new double[count];
        for (int i = 0; i < count; i++) values[i] = number();
        return values;
    }
}
