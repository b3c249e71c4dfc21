// Two rows under the timeline, once it is zoomed in far enough: one thread's lines and instructions.

/** @typedef {Box & {label: string, place: Instructions["places"][0], count: number}} StepBox */

/** A view that has more calls than this has too many instructions to tell apart. */
const MOST_CALLS_FOR_STEPS = 80;
const LONGEST_VIEW_FOR_STEPS = 4000;

/** @param {{file: string | null, line: number | null}} place */
function lineName({ file, line }) {
	return file ? `${file.split("/").pop()}:${line}` : "";
}

/**
 * Several instructions may share a nanosecond, and each then gets a part of it.
 * @param {Instructions} answer
 * @returns {Row<StepBox>[]}
 */
function stepRows({ instructions, places }) {
	/** @type {StepBox[][]} */
	const [lines, steps] = [[], []];

	for (let first = 0, end = 0; first < instructions.length; first = end) {
		const start = instructions[first][1];
		while (end < instructions.length && instructions[end][1] === start)
			end++;
		const length = Math.max(instructions[end - 1][2], 1) / (end - first);
		instructions.slice(first, end).forEach(([key, , , index], i) => {
			const place = places[index];
			steps.push({ key, start: start + i * length, length, label: place.text, place, count: 1 });
		});
	}
	for (const step of steps.filter(({ place }) => place.file)) {
		const last = lines[lines.length - 1], label = (step.place.source || "").trim() || lineName(step.place);
		if (last && lineName(last.place) === lineName(step.place) &&
			Number(last.key) - last.count === -Number(step.key)) {
			last.length = step.start + step.length - last.start;
			last.count++;
		} else {
			lines.push({ ...step, key: -Number(step.key), label });
		}
	}
	return [{ boxes: lines }, { boxes: steps }];
}

class StepsView {
	/**
	 * @param {App} app
	 * @param {TimelineView} timeline
	 */
	constructor(app, timeline) {
		this.app = app;
		this.timeline = timeline;
		/** @type {Row<StepBox>[]} */
		this.rows = [];
		this.title = "";
		this.asked = { start: 0, length: 0 };
		this.task = new Latest();
		/** @type {Chart<StepBox>} */
		this.chart = new Chart(find("#steps"), find("#timeline .detail"), {
			rowAt: row => row ? this.rows[row - 1] : { boxes: [], title: this.title },
			leastLength: timeline.chart.owner.leastLength,
			colour: ({ place }) => colourOf({ name: lineName(place) || place.function, dso: place.function }),
			label: ({ label }) => label.replace(/::/g, "\u2237"),
			describe: ({ label, place, count }) =>
				({ facts: [counted(count, "instruction"), place.address, lineName(place)], dso: place.function,
					name: label }),
			onZoom: () => timeline.chart.zoom(this.chart),
		});
	}

	/** That of the selected call, or else the first that is open or in view. */
	get lane() {
		const { call } = this.app, { lanes } = this.timeline.lanesInView(0);
		return lanes.find(({ key }) => key === (call ? call.lane : this.timeline.open)) || lanes[0];
	}

	/** Whether few enough calls are in view. */
	isCloseEnough() {
		const { chart: { start, length }, boxes } = this.timeline, own = this.lane && boxes.get(this.lane.key);
		if (!own || length > LONGEST_VIEW_FOR_STEPS)
			return false;
		const calls = Array.from(own.calls.values()).flat();
		return calls.filter(box => box.start >= start && box.start <= start + length).length <= MOST_CALLS_FOR_STEPS;
	}

	update() {
		const { server } = this.app.source, { chart } = this.timeline, { start, length } = chart;
		const { lane, asked } = this;

		if (!server || !this.app.summary.traced || !this.isCloseEnough()) {
			this.task.cancel();
			this.chart.frame.hidden = true;
			return;
		}
		this.chart.resize(this.rows.length && 3, chart.extent);
		this.chart.setView(chart);
		if (start < asked.start || start + length > asked.start + asked.length || asked.length > 8 * length)
			this.asked = { start: start - length / 2, length: 2 * length };
		this.task.run([lane.key, this.asked], signal => server.instructions(lane.key, this.asked, signal), answer => {
			this.rows = stepRows(answer);
			this.title = `Lines and instructions of ${threadName(lane.thread)}`;
			this.chart.frame.hidden = answer.truncated || !answer.instructions.length;
			this.chart.frame.style.width = `${chart.frame.clientWidth}px`;
			this.chart.resize(3, chart.extent);
		});
	}
}
