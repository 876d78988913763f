"use strict";

const MOST_ZOOM = 32;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** A function from (x, y) to the image's gray there. */
function grays(image) {
  const [width, height] = [image.naturalWidth, image.naturalHeight];
  const context = Object.assign(document.createElement("canvas"), { width, height }).getContext("2d");
  context.drawImage(image, 0, 0);
  const { data } = context.getImageData(0, 0, width, height);
  return (x, y) => data[4 * (y * width + x)];
}

/** One case's three pictures, zoomed and panned together. x and y are in pixels, from the top left. */
class Viewer {
  zoom = 1;
  left = 0;
  top = 0;

  constructor(root) {
    this.root = root;
    const reference = this.find(".reference img");
    [this.width, this.height] = [reference.naturalWidth, reference.naturalHeight];
    [this.x, this.y] = [this.width >> 1, this.height >> 1];
    this.yours = grays(this.find(".yours img"));
    this.reference = grays(reference);
    this.set({ width: this.width, height: this.height });
    this.listenToTools();
    root.querySelectorAll(".frame").forEach((frame) => this.listenToPointer(frame));
    this.show(matchMedia("(max-width: 40rem)").matches ? "slider" : "beside");
    this.zoomTo(1);
    new ResizeObserver(() => root.classList.toggle("shrunk", reference.width < this.width)).observe(reference);
    this.find(".tools").hidden = false;
  }

  find(selector) {
    return this.root.querySelector(selector);
  }

  set(variables) {
    for (const [name, value] of Object.entries(variables)) this.root.style.setProperty(`--${name}`, value);
  }

  show(mode) {
    const flipped = mode === "flip" && this.root.dataset.mode === "flip" && this.split === 100;
    this.root.dataset.mode = mode;
    this.splitAt(mode === "flip" ? (flipped ? 0 : 100) : 50);
    for (const button of this.root.querySelectorAll("[data-show]")) {
      button.setAttribute("aria-pressed", button.dataset.show === mode);
    }
  }

  splitAt(percent) {
    this.find("input").value = this.split = percent;
    this.set({ split: `${percent}%` });
  }

  panTo(left, top) {
    this.left = clamp(left, 0, this.width - this.width / this.zoom);
    this.top = clamp(top, 0, this.height - this.height / this.zoom);
    this.set({ zoom: this.zoom, left: this.left, top: this.top });
  }

  /** Zooms about (x, y): by default, the middle of what shows now. */
  zoomTo(zoom, x = this.left + this.width / this.zoom / 2, y = this.top + this.height / this.zoom / 2) {
    this.zoom = clamp(zoom, 1, MOST_ZOOM);
    this.panTo(x - this.width / this.zoom / 2, y - this.height / this.zoom / 2);
    this.find(".zoom").value = `${this.zoom}\u00d7`;
    this.root.classList.toggle("zoomed", this.zoom > 1);
  }

  pointAt(x, y) {
    this.x = clamp(Math.floor(x), 0, this.width - 1);
    this.y = clamp(Math.floor(y), 0, this.height - 1);
    this.set({ x: this.x, y: this.y });
    this.root.querySelectorAll(".cursor").forEach((cursor) => (cursor.hidden = false));
    // The lab counts rows from the bottom.
    this.find(".readout").value =
      `column ${this.x}, row ${this.height - 1 - this.y}: ` +
      `yours ${this.yours(this.x, this.y)}, reference ${this.reference(this.x, this.y)}`;
  }

  goTo(x, y, zoom) {
    this.pointAt(x, y);
    this.zoomTo(zoom, this.x + 0.5, this.y + 0.5);
  }

  listenToTools() {
    this.find(".tools").addEventListener("click", ({ target }) => {
      const { show, zoom, column, row } = target.dataset;
      if (show) this.show(show);
      if (zoom) this.zoomTo(this.zoom * zoom);
      if (column) this.goTo(Number(column), this.height - 1 - row, 8);
    });
    this.find("input").addEventListener("input", ({ target }) => this.splitAt(target.valueAsNumber));
    this.find(".panes").addEventListener("keydown", (event) => {
      const step = ARROWS[event.key];
      if (!step || event.target !== event.currentTarget) return;
      event.preventDefault();
      this.goTo(this.x + step[0], this.y + step[1], this.zoom);
    });
  }

  listenToPointer(frame) {
    const under = ({ clientX, clientY }) => {
      const box = frame.querySelector("img").getBoundingClientRect();
      return [((clientX - box.left) / box.width) * this.width, ((clientY - box.top) / box.height) * this.height];
    };
    let grabbed = null;
    frame.addEventListener("pointerdown", (event) => {
      frame.setPointerCapture(event.pointerId);
      grabbed = under(event);
      this.pointAt(...grabbed);
    });
    frame.addEventListener("lostpointercapture", () => (grabbed = null));
    frame.addEventListener("pointermove", (event) => {
      const [x, y] = under(event);
      if (grabbed && this.zoom > 1) return this.panTo(this.left + grabbed[0] - x, this.top + grabbed[1] - y);
      if (grabbed && this.root.dataset.mode === "slider") this.splitAt(clamp((100 * x) / this.width, 0, 100));
      this.pointAt(x, y);
    });
    frame.addEventListener("dblclick", (event) => {
      this.goTo(...under(event), this.zoom < MOST_ZOOM ? this.zoom * 2 : 1);
    });
  }
}

for (const root of document.querySelectorAll(".viewer")) {
  const start = async () => {
    await Promise.all([...root.querySelectorAll("img")].map((image) => image.decode()));
    new Viewer(root);
  };
  if (root.open) start();
  else root.addEventListener("toggle", start, { once: true });
}

for (const link of document.querySelectorAll('a[href^="#case-"]')) {
  link.addEventListener("click", () => {
    const viewer = document.querySelector(link.hash);
    for (const fold of document.querySelectorAll("#pictures details")) fold.open ||= fold.contains(viewer);
  });
}
