// Rows of boxes on a canvas that can be zoomed: the flame graph, and the timeline.

/**
 * @typedef {object} Box
 * @property {number} start
 * @property {number} length
 * @property {string} name
 * @property {string} dso
 * @property {number} index For whoever describes it.
 * @property {boolean} [isGap]
 *
 * @typedef {object} Row
 * @property {Box[]} boxes In order, and apart.
 * @property {string} [title]
 *
 * @typedef {{row: number, box: Box}} Place
 * @typedef {(name: string) => boolean} Matcher
 */

const ROW_HEIGHT = 19;
const LETTER_WIDTH = 6.7;
const DRAG_PIXELS = 4;
const HUES = [28, 210, 150, 265, 50, 182, 345, 90];

/** @type {Map<string, number>} */
const hueByDso = new Map();
for (const { dso } of recording.functions)
	hueByDso.set(dso, hueByDso.get(dso) || HUES[hueByDso.size % HUES.length]);

/**
 * A hue for each program or library, and a shade for each function.
 * @param {Box} box
 */
function tint(box) {
	let hash = 0;
	for (let i = 0; i < box.name.length; i++)
		hash = (hash * 31 + box.name.charCodeAt(i)) % 9973;
	return { hue: Number(hueByDso.get(box.dso)) + hash % 17 - 8, shade: hash % 9 - 4 };
}

/**
 * The index of the first box that ends after `position`.
 * @param {Box[]} boxes
 * @param {number} position
 */
function firstAfter(boxes, position) {
	let low = 0;
	for (let high = boxes.length; low < high;) {
		const middle = (low + high) >> 1;
		if (boxes[middle].start + boxes[middle].length > position)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

class Chart {
	/**
	 * @param {HTMLElement} section
	 * @param {(box: Box) => string} describe
	 * @param {((position: number, digits: number) => string) | null} tickLabel For an axis.
	 */
	constructor(section, describe, tickLabel) {
		this.frame = find(".chart", section);
		this.canvas = /** @type {HTMLCanvasElement} */ (find("canvas", section));
		this.pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
		this.detail = find(".detail", section);
		this.resetButton = find(".reset", section);
		this.describe = describe;
		this.tickLabel = tickLabel;
		this.axisHeight = tickLabel ? ROW_HEIGHT : 0;
		/** @type {Row[]} */
		this.rows = [];
		/** @type {Place | null} */
		this.selected = null;
		/** @type {Matcher | null} */
		this.matcher = null;
		this.onZoom = () => {};
		this.extent = 1;
		this.start = 0;
		this.length = 1;

		this.listenToPointer();
		this.resetButton.addEventListener("click", () => this.reset());
		this.frame.addEventListener("keydown", event => this.onKey(event));
		this.frame.addEventListener("scroll", () => this.draw());
		new ResizeObserver(() => this.draw()).observe(this.frame);
	}

	/**
	 * @param {Row[]} rows
	 * @param {number} extent
	 */
	show(rows, extent) {
		this.rows = rows;
		this.extent = Math.max(extent, 1);
		find("div", this.frame).style.height = `${rows.length * ROW_HEIGHT + this.axisHeight}px`;
		this.frame.scrollTop = 0;
		this.reset();
	}

	reset() {
		this.select(null);
		this.zoom(0, this.extent);
	}

	/**
	 * @param {number} start
	 * @param {number} length
	 */
	zoom(start, length) {
		this.length = Math.min(Math.max(length, 1), this.extent);
		this.start = Math.min(Math.max(start, 0), this.extent - this.length);
		this.resetButton.toggleAttribute("disabled", this.length === this.extent);
		this.onZoom();
		this.draw();
	}

	/**
	 * @param {number} factor
	 * @param {number} fixed The position that stays where it is.
	 */
	scale(factor, fixed) {
		this.zoom(fixed - (fixed - this.start) * factor, this.length * factor);
	}

	/** @param {Place | null} place */
	select(place) {
		this.selected = place;
		this.explain(place);
	}

	/** @param {Place | null} place */
	explain(place) {
		this.detail.textContent = place ? this.describe(place.box) : "";
	}

	/** @param {MouseEvent} event */
	positionOf(event) {
		return this.start + this.length * event.offsetX / this.frame.clientWidth;
	}

	/** @param {MouseEvent} event */
	placeOf(event) {
		const row = Math.floor((event.offsetY + this.frame.scrollTop - this.axisHeight) / ROW_HEIGHT);
		const boxes = this.rows[row] && event.offsetY >= this.axisHeight ? this.rows[row].boxes : [];
		const position = this.positionOf(event), pixel = this.length / this.frame.clientWidth;
		const box = boxes[firstAfter(boxes, position - pixel)];
		return box && box.start <= position + pixel ? { row, box } : null;
	}

	listenToPointer() {
		let pressedAt = 0, pressedStart = 0, dragged = false;

		this.canvas.addEventListener("pointerdown", event => {
			[pressedAt, pressedStart, dragged] = [event.clientX, this.start, false];
		});
		this.canvas.addEventListener("pointermove", event => {
			const moved = event.clientX - pressedAt;
			if (event.buttons && (dragged || Math.abs(moved) > DRAG_PIXELS)) {
				dragged = true;
				this.zoom(pressedStart - moved * this.length / this.frame.clientWidth, this.length);
			} else {
				this.explain(this.placeOf(event) || this.selected);
			}
		});
		this.canvas.addEventListener("pointerleave", () => this.explain(this.selected));
		this.canvas.addEventListener("click", event => {
			const place = dragged ? null : this.placeOf(event);
			if (place) {
				this.select(place);
				this.zoom(place.box.start, place.box.length);
			}
		});
		this.canvas.addEventListener("wheel", event => {
			if (event.ctrlKey || event.metaKey) {
				event.preventDefault();
				this.scale(Math.exp(event.deltaY / 300), this.positionOf(event));
			}
		}, { passive: false });
	}

	/**
	 * The widest box under or over the selected one, in the next row that has any.
	 * @param {number} step
	 */
	placeAcross(step) {
		const { start, length } = this.selected ? this.selected.box : this;
		let row = this.selected ? this.selected.row + step : 0;
		for (; this.rows[row]; row += step) {
			const { boxes } = this.rows[row];
			let box = null;
			for (let i = firstAfter(boxes, start); boxes[i] && boxes[i].start < start + length; i++)
				box = box && box.length >= boxes[i].length ? box : boxes[i];
			if (box)
				return { row, box };
		}
		return null;
	}

	/** @param {number} step */
	placeBeside(step) {
		if (!this.selected)
			return this.placeAcross(1);
		const { row } = this.selected, { boxes } = this.rows[row];
		const box = boxes[boxes.indexOf(this.selected.box) + step];
		return box ? { row, box } : null;
	}

	/**
	 * Selects a box, and brings it into view.
	 * @param {Place | null} place
	 */
	moveTo(place) {
		if (!place)
			return;
		const { box } = place, top = place.row * ROW_HEIGHT;
		const lowest = top + ROW_HEIGHT + this.axisHeight - this.frame.clientHeight;
		const visible = box.start < this.start + this.length && box.start + box.length > this.start;
		this.frame.scrollTop = Math.min(Math.max(this.frame.scrollTop, lowest), top);
		this.select(place);
		this.zoom(visible ? this.start : box.start + (box.length - this.length) / 2, this.length);
	}

	/** @param {KeyboardEvent} event */
	onKey(event) {
		const middle = this.start + this.length / 2;
		const target = this.selected ? this.selected.box : this;
		/** @type {Record<string, (() => void) | undefined>} */
		const actions = {
			ArrowDown: () => this.moveTo(this.placeAcross(1)),
			ArrowUp: () => this.moveTo(this.placeAcross(-1)),
			ArrowRight: () => this.moveTo(this.placeBeside(1)),
			ArrowLeft: () => this.moveTo(this.placeBeside(-1)),
			Enter: () => this.zoom(target.start, target.length),
			Escape: () => this.reset(),
			"+": () => this.scale(0.5, middle),
			"=": () => this.scale(0.5, middle),
			"-": () => this.scale(2, middle),
			a: () => this.zoom(this.start - this.length / 4, this.length),
			d: () => this.zoom(this.start + this.length / 4, this.length),
		};
		const action = actions[event.key];
		if (action && !event.ctrlKey && !event.metaKey && !event.altKey) {
			event.preventDefault();
			action();
		}
	}

	draw() {
		paint(this);
	}
}
