// How one cell is shown: its picture, its caption and its description.

const DOUBTFUL = 0.8; // a confidence below this is tinted
const NOTICEABLE = 0.98; // a picture that is shrunk to less than this says so
const JUDGE = data.queue?.judge ?? "Model";

// The more firmly the model disputes a label, the earlier its cell comes.
const certainty = (cell) => (cell.disputed ? -cell.confidence : (cell.confidence ?? 1));
const percent = (share) => `${Math.floor(100 * share + 1e-9)}%`; // 99.6% is not certainty

// Whether the model's guess is another class than the one that the cell starts in.
const hasOtherGuess = (cell) => "guess" in cell && (cell.disputed || cell.start === UNIDENTIFIED);

// By the shortest thing that tells a slide's cells apart. Unsigned cells share their slide's number.
function nameCells(some) {
  const stem = (cell) => cell.file.replace(/\.[^.]*$/, "");
  const ways = [(cell) => cell.id ?? "", (cell) => stem(cell).split("_").at(-1), (_, at) => `#${at + 1}`];
  const way = ways.find((each) => allDiffer(some.map(each)));
  some.forEach((cell, at) => (cell.name = way(cell, at)));
}

function emptyTile(cell) {
  const tile = element("div", { draggable: true, role: "option", tabIndex: -1, ariaSelected: false });
  tile.title = cell.file; // its name until it is filled; then a screen reader says its caption too
  tile.dataset.index = cell.index;
  return tile;
}

function showStatus(cell, decisions) {
  const [status, number] = [decisions.statusOf(cell), decisions.classOf(cell)];
  const doubtful = status === "unreviewed" && (certainty(cell) < DOUBTFUL || cell.start === UNIDENTIFIED);
  const className = `tile ${status}${doubtful ? " doubtful" : ""}`;
  if (cell.tile.className === className && cell.shownAs === number) return;
  [cell.tile.className, cell.shownAs] = [className, number];
  cell.tile.querySelector(".caption")?.replaceWith(caption(cell, decisions));
}

function caption(cell, decisions) {
  const texts = data.queue ? queueCaptionTexts(cell, decisions) : captionTexts(cell, decisions.statusOf(cell));
  return element("div", { className: "caption" }, ...texts.map((text) => element("span", {}, text)));
}

// No gallery's heading names the class, so the caption does: first what Enter would confirm.
function queueCaptionTexts(cell, decisions) {
  const name = nameOf(decisions.classOf(cell));
  if (decisions.has(cell)) return [name, ""];
  const other = hasOtherGuess(cell) ? `\n? ${nameOf(cell.guess)}` : cell.filed ? "\nfiled twice" : "";
  return [name + other, "guess" in cell ? percent(cell.confidence) : ""];
}

function captionTexts(cell, status) {
  if (status === "confirmed") return ["confirmed", ""];
  // A saved review may have moved it from the class of another model than this page's.
  if (status === "moved") return [cell.saved && cell.label === null ? "moved" : `was ${nameOf(cell.start)}`, ""];
  const plain = cell.label === null ? cell.name : "labelled";
  return [hasOtherGuess(cell) ? `? ${nameOf(cell.guess)}` : plain, "guess" in cell ? percent(cell.confidence) : ""];
}

// Every tile is at one scale, but for cells too large for it, which are marked.
function fillTile(cell, decisions) {
  const view = [...byId("enlarged").querySelectorAll(".picture, .outline")].map((node) => node.cloneNode(true));
  drawPicture(...view, cell);
  const fit = data.side / (cell.picture?.microns ?? data.side);
  if (fit > 1) for (const node of view) node.style.scale = 1 / fit;
  if (fit < NOTICEABLE) view.push(element("span", { className: "shrunk" }, `shrunk to ${percent(fit)}`));
  cell.tile.title = [...describe(cell), ...verdict(cell)].join("\n");
  const tick = element("span", { className: "tick", title: "Confirm", ariaHidden: true }, "✓");
  cell.tile.append(...view, tick, caption(cell, decisions));
}

function drawPicture(image, outline, cell) {
  const { url = "data:,", cell: edge = "", nucleus = "" } = cell.picture ?? {};
  Object.assign(image, { src: url, alt: cell.picture ? cell.file : "no picture", draggable: false });
  outline.setAttribute("viewBox", `0 0 ${data.grid} ${data.grid}`);
  outline.querySelector(".cell").setAttribute("d", edge);
  outline.querySelector(".nucleus").setAttribute("d", nucleus);
}

function describe(cell) {
  const lines = [cell.id === null || cell.file.includes(cell.id) ? cell.file : `${cell.file}, cell ${cell.id}`];
  if (cell.origin?.title) lines[0] += ` · ${cell.origin.title}`;
  if (cell.label !== null) lines.push(`Database: ${nameOf(cell.label)}`);
  if (cell.filed) lines.push(`Database: filed as ${cell.filed.join(" and as ")}`);
  return lines;
}

function verdict(cell) {
  if (!("guess" in cell)) return [];
  const guess = `${nameOf(cell.guess)}, ${percent(cell.confidence)}`;
  return [`${JUDGE}: ${cell.trusted ? guess : `unidentified (nearest: ${guess})`}`];
}
