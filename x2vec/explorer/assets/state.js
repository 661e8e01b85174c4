// The state that the address holds, and redoing whatever depends on a part of it that changes.

const $ = (id) => document.getElementById(id);
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

// The only way that this page makes elements. Strings among the children become text, never markup.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter((child) => child != null && child !== false));
  return made;
}

function styled(made, style) {
  Object.assign(made.style, style);
  return made;
}

const FIELDS = ["space", "key", "color", "tab", "a", "b", "c", "where", "group", "lasso", "view"];
const state = {};
// What has been fetched or worked out for that state.
const shown = { spaces: null, scene: null, coloring: null, selection: null, theme: null, reloads: 0 };

function readAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  for (const field of FIELDS) state[field] = address.get(field) ?? "";
  state.cart = address.getAll("cart");
}

// `quietly` leaves no step for the Back button.
function set(changes, quietly = false) {
  Object.assign(state, changes);
  const address = new URLSearchParams(FIELDS.filter((field) => state[field]).map((field) => [field, state[field]]));
  for (const key of state.cart) address.append("cart", key);
  const hash = `#${address}`;
  if (hash !== location.hash) history[quietly ? "replaceState" : "pushState"](null, "", hash);
  update();
}

function show(changes) {
  Object.assign(shown, changes);
  update();
}

const watchers = [];

// `run` is called when one of `inputs()` changes. It gets a test of whether its answer is still wanted.
function watch(inputs, run) {
  watchers.push({ inputs, run, last: null });
}

let updating = false;

function update() {
  if (updating) return;
  updating = true;
  queueMicrotask(() => {
    updating = false;
    for (const watcher of watchers) {
      const now = watcher.inputs();
      if (watcher.last?.every((value, at) => value === now[at])) continue;
      watcher.last = now;
      (async () => watcher.run(() => watcher.last === now))().catch(complain);
    }
  });
}

let toastTimer;

function toast(text) {
  Object.assign($("toast"), { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), 6000);
}

function complain(error) {
  toast(error.message);
  if (!(error instanceof Refusal)) reportError(error);
}

// An error that the server explained, or its absence.
class Refusal extends Error {
  constructor({ error, suggestions = [] }) {
    super(error);
    this.suggestions = suggestions;
  }
}
