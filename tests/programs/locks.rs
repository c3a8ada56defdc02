// The main thread waits for a Mutex, and then four times on a Condvar.
use std::sync::{mpsc, Condvar, Mutex};
use std::thread;
use std::time::Duration;

#[no_mangle]
static SHARED: Mutex<u32> = Mutex::new(0);
static ROUND: Mutex<u32> = Mutex::new(0);
static NEXT_ROUND: Condvar = Condvar::new();

fn main() {
    let (held, is_held) = mpsc::channel();
    let holder = thread::Builder::new().name("holder".into()).spawn(move || {
        let guard = SHARED.lock().unwrap();
        held.send(()).unwrap();
        thread::sleep(Duration::from_millis(60));
        drop(guard);
        for _ in 0..4 {
            thread::sleep(Duration::from_millis(20));
            *ROUND.lock().unwrap() += 1;
            NEXT_ROUND.notify_one();
        }
    });
    is_held.recv().unwrap();
    *SHARED.lock().unwrap() += 1;
    drop(NEXT_ROUND.wait_while(ROUND.lock().unwrap(), |round| *round < 4));
    holder.unwrap().join().unwrap();
}
