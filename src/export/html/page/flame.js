// The flame graph: callers on top, and each one's callees by falling weight.

class FlameGraph {
	constructor() {
		this.measure = usualMeasure;
		this.chart = new Chart(find("#flame"), box => this.describe(box), null);

		const choice = /** @type {HTMLSelectElement} */ (find("#weight"));
		measures.forEach(({ name }) => append(choice, "option", `By ${name}`));
		choice.selectedIndex = this.measure;
		choice.hidden = measures.length < 2;
		choice.addEventListener("change", () => {
			this.measure = choice.selectedIndex;
			this.layOut();
			this.search(this.chart.matcher);
		});
		if (recording.paths.length < recording.pathCount)
			find("#flame .note").textContent = `The page has the widest ${
				grouped(recording.paths.length)} of ${counted(recording.pathCount, "call path")}.`;
		this.layOut();
	}

	/** @param {number} path */
	weightOf(path) {
		return recording.paths[path][3 + this.measure];
	}

	layOut() {
		/** @type {number[][]} */
		const children = recording.paths.map(() => []);
		/** @type {number[]} */
		const outermost = [];
		recording.paths.forEach(([parent], path) => {
			if (this.weightOf(path))
				(children[parent] || outermost).push(path);
		});

		const whole = recording.total[this.measure];
		/** @type {Row[]} */
		const rows = [];
		for (let boxes = [{ start: 0, length: whole, name: "all", dso: "", index: -1 }]; boxes.length;) {
			rows.push({ boxes });
			boxes = boxes.flatMap(parent => this.boxesOf(children[parent.index] || outermost, parent.start));
		}
		this.chart.show(rows, whole);
	}

	/**
	 * @param {number[]} paths
	 * @param {number} start
	 * @returns {Box[]}
	 */
	boxesOf(paths, start) {
		let end = start;
		return paths.sort((a, b) => this.weightOf(b) - this.weightOf(a)).map(index => {
			const { name, dso } = functionAt(recording.paths[index][1]), length = this.weightOf(index);
			end += length;
			return { start: end - length, length, name, dso, index };
		});
	}

	/** @param {Box} box */
	describe(box) {
		const [, , calls, ...total] = recording.paths[box.index] || [0, 0, recording.calls, ...recording.total];
		const parts = measures.map(({ name, show }, i) =>
			`${name} ${show(total[i])} (${percent(total[i], recording.total[i])})`);
		return [box.name, box.dso, ...parts, traced && counted(calls, "call")].filter(Boolean).join(" \u00b7 ");
	}

	/** @param {Matcher | null} matcher */
	search(matcher) {
		/** @type {boolean[]} */
		const covered = [];
		let matched = 0;
		recording.paths.forEach(([parent, index], path) => {
			covered[path] = covered[parent] || Boolean(matcher && matcher(functionAt(index).name));
			if (covered[path] && !covered[parent])
				matched += this.weightOf(path);
		});
		find("#matches").textContent = matcher ? `Matches: ${
			percent(matched, recording.total[this.measure])} of ${measures[this.measure].name}` : "";
		this.chart.matcher = matcher;
		this.chart.draw();
	}
}
