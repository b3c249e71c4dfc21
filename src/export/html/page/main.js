// Puts the page together, from the data that is in it or else from a server.

const POLL_MS = 150;

/** @type {App | null} */
let theApp = null;

/** @param {Source} source */
async function show(source) {
	showWith(source, theApp && theApp.source.server ? theApp.whole : await source.profile(WHOLE));
}

/**
 * @param {Source} source
 * @param {Profile} whole
 */
function showWith(source, whole) {
	if (!theApp) {
		const app = theApp = new App(source, whole), inspector = new Inspector(app);
		app.views = [
			new Frame(app, inspector), inspector, new TimelineView(app), new FlameView(app), new FunctionsView(app),
			new ReportView(app, "branches", "count"), new ReportView(app, "memory", "latency"),
			new SourceView(app), new CallView(app), new CompareView(app), new HealthView(app),
		];
		themeListeners.add(() => inspector.update());
	}
	find("main").hidden = false;
	theApp.load(source, whole);
}

/** @param {{done: number, total: number} | null} progress */
function showProgress(progress) {
	const share = progress && progress.total ? Math.floor(100 * progress.done / progress.total) : 0;
	find("#progress").hidden = !progress;
	find("#progress").textContent = `Reading ${share}%`;
	find("#progress").style.setProperty("--share", `${share}%`);
}

/** @param {number} milliseconds */
function pause(milliseconds) {
	return new Promise(resolve => setTimeout(resolve, milliseconds));
}

/** While the server makes its first pass, the page shows what that has seen so far. */
async function followServer() {
	/** @type {Summary | null} */
	let summary = null;

	for (let shown = 0, wait = 0; !summary || !summary.complete; wait = POLL_MS) {
		const status = await ask("status", { wait, preview: 1 });
		showName(status.name);
		showProgress(status);
		if (status.ready && status.sum) {
			await show(new PageSource(await ask("preview")));
			return showProgress(null);
		}
		if (status.ready && (!summary || status.complete)) {
			/** @type {Summary} */
			const next = await ask("summary");
			if (!summary || next.marks || next.waits)
				await show(new ServerSource(next));
			summary = next;
		} else if (!summary && status.preview > shown) {
			shown = status.preview;
			await show(new PageSource({ ...await ask("preview"), partial: true }));
		}
	}
	showProgress(null);
	followLongRequests();
}

async function followLongRequests() {
	for (let wasBusy = false; ; await pause(3 * POLL_MS)) {
		const status = wasBusy && runningTasks ? await ask("status").catch(() => null) : null;
		showProgress(status && status.total && runningTasks ? status : null);
		wasBusy = runningTasks > 0;
	}
}

function start() {
	/** @type {Contents | null} */
	const contents = JSON.parse(find("#data").textContent || "");

	followTheme();
	find("#message button").addEventListener("click", () => tell(""));
	runTask(() => contents ? show(new PageSource(contents)) : followServer());
}

start();
