
// The heading, the legend and one sortable table per group.
(function () {
  const PAGE = 100;
  const NAMED_IN_ROW = 8;
  const UNITS = [["years", 31557600], ["days", 86400], ["hours", 3600], ["min", 60]];

  document.title = byId("title").textContent = report.title;
  for (const [what, value] of report.figures) {
    const figure = add(byId("figures"), "div");
    add(figure, "dt", what);
    add(figure, "dd", value);
  }
  report.notes.forEach((note) => add(byId("notes"), "p", note));

  const names = (sensors) => sensors.map((sensor) => report.ids[sensor]).join(", ");
  const heading = (column) => (column === "label" ? "" : column.replace(/_s$/, "").replaceAll("_", " "));

  function show(column, value) {
    if (value === null) return "";
    if (["time", "start", "end"].includes(column)) {
      return report.dated ? value.replace(/(T00:00:00|:00)?\.000Z$|Z$/, "").replace("T", " ") : String(value);
    }
    if (typeof value === "string") return value;
    if (["latitude", "longitude"].includes(column)) return value.toFixed(3);
    if (!column.endsWith("_s")) return formatNumber(value);
    const [unit, length] = UNITS.find(([, length]) => Math.abs(value) >= 2 * length) ?? ["s", 1];
    return `${formatNumber(Number((value / length).toPrecision(3)))} ${unit}`;
  }

  function addToLegend(group) {
    const entry = add(byId("legend"), "label");
    const box = Object.assign(add(entry, "input"), { type: "checkbox", checked: true });
    box.style.accentColor = COLOURS[group.tone];
    box.onchange = () => ((group.hidden = !box.checked), refresh());
    entry.append(` ${group.name}`);
  }

  function addRow(body, finding, hasSensors) {
    const row = (finding.row = add(body, "tr", "", finding === chosen ? "chosen" : ""));
    finding.cells.forEach((value, index) => {
      add(row, "td", show(finding.group.columns[index], value), typeof value === "number" ? "number" : "");
    });
    if (hasSensors) {
      add(row, "td", String(finding.sensors.length), "number");
      const rest = finding.sensors.length > NAMED_IN_ROW ? ", …" : "";
      add(row, "td", names(finding.sensors.slice(0, NAMED_IN_ROW)) + rest, "members");
    }
    row.tabIndex = 0;
    row.onclick = () => (choose(finding), byId("legend").scrollIntoView({ block: "nearest" }));
    row.onkeydown = (event) => event.key === "Enter" && row.click();
  }

  function addTable(group) {
    const table = add(add(byId("tables"), "div", "", "scroller"), "table");
    const [head, body] = [add(add(table, "thead"), "tr"), add(table, "tbody")];
    const more = add(byId("tables"), "button");
    const hasSensors = group.findings.some((finding) => finding.sensors.length > 0);
    const order = group.findings.slice();
    function extend() {
      order.slice(body.rows.length, body.rows.length + PAGE).forEach((finding) => addRow(body, finding, hasSensors));
      more.textContent = `Show more (${order.length - body.rows.length} left)`;
      more.hidden = body.rows.length === order.length;
    }
    function addHeading(text, key) {
      const collator = new Intl.Collator("en", { numeric: true });
      const numeric = order.some((finding) => typeof key(finding) === "number");
      const compare = (a, b) => (numeric ? key(a) - key(b) : collator.compare(key(a), key(b)));
      let direction = 1;
      add(head, "th", text, numeric ? "number" : "").onclick = () => {
        direction = -direction;
        order.sort((a, b) => direction * compare(a, b));
        body.replaceChildren();
        extend();
      };
    }
    group.columns.forEach((column, index) => addHeading(heading(column), (finding) => finding.cells[index]));
    if (hasSensors) {
      addHeading("sensors", (finding) => finding.sensors.length);
      add(head, "th");
    }
    more.onclick = extend;
    extend();
  }

  for (const group of report.groups) {
    const title = add(byId("tables"), "h2");
    add(title, "span", "", "swatch").style.background = COLOURS[group.tone];
    title.append(`${group.name}: ${group.findings.length || "none"}`);
    if (group.findings.length === 0) continue;
    addToLegend(group);
    addTable(group);
  }

  listeners.push(() => {
    findings.forEach((finding) => finding.row?.classList.toggle("chosen", finding === chosen));
    byId("selected").hidden = !chosen;
    if (!chosen) return;
    const facts = chosen.cells.map((value, index) => {
      const column = chosen.group.columns[index];
      return value === null ? "" : `${heading(column)} ${show(column, value)}`.trim();
    });
    byId("selected").textContent = [...facts, names(chosen.sensors)].filter(Boolean).join(" · ");
  });
  refresh();
})();
