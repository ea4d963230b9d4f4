// Talking to `agentlog serve`.
const POLL_MS = 1000;
// While an agent keeps writing, refreshing takes at most one part in this many of the time.
const REST_PER_REFRESH = 8;

export function showNotice(text) {
  const notice = document.getElementById("notice");
  notice.textContent = text ?? "";
  notice.hidden = !text;
}

async function ask(address, signal) {
  try {
    const headers = localStorage.token ? { Authorization: `Bearer ${localStorage.token}` } : {};
    const response = await fetch(address, { signal, headers });
    if (response.ok) return await response.text();
    showNotice(
      response.status === 403
        ? "agentlog serve was started again. Open the address that it printed."
        : `Part of this page could not be loaded (error ${response.status}).`,
    );
  } catch (error) {
    if (error.name !== "AbortError") showNotice("agentlog serve is not answering.");
  }
  return null;
}

// Resolves to the server's HTML as a fragment, or to null after showing why there is none.
export async function fetchFragment(address, signal) {
  const html = await ask(address, signal);
  if (html === null) return null;
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

// `catchUp` is called while nothing has changed.
export async function whenChanged(refresh, catchUp) {
  let seen = document.body.dataset.revision;
  while (seen) {
    const isHidden = document.hidden;
    const answer = JSON.parse(await ask(isHidden ? "/revision?hidden" : "/revision"));
    const started = performance.now();
    // Erased text can be anywhere on the page, even in the title of a hidden tab.
    if (answer && answer.erasure !== document.body.dataset.erasure) return location.reload();
    if (answer) showNotice(answer.problem && `This page may be behind: ${answer.problem}`);
    if (answer && !isHidden) {
      const hasChanged = answer.revision !== seen;
      seen = answer.revision;
      await (hasChanged ? refresh() : catchUp());
    }
    const rest = Math.max(POLL_MS, REST_PER_REFRESH * (performance.now() - started));
    await new Promise((resolve) => setTimeout(resolve, rest));
  }
}
