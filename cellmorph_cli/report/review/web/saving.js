// The page carries its cells as a finished XML database, in which only `class` is missing.
// A slide is saved whole, so that it can be counted. Of a queue only the decided cells are.

function reviewedXml() {
  const root = new DOMParser().parseFromString(data.xml, "application/xml").documentElement;
  root.querySelectorAll("cell").forEach((node, index) => {
    const cell = cells[index];
    if (decisions.has(cell)) {
      const { attribute, own, outside } = classes.get(decisions.classOf(cell));
      node.setAttribute("class", attribute);
      node.setAttribute("review", decisions.statusOf(cell));
      if (own) node.setAttribute("white", outside ? "no" : "yes");
    } else if (data.queue) {
      node.previousSibling.remove(); // its indentation
      node.remove();
    }
  });
  if (data.queue) root.setAttribute("queue", data.queue.kind);
  root.setAttribute("saved", new Date().toISOString()); // a queue corrects what was saved before it
  return `<?xml version="1.0" encoding="UTF-8"?>\n${new XMLSerializer().serializeToString(root)}\n`;
}

function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/xml" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const unconfirmedLabels = (some) => some.filter((cell) => !data.queue && cell.label !== null && !decisions.has(cell));
const isEmptyQueue = () => data.queue && !cells.some((cell) => decisions.has(cell));
let savedRevision = null;

// A page is not told whether a download was finished, cancelled or forbidden, so it claims none.
function save() {
  if (!isEmptyQueue()) download(`${data.title}.xml`, reviewedXml());
  savedRevision = decisions.revision;
  keepingSight(showSaved);
}

function showSaved() {
  byId("saved").hidden = savedRevision !== decisions.revision;
  if (byId("saved").hidden) return;
  const labelled = cells.filter((cell) => decisions.has(cell)).length;
  const [left, here] = [cells, slide.cells].map((some) => unconfirmedLabels(some).length);
  const holding = data.queue ? `the ${plural(labelled, "cell")} that you decided` : `${labelled} of ${plural(cells.length, "cell")} labelled`;
  const sentences = [
    isEmptyQueue() ? "There is nothing to save until you decide a cell." : `Look for ${data.title}.xml in your downloads, with ${holding}.`,
    left && `It leaves out ${plural(left, "label")} from the database that you have not confirmed.`,
  ];
  byId("saved").firstChild.textContent = sentences.filter(Boolean).join(" ");
  byId("saved").classList.toggle("complete", !left && !isEmptyQueue());
  byId("keep-labels").textContent = `Confirm ${here < left ? `the ${here} on this slide` : "them"} and save again`;
  byId("keep-labels").hidden = !here;
}

function dismissSaved() {
  savedRevision = null;
  showSaved();
}
