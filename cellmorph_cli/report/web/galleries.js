// The cells of a slide by class, least certain first.

const DOUBTFUL = 0.8; // a confidence below this is tinted
const MANY_CELLS = 500;

// The more firmly the model disputes a label, the earlier its cell comes.
const certainty = (cell) => (cell.disputed ? -cell.confidence : (cell.confidence ?? 1));
const percent = (share) => `${Math.floor(100 * share + 1e-9)}%`; // 99.6% is not certainty

class Galleries {
  #decisions;
  #sections = new Map();
  #cellOfTile = new WeakMap();
  // Among many cells a tile is filled only near the view, so that thousands cost little.
  #watcher = new IntersectionObserver((changes) => this.#scrolled(changes), {
    rootMargin: "800px", scrollMargin: "800px",
  });
  order = []; // the cells as they are shown

  constructor(decisions) {
    this.#decisions = decisions;
  }

  show(slide) {
    // What could change the diagnosis comes before a screenful of neutrophils.
    const first = [data.unlabelled, 0, ...data.scheme.rules.flatMap((rule) => rule.classes)];
    const members = new Map([...first, ...classes.keys()].map((number) => [number, []]));
    slide.sorted ??= [...slide.cells].sort((a, b) => certainty(a) - certainty(b));
    for (const cell of slide.sorted) members.get(this.#decisions.classOf(cell)).push(cell);
    const filled = [...members].filter(([, some]) => some.length);
    arrange(byId("galleries"), filled.map(([number, some]) => this.#section(number, some)));
    this.order = filled.flatMap(([, some]) => some);
  }

  cellAt(node) { return this.#cellOfTile.get(node.closest?.(".tile")); }
  membersOf(number) { return this.order.filter((cell) => this.#decisions.classOf(cell) === number); }

  scrollTo(numbers) {
    const shown = numbers.map((number) => this.#sections.get(number)).find((s) => s?.isConnected);
    shown?.scrollIntoView();
  }

  // The cell in the row above (-1) or below (1), which may be in another gallery.
  vertical(cell, direction) {
    const from = cell.tile.getBoundingClientRect();
    let best, row, nearest = Infinity;
    for (let at = this.order.indexOf(cell) + direction; this.order[at]; at += direction) {
      const box = this.order[at].tile.getBoundingClientRect();
      if (box.top === from.top) continue;
      if (box.top !== (row ??= box.top)) break;
      const distance = Math.abs(box.left - from.left);
      if (distance < nearest) [best, nearest] = [this.order[at], distance];
    }
    return best;
  }

  #section(number, members) {
    if (!this.#sections.has(number)) this.#sections.set(number, emptySection(number));
    const section = this.#sections.get(number);
    const waiting = members.filter((cell) => !this.#decisions.has(cell)).length;
    const [, count, button] = section.firstChild.children;
    count.textContent = plural(members.length, "cell");
    button.textContent = waiting
      ? `Confirm ${waiting < members.length ? "the remaining" : "all"} ${waiting}`
      : "✓ Reviewed";
    button.disabled = !waiting;
    section.classList.toggle("done", !waiting);
    arrange(section.lastChild, members.map((cell) => this.#tile(cell)));
    return section;
  }

  #tile(cell) {
    if (!cell.tile) {
      cell.tile = element("div", { className: "tile", draggable: true, role: "option", tabIndex: -1 });
      cell.tile.dataset.index = cell.index;
      cell.tile.ariaLabel = cell.file;
      this.#cellOfTile.set(cell.tile, cell);
      if (cells.length > MANY_CELLS) this.#watcher.observe(cell.tile);
      else this.#fill(cell.tile);
    }
    const status = this.#decisions.statusOf(cell);
    const doubtful = status === "unreviewed" && (certainty(cell) < DOUBTFUL || cell.start === 0);
    const className = `tile ${status}${doubtful ? " doubtful" : ""}`;
    if (cell.tile.className !== className) {
      cell.tile.className = className;
      cell.tile.querySelector(".caption")?.replaceWith(caption(cell, status));
    }
    return cell.tile;
  }

  #scrolled(changes) {
    for (const { target: tile, isIntersecting } of changes) {
      if (!isIntersecting) tile.replaceChildren();
      else if (!tile.firstChild) this.#fill(tile);
    }
  }

  #fill(tile) {
    const cell = this.#cellOfTile.get(tile);
    const view = [...byId("enlarged").querySelectorAll(".picture, .outline")].map((n) => n.cloneNode(true));
    drawPicture(...view, cell);
    tile.title = describe(cell).join("\n");
    tile.append(
      ...view,
      element("span", { className: "tick", title: "Confirm" }, "✓"),
      caption(cell, this.#decisions.statusOf(cell)),
    );
  }
}

// Like replaceChildren, but nodes that stay are not touched: they keep their layout and focus.
function arrange(parent, wanted) {
  const staying = new Set(wanted);
  for (const child of [...parent.children]) if (!staying.has(child)) child.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function emptySection(number) {
  const button = element("button", { hidden: number === data.unlabelled, title: "Shift+Enter" });
  button.dataset.confirms = number;
  const heading = element("h2", {}, nameOf(number));
  const section = element(
    "section",
    { className: "gallery" },
    element("header", {}, heading, element("span", { className: "quiet" }), button),
    element("div", { className: "tiles", role: "listbox", ariaMultiSelectable: true, ariaLabel: nameOf(number) }),
  );
  if (number >= 0) section.dataset.target = number;
  return section;
}

function drawPicture(image, outline, cell) {
  const { url = "data:,", cell: edge = "", nucleus = "" } = cell.picture ?? {};
  Object.assign(image, { src: url, alt: cell.picture ? "" : "no picture", draggable: false });
  outline.setAttribute("viewBox", `0 0 ${data.grid} ${data.grid}`);
  outline.querySelector(".cell").setAttribute("d", edge);
  outline.querySelector(".nucleus").setAttribute("d", nucleus);
}

function caption(cell, status) {
  let text = cell.label === null ? (cell.id ?? "") : "labelled";
  let confidence = "guess" in cell ? percent(cell.confidence) : "";
  if ("guess" in cell && (cell.disputed || cell.start === 0)) text = `? ${nameOf(cell.guess)}`;
  if (status === "confirmed") [text, confidence] = ["confirmed", ""];
  if (status === "moved") [text, confidence] = [`was ${nameOf(cell.start)}`, ""];
  return element("div", { className: "caption" }, element("span", {}, text), element("span", {}, confidence));
}

function describe(cell) {
  const lines = [cell.id === null || cell.file.includes(cell.id) ? cell.file : `${cell.file}, cell ${cell.id}`];
  if (cell.label !== null) lines.push(`Database: ${nameOf(cell.label)}`);
  if ("guess" in cell) {
    const guess = `${nameOf(cell.guess)}, ${percent(cell.confidence)}`;
    lines.push(cell.trusted ? `Model: ${guess}` : `Model: unidentified (nearest: ${guess})`);
  }
  return lines;
}
