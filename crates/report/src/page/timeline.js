
// The timeline: each finding at its time and score. Those with no score lie along the axis.
(function () {
  const canvas = byId("timeline");
  const timed = findings.filter((finding) => finding.start !== null);
  const [first, last] = extent(timed.flatMap((finding) => [finding.start, finding.end]).concat(report.span ?? []));
  if (!(first < last)) return;
  byId("timeline-panel").hidden = false;

  const [LEFT, RIGHT, TOP, BOTTOM] = [52, 24, 24, 28];
  const [HOUR, DAY, MONTH] = [3600, 86400, 2629800];
  const CLOCK_STEPS = [1, 5, 15, 60, 300, 900, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 7 * DAY, 14 * DAY];
  const scores = timed.map((finding) => finding.score).filter((score) => score !== null);
  const [least, most] = extent(scores.concat([0]));
  // One huge score would flatten the rest.
  const logarithmic = least === 0 && most > 30 * Math.max(1, extent(scores)[0]);
  const lift = (score) => (logarithmic ? Math.log1p(score) / Math.log1p(most) : (score - least) / (most - least || 1));
  const x = (position) => LEFT + ((position - first) / (last - first)) * (canvas.clientWidth - LEFT - RIGHT);
  const y = (score) => TOP + (1 - (score === null ? 0 : lift(score))) * (canvas.clientHeight - TOP - BOTTOM);

  function timeTicks() {
    const gap = ((last - first) * 110) / canvas.clientWidth;
    if (!report.dated) return multiples(roundStep(gap), first, last).map((number) => [number, String(number)]);
    const iso = (seconds) => new Date(1000 * seconds).toISOString();
    const step = CLOCK_STEPS.find((step) => step >= gap);
    if (step) {
      const label = (time) => (time % DAY === 0 ? iso(time).slice(0, 10) : iso(time).slice(11, step < 60 ? 19 : 16));
      return multiples(step, first, last).map((time) => [time, label(time)]);
    }
    const months = [1, 3, 6].find((count) => count * MONTH >= gap) ?? 12 * Math.ceil(roundStep(gap / MONTH / 12));
    const starts = multiples(months, first / MONTH, last / MONTH).map((month) => Date.UTC(1970, month) / 1000);
    return starts.map((time) => [time, iso(time).slice(0, months < 12 ? 7 : 4)]);
  }

  function drawAxes(context) {
    const rule = (left, top, width, height, label, labelX, labelY) => {
      context.fillStyle = GRID;
      context.fillRect(left, top, width, height);
      context.fillStyle = FAINT;
      context.fillText(label, labelX, labelY);
    };
    context.textAlign = "center";
    for (const [position, label] of timeTicks()) {
      rule(x(position), TOP, 1, y(null) - TOP, label, x(position), canvas.clientHeight - 9);
    }
    context.textAlign = "right";
    const powers = () => multiples(1, 0, Math.log10(most)).map((power) => 10 ** power);
    for (const score of logarithmic ? powers() : multiples(roundStep((most - least || 1) / 4), least, most)) {
      rule(LEFT, y(score), x(last) - LEFT, 1, formatNumber(score), LEFT - 7, y(score) + 4);
    }
    context.fillText(report.dated ? "time, UTC" : "period", x(last), 15);
    context.textAlign = "left";
    context.fillText("score", 10, 15);
  }

  function drawFinding(context, finding) {
    context.globalAlpha = finding === chosen ? 1 : chosen ? 0.3 : 0.8;
    context.strokeStyle = COLOURS[finding.group.tone];
    context.lineCap = "round";
    context.lineWidth = finding === chosen ? 11 : timed.length > 300 ? 4 : 7;
    context.beginPath();
    context.moveTo(x(finding.start), y(finding.score));
    context.lineTo(x(finding.end) + 0.01, y(finding.score));
    context.stroke();
    if (finding === chosen || timed.length <= 12) {
      context.fillStyle = INK;
      context.fillText(finding.cells[0], x(finding.end) + 8, y(finding.score) + 4);
    }
  }

  const visible = () => backToFront().filter((finding) => finding.start !== null);
  canvas.onclick = (event) => {
    const along = (finding) => Math.min(Math.max(event.offsetX, x(finding.start)), x(finding.end));
    choose(nearest(visible(), (finding) => [along(finding), y(finding.score)], event));
  };
  listeners.push(() => {
    const context = freshContext(canvas);
    drawAxes(context);
    visible().forEach((finding) => drawFinding(context, finding));
  });
})();
