// A queue: cells of many slides in one gallery, and the classes in place of a differential.

// The cells keep their places, and none is confirmed wholesale: they were chosen for being doubtful.
class QueueGallery extends Galleries {
  grouped(queue) { return [[null, queue.cells]]; }
}

class QueuePanel {
  constructor() {
    const { title, about, example } = data.queue;
    document.body.classList.add("queue");
    document.querySelector("h1").textContent = "Review queue";
    byId("panel").ariaLabel = "About this queue";
    byId("slide-name").textContent = title;
    byId("slide-about").textContent = about;
    byId("start-over").textContent = "Reset this queue…";
    if (example) byId("slide-about").after(element("img", { id: "example", src: example.url, alt: "The example" }));
    byId("method").before(element("div", { className: "classes" }));
    const origins = new Map(cells.map(({ origin }) => [origin.name, origin]));
    const titles = slideTitles([...origins.values()]);
    [...origins.values()].forEach((origin, at) => (origin.title = titles[at]));
    for (const cell of cells) cell.origin = origins.get(cell.origin.name);
  }

  show() {} // nothing in it follows the decisions
}
