// Makes the system call of scenes.c from closures, a thread, and a drop that a panic runs.
#[inline(never)]
fn probe() -> u32 {
    std::os::unix::process::parent_id() + 1
}

struct Guard;

impl Drop for Guard {
    fn drop(&mut self) {
        assert!(probe() > 0);
    }
}

#[inline(never)]
fn descend(depth: u32) -> u32 {
    let _held = Guard;
    if depth == 0 {
        std::panic::resume_unwind(Box::new(0));
    }
    descend(depth - 1) + 1
}

fn main() {
    let mut numbers = vec![3, 1, 2];
    numbers.sort_by_key(|number| number + probe());
    assert!(std::thread::spawn(|| descend(2)).join().is_err());
}
