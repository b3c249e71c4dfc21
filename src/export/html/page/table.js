// A table that can be sorted, and that makes only as many rows as have been scrolled to.

/**
 * @template R
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: R) => string} [text]
 * @property {(row: R) => number} [number]
 * @property {(value: number) => string} [show]
 * @property {number} [whole] Of which a bar shows the number's share.
 * @property {(cell: HTMLElement, row: R) => void} [fill] In place of the text.
 */

const ROWS_AT_ONCE = 80;

/** @template R */
class Table {
	/** @param {HTMLElement} scroller An empty element that scrolls. */
	constructor(scroller) {
		const table = append(scroller, "table");
		this.scroller = scroller;
		this.head = append(append(table, "thead"), "tr");
		this.body = append(table, "tbody");
		/** @type {Column<R>[]} */
		this.columns = [];
		/** @type {R[]} */
		this.rows = [];
		this.sortedBy = "";
		this.rising = false;
		scroller.addEventListener("scroll", () => {
			if (scroller.scrollTop + 2 * scroller.clientHeight > scroller.scrollHeight)
				this.addRows();
		});
	}

	/**
	 * @param {Column<R>[]} columns
	 * @param {R[]} rows
	 * @param {string} usualOrder The title to sort by, unless the user has chosen one; or "".
	 */
	show(columns, rows, usualOrder = "") {
		this.columns = columns;
		this.rows = rows.slice();
		emptied(this.head);
		for (const { title, text, number } of columns) {
			const heading = append(this.head, number ? "th" : "th.text");
			// Text rises and numbers fall, until the same column is chosen again.
			appendButton(heading, title, () => {
				this.rising = heading.hasAttribute("aria-sort") ? !this.rising : Boolean(text);
				this.sortBy(this.sortedBy = title);
			}).toggleAttribute("disabled", !text && !number);
		}
		if (!columns.some(({ title }) => title === this.sortedBy))
			[this.sortedBy, this.rising] = ["", false];
		this.sortBy(this.sortedBy || usualOrder);
	}

	/** @param {string} title */
	sortBy(title) {
		const sign = this.rising ? 1 : -1, collator = new Intl.Collator("en");

		this.columns.forEach(({ title: own, text, number }, i) => {
			this.head.children[i].removeAttribute("aria-sort");
			if (own !== title)
				return;
			this.head.children[i].setAttribute("aria-sort", this.rising ? "ascending" : "descending");
			if (number)
				this.rows.sort((a, b) => sign * (number(a) - number(b)));
			else if (text)
				this.rows.sort((a, b) => sign * collator.compare(text(a), text(b)));
		});
		emptied(this.body);
		this.scroller.scrollTop = 0;
		this.addRows();
	}

	addRows() {
		const first = this.body.children.length;

		for (const row of this.rows.slice(first, first + ROWS_AT_ONCE)) {
			const line = append(this.body, "tr");
			for (const { text, number, show = grouped, whole, fill } of this.columns) {
				const cell = append(line, number ? "td" : "td.text");
				if (fill)
					fill(cell, row);
				else if (text)
					cell.title = cell.textContent = text(row);
				else if (number)
					cell.textContent = show(number(row));
				if (number && whole) {
					cell.className = "share";
					cell.title = percent(number(row), whole);
					cell.style.setProperty("--share", cell.title);
				}
			}
		}
	}
}

/**
 * A column of functions, each a button.
 * @template {Named} R
 * @param {string} title
 * @param {R[]} rows
 * @param {(row: R) => void} onPick
 * @returns {Column<R>}
 */
function nameColumn(title, rows, onPick) {
	const differences = differencesOf(rows);
	return {
		title,
		text: ({ name }) => name,
		fill: (cell, row) => {
			cell.classList.add("wide");
			fillName(appendButton(cell, "", () => onPick(row)), row, differences.get(row.name));
		},
	};
}
