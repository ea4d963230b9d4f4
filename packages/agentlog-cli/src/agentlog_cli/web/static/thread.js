// A conversation is a series of chunks. Scrolling fetches more, and the last ones grow as it is logged.
import { fetchFragment } from "./server.js";

const NEAR_THE_END_PX = 160;
// What the server sent for each entry, to tell later whether it has changed.
const sent = new WeakMap();
const nearing = new IntersectionObserver(
  (sightings) => sightings.forEach(({ isIntersecting, target }) => isIntersecting && extend(target)),
  { rootMargin: "1200px" },
);

function adopt(chunk) {
  for (const entry of chunk.children) if (!sent.has(entry)) sent.set(entry, entry.outerHTML);
  const further = chunk.querySelector(":scope > .further");
  if (further) nearing.observe(further);
}

async function extend(link) {
  if (link.ariaBusy) return;
  link.ariaBusy = "true";
  const fresh = (await fetchFragment(link.dataset.chunk))?.firstElementChild;
  link.ariaBusy = null;
  if (!fresh || !link.isConnected) return;
  const [chunk, isEarlier] = [link.parentElement, link.matches(".earlier")];
  const top = chunk.lastElementChild.getBoundingClientRect().top;
  fresh.querySelector(isEarlier ? ":scope > .further" : ":scope > .earlier")?.remove();
  nearing.unobserve(link);
  link.remove();
  if (isEarlier) {
    chunk.before(fresh);
    scrollBy(0, chunk.lastElementChild.getBoundingClientRect().top - top);
  } else chunk.after(fresh);
  adopt(fresh);
}

async function fetchInPlace(link, replaced = link) {
  if (link.ariaBusy) return;
  link.ariaBusy = "true";
  const fragment = await fetchFragment(link.dataset.src ?? link.href);
  link.ariaBusy = null;
  if (!fragment) return;
  const chunk = fragment.querySelector(".chunk");
  replaced.replaceWith(fragment);
  if (chunk) adopt(chunk);
}

function fillIn(details) {
  if (!details.open) return;
  details.querySelectorAll(":scope > .later, :scope > .inside > .later").forEach((link) => fetchInPlace(link));
}

async function grow(chunk) {
  const fragment = await fetchFragment(chunk.dataset.src);
  const fresh = fragment?.querySelector(".chunk");
  // A session that was forgotten meanwhile gives a message instead.
  if (!fresh) return fragment && chunk.parentElement?.replaceChildren(fragment);
  if (chunk.previousElementSibling?.matches(".chunk")) fresh.querySelector(":scope > .earlier")?.remove();
  if (chunk.nextElementSibling) fresh.querySelector(":scope > .further")?.remove();
  const [olds, entries] = [[...chunk.children], [...fresh.children]];
  entries.forEach((entry, index) => {
    const old = olds[index];
    if (old && sent.get(old) === entry.outerHTML) return;
    sent.set(entry, entry.outerHTML);
    if (old?.id === entry.id && old.querySelector(":scope > details[open]")) entry.firstElementChild.open = true;
    if (old) old.replaceWith(entry);
    else chunk.append(entry);
  });
  olds.slice(entries.length).forEach((old) => old.remove());
  chunk.toggleAttribute("data-last", "last" in fresh.dataset);
  adopt(chunk);
}

export async function growThread() {
  const page = document.documentElement;
  const isFollowing = scrollY > 0 && page.scrollHeight - scrollY - innerHeight < NEAR_THE_END_PX;
  const unsettled = [...document.querySelectorAll(".chunk:is([data-last], :has(.pending))")];
  await Promise.all(unsettled.map(grow));
  if (isFollowing && unsettled.length) scrollTo(0, page.scrollHeight);
}

function reveal(entry) {
  entry.scrollIntoView({ block: "start" });
  (entry.querySelector("summary") ?? entry).focus({ preventScroll: true });
}

// A turn that is on the page already needs no new page.
function jump(link) {
  const shown = document.querySelectorAll(`.thread .time[href="${CSS.escape(link.getAttribute("href"))}"]`);
  if (!shown[0]?.checkVisibility()) return false;
  history.replaceState(null, "", link.getAttribute("href"));
  reveal(shown[0].closest(".entry"));
  return true;
}

// The outline marks the turn that is being read.
function markTurn() {
  const prompts = [...document.querySelectorAll(".thread > .chunk > .user .time")];
  const read = prompts.findLast((link) => link.getBoundingClientRect().top < innerHeight / 3) ?? prompts[0];
  const turn = read && document.querySelector(`.turns li:has(> [href="${CSS.escape(read.getAttribute("href"))}"])`);
  if (!turn || turn.ariaCurrent) return;
  document.querySelector(".turns [aria-current]")?.removeAttribute("aria-current");
  turn.ariaCurrent = "true";
  const list = turn.parentElement;
  if (!list.matches(":hover")) list.scrollTop = turn.offsetTop - list.clientHeight / 3;
}

async function explainLines(run) {
  if (run.nextElementSibling?.matches(".why")) return run.nextElementSibling.remove();
  const why = Object.assign(document.createElement("div"), { className: "why" });
  run.after(why);
  why.append((await fetchFragment(run.dataset.why)) ?? "");
}

function onClick(event) {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (link.matches("[data-chunk]")) extend(link);
  else if (link.matches("[data-whole]")) fetchInPlace(link, link.parentElement);
  else if (link.matches(".later")) fetchInPlace(link);
  else if (link.matches("[data-why] .lines a")) explainLines(link.closest(".run"));
  else if (!(link.matches("[data-jump]") && jump(link))) return;
  event.preventDefault();
}

export function startThread() {
  document.addEventListener("click", onClick);
  document.addEventListener("scroll", markTurn, { passive: true });
  document.addEventListener("redrawn", markTurn);
  document.addEventListener("toggle", ({ target }) => fillIn(target), true);
  document.querySelectorAll(".chunk").forEach(adopt);
  // In a narrow window the outline stands above the thread.
  if (matchMedia("(max-width: 1000px)").matches) {
    for (const card of document.querySelectorAll("aside details.card")) card.open = false;
  }
  document.querySelectorAll(".thread details[open]").forEach(fillIn);
  const focus = document.querySelector(".entry.focus");
  if (focus) reveal(focus);
  markTurn();
}
