// Panels are fetched when the page came without them, and when the filter or the history changes.
import { keepingPlace } from "./place.js";
import { fetchFragment } from "./server.js";

const TYPING_PAUSE_MS = 90;
const TYPED_PROJECT = /(^|\s)project:("[^"]*"|\S)+/gi;
const underway = new WeakMap();
const drawn = new WeakMap();
// The panels that were being read when the history changed.
const skipped = new Set();
const field = document.querySelector(".field input");

// In a narrow window the outline stands above the thread.
export function foldIfNarrow(within) {
  if (!matchMedia("(max-width: 1000px)").matches) return;
  for (const card of within.querySelectorAll("details.card")) card.open = false;
}

// Drawn again, a panel keeps what was unfolded and focused in it.
function redraw(panel, fragment) {
  const html = [...fragment.children].map((child) => child.outerHTML).join("");
  if (drawn.get(panel) === html) return;
  drawn.set(panel, html);
  const focused = panel.contains(document.activeElement) && document.activeElement.getAttribute("href");
  foldIfNarrow(fragment);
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

export async function loadPanel(panel) {
  skipped.delete(panel);
  underway.get(panel)?.abort();
  const request = new AbortController();
  underway.set(panel, request);
  const fragment = await fetchFragment(panel.dataset.src, request.signal);
  if (request.signal.aborted) return;
  if (fragment) keepingPlace(() => redraw(panel, fragment));
  panel.removeAttribute("aria-busy");
}

export function loadMissingPanels() {
  document.querySelectorAll(".panel[aria-busy]").forEach(loadPanel);
}

export function refreshPanels() {
  document.querySelectorAll(".panel:not([aria-busy])").forEach((panel) => skipped.add(panel));
  return refreshSkippedPanels();
}

export function refreshSkippedPanels() {
  const selection = getSelection();
  const isBeingRead = (panel) =>
    panel.querySelector(".why") || (!selection.isCollapsed && panel.contains(selection.anchorNode));
  return Promise.all([...skipped].filter((panel) => !isBeingRead(panel)).map(loadPanel));
}

function namesProject() {
  return field.name === "q" && field.value.search(TYPED_PROJECT) >= 0;
}

function withFilter(address) {
  const changed = new URL(address, location.href);
  changed.searchParams.delete("page");
  if (namesProject()) changed.searchParams.delete("project");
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
    loadPanel(panel);
  }
}

export function filterAsTyped() {
  let timer;
  field?.addEventListener("input", () => {
    for (const copy of document.querySelectorAll(`.menu [name="${field.name}"]`)) copy.value = field.value;
    const typed = field.form.querySelector("option[data-typed]");
    if (typed && field.name === "q") typed.selected = namesProject();
    clearTimeout(timer);
    // A field's name with no value yet would be searched for as a word.
    const isHalfTyped = /(^|\s)-?\w+:$/.test(field.value);
    if ("live" in field.form.dataset && !isHalfTyped) timer = setTimeout(applyFilter, TYPING_PAUSE_MS);
  });
  field?.form.project?.addEventListener("change", () => {
    const filter = field.form.q;
    if (filter) filter.value = filter.value.replace(TYPED_PROJECT, "").trim();
    field.form.querySelector(".unseen").click();
  });
  for (const button of document.querySelectorAll("[data-term]")) {
    button.addEventListener("click", () => {
      field.value = `${field.value} ${button.textContent}`.trim();
      field.focus();
      field.dispatchEvent(new Event("input"));
    });
  }
}
