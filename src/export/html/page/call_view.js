// The tab that lists the lines and instructions of one call, in the order in which they ran.

class CallView {
	/** @param {App} app */
	constructor(app) {
		this.app = app;
		this.task = new Latest();
	}

	/**
	 * @param {Call} call
	 * @param {ServerSource} server
	 * @param {Awaited<ReturnType<ServerSource["instructionsOf"]>>} answer
	 */
	show(call, server, { instructions, places, callees, truncated }) {
		const { app } = this, body = emptied(find("#call tbody"));
		let lastLine = "", next = 0;
		/** @type {(style: string, time: number, address: string) => HTMLElement} */
		const addRow = (style, time, address) => {
			const row = append(body, style);
			append(row, "td", time < 0 ? "" : `+${app.clock.counts ? grouped(time) : duration(time)}`);
			append(row, "td.text", address);
			return append(row, "td.text.code");
		};
		/** @param {number} number */
		const addCalleesBefore = number => {
			for (; next < callees.length && callees[next].first_instruction <= number; next++) {
				const callee = server.callOf(callees[next]), cell = addRow("tr.callee", callee.start - call.start, "");
				appendButton(cell, `\u21b3 ${shortName(callee)}`, () => app.goToCall(callee));
				append(cell, "span",
					` ${app.clock.show(callee.length)}, ${counted(callee.instructions, "instruction")}`);
			}
		};

		for (const [number, time, , index] of instructions) {
			const place = places[index], line = lineName(place);
			addCalleesBefore(number);
			if (line && line !== lastLine)
				addRow("tr.line", -1, line).textContent = place.source;
			lastLine = line;
			addRow("tr", time - call.start, place.address).textContent = place.text;
		}
		addCalleesBefore(truncated ? -1 : Infinity);
		find("#call .note").textContent = `${counted(instructions.length, "instruction")} of its own${
			truncated ? ", which are only the first; zoom in on the timeline for later ones." : "."}`;
	}

	update() {
		const { call, source: { server } } = this.app;
		if (!find("#call").hidden && call && server)
			this.task.run([call.id], signal => server.instructionsOf(call, signal),
				answer => this.show(call, server, answer));
		else
			this.task.stopWaiting();
	}
}
