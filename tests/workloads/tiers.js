// node --allow-natives-syntax --sparkplug --expose-gc tiers.js LIBRARY: once the file `go` exists,
// reaches fault_library.c through each kind of frame. Tests find lines by the comments on them.
const fs = require('fs');
const addon = { exports: {} };

process.dlopen(addon, process.argv[2]);

let action = () => 0;
// Optimised code never inlines it, so that a change of action leaves that code in place.
function act() { return action(); }

function interpreted() {
	let sum = 1;

	sum += act(); // in interpreted
	return sum;
}

function baseline(count) {
	let sum = 100000 * count; // a wide operand

	sum += act(); // in baseline
	return sum + 1;
}

function inner(count) {
	count *= 2;
	return act() + count; // in inner
}

function middle(count) {
	count += 3;
	return inner(count) + 1; // in middle
}

function optimised(count) {
	count -= 1;
	return middle(count) + 2; // in optimised
}

function* größe𝒳() { yield act(); }

class Shape {
	static nested = {};

	constructor() { this.area; }
	get area() { return [1].map(() => größe𝒳().next()); }
}

Shape.nested.inferred = function() { return new Shape(); };

function drive() {
	interpreted();
	baseline(1);
	optimised(1);
	Shape.nested.inferred();
}

%NeverOptimizeFunction(act);
for (const each of [inner, middle, optimised])
	%PrepareFunctionForOptimization(each);
drive();
drive();
%CompileBaseline(baseline);
if (process.env.MAGLEV)
	%OptimizeMaglevOnNextCall(optimised);
else
	%OptimizeFunctionOnNextCall(optimised);
drive();
gc();
gc();

console.log(process.pid);
setInterval(function tick() {
	if (fs.existsSync('go') && !fs.existsSync('done')) {
		action = function fault() { addon.exports(); return 0; };
		drive();
		fs.writeFileSync('done', '');
	}
}, 20);
