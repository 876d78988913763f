//! Lab 4: a scanline renderer for whole polygons. Usage: render SCENE VIEW IMAGE

use std::{env, fs, process};

type V3 = [f64; 3];
/// Column, row, depth, 1/h, then intensity, position and normal, each divided by h.
/// All of them are linear on the screen.
type Corner = [f64; 11];

const DEPTH_STEPS: f64 = 0xFF_FFFF as f64;

fn add(a: V3, b: V3) -> V3 { [a[0] + b[0], a[1] + b[1], a[2] + b[2]] }
fn sub(a: V3, b: V3) -> V3 { add(a, scale(b, -1.0)) }
fn scale(a: V3, s: f64) -> V3 { [a[0] * s, a[1] * s, a[2] * s] }
fn dot(a: V3, b: V3) -> f64 { a[0] * b[0] + a[1] * b[1] + a[2] * b[2] }
fn unit(a: V3) -> V3 { scale(a, 1.0 / dot(a, a).sqrt().max(1e-300)) }
fn cross(a: V3, b: V3) -> V3 { [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]] }
fn lerp<const N: usize>(a: [f64; N], b: [f64; N], t: f64) -> [f64; N] { std::array::from_fn(|i| a[i] + t * (b[i] - a[i])) }

/// The pixels whose centres lie in from..to.
fn centres(from: f64, to: f64) -> std::ops::Range<usize> { (from - 0.5).ceil() as usize..(to - 0.5).ceil() as usize }

/// Reads a file's numbers in order; the order is fixed, so the keywords can be dropped.
fn numbers(text: &str) -> Vec<f64> {
    text.split_whitespace().filter_map(|word| word.parse().ok()).collect()
}

struct Face { indices: Vec<usize>, kd: f64, ks: f64, power: f64 }

/// Returns the vertices, as (position, normal), and the faces.
fn parse_scene(text: &str) -> (Vec<(V3, V3)>, Vec<Face>) {
    let mut values = numbers(text).into_iter();
    let mut next = || values.next().expect("the scene file ends too soon");
    let vertices = (0..next() as usize).map(|_| ([next(), next(), next()], [next(), next(), next()])).collect();
    let faces = (0..next() as usize).map(|_| {
        let indices = (0..next() as usize).map(|_| next() as usize).collect();
        Face { indices, kd: next(), ks: next(), power: next() }
    }).collect();
    (vertices, faces)
}

#[derive(Clone, Copy, PartialEq)]
enum Mode { Wire, Flat, Gouraud, Phong }

struct View {
    r: V3, u: V3, v: V3, n: V3, e: f64,
    /// Opposite corners of the view volume after the perspective division, and on the screen.
    volume: [V3; 2], port: [V3; 2],
    width: usize, height: usize, mode: Mode, ambient: f64, lights: Vec<(V3, f64)>,
}

impl View {
    fn parse(text: &str) -> View {
        let x = numbers(text);
        assert!(x.len() >= 23, "the view file ends too soon");
        let vector = |i: usize| [x[i], x[i + 1], x[i + 2]];
        let (r, lookat, up, e) = (vector(0), vector(3), vector(6), x[9]);
        let (window, front, back, viewport) = (&x[10..14], x[14], x[15], &x[16..20]);
        let (width, height, ambient) = (x[20], x[21], x[22]);
        let mode = text.split_whitespace().find_map(|word| match word {
            "wire" => Some(Mode::Wire),
            "flat" => Some(Mode::Flat),
            "gouraud" => Some(Mode::Gouraud),
            "phong" => Some(Mode::Phong),
            _ => None,
        }).expect("the view file names no mode");
        let n = unit(sub(r, lookat));
        let u = unit(cross(up, n));
        View {
            r, u, v: cross(n, u), n, e, mode, ambient, width: width as usize, height: height as usize,
            volume: [[window[0], window[2], back / (1.0 - back / e)], [window[1], window[3], front / (1.0 - front / e)]],
            port: [[width * viewport[0], height * viewport[2], -1.0], [width * viewport[1], height * viewport[3], 0.0]],
            lights: x[23..].chunks_exact(4).map(|l| ([l[0], l[1], l[2]], l[3])).collect(),
        }
    }

    fn h(&self, p: V3) -> f64 { 1.0 - dot(self.n, sub(p, self.r)) / self.e }

    /// Applies V, P and S in turn, giving column, row and depth.
    fn project(&self, p: V3) -> V3 {
        let q = [self.u, self.v, self.n].map(|axis| dot(axis, sub(p, self.r)) / self.h(p));
        let ([low, high], [from, to]) = (self.volume, self.port);
        std::array::from_fn(|i| from[i] + (q[i] - low[i]) / (high[i] - low[i]) * (to[i] - from[i]))
    }

    fn light(&self, face: &Face, p: V3, normal: V3) -> f64 {
        let to_eye = unit(sub(add(self.r, scale(self.n, self.e)), p));
        self.lights.iter().fold(face.kd * self.ambient, |sum, &(position, intensity)| {
            let to_light = unit(sub(position, p));
            let cosine = dot(normal, to_light);
            if cosine <= 0.0 { return sum; }
            let reflected = sub(scale(normal, 2.0 * cosine), to_light);
            sum + intensity * (face.kd * cosine + face.ks * dot(reflected, to_eye).max(0.0).powf(face.power))
        })
    }

    /// The part of from..to that is inside the viewport, as pixels along an axis.
    fn visible(&self, axis: usize, from: f64, to: f64) -> std::ops::Range<usize> {
        let size = [self.width, self.height][axis] as f64;
        centres(from.max(self.port[0][axis]), to.min(self.port[1][axis]).min(size))
    }
}

/// Draws the line from p to q, as far as it is in front of the eye.
fn draw_line(view: &View, gray: &mut [u8], p: V3, q: V3) {
    const LEAST_H: f64 = 1e-6;
    let (hp, hq) = (view.h(p), view.h(q));
    if hp < LEAST_H && hq < LEAST_H { return; }
    let cut = lerp(p, q, (LEAST_H - hp) / (hq - hp));
    let [a, b] = [p, q].map(|end| view.project(if view.h(end) < LEAST_H { cut } else { end }));
    let (long, short) = if (b[0] - a[0]).abs() >= (b[1] - a[1]).abs() { (0, 1) } else { (1, 0) };
    for i in view.visible(long, a[long].min(b[long]).floor(), a[long].max(b[long]).floor() + 1.0) {
        let t = ((i as f64 + 0.5 - a[long]) / (b[long] - a[long])).max(0.0).min(1.0);
        let across = lerp(a, b, t)[short].floor();
        for j in view.visible(short, across, across + 1.0) {
            gray[if long == 0 { j * view.width + i } else { i * view.width + j }] = 255;
        }
    }
}

fn draw_face(view: &View, gray: &mut [u8], depths: &mut [u32], face: &Face, vertices: &[(V3, V3)]) {
    if vertices.iter().any(|&(p, _)| view.h(p) <= 0.0) { return; }
    let (points, normals) = vertices.iter().fold(([0.0; 3], [0.0; 3]), |sum, &(p, n)| (add(sum.0, p), add(sum.1, n)));
    let flat = view.light(face, scale(points, 1.0 / vertices.len() as f64), unit(normals));
    let corners: Vec<Corner> = vertices.iter().map(|&(p, n)| {
        let ([x, y, z], w) = (view.project(p), 1.0 / view.h(p));
        [x, y, z, w, view.light(face, p, n) * w, p[0] * w, p[1] * w, p[2] * w, n[0] * w, n[1] * w, n[2] * w]
    }).collect();

    let (bottom, top) = corners.iter().fold((f64::MAX, f64::MIN), |(low, high), c| (low.min(c[1]), high.max(c[1])));
    for row in view.visible(1, bottom, top) {
        let y = row as f64 + 0.5;
        let mut crossings: Vec<Corner> = (0..corners.len()).filter_map(|i| {
            let (a, b) = (corners[i], corners[(i + 1) % corners.len()]);
            let (low, high) = if a[1] < b[1] { (a, b) } else { (b, a) };
            (low[1] <= y && y < high[1]).then(|| lerp(low, high, (y - low[1]) / (high[1] - low[1])))
        }).collect();
        crossings.sort_by(|a, b| a[0].total_cmp(&b[0]));
        for span in crossings.chunks_exact(2) {
            let (left, right) = (span[0], span[1]);
            for column in view.visible(0, left[0], right[0]) {
                let c = lerp(left, right, (column as f64 + 0.5 - left[0]) / (right[0] - left[0]));
                let (index, depth) = (row * view.width + column, ((c[2] + 1.0) * DEPTH_STEPS).round() as u32);
                if c[2] <= -1.0 || c[2] >= 0.0 || depth < depths[index] { continue; }
                depths[index] = depth;
                let intensity = match view.mode {
                    Mode::Gouraud => c[4] / c[3],
                    Mode::Phong => view.light(face, scale([c[5], c[6], c[7]], 1.0 / c[3]), unit([c[8], c[9], c[10]])),
                    _ => flat,
                };
                gray[index] = (255.0 * intensity.clamp(0.0, 1.0)).round() as u8;
            }
        }
    }
}

fn main() -> std::io::Result<()> {
    let args: Vec<String> = env::args().collect();
    if args.len() != 4 {
        eprintln!("usage: render SCENE VIEW IMAGE");
        process::exit(2);
    }
    let (vertices, faces) = parse_scene(&fs::read_to_string(&args[1])?);
    let view = View::parse(&fs::read_to_string(&args[2])?);
    let mut gray = vec![0u8; view.width * view.height];
    let mut depths = vec![0u32; gray.len()];
    for face in &faces {
        let own: Vec<(V3, V3)> = face.indices.iter().map(|&i| vertices[i]).collect();
        if view.mode == Mode::Wire {
            for i in 0..own.len() { draw_line(&view, &mut gray, own[i].0, own[(i + 1) % own.len()].0); }
        } else {
            draw_face(&view, &mut gray, &mut depths, face, &own);
        }
    }
    if view.mode == Mode::Wire {
        for &(p, normal) in &vertices { draw_line(&view, &mut gray, p, add(p, normal)); }
    }
    let mut file = format!("P5\n{} {}\n255\n", view.width, view.height).into_bytes();
    file.extend(gray.chunks(view.width).rev().flatten());
    fs::write(&args[3], file)
}
