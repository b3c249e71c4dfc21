// The controls over the timeline, and the note under it.

class TimelineBar {
	/**
	 * @param {App} app
	 * @param {TimelineView} timeline
	 */
	constructor(app, timeline) {
		const { chart } = timeline, field = findField("#range");
		this.app = app;
		this.chart = chart;

		find("#thread").addEventListener("change", () => app.change({ thread: findField("#thread").value }));
		find("#timeline .reset").addEventListener("click", () => chart.zoom({ start: 0, length: Infinity }));
		find("#profile-view").addEventListener("click", () => timeline.chooseRange(chart));
		chart.frame.addEventListener("keydown", event => actOnKey(event, {
			r: () => timeline.chooseRange(chart.selected && chart.selected.box.length ? chart.selected.box : chart),
		}));
		field.addEventListener("focus", () => field.select());
		field.addEventListener("change", () => this.readRange());
		field.addEventListener("paste", () => setTimeout(() => this.readRange()));
		find("#copy").addEventListener("click", () => {
			field.select();
			navigator.clipboard.writeText(field.value).catch(() =>
				tell("The range is selected. Press Ctrl-C to copy it."));
		});
	}

	readRange() {
		const { clock, extent } = this.app, field = findField("#range"), view = clock.parse(field.value, extent);
		const isInside = view && view.start <= extent && view.start + view.length >= 0;

		field.setAttribute("aria-invalid", String(!isInside));
		tell(isInside ? "" : `Give a range within ${this.format({ start: 0, length: extent })}.`);
		if (view && isInside)
			this.app.change({ view: clock.format(view) });
	}

	/** @param {Span} span */
	format(span) {
		return (this.app.clock.counts ? "" : "--time ") + this.app.clock.format(span);
	}

	reload() {
		const threads = threadsInOrder(this.app.summary.threads || []);
		const options = threads.map(thread => [laneKey(thread.tid, thread.cpu), threadName(thread)]);
		fillChoice(find("#thread"), threads.length > 1 ? [["", `All ${threads.length} threads`], ...options] : []);
		find("#profile-view").hidden = !this.app.hasScopes;
	}

	/**
	 * @param {Boxes} boxes
	 * @param {WindowQuery} query
	 */
	showNote(boxes, query) {
		const { clock, summary, source, whereAllCallsAre } = this.app;
		const { threads = [], thread_count: count = 0 } = summary, notes = [];

		if (summary.partial)
			notes.push("Calls that have not yet returned are drawn later.");
		if (clock.counts)
			notes.push("The trace has no times, so each thread's instructions are its clock.");
		if (summary.clock === "virtual" && threads.length > 1)
			notes.push("Each emulated thread has a clock of its own, so the order between threads is not real.");
		if (!source.server && boxes.resolution > query.resolution)
			notes.push(`Calls under ${clock.show(boxes.resolution)} show as density; ${whereAllCallsAre}.`);
		if (boxes.truncated)
			notes.push("There was too much here to show it all; choose a thread, or a shorter time.");
		if (!source.server && threads.length < count)
			notes.push(`It has the busiest ${grouped(threads.length)} of ${counted(count, "thread")}.`);
		find("#timeline .note").textContent = notes.join(" ");
	}

	update() {
		const { chart } = this, field = findField("#range"), { clock, state, extent } = this.app;
		const text = this.format(clock.parse(state.view, extent) || { start: 0, length: extent });

		if (field.defaultValue !== text) {
			field.value = field.defaultValue = text;
			field.style.setProperty("--letters", String(text.length));
			field.removeAttribute("aria-invalid");
		}
		findField("#thread").value = state.thread;
		find("#span").textContent = clock.show(chart.length);
		find("#timeline .reset").toggleAttribute("disabled", chart.length >= chart.extent);
	}
}
