// Light and dark, and the colours of boxes.

const HUES = [26, 212, 152, 268, 48, 184, 342, 92];
const PALETTE_NAMES = /** @type {const} */ (["card", "band", "ink", "faint", "line", "accent", "match", "muted",
	"unnamed", "density", "gap", "wait", "mark", "mono", "box-saturation", "box-lightness"]);

/** The style sheet's variables, for drawing. */
const palette = /** @type {Record<typeof PALETTE_NAMES[number], string>} */ ({});

/** @type {Map<string, number>} */
const hueByDso = new Map();

/** @type {Set<() => void>} */
const themeListeners = new Set();

/**
 * The first files that are asked about get the most distinct hues.
 * @param {string} dso
 */
function hueOf(dso) {
	const hue = hueByDso.get(dso) || HUES[hueByDso.size % HUES.length];
	hueByDso.set(dso, hue);
	return hue;
}

/**
 * A hue for each program or library, and a shade for each function.
 * @param {Named} named
 */
function colourOf(named) {
	if (isUnnamed(named))
		return palette.unnamed;
	if (!named.dso || named.dso === "[hindtrace]")
		return named.name === "[off CPU]" ? palette.wait : palette.muted;
	const hash = hashOf(named.name);
	return `hsl(${hueOf(named.dso) + hash % 19 - 9}, ${palette["box-saturation"]}, ${
		Number(palette["box-lightness"]) + (hash >>> 8) % 9 - 4}%)`;
}

/**
 * The same while a search picks some out.
 * @param {Named} named
 * @param {Matcher | null} matcher
 */
function soughtColourOf(named, matcher) {
	if (!matcher)
		return colourOf(named);
	return matcher(named) ? palette.match : palette.muted;
}

/** Follows the system's setting, until the button #theme is pressed. */
function followTheme() {
	const system = matchMedia("(prefers-color-scheme: dark)"), root = document.documentElement;
	/** @param {boolean} dark */
	const setTheme = dark => {
		root.classList.toggle("dark", dark);
		find("#theme").textContent = dark ? "Light" : "Dark";
		const style = getComputedStyle(root);
		for (const name of PALETTE_NAMES)
			palette[name] = style.getPropertyValue(`--${name}`).trim();
		themeListeners.forEach(listener => listener());
	};
	system.addEventListener("change", () => setTheme(system.matches));
	find("#theme").addEventListener("click", () => setTheme(!root.classList.contains("dark")));
	setTheme(system.matches);
}
