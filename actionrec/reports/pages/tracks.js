// Painters, each of which draws one row of a timeline. A painter takes a `surface`: a canvas's
// context, its size in pixels, and the seconds at its left and right edges.

/** @import { StoredBout, TimelinePage } from "#pages/data.d.ts" */
/** @import { Cells, Stretch } from "#pages/recording.js" */
/** @typedef {ReturnType<typeof surfaceOf>} Surface */

const WRONG_COLOUR = "#c83c1e";
const TICK_SECONDS = [
  0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600,
];
const PIXELS_BETWEEN_TICKS = 80;

/**
 * Write seconds as m:ss or h:mm:ss, with this many decimals.
 * @param {number} seconds
 */
export function clock(seconds, decimals = 1) {
  const rounded = Number(seconds.toFixed(decimals));
  const hours = Math.floor(rounded / 3600);
  const minutes = String(Math.floor(rounded / 60) % 60);
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0");
  return hours ? `${hours}:${minutes.padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

/**
 * Clear a canvas, and give its surface for the seconds in `range`.
 * @param {HTMLCanvasElement} canvas
 * @param {Stretch} range
 * @param {number} width
 * @param {number} height
 */
export function surfaceOf(canvas, range, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  if (!context) throw new Error("This browser cannot draw on a canvas");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";
  context.textBaseline = "middle";
  /** @param {number} seconds */
  const x = (seconds) => ((seconds - range.start) / (range.end - range.start)) * width;
  return { context, width, height, x, ...range };
}

/**
 * Fill a stretch of time, at least `least` pixels wide, and give the pixels that it takes.
 * @param {Surface} surface
 * @param {Stretch} stretch
 * @param {string} colour
 * @param {number} top
 * @param {number} height
 */
export function fillStretch(surface, stretch, colour, top, height, least = 0.5) {
  const left = Math.max(surface.x(stretch.start), 0);
  const width = Math.max(Math.min(surface.x(stretch.end), surface.width) - left, least);
  surface.context.fillStyle = colour;
  surface.context.fillRect(left, top, width, height);
  return { left, width };
}

/**
 * @template {Stretch} Each
 * @param {Surface} surface
 * @param {Each[]} stretches
 */
function inView(surface, stretches) {
  return stretches.filter((each) => each.end >= surface.start && each.start <= surface.end);
}

/** @param {Surface} surface */
export function paintAxis(surface) {
  const { context, start, end, width, height } = surface;
  const least = ((end - start) * PIXELS_BETWEEN_TICKS) / width;
  const step = TICK_SECONDS.find((seconds) => seconds >= least) ?? 3600 * Math.ceil(least / 3600);
  context.fillStyle = "#5a6577";
  for (let tick = Math.ceil(start / step); tick * step < end; tick++) {
    const x = Math.round(surface.x(tick * step));
    context.fillRect(x, height - 12, 1, 12);
    context.fillText(clock(tick * step, step < 1 ? 1 : 0), x + 4, height - 8);
  }
}

/** @param {StoredBout[]} bouts */
export function laneCount(bouts) {
  return bouts.reduce((most, bout) => Math.max(most, bout.lane + 1), 1);
}

/**
 * @param {Surface} surface
 * @param {StoredBout[]} bouts
 * @param {Pick<TimelinePage, "labels" | "colours">} legend
 */
export function paintBouts(surface, bouts, { labels, colours }) {
  const { context } = surface;
  const height = surface.height / laneCount(bouts);
  for (const bout of inView(surface, bouts)) {
    const top = bout.lane * height;
    const { left, width } = fillStretch(surface, bout, colours[bout.label], top, height);
    const name = labels[bout.label];
    if (width > 16 && height > 12 && context.measureText(name).width < width - 6) {
      context.fillStyle = "black";
      context.fillText(name, left + 4, top + height / 2 + 1);
    }
  }
}

/**
 * @param {Surface} surface
 * @param {Stretch[]} stretches
 */
export function paintDisagreements(surface, stretches) {
  const shown = inView(surface, stretches);
  // A short one is widened to be seen, but thousands must not make the whole row red.
  const least = Math.min(1, surface.width / (10 * shown.length));
  for (const stretch of shown) {
    fillStretch(surface, stretch, WRONG_COLOUR, 0, surface.height, least);
  }
}

/**
 * Draw one class's probability. Where cells share a pixel, their mean is solid and peak pale.
 * @param {Surface} surface
 * @param {Cells} cells
 * @param {number} column
 * @param {string} colour
 */
export function paintProbability(surface, cells, column, colour) {
  const { context, height } = surface;
  const width = Math.ceil(surface.width);
  const sums = new Float32Array(width);
  const peaks = new Float32Array(width);
  const counts = new Uint32Array(width);
  for (let cell = 0; cell < cells.count && cells.start(cell) < surface.end; cell++) {
    if (cells.end(cell) <= surface.start) continue;
    const probability = cells.probability(cell, column);
    const left = Math.max(Math.floor(surface.x(cells.start(cell))), 0);
    const right = Math.min(Math.max(Math.floor(surface.x(cells.end(cell))), left + 1), width);
    for (let x = left; x < right; x++) {
      sums[x] += probability;
      peaks[x] = Math.max(peaks[x], probability);
      counts[x] += 1;
    }
  }
  context.fillStyle = colour;
  const means = sums.map((sum, x) => sum / counts[x]);
  for (const { opacity, levels } of [
    { opacity: 0.25, levels: peaks },
    { opacity: 1, levels: means },
  ]) {
    context.globalAlpha = opacity;
    context.beginPath();
    for (let x = 0; x < width; x++) {
      if (peaks[x]) context.rect(x, height, 1, -height * levels[x]);
    }
    context.fill();
  }
}
