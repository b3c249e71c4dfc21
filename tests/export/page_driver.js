// Added to the end of an exported page. It uses the page as a person would, and then replaces it
// with a line for each thing that it saw.

(() => {
	/** @type {string[]} */
	const seen = [];
	/** @type {(label: string, selector: string) => void} */
	const note = (label, selector) => {
		const texts = Array.from(document.querySelectorAll(selector), element => element.textContent);
		seen.push(`${label}: ${texts.join("|")}`);
	};
	/** @type {(section: string, ...keys: string[]) => void} */
	const press = (section, ...keys) => keys.forEach(key =>
		find(`${section} .chart`).dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true })));
	/** @param {string} query */
	const type = query => {
		/** @type {HTMLInputElement} */ (find("#search")).value = query;
		find("#search").dispatchEvent(new Event("input"));
	};
	/** @param {string} section */
	const picture = section => /** @type {HTMLCanvasElement} */ (find(`${section} canvas`)).toDataURL();
	/** @type {(label: string, section: string, action: () => void) => void} */
	const watch = (label, section, action) => {
		const before = picture(section);
		action();
		seen.push(`${label}: ${picture(section) === before ? "same" : "redrawn"}`);
	};
	const names = "#functions tbody td:first-child";

	note("totals", "#totals dd");
	note("health", "#health pre");
	note("threads", "#timeline:not([hidden]) option");

	press("#flame", "ArrowDown", "ArrowDown", "ArrowDown");
	note("flame", "#flame .detail");
	watch("zoom", "#flame", () => press("#flame", "Enter"));
	press("#flame", "Escape");
	const { left, top } = find("#flame canvas").getBoundingClientRect();
	find("#flame canvas").dispatchEvent(new MouseEvent("click", { clientX: left + 3, clientY: top + 28 }));
	note("clicked", "#flame .detail");

	if (!find("#timeline").hidden) {
		press("#timeline", "ArrowDown");
		note("timeline", "#timeline .detail");
		watch("timeline zoom", "#timeline", () => press("#timeline", "+"));
	}

	note("weight", "#weight option:checked");
	note("first", names);
	watch("search", "#flame", () => type("/^(serve|descend|rebuild|middle)$/"));
	note("matches", "#matches");
	note("found", names);
	document.querySelectorAll("th button")[0].dispatchEvent(new MouseEvent("click"));
	note("by name", names);
	seen.push(`histograms: ${document.querySelectorAll(".histogram").length}`);

	type("SCRIPT");
	note("odd", names);
	seen.push(`images: ${document.images.length}`);
	watch("theme", "#flame", () => find("#theme").click());

	document.documentElement.textContent = `\n${seen.join("\n")}\n`;
})();
