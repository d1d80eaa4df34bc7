//! A page of rows, and the ways to store one.

use bytemuck::Pod;

use super::{Put, Rows, Take};

/// Some rows in memory.
#[derive(Clone)]
pub struct Page<T> {
    /// For each row, the count of values up to its end. Empty where rows have one width.
    pub ends: Vec<u32>,
    pub values: Vec<T>,
}

/// Reads a stored page, given its count of rows and the section's width; `None` if it is malformed. The bytes may
/// be forged, so it must neither panic nor allocate out of proportion to them. What it gives is checked afterwards.
pub type PageDecoder<T> = fn(bytes: &[u8], rows: usize, width: usize) -> Option<Page<T>>;

/// Where rows have one width, each value must take a byte at least; otherwise each row must. A shape that is larger
/// than that allows for the whole file counts as damaged.
#[derive(Clone, Copy)]
pub struct Codec<T> {
    pub encode: fn(page: &Page<T>, width: usize) -> Vec<u8>,
    pub decode: PageDecoder<T>,
}

/// A short way to store one row of any length. Each value must take a byte at least.
pub trait Packing<T> {
    fn put(row: &[T], bytes: &mut Vec<u8>);
    /// Appends a row of `count` values, which is not zero.
    fn take(bytes: &mut &[u8], count: usize, values: &mut Vec<T>) -> Option<()>;
}

struct Verbatim;

impl Packing<u8> for Verbatim {
    fn put(row: &[u8], bytes: &mut Vec<u8>) {
        bytes.extend(row);
    }

    fn take(bytes: &mut &[u8], count: usize, values: &mut Vec<u8>) -> Option<()> {
        bytes.split_off(..count).map(|row| values.extend(row))
    }
}

/// For values that are made of `u32`s, most of them small.
pub struct Varints;

impl<T: Pod> Packing<T> for Varints {
    fn put(row: &[T], bytes: &mut Vec<u8>) {
        bytemuck::cast_slice::<T, u32>(row).iter().for_each(|&number| bytes.whole(number.into()));
    }

    fn take(bytes: &mut &[u8], count: usize, values: &mut Vec<T>) -> Option<()> {
        let first = values.len();
        values.resize(first + count, T::zeroed());
        for number in bytemuck::cast_slice_mut::<T, u32>(&mut values[first..]) {
            *number = bytes.whole()?.try_into().ok()?;
        }
        Some(())
    }
}

impl Rows<u8> {
    /// Rows of bytes that are stored as they are. An empty one takes one byte.
    pub fn of_bytes(name: &'static str) -> Self {
        Self::versioned(name, 1, Codec::packed::<Verbatim>())
    }
}

impl<T: Pod> Codec<T> {
    /// For each row, the count of its values and then the row as `P` packs it.
    pub const fn packed<P: Packing<T>>() -> Self {
        Self { encode: Page::encode_packed::<P>, decode: Page::decode_packed::<P> }
    }

    /// For a section of width one: its values, as `P` packs them.
    pub const fn packed_column<P: Packing<T>>() -> Self {
        Self { encode: Page::encode_column::<P>, decode: Page::decode_column::<P> }
    }

    /// The ends and then the values, as they lie in memory.
    pub const PLAIN: Self = Self { encode: Page::encode_plain, decode: Page::decode_plain };
}

impl<T: Pod> Page<T> {
    fn encode_plain(&self, _width: usize) -> Vec<u8> {
        [bytemuck::cast_slice(&self.ends), bytemuck::cast_slice(&self.values)].concat()
    }

    pub fn decode_plain(bytes: &[u8], rows: usize, width: usize) -> Option<Self> {
        let (ends, values) =
            bytes.split_at_checked(if width == 0 { rows.checked_mul(size_of::<u32>())? } else { 0 })?;
        let is_whole = values.len().is_multiple_of(size_of::<T>());
        is_whole
            .then(|| Self { ends: bytemuck::pod_collect_to_vec(ends), values: bytemuck::pod_collect_to_vec(values) })
    }

    fn encode_packed<P: Packing<T>>(&self, _width: usize) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (&start, &end) in [0].iter().chain(&self.ends).zip(&self.ends) {
            bytes.whole((end - start).into());
            if end > start {
                P::put(&self.values[start as usize..end as usize], &mut bytes);
            }
        }
        bytes
    }

    fn decode_packed<P: Packing<T>>(mut bytes: &[u8], rows: usize, _width: usize) -> Option<Self> {
        let (mut ends, mut values) = (Vec::with_capacity(rows.min(bytes.len())), Vec::new());
        for _ in 0..rows {
            let count = usize::try_from(bytes.whole()?).ok().filter(|&count| count <= bytes.len())?;
            if count > 0 {
                values.reserve(count);
                P::take(&mut bytes, count, &mut values)?;
            }
            ends.push(values.len().try_into().ok()?);
        }
        values.shrink_to_fit();
        bytes.is_empty().then_some(Self { ends, values })
    }

    fn encode_column<P: Packing<T>>(&self, _width: usize) -> Vec<u8> {
        let mut bytes = Vec::new();
        P::put(&self.values, &mut bytes);
        bytes
    }

    fn decode_column<P: Packing<T>>(mut bytes: &[u8], rows: usize, _width: usize) -> Option<Self> {
        let mut values = Vec::with_capacity(Some(rows).filter(|&rows| rows <= bytes.len())?);
        P::take(&mut bytes, rows, &mut values)?;
        bytes.is_empty().then_some(Self { ends: Vec::new(), values })
    }

    /// Whether this is exactly that many rows of that width.
    pub(super) fn has_shape(&self, rows: usize, width: usize) -> bool {
        let count = self.ends.last().map_or(rows.checked_mul(width), |&end| Some(end as usize));
        self.ends.len() == if width == 0 { rows } else { 0 }
            && self.ends.is_sorted()
            && count == Some(self.values.len())
    }
}
