// The page's data, and the one way to make elements: text is never parsed as markup.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const classes = new Map(data.classes.map((entry) => [entry.number, entry]));
const nameOf = (number) => classes.get(number).name;

// In the order of the XML. A cell's index names it in the stored decisions.
const cells = data.slides.flatMap((slide) => slide.cells);
cells.forEach((cell, index) => Object.assign(cell, { index, picture: data.pictures[index] }));

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
