// What the reviewer has done, as a list of steps. Replaying it gives each cell's class, so that
// undo works after a reload too.

const CONFIRM = "confirm";
const WITHDRAW = "withdraw";

class Decisions {
  #key = `cellmorph review ${data.key}`;
  #record = { revision: 0, done: [], undone: [] }; // a step is {cells: indices, to}
  #decided = new Map();
  #changed;
  stored = true; // whether the work outlives the tab

  constructor(changed) {
    this.#changed = changed;
    this.#load();
    // The same page, open in another tab. A tab that slept may have missed the storage event.
    const catchUp = () => {
      const before = this.revision;
      this.#load();
      if (this.revision !== before) changed();
    };
    addEventListener("storage", (event) => event.key === this.#key && catchUp());
    addEventListener("focus", catchUp);
  }

  get revision() { return this.#record.revision; }
  get lastDone() { return this.#record.done.at(-1); }
  get lastUndone() { return this.#record.undone.at(-1); }

  has(cell) { return this.#decided.has(cell.index); }
  classOf(cell) { return this.#decided.get(cell.index) ?? cell.start; }

  statusOf(cell) {
    if (!this.has(cell)) return "unreviewed";
    return this.classOf(cell) === cell.start ? "confirmed" : "moved";
  }

  // `to` is a class number, CONFIRM or WITHDRAW. A step that would change nothing is not kept.
  decide(chosen, to) {
    const changes = (cell) => {
      if (to === WITHDRAW) return this.has(cell);
      if (to === CONFIRM) return !this.has(cell) && cell.start !== data.unlabelled;
      return this.#decided.get(cell.index) !== to;
    };
    const indices = chosen.filter(changes).map((cell) => cell.index);
    if (!indices.length) return;
    this.#record.done.push({ cells: indices, to });
    this.#record.undone = [];
    this.#commit();
  }

  undo() { return this.#shift(this.#record.done, this.#record.undone); }
  redo() { return this.#shift(this.#record.undone, this.#record.done); }

  #shift(from, to) {
    if (!from.length) return [];
    to.push(from.pop());
    this.#commit();
    return to.at(-1).cells.map((index) => cells[index]);
  }

  #replay() {
    this.#decided.clear();
    for (const step of this.#record.done) {
      for (const index of step.cells) {
        if (step.to === WITHDRAW) this.#decided.delete(index);
        else this.#decided.set(index, step.to === CONFIRM ? cells[index].start : step.to);
      }
    }
  }

  #commit() {
    this.#record.revision++;
    this.#replay();
    const text = JSON.stringify(this.#record);
    try {
      localStorage.setItem(this.#key, text);
      this.stored = true;
    } catch {
      this.stored = false; // forbidden or full
      keepInTab(this.#key, text);
    }
    this.#changed();
  }

  #load() {
    const texts = [history.state?.[this.#key]];
    try {
      texts.push(localStorage.getItem(this.#key));
      localStorage.setItem("cellmorph probe", "x");
      localStorage.removeItem("cellmorph probe");
    } catch {
      this.stored = false;
    }
    for (const record of texts.map(soundRecord)) {
      if (record && record.revision >= this.#record.revision) this.#record = record;
    }
    this.#replay();
  }
}

// The tab's history survives a reload even where storage is forbidden.
function keepInTab(key, value) {
  try {
    history.replaceState({ ...history.state, [key]: value }, "");
  } catch {
    // Safari limits how often; the next step stores everything again.
  }
}

// Every local file may share one storage, so what is read from it is checked.
function soundRecord(text) {
  const sound = (step) =>
    step.cells.every((index) => Number.isInteger(index) && cells[index]) &&
    (step.to === CONFIRM || step.to === WITHDRAW || classes.has(step.to));
  try {
    const record = JSON.parse(text);
    return record.done.every(sound) && record.undone.every(sound) ? record : null;
  } catch {
    return null;
  }
}
