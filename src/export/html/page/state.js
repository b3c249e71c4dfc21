// What is being looked at. All of it is in the address, so that links, reloading and Back work.

const STATE_KEYS = /** @type {const} */ ([
	"view", // of the timeline, as in --time
	"range", // that the profile is of
	"thread", // the same; see laneKey()
	"event",
	"open", // the thread that shows all its depths
	"tab",
	"weight",
	"up", // the flame graph starts from the callees
	"zoom", // of the flame graph
	"rows", // of the table of memory
	"search",
	"function",
	"dso",
	"call", // one of that function's: its time and its id
	"bin", // the lengths that the next and the previous call have
]);

/** @typedef {Record<typeof STATE_KEYS[number], string>} State */

/** Changes of one kind that come this close together are one step for Back. */
const GESTURE_MS = 700;
/** Browsers limit how often an address may change. */
const ADDRESS_MS = 150;

class Address {
	/** @param {() => void} onChange */
	constructor(onChange) {
		this.onChange = onChange;
		this.state = this.read();
		this.gesture = "";
		this.gestureTime = 0;
		this.timer = 0;
		addEventListener("popstate", () => {
			clearTimeout(this.timer);
			[this.state, this.gesture, this.timer] = [this.read(), "", 0];
			onChange();
		});
	}

	read() {
		const words = new URLSearchParams(location.hash.slice(1));
		return /** @type {State} */ (Object.fromEntries(STATE_KEYS.map(key => [key, words.get(key) || ""])));
	}

	format() {
		const words = STATE_KEYS.filter(key => this.state[key]).map(key =>
			`${key}=${encodeURIComponent(this.state[key]).replace(/%2C|%40|%3A/g, decodeURIComponent)}`);
		return `#${words.join("&")}`;
	}

	flush() {
		clearTimeout(this.timer);
		if (this.timer)
			history.replaceState(null, "", this.format());
		this.timer = 0;
	}

	/**
	 * @param {Partial<State>} changes
	 * @param {string} gesture Names a change that comes many times in a row, such as a drag's.
	 */
	change(changes, gesture = "") {
		const state = { ...this.state, ...changes }, now = performance.now();
		if (STATE_KEYS.every(key => state[key] === this.state[key]))
			return;
		const goesOn = gesture && gesture === this.gesture && now - this.gestureTime < GESTURE_MS;

		if (!goesOn)
			this.flush();
		[this.state, this.gesture, this.gestureTime] = [state, gesture, now];
		if (goesOn)
			this.timer = this.timer || setTimeout(() => this.flush(), ADDRESS_MS);
		else
			history.pushState(null, "", this.format());
		this.onChange();
	}
}
