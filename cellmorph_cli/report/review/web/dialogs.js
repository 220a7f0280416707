// The enlarged view, and the menu of classes.

const RULER = 5; // µm
const [enlarged, menu, help] = ["enlarged", "menu", "help"].map(byId);

function enlarge() {
  if (!cursor) return;
  showCursor();
  enlarged.showModal();
  enlarged.focus();
  showEnlarged();
}

function showEnlarged() {
  const number = decisions.classOf(cursor);
  const [among, which] = selection.length > 1 ? [selection, " selected"] : [galleries.groupOf(cursor), ""];
  const place = `${among.indexOf(cursor) + 1} of ${among.length}${which}, ${decisions.statusOf(cursor)}`;
  drawPicture(enlarged.querySelector(".picture"), enlarged.querySelector(".outline"), cursor);
  enlarged.querySelector("h2").textContent = nameOf(number);
  byId("enlarged-about").textContent = [place, ...describe(cursor)].join("\n");
  showReasons(cursor);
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
  cell.tile.scrollIntoView({ block: "nearest" });
  const [box, gap] = [cell.tile.getBoundingClientRect(), 8];
  const [before, after] = [box.left - 2 * gap, innerWidth - box.right - 2 * gap];
  menu.style.maxWidth = `${Math.max(before, after)}px`;
  menu.showModal();
  const left = menu.offsetWidth <= after ? box.right + gap : box.left - gap - menu.offsetWidth;
  menu.style.left = `${Math.max(0, left)}px`;
  menu.style.top = `${Math.max(0, Math.min(box.top, innerHeight - menu.offsetHeight - gap))}px`;
}

function listClasses() {
  const keyOf = new Map([...classKeys()].map(([key, number]) => [number, key.toUpperCase()]));
  const button = ({ number, name }) => {
    const key = keyOf.has(number) ? [element("kbd", {}, keyOf.get(number))] : [];
    const made = element("button", {}, element("span", {}, name), ...key);
    made.dataset.moves = made.dataset.target = number;
    return made;
  };
  const offered = [...classes.values()].filter(({ number }) => number >= 0);
  for (const list of document.querySelectorAll(".classes")) {
    if (list.children.length !== offered.length) list.replaceChildren(...offered.map(button));
  }
}
