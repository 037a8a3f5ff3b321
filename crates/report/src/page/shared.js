"use strict";
// What the map, the timeline and the tables share.

const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("data").textContent);
const COLOURS = { alert: "#d5400b", good: "#0a8060", muted: "#8a6fc0" };
const INK = "#1c2430";
const FAINT = "#5a6472";
const GRID = "#e6e9ee";

const findings = report.groups.flatMap((group) => {
  group.findings = group.marks.map((mark, index) => ({ ...mark, group, cells: group.rows[index] }));
  return group.findings;
});
// The first group, and its first finding, are painted last and so lie on top.
const backToFront = () => findings.filter((finding) => !finding.group.hidden).reverse();

let chosen = null;
const listeners = [];
function choose(finding) {
  chosen = finding === chosen ? null : finding;
  listeners.forEach((listener) => listener(true));
}
const refresh = () => listeners.forEach((listener) => listener(false));
addEventListener("resize", refresh);

function add(parent, tag, text = "", className = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  if (className) child.className = className;
  return child;
}

function formatNumber(number) {
  const size = Math.abs(number);
  if (size !== 0 && (size < 1e-4 || size >= 1e12)) return number.toExponential(1);
  return String(size >= 1000 ? Math.round(number) : Number(number.toPrecision(4)));
}

function extent(numbers) {
  return numbers.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);
}

// The smallest of 1, 2, 5, 10, 20 and so on that is at least `least`.
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

function multiples(step, low, high) {
  const first = Math.ceil(low / step);
  const length = Math.min(100, Math.floor(high / step) - first + 1);
  return Array.from({ length }, (_, index) => Number(((first + index) * step).toPrecision(13)));
}

// Clears a canvas and returns its context, scaled to CSS pixels.
function freshContext(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";
  return context;
}

function disc(context, x, y, radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
}

// The item nearest a mouse event, if any is within a finger's width.
function nearest(items, place, event) {
  let [best, least] = [null, 14];
  for (const item of items) {
    const [x, y] = place(item);
    const apart = Math.hypot(x - event.offsetX, y - event.offsetY);
    if (apart <= least) [best, least] = [item, apart];
  }
  return best;
}
