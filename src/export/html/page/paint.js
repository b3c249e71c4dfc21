// Draws the visible part of a chart.

const TICK_PIXELS = 130;

function readPalette() {
	const style = getComputedStyle(document.documentElement);
	/** @param {string} name */
	const read = name => style.getPropertyValue(`--${name}`).trim();
	return {
		card: read("card"), ink: read("ink"), faint: read("faint"), line: read("line"),
		match: read("match"), muted: read("muted"), gap: read("gap"), mono: read("mono"),
		saturation: read("box-saturation"), lightness: Number(read("box-lightness")),
	};
}

/** @typedef {ReturnType<typeof readPalette>} Palette */

/**
 * @param {Chart} chart
 * @param {Palette} palette
 * @param {Box} box
 */
function fillOf(chart, palette, box) {
	if (box.isGap)
		return palette.gap;
	if (chart.matcher || !box.dso)
		return chart.matcher && chart.matcher(box.name) ? palette.match : palette.muted;
	const { hue, shade } = tint(box);
	return `hsl(${hue}, ${palette.saturation}, ${palette.lightness + shade}%)`;
}

/**
 * @param {Chart} chart
 * @param {Palette} palette
 * @param {Row} row
 * @param {number} y
 */
function paintRow(chart, palette, { boxes, title }, y) {
	const { pen } = chart, width = chart.frame.clientWidth, scale = width / chart.length;
	let painted = -1;

	for (let i = firstAfter(boxes, chart.start - 1 / scale); i < boxes.length; i++) {
		const box = boxes[i], left = Math.max(Math.floor((box.start - chart.start) * scale), 0);
		const right = Math.min(Math.floor((box.start + box.length - chart.start) * scale), width);
		const isSelected = chart.selected && chart.selected.box === box;
		if (left >= width)
			break;
		// Of the many boxes within one pixel, only the first is drawn, and those that are sought.
		if (right <= painted && !isSelected && !(chart.matcher && chart.matcher(box.name)))
			continue;
		painted = right;

		const room = right - left, letters = Math.floor((room - 7) / LETTER_WIDTH);
		pen.fillStyle = fillOf(chart, palette, box);
		pen.fillRect(left, y, Math.max(room > 2 ? room - 1 : room, box.isGap ? 2 : 1), ROW_HEIGHT - 1);
		if (letters > 2) {
			const label = box.name.length > letters ? `${box.name.slice(0, letters - 1)}\u2026` : box.name;
			pen.fillStyle = box.isGap ? palette.card : palette.ink;
			pen.fillText(label, left + 4, y + ROW_HEIGHT / 2);
		}
		if (isSelected)
			pen.strokeRect(left + 1, y + 1, Math.max(room - 3, 1), ROW_HEIGHT - 3);
	}
	if (title) {
		pen.fillStyle = palette.ink;
		pen.fillText(title, 0, y + ROW_HEIGHT / 2);
	}
}

/**
 * @param {Chart} chart
 * @param {Palette} palette
 * @param {(position: number, digits: number) => string} label
 */
function paintAxis(chart, palette, label) {
	const { pen } = chart, width = chart.frame.clientWidth, end = chart.start + chart.length;
	const least = Math.max(chart.length * TICK_PIXELS / width, 1);
	const decade = 10 ** Math.floor(Math.log10(least));
	const step = decade * ([1, 2, 5].find(multiple => multiple * decade >= least) || 10);
	const digits = Math.min(Math.ceil(Math.log10(end / decade + 1)) + 1, 15);

	pen.fillStyle = palette.card;
	pen.fillRect(0, 0, width, ROW_HEIGHT);
	for (let tick = Math.ceil(chart.start / step); tick * step < end; tick++) {
		const x = Math.round((tick * step - chart.start) * width / chart.length);
		pen.fillStyle = palette.faint;
		pen.fillRect(x, 3, 1, ROW_HEIGHT - 4);
		const text = label(tick * step, digits);
		if (x + 5 + text.length * LETTER_WIDTH < width)
			pen.fillText(text, x + 5, ROW_HEIGHT / 2);
	}
	pen.fillStyle = palette.line;
	pen.fillRect(0, ROW_HEIGHT - 1, width, 1);
}

/** @param {Chart} chart */
function paint(chart) {
	const { canvas, pen, frame } = chart, palette = readPalette();
	const width = frame.clientWidth, height = frame.clientHeight;
	if (!width)
		return;

	canvas.width = width * devicePixelRatio;
	canvas.height = height * devicePixelRatio;
	canvas.style.width = `${width}px`;
	canvas.style.height = `${height}px`;
	pen.scale(devicePixelRatio, devicePixelRatio);
	pen.font = `11px ${palette.mono}`;
	pen.textBaseline = "middle";
	pen.strokeStyle = palette.ink;
	pen.lineWidth = 2;

	const first = Math.max(Math.floor(frame.scrollTop / ROW_HEIGHT), 0);
	chart.rows.slice(first, first + Math.ceil(height / ROW_HEIGHT) + 1).forEach((row, i) =>
		paintRow(chart, palette, row, (first + i) * ROW_HEIGHT - frame.scrollTop + chart.axisHeight));
	if (chart.tickLabel)
		paintAxis(chart, palette, chart.tickLabel);
}
