// The page as a whole: which slide it shows, and keeping every part up to date.

const PLACE = `cellmorph slide ${JSON.stringify(data.title)} ${data.key}`;

const decisions = new Decisions(refresh);
const galleries = new (data.queue ? QueueGallery : Galleries)(decisions);
const panel = data.queue ? new QueuePanel() : new Panel();
let slide = data.slides[kept(PLACE).at(-1)?.[1]] ?? data.slides[0];

function refresh(slides = data.slides) {
  for (const each of slides) {
    each.result = slideDifferential(each, decisions);
    each.reviewed = each.cells.filter((cell) => decisions.has(cell)).length;
    const mark = isReviewed(each) || each.result.review.length ? [standing(each).toLowerCase()] : [];
    each.option.textContent = [each.title, `${each.reviewed}/${each.cells.length}`, ...mark].join(" · ");
  }
  panel.show(slide, decisions);
  galleries.show(slide);
  const [bar, words] = byId("progress").children;
  Object.assign(bar, { max: slide.cells.length || 1, value: slide.reviewed });
  words.textContent = `${slide.reviewed} of ${slide.cells.length} reviewed`;
  byId("undo").disabled = !decisions.canUndo;
  byId("redo").disabled = !decisions.canRedo;
  byId("last").textContent = inWords(decisions.lastStepOn(slide));
  byId("no-storage").hidden = decisions.stored;
  listClasses();
  showSaved();
  showSelection();
}

function inWords(step) {
  if (!step) return "";
  const some = plural(step.cells.length, "cell");
  if (step.verb === WITHDRAW) return `Reset ${some}`;
  const names = [...new Set(step.classes)].map(nameOf).join(", ");
  return step.verb === CONFIRM ? `Confirmed ${some} as ${names}` : `Moved ${some} to ${names}`;
}

function showSlide(wanted) {
  if (!wanted) return;
  slide = wanted;
  slide.option.selected = true;
  document.title = `${slide.title} · review`;
  select([]);
  refresh([slide]);
  byId("galleries").scrollTop = 0;
  if (data.slides.length > 1) keep(PLACE, `${data.slides.indexOf(slide)}`);
}

// Slides are often named by long paths. Each keeps as many last parts as tell them all apart, and
// begins with its patient, for the last part may be a mere date.
function slideTitles(slides) {
  const titles = (count) => slides.map(({ name, patient }) => {
    const tail = (name.startsWith("/") && name.split("/").slice(-count).join("/")) || name;
    return patient && !tail.split("/").includes(patient) ? `${patient} · ${tail}` : tail;
  });
  const most = Math.max(...slides.map(({ name }) => name.split("/").length));
  let count = 1;
  while (count < most && !allDiffer(titles(count))) count++;
  return titles(count);
}

function start() {
  slideTitles(data.slides).forEach((title, at) => {
    Object.assign(data.slides[at], { title, option: byId("slides").appendChild(element("option")) });
    nameCells(data.slides[at].cells);
  });
  byId("slides").hidden = data.slides.length < 2;
  if (!data.queue) byId("method").textContent = `${data.denominator} ${data.scheme.thresholds}`;
  listenToKeys();
  listenToMouse();
  enlarged.onclose = backToCells;
  byId("slides").onchange = (event) => showSlide(data.slides[event.target.selectedIndex]);
  byId("outlines").onchange = (event) => showOutlines(event.target.checked);
  byId("size").oninput = (event) => keepingSight(() => document.body.style.setProperty("--tile", `${event.target.value}px`));
  // Even after saving, for the page cannot know that the download happened.
  addEventListener("beforeunload", (event) => !decisions.stored && decisions.revision && event.preventDefault());
  refresh();
  showSlide(slide);
}

start();
