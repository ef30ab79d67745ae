// A scatter plot that can be zoomed, dragged, and walked with the arrow keys.

import { h, show } from "../core/dom.js";

const PADDING = 28;
const REACH = 24;
const MOST_CAPTIONS = 36;
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOMS = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 };

function cheapest(items, cost) {
  let [best, least] = [null, Infinity];
  for (const item of items) if (cost(item) < least) [best, least] = [item, cost(item)];
  return best;
}

/**
 * `points` are `{x, y, text, colour, weight}`, the most notable first: x and y from -1 to 1, a CSS variable, and
 * a weight from 0 to 1. Returns the element, and `mark(point)` to move the selection from outside.
 */
export function plot(points, onselect, signal) {
  const canvas = h("canvas", {
    id: "plot",
    tabindex: 0,
    role: "application",
    "aria-label": "Map of entities. Arrow keys move, Enter selects, plus and minus zoom.",
  });
  const tip = h("bdi.tip", { role: "status" });
  const view = { zoom: 1, x: 0, y: 0 };
  const extent = (axis) => Math.max(0.01, ...points.map((point) => Math.abs(point[axis])));
  const [extentX, extentY] = [extent("x"), extent("y")];
  let [width, height] = [0, 0];
  let [selected, pointed, drag] = [null, null, null];

  const scales = () => [((width / 2 - PADDING) * view.zoom) / extentX, ((height / 2 - PADDING) * view.zoom) / extentY];
  const radius = (point) => (points.length > 500 ? 2 : 3.5) * view.zoom ** 0.3 + 4 * point.weight;
  const inside = ([x, y]) => x > 0 && y > 0 && x < width && y < height;

  function place(point) {
    const [scaleX, scaleY] = scales();
    return [width / 2 + (point.x - view.x) * scaleX, height / 2 + (point.y - view.y) * scaleY];
  }

  function draw() {
    [width, height] = [canvas.clientWidth, canvas.clientHeight];
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const pen = canvas.getContext("2d");
    const style = getComputedStyle(canvas);
    const colour = (name) => style.getPropertyValue(name);
    const circle = (point, more) => {
      pen.beginPath();
      pen.arc(...place(point), radius(point) + more, 0, 2 * Math.PI);
    };
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.globalAlpha = 0.8;
    for (const point of points.toReversed()) {
      circle(point, 0);
      pen.fillStyle = colour(point.colour);
      pen.fill();
    }
    Object.assign(pen, { globalAlpha: 1, font: `11px ${style.fontFamily}`, textAlign: "center", lineJoin: "round" });
    Object.assign(pen, { fillStyle: colour("--text"), strokeStyle: colour("--surface"), lineWidth: 3 });
    caption(pen);
    Object.assign(pen, { strokeStyle: colour("--text"), lineWidth: 2 });
    for (const point of [selected, pointed].filter(Boolean)) {
      circle(point, 3);
      pen.stroke();
    }
    const [x, y] = pointed ? place(pointed) : [0, 0];
    Object.assign(tip.style, {
      left: `${x}px`,
      top: `${y}px`,
      translate: `${(-100 * x) / width}% ${y < 70 ? "14px" : "calc(-100% - 14px)"}`,
    });
  }

  /** Names the most notable points that have room for it. */
  function caption(pen) {
    const taken = [];
    for (const point of selected ? [selected, ...points] : points) {
      const [x, y] = place(point);
      const text = point.text.length > 26 ? `${point.text.slice(0, 25).toWellFormed()}…` : point.text;
      if (!inside([x, y - 20])) continue;
      const half = pen.measureText(text).width / 2 + 8;
      const crowded = taken.some((box) => Math.abs(box.x - x) < box.half + half && Math.abs(box.y - y) < 26);
      if (crowded || x < half || x > width - half) continue;
      if (point !== pointed) {
        pen.strokeText(text, x, y - radius(point) - 6);
        pen.fillText(text, x, y - radius(point) - 6);
      }
      if (taken.push({ x, y, half }) === MOST_CAPTIONS) return;
    }
  }

  function reveal(point) {
    if (point && width && !inside(place(point))) Object.assign(view, { x: point.x, y: point.y });
  }

  function pointAt(point) {
    if (point === pointed) return;
    pointed = point;
    reveal(point);
    show(tip, point?.text);
    draw();
  }

  function under({ offsetX, offsetY }) {
    return cheapest(points, (point) => {
      const [x, y] = place(point);
      const distance = Math.hypot(x - offsetX, y - offsetY);
      return distance < REACH ? distance : Infinity;
    });
  }

  /** The nearest point that lies roughly in a direction. */
  function towards(from, [dx, dy]) {
    return cheapest(points, ({ x, y }) => {
      const ahead = (x - from.x) * dx + (y - from.y) * dy;
      return ahead > 0 ? ahead + 2 * Math.abs((x - from.x) * dy + (y - from.y) * dx) : Infinity;
    });
  }

  function zoom(factor) {
    view.zoom = Math.min(64, Math.max(1, view.zoom * factor));
    const { x, y } = view.zoom === 1 ? { x: 0, y: 0 } : (factor > 1 && (pointed ?? selected)) || view;
    Object.assign(view, { x, y });
    draw();
  }

  const handlers = {
    keydown(event) {
      const from = pointed ?? selected;
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key in DIRECTIONS) pointAt(from ? (towards(from, DIRECTIONS[event.key]) ?? from) : points[0]);
      else if (event.key in ZOOMS) zoom(ZOOMS[event.key]);
      else if (["Enter", " "].includes(event.key) && from) onselect(from);
      else return;
      event.preventDefault();
    },
    pointerdown(event) {
      drag = { event, x: view.x, y: view.y, moved: false };
      canvas.setPointerCapture(event.pointerId);
    },
    pointermove(event) {
      if (!drag) return pointAt(under(event));
      const [dx, dy] = [event.clientX - drag.event.clientX, event.clientY - drag.event.clientY];
      if (!(drag.moved ||= Math.hypot(dx, dy) > 4)) return;
      Object.assign(view, { x: drag.x - dx / scales()[0], y: drag.y - dy / scales()[1] });
      draw();
    },
    pointerup(event) {
      const point = drag && !drag.moved && under(event);
      if (point) onselect(point);
    },
    lostpointercapture: () => (drag = null),
    pointerleave: () => pointAt(null),
    blur: () => pointAt(null),
  };
  for (const [name, handler] of Object.entries(handlers)) canvas.addEventListener(name, handler);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw, { signal });
  new ResizeObserver(draw).observe(canvas);

  function mark(point) {
    selected = point;
    reveal(point);
    draw();
  }

  const zoomer = (label, text, factor) => h("button", { "aria-label": label, onclick: () => zoom(factor) }, text);
  const zoomers = h("div.zoom", {}, zoomer("Zoom in", "+", ZOOMS["+"]), zoomer("Zoom out", "−", ZOOMS["-"]));
  return { element: h("div.plot", {}, canvas, tip, zoomers), mark };
}
