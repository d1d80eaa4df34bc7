//! Fits the whole rating model.

use rayon::prelude::*;
use serde_json::json;

use super::biases::{Biases, RatingMatrix, Shrinkage};
use super::factors::{self, OPINION_WIDTH};
use super::features::Blocks;
use super::tuning::USUAL_LAMBDA;
use super::weights::Ridge;
use super::{Hyperparameters, ITEM_BIAS, ITEM_HEADER, ITEM_RATINGS, ItemSums, Ratings, TEXT_BIAS, USER_WIDTH};
use crate::error::Result;
use crate::job::Job;
use crate::kernels::regression::{self, Target};
use crate::kernels::{Entry, Matrix, MatrixExt, Ragged, Sparse, simd};
use crate::options::{Choice, Json, Options, Solver};
use crate::sections::{Resident, RoundedVector, Source};
use crate::signals::Signals;

/// A constant feature. Users mostly rate what they like, and it lets the weights take that out of the bias.
const INTERCEPT: f32 = 0.5;
/// One rating cannot tell a taste from a bias.
const FEWEST_RATINGS: usize = 2;
/// In `refine`, how much harder an item is held to its features than a user is held to zero.
const REFINE_STIFFNESS: f32 = 4.0;

/// What to fit for a user: all features of rated items, or only those that a new item has.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Serving {
    Rated,
    New,
}

impl Hyperparameters {
    /// A user's offset and the regression of the rest, given the row of each item.
    pub(super) fn problem<'a>(
        &self,
        serving: Serving,
        ratings: &[Entry],
        item: impl Fn(u32) -> &'a [f32],
    ) -> (f32, Ridge) {
        let offset = self.user_offset(serving, ratings, &item);
        let examples = ratings.iter().map(|rating| {
            let row = item(rating.index);
            (&row[ITEM_HEADER..], rating.value - self.baseline(serving, offset, row))
        });
        let width = if serving == Serving::Rated { self.blocks.width() } else { self.blocks.cold_width() };
        (offset, Ridge::new(width, if self.biases { INTERCEPT } else { 0.0 }, examples))
    }

    fn user_offset<'a>(&self, serving: Serving, ratings: &[Entry], item: impl Fn(u32) -> &'a [f32]) -> f32 {
        self.shrinkage.user_bias(ratings, self.mean, |rated| self.item_offset(serving, item(rated)))
    }

    fn item_offset(&self, serving: Serving, item: &[f32]) -> f32 {
        if serving == Serving::Rated { item[ITEM_BIAS] } else { item[TEXT_BIAS] - self.rated_text_bias }
    }

    pub(super) fn baseline(&self, serving: Serving, user_offset: f32, item: &[f32]) -> f32 {
        if self.biases { self.mean + user_offset + self.item_offset(serving, item) } else { 0.0 }
    }

    /// A user's row, weights and cold weights.
    pub(super) fn fit_user<'a>(
        &self,
        ratings: &[Entry],
        item: impl Fn(u32) -> &'a [f32],
        job: &Job,
    ) -> ([f32; USER_WIDTH], Vec<f32>, Vec<f32>) {
        // Ratings that are all the same, as check-ins or likes are, leave nothing to fit.
        let tells_nothing = self.biases && (ratings.len() < FEWEST_RATINGS || self.lowest == self.highest);
        let fit = |serving: Serving, lambda: f32, is_idle: bool| {
            if is_idle {
                return (self.user_offset(serving, ratings, &item), (Vec::new(), 0.0));
            }
            let (offset, problem) = self.problem(serving, ratings, &item);
            (offset, problem.solve(lambda, self.solver, self.iterations, job))
        };
        let (bias, (weights, more_bias)) = fit(Serving::Rated, self.lambda, tells_nothing);
        let (level, (cold, more_level)) = fit(Serving::New, self.cold_lambda, tells_nothing || !self.biases);
        let bias = if self.biases { bias + more_bias } else { 0.0 };
        ([bias, level, level + more_level, ratings.len() as f32], weights, cold)
    }

    pub(super) fn set_scale(&mut self, ratings: &[Entry]) {
        // Going through the shortest decimal turns float32's 0.1 back into the 0.1 that was stored.
        let decimal = |value: f32| value.to_string().parse().unwrap_or(f64::from(value));
        let values = || ratings.iter().map(|rating| rating.value);
        if let (Some(lowest), Some(highest)) = (values().reduce(f32::min), values().reduce(f32::max)) {
            (self.lowest, self.highest) = (decimal(lowest), decimal(highest));
        }
    }
}

/// What every stage of a fit reads.
#[derive(Clone, Copy)]
pub(super) struct Fitter<'a> {
    pub table: &'a RatingMatrix,
    pub signals: &'a Signals,
    pub source: &'a dyn Source,
    pub options: &'a Options,
    pub job: &'a Job,
}

impl Ratings {
    /// Replaces the model with one of `by_user`, which holds at least one rating. Gives the settings chosen.
    pub fn fit(
        &mut self,
        by_user: Sparse,
        signals: &Signals,
        source: &dyn Source,
        options: &Options,
        job: &Job,
    ) -> Result<Json> {
        job.begin("fitting biases")?;

        let table = RatingMatrix::new(by_user, signals.inventory.get(source)?.len());
        let (mean, users) = (table.mean(), table.by_user.len());
        let fitter = Fitter { table: &table, signals, source, options, job };
        let text = fitter.text_biases(mean)?;
        let expected: Vec<f32> = text.predictions.iter().map(|predicted| predicted + text.intercept).collect();
        let rated_text_bias =
            table.by_user.values().iter().map(|rating| f64::from(text.predictions[rating.at()])).sum::<f64>();
        let mut settings = Hyperparameters {
            mean,
            lowest: 0.0,
            highest: 0.0,
            biases: options.biases,
            solver: options.solver,
            iterations: options.iterations,
            shrinkage: Shrinkage::USUAL,
            lambda: options.lambda.unwrap_or(USUAL_LAMBDA),
            cold_lambda: options.lambda.unwrap_or(USUAL_LAMBDA),
            blocks: Blocks::new(signals, &table.by_item, users, options),
            usual_bias: text.intercept,
            rated_text_bias: (rated_text_bias / table.by_user.values().len() as f64) as f32,
        };
        settings.set_scale(table.by_user.values());
        job.begin("describing items")?;
        let mut items = fitter.item_rows(&text.predictions, settings.blocks)?;
        job.begin("choosing lambda")?;
        fitter.tune(&mut settings, &expected, &mut items)?;
        let biases = Biases::fit(&table, mean, &expected, settings.shrinkage);
        fitter.describe_ratings(&mut items, &settings, &biases)?;

        job.begin("fitting users")?;
        let mut fitted = fitter.fit_users(&settings, &items)?;
        if options.refine > 0 {
            let original = items.clone();
            for _ in 0..options.refine {
                fitter.refine(&mut items, &original, &fitted, &settings)?;
                fitted = fitter.fit_users(&settings, &items)?;
            }
        }
        self.clear();
        self.keep_items(items, settings.blocks, options.refine > 0);
        self.keep_users(fitted);
        self.trained_biases.set_all(&biases.users);
        let sums =
            |(bias, expected): (&f32, &f32)| ItemSums { residual: 0.0, ratings: 0.0, trained_offset: bias - expected };
        self.item_sums.set_all(&Vec::from_iter(biases.items.iter().zip(&expected).map(sums)));
        self.word_biases.set(text.weights);
        let mut chosen = Json::from_iter([
            ("biases".into(), json!(settings.biases)),
            ("lambda".into(), json!(settings.lambda)),
            ("solver".into(), json!(settings.solver.name())),
            ("refine".into(), json!(options.refine)),
            ("rating_scale".into(), json!([settings.lowest, settings.highest])),
        ]);
        chosen.extend((settings.solver == Solver::Gradient).then(|| ("iterations".into(), json!(settings.iterations))));
        self.settings.set(Some(settings));
        self.sum_up(source, &table.by_user).map(|()| chosen)
    }

    /// Features that have been refined cannot be worked out again.
    fn keep_items(&mut self, items: Matrix, blocks: Blocks, are_refined: bool) {
        if are_refined {
            return self.items.set_matrix(&items, Some(1));
        }
        let headers: Vec<f32> = items.row_slices().flat_map(|row| &row[..ITEM_HEADER]).copied().collect();
        self.items.set_dense(ITEM_HEADER, &headers, None);
        self.rater_factors
            .set_ragged(&unless_zero(items.row_slices().map(|row| &row[ITEM_HEADER + blocks.text_width()..])));
    }

    fn keep_users(&mut self, UserFits { rows, weights, cold_weights }: UserFits) {
        self.users.set_matrix(&rows, None);
        self.zero_weights.set_dense(weights.ncols(), &vec![0.0; weights.ncols()], Some(1));
        self.weights.set_ragged_in_pages_of(&unless_zero({ weights }.row_slices()), 16);
        self.cold_weights.set_ragged(&unless_zero(cold_weights.row_slices()));
    }
}

/// The rows, with an empty one for each that is all zeros.
fn unless_zero<'a>(rows: impl Iterator<Item = &'a [f32]>) -> Ragged<f32> {
    rows.map(|row| if simd::is_zero(row) { &[] } else { row }.iter().copied()).collect()
}

struct UserFits {
    rows: Matrix,
    weights: Matrix,
    cold_weights: Matrix,
}

impl Fitter<'_> {
    /// Regresses how well items are rated on their words.
    fn text_biases(self, mean: f32) -> Result<regression::LinearFit> {
        let Self { table, signals, source, options, job } = self;
        let items = table.by_item.len();
        let plain = Biases::fit(table, mean, &vec![0.0; items], Shrinkage::USUAL);
        let target = |ratings: &[Entry]| Target {
            value: Shrinkage { user: 0.0, item: 0.0 }.item_bias(ratings, mean, 0.0, |user| plain.users[user as usize]),
            weight: ratings.len() as f32 / (ratings.len() as f32 + Shrinkage::USUAL.item),
        };
        let targets: Vec<Target> = table.by_item.rows().map(target).collect();
        let (texts, words) = if options.uses("words") { signals.words.all_terms(source)? } else { Default::default() };
        regression::fit(&(0..items).map(|item| texts.row(item)).collect::<Vec<_>>(), words, &targets, job)
    }

    /// Each item's row, still without what depends on how it was rated.
    fn item_rows(self, text_biases: &[f32], blocks: Blocks) -> Result<Matrix> {
        let Self { table, signals, source, options, job } = self;
        signals.spaces().into_iter().flatten().try_for_each(|space| space.load_rows(source))?;
        let rank = blocks.raters.checked_sub(OPINION_WIDTH);
        let raters = rank.map(|rank| factors::raters(&table.by_item, table.by_user.len(), rank, options.seed, job));
        let raters = raters.transpose()?.unwrap_or_else(|| Matrix::zeros((table.by_item.len(), 0)));
        let mut items = Matrix::zeros((table.by_item.len(), ITEM_HEADER + blocks.width()));
        items.par_rows_mut().enumerate().try_for_each(|(item, row)| {
            (row[TEXT_BIAS], row[ITEM_RATINGS]) = (text_biases[item], table.by_item.row(item).len() as f32);
            row[ITEM_HEADER + blocks.text_width()..][..raters.ncols()].copy_from_slice(raters.row_slice(item));
            blocks.write_text(&mut row[ITEM_HEADER..], signals, &Resident, item as u32)
        })?;
        Ok(items)
    }

    /// Writes each item's bias and opinions into its row, from just the ratings in `table`.
    pub fn describe_ratings(self, items: &mut Matrix, settings: &Hyperparameters, biases: &Biases) -> Result<()> {
        items.par_rows_mut().zip(&biases.items).for_each(|(row, &bias)| row[ITEM_BIAS] = bias);
        if settings.blocks.raters > 0 {
            let opinions = factors::opinions(self.table, settings.mean, biases, self.options.seed, self.job)?;
            items.par_rows_mut().enumerate().for_each(|(item, row)| {
                let stored = &mut row[ITEM_HEADER + settings.blocks.text_width()..];
                stored[settings.blocks.raters - OPINION_WIDTH..].copy_from_slice(opinions.row_slice(item));
                RoundedVector::round(stored);
            });
        }
        Ok(())
    }

    fn fit_users(self, settings: &Hyperparameters, items: &Matrix) -> Result<UserFits> {
        let Self { table, job, .. } = self;
        let zeros = |width: usize| Matrix::zeros((table.by_user.len(), width.max(1)));
        let (mut rows, mut weights, mut cold_weights) =
            (zeros(USER_WIDTH), zeros(settings.blocks.width()), zeros(settings.blocks.cold_width()));
        let users = rows.par_rows_mut().zip(weights.par_rows_mut()).zip(cold_weights.par_rows_mut()).enumerate();
        users.filter(|(user, _)| !table.by_user.row(*user).is_empty()).try_for_each(
            |(user, ((row, weights), cold_weights))| {
                let fitted = settings.fit_user(table.by_user.row(user), |item| items.row_slice(item as usize), job);
                row.copy_from_slice(&fitted.0);
                simd::add_scaled(weights, 1.0, &fitted.1);
                simd::add_scaled(cold_weights, 1.0, &fitted.2);
                job.check()
            },
        )?;
        Ok(UserFits { rows, weights, cold_weights })
    }

    /// The other half of a round: with the users fixed, moves each item's features away from the `original` ones.
    fn refine(self, items: &mut Matrix, original: &Matrix, users: &UserFits, settings: &Hyperparameters) -> Result<()> {
        let Self { table, job, .. } = self;
        // Weights are in the ratings' unit, so the stiffness must be too.
        let left = |(user, rating): (u32, Entry)| {
            let user_bias = users.rows.row_slice(user as usize)[super::USER_BIAS];
            rating.value - settings.baseline(Serving::Rated, user_bias, original.row_slice(rating.at()))
        };
        let variance = table.by_user.pairs().map(|pair| f64::from(left(pair)).powi(2)).sum::<f64>()
            / table.by_user.values().len() as f64;
        let stiffness = REFINE_STIFFNESS * settings.lambda.max(1.0) * variance as f32;
        items.par_rows_mut().enumerate().try_for_each(|(item, row)| {
            let start = &original.row_slice(item)[ITEM_HEADER..];
            let examples = table.by_item.row(item).iter().map(|rating| {
                let weights = users.weights.row_slice(rating.at());
                (weights, left((rating.index, Entry::new(item as u32, rating.value))) - simd::dot(weights, start))
            });
            let (shift, _) = Ridge::new(start.len(), 0.0, examples).solve(stiffness, Solver::Normal, 0, job);
            row[ITEM_HEADER..]
                .iter_mut()
                .zip(start.iter().zip(shift))
                .for_each(|(value, (start, shift))| *value = start + shift);
            job.check()
        })
    }
}
