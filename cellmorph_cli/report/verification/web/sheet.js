// Each square of the confusion matrix shows its own cells in the gallery, and a cell enlarges.

const gallery = document.getElementById("gallery");
const dialog = document.getElementById("enlarged");
let enlarged = null;

// Without a square, all the mistakes are shown.
function showCells(square, title) {
  for (const each of gallery.querySelectorAll("[data-square]")) {
    each.hidden = square ? each.dataset.square !== square : each.dataset.right === "True";
  }
  for (const each of document.querySelectorAll("#confusion button")) {
    each.setAttribute("aria-pressed", each.dataset.square === square);
  }
  gallery.querySelector("h2").textContent = title;
  document.getElementById("all-mistakes").hidden = !square;
}

function enlarge(figure) {
  enlarged = figure;
  const copy = figure.cloneNode(true);
  copy.removeAttribute("tabindex");
  copy.querySelector(".quiet").append(document.createElement("br"), figure.title);
  dialog.firstElementChild.replaceChildren(copy);
  if (!dialog.open) dialog.showModal();
}

function step(by) {
  const shown = [...gallery.querySelectorAll("figure:not([hidden])")];
  enlarge(shown[shown.indexOf(enlarged) + by] ?? enlarged);
}

if (gallery) {
  const mistakes = gallery.querySelector("h2").textContent;
  showCells(null, mistakes);
  document.getElementById("all-mistakes").onclick = () => showCells(null, mistakes);
  for (const button of document.querySelectorAll("#confusion button")) {
    button.onclick = () => {
      showCells(button.dataset.square, button.title);
      gallery.querySelector("h2").scrollIntoView({ block: "center" });
    };
  }
  gallery.onclick = ({ target }) => target.closest("figure") && enlarge(target.closest("figure"));
  gallery.onkeydown = (event) => {
    if (event.key !== "Enter" || !event.target.matches("figure")) return;
    event.preventDefault(); // or the same key would press Close
    enlarge(event.target);
  };
  dialog.onclick = ({ target }) => target.dataset.step && step(Number(target.dataset.step));
  dialog.onkeydown = ({ key }) => {
    if (key === "ArrowLeft" || key === "ArrowRight") step(key === "ArrowLeft" ? -1 : 1);
  };
}
