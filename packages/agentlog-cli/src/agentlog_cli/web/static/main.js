// Pages come whole from the server. These scripts only fetch parts of them and move the focus.
import { listenForKeys } from "./keys.js";
import { explainLines } from "./lines.js";
import { filterAsTyped, loadMissingPanels, refreshPanels, refreshSkippedPanels } from "./panels.js";
import { keepScrollPosition } from "./place.js";
import { showNotice, whenChanged } from "./server.js";
import { growThread, showMore, startThread } from "./thread.js";

// A download has no page from which to ask again with the token.
function download(event) {
  const link = event.target.closest("a[href^='/export/']");
  if (!link || !localStorage.token) return;
  event.preventDefault();
  const address = new URL(link.href);
  address.searchParams.set("token", localStorage.token);
  location.assign(address);
}

function switchTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  if (root.dataset.theme === system) localStorage.removeItem("theme");
  else localStorage.theme = root.dataset.theme;
}

async function copyCommand(button) {
  try {
    await navigator.clipboard.writeText(button.previousElementSibling.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  } catch {
    getSelection().selectAllChildren(button.previousElementSibling);
    showNotice("The browser refused access to the clipboard. The command is selected, so you can copy it.");
  }
}

// A chart's caption names the column that is pointed at.
function describeColumn({ target }) {
  for (const chart of document.querySelectorAll(".chart")) {
    const column = chart.contains(target) && target.closest("[data-tip]");
    const caption = chart.querySelector("figcaption");
    caption.textContent = column ? column.dataset.tip : chart.firstElementChild.getAttribute("aria-label");
    caption.classList.toggle("pointed", Boolean(column));
  }
}

document.getElementById("theme").addEventListener("click", switchTheme);
document.addEventListener("pointerover", describeColumn);
document.addEventListener("focusin", describeColumn);
document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-copy]")) copyCommand(target);
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
});
document.addEventListener("click", download);
listenForKeys();
filterAsTyped();
explainLines();
startThread().then(() => keepScrollPosition(showMore));
loadMissingPanels();
whenChanged(async () => {
  if (document.querySelector("[data-reload]")) location.reload();
  else await Promise.all([growThread(), refreshPanels()]);
}, refreshSkippedPanels);
