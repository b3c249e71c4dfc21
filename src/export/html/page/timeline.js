// The timeline: each thread's calls and gaps.

const OVERVIEW_ROWS = 9;

/** @param {Box[]} calls Those of one thread, longest first. */
function nest(calls) {
	/** @type {Row[]} */
	const rows = [];
	/** @type {number[]} */
	const ends = [];
	for (const call of calls.sort((a, b) => a.start - b.start || a.index - b.index)) {
		while (ends.length && ends[ends.length - 1] <= call.start)
			ends.pop();
		rows[ends.length] = rows[ends.length] || { boxes: [] };
		rows[ends.length].boxes.push(call);
		ends.push(call.start + call.length);
	}
	return rows;
}

/** @param {Timeline} timeline */
function layOutLanes(timeline) {
	/** @type {{calls: Box[], gaps: Box[]}[]} */
	const lanes = timeline.lanes.map(() => ({ calls: [], gaps: [] }));
	let extent = 0;

	timeline.calls.forEach(([lane, callee, start, length], index) => {
		const { name, dso } = functionAt(callee);
		lanes[lane].calls.push({ start, length, name, dso, index });
		extent = Math.max(extent, start + length);
	});
	timeline.gaps.forEach(([lane, cause, start, length], index) => {
		lanes[lane].gaps.push({ start, length, name: `gap: ${cause}`, dso: "", index, isGap: true });
		extent = Math.max(extent, start + length + 1);
	});
	/** @type {Row[][]} */
	const rows = lanes.map(({ calls, gaps }, lane) => [
		{ boxes: [], title: timeline.lanes[lane] },
		...gaps.length ? [{ boxes: gaps }] : [],
		...nest(calls),
	]);
	return { rows, extent };
}

/**
 * Only the top of each thread, so that several are in view.
 * @param {Row[][]} lanes
 */
function overview(lanes) {
	return lanes.flatMap(rows => {
		if (lanes.length < 2 || rows.length <= OVERVIEW_ROWS)
			return rows;
		const title = `${rows[0].title} (choose it above for ${counted(rows.length - OVERVIEW_ROWS, "deeper level")})`;
		return [{ boxes: [], title }, ...rows.slice(1, OVERVIEW_ROWS)];
	});
}

/** @param {number} length */
function clockLength(length) {
	return timed ? duration(length) : counted(length, "instruction");
}

/**
 * As the option --time reads it.
 * @param {Timeline} timeline
 * @param {number} start
 * @param {number} length
 */
function timeOption({ origin }, start, length) {
	const seconds = [Math.floor(start), Math.ceil(start + length)].map(time => {
		const nanoseconds = origin[1] + time;
		return `${origin[0] + Math.floor(nanoseconds / 1e9)}.${String(nanoseconds % 1e9).padStart(9, "0")}`;
	});
	return timed ? `--time ${seconds.join(",")}` : "";
}

/** @param {Timeline} timeline */
function timelineNote({ lanes, calls, callCount, gaps, gapCount }) {
	const notes = timed ? [] : ["The trace has no times, so each thread's instructions are its clock."];
	if (recording.clock === "virtual" && lanes.length > 1)
		notes.push("Each emulated thread has a clock of its own, so the order between threads is not real.");
	if (calls.length && calls.length < callCount)
		notes.push(`The page has the longest ${counted(calls.length, "call")}, down to ${
			clockLength(calls[calls.length - 1][3])}. For shorter ones, export less with --time or --tid.`);
	if (gaps.length < gapCount)
		notes.push(`The first ${grouped(gaps.length)} of ${counted(gapCount, "gap")} are marked.`);
	return notes.join(" ");
}

/** @param {Timeline} timeline */
function showTimeline(timeline) {
	const { rows, extent } = layOutLanes(timeline);
	/** @param {Box} box */
	const describe = box => [box.name, box.dso, clockLength(box.length), timeOption(timeline, box.start, box.length)]
		.filter(Boolean).join(" \u00b7 ");
	const chart = new Chart(find("#timeline"), describe, timed ? duration : grouped);
	chart.onZoom = () => {
		find("#range").textContent = timeOption(timeline, chart.start, chart.length);
	};

	const choice = /** @type {HTMLSelectElement} */ (find("#thread"));
	["All threads", ...timeline.lanes].forEach(name => append(choice, "option", name));
	choice.hidden = timeline.lanes.length < 2;
	choice.addEventListener("change", () => chart.show(rows[choice.selectedIndex - 1] || overview(rows), extent));

	find("#timeline .note").textContent = timelineNote(timeline);
	chart.show(overview(rows), extent);
	return chart;
}
