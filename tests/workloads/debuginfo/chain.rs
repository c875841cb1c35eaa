// SPDX-License-Identifier: GPL-2.0-or-later
// Hot code inlined through a method and a generic function.
struct Mixer(u64);

impl Mixer {
    #[inline(always)]
    fn inner(&self, x: u64) -> u64 {
        x / (x % self.0 + 3) + x * 31 + 7 // the hot line
    }
}

#[inline(always)]
fn middle<T: Into<u64>>(x: T) -> u64 {
    Mixer(1021).inner(x.into()) ^ 5
}

#[inline(never)]
fn outer(mut x: u64) -> u64 {
    for _ in 0..30_000_000 {
        x = middle(x);
    }
    x
}

fn main() {
    let x = outer(std::env::args().count() as u64);
    std::process::exit((x == 42) as i32);
}
