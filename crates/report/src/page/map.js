
// The map: one canvas, so that 100,000 sensors cost no more than a loop.
(function () {
  const canvas = byId("map");
  const known = report.places.concat(findings.map((finding) => finding.centre).filter(Boolean), grid?.centres ?? []);
  if (known.length === 0) return;
  byId("map-panel").hidden = false;

  const onEarth = report.ground === "earth";
  const LABELLED = 12;
  const SHADES = 16;
  // Among this many sensors, findings seldom overlap, so each can show its own.
  const CROWDED = 2000;
  const breadth = (numbers) => extent(numbers).reduce((low, high) => high - low);
  // A network across the date line is drawn in one piece.
  const eastward = (longitude) => (longitude < 0 ? longitude + 360 : longitude);
  const wraps = onEarth && breadth(known.map(([x]) => eastward(x))) < breadth(known.map(([x]) => x)) - 1;
  const [south, north] = extent(known.map(([, y]) => y));
  const squeeze = onEarth ? Math.max(0.1, Math.cos(((south + north) * Math.PI) / 360)) : 1;
  const flatten = ([x, y]) => [(wraps ? eastward(x) : x) * squeeze, y];
  const places = report.places.map(flatten);
  const everything = known.map(flatten);

  const members = (finding) => (places.length ? finding.sensors.map((sensor) => places[sensor]) : []);
  for (const finding of findings) {
    const [xs, ys] = [0, 1].map((axis) => extent(members(finding).map((place) => place[axis])));
    const middle = members(finding).length ? [(xs[0] + xs[1]) / 2, (ys[0] + ys[1]) / 2] : null;
    finding.place = finding.centre ? flatten(finding.centre) : middle;
    finding.magnitude = finding.cells[finding.group.columns.indexOf("magnitude")] ?? null;
  }

  function viewOf(points, margin) {
    const [xs, ys] = [0, 1].map((axis) => extent(points.map((point) => point[axis])));
    const scale = Math.min(canvas.clientWidth / (xs[1] - xs[0]), canvas.clientHeight / (ys[1] - ys[0])) / margin;
    return { x: (xs[0] + xs[1]) / 2, y: (ys[0] + ys[1]) / 2, scale: Number.isFinite(scale) ? scale : 100 };
  }
  const whole = () => viewOf(everything, 1.14);
  let view = kept.view ?? whole();
  const [width, height] = [0, 1].map((axis) => breadth(everything.map((point) => point[axis])));
  const spacing = Math.max(Math.sqrt((width * height) / known.length), Math.max(width, height) / known.length) || 1;
  let [halfWidth, halfHeight] = [0, 0];
  const pixel = ([x, y]) => [halfWidth + (x - view.x) * view.scale, halfHeight - (y - view.y) * view.scale];

  const shade = (share) => `hsl(212, ${20 + 25 * share}%, ${88 - 62 * share}%)`;
  const values = report.shading?.values ?? [];
  const sorted = Float64Array.from(values.filter((value) => value !== null)).sort();
  const [low, high] = [0.02, 0.98].map((share) => sorted[Math.floor(share * sorted.length)]);
  const layers = Array.from({ length: SHADES + 1 }, () => []);
  places.forEach((place, sensor) => {
    const share = high > low ? ((values[sensor] ?? low) - low) / (high - low) : 0.35;
    layers[Math.round(SHADES * Math.min(1, Math.max(0, share)))].push(place);
  });
  if (high > low) {
    add(byId("shades"), "span", `${report.shading.name}: ${formatNumber(low)}`);
    add(byId("shades"), "span", "", "ramp").style.background = `linear-gradient(90deg, ${shade(0)}, ${shade(1)})`;
    add(byId("shades"), "span", formatNumber(high));
  }

  function dots(context, points, radius, colour) {
    context.fillStyle = colour;
    for (const point of points) {
      const [x, y] = pixel(point);
      if (Math.abs(x - halfWidth) > halfWidth + 9 || Math.abs(y - halfHeight) > halfHeight + 9) continue;
      if (radius < 1.5) {
        context.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
      } else {
        disc(context, x, y, radius);
        context.fill();
      }
    }
  }

  function drawGrid(context) {
    const suffix = onEarth ? "°" : "";
    const [reachX, reachY] = [halfWidth / view.scale, halfHeight / view.scale];
    const stepX = roundStep(110 / view.scale / squeeze);
    for (const east of multiples(stepX, (view.x - reachX) / squeeze, (view.x + reachX) / squeeze)) {
      const [x] = pixel([east * squeeze, 0]);
      context.fillStyle = GRID;
      context.fillRect(x, 0, 1, 2 * halfHeight);
      context.fillStyle = FAINT;
      context.fillText(Number((wraps && east > 180 ? east - 360 : east).toPrecision(10)) + suffix, x + 3, 2 * halfHeight - 4);
    }
    for (const up of multiples(roundStep(80 / view.scale), view.y - reachY * 0.92, view.y + reachY)) {
      const [, y] = pixel([0, up]);
      context.fillStyle = GRID;
      context.fillRect(0, y, 2 * halfWidth, 1);
      context.fillStyle = FAINT;
      context.fillText(up + suffix, 4, y - 3);
    }
  }

  function drawCells(context) {
    const [across, down] = [grid.size[0] * squeeze * view.scale, grid.size[1] * view.scale];
    for (const { colour, cells } of grid.bands) {
      context.fillStyle = colour;
      for (const [x, y] of cells.map(flatten).map(pixel)) context.fillRect(x - across / 2, y - down / 2, across + 0.7, down + 0.7);
    }
  }

  // On a plane the grid's labels give the scale, in the user's own unit.
  function drawScaleBar(context) {
    const perKilometre = view.scale / 111.19;
    const length = roundStep(60 / perKilometre);
    const [right, up] = [2 * halfWidth - 14, 28];
    context.globalAlpha = 1;
    context.fillStyle = INK;
    context.font = "12px system-ui, sans-serif";
    context.textAlign = "right";
    context.fillRect(right - length * perKilometre, up, length * perKilometre, 3);
    context.fillText(`${formatNumber(length)} km`, right, up - 5);
  }

  function drawEdges(context) {
    context.strokeStyle = `rgba(120, 132, 150, ${Math.max(0.04, Math.min(0.45, 6000 / report.edges.length))})`;
    for (let end = 0; end < report.edges.length; end += 2) {
      context.beginPath();
      context.moveTo(...pixel(places[report.edges[end]]));
      context.lineTo(...pixel(places[report.edges[end + 1]]));
      context.stroke();
    }
  }

  function drawFinding(context, finding, radius, few) {
    const colour = COLOURS[finding.group.tone];
    const [x, y] = pixel(finding.place);
    const doubtful = finding.group.tone === "muted";
    const showsMembers = members(finding).length > 0 && (finding === chosen || (!doubtful && (few || !finding.centre || places.length > CROWDED)));
    const prominent = finding === chosen || (!chosen && !doubtful);
    context.globalAlpha = prominent ? 1 : chosen ? 0.2 : 0.55;
    if (showsMembers) dots(context, members(finding), Math.max(radius + 0.5, prominent ? 2 : 1), colour);
    context.strokeStyle = colour;
    context.lineWidth = 1.5;
    const usual = few || finding === chosen ? radius + 4 : 4;
    const size = finding.magnitude === null ? usual : Math.min(26, Math.max(2.5, 2 * 1.5 ** finding.magnitude));
    const showsCentre = !showsMembers || Boolean(finding.centre);
    if (showsCentre) {
      disc(context, x, y, size);
      context.stroke();
    }
    if (finding === chosen && finding.centre) {
      context.fillStyle = INK;
      context.fillRect(x - size - 5, y - 1, 2 * size + 10, 2);
      context.fillRect(x - 1, y - size - 5, 2, 2 * size + 10);
    }
    if (finding === chosen || (few && !chosen)) {
      const top = showsCentre ? finding.place : members(finding).reduce((a, b) => (b[1] > a[1] ? b : a));
      const [middle, above] = [pixel(top)[0], pixel(top)[1] - (showsCentre ? size : radius) - 8];
      context.font = "bold 14px system-ui, sans-serif";
      context.textAlign = "center";
      context.strokeStyle = "#fff";
      context.lineWidth = 4;
      context.globalAlpha = 1;
      context.fillStyle = colour;
      context.strokeText(finding.cells[0], middle, above);
      context.fillText(finding.cells[0], middle, above);
    }
  }

  function draw() {
    const context = freshContext(canvas);
    [halfWidth, halfHeight] = [canvas.clientWidth / 2, canvas.clientHeight / 2];
    if (report.ground !== "graph") drawGrid(context);
    if (grid) drawCells(context);
    drawEdges(context);
    const radius = Math.min(6, Math.max(0.7, 0.3 * spacing * view.scale));
    layers.forEach((layer, index) => dots(context, layer, grid ? Math.min(3, radius) : radius, grid ? INK : shade(index / SHADES)));
    const others = backToFront().filter((finding) => finding.place && finding !== chosen);
    others.forEach((finding) => drawFinding(context, finding, radius, finding.group.findings.length <= LABELLED));
    if (chosen?.place) drawFinding(context, chosen, radius, false);
    if (onEarth) drawScaleBar(context);
  }

  let pending = false;
  function move(next) {
    view = kept.view = next;
    if (!pending) requestAnimationFrame(() => ((pending = false), draw()));
    pending = true;
  }
  // Keeps the point at this offset from the middle where it is.
  function zoom(factor, right = 0, down = 0) {
    const shift = (1 - 1 / factor) / view.scale;
    move({ x: view.x + right * shift, y: view.y - down * shift, scale: view.scale * factor });
  }

  let dragged = 0;
  canvas.onpointerdown = () => (dragged = 0);
  canvas.onpointermove = (event) => {
    if (event.buttons) {
      dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
      return move({ ...view, x: view.x - event.movementX / view.scale, y: view.y + event.movementY / view.scale });
    }
    const sensor = nearest(places.keys(), (index) => pixel(places[index]), event);
    const value = (values[sensor] ?? null) === null ? "" : `: ${formatNumber(values[sensor])}`;
    const [x, y] = [view.x + (event.offsetX - halfWidth) / view.scale, view.y - (event.offsetY - halfHeight) / view.scale];
    const holds = ([east, up]) => Math.abs(east - x) <= 0.501 * grid.size[0] * squeeze && Math.abs(up - y) <= 0.501 * grid.size[1];
    const cell = grid?.centres.findIndex((centre) => holds(flatten(centre))) ?? -1;
    const facts = [sensor === null ? "" : report.ids[sensor] + value, cell < 0 ? "" : grid.describe(cell)];
    byId("pointed").textContent = facts.filter(Boolean).join(" · ");
  };
  canvas.onclick = (event) => {
    if (dragged > 4) return;
    const placed = backToFront().filter((finding) => finding.place);
    const sensor = nearest(places.keys(), (index) => pixel(places[index]), event);
    const holder = placed.findLast((finding) => finding.sensors.includes(sensor));
    choose(nearest(placed, (finding) => pixel(finding.place), event) ?? holder ?? null);
  };
  canvas.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(event.deltaY < 0 ? 1.25 : 0.8, event.offsetX - halfWidth, event.offsetY - halfHeight);
  };
  byId("zoom-in").onclick = () => zoom(2);
  byId("zoom-out").onclick = () => zoom(0.5);
  byId("zoom-all").onclick = () => move(whole());

  listeners.push((choiceChanged) => {
    if (choiceChanged) {
      // Close enough to tell the sensors apart, and no closer.
      const near = chosen?.place && viewOf([chosen.place, ...members(chosen)], 2.5);
      const scale = near && Math.min(members(chosen).length > 1 ? near.scale : Infinity, 16 / spacing);
      kept.view = near && scale > whole().scale ? { ...near, scale } : null;
      view = kept.view ?? whole();
    }
    draw();
  });
})();
