//! Whether the process was started with no standard output, as by `>&-`.
//!
//! Before `main`, Rust opens `/dev/null` in its place, and every write then succeeds. So this looks earlier still.

use std::sync::atomic::{AtomicBool, Ordering};

static WAS_CLOSED: AtomicBool = AtomicBool::new(false);

#[cfg(target_os = "linux")]
#[used]
#[allow(unsafe_code, reason = "the section holds functions to call at start-up, and this is one")]
#[unsafe(link_section = ".init_array")]
static LOOK: extern "C" fn() = {
    extern "C" fn look() {
        use std::os::fd::AsFd;
        WAS_CLOSED.store(std::io::stdout().as_fd().try_clone_to_owned().is_err(), Ordering::Relaxed);
    }
    look
};

pub fn was_closed() -> bool {
    WAS_CLOSED.load(Ordering::Relaxed)
}
