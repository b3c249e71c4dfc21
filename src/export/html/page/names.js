// Shortening the names of functions, which in C++ can run to thousands of letters.

/** @typedef {{name: string, dso: string}} Named */

const SHORT_ENOUGH = 44;
const OPERATOR = /^operator\s*(<=>|<<=?|>>=?|<=?|>=?|->\*?|\(\))/;

/** @type {Map<string, string>} */
const shortNames = new Map();

/** @param {Named} named */
function isUnnamed({ name }) {
	return name === "[unknown]";
}

/**
 * @param {Named} named
 * @returns {string} It is the same only for the same function.
 */
function functionKey({ name, dso }) {
	return `${dso}\n${name}`;
}

/** @param {string} name */
function withoutArguments(name) {
	let short = "", depth = 0;
	for (let i = 0; i < name.length; i++) {
		const operator = name[i] === "o" && OPERATOR.exec(name.slice(i, i + 16));
		const piece = operator ? operator[0] : name[i];
		i += piece.length - 1;
		if (piece === "<" || piece === "(")
			short += depth++ ? "" : piece + (name[i + 1] === ")" ? "" : "\u2026");
		else if (depth && (piece === ")" || (piece === ">" && name[i - 1] !== "-")))
			short += --depth ? "" : piece;
		else if (!depth)
			short += piece;
	}
	return short;
}

/**
 * A long name loses its template arguments and its parameters. Code with no name gets its file's.
 * @param {Named} named
 */
function shortName(named) {
	if (isUnnamed(named))
		return `[unnamed code${named.dso === "[unknown]" ? "" : ` in ${named.dso}`}]`;
	if (named.name.length <= SHORT_ENOUGH)
		return named.name;
	const short = shortNames.get(named.name) || withoutArguments(named.name);
	shortNames.set(named.name, short);
	return short;
}

/**
 * @param {string} name A short one.
 * @returns {number} Where its last part starts, after any scope and result type.
 */
function lastPartOf(name) {
	const end = name.search(/::operator\b|\s(const|volatile|&)[^:]*$/);
	const scope = name.lastIndexOf("::", end < 0 ? name.length : end);
	return scope < 0 ? 0 : scope + 2;
}

/**
 * The scope goes first, since it tells the least.
 * @param {string} name
 * @param {number} letters
 */
function fitted(name, letters) {
	if (name.length <= letters)
		return name;
	const last = name.slice(lastPartOf(name));
	if (last !== name && last.length < letters)
		return `\u2026${name.slice(1 - letters)}`;
	return last.length <= letters ? last : `${last.slice(0, letters - 1)}\u2026`;
}

/**
 * For functions that would look alike when they are shortened: the words where each one differs.
 * @param {Named[]} functions
 * @returns {Map<string, string>} By name.
 */
function differencesOf(functions) {
	/** @type {Map<string, Set<string>>} */
	const alike = new Map();
	for (const named of functions.filter(({ name }) => name.length > SHORT_ENOUGH)) {
		const short = shortName(named), last = short.slice(lastPartOf(short)).slice(0, SHORT_ENOUGH);
		alike.set(last, (alike.get(last) || new Set()).add(named.name));
	}
	/** @type {(a: string, b?: string) => number} */
	const shared = (a, b = "") => {
		let length = 0;
		while (length < a.length && a[length] === b[length])
			length++;
		return length;
	};
	/** @type {Map<string, string>} */
	const differences = new Map();
	for (const group of alike.values()) {
		const names = group.size > 1 ? Array.from(group).sort() : [];
		names.forEach((name, i) => {
			const at = Math.max(shared(name, names[i - 1]), shared(name, names[i + 1]));
			const word = Math.max(name.slice(0, at).search(/\w*$/), at - 10);
			differences.set(name, name.slice(word, at + 18) || "\u2026");
		});
	}
	return differences;
}

/**
 * In a narrow place its scope gives way, and its last part stays.
 * @param {HTMLElement} element
 * @param {Named} named
 * @param {string} difference See differencesOf().
 */
function fillName(element, named, difference = "") {
	const short = shortName(named), last = lastPartOf(short);
	element.classList.add("name");
	element.title = `${named.name}\n${named.dso}`;
	append(element, "span.scope", short.slice(0, last));
	append(element, "span.last", short.slice(last));
	if (difference)
		append(element, "span.difference", difference);
}
