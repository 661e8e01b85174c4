// What lies over the points: names, the marks of an answer, and the lasso.

const NO_MARKS = { anchors: [], hits: [], links: [] };
// By tab: the places of the keys asked about and of the answers, and [from, to, isArrow] between them.
const marksByTab = { details: NO_MARKS, analogy: NO_MARKS, cart: NO_MARKS };
const marks = () => marksByTab[currentTab()];
const BEARINGS = [[1, 0], [-1, 0], [0, -1], [0, 1], ...[[0.9, 0.45], [0.55, 0.85]].flatMap(([x, y]) => [[x, -y], [-x, y], [x, y], [-x, -y]])];
const pointer = { over: -1, lasso: null };

const cut = (text, length) => (text.length > length ? `${[...text].slice(0, length - 1).join("").trimEnd()}…` : text);

// Each group's name goes where the group is densest, which its mean need not be.
function groupCentres({ groups, codes }) {
  const { points, size } = shown.scene, samples = groups.map(() => []), seen = new Uint32Array(groups.length);
  for (let at = 0; at < size; at++) {
    const group = codes[at];
    if (group >= 0 && seen[group]++ % Math.ceil(groups[group].size / 60) === 0) samples[group].push([points[2 * at], points[2 * at + 1]]);
  }
  const centres = samples.map((sample, group) => {
    const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
    const costs = sample.map((a) => sample.reduce((sum, b) => sum + Math.sqrt(apart(a, b)), 0));
    const middle = sample[costs.indexOf(Math.min(...costs))];
    const near = sample.sort((a, b) => apart(a, middle) - apart(b, middle)).slice(0, Math.ceil(sample.length / 2));
    const [x, y] = [0, 1].map((axis) => near.reduce((sum, point) => sum + point[axis], 0) / near.length);
    return { x, y, group };
  });
  return centres.sort((a, b) => groups[b.group].size - groups[a.group].size);
}

// Writes names where they cover neither each other nor the controls.
class Lettering {
  constructor(pen) {
    const stage = $("stage").getBoundingClientRect();
    this.pen = pen;
    this.taken = [...document.querySelectorAll(".card")].map((card) => {
      const box = card.getBoundingClientRect();
      return [box.left - stage.left, box.top - stage.top, box.right - stage.left, box.bottom - stage.top];
    });
  }

  // `spots` gives the centres to try, for half the text's width. Returns the box that was written in, if any.
  write(text, { size, weight, color, room = 2, plate = false }, spots) {
    const { pen } = this, { theme } = shown;
    pen.font = `${weight} ${size}px ${theme.font}`;
    const across = pen.measureText(text).width / 2 + (plate ? 6 : 0), down = size / 2 + (plate ? 3.5 : 0);
    for (const [x, y] of spots(across)) {
      const box = [x - across, y - down, x + across, y + down];
      if (!inView(box) || !inView(box.slice(2))) continue;
      if (this.taken.some((t) => box[0] < t[2] + room && box[2] > t[0] - room && box[1] < t[3] + room && box[3] > t[1] - room)) continue;
      this.taken.push(box);
      Object.assign(pen, { lineWidth: 4.5, strokeStyle: `rgba(${theme.map}, 0.92)`, fillStyle: `rgba(${theme.map}, 0.86)` });
      pen.beginPath();
      pen.roundRect(box[0], box[1], 2 * across, 2 * down, 6);
      if (plate) pen.fill();
      else pen.strokeText(text, x, y + 0.5);
      pen.fillStyle = css(color);
      pen.fillText(text, x, y + 0.5);
      return box;
    }
    return null;
  }
}

function ring(pen, [x, y], radius, fill, stroke, lineWidth) {
  Object.assign(pen, { fillStyle: css(fill), strokeStyle: css(stroke), lineWidth });
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
  pen.stroke();
}

function link(pen, [fromX, fromY], [toX, toY], isArrow) {
  const angle = Math.atan2(toY - fromY, toX - fromX), back = (length, turn = 0) => [toX - length * Math.cos(angle + turn), toY - length * Math.sin(angle + turn)];
  if (isArrow && Math.hypot(toX - fromX, toY - fromY) < 24) return;
  Object.assign(pen, { strokeStyle: `rgba(${shown.theme.ink}, ${isArrow ? 0.85 : 0.3})`, lineWidth: isArrow ? 1.6 : 1 });
  pen.beginPath();
  pen.moveTo(fromX, fromY);
  pen.lineTo(...back(isArrow ? 9 : 0));
  for (const turn of isArrow ? [0.27, -0.27] : []) {
    pen.moveTo(...back(9));
    pen.lineTo(...back(17, turn));
  }
  pen.stroke();
}

function drawMarks(pen, lettering, view) {
  const { anchors, hits, links } = marks(), { theme, scene } = shown;
  for (const [from, to, isArrow] of links) link(pen, onScreen(from, view), onScreen(to, view), isArrow);
  for (const at of [...hits, ...anchors]) {
    const [x, y] = onScreen(at, view);
    lettering.taken.push([x - 3, y - 3, x + 3, y + 3]);
  }
  for (const at of new Set([...anchors, ...hits])) {
    const [x, y] = onScreen(at, view), main = anchors.includes(at), gap = main ? 10 : 7;
    // Beside the point if there is room, and otherwise further and further out, at the end of a line.
    const around = (half) => [gap, 26, 44, 62].flatMap((reach) => BEARINGS.map(([dx, dy]) => [x + dx * reach + Math.sign(dx) * half, y + dy * (reach + 11)]));
    const style = { size: main ? 15 : 12.5, weight: main ? 700 : 500, color: theme.ink, plate: true, room: 0 };
    const box = inView([x, y]) && lettering.write(cut(scene.name(at), 34), style, around);
    const edge = box && [clamp(x, box[0] + 3, box[2] - 3), clamp(y, box[1] + 3, box[3] - 3)];
    if (edge && Math.hypot(edge[0] - x, edge[1] - y) > 18) link(pen, [x, y], edge, false);
  }
  for (const at of [...hits, ...anchors]) {
    const radius = anchors.includes(at) ? 7 : 4.5;
    ring(pen, onScreen(at, view), radius, colorAt(at), theme.ink, radius / 3.2);
  }
}

function drawGroupNames(lettering, { scale, left, top }) {
  const { coloring, theme, selection } = shown, narrow = camera.width < 600;
  coloring.centres ??= groupCentres(coloring);
  for (const { x, y, group } of coloring.centres) {
    if (selection && state.group && String(group) !== state.group) continue;
    const style = { size: narrow ? 11 : 12.5, weight: 600, color: blend(coloring.colors[group], theme.ink, 0.42), plate: true, room: 7 };
    const name = coloring.groups[group].name, parts = name.split(", ");
    while (parts.length > 1 && parts.join(", ").length > (narrow ? 18 : 28)) parts.pop();
    lettering.write(cut(parts.join(", "), narrow ? 22 : 30), style, () => [0, -14, 14, -28, 28].map((dy) => [x * scale + left, y * scale + top + dy]));
  }
}

// The first keys in view are the most frequent. More of them are named the closer one looks.
function drawKeyNames(lettering, { scale, left, top }) {
  const { scene, theme, selection } = shown, { points } = scene, marked = new Set([...marks().anchors, ...marks().hits]);
  const style = { size: 12, weight: 500, color: blend(theme.ink, theme.map, marked.size ? 0.4 : 0.1), room: clamp(30 / Math.sqrt(camera.zoom), 8, 30) };
  for (let at = 0, tries = 0; at < scene.size && tries < 700; at++) {
    const x = points[2 * at] * scale + left, y = points[2 * at + 1] * scale + top;
    if (x < 0 || y < 0 || x > camera.width || y > camera.height || (selection && !selection.mask[at]) || marked.has(at)) continue;
    tries++;
    if (lettering.write(cut(scene.name(at), 26), style, () => [[x, y - painted.radius - 7]])) tries += 3;
  }
}

function drawOverlay() {
  const canvas = $("map"), pen = canvas.getContext("2d"), ratio = pixelRatio(), view = projection();
  const { scene, coloring, theme } = shown;
  Object.assign(canvas, { width: Math.round(camera.width * ratio), height: Math.round(camera.height * ratio) });
  pen.scale(ratio, ratio);
  Object.assign(pen, { textAlign: "center", textBaseline: "middle", lineJoin: "round", lineCap: "round" });
  const outline = pointer.lasso ?? shown.selection?.outline;
  if (outline) {
    pen.beginPath();
    for (const [x, y] of outline) pen.lineTo(x * view.scale + view.left, y * view.scale + view.top);
    pen.closePath();
    pen.setLineDash([4, 5]);
    Object.assign(pen, { strokeStyle: `rgba(${theme.ink}, 0.7)`, lineWidth: 1.3 });
    pen.stroke();
    pen.setLineDash([]);
  }
  const lettering = new Lettering(pen);
  drawMarks(pen, lettering, view);
  if (coloring.onMap) drawGroupNames(lettering, view);
  if (scene.hasNames && (!coloring.onMap || camera.zoom > 1.8)) drawKeyNames(lettering, view);
  if (pointer.over >= 0) ring(pen, onScreen(pointer.over, view), 7, colorAt(pointer.over), theme.ink, 2);
}

// `place` is where the tip goes; without it, the point is only ringed.
function hover(at, place) {
  $("tip").hidden = at < 0 || !place;
  if (!$("tip").hidden) {
    const { coloring } = shown, [x, y] = place;
    const value = coloring.values ? `${coloring.choice}: ${written(coloring.values[coloring.valueCodes[at]])}` : coloring.groups?.[coloring.codes[at]]?.name;
    $("tip").replaceChildren(nameOf(at, value));
    const left = x + 14 + $("tip").offsetWidth < camera.width ? x + 14 : Math.max(x - 14 - $("tip").offsetWidth, 0);
    styled($("tip"), { left: `${left}px`, top: `${Math.min(y + 14, camera.height - $("tip").offsetHeight - 4)}px` });
  }
  $("map").classList.toggle("over", !$("tip").hidden);
  if (at !== pointer.over) redraw(OVERLAY);
  pointer.over = at;
}
