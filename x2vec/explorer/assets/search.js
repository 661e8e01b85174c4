// Fields that suggest keys and labels as one types.

const folded = (text) => text.normalize("NFC").toLowerCase();

// Whole matches come first, then those at the start, and within each the earlier (more frequent) keys.
function matches(scene, text, limit) {
  const whole = folded(text.trim()), words = whole.split(/\s+/), ranks = [[], [], []];
  if (!whole) return [];
  scene.folded ??= scene.keys.map((key, at) => folded(`\n${key}\n${scene.labels?.[at] ?? ""}\n`));
  const [first] = words, exactly = `\n${whole}\n`, starting = `\n${whole}`;
  scene.folded.forEach((both, at) => {
    if (!both.includes(first) || !words.every((word) => both.includes(word))) return;
    const rank = ranks[both.includes(exactly) ? 0 : both.includes(starting) ? 1 : 2];
    if (rank.length < limit) rank.push(at);
  });
  return ranks.flat().slice(0, limit);
}

// A key's label over the key itself, or over `detail`.
function nameOf(at, detail) {
  const { scene } = shown, name = scene.name(at), below = detail ?? (name === scene.keys[at] ? null : scene.keys[at]);
  return element("span", { className: "name" }, element("bdi", {}, name), below != null && element("small", {}, element("bdi", {}, below)));
}

// `choose` gets the key that was picked, or the typed text when nothing matches it.
function suggest(input, choose) {
  const list = element("ul", { id: `${input.id}-options`, role: "listbox", ariaLabel: "Matches", hidden: true });
  let found = [], active = 0;
  input.after(list);
  Object.assign(input, { role: "combobox", ariaAutoComplete: "list", ariaExpanded: "false", autocomplete: "off", spellcheck: false });
  input.setAttribute("aria-controls", list.id);

  function draw(open) {
    const options = (open ? found : []).map((at, rank) => {
      const option = { id: `${list.id}-${rank}`, role: "option", ariaSelected: String(rank === active), onclick: () => take(at) };
      return element("li", option, dot(colorAt(at)), nameOf(at));
    });
    list.replaceChildren(...(options.length || !open ? options : [element("li", { className: "note" }, "Nothing holds this text.")]));
    list.hidden = !open;
    input.ariaExpanded = String(open);
    input.setAttribute("aria-activedescendant", options[active]?.id ?? "");
    if (shown.coloring) hover(open ? (found[active] ?? -1) : -1);
  }

  function take(at) {
    draw(false);
    found = [];
    choose(at === undefined ? input.value.trim() : shown.scene.keys[at]);
  }

  input.oninput = () => {
    if (!shown.scene) return;
    [found, active] = [matches(shown.scene, input.value, 8), 0];
    draw(input.value.trim() !== "");
  };
  input.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing) return;
    if (step && found.length) {
      active = (active + step + found.length) % found.length;
      draw(true);
    } else if (event.key === "Enter") take(list.hidden ? undefined : found[active]);
    else if (event.key === "Escape" && !list.hidden) draw(false);
    else return;
    event.preventDefault();
  };
  input.onblur = () => draw(false);
  list.onpointerdown = (event) => event.preventDefault(); // or the blur would close the list before its click
  watch(() => [shown.scene], () => (document.activeElement === input && shown.scene ? input.oninput() : draw(false)));
}
