// Panning, zooming, picking and the lasso, by mouse, touch and keyboard.

let savingView, flight;

function moveCamera({ x = camera.x, y = camera.y, zoom = camera.zoom }) {
  Object.assign(camera, { x, y, zoom: clamp(zoom, MIN_ZOOM, MAX_ZOOM) });
  hover(-1);
  redraw(MOVE);
  clearTimeout(savingView);
  savingView = setTimeout(() => {
    const view = [camera.x, camera.y, camera.zoom].map((value) => Number(value.toFixed(5))).join("_");
    camera.saved = view === "0_0_1" ? "" : view;
    set({ view: camera.saved }, true);
  }, 200);
}

function flyTo(goal) {
  const from = { ...camera }, started = performance.now(), duration = matchMedia("(prefers-reduced-motion)").matches ? 1 : 380;
  cancelAnimationFrame(flight);
  const step = () => {
    const done = Math.min((performance.now() - started) / duration, 1), eased = 1 - (1 - done) ** 3;
    // Width changes evenly, not zoom, so that the goal moves across the screen in a straight line.
    const zoom = 1 / (1 / from.zoom + (1 / goal.zoom - 1 / from.zoom) * eased);
    moveCamera({ x: from.x + (goal.x - from.x) * eased, y: from.y + (goal.y - from.y) * eased, zoom });
    if (done < 1) flight = requestAnimationFrame(step);
  };
  step();
}

// Brings the `needed` points into view, with most of the `wanted` ones: a few strays must not decide the zoom.
function reveal(needed, wanted) {
  const { points, size } = shown.scene;
  const [[left, right], [top, bottom]] = [0, 1].map((axis) => {
    const sorted = Float32Array.from(wanted, (at) => points[2 * at + axis]).sort(), strays = Math.floor(sorted.length / 9);
    const ends = [...needed.map((at) => points[2 * at + axis]), ...(sorted.length ? [sorted[strays], sorted.at(-1 - strays)] : [])];
    return [Math.min(...ends), Math.max(...ends)];
  });
  const zoom = (0.55 * Math.min(camera.width / (right - left), camera.height / (bottom - top))) / scaleAt(1);
  const closest = Math.max(Math.sqrt(size / 60), 1);
  flyTo(zoom > 1 && closest > 1 ? { x: (left + right) / 2, y: (top + bottom) / 2, zoom: Math.min(zoom, closest) } : { x: 0, y: 0, zoom: 1 });
}

function zoomBy(factor, x, y) {
  const before = onMap(x, y);
  camera.zoom = clamp(camera.zoom * factor, MIN_ZOOM, MAX_ZOOM);
  const after = onMap(x, y);
  moveCamera({ x: camera.x + before[0] - after[0], y: camera.y + before[1] - after[1] });
}

const panBy = (dx, dy) => moveCamera({ x: camera.x - dx / scaleAt(), y: camera.y - dy / scaleAt() });
const zoomStep = (factor) => flyTo({ ...camera, zoom: camera.zoom * factor });
const showAll = () => flyTo({ x: 0, y: 0, zoom: 1 });
const pick = (at) => set({ key: at < 0 ? "" : shown.scene.keys[at], ...(at < 0 ? { lasso: "", group: "" } : { tab: "" }) });

function setLasso(outline) {
  const corners = outline.filter((_, at) => at % Math.ceil(outline.length / 48) === 0);
  set({ lasso: corners.flat().map((value) => Number(value.toFixed(5))).join("_"), key: "", group: "", tab: "" });
}

function useLasso(on) {
  $("lasso").ariaPressed = String(on);
  $("map").classList.toggle("lassoing", on);
}

function inside(outline, x, y) {
  let odd = false;
  for (let at = 0, last = outline.length - 1; at < outline.length; last = at++) {
    const a = outline[at], b = outline[last];
    if (a[1] > y !== b[1] > y && x < a[0] + ((b[0] - a[0]) * (y - a[1])) / (b[1] - a[1])) odd = !odd;
  }
  return odd;
}

watch(() => [shown.coloring, state.lasso, state.group], () => {
  const { scene, coloring } = shown, numbers = state.lasso.split("_").map(Number);
  const outline = numbers.length >= 6 && Array.from({ length: numbers.length >> 1 }, (_, at) => numbers.slice(2 * at, 2 * at + 2));
  const group = state.group ? Number(state.group) : NaN, name = coloring?.groups?.[group]?.name;
  if (!coloring || !(outline || name !== undefined)) return show({ selection: null });
  const mask = new Uint8Array(scene.size), places = [];
  for (let at = 0; at < scene.size; at++) {
    if (outline ? !inside(outline, scene.points[2 * at], scene.points[2 * at + 1]) : coloring.codes[at] !== group) continue;
    mask[at] = 1;
    places.push(at);
  }
  show({ selection: { mask, places, outline: outline || null, name: outline ? "Selection" : name } });
});

watch(() => [state.view, shown.scene], () => {
  if (state.view === camera.saved) return;
  const [x, y, zoom] = state.view.split("_").map(Number), valid = [x, y, zoom].every(Number.isFinite);
  Object.assign(camera, valid ? { x, y, zoom: clamp(zoom, MIN_ZOOM, MAX_ZOOM) } : { x: 0, y: 0, zoom: 1 }, { saved: state.view });
  redraw(PAINT);
});

const touches = new Map();
let travelled = 0;

function placeOf(event) {
  const box = $("map").getBoundingClientRect();
  return [event.clientX - box.left, event.clientY - box.top];
}

$("map").onpointerdown = (event) => {
  if (event.button !== 0 || !shown.coloring) return;
  cancelAnimationFrame(flight);
  $("map").setPointerCapture(event.pointerId);
  touches.set(event.pointerId, placeOf(event));
  travelled = touches.size > 1 ? Infinity : 0;
  const lassoing = touches.size === 1 && (event.shiftKey || $("lasso").ariaPressed === "true");
  pointer.lasso = lassoing ? [onMap(...placeOf(event))] : null;
};

$("map").onpointermove = (event) => {
  if (!shown.coloring) return;
  const now = placeOf(event), before = touches.get(event.pointerId);
  if (!before) return hover(nearestPoint(...now, 12), now);
  const [dx, dy] = [now[0] - before[0], now[1] - before[1]];
  touches.set(event.pointerId, now);
  travelled += Math.hypot(dx, dy);
  if (pointer.lasso) {
    pointer.lasso.push(onMap(...now));
    return redraw(OVERLAY);
  }
  $("map").classList.add("dragging");
  panBy(dx / touches.size, dy / touches.size);
  const other = [...touches].find(([id]) => id !== event.pointerId)?.[1];
  if (other) {
    const apart = ([x, y]) => Math.hypot(x - other[0], y - other[1]) || 1;
    zoomBy(apart(now) / apart(before), (now[0] + other[0]) / 2, (now[1] + other[1]) / 2);
  }
};

$("map").onpointerup = $("map").onpointercancel = (event) => {
  if (!touches.delete(event.pointerId)) return;
  const { lasso } = pointer;
  pointer.lasso = null;
  $("map").classList.remove("dragging");
  redraw(OVERLAY);
  if (event.type === "pointercancel") return;
  if (travelled < 6) return pick(nearestPoint(...placeOf(event), event.pointerType === "touch" ? 22 : 12));
  if (lasso?.length >= 3) setLasso(lasso);
  if (lasso) useLasso(false);
};

$("map").onpointerleave = () => hover(-1);

$("map").addEventListener("wheel", (event) => {
  event.preventDefault();
  if (!shown.coloring) return;
  cancelAnimationFrame(flight);
  // A pinch on a trackpad arrives as a wheel with Ctrl, in much smaller steps.
  const step = event.deltaY * (event.deltaMode ? 0.06 : event.ctrlKey ? 0.012 : 0.0022);
  zoomBy(Math.exp(-clamp(step, -0.6, 0.6)), ...placeOf(event));
}, { passive: false });

$("map").onkeydown = (event) => {
  const { width, height } = camera;
  const action = {
    ArrowLeft: () => panBy(60, 0),
    ArrowRight: () => panBy(-60, 0),
    ArrowUp: () => panBy(0, 60),
    ArrowDown: () => panBy(0, -60),
    "+": () => zoomStep(1.7),
    "=": () => zoomStep(1.7),
    "-": () => zoomStep(1 / 1.7),
    0: showAll,
    Enter: () => pick(nearestPoint(width / 2, height / 2, Infinity)),
    s: () => setLasso([[0, 0], [width, 0], [width, height], [0, height]].map((corner) => onMap(...corner))),
  }[event.key];
  if (!action || !shown.coloring || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
};

$("lasso").onclick = () => useLasso($("lasso").ariaPressed !== "true");
$("zoom-in").onclick = () => zoomStep(1.7);
$("zoom-out").onclick = () => zoomStep(1 / 1.7);
$("fit").onclick = showAll;
