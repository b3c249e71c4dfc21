// A strip over the timeline: how busy the whole run was, and where the view is in it.

const MINIMAP_COLUMNS = 300;

class Minimap {
	/**
	 * @param {App} app
	 * @param {Chart<TimeBox>} chart
	 */
	constructor(app, chart) {
		this.app = app;
		this.chart = chart;
		this.frame = find("#minimap");
		this.canvas = /** @type {HTMLCanvasElement} */ (append(this.frame, "canvas"));
		/** @type {number[]} Calls or samples. */
		this.counts = [];
		this.task = new Latest();

		/** @param {PointerEvent} event */
		const moveThere = event => {
			const share = (event.clientX - this.frame.getBoundingClientRect().left) / this.frame.clientWidth;
			if (event.buttons === 1)
				chart.zoom({ start: share * chart.extent - chart.length / 2, length: chart.length });
		};
		this.frame.addEventListener("pointerdown", event => {
			this.frame.setPointerCapture(event.pointerId);
			moveThere(event);
		});
		this.frame.addEventListener("pointermove", moveThere);
		new ResizeObserver(() => this.draw()).observe(this.frame);
		themeListeners.add(() => this.draw());
	}

	reload() {
		const { source, extent, summary: { threads = [] } } = this.app;
		if (!threads.length)
			return;
		// Each thread has columns of its own, so many threads get fewer.
		const resolution = resolutionFor(extent, 10 * MINIMAP_COLUMNS / Math.ceil(threads.length / 100));
		const query = { start: 0, length: extent, resolution, lanes: [], depths: [0, 0] };
		this.task.run(null, signal => source.boxes(query, signal), boxes => {
			/** @type {(time: number, count: number) => void} */
			const add = (time, count) => {
				this.counts[clamp(Math.floor(time / extent * MINIMAP_COLUMNS), 0, MINIMAP_COLUMNS - 1)] += count;
			};
			this.counts = new Array(MINIMAP_COLUMNS).fill(0);
			boxes.calls.forEach(([, start]) => add(start, 1));
			boxes.short_calls.forEach(([, start, length, , count]) => add(start + length, count));
			(boxes.marks || []).forEach(([, time, count]) => add(time, count));
			this.draw();
		});
	}

	draw() {
		const { clientWidth: width, clientHeight: height } = this.frame, { start, length, extent } = this.chart;
		const pen = penFor(this.canvas, width, height), fullest = Math.max(...this.counts, 1);
		const outline = this.counts.map((count, i) =>
			`V${height - (height - 2) * Math.sqrt(count / fullest)} H${(i + 1) * width / MINIMAP_COLUMNS}`);
		const left = Math.min(Math.round(start / extent * width), width - 2);
		const room = Math.max(Math.round(length / extent * width), 2);

		pen.fillStyle = palette.density;
		pen.globalAlpha = 0.5;
		pen.fill(new Path2D(`M0 ${height} ${outline.join(" ")} V${height}`));
		if (length >= extent)
			return;
		pen.fillStyle = pen.strokeStyle = palette.accent;
		pen.globalAlpha = 0.2;
		pen.fillRect(left, 0, room, height);
		pen.globalAlpha = 1;
		pen.strokeRect(left + 0.5, 0.5, room - 1, height - 1);
	}
}
