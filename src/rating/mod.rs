//! Predicted ratings: a mean, a bias for the user and for the item, and the user's weights on the item's features.

pub mod biases;
mod factors;
mod features;
mod fit;
mod tuning;
mod update;
mod weights;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use self::features::Blocks;
use crate::error::Result;
use crate::kernels::simd;
use crate::options::{Solver, choice};
use crate::sections::{Blob, Codec, Column, Element, Page, Rows, Section, Sections, Source, sections};
use crate::signals::Signals;

choice!(
    /// What a result rests on.
    Basis {
        Personal = "personal",
        /// The item has no events yet.
        Content = "content",
        /// The user is unknown.
        Popular = "popular",
        /// The item is unknown.
        Average = "average",
    }
);

#[derive(Clone, Serialize, Deserialize)]
struct Hyperparameters {
    mean: f32,
    lowest: f64,
    highest: f64,
    biases: bool,
    solver: Solver,
    iterations: usize,
    shrinkage: biases::Shrinkage,
    lambda: f32,
    cold_lambda: f32,
    blocks: Blocks,
    /// The bias of an item whose text says nothing.
    usual_bias: f32,
    /// The mean of `TEXT_BIAS` over all ratings.
    rated_text_bias: f32,
}

/// An item's row starts with these, and goes on with its features.
const ITEM_BIAS: usize = 0;
/// What the item's text adds to the bias that it is expected to have.
const TEXT_BIAS: usize = 1;
const ITEM_RATINGS: usize = 2;
const ITEM_HEADER: usize = 3;

/// A user's row.
const USER_BIAS: usize = 0;
/// The user's own mean above the overall one. People rate items that are better than the average one, so this
/// is the better start for an item that has no bias of its own yet.
const USER_LEVEL: usize = 1;
/// That level, as it goes with the cold weights.
const USER_COLD_LEVEL: usize = 2;
const USER_RATINGS: usize = 3;
const USER_WIDTH: usize = 4;

/// What it takes to add a rating to an item's bias, or to take one out.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct ItemSums {
    /// Of the ratings, each less the mean and its user's `trained_bias`.
    residual: f64,
    ratings: f32,
    /// How far the training put the item's bias above what its text predicts. Users are fitted against that.
    trained_offset: f32,
}

impl Element for ItemSums {
    fn is_sound(&self) -> bool {
        self.residual.is_finite() && self.ratings >= 0.0 && self.trained_offset.is_finite()
    }
}

sections! {
    pub struct Ratings {
        /// `None` if the model has seen no rating.
        settings: Blob<Option<Hyperparameters>> = Blob::new("rating_settings"),
        /// The features are left out of these rows where they can be worked out from the signals and `rater_factors`.
        items: Rows<f32> = Rows::new("rating_items"),
        rater_factors: Rows<f32> = Rows::rounded("rater_factors"),
        item_sums: Column<ItemSums> = Column::new("rating_sums"),
        users: Rows<f32> = Rows::new("rating_users"),
        /// Each user's bias at the training. Items are fitted against these.
        pub trained_biases: Column<f32> = Column::new("trained_user_biases"),
        /// One to a page, so that a view can show the page as it is. For an empty row it shows `zero_weights`.
        pub weights: Rows<f32> = Rows::versioned("user_weights", 1, BARE),
        zero_weights: Rows<f32> = Rows::new("zero_weights"),
        /// Each user's weights on the features that a new item has.
        pub cold_weights: Rows<f32> = Rows::rounded("rounded_cold_weights"),
        /// Each word's part in `TEXT_BIAS`.
        word_biases: Blob<Vec<f32>> = Blob::new("word_biases"),
    }
}

/// A page is the values of its one row, however many those are.
const BARE: Codec<f32> = Codec {
    encode: |page, _| bytemuck::cast_slice(&page.values).to_vec(),
    decode: |bytes, _, width| {
        let Page { values, .. } = Page::<f32>::decode_plain(bytes, 0, 1)?;
        Some(Page { ends: Vec::from_iter((width == 0).then_some(values.len() as u32)), values })
    },
};

impl Ratings {
    /// Says what the stored settings must be, in a model that has just been opened.
    pub fn validate(&mut self, items: usize, users: usize) -> Result<()> {
        self.items.validate_dense(items)?;
        self.rater_factors.validate_sparse(items, usize::MAX)?;
        self.item_sums.validate(items)?;
        self.trained_biases.validate(users)?;
        self.cold_weights.validate_sparse(users, usize::MAX)?;
        self.zero_weights.validate_dense(1)?;
        self.users.validate_dense(users)?;
        self.weights.validate_dense(users)?;
        let width = self.items.width();
        self.settings.expect(move |settings| {
            settings.as_ref().is_none_or(|settings| {
                settings.blocks.width() <= 2 * crate::limits::DIMENSIONS
                    && [ITEM_HEADER, ITEM_HEADER + settings.blocks.width()].contains(&width)
                    && (settings.highest - settings.lowest).is_finite()
                    && settings.iterations <= 1_000_000
            })
        });
        Ok(())
    }

    pub fn clear(&mut self) {
        self.sections_mut().into_iter().for_each(|section| section.clear());
    }

    /// The sections that tell of single people.
    pub fn personal(&self) -> Vec<&dyn Section> {
        let fits: Vec<&dyn Section> = vec![&self.users, &self.weights, &self.cold_weights];
        [self.trained_biases.sections(), fits].concat()
    }

    /// An item's row with its features, which for an item past the last is all zeros.
    fn item_row(&self, source: &dyn Source, signals: &Signals, blocks: Blocks, item: u32) -> Result<Vec<f32>> {
        let mut row = self.items.row(source, item)?.to_vec();
        let is_whole = row.len() != ITEM_HEADER;
        row.resize(ITEM_HEADER + blocks.width(), 0.0);
        if !is_whole {
            blocks.write_text(&mut row[ITEM_HEADER..], signals, source, item)?;
            simd::add_scaled(&mut row[ITEM_HEADER + blocks.text_width()..], 1.0, self.rater_factors.row(source, item)?);
        }
        Ok(row)
    }

    /// The lowest and the highest rating; `None` if the model has seen none.
    pub fn range(&self, source: &dyn Source) -> Result<Option<[f32; 2]>> {
        Ok(self.settings.get(source)?.as_ref().map(|settings| [settings.lowest as f32, settings.highest as f32]))
    }

    /// Loads at once what predicting for every item reads.
    pub fn load_items(&self, source: &dyn Source, signals: &Signals) -> Result<()> {
        if self.items.width() == ITEM_HEADER {
            signals.spaces().into_iter().flatten().try_for_each(|space| space.load_rows(source))?;
        }
        self.rater_factors.load(source)?;
        self.items.load(source)
    }

    /// `None` for a user who has rated nothing.
    pub fn user_bias(&self, source: &dyn Source, user: u32) -> Result<Option<f32>> {
        Ok(self.rater(source, Some(user))?.map(|(_, row)| row[USER_BIAS]))
    }

    fn rater(&self, source: &dyn Source, user: Option<u32>) -> Result<Option<(u32, &[f32; USER_WIDTH])>> {
        let Some(user) = user else { return Ok(None) };
        let row = self.users.row(source, user)?.first_chunk::<USER_WIDTH>();
        Ok(row.filter(|row| row[USER_RATINGS] > 0.0).map(|row| (user, row)))
    }

    /// The prediction, on the ratings' scale; `None` if the model has seen no rating.
    pub fn predict(
        &self,
        source: &dyn Source,
        signals: &Signals,
        user: Option<u32>,
        item: Option<u32>,
    ) -> Result<Option<(f64, Basis)>> {
        let Some(settings) = self.settings.get(source)? else { return Ok(None) };
        let row = item.map(|item| self.item_row(source, signals, settings.blocks, item)).transpose()?;
        let item = row.as_ref().and_then(|row| row.split_first_chunk::<ITEM_HEADER>());
        let (above_mean, basis) = match (self.rater(source, user)?, item) {
            (None, None) => (0.0, Basis::Average),
            (Some((_, user)), None) => (user[USER_LEVEL], Basis::Average),
            (None, Some((item, _))) => (item[ITEM_BIAS], Basis::Popular),
            (Some((number, user)), Some((item, features))) if item[ITEM_RATINGS] > 0.0 || !settings.biases => {
                let taste = simd::dot(self.weights.row(source, number)?, features);
                let biases = if settings.biases { user[USER_BIAS] + item[ITEM_BIAS] } else { -settings.mean };
                (biases + taste, if item[ITEM_RATINGS] > 0.0 { Basis::Personal } else { Basis::Content })
            }
            (Some((number, user)), Some((item, features))) => {
                let taste = simd::dot(self.cold_weights.row(source, number)?, features);
                (user[USER_COLD_LEVEL] + item[TEXT_BIAS] - settings.rated_text_bias + taste, Basis::Content)
            }
        };
        let rating = f64::from(settings.mean) + f64::from(above_mean);
        Ok(Some((rating.max(settings.lowest).min(settings.highest), basis)))
    }
}
