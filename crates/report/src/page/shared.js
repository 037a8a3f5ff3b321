// What the map, the timeline and the tables share.

const byId = (id) => document.getElementById(id);
const COLOURS = { alert: "#d5400b", good: "#0a8060", muted: "#8a6fc0" };
const INK = "#1c2430";
const FAINT = "#5a6472";
const GRID = "#e6e9ee";
const UNITS = [["years", 31557600], ["days", 86400], ["hours", 3600], ["min", 60]];

const findings = report.groups.flatMap((group) => {
  group.hidden = kept.hidden.has(group.name);
  group.findings = group.marks.map((mark, index) => ({ ...mark, group, cells: group.rows[index] }));
  return group.findings;
});
// The first group, and its first finding, are painted last and so lie on top.
const backToFront = () => findings.filter((finding) => !finding.group.hidden).reverse();

const nameOf = (finding) => `${finding.group.name}\n${finding.cells[0]}`;
let chosen = findings.find((finding) => nameOf(finding) === kept.chosen) ?? null;
const listeners = [];
function choose(finding) {
  chosen = finding === chosen ? null : finding;
  kept.chosen = chosen && nameOf(chosen);
  listeners.forEach((listener) => listener(true));
}
const refresh = () => listeners.forEach((listener) => listener(false));
window.onresize = refresh;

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

const heading = (column) => (column === "label" ? "" : column.replace(/_s$/, "").replaceAll("_", " "));

function shown(column, value) {
  if (value === null) return "";
  if (["time", "start", "end"].includes(column)) {
    return report.dated ? value.replace(/(T00:00:00|:00)?\.000Z$|Z$/, "").replace("T", " ") : String(value);
  }
  if (typeof value === "string") return value;
  if (["latitude", "longitude"].includes(column)) return value.toFixed(3);
  if (!column.endsWith("_s")) return formatNumber(value);
  // No record is long enough to check more than this.
  if (value > 1000 * UNITS[0][1]) return "over 1000 years";
  const [unit, length] = UNITS.find(([, length]) => Math.abs(value) >= 2 * length) ?? ["s", 1];
  return `${formatNumber(Number((value / length).toPrecision(3)))} ${unit}`;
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
