// What the reviewer has done, as a list of steps. Replaying it over the review that the page was
// made from, if any, gives each cell's class, so that undo works after a reload too.

const [CONFIRM, MOVE, WITHDRAW] = ["confirm", "move", "withdraw"];

class Decisions {
  #work = { time: 0, touched: new Set(), done: [], undone: [] };
  #decided = new Map();
  #changed;
  stored = canStore(); // whether the work outlives the tab

  constructor(changed) {
    this.#changed = changed;
    this.#load();
    // The same cells, open in another tab. A tab that slept may have missed the storage event.
    const catchUp = () => {
      const before = this.revision;
      this.#load();
      if (this.revision !== before) changed();
    };
    addEventListener("storage", (event) => event.key?.startsWith(FAMILY) && catchUp());
    addEventListener("focus", catchUp);
  }

  get revision() { return this.#work.time; }
  get canUndo() { return this.#work.done.length > 0; }
  get canRedo() { return this.#work.undone.length > 0; }

  lastStepOn(slide) { return this.#work.done.findLast((step) => step.cells[0].slide === slide); }
  has(cell) { return this.#decided.has(cell); }
  classOf(cell) { return this.#decided.get(cell) ?? cell.start; }

  statusOf(cell) {
    if (!this.has(cell)) return "unreviewed";
    if (this.classOf(cell) === cell.saved?.number) return cell.saved.review;
    return this.classOf(cell) === cell.start ? "confirmed" : "moved";
  }

  confirm(chosen) {
    this.#add(CONFIRM, chosen.filter((cell) => !this.has(cell) && cell.start !== data.unlabelled), (cell) => cell.start);
  }

  move(chosen, classFor) { this.#add(MOVE, chosen, classFor); }
  withdraw(chosen) { this.#add(WITHDRAW, chosen, () => null); }
  undo() { return this.#shift(this.#work.done, this.#work.undone); }
  redo() { return this.#shift(this.#work.undone, this.#work.done); }

  // A step that would change nothing is not kept.
  #add(verb, chosen, classFor) {
    const changing = chosen.filter((cell) => (this.#decided.get(cell) ?? null) !== classFor(cell));
    if (!changing.length) return;
    for (const cell of changing) this.#work.touched.add(cell);
    this.#work.done.push({ verb, cells: changing, classes: changing.map(classFor) });
    this.#work.undone = [];
    this.#commit();
  }

  #shift(from, to) {
    if (!from.length) return [];
    to.push(from.pop());
    this.#commit();
    return to.at(-1).cells;
  }

  #replay() {
    this.#decided = new Map(cells.filter((cell) => cell.saved).map((cell) => [cell, cell.saved.number]));
    for (const step of this.#work.done) {
      step.cells.forEach((cell, at) => {
        if (step.classes[at] === null) this.#decided.delete(cell);
        else this.#decided.set(cell, step.classes[at]);
      });
    }
  }

  #commit() {
    this.#work.time = Math.max(Date.now(), this.#work.time + 1); // a clock may be put back
    this.#replay();
    this.stored = storeWork(this.#work);
    this.#changed();
  }

  #load() {
    this.#work = loadWork(this.#work);
    this.#replay();
  }
}
