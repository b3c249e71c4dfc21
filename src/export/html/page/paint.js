// Draws the visible part of a chart.

const TICK_PIXELS = 140;
const LETTER_WIDTH = 6.65;

/**
 * Gives each box whole pixels of its own. Of the many within one pixel, only the first gets it, and
 * those that are selected or sought.
 * @template {Box} B
 * @param {Chart<B>} chart
 * @param {B[]} boxes
 */
function pixelsOf(chart, boxes) {
	const width = chart.frame.clientWidth, { isSought, leastPixels } = chart.owner, scale = width / chart.length;
	// Boxes of no length cannot be zoomed apart, so at the finest zooms they stand side by side.
	const least = scale >= 1 ? 3 : 0, spans = [];
	let taken = 0;

	for (let i = firstFrom(boxes, chart.start); i < boxes.length; i++) {
		const box = boxes[i], pixels = leastPixels ? leastPixels(box) : 1;
		const place = Math.max(Math.floor((box.start - chart.start) * scale), 0);
		// The last sample lies at the very end, and no view goes past that.
		const x = box.start === chart.extent && place <= width ? width - pixels : place;
		if (x >= width)
			break;
		const left = Math.max(x, taken), end = Math.floor((box.start + box.length - chart.start) * scale);
		const right = Math.min(Math.max(end, x + pixels, left + least), width);
		if (right > left)
			spans.push({ left, right: taken = right, box });
		else if ((chart.selected && chart.selected.box.key === box.key) || (isSought && isSought(box)))
			spans.push({ left: x, right: x + 1, box });
	}
	return spans;
}

/**
 * @template {Box} B
 * @param {Chart<B>} chart
 * @param {CanvasRenderingContext2D} pen
 * @param {number} row
 */
function paintRow(chart, pen, row) {
	const { owner } = chart, { boxes, backdrop = [], title } = owner.rowAt(row), y = chart.yOf(row);
	const behind = pixelsOf(chart, backdrop), spans = behind.concat(pixelsOf(chart, boxes));

	chart.painted.set(row, spans);
	spans.forEach(({ left, right, box }, i) => {
		const room = right - left, letters = Math.floor((room - 7) / LETTER_WIDTH), inFront = i >= behind.length;
		if (inFront && behind.length)
			pen.clearRect(left, y, room, ROW_HEIGHT - 1);
		pen.globalAlpha = owner.opacity ? owner.opacity(box) : 1;
		pen.fillStyle = owner.colour(box);
		pen.fillRect(left, y, inFront && room > 2 ? room - 1 : room, ROW_HEIGHT - 1);
		pen.globalAlpha = 1;
		if (inFront && letters > 2) {
			pen.fillStyle = palette.ink;
			pen.fillText(fitted(owner.label(box), letters), left + 4, y + ROW_HEIGHT / 2);
		}
	});
	if (title) {
		pen.fillStyle = palette.band;
		pen.fillRect(0, y, chart.frame.clientWidth, ROW_HEIGHT - 1);
		pen.fillStyle = palette.ink;
		pen.fillText(title, 6, y + ROW_HEIGHT / 2);
	}
}

/**
 * Outside its pixels, so that a narrow box keeps its colour.
 * @template {Box} B
 * @param {Chart<B>} chart
 * @param {CanvasRenderingContext2D} pen
 */
function paintSelection(chart, pen) {
	const width = chart.frame.clientWidth;
	if (chart.selected) {
		const { row, box } = chart.selected;
		const own = (chart.painted.get(row) || []).find(span => span.box.key === box.key);
		const left = own ? own.left : clamp(Math.floor(chart.xOf(box.start)), -9, width + 9);
		const right = own ? own.right : clamp(chart.xOf(box.start + box.length), left + 1, width + 10);
		pen.strokeStyle = palette.ink;
		pen.lineWidth = 2;
		pen.strokeRect(left - 1, chart.yOf(row) - 1, right - left + (right - left > 2 ? 1 : 2), ROW_HEIGHT + 1);
	}
}

/**
 * @template {Box} B
 * @param {Chart<B>} chart
 * @param {CanvasRenderingContext2D} pen
 * @param {Span} range
 */
function paintRange(chart, pen, { start, length }) {
	const { clientWidth, clientHeight } = chart.frame;
	const [left, right] = [start, start + length].map(at => clamp(Math.round(chart.xOf(at)), -2, clientWidth + 2));

	pen.fillStyle = palette.card;
	pen.globalAlpha = 0.55;
	pen.fillRect(-2, chart.axisHeight, left + 2, clientHeight);
	pen.fillRect(right, chart.axisHeight, clientWidth - right, clientHeight);
	pen.fillStyle = palette.accent;
	pen.globalAlpha = 0.2;
	pen.fillRect(left, 0, right - left, chart.axisHeight);
	pen.globalAlpha = 1;
	pen.fillRect(left - 1, 0, 1, clientHeight);
	pen.fillRect(right, 0, 1, clientHeight);
}

/**
 * Far into a trace, only the first tick has the whole time, and the others their distance from it.
 * @template {Box} B
 * @param {Chart<B>} chart
 * @param {CanvasRenderingContext2D} pen
 * @param {(position: number, digits: number) => string} label
 */
function paintAxis(chart, pen, label) {
	const width = chart.frame.clientWidth, end = chart.start + chart.length;
	const least = Math.max(chart.length * TICK_PIXELS / width, 1), decade = 10 ** Math.floor(Math.log10(least));
	const step = decade * ([1, 2, 5].find(multiple => multiple * decade >= least) || 10);
	const digits = Math.min(Math.ceil(Math.log10(end / decade + 1)) + 1, 15), first = Math.ceil(chart.start / step);

	pen.fillStyle = palette.card;
	pen.fillRect(0, 0, width, chart.axisHeight);
	pen.fillStyle = palette.faint;
	for (let tick = first; tick * step < end; tick++) {
		const x = Math.round(chart.xOf(tick * step));
		const text = digits > 5 && tick > first ? `+${label((tick - first) * step, 3)}` : label(tick * step, digits);
		pen.fillRect(x, 5, 1, chart.axisHeight - 6);
		if (x + 5 + text.length * LETTER_WIDTH < width)
			pen.fillText(text, x + 5, chart.axisHeight / 2);
	}
	pen.fillStyle = palette.line;
	pen.fillRect(0, chart.axisHeight - 1, width, 1);
}

/**
 * Empties it too.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
function penFor(canvas, width, height) {
	const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
	canvas.width = width * devicePixelRatio;
	canvas.height = height * devicePixelRatio;
	canvas.style.width = `${width}px`;
	canvas.style.height = `${height}px`;
	pen.scale(devicePixelRatio, devicePixelRatio);
	pen.font = `11px ${palette.mono}`;
	pen.textBaseline = "middle";
	return pen;
}

/**
 * @template {Box} B
 * @param {Chart<B>} chart
 */
function paintChart(chart) {
	const { clientWidth, clientHeight } = chart.frame, { overlay, tickLabel } = chart.owner;
	if (!clientWidth)
		return;
	const pen = penFor(chart.canvas, clientWidth, clientHeight);
	const end = Math.min(chart.rowAt(clientHeight) + 1, chart.rowCount);

	chart.painted.clear();
	for (let row = Math.max(chart.rowAt(chart.axisHeight), 0); row < end; row++)
		paintRow(chart, pen, row);
	if (overlay)
		overlay(pen);
	paintSelection(chart, pen);
	if (tickLabel)
		paintAxis(chart, pen, tickLabel);
	if (chart.range)
		paintRange(chart, pen, chart.range);
}
