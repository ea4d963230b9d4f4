// Panels are fetched when the page came without them, and when the filter or the history changes.
import { fetchFragment } from "./server.js";

const TYPING_PAUSE_MS = 90;
const underway = new WeakMap();
const drawn = new WeakMap();
const field = document.querySelector(".field input");

// Drawn again, a panel keeps what was unfolded and focused in it.
function redraw(panel, fragment) {
  const html = [...fragment.children].map((child) => child.outerHTML).join("");
  if (drawn.get(panel) === html) return;
  drawn.set(panel, html);
  const focused = panel.contains(document.activeElement) && document.activeElement.getAttribute("href");
  for (const old of panel.querySelectorAll("details[id]")) {
    const fresh = fragment.getElementById(old.id);
    if (fresh) fresh.open = old.open;
  }
  const scrolled = [...panel.querySelectorAll("ol")].map((list) => list.scrollTop);
  panel.replaceChildren(fragment);
  panel.querySelectorAll("ol").forEach((list, index) => (list.scrollTop = scrolled[index] ?? 0));
  if (focused) panel.querySelector(`a[href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
  document.dispatchEvent(new Event("redrawn"));
}

async function load(panel) {
  underway.get(panel)?.abort();
  const request = new AbortController();
  underway.set(panel, request);
  const fragment = await fetchFragment(panel.dataset.src, request.signal);
  if (request.signal.aborted) return;
  if (fragment) redraw(panel, fragment);
  panel.removeAttribute("aria-busy");
}

export function loadMissingPanels() {
  document.querySelectorAll(".panel[aria-busy]").forEach(load);
}

export function refreshPanels() {
  const selection = getSelection();
  const isBeingRead = (panel) =>
    panel.querySelector(".why") || (!selection.isCollapsed && panel.contains(selection.anchorNode));
  const panels = [...document.querySelectorAll(".panel:not([aria-busy])")];
  return Promise.all(panels.filter((panel) => !isBeingRead(panel)).map(load));
}

function withFilter(address) {
  const changed = new URL(address, location.href);
  changed.searchParams.delete("page");
  if (field.value) changed.searchParams.set(field.name, field.value);
  else changed.searchParams.delete(field.name);
  return changed.href;
}

function applyFilter() {
  history.replaceState(null, "", withFilter(location.href));
  for (const link of document.querySelectorAll("[data-keeps-filter]")) link.href = withFilter(link.href);
  for (const panel of (document.querySelector("[data-filtered]") ?? document).querySelectorAll(".panel")) {
    panel.dataset.src = withFilter(panel.dataset.src);
    panel.setAttribute("aria-busy", "true");
    load(panel);
  }
}

export function filterAsTyped() {
  let timer;
  field?.addEventListener("input", () => {
    for (const copy of document.querySelectorAll(`.menu [name="${field.name}"]`)) copy.value = field.value;
    clearTimeout(timer);
    // A field's name with no value yet would be searched for as a word.
    const isHalfTyped = /(^|\s)-?\w+:$/.test(field.value);
    if ("live" in field.form.dataset && !isHalfTyped) timer = setTimeout(applyFilter, TYPING_PAUSE_MS);
  });
  field?.form.project?.addEventListener("change", () => field.form.querySelector(".unseen").click());
  for (const button of document.querySelectorAll("[data-term]")) {
    button.addEventListener("click", () => {
      field.value = `${field.value} ${button.textContent}`.trim();
      field.focus();
      field.dispatchEvent(new Event("input"));
    });
  }
}
