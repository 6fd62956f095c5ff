// Keeps a page up to date by patching it, and sends its forms. The server writes every word.
"use strict";
const PAUSE = 2000, LONGEST_PAUSE = 10000, PATIENCE = 8000;
const REST = 50; // a pause is this many times the answer's delay, so a busy server is asked less
let timer, asked = 0;

const keyOf = (node) => node.getAttribute?.("id") ?? node.nodeName;
const hasDraft = (node) => [...(node.querySelectorAll?.("input[maxlength]") ?? [])].some((input) => input.value);
const here = (path) => new URL(path, location.origin + location.pathname); // fetch refuses a password in an address

// What the user has typed, chosen or unfolded is left alone.
function patch(node, fresh) {
  if (node.isEqualNode(fresh) || node.hasAttribute?.("data-own")) return;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of node.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  patchChildren(node, fresh);
}

// Children are matched by id, or else by kind and order. One that is gone stays while it holds a draft.
function patchChildren(node, fresh) {
  const spare = new Map();
  for (const child of node.childNodes) {
    if (!spare.has(keyOf(child))) spare.set(keyOf(child), []);
    spare.get(keyOf(child)).push(child);
  }
  const wanted = [...fresh.childNodes].map((child) => {
    const match = spare.get(keyOf(child))?.shift();
    if (match) patch(match, child);
    return match ?? child;
  });
  const drafts = new Set();
  for (const gone of [...spare.values()].flat()) {
    if (hasDraft(gone)) drafts.add(gone);
    else gone.remove();
  }
  for (const draft of drafts) draft.classList.add("gone");
  let next = node.firstChild;
  for (const child of wanted) {
    while (drafts.has(next)) next = next.nextSibling;
    if (child === next) next = next.nextSibling;
    else node.insertBefore(child, next);
  }
}

function show(page) {
  const focused = document.activeElement;
  for (const id of ["lost", "top", "main", "foot"]) patch(document.getElementById(id), page.getElementById(id));
  document.title = page.title;
  if (document.activeElement !== focused) focused.focus({ preventScroll: true });
}

async function refresh() {
  clearTimeout(timer);
  const began = performance.now(), turn = ++asked;
  let pause = PAUSE;
  try {
    const answer = await fetch(here(location.search), { signal: AbortSignal.timeout(PATIENCE) });
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    if (turn !== asked) return;
    pause = Math.min(Math.max(PAUSE, REST * (performance.now() - began)), LONGEST_PAUSE);
    if (!page.getElementById("lost")) throw new Error(`status ${answer.status}`);
    show(page);
  } catch {
    if (turn !== asked) return;
    const lost = document.getElementById("lost");
    lost.hidden = false;
    document.title = `⚠ ${lost.dataset.title}`;
  }
  timer = setTimeout(refresh, pause);
}

async function send(form) {
  const body = {}, output = form.querySelector("output");
  for (const field of form.querySelectorAll("[name]")) {
    const isNumber = "number" in field.dataset && /^\d+$/.test(field.value);
    if (field.value) body[field.name] = isNumber ? Number(field.value) : field.value;
  }
  form.toggleAttribute("data-own", true);
  try {
    const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
    const answer = await fetch(here(form.dataset.post), request);
    const said = (await answer.json()).detail ?? form.dataset.done ?? "";
    if (answer.ok) form.reset();
    output.className = answer.ok ? "" : "failed";
    output.textContent = said;
  } catch {
    output.className = "failed";
    output.textContent = document.getElementById("lost").dataset.unsent;
  }
  form.toggleAttribute("data-own", false);
  refresh();
}

function point(event) {
  const tip = document.getElementById("tip"), plot = event.target.closest?.(".plot");
  tip.hidden = !plot;
  if (!plot) return;
  const box = plot.getBoundingClientRect(), at = (100 * (event.clientX - box.left)) / box.width;
  const [x, ...lines] = JSON.parse(plot.dataset.readout).reduce((a, b) => (Math.abs(b[0] - at) < Math.abs(a[0] - at) ? b : a));
  tip.className = x > 50 ? "flipped" : "";
  tip.firstChild.textContent = lines.join("\n");
  tip.style.cssText = `left:${box.left + scrollX + (box.width * x) / 100}px;top:${box.top + scrollY}px;height:${box.height}px`;
}

document.addEventListener("submit", (event) => {
  if (!event.target.dataset.post) return;
  event.preventDefault();
  if (!event.target.hasAttribute("data-own")) send(event.target);
});
document.addEventListener("change", ({ target }) => "submit" in target.dataset && target.form.submit());
document.addEventListener("click", ({ target }) => {
  if (!target.dataset.language) return;
  document.cookie = `eigenlens-lang=${target.dataset.language}; max-age=31536000; samesite=lax`;
  const address = new URL(location);
  address.searchParams.delete("lang");
  history.replaceState(null, "", address);
  document.documentElement.lang = target.dataset.language;
  refresh();
});
document.addEventListener("pointermove", point);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
timer = setTimeout(refresh, PAUSE);
