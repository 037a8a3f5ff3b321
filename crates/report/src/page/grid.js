
// The values of a grid, which the map paints beneath the sensors, one quantity at a time.
const grid = (function () {
  if (!report.grid) return null;
  const { columns, rows, centres, size } = report.grid;
  // Viridis, from light for low values to dark, whose order is plain in grey and to every eye.
  const STOPS = [[253, 231, 37], [122, 209, 81], [34, 168, 132], [42, 120, 142], [65, 68, 135], [68, 1, 84]];
  const bands = [];
  function ramp(share) {
    const at = Math.min(STOPS.length - 1.001, share * (STOPS.length - 1));
    const [from, to] = STOPS.slice(Math.floor(at));
    return `rgb(${from.map((part, index) => 0.72 * (part + (at % 1) * (to[index] - part)) + 71).join(",")})`;
  }
  function select(column) {
    kept.column = column;
    const values = rows.map((row) => row[column]);
    const [low, high] = extent(values.filter((value) => value !== null));
    const step = roundStep((high - low) / 10 || 1);
    const edges = low <= high ? multiples(step, low - 0.999 * step, high) : [];
    bands.length = 0;
    byId("key").replaceChildren();
    edges.forEach((edge, index) => {
      const colour = ramp(index / Math.max(1, edges.length - 1));
      const isInside = (value) => value !== null && value >= edge && !(value >= edges[index + 1]);
      bands.push({ colour, cells: centres.filter((_, cell) => isInside(values[cell])) });
      add(byId("key"), "span", formatNumber(edge), "band").style.borderTopColor = colour;
    });
    if (values.includes(null)) add(byId("key"), "span", "blank: none");
  }
  columns.forEach((name, column) => {
    const entry = add(byId("legend"), "label");
    const button = Object.assign(add(entry, "input"), { type: "radio", name: "grid", checked: column === (kept.column ?? 0) });
    button.onchange = () => (select(column), refresh());
    entry.append(` ${heading(name)}${name.endsWith("_s") ? ", seconds" : ""}`);
  });
  select(kept.column ?? 0);
  const describe = (cell) => columns.map((name, column) => `${heading(name)} ${shown(name, rows[cell][column]) || "none"}`).join(" · ");
  return { centres, size, bands, describe };
})();
