// What node runs: objects, closures, maps, strings, sorting and JSON, long enough to be compiled.

/**
 * @param {number} count
 * @returns {{id: number, customer: string, amount: number}[]}
 */
function makeOrders(count) {
	return Array.from({ length: count }, (_, id) => ({
		id,
		customer: `customer ${(id * 7919) % 4001}`,
		amount: (id * 37) % 500,
	}));
}

let best = 0;
for (let round = 0; round < 20; round++) {
	/** @type {Map<string, number>} */
	const totals = new Map();
	for (const order of JSON.parse(JSON.stringify(makeOrders(20000)))) {
		totals.set(order.customer, (totals.get(order.customer) || 0) + order.amount);
	}
	best += [...totals.values()].sort((a, b) => b - a)[0];
}
console.log(best);
