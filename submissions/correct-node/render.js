// Lab 4: node render.js SCENE VIEW IMAGE
"use strict";

const fs = require("fs");

// ---- Vectors and matrices ----

const add = (a, b) => [a[0] + b[0], a[1] + b[1], a[2] + b[2]];
const sub = (a, b) => [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
const scale = (a, s) => [a[0] * s, a[1] * s, a[2] * s];
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
const unit = (a) => scale(a, 1 / (Math.sqrt(dot(a, a)) || 1));
const mean = (vectors) => scale(vectors.reduce(add), 1 / vectors.length);
const lerp = (a, b, t) => a.map((value, i) => value + t * (b[i] - value));
const multiply = (A, B) => A.map((row) => row.map((_, j) => row.reduce((sum, a, k) => sum + a * B[k][j], 0)));
const transform = (M, p) => M.map((row) => dot(row, p) + row[3]);
const divide = ([x, y, z, h]) => [x / h, y / h, z / h];

// ---- Trace ----

const tracing = process.env.LAB_TRACE === "1";

function trace(name, values) {
  if (tracing) console.log(`${name} = ${[values].flat(2).map((x) => x.toFixed(2)).join(" ")}`);
}

// ---- Input ----

function readScene(path) {
  const words = fs.readFileSync(path, "utf8").trim().split(/\s+/);
  let next = 0;
  const take = (count) => words.slice(next, (next += count)).map(Number);
  const list = (readItem) => Array.from({ length: take(1)[0] }, readItem);
  const vertices = list(() => ({ position: take(3), normal: take(3) }));
  const faces = list(() => {
    const indices = list(() => take(1)[0]);
    const [, kd, , ks, power] = take(5);
    return { indices, kd, ks, power };
  });
  return { vertices, faces };
}

function readView(path) {
  const view = { lights: [] };
  for (const line of fs.readFileSync(path, "utf8").split("\n")) {
    const [keyword, ...rest] = line.trim().split(/\s+/);
    const values = rest.map(Number);
    if (keyword === "") continue;
    if (keyword === "light") view.lights.push({ position: values.slice(0, 3), intensity: values[3] });
    else if (values.length === 0) view.mode = keyword;
    else view[keyword] = values.length === 1 ? values[0] : values;
  }
  return view;
}

// ---- Camera ----

function makeCamera(view) {
  const { r, e } = view;
  const n = unit(sub(r, view.lookat));
  const u = unit(cross(view.up, n));
  const v = cross(n, u);
  const eye = add(r, scale(n, e));

  const [width, height] = view.size;
  const [left, right, bottom, top] = view.viewport.map((part, i) => part * (i < 2 ? width : height));
  const [wl, wr, wb, wt] = view.window;
  const [front, back] = [view.front, view.back].map((pn) => pn / (1 - pn / e));
  const [sx, sy, sz] = [(right - left) / (wr - wl), (top - bottom) / (wt - wb), 1 / (front - back)];
  const [tx, ty, tz] = [left - sx * wl, bottom - sy * wb, -sz * front];

  const V = [[...u, -dot(u, r)], [...v, -dot(v, r)], [...n, -dot(n, r)], [0, 0, 0, 1]];
  const P = [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, -1 / e, 1]];
  const S = [[sx, 0, 0, tx], [0, sy, 0, ty], [0, 0, sz, tz], [0, 0, 0, 1]];
  const M = multiply(S, multiply(P, V));
  for (const [name, values] of Object.entries({ u, v, n, eye, V, P, S, M })) trace(name, values);

  // The world point that M takes to this pixel and depth: undoes S, then P, then V.
  function unproject(column, row, depth) {
    const [x, y, z] = [(column - tx) / sx, (row - ty) / sy, (depth - tz) / sz];
    const h = 1 / (1 + z / e);
    return [r, scale(u, x * h), scale(v, y * h), scale(n, z * h)].reduce(add);
  }

  return { eye, M, unproject, port: { left, right, bottom, top } };
}

// ---- Light ----

function illuminate(view, eye, face, p, N) {
  const E = unit(sub(eye, p));
  let I = face.kd * view.ambient;
  for (const light of view.lights) {
    const L = unit(sub(light.position, p));
    const cosine = dot(N, L);
    if (cosine <= 0) continue;
    const R = sub(scale(N, 2 * cosine), L);
    I += light.intensity * (face.kd * cosine + face.ks * Math.max(0, dot(R, E)) ** face.power);
  }
  return I;
}

// ---- Triangles. A corner is [column, row, depth, ...values to interpolate]. ----

const turn = (a, b, c) => (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);

// Ear clipping on the screen, looking for each ear from the last vertex backwards.
function triangulate(corners) {
  const ring = [...corners];
  let area = 0;
  for (let i = 2; i < ring.length; i++) area += turn(ring[0], ring[i - 1], ring[i]);
  const TINY = 1e-6;
  const around = (i) => [ring.at(i - 1), ring[i], ring[(i + 1) % ring.length]];
  const leftOf = (a, b, p) => turn(a, b, p) / area > -TINY;
  const isEar = ([a, b, c]) =>
    turn(a, b, c) / area > TINY &&
    !ring.some((p) => ![a, b, c].includes(p) && leftOf(a, b, p) && leftOf(b, c, p) && leftOf(c, a, p));

  const triangles = [];
  while (ring.length >= 3) {
    let i = ring.length - 1;
    while (i > 0 && !isEar(around(i))) i--;
    triangles.push(around(i));
    ring.splice(i, 1);
  }
  return triangles;
}

// ---- The picture. Pixels are sampled at whole coordinates, and row 0 is the bottom. ----

class Picture {
  constructor([width, height], port) {
    this.width = width;
    this.height = height;
    this.gray = new Uint8Array(width * height);
    this.depth = new Float64Array(width * height).fill(-1);
    // The pixels strictly inside the viewport.
    this.firstColumn = Math.max(0, Math.floor(port.left) + 1);
    this.lastColumn = Math.min(width, Math.ceil(port.right)) - 1;
    this.firstRow = Math.max(0, Math.floor(port.bottom) + 1);
    this.lastRow = Math.min(height, Math.ceil(port.top)) - 1;
  }

  plot(column, row) {
    if (column < this.firstColumn || column > this.lastColumn) return;
    if (row < this.firstRow || row > this.lastRow) return;
    this.gray[row * this.width + column] = 255;
  }

  line(a, b) {
    const axis = Math.abs(b[0] - a[0]) >= Math.abs(b[1] - a[1]) ? 0 : 1;
    if (a[axis] > b[axis]) [a, b] = [b, a];
    const last = Math.min(Math.round(b[axis]), axis === 0 ? this.width : this.height);
    for (let i = Math.max(Math.round(a[axis]), 0); i <= last; i++) {
      const t = Math.min(1, Math.max(0, (i - a[axis]) / (b[axis] - a[axis] || 1)));
      const other = Math.round(lerp(a, b, t)[1 - axis]);
      if (axis === 0) this.plot(i, other);
      else this.plot(other, i);
    }
  }

  triangle(corners, shade) {
    const [low, middle, high] = [...corners].sort((a, b) => a[1] - b[1]);
    this.half(low, middle, low, high, shade); // the half with a flat top
    this.half(middle, high, low, high, shade); // the half with a flat bottom
  }

  // Fills the rows of the short edge from-to, between it and the long edge low-high.
  half(from, to, low, high, shade) {
    for (let row = Math.max(Math.ceil(from[1]), this.firstRow); row < to[1] && row <= this.lastRow; row++) {
      const short = lerp(from, to, (row - from[1]) / (to[1] - from[1]));
      const long = lerp(low, high, (row - low[1]) / (high[1] - low[1]));
      if (short[0] < long[0]) this.span(row, short, long, shade);
      else this.span(row, long, short, shade);
    }
  }

  span(row, left, right, shade) {
    const first = Math.max(Math.ceil(left[0]), this.firstColumn);
    for (let column = first; column < right[0] && column <= this.lastColumn; column++) {
      const [, , depth, ...values] = lerp(left, right, (column - left[0]) / (right[0] - left[0]));
      const index = row * this.width + column;
      if (depth >= 0 || depth <= this.depth[index]) continue;
      this.depth[index] = depth;
      const I = Math.max(0, shade(values, column, row, depth));
      this.gray[index] = Math.min(255, Math.floor(256 * I));
    }
  }

  save(path) {
    const lines = ["P2", "# Lab 4, drawn by render.js", `${this.width} ${this.height}`, "255"];
    for (let row = this.height - 1; row >= 0; row--) {
      const grays = this.gray.subarray(row * this.width, (row + 1) * this.width);
      for (let i = 0; i < grays.length; i += 16) lines.push(grays.subarray(i, i + 16).join(" "));
    }
    fs.writeFileSync(path, lines.join("\n") + "\n");
  }
}

// ---- The modes ----

function drawWire(scene, camera, picture) {
  const LEAST_H = 1e-6;
  function segment(p, q) {
    const [a, b] = [p, q].map((end) => transform(camera.M, end));
    if (a[3] < LEAST_H && b[3] < LEAST_H) return;
    const inFront = (end) => (end[3] < LEAST_H ? lerp(a, b, (LEAST_H - a[3]) / (b[3] - a[3])) : end);
    picture.line(divide(inFront(a)), divide(inFront(b)));
  }
  for (const { indices } of scene.faces) {
    const points = indices.map((i) => scene.vertices[i].position);
    points.forEach((p, k) => segment(p, points[(k + 1) % points.length]));
  }
  for (const { position, normal } of scene.vertices) segment(position, add(position, normal));
}

function drawFace(scene, view, camera, picture, f) {
  const face = scene.faces[f];
  const vertices = face.indices.map((i) => scene.vertices[i]);
  if (vertices.some((vertex) => vertex.h <= 0)) return;
  const light = (p, N) => illuminate(view, camera.eye, face, p, N);
  const center = mean(vertices.map((vertex) => vertex.position));
  const normal = unit(mean(vertices.map((vertex) => vertex.normal)));
  trace(`face ${f} normal`, normal);
  trace(`face ${f} center`, center);

  let corners, shade;
  if (view.mode === "flat") {
    const I = light(center, normal);
    trace(`face ${f} intensity`, I);
    corners = vertices.map((vertex) => [...vertex.screen]);
    shade = () => I;
  } else if (view.mode === "gouraud") {
    corners = vertices.map((vertex) => [...vertex.screen, light(vertex.position, vertex.normal)]);
    corners.forEach((corner, k) => trace(`face ${f} vertex ${face.indices[k]} intensity`, corner[3]));
    shade = ([I]) => I;
  } else {
    corners = vertices.map((vertex) => [...vertex.screen, ...vertex.normal]);
    shade = (N, column, row, depth) => light(camera.unproject(column, row, depth), unit(N));
  }
  for (const triangle of triangulate(corners)) picture.triangle(triangle, shade);
}

function main(scenePath, viewPath, imagePath) {
  const scene = readScene(scenePath);
  const view = readView(viewPath);
  const camera = makeCamera(view);
  scene.vertices.forEach((vertex, i) => {
    const q = transform(camera.M, vertex.position);
    vertex.h = q[3];
    vertex.screen = divide(q);
    trace(`vertex ${i}`, vertex.screen);
  });
  const picture = new Picture(view.size, camera.port);
  if (view.mode === "wire") drawWire(scene, camera, picture);
  else scene.faces.forEach((_, f) => drawFace(scene, view, camera, picture, f));
  picture.save(imagePath);
}

if (process.argv.length === 5) {
  main(...process.argv.slice(2));
} else {
  console.error("usage: node render.js SCENE VIEW IMAGE");
  process.exitCode = 2;
}
