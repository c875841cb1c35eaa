// Takes 7 faults in code that is inlined through a method and a generic function.
// Link it with fault_library.c.
extern "C" {
    fn untouched_page() -> *mut u8;
}

struct Mixer(u8);

impl Mixer {
    #[inline(always)]
    fn inner(&self) {
        unsafe { *untouched_page() = self.0 } // the hot line
    }
}

#[inline(always)]
fn middle<T: Into<u8>>(x: T) {
    Mixer(x.into()).inner()
}

#[inline(never)]
fn outer(x: u8) -> u8 {
    for _ in 0..7 {
        middle(x);
    }
    x
}

fn main() {
    std::process::exit(outer(std::env::args().count() as u8) as i32 - 1);
}
