// Small things that every part of the page uses. Names reach the document only as text nodes.

/** @param {string} id */
function element(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} tag @param {string} text */
function create(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

/**
 * A variable of style.css.
 * @param {string} name
 */
function themed(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/**
 * Clears a canvas, with a pixel for each of the screen's.
 * @param {HTMLElement} node
 */
function startDrawing(node, /** @type {number} */ height) {
  const canvas = /** @type {HTMLCanvasElement} */ (node);
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.textBaseline = "middle";
  return pen;
}

/** @param {number} share */
function percent(share) {
  return `${(share * 100).toFixed(2)}%`;
}

/** @param {number} share */
function signedPercent(share) {
  return `${share < 0 ? "−" : "+"}${percent(Math.abs(share))}`;
}

/** @param {number} value */
function grouped(value) {
  return Math.round(value).toLocaleString("en-US");
}

/** @param {number} count @param {string} noun */
function counted(count, noun) {
  return `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} seconds */
function timeText(seconds) {
  const [scale, unit] =
    seconds >= 1 || !seconds ? [1, "s"] : seconds >= 1e-3 ? [1e3, "ms"] : [1e6, "µs"];
  return `${Number((seconds * scale).toPrecision(4))} ${unit}`;
}

/**
 * Shows lines beside the pointer; with none, nothing.
 * @param {string[]} lines
 */
function showTooltip(lines, x = 0, y = 0) {
  const MARGIN = 14;
  const tooltip = element("tooltip");
  tooltip.replaceChildren(...lines.map((line) => create("div", line)));
  tooltip.hidden = !lines.length;
  tooltip.style.left = "0";
  const { width, height } = tooltip.getBoundingClientRect();
  const fitsBelow = y + MARGIN + height < innerHeight;
  tooltip.style.left = `${Math.max(0, Math.min(x + MARGIN, innerWidth - width - 2 * MARGIN))}px`;
  tooltip.style.top = `${fitsBelow ? y + MARGIN : y - MARGIN - height}px`;
}
