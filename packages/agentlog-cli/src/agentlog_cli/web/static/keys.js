// Keyboard shortcuts. The list that `?` shows is in base.html.
const ROWS = "[data-row], article.entry, .folded > details > summary";
const PROMPTS = ".thread > .chunk > article.user";
const UNDER_THE_BAR_PX = 56;

function step(selector, direction) {
  const shown = [...document.querySelectorAll(selector)].filter((row) => row.checkVisibility());
  const here = document.activeElement;
  const { top, bottom } = here.getBoundingClientRect();
  const isOnScreen = here !== document.body && bottom > 0 && top < innerHeight;
  const side = direction > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const isBeyond = (row) =>
    isOnScreen
      ? here.compareDocumentPosition(row) & side
      : direction * (row.getBoundingClientRect().top - UNDER_THE_BAR_PX) > 0;
  const next = direction > 0 ? shown.find(isBeyond) : shown.findLast(isBeyond);
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: selector === PROMPTS ? "start" : "nearest" });
}

function search() {
  const field = document.querySelector(".field input");
  if (!field) return location.assign("/sessions#search");
  field.focus();
  field.select();
}

function unfoldAll() {
  const folds = [...document.querySelectorAll(".folded > details")];
  const open = folds.some((fold) => !fold.open);
  for (const fold of folds) fold.open = open;
}

const ACTIONS = {
  "/": search,
  j: () => step(ROWS, 1),
  k: () => step(ROWS, -1),
  n: () => step(PROMPTS, 1),
  p: () => step(PROMPTS, -1),
  e: unfoldAll,
  t: () => document.getElementById("theme").click(),
  "?": () => document.getElementById("keys").togglePopover(),
};

export function listenForKeys() {
  let previous;
  if (location.hash === "#search" && document.querySelector(".field input")) search();
  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    let action = ACTIONS[key];
    if (target.matches("input")) {
      action = target.type === "search" && { ArrowDown: ACTIONS.j, Escape: () => target.blur() }[key];
    } else if (previous === "g") {
      const link = document.querySelector(`[data-go="${CSS.escape(key)}"]`);
      action = link && (() => link.click());
    } else if (target.matches("[data-row]")) {
      action ??= { ArrowDown: ACTIONS.j, ArrowUp: ACTIONS.k }[key];
    }
    previous = target.matches("input") ? null : key;
    if (!action) return;
    event.preventDefault();
    action();
  });
}
