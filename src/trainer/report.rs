//! What a training chose, measured and found wrong, for its summary.

use rayon::prelude::*;
use serde_json::json;

use crate::data::Dataset;
use crate::embeddings::LearnedVectors;
use crate::error::Result;
use crate::events::actors::Actors;
use crate::events::conventions::Conventions;
use crate::events::log::Log;
use crate::options::{Json, Options};

#[derive(Default)]
pub struct Report {
    pub settings: Json,
    pub figures: Json,
    pub warnings: Vec<String>,
}

impl Report {
    pub(super) fn describe_events(
        &mut self,
        actors: &Actors,
        log: &Log,
        conventions: &Conventions,
        options: &Options,
    ) -> Result<()> {
        self.warnings.extend(conventions.kinds.check(log, options)?);
        if !actors.left_out.is_empty() {
            self.figures.insert("sampled_events".into(), json!(log.events().len() + log.impressions.values().len()));
        }
        let unused = conventions.unused_times(actors);
        self.figures.insert("unused_times".into(), json!(unused));
        if unused > 0 && conventions.has_wrong_times(actors) {
            self.warnings.push(format!("{unused} rows have a time that is far from the others, ahead of everyone else's, or shared by a great many \
                 people; they count as having none"));
        }
        if !conventions.kinds.is_empty() {
            self.settings.extend(conventions.kinds.settings());
        }
        if let Some(clock) = conventions.clock {
            self.settings.extend(
                [("half_life", clock.half_life), ("pause", clock.pause)]
                    .map(|(name, length)| (name.into(), json!(clock.in_log_units(length)))),
            );
        }
        let robots: Vec<usize> =
            actors.par_all().filter(|records| conventions.is_robot(records)).map(|robot| robot.rows.len()).collect();
        if let Some(most) = robots.iter().max() {
            self.warnings.push(format!(
                "{} users or sessions have up to {most} events each, far more than the others; they are taken for robots, and not learned from",
                robots.len()
            ));
        }
        Ok(())
    }

    pub(super) fn describe(&mut self, data: &Dataset, embeddings: &mut LearnedVectors) {
        let vocabulary = &data.corpus.vocabulary;
        self.figures.extend([
            ("items".into(), json!(data.listed)),
            ("users".into(), json!(data.users.len())),
            ("words".into(), json!(vocabulary.len())),
            ("tokens".into(), json!(data.corpus.texts.values().len())),
        ]);
        self.figures.append(&mut embeddings.figures);
        self.settings.insert("dimensions".into(), json!(embeddings.items.ncols()));
        self.settings.append(&mut embeddings.settings);
        self.settings.extend([
            ("min_count".into(), json!(vocabulary.min_count)),
            ("max_vocabulary".into(), json!(vocabulary.max_size)),
        ]);
        self.settings.extend(vocabulary.analyzer.settings());
    }

    pub(super) fn describe_run(&mut self, used: &[String], options: &Options) {
        self.settings.extend([
            ("signals".into(), json!(used)),
            ("seed".into(), json!(options.seed)),
            ("threads".into(), json!(rayon::current_num_threads())),
            ("simd".into(), json!(crate::kernels::simd::chosen().0)),
        ]);
    }
}
