// What the keys and the buttons do.

const confirmCells = (chosen) => decideAndGoOn(chosen, (some) => decisions.confirm(some));
const moveCells = (chosen, classFor) => decideAndGoOn(chosen, (some) => decisions.move(some, classFor));

function moveTo(number) {
  menu.close();
  moveCells(cellsToDecide(), () => number);
}

function showOutlines(wanted) {
  byId("outlines").checked = document.body.classList.toggle("outlined", wanted);
}

// Whole galleries and slides are decided only where they are in view.
const ACTIONS = {
  confirm: () => confirmCells(cellsToDecide()),
  acceptGuess: () => moveCells(cellsToDecide().filter((cell) => "guess" in cell), (cell) => cell.guess),
  confirmGallery: () => cursor && !enlarged.open && !data.queue && confirmCells(galleries.groupOf(cellInView()) ?? []),
  selectGallery() {
    const cell = !enlarged.open && cellInView();
    if (cell) select(galleries.groupOf(cell), cell);
  },
  withdraw() {
    decisions.withdraw(cellsToDecide());
    showCursor();
  },
  resetSlide() {
    help.close();
    const question = `Reset ${plural(slide.reviewed, "reviewed cell")} of ${slide.title}?`;
    if (slide.reviewed && window.confirm(question)) decisions.withdraw(slide.cells);
  },
  keepLabels() {
    decisions.confirm(unconfirmedLabels(slide.cells));
    save();
  },
  move: () => showMenu(cursor),
  enlarge: () => (enlarged.open ? enlarged.close() : enlarge()),
  previous: (event) => step(-1, 0, event.shiftKey),
  next: (event) => step(1, 0, event.shiftKey),
  up: (event) => step(0, -1, event.shiftKey),
  down: (event) => step(0, 1, event.shiftKey),
  previousGallery: () => stepGallery(-1),
  nextGallery: () => stepGallery(1),
  previousSlide: () => showSlide(data.slides[data.slides.indexOf(slide) - 1]),
  nextSlide: () => showSlide(data.slides[data.slides.indexOf(slide) + 1]),
  outlines: () => showOutlines(),
  undo: () => reveal(decisions.undo()),
  redo: () => reveal(decisions.redo()),
  help: () => help.showModal(),
  close: (event) => event.target.closest("dialog").close(),
  escape(event) {
    if (enlarged.open) enlarged.close();
    else if (event.target.matches("button, input, select")) backToCells();
    else select([]);
  },
  save() {
    for (const dialog of [enlarged, menu, help]) dialog.close(); // they would hide what saving has to say
    save();
  },
  dismissSaved,
};

// A held key or a double click repeats these alone. Anything else would decide cells unseen.
const REPEATABLE = new Set(["previous", "next", "up", "down"]);
