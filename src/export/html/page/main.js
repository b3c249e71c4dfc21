// Puts the page together.

function showTotals() {
	/** @type {(label: string, value: string) => HTMLElement} */
	const tile = (label, value) => {
		const box = append(find("#totals"), "div");
		append(box, "dt", label);
		return append(box, "dd", value);
	};
	tile(traced ? "Instructions" : `Samples of ${recording.event}`, grouped(recording.total[0]));
	if (traced)
		tile("Calls", grouped(recording.calls));
	if (timed)
		tile(recording.clock === "virtual" ? "Virtual time, all threads" : "Time, all threads",
			duration(recording.total[1]));
	tile("Functions", grouped(recording.functionCount));
	if (traced)
		tile("Health", recording.gapCount ? counted(recording.gapCount, "gap") : "No gaps").className =
			recording.gapCount ? "bad" : "good";
}

function showHealth() {
	find("#health pre").textContent = recording.health;
	if (recording.clock === "virtual")
		find("#health .note").textContent =
			"The program was emulated, so time follows its instructions, not a real processor.";
}

/**
 * Finds plain text in any case, a whole name in "quotes", or a /regular expression/.
 * @param {string} query
 * @returns {Matcher | null}
 */
function matcherFor(query) {
	const inner = query.slice(1, -1), lower = query.toLowerCase();
	if (/^".+"$/s.test(query))
		return name => name === inner;
	if (/^\/.+\/$/.test(query)) {
		try {
			const pattern = new RegExp(inner);
			return name => pattern.test(name);
		} catch (unfinished) {
			return () => false;
		}
	}
	return query ? name => name.toLowerCase().includes(lower) : null;
}

/** @param {() => void} redraw */
function followTheme(redraw) {
	const system = matchMedia("(prefers-color-scheme: dark)"), { classList } = document.documentElement;
	/** @param {boolean} dark */
	const setTheme = dark => {
		classList.toggle("dark", dark);
		find("#theme").textContent = dark ? "Light" : "Dark";
		redraw();
	};
	system.addEventListener("change", () => setTheme(system.matches));
	find("#theme").addEventListener("click", () => setTheme(!classList.contains("dark")));
	setTheme(system.matches);
}

function start() {
	document.title = `${recording.name} \u00b7 hindtrace`;
	find("#name").textContent = recording.name;
	find("#timeline").hidden = find("#timeline-link").hidden = !recording.timeline;
	showTotals();
	showHealth();

	const input = /** @type {HTMLInputElement} */ (find("#search"));
	const flame = new FlameGraph(), timeline = recording.timeline && showTimeline(recording.timeline);
	const table = new FunctionTable(name => {
		input.value = `"${name}"`;
		search();
		find("#flame .chart").focus();
	});

	function search() {
		const matcher = matcherFor(input.value);
		flame.search(matcher);
		table.search(matcher);
		if (timeline) {
			timeline.matcher = matcher;
			timeline.draw();
		}
	}

	input.addEventListener("input", search);
	document.addEventListener("keydown", event => {
		if (event.key === "/" && event.target !== input) {
			event.preventDefault();
			input.focus();
			input.select();
		}
	});
	followTheme(() => [flame.chart, timeline].forEach(chart => chart && chart.draw()));
}

start();
