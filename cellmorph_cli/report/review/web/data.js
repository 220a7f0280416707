// The page's data, and the one way to make elements: text is never parsed as markup.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const classes = new Map(data.classes.map((entry) => [entry.number, entry]));
const nameOf = (number) => classes.get(number).name;
const UNIDENTIFIED = 0;
const PLASMA_CELL = 105;

// In the order of the XML.
const cells = data.slides.flatMap((slide) => slide.cells.map((cell) => Object.assign(cell, { slide })));
cells.forEach((cell, index) => Object.assign(cell, { index, picture: data.pictures[index] }));

// Stored work may use a class that an earlier page offered and this one does not. It is counted as
// such a class always is: as a white cell, and an atypical one.
function addOwnClass(entry) {
  const { lines, rules } = data.scheme;
  classes.set(entry.number, entry);
  const line = { number: entry.number, name: entry.name, white: true, members: [] };
  lines.splice(lines.findLastIndex(({ white }) => white) + 1, 0, line);
  rules.find((rule) => rule.classes.includes(PLASMA_CELL)).classes.push(entry.number);
}

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const allDiffer = (values) => new Set(values).size === values.length;
