// Work that waits for a source, and the messages about it.

let runningTasks = 0;

/** @param {string} text Or "" to take the message away. */
function tell(text) {
	find("#message span").textContent = text;
	find("#message").hidden = !text;
}

/**
 * The page shows that it is busy for as long as any of these runs.
 * @param {() => Promise<void>} work
 * @param {(message: string) => void} onFailure
 */
async function runTask(work, onFailure = tell) {
	document.body.setAttribute("aria-busy", String(++runningTasks > 0));
	try {
		await work();
	} catch (error) {
		if (error instanceof Error && error.name !== "AbortError")
			onFailure(error.message);
	} finally {
		document.body.setAttribute("aria-busy", String(--runningTasks > 0));
	}
}

/** Of the tasks that it is given, only the latest matters, so each one cancels the one before. */
class Latest {
	/** @param {(message: string) => void} [onFailure] */
	constructor(onFailure) {
		this.onFailure = onFailure;
		this.key = "";
		this.controller = new AbortController();
		this.isRunning = false;
	}

	cancel() {
		this.controller.abort();
		this.key = "";
		this.isRunning = false;
	}

	/** For a view that is hidden. What it has already loaded stays good. */
	stopWaiting() {
		if (this.isRunning)
			this.cancel();
	}

	/**
	 * @template T
	 * @param {unknown[] | null} inputs Nothing is done if they are those of the latest. Null is never that.
	 * @param {(signal: AbortSignal) => Promise<T>} load
	 * @param {(result: T) => void} use
	 */
	run(inputs, load, use) {
		const key = inputs ? JSON.stringify(inputs) : "";
		if (key && key === this.key)
			return;
		this.cancel();
		const { signal } = this.controller = new AbortController();
		[this.key, this.isRunning] = [key, true];
		runTask(async () => {
			const result = await load(signal).finally(() => {
				this.isRunning = this.isRunning && signal.aborted;
			});
			if (!signal.aborted)
				use(result);
		}, this.onFailure);
	}
}
