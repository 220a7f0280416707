// The page carries its cells as a finished XML database, in which only `class` is missing.

function reviewedXml(decisions) {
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
