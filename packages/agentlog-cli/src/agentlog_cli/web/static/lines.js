// A file's lines: each number opens the reason for its line, just under it.
import { loadPanel } from "./panels.js";
import { fetchFragment } from "./server.js";

const NUMBERS = ".lines > div > a[href]";

async function explain(number) {
  const line = number.parentElement;
  if (line.nextElementSibling?.matches(".why")) return line.nextElementSibling.remove();
  const why = Object.assign(document.createElement("section"), { className: "why" });
  line.after(why);
  why.append((await fetchFragment(`/panels/line${number.search}`)) ?? "");
  if (why.querySelector("[data-file-changed]")) {
    await loadPanel(line.closest(".panel"));
    (document.getElementById(line.id) ?? document.querySelector(".blame"))?.after(why);
  }
  // The line stays in view even if its reason is taller than the window.
  for (const each of [why, why.previousElementSibling]) each?.scrollIntoView({ block: "nearest" });
}

export function explainLines() {
  document.addEventListener("click", (event) => {
    if (!event.target.matches(NUMBERS) || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    explain(event.target);
  });
  document.addEventListener("keydown", (event) => {
    const step = event.target.matches(NUMBERS) && { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const numbers = [...document.querySelectorAll(NUMBERS)];
    numbers[numbers.indexOf(event.target) + step]?.focus();
  });
}
