// Latency histograms. Heights are logarithmic, so that one slow call shows beside a million quick ones.

/** @param {number[]} bin */
function binLabel([first, last, calls]) {
	return `${duration(first)} to ${duration(last)}: ${counted(calls, "call")}`;
}

/**
 * @param {number[][]} bins
 * @returns {(calls: number) => string}
 */
function heightsOf(bins) {
	const fullest = Math.max(...bins.map(bin => bin[2]));
	return calls => calls ? percent(0.4 + Math.log10(calls), 0.4 + Math.log10(fullest)) : "0%";
}

/**
 * @param {HTMLElement} cell
 * @param {number[][]} bins
 */
function appendSmallHistogram(cell, bins) {
	const histogram = append(cell, "span.histogram"), heightOf = heightsOf(bins);

	histogram.setAttribute("role", "img");
	histogram.setAttribute("aria-label", bins.filter(bin => bin[2]).map(binLabel).join("; "));
	for (const bin of bins) {
		const bar = append(histogram, "span");
		bar.title = binLabel(bin);
		bar.style.setProperty("--share", heightOf(bin[2]));
	}
}

/**
 * One with axes, whose bars are buttons.
 * @param {HTMLElement} figure
 * @param {number[][]} bins
 * @param {(bin: string) => void} onPick It gets the bar's shortest and longest, which are also its `data-bin`.
 */
function fillHistogram(figure, bins, onPick) {
	const MOST_LABELS = 5, heightOf = heightsOf(bins), fullest = Math.max(...bins.map(bin => bin[2]));
	const FEWEST_COLUMNS = 8, columns = Math.max(bins.length, FEWEST_COLUMNS);
	const counts = append(figure, "div.counts"), bars = append(figure, "div.bars");
	const lengths = append(figure, "div.lengths"), decades = Math.ceil(Math.log10(fullest + 1) / 4);

	for (let calls = 1; calls <= fullest; calls *= 10 ** decades) {
		const unit = Math.floor(Math.log10(calls) / 3 + 0.01);
		append(counts, "span", calls / 1000 ** unit + ["", "k", "M", "G", "T"][unit]).style.bottom = heightOf(calls);
	}
	bars.style.setProperty("--columns", String(columns));
	bins.forEach((bin, i) => {
		const ends = bin.slice(0, 2).join(), bar = appendButton(bars, "", () => onPick(ends));
		bar.dataset.bin = ends;
		bar.title = binLabel(bin);
		bar.toggleAttribute("disabled", !bin[2]);
		bar.style.setProperty("--share", heightOf(bin[2]));
		if (i % Math.ceil(columns / MOST_LABELS) === 0 && i < 0.86 * columns)
			append(lengths, "span", duration(bin[0], 2)).style.left = percent(i, columns);
	});
	append(figure, "figcaption", "Calls by length, on log scales. Click a bar to see one.");
}
