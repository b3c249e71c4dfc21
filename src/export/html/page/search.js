// What the search box means.

/** @typedef {(named: Named) => boolean} Matcher */

/**
 * Finds plain text in any case, a whole name in "quotes", or a /regular expression/, in the name of
 * a function or of its file.
 * @param {string} typed
 * @returns {{matcher: Matcher | null, problem: string}}
 */
function parseSearch(typed) {
	const query = typed.trim(), inner = query.slice(1, -1), lower = query.toLowerCase();
	/** @type {(text: string) => boolean} */
	let fits = text => text.toLowerCase().includes(lower);

	if (/^".+"$/s.test(query)) {
		fits = text => text === inner;
	} else if (/^\/.+\/$/.test(query)) {
		try {
			const pattern = new RegExp(inner);
			fits = text => pattern.test(text);
		} catch (error) {
			const cause = String(error).split(": ").pop();
			return { matcher: null, problem: `Not a regular expression: ${cause}` };
		}
	}
	return { matcher: query ? ({ name, dso }) => fits(name) || fits(dso) : null, problem: "" };
}
