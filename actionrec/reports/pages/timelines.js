// The player, and the rows and tables of the chosen recording.

import { byId, element, find, pageData, paginate, percent } from "#pages/common.js";
import { unpack } from "#pages/recording.js";
import {
  clock,
  fillStretch,
  laneCount,
  paintAxis,
  paintBouts,
  paintDisagreements,
  paintProbability,
  surfaceOf,
} from "#pages/tracks.js";

/** @import { BoutFigures, ListedRecording, Side, StoredRecording, TimelinePage } from "#pages/data.d.ts" */
/** @import { Bout, Cells, Person, Stretch } from "#pages/recording.js" */
/** @import { Surface } from "#pages/tracks.js" */
/** @typedef {(surface: Surface) => void} Painter */

const ROW_PIXELS = { axis: 20, overview: 14, lane: 22, disagreement: 8, probability: 20 };
const SHORTEST_VIEW = 2; // seconds
const LONGEST_STEPPING_VIEW = 600; // seconds. A longer view zooms in on a short stretch
const NUDGE = 0.002; // seconds. A seek goes this far into a stretch, so that rounding cannot miss it
const OPEN_PROBABILITY_ROWS = 30; // with more than this, people's probabilities start folded
const BOUTS_ON_A_PAGE = 15;

/** @type {TimelinePage} */
const data = pageData();
const video = find("video", HTMLVideoElement);
const recordingMenu = find("#recording", HTMLSelectElement);
const shortestMenu = find("#shortest", HTMLSelectElement);
const stopName = byId("timeline").dataset.stop;
const hasTruth = stopName === "disagreement";
/** @type {Side[]} */
const sides = hasTruth ? ["truth", "predicted"] : ["predicted"];

let recording = unpack({ seconds: 0, classes: [], people: [], disagreements: [], totals: [] });
/** @type {{ canvas: HTMLCanvasElement, height: number, paint: Painter, isWhole: boolean }[]} */
let rows = [];
let view = { start: 0, end: 1 }; // the seconds that the rows show
let now = 0; // seconds

// Choosing a recording

/** @param {number} number */
function loadRecording(number) {
  const chosen = data.recordings[number];
  // A page on a disk may not fetch files, but it may run scripts. This one sets `recording`.
  /** @type {HTMLScriptElement & { recording?: StoredRecording }} */
  const script = element("script", { src: chosen.script });
  script.onload = () => {
    if (script.recording && recordingMenu.selectedIndex === number)
      showRecording(chosen, script.recording);
    script.remove();
  };
  script.onerror = () => {
    byId("notice").textContent = `${chosen.script} is missing. Copy the report's whole folder.`;
  };
  document.head.append(script);
}

/**
 * @param {ListedRecording} chosen
 * @param {StoredRecording} stored
 */
function showRecording(chosen, stored) {
  recording = unpack(stored);
  video.pause();
  byId("screen").hidden = !chosen.video;
  if (chosen.video) video.src = chosen.video;
  const trouble = chosen.video ? "Some of the video is missing" : "There is no video";
  byId("notice").textContent = chosen.problem ? `${trouble}: ${chosen.problem}.` : "";
  now = 0;
  makeRows();
  showTotals();
  showBoutList();
  setView(0, Infinity);
}

// The rows

/**
 * @param {HTMLElement} parent
 * @param {string} kind
 * @param {string} name
 * @param {number} height
 * @param {Painter} paint
 */
function addRow(parent, kind, name, height, paint, isWhole = false) {
  const canvas = element("canvas");
  canvas.style.height = `${height}px`;
  /** @param {MouseEvent} event */
  const timeAt = (event) => {
    const range = isWhole ? wholeRange() : view;
    const box = canvas.getBoundingClientRect();
    return range.start + ((event.clientX - box.left) / box.width) * (range.end - range.start);
  };
  canvas.onclick = (event) => seek(timeAt(event));
  canvas.addEventListener("wheel", (event) => turnWheel(event, timeAt(event)), { passive: false });
  parent.append(
    element("div", { className: `track ${kind}` }, element("span", { title: name }, name), canvas),
  );
  rows.push({ canvas, height, paint, isWhole });
}

function makeRows() {
  const parent = byId("rows");
  parent.replaceChildren();
  byId("overview").replaceChildren();
  rows = [];
  addRow(byId("overview"), "overview", "whole recording", ROW_PIXELS.overview, paintOverview, true);
  addRow(parent, "axis", "", ROW_PIXELS.axis, paintAxis);
  if (hasTruth) {
    addRow(parent, "disagreement", "disagreement", ROW_PIXELS.disagreement, (surface) =>
      paintDisagreements(surface, recording.disagreements),
    );
  }
  for (const person of recording.people) {
    for (const { side, name, bouts } of sidesOf(person)) {
      const height = ROW_PIXELS.lane * Math.min(laneCount(bouts), 4);
      addRow(parent, side, name, height, (surface) => paintBouts(surface, bouts, data));
    }
    if (person.cells) addProbabilityRows(parent, person.who, person.cells);
  }
}

/**
 * @param {string} who
 * @param {string} what
 */
function whose(who, what) {
  return who ? `${who}: ${what}` : what;
}

/**
 * Give a person's annotations and their predictions, each with the name of its row.
 * @param {Person} person
 */
function sidesOf(person) {
  return sides.flatMap((side) => {
    const bouts = person[side];
    return bouts ? { side, name: whose(person.who, side), bouts } : [];
  });
}

/**
 * @param {HTMLElement} parent
 * @param {string} who
 * @param {Cells} cells
 */
function addProbabilityRows(parent, who, cells) {
  const people = recording.people.length;
  const open = people === 1 || people * recording.classes.length <= OPEN_PROBABILITY_ROWS;
  const title = whose(who, "probabilities");
  const group = element("details", { open, ontoggle: paintRows }, element("summary", {}, title));
  recording.classes.forEach((label, column) => {
    addRow(group, "probability", data.labels[label], ROW_PIXELS.probability, (surface) =>
      paintProbability(surface, cells, column, data.colours[label]),
    );
  });
  parent.append(group);
}

/**
 * Draw all the predictions, faded outside the part that the rows below show.
 * @param {Surface} surface
 */
function paintOverview(surface) {
  for (const bout of recording.bouts) {
    fillStretch(surface, bout, data.colours[bout.label], 0, surface.height);
  }
  for (const outside of [
    { start: 0, end: view.start },
    { start: view.end, end: surface.end },
  ]) {
    fillStretch(surface, outside, "#ffffffa0", 0, surface.height);
  }
  const left = surface.x(view.start);
  surface.context.strokeRect(left, 0.5, surface.x(view.end) - left, surface.height - 1);
}

function paintRows() {
  byId("overview").hidden = view.end - view.start >= wholeRange().end;
  const width = byId("cursor-lane").clientWidth;
  for (const { canvas, height, paint, isWhole } of rows) {
    if (canvas.closest("details:not([open]), [hidden]")) continue;
    paint(surfaceOf(canvas, isWhole ? wholeRange() : view, width, height));
  }
}

// Zooming and seeking

function wholeRange() {
  return { start: 0, end: Math.max(recording.seconds, 0.1) };
}

/**
 * @param {number} start
 * @param {number} seconds
 */
function setView(start, seconds) {
  const whole = wholeRange().end;
  const length = Math.min(Math.max(seconds, SHORTEST_VIEW), whole);
  const first = Math.min(Math.max(start, 0), whole - length);
  view = { start: first, end: first + length };
  paintRows();
  showNow();
}

/**
 * Show `factor` times as many seconds, keeping the time `pivot` where it is.
 * @param {number} factor
 */
function zoom(factor, pivot = now) {
  const length = view.end - view.start;
  const allowed = Math.max(factor, SHORTEST_VIEW / length);
  setView(pivot - (pivot - view.start) * allowed, length * allowed);
}

/**
 * @param {WheelEvent} event
 * @param {number} time
 */
function turnWheel(event, time) {
  const length = view.end - view.start;
  if (event.ctrlKey || event.metaKey) {
    zoom(2 ** (event.deltaY / 200), time);
  } else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
    setView(view.start + (length * (event.deltaX || event.deltaY)) / 1000, length);
  } else {
    return;
  }
  event.preventDefault();
}

/** @param {number} time */
function moveTo(time) {
  const hasLeftTheView = time < view.start || time > view.end;
  const length = view.end - view.start;
  now = time;
  if (hasLeftTheView && length < wholeRange().end) setView(time - length / 4, length);
  else showNow();
}

/** @param {number} time */
function seek(time) {
  moveTo(Math.min(Math.max(time, 0), recording.seconds));
  if (!byId("screen").hidden) video.currentTime = now;
}

/**
 * Go to the start of a stretch, and zoom in if it would be too narrow to see.
 * @param {Stretch} stretch
 */
function visit(stretch) {
  const length = stretch.end - stretch.start;
  if (view.end - view.start > Math.max(300 * length, LONGEST_STEPPING_VIEW)) {
    const shown = Math.max(30 * length, 30);
    setView(stretch.start - shown / 3, shown);
  }
  seek(stretch.start + NUDGE);
}

function followVideo() {
  // A video may end before its timeline, and must not then pull the cursor back.
  if (byId("screen").hidden || video.seeking || !video.readyState) return;
  if (video.currentTime < video.duration || now < video.duration) moveTo(video.currentTime);
}

function followEveryFrame() {
  followVideo();
  if (!video.paused) requestAnimationFrame(followEveryFrame);
}

// Stepping from one disagreement to the next, or without annotations from bout to bout

function stops() {
  const shortest = Number(shortestMenu.value);
  const all = hasTruth ? recording.disagreements : recording.bouts;
  return all.filter((stretch) => stretch.end - stretch.start >= shortest);
}

function nextStop(among = stops()) {
  const isAtTheStart = now === 0;
  return among.find((stretch) => isAtTheStart || stretch.start > now);
}

function previousStop(among = stops()) {
  // While the video plays, the stretch that has only just begun is passed over.
  const justBegun = video.paused ? 2 * NUDGE : 1;
  return among.findLast((stretch) => stretch.start < now - justBegun);
}

/** @param {Stretch} [stretch] */
function step(stretch) {
  if (stretch) visit(stretch);
}

// What is going on now

/** @param {number} label */
function chip(label, remark = "") {
  const swatch = element("i");
  swatch.style.background = data.colours[label];
  return element("span", {}, swatch, data.labels[label] + remark);
}

/**
 * @template {Stretch} Each
 * @param {Each[]} bouts
 */
function current(bouts) {
  return bouts.filter((bout) => bout.start <= now && now < bout.end);
}

function showNow() {
  byId("cursor").style.left = `${(100 * (now - view.start)) / (view.end - view.start)}%`;
  byId("clock").textContent = `${clock(now)} / ${clock(recording.seconds)}`;

  const lines = [];
  for (const { side, name, bouts } of recording.people.flatMap(sidesOf)) {
    const chips = current(bouts).map((bout) =>
      chip(bout.label, side === "predicted" ? ` ${percent(bout.score)}` : ""),
    );
    if (!chips.length && recording.people.length > 2) continue;
    lines.push(
      element(
        "p",
        {},
        element("span", { className: "hint" }, name),
        ...(chips.length ? chips : ["–"]),
      ),
    );
  }
  byId("now").replaceChildren(...lines);

  const all = stops();
  const reached = all.findLastIndex((stretch) => stretch.start <= now) + 1;
  const total = `${all.length.toLocaleString("en")} ${stopName}${all.length === 1 ? "" : "s"}`;
  byId("stop-count").textContent = reached && now > 0 ? `${reached} of ${total}` : total;
  find("#next", HTMLButtonElement).disabled = !nextStop(all);
  find("#previous", HTMLButtonElement).disabled = !previousStop(all);
  showBoxes();
}

function showBoxes() {
  const boxes = current(recording.bouts).flatMap((bout) => {
    if (!recording.size || !bout.box) return [];
    const [width, height] = recording.size;
    // Where the actor is now or, if only the bouts are known, at the bout's middle.
    const place = bout.track.findLast(([time]) => time <= now)?.slice(1) ?? bout.box;
    const words = whose(bout.who, data.labels[bout.label]);
    const box = element("div", {}, element("span", {}, words));
    box.style.setProperty("--colour", data.colours[bout.label]);
    box.style.left = `${(100 * place[0]) / width}%`;
    box.style.top = `${(100 * place[1]) / height}%`;
    box.style.width = `${(100 * place[2]) / width}%`;
    box.style.height = `${(100 * place[3]) / height}%`;
    byId("boxes").style.aspectRatio = `${width} / ${height}`;
    return box;
  });
  byId("boxes").replaceChildren(...boxes);
}

// The tables

/**
 * @param {"th" | "td"} tag
 * @param {(Node | string)[]} names
 * @param {string[]} figures
 */
function tableRow(tag, names, figures) {
  return element(
    "tr",
    {},
    ...names.map((name) => element(tag, {}, name)),
    ...figures.map((figure) => element(tag, { className: "number" }, figure)),
  );
}

/**
 * Give a row's names, with a person's only if the recording tells people apart.
 * @param {string} who
 * @param {...(Node | string)} names
 */
function withWho(who, ...names) {
  return recording.people.some((person) => person.who) ? [who, ...names] : names;
}

function showTotals() {
  /** @param {BoutFigures} [row] */
  const figures = (row) =>
    row?.count
      ? [`${row.count}`, clock(row.total), `${row.mean.toFixed(1)} s`, clock(row.first)]
      : ["0", "", "", ""];
  const names = withWho("who", "label");
  const sideHeads = sides.map((side) => element("th", { colSpan: 4, className: "side" }, side));
  const head = element(
    "thead",
    {},
    element("tr", { hidden: !hasTruth }, element("th", { colSpan: names.length }), ...sideHeads),
    tableRow(
      "th",
      names,
      sides.flatMap(() => ["bouts", "total", "mean", "first"]),
    ),
  );
  const lines = recording.totals.map((row) =>
    tableRow(
      "td",
      withWho(row.who, chip(data.labels.indexOf(row.label))),
      sides.flatMap((side) => figures(row[side])),
    ),
  );
  byId("totals").replaceChildren(head, element("tbody", {}, ...lines));
}

function showBoutList() {
  /** @param {Bout} bout */
  const line = (bout) => {
    const figures = [
      clock(bout.start),
      `${(bout.end - bout.start).toFixed(1)} s`,
      percent(bout.score),
    ];
    const row = tableRow("td", withWho(bout.who, chip(bout.label)), figures);
    row.onclick = () => {
      visit(bout);
      byId("player").scrollIntoView({ behavior: "smooth", block: "nearest" });
    };
    return row;
  };
  paginate(byId("pager"), recording.bouts, BOUTS_ON_A_PAGE, (page) => {
    const head = element(
      "thead",
      {},
      tableRow("th", withWho("who", "label"), ["start", "length", "score"]),
    );
    byId("bouts").replaceChildren(head, element("tbody", {}, ...page.map(line)));
  });
}

// Starting

const actions = {
  next: () => step(nextStop()),
  previous: () => step(previousStop()),
  "zoom-in": () => zoom(1 / 3),
  "zoom-out": () => zoom(3),
  "zoom-all": () => setView(0, Infinity),
};
/** @type {Record<string, keyof typeof actions>} */
const keys = { n: "next", p: "previous", "+": "zoom-in", "=": "zoom-in", "-": "zoom-out" };

for (const [id, action] of Object.entries(actions)) {
  byId(id).onclick = action;
}
document.onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || !(event.key in keys)) return;
  event.preventDefault();
  byId(keys[event.key]).click();
};
for (const { name, accuracy } of data.recordings) {
  const score = accuracy === null ? "" : ` (${(100 * accuracy).toFixed(1)}% right)`;
  recordingMenu.append(element("option", {}, name + score));
}
recordingMenu.onchange = () => loadRecording(recordingMenu.selectedIndex);
shortestMenu.onchange = showNow;
video.onplay = followEveryFrame;
video.onseeked = followVideo;
video.onerror = () => {
  byId("notice").textContent =
    "The video is missing from the report's folder, or this browser cannot play it.";
};
window.onresize = paintRows;
loadRecording(0);
