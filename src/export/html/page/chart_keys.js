// What the keyboard does in a chart.

/**
 * @template {Box} B
 * @param {B[]} boxes
 * @param {Span} span
 */
function widestWithin(boxes, { start, length }) {
	let widest = null, most = -1;
	for (let i = firstFrom(boxes, start); i < boxes.length && boxes[i].start <= start + length; i++) {
		const box = boxes[i];
		const shared = Math.min(box.start + box.length, start + length) - Math.max(box.start, start);
		if (shared > most && (shared || !box.length || !length))
			[widest, most] = [box, shared];
	}
	return widest;
}

/**
 * The widest box under or over the selected one, in the next row that has any.
 * @template {Box} B
 * @param {Chart<B>} chart
 * @param {number} step
 */
function placeAcross(chart, step) {
	const FARTHEST = 2000, { selected } = chart;
	const start = Math.max(chart.start, selected ? selected.box.start : 0);
	const end = Math.min(chart.start + chart.length, selected ? selected.box.start + selected.box.length : Infinity);
	const span = selected && end < start ? selected.box : { start, length: end - start };
	const first = selected ? selected.row + step : chart.rowAt(chart.axisHeight);

	for (let row = first; row >= 0 && row < chart.rowCount && Math.abs(row - first) < FARTHEST; row += step) {
		const { boxes, backdrop = [] } = chart.owner.rowAt(row);
		const box = widestWithin(boxes, span) || widestWithin(backdrop, span);
		if (box)
			return { row, box };
	}
	return null;
}

/**
 * @template {Box} B
 * @param {Chart<B>} chart
 * @param {number} step
 */
function placeBeside(chart, step) {
	if (!chart.selected)
		return placeAcross(chart, 1);
	const { row, box: from } = chart.selected, { boxes } = chart.owner.rowAt(row);
	const own = boxes.findIndex(({ key }) => key === from.key), next = firstFrom(boxes, from.start + from.length);
	const box = boxes[own >= 0 ? own + step : next + Math.min(step, 0)];
	return box ? { row, box } : null;
}

/**
 * @template {Box} B
 * @param {Chart<B>} chart
 */
function listenToKeys(chart) {
	/** @type {(box: Span) => boolean} */
	const isVisible = box => box.start <= chart.start + chart.length && box.start + box.length >= chart.start;
	/** @param {Place<B> | null} place */
	const moveTo = place => {
		if (!place)
			return;
		chart.scrollToRow(place.row);
		chart.select(place);
		if (!isVisible(place.box))
			chart.zoom({ start: place.box.start + (place.box.length - chart.length) / 2, length: chart.length });
	};
	/**
	 * About the part of the selected box that is seen, so that it stays in view.
	 * @param {number} factor
	 */
	const scale = factor => {
		const { start, length } = chart.selected && isVisible(chart.selected.box) ? chart.selected.box : chart;
		const first = Math.max(start, chart.start), last = Math.min(start + length, chart.start + chart.length);
		chart.scale(factor, (first + last) / 2);
	};
	/** @param {number} share */
	const pan = share => chart.zoom({ start: chart.start + share * chart.length, length: chart.length });

	chart.frame.tabIndex = 0;
	chart.frame.setAttribute("role", "application");
	chart.frame.addEventListener("keydown", event => actOnKey(event, {
		ArrowDown: () => moveTo(placeAcross(chart, 1)),
		ArrowUp: () => moveTo(placeAcross(chart, -1)),
		ArrowRight: () => moveTo(placeBeside(chart, 1)),
		ArrowLeft: () => moveTo(placeBeside(chart, -1)),
		Enter: () => chart.selected && chart.zoom(chart.selected.box, chart.selected.box),
		Escape: () => chart.length < chart.extent ? chart.zoom({ start: 0, length: chart.extent }) : chart.select(null),
		"+": () => scale(0.5),
		"=": () => scale(0.5),
		w: () => scale(0.5),
		"-": () => scale(2),
		s: () => scale(2),
		a: () => pan(-0.25),
		d: () => pan(0.25),
	}));
}
