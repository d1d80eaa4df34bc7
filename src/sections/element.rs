//! What the rows of a section can hold.

use bytemuck::Pod;

use crate::kernels::Entry;

pub trait Element: Pod + Send + Sync {
    /// False for a value that no model holds.
    #[inline]
    fn is_sound(&self) -> bool {
        true
    }

    /// The number of the item, word or user that the value refers to.
    #[inline]
    fn index(&self) -> Option<u32> {
        None
    }
}

impl Element for u8 {}
impl Element for u32 {}

impl Element for u64 {}

impl Element for f32 {
    fn is_sound(&self) -> bool {
        self.is_finite()
    }
}

impl Element for Entry {
    fn is_sound(&self) -> bool {
        self.value.is_finite()
    }

    fn index(&self) -> Option<u32> {
        Some(self.index)
    }
}
