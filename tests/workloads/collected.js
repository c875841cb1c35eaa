// node --expose-gc collected.js ROUNDS eval|files: compiles, runs and frees one function after
// another, so that they share addresses.
// ownerN calls only jobN, and a stack with any other pair is false.
const vm = require('vm');

const digits = [0, 1, 2, 3, 4, 5, 6];
const owners = digits.map(n =>
	vm.runInThisContext(`(function owner${n}(job) { return job(); })`, '/owners.js'));
const run = process.argv[3] == 'files' ? vm.runInThisContext : text => (0, eval)(text);

// Every job's code has the same size, and runs long enough to be optimised.
function compile(n, round) {
	return run(`(function job${n}() {
		let sum = ${1000 + round};
		for (let i = 0; i < 1500000; i++)
			sum = (sum * 17 + i) & 0xffff;
		return sum;
	})`, `/job${round}.js`);
}

for (let round = 0; round < process.argv[2]; round++) {
	const n = round % digits.length;

	owners[n](compile(n, round));
	gc();
}
