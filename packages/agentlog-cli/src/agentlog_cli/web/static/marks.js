// Marking, in the entries that a search led to, the words that it matched.
const words = (new URLSearchParams(location.search).get("mark") ?? "").match(/[\p{L}\p{N}\p{M}]+/gu);
// These scripts have no spaces between their words.
const LETTER = "(?![\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}])[\\p{L}\\p{N}]";
const wanted = words && new RegExp(`(?<!${LETTER})(?:${words.join("|")})(?!${LETTER})`, "giu");

function markIn(element) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) texts.push(walker.currentNode);
  for (const text of texts) {
    for (const match of [...text.data.matchAll(wanted)].reverse()) {
      const range = new Range();
      range.setStart(text, match.index);
      range.setEnd(text, match.index + match[0].length);
      range.surroundContents(document.createElement("mark"));
    }
  }
}

export const hasWordsToMark = Boolean(wanted);

// Scrolls to the first word, also inside a long diff or output.
export function markWords() {
  document.querySelectorAll(".focus > :is(.prose, .plain), .focus > details > .inside").forEach(markIn);
  document.querySelector(".focus mark")?.scrollIntoView({ block: "nearest" });
}
