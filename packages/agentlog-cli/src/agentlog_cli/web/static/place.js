// Keeping the reader's place through a reload, a step back and changes above it.
const UNDER_THE_BAR_PX = 56;

function topOf(element) {
  return element.getBoundingClientRect().top;
}

function entryBeingRead() {
  const entries = document.querySelectorAll(".thread > .chunk > .entry[id]");
  return [...entries].find((entry) => entry.getBoundingClientRect().bottom > UNDER_THE_BAR_PX);
}

// In a narrow window the outline stands above the thread, and pushes it down as it grows.
export function keepingPlace(change) {
  const entry = entryBeingRead();
  const top = entry && topOf(entry);
  change();
  if (entry?.isConnected && scrollY > 0 && top < innerHeight / 2) scrollBy(0, topOf(entry) - top);
}

// A page comes with one chunk, so the address follows the one that is being read.
function followChunk() {
  const chunk = entryBeingRead()?.parentElement;
  if (!chunk || chunk.dataset.start === followChunk.start) return;
  followChunk.start = chunk.dataset.start;
  const address = new URL(location.href);
  for (const name of ["at", "part", "turn", "behind", "end", "mark"]) address.searchParams.delete(name);
  address.searchParams.set("start", chunk.dataset.start);
  history.replaceState(null, "", address);
}

function save() {
  const entry = entryBeingRead();
  sessionStorage.setItem(`scroll ${location.href}`, JSON.stringify({ scrollY, id: entry?.id, top: entry && topOf(entry) }));
}

// See token.js for why the browser cannot do this itself. `showMore` lengthens the page.
export async function keepScrollPosition(showMore) {
  const saved = JSON.parse(sessionStorage.getItem(`scroll ${location.href}`));
  const entry = saved?.id && document.getElementById(saved.id);
  followChunk.start = document.querySelector(".thread > .chunk")?.dataset.start;
  addEventListener("pagehide", save);
  if (entry) {
    await showMore();
    scrollBy(0, topOf(entry) - saved.top);
  } else if (saved) scrollTo(0, saved.scrollY);
  addEventListener("scroll", followChunk, { passive: true });
}
