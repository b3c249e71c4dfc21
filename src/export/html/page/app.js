// What all views share: the source, the state, and what follows from those two.

/**
 * @typedef {{update: () => void, reload?: () => void}} View The second is for a new source.
 * @typedef {{name: string, show: (value: number) => string}} Measure
 */

class App {
	/**
	 * @param {Source} source
	 * @param {Profile} whole
	 */
	constructor(source, whole) {
		this.source = source;
		this.clock = new Clock(source.summary);
		this.whole = this.profile = whole;
		this.profileScope = WHOLE;
		/** It changes with the source, for the inputs of tasks. */
		this.edition = 0;
		/** @type {Call | null} */
		this.call = null;
		this.search = parseSearch("");
		/** @type {View[]} */
		this.views = [];
		this.address = new Address(() => this.update());
		this.profileTask = new Latest();
		this.callTask = new Latest();
		this.findTask = new Latest();
	}

	get state() {
		return this.address.state;
	}

	get summary() {
		return this.source.summary;
	}

	get extent() {
		return this.summary.extent || 0;
	}

	/** @returns {Named | null} */
	get named() {
		return this.state.function ? { name: this.state.function, dso: this.state.dso } : null;
	}

	/** Whether a range or a thread can have a profile of its own. */
	get hasScopes() {
		return Boolean(this.source.server) && !this.clock.counts;
	}

	/** For the notes of a page that has only the longest. */
	get whereAllCallsAre() {
		return this.summary.partial ? "all calls come once the trace has been read" : "hindtrace view has every call";
	}

	/** @returns {Scope} */
	get scope() {
		const { range, thread, event } = this.state;
		if (!this.source.server)
			return WHOLE;
		const lane = thread.includes("@") || thread.startsWith("-") ? "" : thread;
		return { range: this.hasScopes ? this.clock.parse(range, this.extent) : null, lane, event };
	}

	/** @returns {Measure[]} The parts of a weight that the profile has. */
	get measures() {
		if (this.profile.event !== null)
			return [{ name: "samples", show: grouped }, { name: "period", show: grouped }];
		return [{ name: "instructions", show: grouped }, { name: "time", show: duration }]
			.slice(0, this.clock.counts ? 1 : 2);
	}

	/** The one that shares go by. */
	get measure() {
		const chosen = this.measures.findIndex(({ name }) => name === this.state.weight);
		return chosen >= 0 ? chosen : Number(this.profile.event !== null && this.profile.total[1] > 0);
	}

	/**
	 * @param {Partial<State>} changes
	 * @param {string} [gesture]
	 */
	change(changes, gesture) {
		this.address.change(changes, gesture);
	}

	/**
	 * @param {Source} source
	 * @param {Profile} whole
	 */
	load(source, whole) {
		[this.source, this.clock, this.call] = [source, new Clock(source.summary), null];
		[this.whole, this.profile, this.profileScope] = [whole, whole, WHOLE];
		this.edition++;
		hueByDso.clear();
		whole.functions.filter(func => func.dso !== "[hindtrace]" && !isUnnamed(func))
			.sort((a, b) => b.self[0] - a.self[0]).forEach(({ dso }) => hueOf(dso));
		this.views.forEach(view => view.reload && view.reload());
		this.update();
	}

	update() {
		const { scope, named, source } = this, isWhole = JSON.stringify(scope) === JSON.stringify(WHOLE);

		this.search = parseSearch(this.state.search);
		/** @param {AbortSignal} signal */
		const load = async signal => isWhole ? this.whole : source.profile(scope, signal);
		this.profileTask.run([this.edition, scope], load, profile => {
			[this.profile, this.profileScope] = [profile, scope];
			this.updateViews();
		});

		const [, time, id] = /^(\d+),(\d+)$/.exec(this.state.call) || [];
		if (!named || !time || (this.call && this.call.id === Number(id))) {
			this.callTask.cancel();
			this.call = named && time ? this.call : null;
		} else {
			const query = { named, bin: [0, Infinity], start: this.clock.relative(time), id: Number(id) - 1 };
			this.call = null;
			this.callTask.run([this.edition, query], signal => source.findCall({ ...query, backwards: false }, signal),
				call => {
					this.call = call && call.id === Number(id) ? call : null;
					this.updateViews();
				});
		}
		this.updateViews();
	}

	updateViews() {
		this.views.forEach(view => view.update());
	}

	/** @param {Named | null} named */
	pickFunction(named) {
		if (!named || !this.named || !isSameFunction(named, this.named))
			this.change({ function: named ? named.name : "", dso: named ? named.dso : "", call: "", bin: "" }, "pick");
	}

	/**
	 * @param {Call} call
	 * @param {Partial<State>} more
	 */
	pickCall(call, more = {}) {
		const bin = this.named && isSameFunction(call, this.named) ? this.state.bin : "";
		const place = `${this.clock.absolute(call.start)},${call.id}`;
		this.call = call;
		this.change({ function: call.name, dso: call.dso, call: place, bin, ...more }, more.view ? "" : "pick");
	}

	/**
	 * Shows it on the timeline, with a little of what is around it.
	 * @param {Call} call
	 * @param {Partial<State>} more
	 */
	goToCall(call, more = {}) {
		const margin = Math.max(call.length / 8, 4), start = Math.max(call.start - margin, 0);
		const view = this.clock.format({ start, length: call.start + call.length + margin - start });
		const thread = this.state.thread && call.lane;
		tell("");
		this.pickCall(call, { view, open: call.lane, thread, ...more });
	}

	/**
	 * Goes to the function's next or previous call.
	 * @param {boolean} backwards
	 * @param {string} bin As in the state. A new one is looked for from the start.
	 */
	stepToCall(backwards, bin = this.state.bin) {
		const { named, source } = this, [least = 0, most = Infinity] = bin ? bin.split(",").map(Number) : [];
		const edge = { start: backwards ? this.extent + 1 : -1, id: 0 };
		const { start, id } = bin === this.state.bin && this.call || edge;
		if (!named || !this.summary.traced)
			return;
		this.findTask.run(null, signal => source.findCall({ named, bin: [least, most], start, id, backwards }, signal),
			call => {
				const which = id ? `${backwards ? "earlier" : "later"} call` : "call";
				if (call)
					this.goToCall(call, { bin });
				else
					tell(`${source.server ? "There is" : "The page has"} no ${which}${bin ? " of that length" : ""}.`);
			});
	}
}
