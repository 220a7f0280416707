// The cells of a slide by class, least certain first.

const MANY_CELLS = 500;

class Galleries {
  #decisions;
  #sections = new Map();
  // Among many cells a tile is filled only near the view, so that thousands cost little.
  #watcher = new IntersectionObserver((changes) => this.#scrolled(changes), {
    rootMargin: "800px", scrollMargin: "800px",
  });
  groups = []; // the cells of each gallery
  order = []; // the cells as they are shown

  constructor(decisions) {
    this.#decisions = decisions;
  }

  show(slide) {
    const filled = this.grouped(slide);
    arrange(byId("galleries"), filled.map(([number, some]) => this.#section(number, some)));
    this.groups = filled.map(([, some]) => some);
    this.order = this.groups.flat();
  }

  cellAt(node) { return cells[node.closest?.(".tile")?.dataset.index]; }
  groupOf(cell) { return this.groups.find((group) => group.includes(cell)); }
  membersOf(number) { return this.order.filter((cell) => this.#decisions.classOf(cell) === number); }

  // Whether the middle of its tile can be seen, and is not under its gallery's heading.
  inSight(cell) {
    if (!cell.tile.isConnected) return false;
    const [view, heading, tile] = [byId("galleries"), cell.tile.closest(".gallery").firstChild, cell.tile]
      .map((node) => node.getBoundingClientRect());
    const middle = (tile.top + tile.bottom) / 2;
    return Math.max(view.top, heading.bottom) <= middle && middle <= view.bottom;
  }

  // The cells in sight of the gallery that shows the most.
  mostInSight() {
    const seen = this.groups.map((group) => group.filter((cell) => this.inSight(cell)));
    return seen.reduce((most, some) => (some.length > most.length ? some : most), []);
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

  // Pairs of class and cells. What could change the diagnosis comes before a screenful of neutrophils.
  grouped(slide) {
    const first = [data.unlabelled, UNIDENTIFIED, ...data.scheme.rules.flatMap((rule) => rule.classes)];
    const members = new Map([...first, ...classes.keys()].map((number) => [number, []]));
    slide.sorted ??= [...slide.cells].sort((a, b) => certainty(a) - certainty(b));
    for (const cell of slide.sorted) members.get(this.#decisions.classOf(cell)).push(cell);
    return [...members].filter(([, some]) => some.length);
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
    // Tab stops once in each gallery.
    for (const tile of section.querySelectorAll(".tile[tabindex='0']")) tile.tabIndex = -1;
    members[0].tile.tabIndex = 0;
    return section;
  }

  #tile(cell) {
    if (!cell.tile) {
      cell.tile = emptyTile(cell);
      if (cells.length > MANY_CELLS) this.#watcher.observe(cell.tile);
      else this.#fill(cell);
    }
    showStatus(cell, this.#decisions);
    return cell.tile;
  }

  #scrolled(changes) {
    for (const { target: tile, isIntersecting } of changes) {
      if (!isIntersecting) tile.replaceChildren();
      else if (!tile.firstChild) this.#fill(this.cellAt(tile));
    }
  }

  #fill(cell) { fillTile(cell, this.#decisions); }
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

// A gallery of no one class, a queue, has the number null.
function emptySection(number) {
  const [isClass, name] = [number !== null && number >= 0, number === null ? data.queue.title : nameOf(number)];
  const button = element("button", { hidden: !isClass, title: "Shift+Enter" });
  button.dataset.confirms = number;
  const heading = element("h2", {}, name);
  const section = element(
    "section",
    { className: "gallery" },
    element("header", {}, heading, element("span", { className: "quiet" }), button),
    element("div", { className: "tiles", role: "listbox", ariaMultiSelectable: true, ariaLabel: name }),
  );
  if (isClass) section.dataset.target = number;
  return section;
}
