// Swaps the content in place, so that the reader's place survives, and so does a restart of the server.
const pause = 1000 * document.body.dataset.refresh;
const scrollers = () => [...document.querySelectorAll(".scroll")];

async function refresh() {
  const stale = document.getElementById("stale");
  try {
    const reply = await fetch(location.href, { cache: "no-store", signal: AbortSignal.timeout(60000) });
    if (!reply.ok) throw new Error(reply.statusText);
    const fresh = new DOMParser().parseFromString(await reply.text(), "text/html").querySelector("main");
    const open = Boolean(document.querySelector("details[open]"));
    const offsets = scrollers().map((box) => box.scrollLeft);
    fresh.querySelector("details")?.toggleAttribute("open", open);
    document.querySelector("main").replaceWith(fresh);
    scrollers().forEach((box, index) => (box.scrollLeft = offsets[index] ?? 0));
    stale.hidden = true;
  } catch {
    stale.hidden = false;
  }
  setTimeout(refresh, pause);
}

setTimeout(refresh, pause);
