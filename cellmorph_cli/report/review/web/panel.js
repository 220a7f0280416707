// The differential of a slide, as it stands.

const restsOnModel = (cell, decisions) => "guess" in cell && cell.label === null && !decisions.has(cell);

function slideDifferential(slide, decisions) {
  const counts = new Map([[data.skipped, slide.skipped]]);
  for (const cell of slide.cells) {
    const number = decisions.classOf(cell);
    counts.set(number, (counts.get(number) ?? 0) + 1);
  }
  // Once a person has classed every cell, what the model cannot name no longer matters.
  const byModel = slide.cells.some((cell) => restsOnModel(cell, decisions));
  const result = differential(counts, byModel ? data.scheme : { ...data.scheme, nameable: null, caveats: [] });
  return { ...result, review: [...slide.caveats, ...result.review] };
}

const isReviewed = (slide) => slide.reviewed > 0 && slide.reviewed === slide.cells.length;

// What marked a slide is still worth knowing once it has been reviewed.
function standing(slide) {
  const marked = slide.result.review.length > 0;
  if (isReviewed(slide)) return marked ? "Reviewed, with findings" : "Reviewed";
  return marked ? "Needs review" : "Not marked for review";
}

class Panel {
  #slide;
  #before = new Map();

  show(slide, decisions) {
    const { white, figures, marked, review } = slide.result;
    if (slide !== this.#slide) {
      this.#before.clear();
      byId("panel").scrollTop = 0;
    }
    this.#slide = slide;
    byId("slide-name").textContent = slide.title;
    byId("slide-name").title = slide.name;
    byId("slide-about").textContent = about(slide, decisions);
    byId("review").className = review.length ? "marked" : isReviewed(slide) ? "done" : "";
    byId("review").replaceChildren(
      element("strong", {}, standing(slide)),
      element("ul", {}, ...review.map((reason) => element("li", {}, reason))),
    );
    const rows = (isWhite) =>
      figures.filter(({ line }) => line.white === isWhite).map((each) => this.#row(each, marked));
    byId("white").replaceChildren(
      tableRow("heading", "White cells", "Count", "%", "95% limits", ""),
      ...rows(true),
      tableRow("total", "Total", white, white ? "100.0" : "–", "", ""),
    );
    byId("others").replaceChildren(
      tableRow("heading", "Outside the total", "Count", "Per 100", "", ""),
      ...rows(false),
    );
    this.#before = new Map(figures.map(({ line, cells }) => [line, cells ?? 0]));
  }

  #row({ line, cells, per100, limits }, marked) {
    const row = element("tr", { className: "line" }, element("th", {}, line.name));
    if (line.number >= 0) row.dataset.target = line.number;
    row.dataset.shows = [line.number, ...line.members].join(" ");
    row.classList.toggle("indented", line.indented);
    row.classList.toggle("present", cells > 0);
    row.classList.toggle("marked", cells > 0 && marked.includes(line.number));
    row.classList.toggle("changed", this.#before.size > 0 && (this.#before.get(line) ?? 0) !== (cells ?? 0));
    if (cells === null) {
      row.classList.add("unassessed");
      row.append(element("td", { colSpan: 4, title: "The model cannot name this class" }, "not assessed"));
      return row;
    }
    const bar = element("div", { className: "bar" });
    if (limits && cells) bar.style.cssText = `--share: ${per100}%; --high: ${limits[1]}%`;
    row.append(
      element("td", { className: "cells" }, cells),
      element("td", { className: "share" }, per100 === null ? "–" : tenths(per100)),
      element("td", { className: "limits" }, limits ? limits.map(tenths).join("–") : ""),
      element("td", {}, bar),
    );
    return row;
  }
}

function tableRow(className, name, ...values) {
  const columns = values.map((value) => element("td", {}, value));
  return element("tr", { className }, element("th", {}, name), ...columns);
}

function about(slide, decisions) {
  const count = (test) => slide.cells.filter(test).length;
  const sources = [
    [count((cell) => decisions.has(cell)), "reviewed"],
    [count((cell) => cell.label !== null && !decisions.has(cell)), "as labelled in the database"],
    [count((cell) => restsOnModel(cell, decisions)), `classed by ${data.source}`],
  ];
  const parts = sources.filter(([cells]) => cells).map((source) => source.join(" "));
  return [plural(slide.cells.length, "cell"), ...parts].join(" · ");
}
