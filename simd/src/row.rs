//! One row of weights, which other threads may be reading and writing too.

use std::marker::PhantomData;
use std::ptr::NonNull;

use pulp::Simd;

/// Floats in a cache line. No SIMD register is wider.
pub const LINE: usize = 16;

#[cfg(target_arch = "x86_64")]
#[allow(unused_unsafe, reason = "the oldest Rust that we support needs it")]
static HAS_PREFETCHW: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
    // SAFETY: every x86-64 processor has `cpuid`, and this leaf.
    unsafe { std::arch::x86_64::__cpuid(0x8000_0001) }.ecx & (1 << 8) != 0
});

/// The address of a row, which keeps the row's owner borrowed.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    start: NonNull<f32>,
    width: usize,
    owner: PhantomData<&'a [f32]>,
}

impl Row<'_> {
    /// The row of `width` floats at `start`.
    ///
    /// # Safety
    ///
    /// `start` must begin a cache line, and the row must be padded to whole ones. While the result lives, all of
    /// them must be valid to read and write, and no reference may point to their floats.
    #[inline(always)]
    pub unsafe fn new(start: NonNull<f32>, width: usize) -> Self {
        Self { start, width, owner: PhantomData }
    }

    /// Registers in a row of that width.
    #[inline(always)]
    pub fn chunks<S: Simd>(width: usize) -> usize {
        let lanes = size_of::<S::f32s>() / size_of::<f32>();
        assert!(LINE.is_multiple_of(lanes), "a register must divide a cache line");
        width.div_ceil(lanes)
    }

    /// The first of the row's [`Row::chunks`] aligned registers. Panics unless the row has that width.
    #[inline(always)]
    pub fn registers<S: Simd>(self, width: usize) -> *mut S::f32s {
        assert!(self.width == width);
        self.start().cast()
    }

    #[inline(always)]
    pub(crate) fn start(self) -> *mut f32 {
        self.start.as_ptr()
    }

    /// Asks for the row's cache lines, ahead of their use. To `WRITE`, it asks to own them: a line that was only
    /// read must be taken from the other cores on a second trip.
    #[inline(always)]
    pub fn prefetch<const WRITE: bool>(self) {
        #[cfg(target_arch = "x86_64")]
        if WRITE && *HAS_PREFETCHW {
            for offset in (0..self.width).step_by(LINE) {
                let line = self.start().wrapping_add(offset).addr();
                // SAFETY: the processor has the instruction, a hint that touches no memory. The intrinsic for it
                // needs a target feature that stable Rust lacks.
                unsafe { std::arch::asm!("prefetchw [{}]", in(reg) line, options(nostack, readonly, preserves_flags)) }
            }
            return;
        }
        prefetch(self.start(), self.width);
    }

    /// Copies the row to the start of `into`.
    #[inline]
    pub fn read(self, into: &mut [f32]) {
        // SAFETY: the row holds `width` floats, the slice is cut to as many, and a slice is never a row.
        unsafe { self.start.as_ptr().copy_to_nonoverlapping(into[..self.width].as_mut_ptr(), self.width) }
    }

    /// Fills the row from the start of `from`.
    #[inline]
    pub fn write(self, from: &[f32]) {
        // SAFETY: as in `read`; `new` was promised that the floats may be written.
        unsafe { self.start.as_ptr().copy_from_nonoverlapping(from[..self.width].as_ptr(), self.width) }
    }
}

/// Asks for the cache lines of `count` values at `start`, ahead of their use.
#[inline(always)]
pub fn prefetch<T>(start: *const T, count: usize) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..count * size_of::<T>()).step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: a prefetch is a hint that reads nothing, so any address is allowed.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(start.cast::<i8>().wrapping_add(offset)) }
    }
    #[cfg(target_arch = "aarch64")]
    for offset in (0..count * size_of::<T>()).step_by(64) {
        let line = start.cast::<u8>().wrapping_add(offset).addr();
        // SAFETY: as above. Stable Rust has no intrinsic for this instruction.
        unsafe { std::arch::asm!("prfm pldl1keep, [{}]", in(reg) line, options(nostack, readonly, preserves_flags)) }
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let _ = (start, count);
}
