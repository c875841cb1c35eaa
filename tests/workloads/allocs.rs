// SPDX-License-Identifier: GPL-2.0-or-later
// Rust's default allocator. Functions are named as in allocs.c.

// The compiler must not know where a value came from, or that it goes unused.
fn black_box<T>(value: T) -> T {
    let copy = unsafe { std::ptr::read_volatile(&value) };

    std::mem::forget(value);
    copy
}

#[repr(align(256))]
struct Wide(#[allow(dead_code)] [u8; 512]);

#[no_mangle]
#[inline(never)]
fn rust_4812_3812() {
    let mut grown = black_box(Vec::<u8>::with_capacity(1000));

    grown.reserve_exact(3000);
    std::mem::forget(black_box(grown));
    std::mem::forget(black_box(vec![0u8; 300]));
    std::mem::forget(black_box(Box::new(Wide([1; 512]))));
}

fn main() {
    rust_4812_3812();
}
