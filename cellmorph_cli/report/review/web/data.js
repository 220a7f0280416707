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

// Stored work may use a class that an earlier page had and this one lacks. It is counted as it was
// there: by its own rule if it was outside the total, and else as an atypical white cell.
function addOwnClass(entry) {
  const { lines, rules } = data.scheme;
  const { number, name, outside } = entry;
  classes.set(number, entry);
  lines.splice(lines.findLastIndex(({ white }) => white) + 1, 0, { number, name, white: !outside, members: [] });
  if (outside) rules.push(outside);
  else rules.find((rule) => rule.classes.includes(PLASMA_CELL)).classes.push(number);
}

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const allDiffer = (values) => new Set(values).size === values.length;
