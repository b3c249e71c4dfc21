// Two instances of a generic function, whose names differ only in their hashes.
#[inline(never)]
fn work<T: Copy>(value: &T) -> T {
    unsafe { std::ptr::read_volatile(value) }
}

fn main() {
    work(&1u8);
    work(&2u64);
    work(&3u64);
}
