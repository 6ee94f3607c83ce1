const PAUSE = 1000 * document.body.dataset.refresh;
const PATIENCE = 5000;
const byId = (id) => document.getElementById(id);

// The reader's open sections and position outlast a refresh and a reload.
const unfolded = new Set();

function unfold() {
  for (const id of unfolded) byId(id)?.setAttribute("open", "");
}

// The sections in view and how far down each is, the smallest first. Some may be gone next time.
function position() {
  if (!scrollY) return [];
  const boxes = [...document.querySelectorAll("main [id]")]
    .filter((element) => !element.parentNode.closest("details:not([open])"))
    .map((element) => [element.id, element.getBoundingClientRect()])
    .filter(([, box]) => box.height && box.bottom > 0 && box.top < innerHeight);
  const distance = (box) => Math.abs(box.top - innerHeight / 3);
  return boxes.sort(([, a], [, b]) => distance(a) - distance(b)).map(([id, box]) => [id, box.top]);
}

function returnTo(anchors) {
  const [id, top] = anchors.find(([id]) => byId(id)) ?? [];
  const moved = id ? byId(id).getBoundingClientRect().top - top : 0;
  if (Math.abs(moved) >= 1) scrollBy(0, moved);
}

// Changes only what differs, so that selection and focus survive wherever the text is the same.
function mend(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!old.attributes) return void (old.nodeValue = fresh.nodeValue);
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    value === null ? old.removeAttribute(name) : old.setAttribute(name, value);
  }
  const kindOf = (node) => `${node.nodeName}#${node.id ?? ""}`;
  const unused = new Map();
  for (const child of [...old.childNodes].reverse()) {
    if (!unused.has(kindOf(child))) unused.set(kindOf(child), []);
    unused.get(kindOf(child)).push(child);
  }
  const pairs = [...fresh.childNodes].map((child) => [unused.get(kindOf(child))?.pop(), child]);
  for (const child of [...unused.values()].flat()) child.remove();
  let next = old.firstChild;
  for (const [known, child] of pairs) {
    // Text gives way to elements, since an element that is moved loses its focus.
    while (known?.attributes && next !== known && !next.attributes) {
      next = next.nextSibling;
      next.previousSibling.remove();
    }
    if (known) mend(known, child);
    if (known === next) next = next.nextSibling;
    else old.insertBefore(known ?? child, next);
  }
}

function show(fresh) {
  const anchors = position();
  for (const part of ["#bar", "main"]) mend(document.querySelector(part), fresh.querySelector(part));
  document.title = fresh.title;
  document.body.classList.remove("down");
  unfold();
  returnTo(anchors);
}

function showSilence(state, title) {
  const anchors = position();
  const told = `The monitor has ${state} since ${byId("health").dataset.now}`;
  byId("stale").textContent = `${told}. What this page shows is from then.`;
  byId("stale").hidden = false;
  byId("health").className = "failing";
  byId("health").querySelector("h2").textContent = told;
  byId("arrivals")?.remove();
  document.title = `⚠ The monitor ${title} · ${document.querySelector("h1").textContent}`;
  document.body.classList.add("down");
  returnTo(anchors);
}

async function refresh() {
  const slow = () => byId("stale").hidden && showSilence("not answered", "does not answer");
  const waiting = setTimeout(slow, PATIENCE);
  try {
    const reply = await fetch(location.href, { cache: "no-store", signal: AbortSignal.timeout(60000) });
    if (!reply.ok) throw new Error(reply.statusText);
    show(new DOMParser().parseFromString(await reply.text(), "text/html"));
  } catch {
    showSilence("been down", "is down");
  }
  clearTimeout(waiting);
  setTimeout(refresh, PAUSE);
}

setTimeout(refresh, PAUSE);
addEventListener("toggle", ({ target }) => unfolded[target.open ? "add" : "delete"](target.id), true);
// A reload would go back to where the bar's link led, and not to where the reader is.
addEventListener("hashchange", () => history.replaceState(null, "", location.href.split("#")[0]));
addEventListener("pagehide", () => {
  sessionStorage.view = JSON.stringify({ unfolded: [...unfolded], anchors: position() });
});
if (sessionStorage.view) {
  const view = JSON.parse(sessionStorage.view);
  for (const id of view.unfolded) unfolded.add(id);
  unfold();
  returnTo(view.anchors);
}
history.scrollRestoration = "manual";
