
// Draws the page, and on a live one draws it again whenever the watch has news.
(function () {
  const EVERY_MS = 2000;
  const page = document.getElementById("page");
  const blank = page.cloneNode(true);
  // What the reader has chosen, which outlasts a redrawing.
  const kept = { hidden: new Set(), sorts: new Map() };
  let data = document.getElementById("data").textContent;
  const first = JSON.parse(data);
  show(first, kept);
  if (!first.live) return;

  let touched = 0;
  for (const kind of ["pointerdown", "pointermove", "keydown", "wheel"]) {
    addEventListener(kind, (event) => {
      if (kind !== "pointermove" || event.buttons) touched = Date.now();
    });
  }
  async function update() {
    const fresh = await fetch(first.live, { signal: AbortSignal.timeout(10 * EVERY_MS) })
      .then((response) => (response.ok ? response.text() : null))
      .catch(() => null);
    document.getElementById("offline").hidden = fresh !== null;
    const isBusy = Date.now() - touched < EVERY_MS || !getSelection().isCollapsed;
    if (fresh !== null && fresh !== data && !isBusy) {
      const [left, top, hadFocus] = [scrollX, scrollY, document.activeElement.classList.contains("chosen")];
      page.replaceChildren(...blank.cloneNode(true).childNodes);
      show(JSON.parse((data = fresh)), kept);
      if (hadFocus) page.querySelector("tr.chosen")?.focus();
      scrollTo(left, top);
    }
    setTimeout(update, EVERY_MS);
  }
  setTimeout(update, EVERY_MS);
})();
