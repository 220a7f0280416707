// The mouse.

let clicked; // the cell that the last single click selected

function onClick(event) {
  const { action, moves, confirms, shows } = event.target.closest("button, .line")?.dataset ?? {};
  // By its second click, a double click is over the next cell, or over whatever a menu covered.
  if (event.detail > 1 && !REPEATABLE.has(action) && action !== "undo" && action !== "redo") return;
  clicked = null;
  const cell = galleries.cellAt(event.target);
  if (action) ACTIONS[action](event);
  else if (moves) moveTo(Number(moves));
  else if (confirms) decisions.confirm(galleries.membersOf(Number(confirms)));
  else if (shows) goToGallery(shows.split(" ").map((number) => galleries.membersOf(Number(number))).find((some) => some.length));
  else if (event.target.matches("dialog") && !holds(event.target, event)) event.target.close();
  else if (cell) onCellClick(event, cell);
}

function onCellClick(event, cell) {
  if (event.ctrlKey || event.metaKey) toggle(cell);
  else if (event.shiftKey) goTo(cell, true);
  else if (event.target.matches(".tick")) decisions.confirm([cell]);
  else goTo((clicked = cell));
}

function holds(node, { clientX: x, clientY: y }) {
  const box = node.getBoundingClientRect();
  return box.left <= x && x <= box.right && box.top <= y && y <= box.bottom;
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
    moveCells(selection.filter((cell) => data.queue || decisions.classOf(cell) !== number), () => number);
    aimAt(null);
  });
  addEventListener("dragend", () => {
    dragging = false;
    aimAt(null);
  });
}

function listenToMouse() {
  addEventListener("click", onClick);
  // A clicked button does not take the focus, or Enter would press it again.
  addEventListener("mousedown", (event) => event.target.closest?.("button") && event.preventDefault());
  addEventListener("dblclick", () => clicked && enlarge());
  addEventListener("contextmenu", (event) => {
    const cell = grab(event);
    if (cell) event.preventDefault();
    showMenu(cell);
  });
  listenForDragging();
  // A control that was set with the mouse gives the keys back to the cells.
  for (const control of ["slides", "outlines", "size"].map(byId)) {
    let byMouse = false;
    control.closest("label, select").addEventListener("pointerdown", () => (byMouse = true));
    control.addEventListener("change", () => {
      if (byMouse) setTimeout(backToCells);
      byMouse = false;
    });
  }
}
