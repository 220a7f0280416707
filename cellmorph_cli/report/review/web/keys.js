// The keyboard.

const LETTERS = {
  s: 1, b: 6, n: 30, e: 2, a: 3, l: 4, v: 7, m: 5, p: 101, y: 9, t: 10, i: 132, x: 11, c: 105,
  w: 107, r: 102, f: 21, d: 24, h: 25, g: 29, u: 0,
};

const KEYS = new Map(Object.entries({
  "enter": "confirm", "=": "acceptGuess", "shift+enter": "confirmGallery", "ctrl+a": "selectGallery",
  "backspace": "withdraw", "delete": "withdraw", ".": "move", " ": "enlarge", "escape": "escape",
  "arrowleft": "previous", "arrowright": "next", "arrowup": "up", "arrowdown": "down",
  "k": "previousGallery", "j": "nextGallery", "[": "previousSlide", "]": "nextSlide",
  "o": "outlines", "?": "help",
  "ctrl+z": "undo", "ctrl+shift+z": "redo", "ctrl+y": "redo", "ctrl+s": "save",
}));

function classKeys() {
  const own = [...classes.values()].filter((entry) => entry.own).slice(0, 9);
  return new Map([...Object.entries(LETTERS), ...own.map(({ number }, at) => [`${at + 1}`, number])]);
}

// Whether the key is for the control that has the focus, or for the browser.
function isForOthers(event, key, control) {
  if (event.target.matches("button, input") && (key === "enter" || key === " ")) return true;
  if (event.target.matches("select, [type=range]") && !control && key !== "escape") return true;
  return event.altKey && !"[]".includes(key); // some keyboards need Alt for brackets
}

function commandFor(event) {
  const key = event.key.toLowerCase();
  const control = (event.ctrlKey || event.metaKey) && !event.altKey ? "ctrl+" : "";
  const action = KEYS.get(`${control}${event.shiftKey ? "shift+" : ""}${key}`) ?? KEYS.get(control + key);
  if (action === "save") return { run: ACTIONS.save };
  if (help.open || isForOthers(event, key, control)) return null;
  if (!control && classKeys().has(key)) return { run: () => moveTo(classKeys().get(key)) };
  if (!menu.open) return action && { run: () => ACTIONS[action](event), repeats: REPEATABLE.has(action) };
  const sibling = ["arrowup", "arrowleft"].includes(key) ? "previousSibling" : "nextSibling";
  return key.startsWith("arrow") && { run: () => event.target.closest("button")?.[sibling]?.focus(), repeats: true };
}

function listenToKeys() {
  let tabbing = false;
  addEventListener("keydown", (event) => {
    tabbing = event.key === "Tab";
    if (event.repeat && event.key === "Enter") event.preventDefault(); // it would press a button again
    const command = commandFor(event);
    if (!command) return;
    event.preventDefault();
    if (command.repeats || !event.repeat) command.run();
  });
  for (const type of ["keyup", "pointerdown"]) addEventListener(type, () => (tabbing = false));
  // The cell that Tab reaches is the one that the keys decide.
  addEventListener("focusin", (event) => {
    const cell = tabbing && galleries.cellAt(event.target);
    if (cell && !selection.includes(cell)) goTo(cell);
  });
}
