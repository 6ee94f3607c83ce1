// Changes only what differs, so that the reader's selection, focus and place survive.
const pause = 1000 * document.body.dataset.refresh;
const PATIENCE = 5000;

function mend(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName) return old.replaceWith(fresh);
  if (!old.attributes) {
    const selection = getSelection();
    if (selection.isCollapsed || !selection.containsNode(old, true)) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    value === null ? old.removeAttribute(name) : old.setAttribute(name, value);
  }
  let place = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    const known = child.id && document.getElementById(child.id);
    if (known && known.parentNode === old && place && place.compareDocumentPosition(known) & 4) {
      while (place !== known) {
        place = place.nextSibling;
        place.previousSibling.remove();
      }
    }
    if (place && (place.id || "") === (child.id || "")) {
      const next = place.nextSibling;
      mend(place, child);
      place = next;
    } else {
      old.insertBefore(child, place);
    }
  }
  while (place) {
    const next = place.nextSibling;
    place.remove();
    place = next;
  }
}

async function refresh() {
  const stale = document.getElementById("stale");
  const alarm = setTimeout(() => (stale.hidden = false), PATIENCE);
  try {
    const reply = await fetch(location.href, { cache: "no-store", signal: AbortSignal.timeout(60000) });
    if (!reply.ok) throw new Error(reply.statusText);
    const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
    mend(document.querySelector("main"), fresh.querySelector("main"));
    stale.hidden = true;
  } catch {
    stale.hidden = false;
  }
  clearTimeout(alarm);
  setTimeout(refresh, pause);
}

setTimeout(refresh, pause);
