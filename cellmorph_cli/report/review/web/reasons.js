// Why the model said what it did, for the enlarged view.

const ABSTAINS = {
  ambiguous: "Unidentified, because no class is likely enough.",
  novel: "Unidentified, because it is unlike the cells that the model has learned.",
};
const MEASURES = {
  diameter: { name: "Diameter", digits: 1, unit: " µm" },
  ratio: { name: "Nucleus to cell area", digits: 2, unit: "" },
};

function showReasons(cell) {
  byId("abstention").textContent = ABSTAINS[cell.reason] ?? "";
  byId("likeliest").replaceChildren(...likeliestRows(cell));
  byId("measures").replaceChildren(...measureRows(cell));
}

function likeliestRows({ likeliest }) {
  if (!likeliest) return [];
  const row = ([number, share]) => tableRow("", nameOf(number), percent(share));
  return [tableRow("heading", JUDGE, "Probability"), ...likeliest.map(row)];
}

function measureRows({ sizes, guess, resolution }) {
  if (!sizes) return [];
  const usual = data.usual[guess];
  const row = ([key, { name, digits, unit }]) => {
    const [value, low, high] = [sizes[key], ...(usual?.[key] ?? [])].map((each) => each.toFixed(digits));
    const mark = +value < +low ? "▼ " : +value > +high ? "▲ " : "";
    const estimated = unit && !resolution ? "≈ " : "";
    return tableRow(mark && "unusual", name, mark + estimated + value + unit, usual ? `${low}–${high}` : "");
  };
  const heading = tableRow("heading", "", "This cell", usual ? "Usual*" : "");
  const rows = [heading, ...Object.entries(MEASURES).map(row)];
  const note = element("td", { colSpan: 3, className: "quiet" }, `* for ${nameOf(guess ?? UNIDENTIFIED)}`);
  return usual ? [...rows, element("tr", { className: "footnote" }, note)] : rows;
}
