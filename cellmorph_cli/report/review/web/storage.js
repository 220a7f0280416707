// Where the work is kept between visits.
//
// Work is {time, touched, done, undone}. `touched` holds every cell that was ever decided, and a
// step is {verb, cells, classes}, where a class of null withdraws the decision. In storage,
// `touched` lists the cells' keys, steps give positions in that list, and `own` describes the
// user's classes that occur.
//
// A page writes only its own entry. It reads those of all pages of its name, so that one which is
// made again finds the work on the cells that it still has. Two people who review one slide make
// pages of different names, and stay independent.

const FAMILY = `cellmorph work ${JSON.stringify(data.title)} `;
const cellOfKey = new Map(cells.map((cell) => [cell.key, cell]));

// A busy Chromium may run a local page before it has registered it. If the page asks for its
// storage then, it gets an empty one that accepts every write and keeps none. Reading the cookies
// waits until the page is registered.
try {
  void document.cookie;
} catch {
  // They are forbidden, and the storage with them.
}

// Whether the text will outlive the tab. It also goes into the tab's history, which survives a
// reload even if the storage is forbidden.
function keep(key, text) {
  try {
    history.replaceState({ ...history.state, [key]: text }, "");
  } catch {
    // Safari limits how often; the next step stores everything again.
  }
  try {
    localStorage.setItem(key, text);
    return true;
  } catch { // forbidden or full
    return false;
  }
}

// Pairs of key and text, the tab's last.
function kept(prefix) {
  const from = (store) => Object.keys(store).filter((key) => key.startsWith(prefix)).map((key) => [key, store[key]]);
  try {
    return [...from(localStorage), ...from(history.state ?? {})];
  } catch {
    return from(history.state ?? {});
  }
}

const canStore = () => keep("cellmorph probe", "x");

function storeWork({ time, touched, done, undone }) {
  const positions = new Map([...touched].map((cell, at) => [cell, at]));
  const packed = (step) => ({ ...step, cells: step.cells.map((cell) => positions.get(cell)) });
  return keep(FAMILY + data.key, JSON.stringify({
    time,
    touched: [...touched].map((cell) => cell.key),
    done: done.map(packed),
    undone: undone.map(packed),
    own: [...classes.values()].filter(({ own }) => own),
  }));
}

// For each cell, the newest work that touched it counts.
function loadWork(current) {
  const found = [
    ...data.legends.flatMap((legend) =>
      kept(`cellmorph review ${legend.key}`).map(([, text]) => unpack(text, (old) => fromFirstFormat(old, legend)))),
    ...kept(FAMILY).map(([, text]) => unpack(text)),
  ];
  const usable = [current, ...found.filter((work) => work?.touched.size)];
  return usable.sort((a, b) => a.time - b.time).reduce((older, newer) => ({
    ...newer,
    touched: new Set([...older.touched, ...newer.touched]),
    done: [...narrowed(older.done, (cell) => !newer.touched.has(cell)), ...newer.done],
  }));
}

function narrowed(steps, stays) {
  const narrow = (step) => ({
    ...step,
    cells: step.cells.filter(stays),
    classes: step.classes.filter((_, at) => stays(step.cells[at])),
  });
  return steps.map(narrow).filter((step) => step.cells.length);
}

// Every local file may share one storage, so what is read from it is checked.
function unpack(text, convert = (record) => record) {
  try {
    const { time, touched, done, undone, own } = convert(JSON.parse(text));
    const listed = touched.map((key) => cellOfKey.get(key));
    const steps = (some) => narrowed(some.map((step) => ({ ...step, cells: step.cells.map((at) => listed[at]) })), Boolean);
    const work = { time, touched: new Set(listed.filter(Boolean)), done: steps(done), undone: steps(undone) };
    const all = [...work.done, ...work.undone];
    const numbers = new Set(all.flatMap((step) => step.cells.map((_, at) => step.classes[at])));
    numbers.delete(null);
    if (!Number.isFinite(time) || ![...numbers].every((number) => Number.isInteger(number) && number >= 0)) return null;
    for (const number of numbers) {
      // A class whose name is lost is saved by its number, which is the same class.
      const nameless = { number, name: `class ${number}`, attribute: `${number}`, own: true };
      if (!classes.has(number)) addOwnClass(own.find((entry) => entry.number === number) ?? nameless);
    }
    return work;
  } catch {
    return null;
  }
}

// first_format.py describes the format. Its revision, taken as a time, is before all other work.
function fromFirstFormat({ revision, done, undone }, legend) {
  const today = (number) => (classes.has(number) ? number : (legend.renumbered[number] ?? number));
  const step = ({ cells: positions, to }) => ({
    verb: { confirm: CONFIRM, withdraw: WITHDRAW }[to] ?? MOVE,
    cells: positions,
    classes: positions.map((at) => (to === "withdraw" ? null : today(to === "confirm" ? legend.starts[at] : to))),
  });
  const used = new Set([...done, ...undone].flatMap((each) => each.cells));
  const touched = legend.cells.map((key, at) => (used.has(at) ? key : null));
  return { time: revision, touched, done: done.map(step), undone: undone.map(step), own: legend.classes };
}
