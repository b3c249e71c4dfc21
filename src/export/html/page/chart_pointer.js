// What the mouse does in a chart.

const DRAG_PIXELS = 4;

/**
 * @template {Box} B
 * @param {Chart<B>} chart
 * @param {B | null} box
 * @param {MouseEvent} event
 */
function showTip(chart, box, event) {
	const tip = find("#tip") || Object.assign(append(document.body, "div"), { id: "tip" });
	tip.hidden = !box;
	chart.explain(box, tip);
	chart.explain(box || (chart.selected && chart.selected.box));
	const x = Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 8), below = event.clientY + 18;
	const y = below + tip.offsetHeight < innerHeight ? below : event.clientY - tip.offsetHeight - 10;
	tip.style.transform = `translate(${Math.max(x, 0)}px, ${y}px)`;
}

/**
 * @template {Box} B
 * @param {Chart<B>} chart
 */
function listenToPointer(chart) {
	const { canvas, owner } = chart;
	/** @type {{x: number, start: number, marksRange: boolean} | null} */
	let press = null;
	let dragged = false;
	/** @type {(event: MouseEvent) => [number, number]} */
	const pointOf = event => {
		const { left, top } = canvas.getBoundingClientRect();
		return [Math.floor(event.clientX - left), Math.floor(event.clientY - top)];
	};

	canvas.addEventListener("pointerdown", event => {
		const [x, y] = pointOf(event);
		const marksRange = Boolean(owner.onRange) && (event.shiftKey || y < chart.axisHeight);
		press = event.button ? null : { x, start: chart.start, marksRange };
		dragged = false;
		canvas.setPointerCapture(event.pointerId);
	});
	canvas.addEventListener("pointermove", event => {
		const [x, y] = pointOf(event);
		dragged = Boolean(press && (dragged || Math.abs(x - press.x) > DRAG_PIXELS));
		const place = dragged ? null : chart.placeAt(x, y);
		showTip(chart, place && place.box, event);
		canvas.style.cursor = owner.onRange && y < chart.axisHeight ? "col-resize" : place ? "pointer" : "";
		if (press && dragged && press.marksRange) {
			const [first, last] = [press.x, x].map(at => clamp(chart.positionAt(at), 0, chart.extent));
			chart.range = { start: Math.min(first, last), length: Math.abs(last - first) };
			chart.draw();
		} else if (press && dragged) {
			const moved = (x - press.x) * chart.length / chart.frame.clientWidth;
			chart.zoom({ start: press.start - moved, length: chart.length });
		}
	});
	canvas.addEventListener("lostpointercapture", () => {
		if (press && press.marksRange && dragged && chart.range && owner.onRange)
			owner.onRange(chart.range);
		press = null;
	});
	canvas.addEventListener("pointerleave", event => showTip(chart, null, event));
	canvas.addEventListener("click", event => {
		const [x, y] = pointOf(event), place = chart.placeAt(x, y), row = chart.rowAt(y);
		if (dragged || y < chart.axisHeight || event.detail > 1)
			return;
		showTip(chart, null, event);
		if (place)
			chart.select(place);
		if (place && owner.zoomsOnClick)
			chart.zoom(place.box, place.box);
		if (!place && owner.onTitle && row < chart.rowCount && owner.rowAt(row).title)
			owner.onTitle(row);
	});
	canvas.addEventListener("dblclick", event => {
		const place = owner.zoomsOnClick ? null : chart.placeAt(...pointOf(event));
		if (place)
			chart.zoom(place.box, place.box);
	});
	canvas.addEventListener("wheel", event => {
		const pixels = event.deltaMode ? ROW_HEIGHT : 1;
		if (event.ctrlKey || event.metaKey)
			chart.scale(Math.exp(event.deltaY * pixels / 300), chart.positionAt(pointOf(event)[0]));
		else if (Math.abs(event.deltaX) > Math.abs(event.deltaY))
			chart.zoom({ start: chart.positionAt(event.deltaX * pixels), length: chart.length });
		else
			return;
		event.preventDefault();
		showTip(chart, null, event);
	}, { passive: false });
}
