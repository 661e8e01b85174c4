// Where answers come from: the server, or the data inside an exported page.

const embedded = JSON.parse($("data").textContent);

function decoded(text, Type) {
  if (Uint8Array.fromBase64) return new Type(Uint8Array.fromBase64(text).buffer);
  const binary = atob(text), bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Type(bytes.buffer);
}

let unlocking = null;

function askForToken(refused) {
  $("unlock-why").textContent = refused ? "That was not the token. Try again." : "It is the X2VEC_TOKEN that the server was started with.";
  return (unlocking ??= new Promise((resolve) => {
    Object.assign($("unlock"), { returnValue: "" }).showModal();
    $("unlock").onclose = () => {
      const given = $("unlock").returnValue === "ok";
      if (given) sessionStorage.setItem("token", $("token").value);
      $("token").value = "";
      unlocking = null;
      resolve(given);
    };
  }));
}

async function call(path, body, method = body ? "POST" : "GET") {
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(path, { method, headers, body: body && JSON.stringify(body) }).catch(() => {
    throw new Refusal({ error: "The server does not answer. Is x2vec serve still running?" });
  });
  if (response.status === 401 && (await askForToken(token))) return call(path, body, method);
  // An id of twenty digits would be rounded as a number.
  const exactly = (_, value, parsed) => (Number.isInteger(value) && !Number.isSafeInteger(value) && parsed ? parsed.source : value);
  const answer = JSON.parse(await response.text(), path.endsWith("/attributes") ? exactly : null);
  if (!response.ok) throw new Refusal(answer);
  return answer;
}

const route = (space, name) => `spaces/${encodeURIComponent(space)}/${name}`;

// Asks the space on show. An answer from a later version brings that version's map.
async function ask(name, body) {
  const { scene } = shown, answer = await call(route(scene.space, name), body);
  if (answer.version !== scene.version && !scene.outdated) {
    scene.outdated = true;
    show({ reloads: shown.reloads + 1 });
  }
  return answer;
}

const served = {
  spaces: () => call("spaces"),
  scene: (space) => call(route(space, "scene")),
  column: (name) => ask(`scene/column?${new URLSearchParams({ column: name })}`),
  similar: async (at) => (await ask("similar", { key: shown.scene.keys[at], where: state.where || null })).hits,
  attributes: async (at) => (await ask("attributes", { key: shown.scene.keys[at] })).rows[0],
};

const columnOf = (name) => embedded.values.find((column) => column.name === name);
const unpacked = (holder, field, Type) => (holder[field] = typeof holder[field] === "string" ? decoded(holder[field], Type) : holder[field]);

const exported = {
  spaces: async () => [{ name: embedded.space }],
  scene: async () => embedded,
  column: async (name) => columnOf(name),
  async similar(at) {
    const { neighbours, keys, labels } = embedded;
    if (!neighbours) throw new Refusal({ error: "This space is too large for its neighbours to fit in the file." });
    const rows = unpacked(neighbours, "rows", Int32Array), scores = unpacked(neighbours, "scores", Float32Array);
    const first = at * neighbours.k;
    return Array.from(rows.subarray(first, first + neighbours.k), (row, rank) => ({ key: keys[row], label: labels?.[row], score: scores[first + rank] }));
  },
  attributes: async (at) => Object.fromEntries(embedded.values.map((column) => [column.name, column.values[unpacked(column, "codes", Int32Array)[at]]])),
};

const source = embedded ? exported : served;

// A map with its keys. Points are scaled so that the bulk of them lies within [-1, 1], with y pointing down.
class Scene {
  constructor(data) {
    Object.assign(this, data);
    this.size = this.keys.length;
    this.points = decoded(data.points, Float32Array);
    const stride = Math.ceil(this.size / 20000), sample = Math.ceil(this.size / stride) || 0;
    const [[left, right], [bottom, top]] = [0, 1].map((axis) => {
      const sorted = Float32Array.from({ length: sample }, (_, at) => this.points[2 * at * stride + axis]).sort();
      const spared = Math.floor(sample / 2000);
      return [sorted[spared], sorted[sample - 1 - spared]];
    });
    const half = Math.max(right - left, top - bottom) / 2 || 1;
    for (let at = 0; at < this.points.length; at += 2) {
      this.points[at] = (this.points[at] - (left + right) / 2) / half;
      this.points[at + 1] = ((bottom + top) / 2 - this.points[at + 1]) / half;
    }
    this.span = [right - left, top - bottom].map((length) => Math.max(length / half || 0, 0.2));
    // Row numbers say nothing on a map.
    this.hasNames = this.keys.slice(0, 20).some((_, at) => !/^\d+$/.test(this.name(at)));
    this.places = new Map();
    if (this.clusters) unpacked(this.clusters, "codes", Int32Array);
  }

  name(at) {
    return this.labels?.[at] || this.keys[at];
  }

  // The place of a key or else of a label, or -1.
  place(key) {
    if (!this.places.has(key)) {
      const at = this.keys.indexOf(key);
      this.places.set(key, at < 0 && this.labels ? this.labels.indexOf(key) : at);
    }
    return this.places.get(key);
  }
}
