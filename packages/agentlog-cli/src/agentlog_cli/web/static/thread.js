// A conversation is a series of chunks. Scrolling fetches more, and the last ones grow as it is logged.
import { hasWordsToMark, markWords } from "./marks.js";
import { foldIfNarrow } from "./panels.js";
import { fetchFragment } from "./server.js";

const NEAR_THE_END_PX = 160;
// What the server sent for each entry, to tell later whether it has changed.
const sent = new WeakMap();
const underway = new WeakMap();
const nearing = new IntersectionObserver(
  (sightings) => sightings.forEach(({ isIntersecting, target }) => isIntersecting && extend(target)),
  { rootMargin: "1200px" },
);

function adopt(chunk) {
  for (const entry of chunk.children) if (!sent.has(entry)) sent.set(entry, entry.outerHTML);
  const further = chunk.querySelector(":scope > .further");
  if (further) nearing.observe(further);
}

// Whoever asks for a link that is being fetched waits for the same request.
function once(link, work) {
  if (!link.ariaBusy) underway.set(link, work().finally(() => (link.ariaBusy = null)));
  link.ariaBusy = "true";
  return underway.get(link);
}

const extend = (link) => once(link, () => addChunk(link));
const fetchInPlace = (link, replaced = link) => once(link, () => replace(link, replaced));

export async function showMore() {
  const link = document.querySelector(".thread > .chunk > .further");
  if (link) await extend(link);
  return Boolean(link) && !link.isConnected;
}

async function addChunk(link) {
  const fresh = (await fetchFragment(link.dataset.chunk))?.firstElementChild;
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

async function replace(link, replaced) {
  const fragment = await fetchFragment(link.dataset.src ?? link.href);
  if (!fragment) return;
  const chunk = fragment.querySelector(".chunk");
  replaced.replaceWith(fragment);
  if (chunk) adopt(chunk);
}

function fillIn(details) {
  const links = details.open ? details.querySelectorAll(":scope > .later, :scope > .inside > .later") : [];
  return Promise.all([...links].map((link) => fetchInPlace(link)));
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
    // The entry that a link led to came unfolded and may be marked. Only its end is news.
    const isSettledFocus = old?.matches(".focus:not(.pending)") && old.id === entry.id;
    if (isSettledFocus || (old && sent.get(old) === entry.outerHTML)) return;
    sent.set(entry, entry.outerHTML);
    const hadFocus = old?.contains(document.activeElement);
    if (old?.id === entry.id) entry.classList.toggle("focus", old.matches(".focus"));
    if (old?.id === entry.id && old.querySelector(":scope > details[open]")) entry.firstElementChild.open = true;
    if (old) old.replaceWith(entry);
    else chunk.append(entry);
    if (hadFocus) focusOn(entry);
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
  if (!(isFollowing && unsettled.length)) return;
  while (await showMore());
  scrollTo(0, page.scrollHeight);
}

function focusOn(entry) {
  (entry.querySelector("summary") ?? entry).focus({ preventScroll: true });
}

function reveal(entry) {
  entry.scrollIntoView({ block: "start" });
  focusOn(entry);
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
  const turnOf = (link) => link && document.querySelector(`.turns li:has(> [href="${CSS.escape(link.getAttribute("href"))}"])`);
  const read = prompts.findLast((link) => link.getBoundingClientRect().top < innerHeight / 3);
  // A chunk may begin in the middle of a turn.
  const next = turnOf(prompts[0]);
  const turn = turnOf(read) ?? (prompts[0]?.closest(".entry").matches(":first-child") ? null : next?.previousElementSibling) ?? next;
  if (!turn || turn.ariaCurrent) return;
  document.querySelector(".turns [aria-current]")?.removeAttribute("aria-current");
  turn.ariaCurrent = "true";
  const list = turn.parentElement;
  if (!list.matches(":hover")) list.scrollTop = turn.offsetTop - list.clientHeight / 3;
}

function onClick(event) {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (link.matches("[data-chunk]")) extend(link);
  else if (link.matches("[data-whole]")) fetchInPlace(link, link.parentElement);
  else if (link.matches(".later")) fetchInPlace(link);
  else if (!(link.matches("[data-jump]") && jump(link))) return;
  event.preventDefault();
}

export async function startThread() {
  document.addEventListener("click", onClick);
  document.addEventListener("scroll", markTurn, { passive: true });
  document.addEventListener("redrawn", markTurn);
  document.addEventListener("toggle", ({ target }) => fillIn(target), true);
  document.querySelectorAll(".chunk").forEach(adopt);
  foldIfNarrow(document);
  const focus = document.querySelector(".entry.focus");
  if (focus) reveal(focus);
  markTurn();
  const cut = hasWordsToMark ? document.querySelectorAll(".focus [data-whole]") : [];
  const folds = document.querySelectorAll(".thread details[open]");
  await Promise.all([...[...folds].map(fillIn), ...[...cut].map((link) => fetchInPlace(link, link.parentElement))]);
  if (hasWordsToMark) markWords();
}
