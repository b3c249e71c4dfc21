// What is around the views: the header, the tabs, the divider, and the keys that work anywhere.

class Frame {
	/**
	 * @param {App} app
	 * @param {Inspector} inspector
	 */
	constructor(app, inspector) {
		const search = findField("#search"), keys = /** @type {HTMLDialogElement} */ (find("#keys"));
		this.app = app;
		this.tabs = Array.from(find("#tabs").querySelectorAll("button"));

		search.addEventListener("input", () => app.change({ search: search.value }, "search"));
		search.addEventListener("keydown", event => actOnKey(event, {
			Enter: () => find("#tabs [aria-selected=true]").focus(),
		}));
		for (const key of /** @type {const} */ (["weight", "event"]))
			find(`#${key}`).addEventListener("change", () => app.change({ [key]: findField(`#${key}`).value }));
		for (const tab of this.tabs)
			tab.addEventListener("click", () => this.openTab(tab));
		find("#tabs").addEventListener("keydown", event => actOnKey(event, {
			ArrowLeft: () => this.stepToTab(-1),
			ArrowRight: () => this.stepToTab(1),
		}));
		find("#scope").addEventListener("click", () => app.change({ range: "", thread: "" }));
		find("#help").addEventListener("click", () => keys.showModal());
		keys.addEventListener("click", () => keys.close());
		document.addEventListener("keydown", event => {
			if (!(event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement))
				actOnKey(event, {
					"/": () => [search.focus(), search.select()],
					"?": () => keys.open ? keys.close() : keys.showModal(),
					n: () => app.stepToCall(false),
					p: () => app.stepToCall(true),
					"]": () => inspector.stepToSlowCall(1),
					"[": () => inspector.stepToSlowCall(-1),
					c: () => app.change({ tab: "compare" }),
				});
		});
		this.listenToDivider();
	}

	listenToDivider() {
		const divider = find("#divider"), timeline = find("#timeline");
		/** @param {number} height */
		const resize = height => {
			timeline.style.flexBasis = `${clamp(height, 120, innerHeight - 180)}px`;
		};
		divider.addEventListener("pointerdown", event => divider.setPointerCapture(event.pointerId));
		divider.addEventListener("pointermove", event => {
			if (event.buttons === 1)
				resize(event.clientY - timeline.getBoundingClientRect().top - divider.offsetHeight / 2);
		});
		divider.addEventListener("keydown", event => actOnKey(event, {
			ArrowUp: () => resize(timeline.offsetHeight - 3 * ROW_HEIGHT),
			ArrowDown: () => resize(timeline.offsetHeight + 3 * ROW_HEIGHT),
		}));
	}

	/** @param {HTMLButtonElement} tab */
	openTab(tab) {
		this.app.change({ tab: tab === this.tabs[0] ? "" : tab.value });
		tab.focus();
	}

	/** @param {number} step */
	stepToTab(step) {
		const shown = this.tabs.filter(tab => !tab.hidden);
		const at = shown.findIndex(tab => tab.getAttribute("aria-selected") === "true");
		this.openTab(shown[(at + step + shown.length) % shown.length]);
	}

	/** @returns {string[]} */
	healthFact() {
		const { health, traced, filter } = this.app.summary, { whole, extent } = this.app;
		const losses = [
			health.damage ? "damaged" : "", health.gaps ? counted(health.gaps, "gap") : "",
			health.lost_samples ? counted(health.lost_samples, "lost sample") : "",
			health.record_losses ? "lost records" : "", health.partly_untraced ? "partly untraced" : "",
		].filter(Boolean).join(", ");
		if (filter && !whole.paths.length && !extent)
			return ["Filter", "Nothing matches", "bad"];
		return ["Health", losses || (traced ? "No gaps" : "Nothing lost"), losses ? "bad" : "good"];
	}

	reload() {
		const { summary, whole, clock } = this.app, { event, total } = whole;
		const facts = [[event === null ? "Instructions" : `Samples of ${event}`, grouped(total[0])]];
		// The flame graph has it as a function, but `report` leaves it out of the time.
		const recorder = whole.functions.find(func => isSameFunction(func, { name: "[recorder]", dso: "[hindtrace]" }));
		const recorderTime = recorder ? recorder.total[1] : 0;

		if (event === null)
			facts.push(["Calls", grouped(whole.calls)]);
		if (event === null && !clock.counts)
			facts.push([summary.clock === "virtual" ? "Virtual time, all threads" : "Time, all threads",
				duration(total[1] - recorderTime)]);
		if (recorderTime)
			facts.push(["Recorder", duration(recorderTime)]);
		facts.push(["Functions", grouped(whole.function_count)], this.healthFact());
		appendFacts(emptied(find("#totals")), facts);
		showName(summary.name);
		find("#filter").textContent = summary.filter;
		find("#calls h3").textContent = `Slowest calls ${summary.filter ? "within the filter" : "of the whole run"}`;
		fillChoice(find("#event"), (summary.events || []).map((name, i) => [i ? name : "", name]));
	}

	showScope() {
		const { scope, profileScope, clock, profile, measures, measure } = this.app, { range, lane } = scope;
		const isDue = JSON.stringify(scope) !== JSON.stringify(profileScope);
		const parts =
			[range ? `${clock.show(range.length)} at ${clock.show(range.start, 4)}` : "", lane && `thread ${lane}`];

		find("#scope").hidden = !range && !lane;
		find("#scope").textContent = `${parts.filter(Boolean).join(", ")}: ${
			isDue ? "counting\u2026" : `${measures[measure].show(profile.total[measure])}${
				measures[measure].show === grouped ? ` ${measures[measure].name}` : ""}`} \u00d7`;
		find("#panels").classList.toggle("stale", isDue);
	}

	update() {
		const { state, summary, named, measures, measure, search, clock, source: { server } } = this.app;
		const tables = summary.tables || [], isCode = Boolean(named) && state.dso !== "[hindtrace]";
		/** @type {Record<string, unknown>} */
		const has = {
			flame: true, functions: true, health: true,
			branches: tables.includes("branches"), memory: tables.includes("memory"),
			source: server && isCode, call: server && state.call, compare: isCode && summary.traced && !clock.counts,
		};
		const open = has[state.tab] ? state.tab : "flame";

		for (const tab of this.tabs) {
			tab.hidden = !has[tab.value];
			tab.tabIndex = tab.value === open ? 0 : -1;
			tab.setAttribute("aria-selected", String(tab.value === open));
			find(`#${tab.value}`).hidden = tab.value !== open;
		}
		if (findField("#search").value !== state.search)
			findField("#search").value = state.search;
		find("#search").setAttribute("aria-invalid", String(Boolean(search.problem)));
		if (!find("#weight").textContent || findField("#weight").value !== measures[measure].name)
			fillChoice(find("#weight"), measures.map(({ name }) => [name, `By ${name}`]));
		findField("#weight").value = measures[measure].name;
		findField("#event").value = state.event;
		this.showScope();
	}
}

/** @param {string} name */
function showName(name) {
	document.title = `${name} \u00b7 hindtrace`;
	find("#name").textContent = find("#name").title = name;
}
