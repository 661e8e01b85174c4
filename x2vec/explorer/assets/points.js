// The camera, and painting the points. They are written straight into pixels, which needs no GPU, and whose
// cost is bounded: the more points are in view, the smaller each one is.

const camera = { x: 0, y: 0, zoom: 1, width: 1, height: 1 };
const MIN_ZOOM = 0.05, MAX_ZOOM = 5000;

// Screen pixels to a unit of the map.
function scaleAt(zoom = camera.zoom) {
  const [across, down] = shown.scene.span;
  return zoom * Math.min(Math.max(camera.width - 70, 50) / across, Math.max(camera.height - 110, 50) / down);
}

// A point lands on the screen at (x * scale + left, y * scale + top).
function projection() {
  const scale = scaleAt();
  return { scale, left: camera.width / 2 - camera.x * scale, top: camera.height / 2 - 8 - camera.y * scale };
}

function onScreen(at, { scale, left, top } = projection()) {
  const { points } = shown.scene;
  return [points[2 * at] * scale + left, points[2 * at + 1] * scale + top];
}

function onMap(x, y) {
  const { scale, left, top } = projection();
  return [(x - left) / scale, (y - top) / scale];
}

const inView = ([x, y]) => x >= 0 && y >= 0 && x <= camera.width && y <= camera.height;

function nearestPoint(screenX, screenY, reach) {
  const { points, size } = shown.scene, [x, y] = onMap(screenX, screenY);
  let best = -1, least = (reach / scaleAt()) ** 2;
  for (let at = 0; at < size; at++) {
    const dx = points[2 * at] - x, dy = points[2 * at + 1] - y, distance = dx * dx + dy * dy;
    if (distance < least) {
      best = at;
      least = distance;
    }
  }
  return best;
}

function pointRadius() {
  const { size } = shown.scene, stride = Math.ceil(size / 20000), view = projection();
  let visible = 0;
  for (let at = 0; at < size; at += stride) if (inView(onScreen(at, view))) visible += stride;
  return clamp(0.3 * ((camera.width * camera.height) / (visible + 1)) ** 0.4 + 0.3, 0.5, 5);
}

// The pixels of a disc as offsets in a buffer of this width, with how much of each it covers, out of 256.
function disc(radius, opacity, width) {
  const offsets = [], weights = [], reach = Math.ceil(radius);
  for (let y = -reach; y <= reach; y++) {
    for (let x = -reach; x <= reach; x++) {
      const cover = clamp(radius + 0.5 - Math.hypot(x, y), 0, 1);
      if (cover < 0.15) continue;
      offsets.push(y * width + x);
      weights.push(Math.round(256 * cover * opacity));
    }
  }
  return [Int32Array.from(offsets), Int32Array.from(weights)];
}

const packed = ([red, green, blue]) => red | (green << 8) | (blue << 16) | 0xff000000;

// Paints the points whose `mask` is `pass`, the earliest (most frequent) last. colors[0] is for no value.
function splat(image, margin, { scale, left, top }, colors, [offsets, weights], mask, pass) {
  const { points, size } = shown.scene, { codes } = shown.coloring, { width, height } = image;
  const pixels = new Int32Array(image.data.buffer), edge = margin / 2;
  for (let at = size - 1; at >= 0; at--) {
    if (mask !== null && mask[at] !== pass) continue;
    const x = points[2 * at] * scale + left, y = points[2 * at + 1] * scale + top;
    if (!(x >= edge && y >= edge && x < width - edge && y < height - edge)) continue;
    const centre = (y | 0) * width + (x | 0), color = colors[codes[at] + 1];
    const redBlue = color & 0xff00ff, green = color & 0xff00;
    for (let part = 0; part < offsets.length; part++) {
      const pixel = centre + offsets[part], old = pixels[pixel], weight = weights[part], rest = 256 - weight;
      const outer = (Math.imul(redBlue, weight) + Math.imul(old & 0xff00ff, rest) + 0x800080) >>> 8;
      const inner = (green * weight + (old & 0xff00) * rest + 0x8000) >>> 8;
      pixels[pixel] = (outer & 0xff00ff) | (inner & 0xff00) | 0xff000000;
    }
  }
}

const painted = { image: null, view: null, milliseconds: 0, radius: 2, timer: 0 };
const pixelRatio = () => Math.min(devicePixelRatio, 2);

function paintPoints() {
  const started = performance.now(), ratio = pixelRatio(), margin = 32, canvas = $("points");
  const { theme, coloring, selection } = shown, view = projection();
  const [width, height] = [camera.width, camera.height].map((length) => Math.round(length * ratio));
  if (painted.image?.width !== width + 2 * margin || painted.image.height !== height + 2 * margin) {
    Object.assign(canvas, { width, height });
    painted.image = new ImageData(width + 2 * margin, height + 2 * margin);
  }
  new Int32Array(painted.image.data.buffer).fill(packed(theme.map));
  const radius = pointRadius(), inPixels = { scale: view.scale * ratio, left: view.left * ratio + margin, top: view.top * ratio + margin };
  const shape = disc(radius * ratio, clamp(0.2 + 0.4 * radius, 0.4, 0.85), painted.image.width);
  const colors = (fade) => Int32Array.from([theme.grey, ...coloring.colors], (rgb) => packed(blend(rgb, theme.map, fade)));
  const mask = selection?.mask ?? null;
  splat(painted.image, margin, inPixels, colors(mask ? 0.82 : marks().anchors.length ? 0.15 : 0), shape, mask, 0);
  if (mask) splat(painted.image, margin, inPixels, colors(0), disc((radius + 0.3) * ratio, 0.9, painted.image.width), mask, 1);
  canvas.getContext("2d").putImageData(painted.image, -margin, -margin);
  canvas.style.transform = "";
  Object.assign(painted, { view, radius, milliseconds: performance.now() - started });
}

// When painting is too slow for every frame, the last picture moves with the camera until that rests.
function movePoints() {
  if (painted.milliseconds < 20) return paintPoints();
  const now = projection(), factor = now.scale / painted.view.scale;
  $("points").style.transform = `translate(${now.left - painted.view.left * factor}px, ${now.top - painted.view.top * factor}px) scale(${factor})`;
  painted.timer = setTimeout(() => redraw(PAINT), 120);
}

const OVERLAY = 1, MOVE = 2, PAINT = 3;
let pending = 0;

function redraw(how) {
  if (how > OVERLAY) clearTimeout(painted.timer);
  if (!pending) requestAnimationFrame(frame);
  pending = Math.max(pending, how);
}

function frame() {
  const how = pending;
  pending = 0;
  if (!shown.coloring) return;
  if (how === PAINT) paintPoints();
  if (how === MOVE) movePoints();
  drawOverlay();
}

new ResizeObserver(([{ contentRect }]) => {
  Object.assign(camera, { width: contentRect.width || 1, height: contentRect.height || 1 });
  redraw(PAINT);
}).observe($("stage"));

watch(() => [shown.coloring, shown.selection, marks()], () => redraw(PAINT));
