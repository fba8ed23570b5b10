// Builds elements. Strings only ever become text nodes, so a name cannot become markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} id */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/**
 * @param {string} className
 * @param {string} id Names it across redraws, so that it keeps the focus.
 * @param {() => void} onClick
 * @param {(Node | string)[]} children
 */
export function button(className, id, onClick, ...children) {
  const made = element("button", className, ...children);
  made.id = id;
  made.addEventListener("click", onClick);
  return made;
}

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 */
export function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

/**
 * Places `box` along its parent. Both figures are fractions of the parent's width.
 * @param {HTMLElement} box
 * @param {number} left
 * @param {number} width
 */
export function placed(box, left, width) {
  box.style.left = `${left * 100}%`;
  box.style.width = `${width * 100}%`;
  return box;
}

/**
 * Gives `box` the hue that `name` has everywhere on the page.
 * @param {HTMLElement} box
 * @param {string} name
 */
export function tinted(box, name) {
  // Red is kept for failures, and amber for the watcher's states.
  const hues = [255, 165, 305, 205, 130, 280, 185, 330];
  if (!tints.has(name)) tints.set(name, hues[tints.size % hues.length]);
  box.style.setProperty("--hue", String(tints.get(name)));
  return box;
}

/** @type {Map<string, number>} */
const tints = new Map();

/** @param {string} text */
export function nothing(text) {
  return element("p", "nothing", text);
}
