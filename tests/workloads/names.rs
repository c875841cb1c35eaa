// SPDX-License-Identifier: GPL-2.0-or-later
// A method of a generic type, called from a closure.
mod shop {
    pub struct Basket<T>(pub T);

    impl<T: Copy> Basket<T> {
        #[inline(never)]
        pub fn weigh(&self) -> T {
            for _ in 0..300_000_000u64 {
                unsafe { std::ptr::read_volatile(&self.0) };
            }
            self.0
        }
    }
}

#[inline(never)]
fn apply(work: &dyn Fn() -> u32) -> u32 {
    work() + 1
}

fn main() {
    let basket = shop::Basket(std::env::args().count() as u32);
    println!("{}", apply(&|| basket.weigh()));
}
