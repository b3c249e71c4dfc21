// The table of functions.

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(func: Func) => string} [text]
 * @property {(func: Func) => number} [number]
 * @property {(value: number) => string} [show]
 * @property {number} [whole] Of which a bar shows the number's share.
 */

const FIRST_ROWS = 40;

function listColumns() {
	/** @type {Column[]} */
	const columns = [{ title: "function", text: func => func.name }, { title: "dso", text: func => func.dso }];
	if (traced)
		columns.push({ title: "calls", number: func => func.calls });
	measures.forEach(({ name, show }, i) => columns.push(
		{ title: `self ${name}`, number: func => func.self[i], show, whole: recording.total[i] },
		{ title: `total ${name}`, number: func => func.total[i], show, whole: recording.total[i] }));
	if (timed)
		["p50", "p99", "max"].forEach((title, i) =>
			columns.push({ title, number: func => func.latency[i], show: duration }));
	return columns;
}

/**
 * Heights are logarithmic, so that one slow call shows beside a million quick ones.
 * @param {HTMLElement} cell
 * @param {number[][]} bins
 */
function drawHistogram(cell, bins) {
	const fullest = Math.max(...bins.map(bin => bin[2]));
	const labels = bins.map(([first, last, calls]) =>
		`${duration(first)} to ${duration(last)}: ${counted(calls, "call")}`);
	const histogram = append(cell, "span");

	histogram.className = "histogram";
	histogram.setAttribute("role", "img");
	histogram.setAttribute("aria-label", labels.filter((_, i) => bins[i][2]).join("; "));
	bins.forEach(([, , calls], i) => {
		const bar = append(histogram, "span");
		bar.title = labels[i];
		bar.style.setProperty("--share", calls ? percent(1 + Math.log(calls), 1 + Math.log(fullest)) : "0");
	});
}

class FunctionTable {
	/** @param {(name: string) => void} onPick */
	constructor(onPick) {
		this.onPick = onPick;
		this.columns = listColumns();
		this.functions = recording.functions.slice();
		this.limit = FIRST_ROWS;
		/** @type {Matcher | null} */
		this.matcher = null;

		const head = find("#functions thead tr");
		this.headings = this.columns.map((column, i) => {
			const heading = append(head, "th");
			heading.className = column.text ? "text" : "";
			append(heading, "button", column.title).addEventListener("click", () => this.sortBy(i));
			return heading;
		});
		if (timed)
			append(head, "th", "latency").className = "text";
		find("#more").addEventListener("click", () => {
			this.limit *= 4;
			this.fill();
		});
		this.sortBy(this.columns.findIndex(column => column.title === `self ${measures[usualMeasure].name}`));
	}

	/**
	 * Text rises and numbers fall, until the same column is chosen again.
	 * @param {number} index
	 */
	sortBy(index) {
		const { text, number } = this.columns[index], before = this.headings[index].getAttribute("aria-sort");
		const rising = before ? before === "descending" : Boolean(text);
		/** @type {(a: Func, b: Func) => number} */
		const compare = text ? (a, b) => text(a).localeCompare(text(b), "en")
			: (a, b) => number ? number(a) - number(b) : 0;

		this.functions.sort(rising ? compare : (a, b) => compare(b, a));
		this.headings.forEach(heading => heading.removeAttribute("aria-sort"));
		this.headings[index].setAttribute("aria-sort", rising ? "ascending" : "descending");
		this.fill();
	}

	/** @param {Matcher | null} matcher */
	search(matcher) {
		this.matcher = matcher;
		this.limit = FIRST_ROWS;
		this.fill();
	}

	/**
	 * @param {HTMLElement} row
	 * @param {Func} func
	 */
	fillRow(row, func) {
		this.columns.forEach(({ text, number, show = grouped, whole }, i) => {
			const cell = append(row, "td");
			if (text) {
				cell.className = "text";
				cell.title = text(func);
				if (i)
					cell.textContent = text(func);
				else
					append(cell, "button", func.name).addEventListener("click", () => this.onPick(func.name));
			} else if (number) {
				cell.textContent = show(number(func));
				if (whole) {
					cell.className = "share";
					cell.title = percent(number(func), whole);
					cell.style.setProperty("--share", cell.title);
				}
			}
		});
		if (timed) {
			const cell = append(row, "td");
			cell.className = "text";
			drawHistogram(cell, func.bins);
		}
	}

	fill() {
		const body = find("#functions tbody"), { matcher } = this;
		const found = this.functions.filter(func => !matcher || matcher(func.name));
		const missing = recording.functionCount - this.functions.length;

		body.textContent = "";
		found.slice(0, this.limit).forEach(func => this.fillRow(append(body, "tr"), func));
		find("#more").hidden = found.length <= this.limit;
		find("#functions .note").textContent =
			`${grouped(Math.min(found.length, this.limit))} of ${counted(found.length, "function")}.${
				missing ? ` The page leaves out the smallest ${grouped(missing)}.` : ""}`;
	}
}
