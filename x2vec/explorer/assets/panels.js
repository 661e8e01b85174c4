// The side panel: a key's details, a selection, an analogy and the cart.

const TERMS = ["a", "b", "c"], LISTED = 100;
const tabs = () => (embedded ? ["details"] : ["details", "analogy", ...(shown.scene?.kind === "items" ? ["cart"] : [])]);
const currentTab = () => (tabs().includes(state.tab) ? state.tab : "details");
const note = (text) => element("p", { className: "note" }, text);
const title = (text, right) => element("h3", {}, element("span", {}, text), right && element("span", {}, right));
const facts = (pairs) => element("dl", {}, pairs.flatMap(([name, value]) => [element("dt", {}, element("bdi", {}, name)), element("dd", {}, element("bdi", {}, written(value)))]));
const tool = (sign, ariaLabel, onclick) => element("button", { className: "tool", ariaLabel, title: ariaLabel, onclick }, sign);

// Set when the user asks for something that may lie out of view. The camera then goes to the next answer.
let revealing = false;

function goTo(key) {
  revealing = true;
  set({ key, tab: "" });
}

function chooseGroup(group) {
  revealing = group !== "";
  set({ group, lasso: "", key: "", tab: "" });
}

function mark(tab, anchors = [], hits = [], links = []) {
  const placed = (places) => places.filter((at) => at >= 0);
  marksByTab[tab] = anchors.length ? { anchors: placed(anchors), hits: placed(hits), links: links.filter(([from, to]) => from >= 0 && to >= 0) } : NO_MARKS;
  if (revealing && tab === currentTab() && marks().anchors.length) {
    revealing = false;
    reveal(marks().anchors, marks().hits);
  }
  update();
}

// Replaces what a panel holds, without dropping the keyboard's focus to the top of the page.
function fill(id, ...children) {
  const panel = $(id), focused = panel.contains(document.activeElement);
  panel.replaceChildren(...children.flat().filter(Boolean));
  if (focused) Object.assign(panel, { tabIndex: -1 }).focus({ preventScroll: true });
  if (shown.coloring) hover(-1);
}

function heading(text, close) {
  return element("div", { className: "heading" }, element("h2", { className: text.length > 20 ? "long" : "" }, element("bdi", {}, text)), close && tool("×", "Close", close));
}

function keyRow(key, { label, detail, after = [], action } = {}) {
  const at = shown.scene.place(key), over = () => hover(at), out = () => hover(-1);
  const events = { onclick: () => goTo(key), onpointerenter: over, onfocus: over, onpointerleave: out, onblur: out };
  const name = at < 0 ? element("span", { className: "name" }, element("bdi", {}, label || key)) : nameOf(at, detail);
  return element("li", { className: "row" }, element("button", events, dot(colorAt(at)), name, after), action);
}

function scoredRows(hits) {
  const { metric } = shown.scene;
  return element("ol", {}, hits.map(({ key, label, score }) => {
    const share = metric === "cosine" ? score : metric === "dot" ? score / hits[0].score : (hits[0].score || 1e-9) / (score || 1e-9);
    const bar = element("span", { className: "bar" }, styled(element("i"), { width: `${clamp(share, 0, 1) * 100}%` }));
    const figure = score === null ? "–" : Math.abs(score) < 10 ? score.toFixed(3) : score.toPrecision(4);
    return keyRow(key, { label, after: [!shown.scene.labels && bar, element("span", { className: "figure" }, figure)] });
  }));
}

const scoreName = () => ({ cosine: "cosine", dot: "dot product", euclidean: "distance" })[shown.scene.metric];
const answered = (name, hits) => [title(name, scoreName()), hits.length ? scoredRows(hits) : note("No key matches.")];

// An error in place, with a button for each key that may have been meant.
function trouble(error, choose) {
  if (!(error instanceof Refusal)) throw error;
  const buttons = choose ? error.suggestions.map((key) => element("button", { className: "chip", onclick: () => choose(key) }, key)) : [];
  return [element("p", { className: "problem", role: "alert" }, error.message), element("div", { className: "actions" }, buttons)];
}

function overview() {
  const { scene, coloring } = shown, trained = scene.kind === "imported" ? "Imported" : `Trained on ${scene.kind}`;
  const about = note(`${trained} · ${count(scene.size, "key")} · dim ${scene.dim} · version ${scene.version}`);
  if (coloring.choice === CLUSTERS) return [heading(scene.space), about, title(count(coloring.groups.length, "cluster"), "keys"), element("ol", {}, groupRows(coloring))];
  const help = [["Search, or click a point", "its neighbours"], ["Drag and scroll", "pan and zoom"], ["Shift and drag", "lasso"]];
  const first = scene.keys.slice(0, 8).map((key) => keyRow(key));
  return [heading(scene.space), about, title("Getting around"), facts(help), title(scene.columns.includes("count") ? "Most frequent" : "First keys"), element("ol", {}, first)];
}

function selectionDetails() {
  const { scene, selection: { name, places } } = shown;
  const copy = () => navigator.clipboard.writeText(places.map((at) => scene.keys[at]).join("\n")).then(() => toast(`Copied ${count(places.length, "key")}.`), complain);
  if (revealing && places.length) reveal([], places);
  revealing = false;
  return [
    heading(name, () => set({ lasso: "", group: "" })),
    note(count(places.length, "key")),
    navigator.clipboard && places.length > 0 && element("div", { className: "actions" }, element("button", { onclick: copy }, "Copy keys")),
    places.length > 0 && title(places.length > LISTED ? `The first ${LISTED}` : "Keys"),
    element("ol", {}, places.slice(0, LISTED).map((at) => keyRow(scene.keys[at]))),
  ];
}

async function keyDetails(wanted) {
  const { scene } = shown, close = () => set({ key: "" }), at = scene.place(state.key);
  if (at < 0) {
    const absent = new Refusal({ error: "There is no such key on this map." });
    const error = embedded ? absent : await ask("attributes", { key: state.key }).then(() => absent, (refusal) => refusal);
    if (wanted()) mark("details");
    return [heading(state.key, close), trouble(error, goTo)].flat();
  }
  const [similar, attributes] = await Promise.allSettled([source.similar(at), source.attributes(at)]);
  if (!wanted()) return [];
  const key = scene.keys[at], places = (similar.value ?? []).map((hit) => scene.place(hit.key));
  mark("details", [at], places, places.map((to) => [at, to]));
  const columns = scene.columns.filter((name) => attributes.value?.[name] != null).map((name) => [name, attributes.value[name]]);
  const cluster = scene.clusters?.names[scene.clusters.codes[at]];
  const toCluster = () => {
    Object.assign(state, { color: CLUSTERS });
    chooseGroup(String(byGroups(scene.clusters.codes, scene.clusters.names).codes[at]));
  };
  const actions = [
    tabs().includes("cart") && element("button", { className: "primary", onclick: () => addToCart(key) }, "Add to cart"),
    cluster !== undefined && element("button", { className: "chip", title: "Show its cluster", onclick: toCluster }, shown.coloring.choice === CLUSTERS && dot(colorAt(at)), element("span", { className: "name" }, element("bdi", {}, cluster))),
  ].filter(Boolean);
  return [
    heading(scene.name(at), close),
    scene.name(at) !== key && note(key),
    actions.length > 0 && element("div", { className: "actions" }, actions),
    similar.reason ? trouble(similar.reason) : answered("Nearest", similar.value),
    columns.length > 0 && [title("Attributes"), facts(columns)],
  ].flat();
}

watch(() => [shown.coloring, state.key, state.where, shown.selection], async (wanted) => {
  if (!shown.coloring) return shown.scene || fill("details");
  if (!state.key) mark("details");
  const children = state.key ? await keyDetails(wanted) : shown.selection ? selectionDetails() : overview();
  if (!wanted()) return;
  fill("details", children);
  $("details").scrollTop = 0;
});

watch(() => [shown.coloring, state.a, state.b, state.c, state.where], async (wanted) => {
  const { scene } = shown, { a, b, c } = state, places = TERMS.map((term) => (scene && state[term] ? scene.place(state[term]) : -1));
  TERMS.forEach((term, at) => {
    const input = $(`term-${term}`);
    // Text that is being typed stays; a term that has changed is shown by its label.
    if (input.dataset.shown !== `${places[at]} ${state[term]}`) input.value = places[at] < 0 ? state[term] : scene.name(places[at]);
    Object.assign(input, { placeholder: scene?.kind === "words" ? ["man", "king", "woman"][at] : "ABC"[at] }).dataset.shown = `${places[at]} ${state[term]}`;
  });
  const finish = (children, hits = []) => {
    const found = hits.slice(0, 5).map((hit) => scene.place(hit.key));
    $("term-d").textContent = hits[0] ? hits[0].label || hits[0].key : "?";
    fill("analogy-answer", children);
    mark("analogy", hits.length ? [...places, found[0]] : [], found.slice(1), [[places[0], places[1], true], [places[2], found[0], true]]);
  };
  if (embedded || !shown.coloring || !a || !b || !c) return finish([note("Fill in three keys. The answer lies from the third as the second lies from the first.")]);
  try {
    const { hits } = await ask("analogy", { a, b, c, where: state.where || null });
    if (wanted()) finish(answered("Answers", hits), hits);
  } catch (error) {
    // The server complains of b first, then c, then a.
    const unknown = ["b", "c", "a"].find((term) => scene.place(state[term]) < 0);
    if (wanted()) finish(trouble(error, unknown && ((key) => set({ [unknown]: key }))));
  }
});

function addToCart(key) {
  revealing = true;
  set({ cart: [...new Set([...state.cart, key])], tab: "cart" });
}

function reason({ because, best_seller: bestSeller }) {
  if (bestSeller || !because?.length) return undefined;
  return because.map(({ key, label, together }) => (together ? `${together.toLocaleString("en")}× with ${label || key}` : `like ${label || key}`)).join(" · ");
}

watch(() => [shown.coloring, state.cart, state.where], async (wanted) => {
  if (!shown.coloring || !tabs().includes("cart")) return mark("cart");
  const { scene } = shown, { cart } = state;
  const remove = (key) => tool("×", "Remove from the cart", () => set({ cart: cart.filter((other) => other !== key) }));
  $("cart-count").textContent = cart.length || "";
  fill("cart-items", cart.map((key) => keyRow(key, { action: remove(key) })));
  try {
    const { hits, notices } = await ask("recommend", { keys: cart, explain: true, where: state.where || null });
    if (!wanted()) return;
    const rows = hits.map((hit) => keyRow(hit.key, { label: hit.label, detail: reason(hit), action: tool("+", "Add to the cart", () => addToCart(hit.key)) }));
    rows.forEach((row, at) => (row.title = reason(hits[at])?.replaceAll(" · ", "\n") ?? ""));
    fill("cart-answer", cart.length ? notices.map(note) : [], title(cart.length ? "Goes with these" : "Best sellers"), rows.length ? element("ol", {}, rows) : note("No item matches."));
    const links = hits.flatMap((hit) => (hit.because ?? []).slice(0, 1).map((from) => [scene.place(from.key), scene.place(hit.key)]));
    mark("cart", cart.map((key) => scene.place(key)), hits.map((hit) => scene.place(hit.key)), links);
  } catch (error) {
    if (wanted()) fill("cart-answer", trouble(error));
  }
});

watch(() => [shown.scene, state.tab], () => {
  for (const tab of Object.keys(marksByTab)) {
    const current = tab === currentTab();
    Object.assign($(`tab-${tab}`), { hidden: !tabs().includes(tab), ariaSelected: String(current), tabIndex: current ? 0 : -1 });
    $(`tab-${tab}`).onclick = () => set({ tab: tab === "details" ? "" : tab });
    $(tab).hidden = !current;
  }
});

$("tabs").onkeydown = (event) => {
  const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
  if (!step) return;
  const next = $(`tab-${tabs().at((tabs().indexOf(currentTab()) + step) % tabs().length)}`);
  next.click();
  next.focus();
};

suggest($("search"), (key) => {
  $("search").value = "";
  if (key) goTo(key);
});

suggest($("cart-add"), (key) => {
  $("cart-add").value = "";
  if (key) addToCart(key);
});

TERMS.forEach((term, at) => {
  const input = $(`term-${term}`);
  const choose = (key) => {
    revealing = true;
    delete input.dataset.shown;
    input.dataset.typed = "";
    set({ [term]: key });
  };
  suggest(input, (key) => {
    choose(key);
    $(`term-${TERMS[at + 1]}`)?.focus();
  });
  input.addEventListener("input", () => (input.dataset.typed = "yes"));
  input.addEventListener("blur", () => input.dataset.typed && choose(input.value.trim()));
});

watch(() => [state.where], () => ($("where").value = state.where));
$("where").onchange = () => set({ where: $("where").value.trim() });
