// Which cells are selected, and which of them a key may decide.

let selection = [];
let cursor, anchor; // where the keys go on from, and where a range starts

function select(chosen, at = chosen[0], from = at) {
  for (const cell of selection) cell.tile.ariaSelected = false;
  [selection, cursor, anchor] = [chosen, at, from];
  for (const cell of selection) cell.tile.ariaSelected = true;
  if (!cursor) enlarged.close();
  showSelection();
  if (!enlarged.open) cursor?.tile.focus({ preventScroll: true });
}

function showSelection() {
  byId("selected").textContent = selection.length ? plural(selection.length, "cell") : "Select a cell";
  for (const button of document.querySelectorAll("footer button")) button.disabled = !selection.length;
  for (const button of document.querySelectorAll("[data-action=acceptGuess]")) {
    button.disabled = !selection.some((cell) => "guess" in cell);
  }
  if (enlarged.open) showEnlarged();
}

const showCursor = () => cursor?.tile.scrollIntoView({ block: "nearest" });
const backToCells = () => (cursor?.tile ?? byId("galleries")).focus({ preventScroll: true });

// For a change of layout, which must not push the selected cell out of sight.
function keepingSight(change) {
  const seen = cursor && galleries.inSight(cursor);
  change();
  if (seen) showCursor();
}

// The cells that a key or button is to decide: the enlarged one alone, or else the selection.
// If that has been scrolled away it is brought back, and nothing is decided this time.
function cellsToDecide() {
  if (enlarged.open) return [cursor];
  if (!cursor || selection.some((cell) => galleries.inSight(cell))) return selection;
  showCursor();
  byId("last").textContent = "Nothing decided: it was out of view";
  return [];
}

// A cell of the gallery that the reviewer is looking at.
const cellInView = () => (cursor && galleries.inSight(cursor) ? cursor : galleries.mostInSight()[0]);

function goTo(cell, extend = false) {
  if (!cell) return;
  if (extend && anchor) {
    const ends = [anchor, cell].map((end) => galleries.order.indexOf(end));
    select(galleries.order.slice(Math.min(...ends), Math.max(...ends) + 1), cell, anchor);
  } else {
    select([cell]);
  }
  showCursor();
}

function goToGallery(members) {
  if (!members?.length) return;
  members[0].tile.closest(".gallery").scrollIntoView();
  goTo(members[0]);
}

function stepGallery(direction) {
  const here = galleries.groups.indexOf(galleries.groupOf(enlarged.open ? cursor : cellInView()));
  goToGallery(galleries.groups[cursor ? here + direction : here]);
}

// The enlarged view steps through a selection of several cells, and keeps it.
function step(across, down, extend) {
  if (!cursor) return goTo(galleries.order.find((cell) => !decisions.has(cell)) ?? galleries.order[0]);
  if (enlarged.open && selection.length > 1) {
    select(selection, selection[selection.indexOf(cursor) + across + down] ?? cursor, anchor);
    return showCursor();
  }
  const beside = galleries.order[galleries.order.indexOf(cursor) + across];
  goTo(down ? galleries.vertical(cursor, down) : beside, extend && !enlarged.open);
}

function toggle(cell) {
  const others = selection.filter((other) => other !== cell);
  if (others.length < selection.length) select(others);
  else select([...others, cell], cell);
}

// The selection goes on to the next cell that waits, and does not follow moved cells away.
function decideAndGoOn(chosen, decide) {
  if (!chosen.length) return;
  const taken = new Set(chosen);
  const others = enlarged.open ? selection.filter((cell) => !taken.has(cell)) : [];
  const nextSelected = others[selection.indexOf(cursor)] ?? others[0];
  const rest = galleries.order.slice(galleries.order.findIndex((cell) => taken.has(cell)));
  const next = rest.find((cell) => !taken.has(cell) && !decisions.has(cell));
  decide(chosen);
  if (nextSelected) select(others, nextSelected);
  else select(next ? [next] : []);
  showCursor();
}

// After undo or redo, on whichever slide that was.
function reveal(changed) {
  if (!changed.length) return;
  if (changed[0].slide !== slide) showSlide(changed[0].slide);
  select(changed.filter((cell) => cell.slide === slide));
  showCursor();
}
