// What both pages use. Names and labels reach the page only as text nodes, never as markup.

/**
 * Find an element that the page's template must have.
 * @template {Element} Kind
 * @param {string} selector
 * @param {new () => Kind} kind
 */
export function find(selector, kind) {
  const found = document.querySelector(selector);
  if (found instanceof kind) return found;
  throw new TypeError(`The page has no ${kind.name} at ${selector}`);
}

/** @param {string} id */
export function byId(id) {
  return find(`#${id}`, HTMLElement);
}

/** Read what Python stored in the page. `data.d.ts` has its shapes. */
export function pageData() {
  return JSON.parse(byId("data").textContent);
}

/**
 * Make an element with these properties. Its children are elements or plain text.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @param {number} share */
export function percent(share) {
  return `${Math.round(100 * share)}%`;
}

/**
 * Show a long list a page at a time.
 * @template Item
 * @param {HTMLElement} pager gets the buttons
 * @param {Item[]} items
 * @param {number} pageSize
 * @param {(page: Item[]) => void} show
 */
export function paginate(pager, items, pageSize, show, first = 0) {
  const end = Math.min(first + pageSize, items.length);
  /** @param {number} start */
  const turnTo = (start) => () => paginate(pager, items, pageSize, show, start);
  pager.replaceChildren(
    element("button", { disabled: first === 0, onclick: turnTo(first - pageSize) }, "Previous"),
    element("span", {}, `${first + 1}–${end} of ${items.length.toLocaleString("en")}`),
    element("button", { disabled: end === items.length, onclick: turnTo(end) }, "Next"),
  );
  pager.hidden = items.length <= pageSize;
  show(items.slice(first, end));
}

/** @param {HTMLVideoElement} video */
export function play(video) {
  // The promise fails if the video is paused or replaced before it starts, which does no harm.
  video.play().catch(() => {});
}
