// Selection, and what the mouse and the keys do.

const CLASS_KEYS = new Map(Object.entries({
  s: 1, b: 6, n: 30, e: 2, a: 3, l: 4, v: 7, m: 5, p: 101, y: 9, t: 10, i: 132, x: 11, c: 105,
  r: 102, f: 21, d: 24, h: 25, g: 29, u: 0,
}));
data.classes.filter(({ own }) => own).slice(0, 9).forEach(({ number }, at) => CLASS_KEYS.set(`${at + 1}`, number));
const RULER = 5; // µm

const decisions = new Decisions(refresh);
const galleries = new Galleries(decisions);
const panel = new Panel();
const [enlarged, menu, help] = ["enlarged", "menu", "help"].map(byId);
let slide = data.slides[0];
let selection = [];
let cursor, anchor; // where the keys go on from, and where a range starts
let savedRevision = 0;

function refresh(slides = data.slides) {
  for (const each of slides) {
    each.result = slideDifferential(each, decisions);
    each.reviewed = each.cells.filter((cell) => decisions.has(cell)).length;
    const marks = [`${each.reviewed}/${each.cells.length}`, ...(each.result.review.length ? ["needs review"] : [])];
    each.option.textContent = `${each.shortName} · ${marks.join(" · ")}`;
  }
  panel.show(slide, decisions);
  galleries.show(slide);
  const [bar, words] = byId("progress").children;
  Object.assign(bar, { max: slide.cells.length || 1, value: slide.reviewed });
  words.textContent = `${slide.reviewed} of ${slide.cells.length} reviewed`;
  byId("undo").disabled = !decisions.lastDone;
  byId("redo").disabled = !decisions.lastUndone;
  byId("last").textContent = decisions.lastDone ? inWords(decisions.lastDone) : "";
  byId("no-storage").hidden = decisions.stored;
  if (decisions.revision !== savedRevision) byId("saved").hidden = true;
  if (enlarged.open) showEnlarged();
}

function inWords({ cells: indices, to }) {
  const some = plural(indices.length, "cell");
  if (to === CONFIRM) return `Confirmed ${some}`;
  return to === WITHDRAW ? `Reset ${some}` : `Moved ${some} to ${nameOf(to)}`;
}

function showSlide(wanted) {
  if (!wanted) return;
  slide = wanted;
  slide.option.selected = true;
  document.title = `${slide.shortName} · review`;
  select([]);
  refresh([slide]);
  byId("galleries").scrollTop = 0;
  keepInTab("slide", data.slides.indexOf(slide));
}

function select(chosen, at = chosen[0], from = at) {
  for (const cell of selection) cell.tile.ariaSelected = false;
  [selection, cursor, anchor] = [chosen, at, from];
  for (const cell of selection) cell.tile.ariaSelected = true;
  byId("selected").textContent = chosen.length ? plural(chosen.length, "cell") : "Select a cell";
  for (const button of document.querySelectorAll("footer button")) button.disabled = !chosen.length;
  if (!cursor) return enlarged.close();
  if (enlarged.open) showEnlarged();
  else cursor.tile.focus({ preventScroll: true });
}

function goTo(cell, extend = false) {
  if (!cell) return;
  if (extend && anchor) {
    const ends = [anchor, cell].map((end) => galleries.order.indexOf(end));
    select(galleries.order.slice(Math.min(...ends), Math.max(...ends) + 1), cell, anchor);
  } else {
    select([cell]);
  }
  cell.tile.scrollIntoView({ block: "nearest" });
}

function step(across, down, extend) {
  if (!cursor) return goTo(galleries.order.find((cell) => !decisions.has(cell)) ?? galleries.order[0]);
  const beside = galleries.order[galleries.order.indexOf(cursor) + across];
  goTo(down ? galleries.vertical(cursor, down) : beside, extend);
}

// The selection goes on to the next cell that waits, and does not follow moved cells away.
function decideAndGoOn(chosen, to) {
  if (!chosen.length) return;
  const taken = new Set(chosen);
  const rest = galleries.order.slice(galleries.order.findIndex((cell) => taken.has(cell)));
  const next = rest.find((cell) => !taken.has(cell) && !decisions.has(cell));
  decisions.decide(chosen, to);
  if (next) goTo(next);
  else select([]);
}

// After undo or redo, on whichever slide that was.
function reveal(changed) {
  if (!changed.length) return;
  const home = data.slides.find((each) => each.cells.includes(changed[0]));
  if (home !== slide) showSlide(home);
  const shown = new Set(slide.cells);
  select(changed.filter((cell) => shown.has(cell)));
  cursor.tile.scrollIntoView({ block: "nearest" });
}

function showEnlarged() {
  const number = decisions.classOf(cursor);
  const members = galleries.membersOf(number);
  const place = `${members.indexOf(cursor) + 1} of ${members.length}, ${decisions.statusOf(cursor)}`;
  drawPicture(enlarged.querySelector(".picture"), enlarged.querySelector(".outline"), cursor);
  enlarged.querySelector("h2").textContent = nameOf(number);
  byId("enlarged-about").textContent = [place, ...describe(cursor)].join("\n");
  byId("ruler").textContent = `${cursor.resolution ? "" : "≈ "}${RULER} µm`;
  byId("ruler").hidden = !cursor.picture?.microns;
  byId("ruler").style.width = `${(100 * RULER) / cursor.picture?.microns}%`;
  for (const button of enlarged.querySelectorAll("[data-moves]")) {
    button.classList.toggle("current", Number(button.dataset.moves) === number);
  }
}

// Beside the cell, which must stay in sight while its class is chosen.
function showMenu(cell) {
  if (!cell || enlarged.open) return;
  menu.showModal();
  const [box, width, gap] = [cell.tile.getBoundingClientRect(), menu.offsetWidth, 8];
  const left = box.right + width + 3 * gap < innerWidth ? box.right + gap : box.left - gap - width;
  menu.style.left = `${Math.max(0, left)}px`;
  menu.style.top = `${Math.max(0, Math.min(box.top, innerHeight - menu.offsetHeight - gap))}px`;
}

function showOutlines(wanted) {
  byId("outlines").checked = document.body.classList.toggle("outlined", wanted);
}

const unconfirmedLabels = () => cells.filter((cell) => cell.label !== null && !decisions.has(cell));

function save() {
  const name = `${data.title}.xml`;
  download(name, reviewedXml(decisions));
  savedRevision = decisions.revision;
  const labelled = cells.filter((cell) => decisions.has(cell)).length;
  const left = unconfirmedLabels().length;
  byId("saved").firstChild.textContent =
    `Saved ${name}, with ${labelled} of ${plural(cells.length, "cell")} labelled.` +
    (left ? ` It leaves out ${plural(left, "label")} from the database that you have not confirmed.` : "");
  byId("keep-labels").hidden = !left;
  byId("saved").hidden = false;
}

function moveTo(number) {
  menu.close();
  decideAndGoOn(selection, number);
}

const ACTIONS = {
  confirm: () => decideAndGoOn(selection, CONFIRM),
  confirmGallery: () => cursor && decideAndGoOn(galleries.membersOf(decisions.classOf(cursor)), CONFIRM),
  selectGallery: () => cursor && !enlarged.open && select(galleries.membersOf(decisions.classOf(cursor)), cursor),
  withdraw() {
    decisions.decide(selection, WITHDRAW);
    cursor?.tile.scrollIntoView({ block: "nearest" });
  },
  move: () => showMenu(cursor),
  enlarge() {
    if (enlarged.open || !cursor) return enlarged.close();
    enlarged.showModal();
    enlarged.focus();
    select([cursor]);
  },
  previous: (event) => step(-1, 0, event.shiftKey && !enlarged.open),
  next: (event) => step(1, 0, event.shiftKey && !enlarged.open),
  up: (event) => step(0, -1, event.shiftKey && !enlarged.open),
  down: (event) => step(0, 1, event.shiftKey && !enlarged.open),
  previousSlide: () => showSlide(data.slides[data.slides.indexOf(slide) - 1]),
  nextSlide: () => showSlide(data.slides[data.slides.indexOf(slide) + 1]),
  outlines: () => showOutlines(),
  undo: () => reveal(decisions.undo()),
  redo: () => reveal(decisions.redo()),
  help: () => help.showModal(),
  close: (event) => event.target.closest("dialog").close(),
  escape: () => (enlarged.open ? enlarged.close() : select([])),
  save,
};

const KEYS = new Map(Object.entries({
  "enter": "confirm", "shift+enter": "confirmGallery", "ctrl+a": "selectGallery",
  "backspace": "withdraw", "delete": "withdraw", ".": "move", " ": "enlarge", "escape": "escape",
  "arrowleft": "previous", "arrowright": "next", "arrowup": "up", "arrowdown": "down",
  "[": "previousSlide", "]": "nextSlide", "o": "outlines", "?": "help",
  "ctrl+z": "undo", "ctrl+shift+z": "redo", "ctrl+y": "redo", "ctrl+s": "save",
}));

function onKey(event) {
  const key = event.key.toLowerCase();
  const control = (event.ctrlKey || event.metaKey) && !event.altKey ? "ctrl+" : "";
  const action = KEYS.get(`${control}${event.shiftKey ? "shift+" : ""}${key}`) ?? KEYS.get(control + key);
  const forControl =
    (event.target.matches("button, input") && (key === "enter" || key === " ")) ||
    (event.target.matches("select, [type=range]") && !control);
  // Alt belongs to the browser, but some keyboards need it for brackets.
  if (help.open || forControl || (event.altKey && !"[]".includes(key))) return;
  const moves = !control && CLASS_KEYS.has(key);
  if (menu.open && key.startsWith("arrow")) {
    const sibling = ["arrowup", "arrowleft"].includes(key) ? "previousSibling" : "nextSibling";
    event.target.closest("button")?.[sibling]?.focus();
  } else if (!moves && (!action || menu.open)) {
    return;
  } else if (!event.repeat || key.startsWith("arrow")) { // a held key must not decide unseen cells
    if (moves) moveTo(CLASS_KEYS.get(key));
    else ACTIONS[action](event);
  }
  event.preventDefault();
}

function onClick(event) {
  const cell = galleries.cellAt(event.target);
  const { action, moves, confirms, shows } = event.target.closest("button, .line")?.dataset ?? {};
  if (action) ACTIONS[action](event);
  else if (moves) moveTo(Number(moves));
  else if (confirms) decisions.decide(galleries.membersOf(Number(confirms)), CONFIRM);
  else if (shows) galleries.scrollTo(shows.split(" ").map(Number));
  else if (event.target.matches("dialog") && !holds(event.target, event)) event.target.close();
  else if (!cell) return;
  else if (event.target.matches(".tick")) decisions.decide([cell], CONFIRM);
  else if (event.ctrlKey || event.metaKey) toggle(cell);
  else goTo(cell, event.shiftKey);
}

function holds(node, { clientX: x, clientY: y }) {
  const box = node.getBoundingClientRect();
  return box.left <= x && x <= box.right && box.top <= y && y <= box.bottom;
}

function toggle(cell) {
  const others = selection.filter((other) => other !== cell);
  if (others.length < selection.length) select(others);
  else select([...others, cell], cell);
}

// The cell under the mouse, which is selected unless it is part of the selection already.
function grab(event) {
  const cell = galleries.cellAt(event.target);
  if (cell && !selection.includes(cell)) select([cell]);
  return cell;
}

function listenForDragging() {
  let dragging = false, target;
  const aimAt = (node) => {
    target?.classList.remove("target");
    target = node?.closest?.("[data-target]");
    target?.classList.add("target");
  };
  addEventListener("dragstart", (event) => {
    dragging = Boolean(grab(event));
    if (dragging) event.dataTransfer.setData("application/x-cells", "");
  });
  addEventListener("dragover", (event) => {
    if (dragging) aimAt(event.target);
    if (target) event.preventDefault();
  });
  addEventListener("drop", (event) => {
    if (!target) return;
    event.preventDefault();
    // A slip of the mouse inside a gallery confirms nothing.
    const number = Number(target.dataset.target);
    decideAndGoOn(selection.filter((cell) => decisions.classOf(cell) !== number), number);
    aimAt(null);
  });
  addEventListener("dragend", () => {
    dragging = false;
    aimAt(null);
  });
}

function listen() {
  addEventListener("keydown", onKey);
  addEventListener("click", onClick);
  // A clicked button does not take the focus, or Enter would press it again.
  addEventListener("mousedown", (event) => event.target.closest?.("button") && event.preventDefault());
  addEventListener("dblclick", (event) => !event.target.matches(".tick") && grab(event) && ACTIONS.enlarge());
  addEventListener("contextmenu", (event) => {
    const cell = grab(event);
    if (cell) event.preventDefault();
    showMenu(cell);
  });
  addEventListener("beforeunload", (event) => {
    if (!decisions.stored && decisions.revision !== savedRevision) event.preventDefault();
  });
  listenForDragging();
  const backToCells = () => (cursor?.tile ?? byId("galleries")).focus({ preventScroll: true });
  for (const id of ["slides", "outlines", "size"]) {
    const control = byId(id);
    let byMouse = false;
    control.closest("label, select").addEventListener("pointerdown", () => (byMouse = true));
    control.addEventListener("change", () => {
      if (byMouse) setTimeout(backToCells);
      byMouse = false;
    });
  }
  enlarged.onclose = backToCells;
  byId("slides").onchange = (event) => showSlide(data.slides[event.target.selectedIndex]);
  byId("outlines").onchange = (event) => showOutlines(event.target.checked);
  byId("size").oninput = (event) => document.body.style.setProperty("--tile", `${event.target.value}px`);
  byId("dismiss").onclick = () => (byId("saved").hidden = true);
  byId("keep-labels").onclick = () => {
    decisions.decide(unconfirmedLabels(), CONFIRM);
    save();
  };
  byId("start-over").onclick = () => {
    help.close();
    decisions.decide(cells, WITHDRAW);
  };
}

// Slides are often named by long paths. Each keeps as many last parts as tell them all apart.
function shortNames(names) {
  const tails = (parts) => names.map((name) => name.split("/").slice(-parts).join("/") || name);
  let parts = 1;
  while (new Set(tails(parts)).size < new Set(names).size) parts++;
  return tails(parts).map((tail, at) => (names[at].startsWith("/") ? tail : names[at]));
}

function start() {
  const keyOf = new Map([...CLASS_KEYS].map(([key, number]) => [number, key.toUpperCase()]));
  for (const list of document.querySelectorAll(".classes")) {
    for (const { number, name } of data.classes.filter((entry) => entry.number >= 0)) {
      const key = keyOf.has(number) ? [element("kbd", {}, keyOf.get(number))] : [];
      const button = element("button", { title: name }, element("span", {}, name), ...key);
      button.dataset.moves = number;
      list.append(button);
    }
  }
  shortNames(data.slides.map(({ name }) => name)).forEach((shortName, at) => {
    Object.assign(data.slides[at], { shortName, option: byId("slides").appendChild(element("option")) });
  });
  byId("slides").hidden = data.slides.length < 2;
  byId("method").textContent = `${data.denominator} ${data.scheme.thresholds}`;
  listen();
  refresh();
  showSlide(data.slides[history.state?.slide] ?? slide);
}

start();
