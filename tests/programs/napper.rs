//! Sleeps five times, for 2 ms each.
use std::{thread, time::Duration};

#[inline(never)]
fn nap(count: &mut u32) {
    thread::sleep(Duration::from_millis(2));
    *count += 1;
}

fn main() {
    let mut count = 0;
    while count < 5 {
        nap(&mut count);
    }
}
