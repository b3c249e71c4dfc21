// Making and finding elements. Names come from a recording, so they only ever become text nodes.

/**
 * @param {string} selector
 * @param {ParentNode} within
 */
function find(selector, within = document) {
	return /** @type {HTMLElement} */ (within.querySelector(selector));
}

/**
 * @param {HTMLElement} parent
 * @param {string} tag It may end in classes, as in "td.text".
 * @param {string} text
 */
function append(parent, tag, text = "") {
	const [name, ...classes] = tag.split(".");
	const child = parent.appendChild(document.createElement(name));
	child.classList.add(...classes);
	child.textContent = text;
	return child;
}

/**
 * @param {HTMLElement} parent
 * @param {string} text
 * @param {() => void} onClick
 */
function appendButton(parent, text, onClick) {
	const button = append(parent, "button", text);
	button.setAttribute("type", "button");
	button.addEventListener("click", onClick);
	return button;
}

/** @param {HTMLElement} element */
function emptied(element) {
	element.textContent = "";
	return element;
}

/**
 * Hides it if there is nothing to choose.
 * @param {HTMLElement} element
 * @param {string[][]} options Each is a value and its label.
 */
function fillChoice(element, options) {
	emptied(element).hidden = options.length < 2;
	for (const [value, label] of options)
		append(element, "option", label).setAttribute("value", value);
}

/** @param {string} selector */
function findField(selector) {
	return /** @type {HTMLInputElement} */ (find(selector));
}

/**
 * @param {HTMLElement} parent
 * @param {string[][]} facts Each is a label, a value, and perhaps a class.
 */
function appendFacts(parent, facts) {
	for (const [label, value, style = ""] of facts) {
		const pair = append(parent, "div");
		append(pair, "dt", label);
		append(pair, "dd", value).className = style;
	}
}

/**
 * Runs the action of a key that has no modifier but Shift. A letter may be in either case.
 * @param {KeyboardEvent} event
 * @param {Record<string, (() => void) | undefined>} actions
 */
function actOnKey(event, actions) {
	const action = actions[event.key] || actions[event.key.toLowerCase()];
	if (action && !event.ctrlKey && !event.metaKey && !event.altKey && !event.defaultPrevented) {
		event.preventDefault();
		action();
	}
}
