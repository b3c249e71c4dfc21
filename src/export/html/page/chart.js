// Rows of boxes on a canvas that can be zoomed. Its owner says what the boxes are and look like.

/** @typedef {{start: number, length: number}} Span */

/** @typedef {Span & {key: string | number}} Box Its key tells it from all others. */

/**
 * @template B
 * @typedef {object} Row
 * @property {B[]} boxes In order, and apart.
 * @property {B[]} [backdrop] The same, to be drawn behind them.
 * @property {string} [title]
 */

/**
 * @template B
 * @typedef {{row: number, box: B}} Place
 */

/** @typedef {{facts: string[], name: string, dso?: string}} Description */

/**
 * @template B
 * @typedef {object} ChartOwner
 * @property {(row: number) => Row<B>} rowAt
 * @property {(box: B) => string} colour
 * @property {(box: B) => string} label
 * @property {(box: B) => Description} describe
 * @property {(box: B) => boolean} [isSought] It is then drawn however narrow it is.
 * @property {(box: B) => number} [opacity]
 * @property {(box: B) => number} [leastPixels]
 * @property {boolean} [zoomsOnClick] Else a double click does.
 * @property {number} [leastLength] Of the view.
 * @property {(position: number, digits: number) => string} [tickLabel] It then has an axis.
 * @property {(box: B | null) => void} [onZoom] By the user. A box is given if the view is now that box.
 * @property {(box: B | null) => void} [onSelect]
 * @property {(row: number) => void} [onTitle]
 * @property {(range: Span) => void} [onRange] It can then be dragged out.
 * @property {(pen: CanvasRenderingContext2D) => void} [overlay]
 * @property {() => void} [onScroll] Also when its size changes.
 */

const ROW_HEIGHT = 18;

/**
 * The index of the first box that ends at `position` or later.
 * @param {Span[]} boxes
 * @param {number} position
 */
function firstFrom(boxes, position) {
	let low = 0;
	for (let high = boxes.length; low < high;) {
		const middle = (low + high) >> 1;
		if (boxes[middle].start + boxes[middle].length >= position)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/** @template {Box} B */
class Chart {
	/**
	 * @param {HTMLElement} frame An empty element of the class "chart".
	 * @param {HTMLElement} detail Where the box under the pointer, or the selected one, is described.
	 * @param {ChartOwner<B>} owner
	 */
	constructor(frame, detail, owner) {
		this.frame = frame;
		this.detail = detail;
		this.owner = owner;
		this.sheet = append(frame, "div");
		this.canvas = /** @type {HTMLCanvasElement} */ (append(this.sheet, "canvas"));
		this.axisHeight = owner.tickLabel ? ROW_HEIGHT + 4 : 0;
		this.rowCount = 0;
		this.extent = this.length = 1;
		this.start = 0;
		/** @type {Place<B> | null} */
		this.selected = null;
		/** @type {Span | null} */
		this.range = null;
		/**
		 * What was last painted, by row. Pointing looks here, so it names what is seen.
		 * @type {Map<number, {left: number, right: number, box: B}[]>}
		 */
		this.painted = new Map();
		this.paintIsDue = false;

		const moved = () => {
			this.draw();
			if (owner.onScroll)
				owner.onScroll();
		};
		frame.addEventListener("scroll", moved);
		new ResizeObserver(moved).observe(frame);
		themeListeners.add(() => this.draw());
		listenToPointer(this);
		listenToKeys(this);
	}

	/**
	 * @param {number} rowCount
	 * @param {number} extent
	 */
	resize(rowCount, extent) {
		this.rowCount = rowCount;
		this.extent = Math.max(extent, 1);
		this.sheet.style.height = `${rowCount * ROW_HEIGHT + this.axisHeight}px`;
		this.setView(this);
	}

	/** @param {Span} view */
	setView({ start, length }) {
		this.length = clamp(length, this.owner.leastLength || 1, this.extent);
		this.start = clamp(start - Math.max(this.length - length, 0) / 2, 0, this.extent - this.length);
		this.draw();
	}

	/**
	 * As the user does.
	 * @param {Span} view
	 * @param {B | null} box
	 */
	zoom(view, box = null) {
		this.setView(view);
		if (this.owner.onZoom)
			this.owner.onZoom(box);
	}

	/**
	 * @param {number} factor
	 * @param {number} fixed The position that stays where it is.
	 */
	scale(factor, fixed) {
		const length = clamp(this.length * factor, this.owner.leastLength || 1, this.extent);
		this.zoom({ start: fixed - (fixed - this.start) * length / this.length, length });
	}

	/**
	 * As the user does.
	 * @param {Place<B> | null} place
	 */
	select(place) {
		this.setSelected(place);
		if (this.owner.onSelect)
			this.owner.onSelect(place && place.box);
	}

	/** @param {Place<B> | null} place */
	setSelected(place) {
		this.selected = place;
		this.explain(place && place.box);
		this.draw();
	}

	/**
	 * The numbers come first, so that no name can push them out of sight.
	 * @param {B | null} box
	 * @param {HTMLElement} element
	 */
	explain(box, element = this.detail) {
		emptied(element);
		if (!box)
			return;
		const { facts, name, dso } = this.owner.describe(box);
		append(element, "span.facts", facts.filter(Boolean).join(" \u00b7 "));
		append(element, "span.file", dso);
		const short = dso ? shortName({ name, dso }) : name;
		if (short !== name)
			append(element, "span.short-name", short);
		append(element, "span.full-name", name);
	}

	/** @param {number} position */
	xOf(position) {
		return (position - this.start) * this.frame.clientWidth / this.length;
	}

	/** @param {number} x */
	positionAt(x) {
		return this.start + this.length * x / this.frame.clientWidth;
	}

	/** @param {number} row */
	yOf(row) {
		return row * ROW_HEIGHT - Math.round(this.frame.scrollTop) + this.axisHeight;
	}

	/** @param {number} y */
	rowAt(y) {
		return Math.floor((y - this.yOf(0)) / ROW_HEIGHT);
	}

	/**
	 * @param {number} x
	 * @param {number} y
	 * @returns {Place<B> | null}
	 */
	placeAt(x, y) {
		const row = this.rowAt(y), painted = y >= this.axisHeight && this.painted.get(row) || [];
		const hit = painted.filter(({ left, right }) => left <= x && x < right).pop();
		return hit ? { row, box: hit.box } : null;
	}

	/**
	 * @param {number} row
	 * @param {number} margin How many rows on each side should show too.
	 */
	scrollToRow(row, margin = 0) {
		const lowest = (row + 1 + margin) * ROW_HEIGHT + this.axisHeight - this.frame.clientHeight;
		this.frame.scrollTop = clamp(this.frame.scrollTop, lowest, (row - Math.min(margin, 1)) * ROW_HEIGHT);
	}

	/** Paints once, however often it is asked to before then. */
	draw() {
		if (this.paintIsDue)
			return;
		this.paintIsDue = true;
		queueMicrotask(() => {
			this.paintIsDue = false;
			paintChart(this);
		});
	}
}
