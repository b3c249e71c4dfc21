// The tab with the flame graph, its legend, and what a search matches.

class FlameView {
	/** @param {App} app */
	constructor(app) {
		this.app = app;
		/** @type {unknown[]} */
		this.shown = [];
		this.root = pathNode(LIGHTER_PATHS, [0, 0]);
		/** @type {FlameGraph<PathNode>} */
		this.graph = new FlameGraph(find("#flame"), {
			colour: node => soughtColourOf(node, app.search.matcher),
			isSought: node => Boolean(app.search.matcher && app.search.matcher(node)),
			describe: node => this.describe(node),
			onZoom: (zoom, isStep) => app.change({ zoom }, isStep ? "pick" : "zoom"),
			onSelect: node => app.pickFunction(node && node.dso ? node : null),
		});
		find("#direction").addEventListener("change", () =>
			app.change({ up: findField("#direction").value, zoom: "" }));
		themeListeners.add(() => this.showLegend());
	}

	/** @param {PathNode} node */
	describe({ name, dso, calls, total }) {
		const { profile, measures } = this.app;
		const facts = measures.map(({ name: measure, show }, i) =>
			`${measure} ${show(total[i])} (${percent(total[i], profile.total[i])})`);
		return { facts: [...facts, profile.event === null && calls >= 0 ? counted(calls, "call") : ""], name, dso };
	}

	showLegend() {
		const MOST_FILES = 6, { profile, measure } = this.app, legend = emptied(find("#legend"));
		/** @type {Map<string, {named: Named, weight: number}>} */
		const files = new Map();
		for (const func of profile.functions) {
			const label = isUnnamed(func) ? "unnamed code" : func.dso === "[hindtrace]" ? func.name : func.dso;
			const file = files.get(label) || { named: func, weight: 0 };
			files.set(label, file);
			file.weight += func.self[measure];
		}
		const heaviest = Array.from(files).filter(([, { weight }]) => weight > profile.total[measure] / 1e4)
			.sort((a, b) => b[1].weight - a[1].weight);
		for (const [label, { named, weight }] of heaviest.slice(0, MOST_FILES)) {
			const item = append(legend, "span", `${label} ${percent(weight, profile.total[measure])}`);
			item.style.setProperty("--swatch", colourOf(named));
		}
	}

	showNote() {
		const { profile, measure, measures, summary } = this.app, notes = [];
		const unnamed = profile.functions.filter(isUnnamed).sort((a, b) => b.total[measure] - a.total[measure])[0];
		const reason = unnamed && profile.unnamed.find(([dso]) => dso === unnamed.dso);

		if (!profile.paths.length)
			notes.push(profile.event === null ? "Nothing ran here." : "There are no samples here.");
		else if (!profile.total[measure])
			notes.push(`There is nothing to show by ${measures[measure].name} here.`);
		if (!profile.total[measure] && summary.health.gaps)
			notes.push("The Health tab says why trace is missing.");
		if (reason && unnamed.total[measure] > profile.total[measure] / 1000)
			notes.push(`Unnamed code in ${reason[0]}: ${reason[1]}.`);
		if (profile.paths_left_out || profile.folded)
			notes.push(`It shows the widest ${counted(profile.paths.length, "call path")}.`);
		find("#flame .note").textContent = notes.join(" ");
	}

	showMatches() {
		const { profile, measure, measures, search: { matcher, problem } } = this.app;
		const shares = matcher ? matchedWeight(profile, matcher, measure) : [];
		const bounds = Array.from(new Set(shares.map(weight => percent(weight, profile.total[measure]))));

		find("#matches").textContent =
			matcher ? `Matches: ${bounds.join(" to ")} of ${measures[measure].name}` : problem;
		find("#matches").className = problem && "bad";
	}

	update() {
		const { profile, measure, state } = this.app, now = [profile, measure, state.up, state.search];
		const changed = now.map((part, i) => part !== this.shown[i]);

		this.shown = now;
		findField("#direction").value = state.up;
		if (changed.slice(0, 3).includes(true)) {
			if (changed[0] || changed[2])
				this.root = (state.up ? bottomUp : topDown)(profile);
			this.graph.zoom = state.zoom;
			this.graph.show(this.root, node => node.total[measure]);
			this.showLegend();
			this.showNote();
		}
		if (changed.includes(true)) {
			this.showMatches();
			this.graph.chart.draw();
		}
		if (state.zoom !== this.graph.zoom)
			this.graph.zoomTo(state.zoom);
	}
}
