// A colour for each point, from clusters or a column, and the legend.

// Of middle lightness, so that one palette serves both themes. Neighbours in this order differ most.
const PALETTE = [
  "#4f7df3", "#f2913d", "#2fb380", "#e5535f", "#9a6cf0", "#22b3d1", "#e86bb9", "#a9b52c", "#b5764f", "#e3b62a",
  "#3d8fa8", "#c2528a", "#74c257", "#7a80d6", "#f08670", "#1f9a8c", "#c78be0", "#7fb0f0", "#8a9450", "#cc6a2b",
];
const RAMPS = {
  light: ["#f3cf63", "#7cc47f", "#2aa1a8", "#3a68bd", "#43237e"],
  dark: ["#4a3f96", "#3a72c4", "#27a8ac", "#86d07c", "#fbe36b"],
};
const SHADES = 64, FEW_VALUES = 12, CLUSTERS = "(clusters)", PLAIN = "(none)";

const channels = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
const css = (rgb) => `rgb(${rgb})`;
const blend = (from, to, share) => from.map((value, at) => Math.round(value + (to[at] - value) * share));

function readTheme() {
  const rgb = (node, property) => getComputedStyle(node)[property].match(/[\d.]+/g).slice(0, 3).map(Number);
  const map = rgb($("stage"), "backgroundColor"), ink = rgb(document.body, "color");
  return { name: map[0] < 128 ? "dark" : "light", map, ink, grey: blend(map, ink, 0.25), font: getComputedStyle(document.body).fontFamily };
}

function written(value) {
  if (value == null) return "–";
  if (typeof value === "object") return JSON.stringify(value);
  if (typeof value !== "number") return String(value);
  if (Number.isInteger(value)) return value.toLocaleString("en", { useGrouping: "min2" });
  return String(Number(value.toPrecision(7)));
}

function tally(codes, length) {
  const sizes = new Uint32Array(length);
  for (const code of codes) if (code >= 0) sizes[code]++;
  return sizes;
}

// A coloring has `codes` into `colors` (-1 for grey), and either `groups` or the `ends` of a scale.
function byGroups(codes, names, limit = Infinity) {
  const sizes = tally(codes, names.length);
  let groups = names.map((name, code) => ({ name: written(name), code, size: sizes[code] })).filter((group) => group.size);
  const others = groups.length > limit;
  if (others) groups = groups.sort((a, b) => b.size - a.size).slice(0, limit);
  const places = new Int32Array(names.length).fill(-1);
  groups.forEach((group, at) => (places[group.code] = at));
  const colors = groups.map((_, at) => channels(PALETTE[at % PALETTE.length]));
  return { codes: codes.map((code) => places[code] ?? -1), colors, groups, others };
}

// Shades follow rank, since counts and prices span magnitudes.
function byScale(codes, values) {
  const sizes = tally(codes, values.length), total = sizes.reduce((sum, size) => sum + size, 0);
  const ranks = new Float64Array(values.length);
  let before = 0, middle = 0;
  sizes.forEach((size, code) => {
    ranks[code] = before + size / 2;
    if (before <= total / 2) middle = code;
    before += size;
  });
  const shades = Int32Array.from(ranks, (rank) => Math.round(((SHADES - 1) * (rank - ranks[0])) / (ranks.at(-1) - ranks[0] || 1)));
  const stops = RAMPS[shown.theme.name].map(channels);
  const colors = Array.from({ length: SHADES }, (_, shade) => {
    const along = (shade / SHADES) * (stops.length - 1), stop = Math.floor(along);
    return blend(stops[stop], stops[stop + 1], along - stop);
  });
  const ends = [values[0], values[middle], values.at(-1)].map((value) => written(typeof value === "number" && value % 1 ? Number(value.toPrecision(3)) : value).split(" ")[0]);
  return { codes: codes.map((code) => shades[code] ?? -1), colors, ends };
}

function colorChoice(scene) {
  const offered = [PLAIN, ...scene.columns, ...(scene.clusters ? [CLUSTERS] : [])];
  return [state.color, scene.color, CLUSTERS, PLAIN].find((choice) => offered.includes(choice));
}

async function coloringOf(scene, choice) {
  if (choice === CLUSTERS) return { ...byGroups(scene.clusters.codes, scene.clusters.names), onMap: true };
  const column = choice === PLAIN ? null : await source.column(choice);
  if (!column || column.version !== scene.version) return { codes: new Int32Array(scene.size), colors: [channels(PALETTE[0])] };
  const codes = unpacked(column, "codes", Int32Array), { values } = column;
  const coloring = column.ordered && values.length > FEW_VALUES ? byScale(codes, values) : byGroups(codes, values, PALETTE.length);
  return { ...coloring, values, valueCodes: codes, onMap: coloring.groups?.length > 6 };
}

const colorAt = (at) => shown.coloring?.colors[shown.coloring.codes[at]] ?? shown.theme.grey;
const dot = (rgb) => styled(element("i", { className: "dot" }), { background: css(rgb) });

function groupRows({ groups, colors }) {
  return groups.map((group, at) => {
    const choose = () => chooseGroup(state.group === String(at) ? "" : String(at));
    const name = element("span", { className: "name" }, element("bdi", {}, group.name));
    const size = element("span", { className: "figure" }, group.size.toLocaleString("en"));
    return element("li", { className: "row" }, element("button", { onclick: choose, title: group.name }, dot(colors[at]), name, size));
  });
}

function legend(coloring) {
  if (coloring.ends) {
    const ramp = styled(element("i"), { background: `linear-gradient(90deg, ${RAMPS[shown.theme.name]})` });
    return [element("div", { className: "ramp figure" }, ramp, coloring.ends.map((end) => element("span", {}, end)))];
  }
  if (!coloring.groups || coloring.choice === CLUSTERS) return [];
  return [element("ul", {}, groupRows(coloring)), ...(coloring.others ? [element("p", { className: "ramp note" }, "Rarer values are grey.")] : [])];
}

watch(() => [shown.scene, state.color, shown.theme], async (wanted) => {
  const { scene } = shown;
  if (!scene) return;
  const choice = colorChoice(scene), options = [["nothing", PLAIN], ...(scene.clusters ? [["clusters", CLUSTERS]] : [])];
  $("color").replaceChildren(...[...options, ...scene.columns.map((name) => [name, name])].map((each) => new Option(...each)));
  $("color").value = choice;
  const coloring = { ...(await coloringOf(scene, choice)), choice };
  if (!wanted()) return;
  $("legend").replaceChildren(...legend(coloring));
  show({ coloring });
});

$("color").onchange = () => set({ color: $("color").value, group: "" });
