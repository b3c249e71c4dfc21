//! Panics that run clean-ups and are caught.

/// A value that the compiler cannot know.
fn opaque(value: bool) -> bool {
    unsafe { std::ptr::read_volatile(&value) }
}

std::arch::global_asm!(
    ".globl mark_drop, mark_caught",
    ".type mark_drop,@function\nmark_drop: ret\n.size mark_drop,1",
    ".type mark_caught,@function\nmark_caught: ret\n.size mark_caught,1",
);

extern "C" {
    fn mark_drop();
    fn mark_caught();
}

struct Guard;

impl Drop for Guard {
    fn drop(&mut self) {
        unsafe { mark_drop() }
    }
}

// expect *;panics::main;*panics::outer;panics::inner;*mark_drop 10
#[inline(never)]
fn inner() {
    let _guard = Guard;
    if opaque(true) {
        std::panic::resume_unwind(Box::new(()));
    }
}

#[inline(never)]
fn outer() {
    inner();
    opaque(false);
}

// expect *;panics::main;mark_caught 10
fn main() {
    for _ in 0..10 {
        if std::panic::catch_unwind(outer).is_err() {
            unsafe { mark_caught() }
        }
    }
}
