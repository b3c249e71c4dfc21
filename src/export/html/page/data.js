// What src/export/html/html.c writes into the page, and how its numbers are shown.

/**
 * @typedef {object} Func
 * @property {string} name
 * @property {string} dso
 * @property {number} calls
 * @property {number[]} self A weight: instructions and nanoseconds, or samples and periods.
 * @property {number[]} total
 * @property {number[]} latency p50, p99 and the longest.
 * @property {number[][]} bins Each is [shortest, longest, calls].
 *
 * @typedef {object} Recording
 * @property {string} name
 * @property {string | null} event Null for a trace.
 * @property {string} clock "real", "virtual" or "none".
 * @property {number[]} total
 * @property {number} calls
 * @property {number} gapCount
 * @property {string} health
 * @property {Func[]} functions
 * @property {number} functionCount
 * @property {number[][]} paths Each is [parent, function, calls, ...total]; parents come first.
 * @property {number} pathCount
 * @property {Timeline} [timeline]
 *
 * @typedef {object} Timeline
 * @property {number[]} origin Seconds and nanoseconds, from which its other times count.
 * @property {string[]} lanes
 * @property {number[][]} calls Each is [lane, function, start, length]; the longest come first.
 * @property {number} callCount
 * @property {[number, string, number, number][]} gaps Each is [lane, cause, start, length].
 * @property {number} gapCount
 */

/**
 * @param {string} selector
 * @param {ParentNode} within
 */
function find(selector, within = document) {
	return /** @type {HTMLElement} */ (within.querySelector(selector));
}

/**
 * @param {HTMLElement} parent
 * @param {string} tag
 * @param {string} text
 */
function append(parent, tag, text = "") {
	const child = parent.appendChild(document.createElement(tag));
	child.textContent = text;
	return child;
}

/** @type {Recording} */
const recording = JSON.parse(find("#data").textContent || "");
const traced = recording.event === null;
const timed = traced && recording.clock !== "none";

/**
 * @param {number} index
 * @returns {{name: string, dso: string}}
 */
function functionAt(index) {
	return recording.functions[index] || { name: "[other]", dso: "" };
}

/** @param {number} count */
function grouped(count) {
	return Math.round(count).toLocaleString("en-US");
}

/**
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun) {
	return `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * @param {number} nanoseconds
 * @param {number} digits
 */
function duration(nanoseconds, digits = 3) {
	const rounded = Number(nanoseconds.toPrecision(digits));
	const unit = [1e3, 1e6, 1e9].filter(limit => rounded >= limit).length;
	const scaled = Number((rounded / 1000 ** unit).toPrecision(digits));
	return `${scaled} ${["ns", "\u00b5s", "ms", "s"][unit]}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
function percent(part, whole) {
	return `${(100 * part / (whole || 1)).toFixed(2)}%`;
}

/**
 * The parts of a weight that this recording has.
 * @type {{name: string, show: (value: number) => string}[]}
 */
const measures = [{ name: traced ? "instructions" : "samples", show: grouped }];
if (timed || !traced)
	measures.push(traced ? { name: "time", show: duration } : { name: "period", show: grouped });

/** The one that shares go by at first. */
const usualMeasure = !traced && recording.total[1] ? 1 : 0;
