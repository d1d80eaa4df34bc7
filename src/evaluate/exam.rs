//! Puts each round's questions to every system, and keeps their marks.

use hashbrown::HashSet;
use rayon::prelude::*;

use super::baselines::{self, Averages, BoughtTogether, ClickCounts, Popularity};
use super::estimate::{Estimate, Observations};
use super::measures::{self, TOP};
use super::questions::{Query, Question, Round};
use super::{Figure, Measure};
use crate::error::{Error, Result};
use crate::events::activity::Activity;
use crate::ids::{Id, Ids};
use crate::job::Job;
use crate::kernels::{self, Entry, Ragged, Sparse};
use crate::model::Model;
use crate::options::Options;
use crate::options::lists::{ListOptions, Repeats};
use crate::recommender::Recommender;
use crate::recommender::items::Subject;
use crate::sections::Resident;
use crate::updater::Updater;

/// Of several labels an item, the `labels` measure takes this many of the most used, as Djuric et al. did.
const GENRES: usize = 8;
const PERSONAL: [Measure; 5] = [Measure::Ndcg, Measure::Reorder, Measure::Basket, Measure::Audience, Measure::NextHit];

/// One system's marks for one measure.
struct Sheet {
    system: &'static str,
    measure: Measure,
    /// `None` if all trials share it.
    trial: Option<usize>,
    marks: Observations,
    /// The items that its lists have held.
    offered: HashSet<u32>,
    /// For a measure that is not a mean of marks.
    whole: Option<Estimate>,
}

pub struct Exam {
    /// They differ only in how users are fitted, and so share one training.
    trials: Vec<Options>,
    wanted: Vec<Measure>,
    /// Questions and labels go by these numbers, and a model by its own.
    items: Ids,
    users: Ids,
    /// A row for each item.
    labels: Ragged<u32>,
    listed: usize,
    sheets: Vec<Sheet>,
}

type Papers = [(Measure, Vec<Question>)];

impl Exam {
    pub fn new(trials: &[Options], wanted: &[Measure], [items, users]: [&Ids; 2], labels: Ragged<u32>) -> Self {
        Self {
            trials: trials.into(),
            wanted: wanted.into(),
            items: items.clone(),
            users: users.clone(),
            labels,
            listed: 0,
            sheets: Vec::new(),
        }
    }

    /// Whether the round has any question for a measure that is wanted.
    pub(super) fn can_ask(&self, round: &Round) -> bool {
        self.asks_ratings(round)
            || !self.papers(round, true).is_empty()
            || self.wanted.contains(&Measure::Labels) && !self.labelled(round).is_empty()
    }

    /// Examines a model that has seen just the round's known events. Labels are asked about in the last round alone.
    pub(super) fn sit(&mut self, round: &Round, is_last: bool, model: &mut Model, job: &Job) -> Result<()> {
        job.begin("measuring")?;
        let papers = self.papers(round, is_last);
        self.listed = round.listed().count();
        self.mark("recsys", &papers, |exam, query| exam.ask(model, query), job)?;
        model.by_vectors_alone(|model| self.mark("vectors", &papers, |exam, query| exam.ask(model, query), job))?;
        self.mark_baselines(round, &papers, job)?;
        if is_last && self.wanted.contains(&Measure::Labels) {
            self.mark_labels(model, round.seed, job)?;
        }
        if self.asks_ratings(round) {
            self.mark_ratings(round, model, job)?;
        }
        Ok(())
    }

    /// Each trial's figures.
    pub fn figures(&self) -> Vec<Vec<Figure>> {
        // Coverage is that of the users' lists or, where there are none, of the lists of what to open next.
        let has_users = self.sheets.iter().any(|sheet| sheet.measure == Measure::Ndcg);
        let covered = if has_users { Measure::Ndcg } else { Measure::NextHit };
        let figures = |&Sheet { system, measure, ref marks, ref offered, whole, .. }: &Sheet| {
            let mean =
                if measure == Measure::Rmse { marks.mean(f64::INFINITY).map(Estimate::sqrt) } else { marks.mean(1.0) };
            let coverage = (measure == covered && system != "click_counts")
                .then(|| Estimate::of_share(offered.len() as f64 / self.listed.max(1) as f64, self.listed));
            let both = [(measure, whole.or(mean)), (Measure::Coverage, coverage)].into_iter();
            both.filter_map(move |(measure, estimate)| Some(Figure { system, measure, estimate: estimate? }))
        };
        let of_trial = |trial: usize| {
            let own = self.sheets.iter().filter(|sheet| sheet.trial.is_none_or(|only| only == trial));
            own.flat_map(figures).filter(|figure| self.wanted.contains(&figure.measure)).collect()
        };
        (0..self.trials.len()).map(of_trial).collect()
    }

    fn asks_ratings(&self, round: &Round) -> bool {
        self.wanted.contains(&Measure::Rmse) && !round.known_ratings.is_empty() && !round.held_ratings.is_empty()
    }

    fn labelled(&self, round: &Round) -> Vec<u32> {
        round.listed().filter(|&item| !self.labels.row(item as usize).is_empty()).collect()
    }

    fn papers(&self, round: &Round, with_labels: bool) -> Vec<(Measure, Vec<Question>)> {
        let mut papers: Vec<(Measure, Vec<Question>)> = Vec::new();
        for measure in PERSONAL {
            let has_users = papers.iter().any(|paper| paper.0 == Measure::Ndcg);
            let is_for_coverage = measure == Measure::Ndcg || measure == Measure::NextHit && !has_users;
            if self.wanted.contains(&measure) || is_for_coverage && self.wanted.contains(&Measure::Coverage) {
                papers.extend(Some((measure, round.questions(measure))).filter(|paper| !paper.1.is_empty()));
            }
        }
        if with_labels && self.wanted.contains(&Measure::Similar) {
            let items = super::split::sample(self.labelled(round), &mut kernels::random(round.seed, 12));
            let question = |item: u32| Question { cluster: item, query: Query::Similar { item }, wanted: Vec::new() };
            papers.extend((!items.is_empty()).then(|| (Measure::Similar, items.into_iter().map(question).collect())));
        }
        papers
    }

    fn sheet(&mut self, system: &'static str, measure: Measure, trial: Option<usize>) -> &mut Sheet {
        let found =
            self.sheets.iter().position(|sheet| (sheet.system, sheet.measure, sheet.trial) == (system, measure, trial));
        let (place, (marks, offered, whole)) = (found.unwrap_or(self.sheets.len()), Default::default());
        self.sheets.extend(found.is_none().then_some(Sheet { system, measure, trial, marks, offered, whole }));
        &mut self.sheets[place]
    }

    fn mark<'a>(
        &mut self,
        system: &'static str,
        papers: impl IntoIterator<Item = &'a (Measure, Vec<Question>)>,
        answer: impl Fn(&Self, &Query) -> Result<Vec<u32>> + Sync,
        job: &Job,
    ) -> Result<()> {
        for (measure, questions) in papers {
            let marked = |question: &Question| {
                let list = job.check().and_then(|()| answer(self, &question.query))?;
                Ok((self.score(question, &list), list))
            };
            // Collected in order, so that sums come out the same on any number of threads.
            let marked: Vec<(f64, Vec<u32>)> = questions.par_iter().map(marked).collect::<Result<_>>()?;
            let sheet = self.sheet(system, *measure, None);
            for (question, (mark, list)) in questions.iter().zip(marked) {
                sheet.marks.add(question.cluster, mark);
                sheet.offered.extend(list);
            }
        }
        Ok(())
    }

    fn score(&self, Question { query, wanted, .. }: &Question, list: &[u32]) -> f64 {
        let labels = |item: u32| self.labels.row(item as usize);
        match query {
            Query::Next { .. } => f64::from(list.contains(&wanted[0])),
            Query::Similar { item } => {
                list.iter().fold(0.0, |sum, &other| sum + measures::jaccard(labels(*item), labels(other))) / TOP as f64
            }
            Query::Discover { .. } | Query::Reorder { .. } | Query::Together { .. } | Query::Audience { .. } => {
                measures::ndcg(list, wanted)
            }
        }
    }

    /// Asks the model as SQL would: by ids.
    fn ask(&self, model: &Model, query: &Query) -> Result<Vec<u32>> {
        let (recommender, mut options) = (Recommender { model, source: &Resident }, ListOptions::default());
        if let Query::Reorder { .. } = query {
            options.repeats = Repeats::Allowed;
        }
        let items = |items: &[u32]| items.iter().map(|&item| id(&self.items, item)).collect::<Result<Vec<_>>>();
        let about =
            |subject| recommender.list(recommender.request(subject, &options, |user| model.history(&Resident, user))?);
        let mut list = match query {
            Query::Discover { user } | Query::Reorder { user } => about(Subject::User(id(&self.users, *user)?)),
            Query::Together { given } => about(Subject::Basket(items(given)?)),
            Query::Audience { item } => recommender.audience(id(&self.items, *item)?, &options),
            Query::Next { history } => about(Subject::Sequence(items(history)?)),
            Query::Similar { item } => about(Subject::Item(id(&self.items, *item)?)),
        }?;
        let (ids, mut top) =
            (if matches!(query, Query::Audience { .. }) { &self.users } else { &self.items }, Vec::new());
        for position in 0..TOP {
            let Some(row) = list.get(recommender, position, Some(TOP))? else { break };
            top.extend(list.id(recommender, row)?.and_then(|id| ids.find(id)));
        }
        Ok(top)
    }

    fn mark_baselines(&mut self, round: &Round, papers: &Papers, job: &Job) -> Result<()> {
        let of = |measures: &'static [Measure]| papers.iter().filter(|paper| measures.contains(&paper.0));
        let activity = Activity::new(&round.known, job)?;
        let (ever, lately) =
            (Popularity::ever(round, &activity), round.is_in_time.then(|| Popularity::lately(round)).flatten());
        let filler = lately.as_ref().unwrap_or(&ever);
        self.mark(
            "habits",
            of(&[Measure::Reorder]),
            |_, query| Ok(filler.answer(query, baselines::habits(round, query))),
            job,
        )?;
        for paper in of(&[Measure::Basket]) {
            let together = BoughtTogether::new(&round.known);
            self.mark(
                "bought_together",
                [paper],
                |_, query| Ok(filler.answer(query, together.with(round, query))),
                job,
            )?;
        }
        for paper in of(&[Measure::NextHit]) {
            let counts = ClickCounts::new(round, &activity);
            self.mark("click_counts", [paper], |_, query| Ok(ever.answer(query, counts.after(query))), job)?;
        }
        for (system, popular) in lately.iter().map(|lately| ("trending", lately)).chain([("popularity", &ever)]) {
            self.mark(system, of(&PERSONAL), |_, query| Ok(popular.answer(query, Vec::new())), job)?;
        }
        let listed: Vec<u32> = round.listed().collect();
        self.mark("chance", of(&[Measure::Similar]), |_, query| Ok(baselines::chance(query, &listed, round.seed)), job)
    }

    fn mark_labels(&mut self, model: &Model, seed: u64, job: &Job) -> Result<()> {
        let own = model.items.ids(&Resident)?;
        let labels = |item: usize| {
            own.get(item as u32)
                .and_then(|id| self.items.find(id))
                .map_or(&[][..], |item| self.labels.row(item as usize))
        };
        let mut examples =
            model.examples(&Resident, &(0..own.len()).map(|item| labels(item).iter().copied()).collect())?;
        if examples.suffice() {
            let accuracy = examples.accuracy(GENRES, seed, job)?;
            let of_vectors =
                if examples.drop_words() { examples.accuracy(GENRES, seed, job)?.svm } else { accuracy.svm };
            for (system, share) in [("recsys", accuracy.svm), ("vectors", of_vectors), ("majority", accuracy.majority)]
            {
                self.sheet(system, Measure::Labels, None).whole = Some(Estimate::of_share(share, examples.len()));
            }
        }
        Ok(())
    }

    fn mark_ratings(&mut self, round: &Round, model: &mut Model, job: &Job) -> Result<()> {
        // A model that is sitting its first round has its users fitted as the first trial says.
        let is_fresh = self.sheets.iter().all(|sheet| sheet.measure != Measure::Rmse);
        let (users, ratings) = self.in_numbers_of(model, round)?;
        for (at, trial) in self.trials.clone().into_iter().enumerate() {
            let alone = Options { signals: Some(vec!["vectors".into()]), ..trial.clone() };
            let refits = [at > 0 || !is_fresh, alone.signals != trial.signals];
            for ((system, options), refits) in [("recsys", trial), ("vectors", alone)].into_iter().zip(refits) {
                if refits {
                    Updater::new(model, &Resident, &options, job).fit_users(&users, ratings.clone())?;
                }
                let predict = |exam: &Self, user, item| {
                    Ok(Recommender { model, source: &Resident }
                        .predict(id(&exam.users, user)?, id(&exam.items, item)?)?
                        .0)
                };
                self.mark_misses((system, Some(at)), round, predict, job)?;
            }
        }
        let averages = Averages::new(&round.known_ratings, self.items.len(), round.seed, job)?;
        self.mark_misses(("biases", None), round, |_, user, item| Ok(averages.predict(user, item)), job)?;
        self.mark_misses(("mean", None), round, |_, _, _| Ok(averages.mean), job)
    }

    /// `predict` takes a user and an item.
    fn mark_misses(
        &mut self,
        (system, trial): (&'static str, Option<usize>),
        round: &Round,
        predict: impl Fn(&Self, u32, u32) -> Result<f64> + Sync,
        job: &Job,
    ) -> Result<()> {
        let misses = round.held_ratings.par_iter().map(|(user, rating)| {
            job.check().and_then(|()| Ok(predict(self, *user, rating.item)? - f64::from(rating.value)))
        });
        let misses: Vec<f64> = misses.collect::<Result<_>>()?;
        let sheet = self.sheet(system, Measure::Rmse, trial);
        round.held_ratings.iter().zip(misses).for_each(|((user, _), miss)| sheet.marks.add(*user, miss * miss));
        Ok(())
    }

    /// The model's users, and their known ratings of its items.
    fn in_numbers_of(&self, model: &Model, round: &Round) -> Result<(Ids, Sparse)> {
        let (users, items) = (model.users.ids(&Resident)?, model.items.ids(&Resident)?);
        let ratings = |user: u32| {
            let own = users
                .get(user)
                .and_then(|id| self.users.find(id))
                .map_or(&[][..], |user| round.known_ratings.ratings.row(user as usize));
            own.iter().filter_map(|rating| Some(Entry::new(items.find(self.items.get(rating.item)?)?, rating.value)))
        };
        let ratings = (0..users.len() as u32).map(ratings).collect();
        Ok((users, ratings))
    }
}

fn id(ids: &Ids, number: u32) -> Result<Id<'_>> {
    ids.get(number).ok_or_else(|| Error::Damaged("an item or user has no id".into()))
}
