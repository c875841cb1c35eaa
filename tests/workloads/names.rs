// Takes 7 faults in a method of a generic type, called from a closure.
// Link it with fault_library.c.
mod shop {
    extern "C" {
        fn untouched_page() -> *mut u8;
    }

    pub struct Basket<T>(pub T);

    impl<T: Copy> Basket<T> {
        #[inline(never)]
        pub fn weigh(&self) -> T {
            for _ in 0..7 {
                unsafe { *untouched_page() = 1 };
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
