// The page carries its cells as a finished XML database, in which only `class` is missing.

function reviewedXml() {
  const root = new DOMParser().parseFromString(data.xml, "application/xml").documentElement;
  [...root.children].forEach((node, index) => {
    const cell = cells[index];
    if (!decisions.has(cell)) return;
    node.setAttribute("class", classes.get(decisions.classOf(cell)).attribute);
    node.setAttribute("review", decisions.statusOf(cell));
  });
  return `<?xml version="1.0" encoding="UTF-8"?>\n${new XMLSerializer().serializeToString(root)}\n`;
}

function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/xml" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const unconfirmedLabels = (some) => some.filter((cell) => cell.label !== null && !decisions.has(cell));
let savedRevision = null;

// A page is not told whether a download was finished, cancelled or forbidden, so it claims none.
function save() {
  download(`${data.title}.xml`, reviewedXml());
  savedRevision = decisions.revision;
  keepingSight(showSaved);
}

function showSaved() {
  byId("saved").hidden = savedRevision !== decisions.revision;
  if (byId("saved").hidden) return;
  const labelled = cells.filter((cell) => decisions.has(cell)).length;
  const [left, here] = [cells, slide.cells].map((some) => unconfirmedLabels(some).length);
  const skipped = data.slides.reduce((sum, each) => sum + each.skipped, 0);
  const sentences = [
    `Look for ${data.title}.xml in your downloads, with ${labelled} of ${plural(cells.length, "cell")} labelled.`,
    left && `It leaves out ${plural(left, "label")} from the database that you have not confirmed.`,
    skipped && `It leaves out ${plural(skipped, "skipped image")}, which a count of the file will not report.`,
  ];
  byId("saved").firstChild.textContent = sentences.filter(Boolean).join(" ");
  byId("saved").classList.toggle("complete", !left && !skipped);
  byId("keep-labels").textContent = `Confirm ${here < left ? `the ${here} on this slide` : "them"} and save again`;
  byId("keep-labels").hidden = !here;
}

function dismissSaved() {
  savedRevision = null;
  showSaved();
}
