// SPDX-License-Identifier: GPL-2.0-or-later
// node spin.js [MILLISECONDS]: recursion that is too deep to be inlined away.
function fibonacci(n) {
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

function churn(n) {
	return JSON.parse(JSON.stringify(Array.from({ length: n }, (_, i) => ({ i, text: `n${i}` }))));
}

function drive(milliseconds) {
	while (process.cpuUsage().user < milliseconds * 1000) {
		fibonacci(27);
		churn(2000);
	}
}

console.log(process.pid);
drive(Number(process.argv[2] || 700));
