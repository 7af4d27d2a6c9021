// The gallery beside the confusion matrix. A "test" is a row of the columns in `data.tests`.

import { byId, element, pageData, paginate, percent, play } from "#pages/common.js";

/** @import { Clip, ClipPage } from "#pages/data.d.ts" */

const MISTAKES_ON_A_PAGE = 5;
const CLIPS_ON_A_PAGE = 16;

/** @type {ClipPage} */
const data = pageData();
const { classes, clips, tests } = data;
const everyTest = tests.clip.map((_, test) => test);
/** @param {number} test */
const isAnswered = (test) => tests.predicted[test] < classes.length;
/** @param {number} test */
const isMistake = (test) => isAnswered(test) && tests.predicted[test] !== tests.truth[test];

/**
 * A poster that becomes its video when it is clicked. No video is fetched before that.
 * @param {Clip} clip
 */
function thumbnail(clip) {
  if (!clip.video) {
    const reason = clip.problem ? `No video: ${clip.problem}.` : data.whyNoVideo;
    return element("div", { className: "thumbnail empty" }, reason);
  }
  const poster = clip.video.replace(".mp4", ".jpg");
  const button = element("button", { className: "thumbnail", ariaLabel: `Play ${clip.id}` });
  button.append(element("img", { src: poster, alt: "" }));
  button.onclick = () => {
    const how = { controls: true, loop: true, muted: true, playsInline: true };
    const video = element("video", { src: clip.video, poster, ...how });
    button.replaceWith(element("div", { className: "thumbnail" }, video));
    play(video);
  };
  return button;
}

/**
 * @param {Clip} clip
 * @param {string} heading
 */
function figure(clip, heading) {
  const caption = element("figcaption", {}, element("b", {}, heading), clip.id);
  return element("figure", {}, thumbnail(clip), caption);
}

/** @param {number} test */
function plainCard(test) {
  const answer = `${classes[tests.predicted[test]]} ${percent(tests.probability[test])}`;
  const card = figure(clips[tests.clip[test]], isAnswered(test) ? answer : tests.problem[test]);
  card.title = `Tested in ${data.folds[tests.fold[test]]}`;
  return card;
}

/** @param {number} test */
function mistakeCard(test) {
  const predicted = element("b", {}, classes[tests.predicted[test]]);
  const verdict = element("p", {}, "Taken for ", predicted, ` ${percent(tests.probability[test])}`);
  verdict.title = `Tested in ${data.folds[tests.fold[test]]}`;
  const nearest = tests.nearest[test].map((clip) => figure(clips[clip], clips[clip].label));
  const label = `labelled ${classes[tests.truth[test]]} ${percent(tests.ownProbability[test])}`;
  return element(
    "article",
    { className: "mistake" },
    verdict,
    element("p", { className: "hint" }, nearest.length ? "The nearest training clips" : ""),
    figure(clips[tests.clip[test]], label),
    ...nearest,
  );
}

/**
 * Fill the gallery with some tests, which are either all mistakes or none.
 * @param {string} title
 * @param {number[]} chosen
 * @param {HTMLElement} button
 */
function showTests(title, chosen, button) {
  for (const pressed of document.querySelectorAll("[aria-pressed]")) {
    pressed.removeAttribute("aria-pressed");
  }
  button.setAttribute("aria-pressed", "true");
  byId("gallery-title").textContent = `${title} (${chosen.length.toLocaleString("en")})`;
  const areMistakes = chosen.some(isMistake);
  paginate(byId("pager"), chosen, areMistakes ? MISTAKES_ON_A_PAGE : CLIPS_ON_A_PAGE, (page) => {
    const cards = page.map(areMistakes ? mistakeCard : plainCard);
    const nothing = element(
      "p",
      { className: "hint" },
      "There are none. Click a cell to see its clips.",
    );
    byId("cards").replaceChildren(...(cards.length ? cards : [nothing]));
  });
}

/** @param {number[]} chosen */
function surestFirst(chosen) {
  return chosen.sort((a, b) => tests.probability[b] - tests.probability[a]);
}

/** @param {HTMLElement} button */
function showCell(button) {
  const row = Number(button.dataset.row);
  const column = Number(button.dataset.column);
  const chosen = everyTest.filter(
    (test) => tests.truth[test] === row && tests.predicted[test] === column,
  );
  if (row === column) {
    chosen.sort((a, b) => tests.probability[a] - tests.probability[b]);
    showTests(`${classes[row]}, rightly labelled, the least sure first`, chosen, button);
  } else if (column < classes.length) {
    showTests(`${classes[row]} taken for ${classes[column]}`, surestFirst(chosen), button);
  } else {
    showTests(`${classes[row]} with no answer`, chosen, button);
  }
  if (byId("gallery").getBoundingClientRect().top > window.innerHeight / 2) {
    byId("gallery").scrollIntoView({ behavior: "smooth" });
  }
}

function showMistakes() {
  const mistakes = surestFirst(everyTest.filter(isMistake));
  showTests("Mistakes, the most confident first", mistakes, byId("show-mistakes"));
}

byId("matrix").onclick = (event) => {
  if (event.target instanceof HTMLButtonElement) showCell(event.target);
};
byId("show-mistakes").onclick = showMistakes;
byId("show-doubts").onclick = () =>
  showTests("Likely wrong labels", data.doubts, byId("show-doubts"));
byId("play-all").onclick = () => {
  byId("cards").querySelectorAll("video").forEach(play);
  for (const thumbnail of byId("cards").querySelectorAll("button")) thumbnail.click();
};
showMistakes();
