// Choosing a space, loading its scene, and the keys that work anywhere.

const METHOD_NAMES = { tsne: "t-SNE", "kernel-pca": "Kernel PCA", isomap: "Isomap", autoencoder: "Autoencoder" };

function curtain(text) {
  Object.assign($("curtain"), { textContent: text, hidden: !text });
  document.body.classList.toggle("mapless", Boolean(text));
}

function showScene(scene) {
  for (const tab of Object.keys(marksByTab)) marksByTab[tab] = NO_MARKS;
  pointer.over = -1;
  show({ scene, coloring: null, selection: null });
}

function describe(scene) {
  const kept = scene.neighboursKept, more = kept === null ? "" : ` · keeps ${Math.round(100 * kept)}% of neighbours`;
  const size = element("span", {}, ` · ${count(scene.size, "key")}`);
  $("caption").replaceChildren(METHOD_NAMES[scene.method] ?? scene.method.toUpperCase(), size, element("span", { className: "more" }, more));
  $("run-map").hidden = scene.method === "tsne";
  $("search").placeholder = `Search ${count(scene.size, "key")}`;
  $("where").placeholder = scene.columns.includes("count") ? "count > 100" : "key LIKE 'a%'";
}

watch(() => [shown.spaces, state.space], () => {
  if (!shown.spaces) return;
  const names = shown.spaces.map((space) => space.name);
  if (!state.space && names.length) return set({ space: names[0] }, true);
  if (!state.space) curtain("This store has no spaces yet. Run x2vec demo, or train one, and load this page again.");
  $("space").replaceChildren(...names.map((name) => new Option(name, name)));
  $("space").value = state.space;
  document.title = state.space ? `${state.space} · x2vec` : "x2vec";
});

watch(() => [Boolean(shown.spaces), state.space, shown.reloads], async (wanted) => {
  if (!shown.spaces || !state.space) return;
  if (shown.scene?.space !== state.space) {
    showScene(null);
    curtain("Drawing the map…");
  }
  try {
    const data = await source.scene(state.space);
    if (!wanted()) return;
    const scene = new Scene(data);
    describe(scene);
    showScene(scene);
    curtain(scene.size ? "" : `${scene.space} is empty.`);
  } catch (error) {
    if (!wanted()) return;
    showScene(null);
    curtain(error.message);
  }
});

$("space").onchange = () => set({ ...Object.fromEntries(FIELDS.map((field) => [field, ""])), cart: [], space: $("space").value });

$("theme").onclick = () => {
  document.documentElement.dataset.theme = shown.theme.name === "dark" ? "light" : "dark";
  if (!embedded) localStorage.setItem("theme", document.documentElement.dataset.theme);
  show({ theme: readTheme() });
};
matchMedia("(prefers-color-scheme: dark)").onchange = () => show({ theme: readTheme() });

document.onkeydown = (event) => {
  if (event.defaultPrevented || $("unlock").open) return;
  const typing = event.target instanceof HTMLInputElement;
  if (event.key === "/" && !typing) {
    event.preventDefault();
    $("search").focus();
  } else if (event.key === "Escape" && !(typing && event.target.value)) {
    useLasso(false);
    set(state.key ? { key: "" } : { lasso: "", group: "" });
  }
};

window.onpopstate = () => {
  clearTimeout(savingView);
  cancelAnimationFrame(flight);
  readAddress();
  update();
};

if (!embedded) document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
document.body.classList.toggle("exported", Boolean(embedded));
$("space").disabled = Boolean(embedded);
curtain("Loading…");
readAddress();
show({ theme: readTheme() });
try {
  show({ spaces: await source.spaces() });
  if (!embedded) call("job").then(followJob).catch(complain);
} catch (error) {
  curtain(error.message);
}
