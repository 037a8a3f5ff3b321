
// The heading, the legend and one sortable table per group.
(function () {
  const PAGE = 100;
  const NAMED_IN_ROW = 8;

  document.title = byId("title").textContent = report.title;
  for (const [what, value] of report.figures) {
    const figure = add(byId("figures"), "div");
    add(figure, "dt", what);
    add(figure, "dd", value);
  }
  report.notes.forEach((note) => add(byId("notes"), "p", note));
  report.footnotes.forEach((note) => add(byId("footnotes"), "p", note));

  const names = (sensors) => sensors.map((sensor) => report.ids[sensor]).join(", ");

  function addToLegend(group) {
    const entry = add(byId("legend"), "label");
    const box = Object.assign(add(entry, "input"), { type: "checkbox", checked: !group.hidden });
    box.style.accentColor = COLOURS[group.tone];
    box.onchange = () => {
      group.hidden = !box.checked;
      kept.hidden[group.hidden ? "add" : "delete"](group.name);
      refresh();
    };
    entry.append(` ${group.name}`);
  }

  function onPress(element, action) {
    element.tabIndex = 0;
    element.onclick = action;
    element.addEventListener("keydown", (event) => {
      if (event.key === "Enter") action();
    });
  }

  function addRow(body, finding, hasSensors) {
    const row = (finding.row = add(body, "tr", "", finding === chosen ? "chosen" : ""));
    finding.cells.forEach((value, index) => {
      add(row, "td", shown(finding.group.columns[index], value), typeof value === "number" ? "number" : "");
    });
    if (hasSensors) {
      add(row, "td", String(finding.sensors.length), "number");
      const rest = finding.sensors.length > NAMED_IN_ROW ? ", …" : "";
      add(row, "td", names(finding.sensors.slice(0, NAMED_IN_ROW)) + rest, "members");
    }
    onPress(row, () => (choose(finding), byId("legend").scrollIntoView({ block: "nearest" })));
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
      const sort = () => order.sort((a, b) => direction * compare(a, b));
      const last = kept.sorts.get(group.name);
      if (last?.text === text) (direction = last.direction), sort();
      onPress(add(head, "th", text, numeric ? "number" : ""), () => {
        direction = -direction;
        kept.sorts.set(group.name, { text, direction });
        sort();
        body.replaceChildren();
        extend();
      });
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
      return value === null ? "" : `${heading(column)} ${shown(column, value)}`.trim();
    });
    byId("selected").textContent = [...facts, names(chosen.sensors)].filter(Boolean).join(" · ");
  });
  refresh();
})();
