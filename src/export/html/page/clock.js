// Between the page's times and the recording's. Those can be too large for a number, so they are text.

class Clock {
	/** @param {Summary} summary */
	constructor(summary) {
		this.origin = BigInt(summary.origin || 0);
		this.counts = summary.traced && summary.clock === "none";
	}

	/**
	 * @param {number} time
	 * @returns {string} In nanoseconds.
	 */
	absolute(time) {
		const sum = this.origin + BigInt(Math.round(time));
		return String(sum < 0 ? 0 : sum);
	}

	/** @param {string} absolute */
	relative(absolute) {
		return Number(BigInt(absolute) - this.origin);
	}

	/**
	 * As the option --time reads it.
	 * @param {Span} span
	 */
	format({ start, length }) {
		const ends = [Math.floor(start), Math.ceil(start + length)].map(time => this.absolute(time));
		return ends.map(end => this.counts ? end : end.padStart(10, "0").replace(/\d{9}$/, ".$&")).join();
	}

	/**
	 * Reads that, with or without the option's name. An end that is left out is the recording's. It also
	 * reads shares of the timeline, as in 40%-50% and 10%/5.
	 * @param {string} text
	 * @param {number} extent
	 * @returns {Span | null}
	 */
	parse(text, extent) {
		const range = text.trim().replace(/^--time[=\s]*/, "").replace(/["'\s]/g, ""), ends = range.split(",");
		const form = this.counts ? /^\d*$/ : /^\d*(\.\d+)?$/;
		const [, share, to, nth = "1"] = /^([\d.]+)%(?:-([\d.]+)%|\/(\d+))?$/.exec(range) || [];
		if (share) {
			const [start, last] = (to ? [share, to].map(Number) : [-1, 0].map(i => Number(share) * (Number(nth) + i)))
				.map(percentage => Math.round(extent * percentage / 100));
			return start >= 0 && last > start && last <= extent ? { start, length: last - start } : null;
		}
		if (ends.length !== 2 || !ends.every(end => form.test(end)))
			return null;
		const [start, last] = ends.map((end, i) => {
			const [whole, fraction = ""] = end.split(".");
			return end ? this.relative(this.counts ? end : whole + fraction.padEnd(9, "0").slice(0, 9)) : i * extent;
		});
		return last >= start ? { start, length: last - start } : null;
	}

	/**
	 * @param {number} length
	 * @param {number} [digits]
	 */
	show(length, digits) {
		return this.counts ? counted(length, "instruction") : duration(length, digits);
	}
}
