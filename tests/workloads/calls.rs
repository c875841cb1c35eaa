// SPDX-License-Identifier: GPL-2.0-or-later
// Calls a method of a trait 3 times.
use std::ptr::read_volatile;

trait Handler {
    fn handle(&self) -> u32;
}

struct Server(u32);

impl Handler for Server {
    #[inline(never)]
    fn handle(&self) -> u32 {
        unsafe { read_volatile(&self.0) }
    }
}

fn main() {
    println!("{}", (0..3).map(|i| Server(i).handle()).sum::<u32>());
}
