// SPDX-License-Identifier: GPL-2.0-or-later
// Calls a method of a trait 3 times, and a generic function twice for each of two types.
use std::hint::black_box;

trait Handler {
    fn handle(&self) -> u32;
}

struct Server(u32);

impl Handler for Server {
    #[inline(never)]
    fn handle(&self) -> u32 {
        black_box(self.0) + 1
    }
}

#[inline(never)]
fn generic<T>(value: T) -> T {
    black_box(value)
}

fn main() {
    for i in 0..3 {
        black_box(black_box(&Server(i)).handle());
    }
    for i in 0..2 {
        black_box((generic(i as u8), generic(i as u64)));
    }
}
