//! Reads the vectors of another model: the inputs `vectors` and `embeddings`.

use super::dataset::{REPEATED, Reader};
use super::input::Only;
use super::values;
use crate::data::Imported;
use crate::error::{Result, invalid};
use crate::ids::Id;
use crate::kernels::Matrix;
use crate::memory::Meter;

impl Reader<'_> {
    /// Without a `width`, the first vector sets it. `take` answers `None` to skip a row, and false if it has had the
    /// id before.
    pub(super) fn vectors(
        &mut self,
        kind: &'static str,
        only: Option<&[Id]>,
        mut width: Option<usize>,
        mut take: impl FnMut(Id, Vec<f32>) -> Result<Option<bool>>,
    ) -> Result<()> {
        if self.inputs.get(kind).is_none() {
            return Ok(());
        }
        let read = if kind == "embeddings" { values::embedding } else { values::vector };
        self.scan(kind, only.map(|ids| Only { field: 0, ids }), |row| {
            let (Some(id), Some(vector)) = (row.get(0, values::id)?, row.get(1, read)?) else { return Ok(false) };
            let width = *width.get_or_insert(vector.len());
            if vector.len() != width {
                return Err(row.fault(1, &format!("has {} dimensions, and the others have {width}", vector.len())));
            }
            match take(id, vector)? {
                Some(false) => Err(row.fault(0, REPEATED)),
                taken => Ok(taken.is_some()),
            }
        })
    }

    /// All of them, for a training. A row is skipped if its item gets no `number`.
    pub(super) fn imported(
        &mut self,
        kind: &'static str,
        mut number: impl FnMut(Id) -> Option<u32>,
    ) -> Result<Imported> {
        /// Roughly what an item's id takes.
        const ID_BYTES: usize = 64;
        let (mut imported, mut meter) = (Imported::default(), Meter::default());
        self.vectors(kind, None, None, |id, vector| {
            let Some(item) = number(id) else { return Ok(None) };
            if imported.vectors.is_empty() {
                imported.vectors = Matrix::zeros((0, vector.len()));
            }
            meter.reach((item as usize + 1) * (size_of_val(&vector[..]) + ID_BYTES), kind)?;
            Ok(Some(imported.insert(item, &vector)))
        })?;
        match self.inputs.get(kind) {
            Some(input) if imported.vectors.is_empty() => {
                let of = if kind == "embeddings" { "of the items" } else { "to import" };
                Err(invalid!("\"{}\" holds no vectors {of}; fill it first", input.table))
            }
            _ => Ok(imported),
        }
    }
}
