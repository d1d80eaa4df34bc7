//! Refuses work that cannot fit in memory. A failed allocation aborts the host, so it must never be tried.

mod machine;
mod work;

pub use self::work::Work;
use crate::error::{Result, invalid};

/// Less than this is not worth asking the system about.
const SMALL: usize = 16 << 20;

/// Fails unless the process can take `bytes` more. `task` is the subject of the message, and `advice` its end.
pub fn require(bytes: usize, task: &str, advice: &str) -> Result<()> {
    require_reserving(bytes, bytes, task, advice)
}

/// The same where more is `reserved` than is ever `used`.
fn require_reserving(used: usize, reserved: usize, task: &str, advice: &str) -> Result<()> {
    if reserved < SMALL {
        return Ok(());
    }
    let (bytes, obstacle) = match machine::free() {
        Some(free) if free < used => (used, format!("only {} is free", shown(free))),
        _ if !machine::can_reserve(reserved) => (reserved, "the process may not allocate that much".into()),
        _ => return Ok(()),
    };
    Err(invalid!("{task} needs about {} more memory, and {obstacle}; {advice}", shown(bytes)))
}

/// Call this between the stages of work on about that many bytes of input. It makes the host's own allocations wait, so
/// small work does without.
pub fn give_back(input: usize) {
    if input >= 4 * SMALL {
        machine::trim();
    }
}

fn shown(bytes: usize) -> String {
    if bytes < 1 << 30 { format!("{} MB", bytes >> 20) } else { format!("{:.1} GB", bytes as f64 / f64::from(1 << 30)) }
}

/// Watches something that grows while input of unknown size is read.
#[derive(Default)]
pub struct Meter {
    cleared: usize,
}

impl Meter {
    /// Fails unless there is room for the `held` bytes to grow by a quarter, to double as a `Vec` does, and to be sorted.
    #[inline]
    pub fn reach(&mut self, held: usize, kind: &str) -> Result<()> {
        self.require(held, held.saturating_mul(2), kind)
    }

    /// The same for what is never copied. A `Vec` uses only the part of its room that it fills.
    #[inline]
    pub fn reach_in_place(&mut self, held: usize, kind: &str) -> Result<()> {
        self.require(held, held / 2, kind)
    }

    #[inline]
    fn require(&mut self, held: usize, used: usize, kind: &str) -> Result<()> {
        if held <= self.cleared {
            return Ok(());
        }
        self.cleared = held + held / 4;
        require_reserving(
            used,
            held.saturating_mul(2),
            &format!("reading the {kind}"),
            &format!("point \"{kind}\" at a view of fewer rows"),
        )
    }
}
