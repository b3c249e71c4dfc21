// How numbers are shown.

const GROUPING = new Intl.NumberFormat("en-US");

/** @param {number} count */
function grouped(count) {
	return GROUPING.format(Math.round(count));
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
	const unit = [1e3, 1e6, 1e9].filter(limit => Math.abs(rounded) >= limit).length;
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
 * @param {number} value
 * @param {number} least
 * @param {number} most It wins if it is under `least`.
 */
function clamp(value, least, most) {
	return Math.min(Math.max(value, least), most);
}

/** @type {Map<string, number>} */
const hashes = new Map();

/** @param {string} text */
function hashOf(text) {
	let hash = hashes.get(text);
	if (hash === undefined) {
		hash = 0x811c9dc5;
		for (let i = 0; i < text.length; i++)
			hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193) >>> 0;
		hashes.set(text, hash);
	}
	return hash;
}
