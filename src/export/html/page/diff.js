// The page of `diff`: a flame graph that is red where B has more than A and blue where it has less,
// and a table of functions.

/**
 * A row starts with an index in `names`. Then come A's and B's value of each of its figures.
 * @typedef {object} DiffData
 * @property {string | null} event Null for traces.
 * @property {boolean} has_amounts Times, or periods.
 * @property {{name: string, total: number[], emulated: boolean, health: string}[]} sides
 * @property {number[][]} paths Calls, total count and total amount; and last the parent, which is earlier, or -1.
 * @property {boolean} leaves_out_paths
 * @property {number[][]} functions Calls, self count, self amount, p50 and p99. -1 is not known.
 * @property {number} function_count
 * @property {string[][]} names Each is [function, dso].
 *
 * @typedef {Named & {figures: number[][]}} DiffRow Each figure is [A, B].
 * @typedef {DiffRow & {changed: number, children: DiffNode[]}} DiffNode What changed under it, up or down.
 * @typedef {{figure: number, name: string, show: (value: number) => string}} DiffMeasure
 */

const DIFF_FIGURES = { calls: 0, count: 1, amount: 2, p50: 3, p99: 4 };
const [MORE_HUE, LESS_HUE] = [4, 214];

/**
 * @param {number} value
 * @param {(value: number) => string} show
 */
function signed(value, show) {
	return `${value > 0 ? "+" : value < 0 ? "\u2212" : ""}${show(Math.abs(value))}`;
}

/** @param {number[]} pair */
function growthOf([a, b]) {
	const share = 100 * (b - a) / a;
	return a === b ? "0%" : a ? `${signed(share, size => size < 0.1 ? size.toPrecision(2) : size.toFixed(2))}%` : "new";
}

/**
 * @param {number[]} pair
 * @param {(value: number) => string} show
 */
function fromAToB(pair, show) {
	return `${show(pair[0])} \u2192 ${show(pair[1])} (${growthOf(pair)})`;
}

/** @param {number} strength From -1 to 1. */
function changeColour(strength) {
	if (!strength)
		return palette.muted;
	// The least change still has a tint.
	const depth = 0.15 + 0.85 * Math.sqrt(Math.abs(strength));
	const lightness = Number(palette["box-lightness"]) > 50 ? 92 - 24 * depth : 22 + 20 * depth;
	return `hsl(${strength > 0 ? MORE_HUE : LESS_HUE}, ${35 + 50 * depth}%, ${lightness}%)`;
}

class DiffPage {
	/** @param {DiffData} data */
	constructor(data) {
		const traced = data.event === null;
		this.data = data;
		/** @type {DiffMeasure[]} */
		this.measures = [
			{ figure: DIFF_FIGURES.count, name: traced ? "instructions" : "samples", show: grouped },
			{ figure: DIFF_FIGURES.amount, name: traced ? "time" : "period", show: traced ? duration : grouped },
		].slice(0, data.has_amounts ? 2 : 1);
		this.measure = this.measures[Number(!traced)];
		this.largest = 0;
		/** @type {Matcher | null} */
		this.matcher = null;
		this.nodes = this.buildTree();
		this.functions = data.functions.map(row => this.rowOf(row));
		/** @type {Table<DiffRow>} */
		this.table = new Table(find("#functions .scroller"));
		/** @type {FlameGraph<DiffNode>} */
		this.graph = new FlameGraph(find("#flame"), {
			colour: node => this.isSought(node) ? palette.match : changeColour(this.changeOf(node) / this.largest),
			isSought: node => this.isSought(node),
			describe: node => this.describe(node),
		});
	}

	/**
	 * @param {number[]} row
	 * @returns {DiffRow}
	 */
	rowOf([index, ...values]) {
		const [name, dso] = this.data.names[index];
		const figures = Array.from({ length: values.length >> 1 }, (_, i) => values.slice(2 * i, 2 * i + 2));
		return { name, dso, figures };
	}

	/** @returns {DiffNode[]} The root, and then each parent before its children. */
	buildTree() {
		const [a, b] = this.data.sides, figures = a.total.map((total, i) => [total, b.total[i]]);
		/** @type {DiffNode[]} */
		const nodes = [{ name: "all", dso: "", figures, changed: 0, children: [] }];

		for (const row of this.data.paths) {
			const node = { ...this.rowOf(row), changed: 0, children: [] };
			nodes[row[row.length - 1] + 1].children.push(node);
			nodes.push(node);
		}
		return nodes;
	}

	/** @param {DiffRow} row */
	changeOf({ figures }) {
		const [a, b] = figures[this.measure.figure];
		return b - a;
	}

	/** @param {Named} named */
	isSought(named) {
		return Boolean(this.matcher && this.matcher(named));
	}

	/** @param {DiffNode} node */
	describe({ name, dso, figures }) {
		const calls = { figure: DIFF_FIGURES.calls, name: "calls", show: grouped };
		const facts = this.measures.concat(this.data.event === null ? [calls] : [])
			.map(({ figure, name: what, show }) => `${what} ${fromAToB(figures[figure], show)}`);
		return { facts, name, dso };
	}

	weigh() {
		this.largest = 1;
		for (const node of this.nodes.slice().reverse()) {
			const own = node.children.reduce((rest, child) => rest - this.changeOf(child), this.changeOf(node));
			node.changed = node.children.reduce((sum, child) => sum + child.changed, Math.abs(own));
			this.largest = Math.max(this.largest, Math.abs(this.changeOf(node)));
		}
	}

	showGraph() {
		const widths = findField("#widths").value, [root] = this.nodes;
		const notes = [root.changed ? "" : `No path has changed in ${this.measure.name}.`];

		this.graph.show(root, ({ changed, figures }) =>
			widths === "change" ? changed : figures[this.measure.figure][Number(widths)]);
		if (this.data.leaves_out_paths)
			notes.push(`It shows the ${counted(this.data.paths.length, "call path")} that are widest or changed most.`);
		if (this.data.sides.some(({ emulated }) => emulated))
			notes.push("An emulated program's time follows its instructions.");
		find("#flame .note").textContent = notes.join(" ").trim();
	}

	showTable() {
		const { data, measure: { figure, name, show } } = this;
		const rows = this.functions.filter(row => !this.matcher || this.matcher(row))
			.sort((a, b) => Math.abs(this.changeOf(b)) - Math.abs(this.changeOf(a)));
		/** @type {(title: string, which: number, format: (value: number) => string) => Column<DiffRow>[]} */
		const both = (title, which, format) => ["A", "B"].map((side, i) => ({
			title: `${title} ${side}`, number: row => row.figures[which][i],
			show: value => value < 0 ? "" : format(value),
		}));
		const traced = data.event === null;

		this.table.show([
			nameColumn("function", rows, row => this.search(findField("#search").value = `"${row.name}"`)),
			{ title: "file", text: ({ dso }) => dso },
			{ title: "change", number: row => this.changeOf(row), fill: (cell, row) => {
				cell.textContent = `${signed(this.changeOf(row), show)} (${growthOf(row.figures[figure])})`;
				cell.className = this.changeOf(row) > 0 ? "bad" : "";
			} },
			...both(`self ${name}`, figure, show),
			...traced ? both("calls", DIFF_FIGURES.calls, grouped) : [],
			...traced && data.has_amounts ? both("p50", DIFF_FIGURES.p50, duration) : [],
			...traced && data.has_amounts ? both("p99", DIFF_FIGURES.p99, duration) : [],
		], rows);
		find("#functions .note").textContent = data.functions.length < data.function_count
			? `It has the ${counted(data.functions.length, "function")} that changed most.` : "";
	}

	/** @param {string} typed */
	search(typed) {
		const { matcher, problem } = parseSearch(typed);
		this.matcher = matcher;
		find("#matches").textContent = problem;
		this.graph.chart.draw();
		this.showTable();
	}

	showHeading() {
		const { sides, event } = this.data, [root] = this.nodes;

		find("#name").textContent = `A ${sides[0].name} \u2192 B ${sides[1].name}`;
		document.title = `${sides[0].name} \u2192 ${sides[1].name} \u00b7 hindtrace`;
		find("#health").textContent = sides.map(({ health }) => health).join("");
		appendFacts(find("#totals"), this.measures.map(({ figure, name, show }) => [
			event === null ? name : `${name} of ${event}`,
			fromAToB(root.figures[figure], show),
		]));
	}

	showLegend() {
		const legend = emptied(find("#legend"));
		["less in B", "the same", "more in B"].forEach((label, i) =>
			append(legend, "span", label).style.setProperty("--swatch", changeColour(i - 1)));
	}

	start() {
		const SLIGHT_CHANGE = 0.05, choice = findField("#measure"), input = findField("#search");
		const showAll = () => {
			this.weigh();
			this.showGraph();
			this.showTable();
		};

		themeListeners.add(() => this.showLegend());
		followTheme();
		this.showHeading();
		fillChoice(choice, this.measures.map(({ name }, i) => [String(i), `By ${name}`]));
		choice.value = String(this.measures.indexOf(this.measure));
		choice.addEventListener("change", () => {
			this.measure = this.measures[Number(choice.value)];
			showAll();
		});
		find("#widths").addEventListener("change", () => this.showGraph());
		input.addEventListener("input", () => this.search(input.value));
		document.addEventListener("keydown", event =>
			event.target === input || actOnKey(event, { "/": () => input.focus() }));

		// Among all that stayed the same, a slight change would be too narrow to see.
		this.weigh();
		const [{ changed, figures }] = this.nodes;
		if (changed && changed < SLIGHT_CHANGE * figures[this.measure.figure][1])
			findField("#widths").value = "change";
		showAll();
	}
}

const diffPage = new DiffPage(JSON.parse(find("#data").textContent || ""));
diffPage.start();
