//! Runs every system on each round's test cases, and collects the results.

use hashbrown::HashSet;
use rayon::prelude::*;

use super::baselines::{self, Averages, BoughtTogether, ClickCounts, MostPopular};
use super::estimate::{Interval, Observations};
use super::measures::{self, TOP};
use super::test_cases::{MOST_CASES, Question, Round, TestCase, sample};
use super::{Figure, Measure};
use crate::data::Dataset;
use crate::error::{Error, Result};
use crate::events::activity::Activity;
use crate::events::rows::Rating;
use crate::ids::{Id, Ids};
use crate::job::Job;
use crate::kernels::{self, Entry, Ragged, Sparse};
use crate::model::Model;
use crate::options::Options;
use crate::options::lists::{ListOptions, Repeats};
use crate::recommender::Recommender;
use crate::recommender::items::Subject;
use crate::recommender::person::NoNews;
use crate::sections::Resident;
use crate::updater::Updater;

/// Where items have several labels, the measure `labels` covers this many of the most used, as Djuric et al. did.
const GENRES: usize = 8;
const PERSONAL: [Measure; 5] = [Measure::Ndcg, Measure::Reorder, Measure::Basket, Measure::Audience, Measure::NextHit];

/// One system's scores for one measure.
struct Results {
    system: &'static str,
    measure: Measure,
    /// `None` if it is the same for all trials.
    trial: Option<usize>,
    scores: Observations,
    /// The items that it has recommended, for the coverage.
    recommended: HashSet<u32>,
    /// For a measure that is not a mean of scores.
    whole: Option<Interval>,
}

impl Results {
    fn mean(&self) -> Option<Interval> {
        self.whole.or_else(|| match self.measure {
            Measure::Rmse => self.scores.mean(f64::INFINITY).map(Interval::sqrt),
            Measure::Revenue => self.scores.mean(f64::INFINITY),
            _ => self.scores.mean(1.0),
        })
    }

    fn less(&self, other: &Self) -> Option<Interval> {
        let difference = self.scores.less(&other.scores)?;
        match self.measure {
            Measure::Rmse => Some(difference.between_roots(self.mean()?.value + other.mean()?.value)),
            _ => Some(difference),
        }
    }
}

pub struct Evaluation {
    /// They differ only in how users are fitted, and so share one training.
    trials: Vec<Options>,
    wanted: Vec<Measure>,
    /// Test cases and labels use these numbers. A model has its own.
    items: Ids,
    users: Ids,
    /// A row for each item.
    labels: Ragged<u32>,
    /// Each item's, if a price is named.
    prices: Option<Vec<f64>>,
    listed: usize,
    results: Vec<Results>,
}

/// Each measure's test cases.
type TestCases = [(Measure, Vec<TestCase>)];

impl Evaluation {
    pub fn new(
        trials: &[Options],
        wanted: &[Measure],
        data: &Dataset,
        labels: Ragged<u32>,
        prices: Option<Vec<f64>>,
    ) -> Self {
        Self {
            trials: trials.into(),
            wanted: wanted.into(),
            items: data.items.clone(),
            users: data.users.clone(),
            labels,
            prices,
            listed: 0,
            results: Vec::new(),
        }
    }

    /// Whether the round has any test case for a measure that is wanted.
    pub(super) fn has_cases(&self, round: &Round) -> bool {
        self.has_rating_cases(round)
            || !self.test_cases(round, true).is_empty()
            || self.wanted.contains(&Measure::Labels) && !self.labelled(round).is_empty()
    }

    /// The model must have seen only the round's known events. Labels are measured in the last round alone.
    pub(super) fn evaluate(&mut self, round: &Round, is_last: bool, model: &mut Model, job: &Job) -> Result<()> {
        job.begin("measuring")?;
        let test_cases = self.test_cases(round, is_last);
        self.listed = round.listed().count();
        self.score("recsys", &test_cases, |this, query| this.top_ten(model, query), job)?;
        model.by_vectors_alone(|model| {
            self.score("vectors", &test_cases, |this, query| this.top_ten(model, query), job)
        })?;
        self.score_baselines(round, &test_cases, job)?;
        if is_last && self.wanted.contains(&Measure::Labels) {
            self.score_labels(model, round.seed, job)?;
        }
        if self.has_rating_cases(round) {
            self.score_ratings(round, model, job)?;
        }
        Ok(())
    }

    /// Each trial's figures.
    pub fn figures(&self) -> Vec<Vec<Figure>> {
        // Coverage is that of the users' lists or, where there are none, of the lists of what to open next.
        let has_users = self.results.iter().any(|each| each.measure == Measure::Ndcg);
        let covered = if has_users { Measure::Ndcg } else { Measure::NextHit };
        let figures = |results: &Results, ours: Option<&Results>| {
            let &Results { system, measure, ref recommended, .. } = results;
            let difference = ours.filter(|_| system != "recsys").and_then(|ours| results.less(ours));
            let coverage = (measure == covered && system != "click_counts")
                .then(|| Interval::of_share(recommended.len() as f64 / self.listed.max(1) as f64, self.listed));
            let both = [(measure, results.mean(), difference), (Measure::Coverage, coverage, None)].into_iter();
            both.filter_map(move |(measure, estimate, difference)| {
                Some(Figure { system, measure, estimate: estimate?, difference })
            })
        };
        let of_trial = |trial: usize| {
            let own = || self.results.iter().filter(|each| each.trial.is_none_or(|only| only == trial));
            let ours = |measure| own().find(|each| (each.system, each.measure) == ("recsys", measure));
            let all = own().flat_map(|results| figures(results, ours(results.measure)));
            all.filter(|figure| self.wanted.contains(&figure.measure)).collect()
        };
        (0..self.trials.len()).map(of_trial).collect()
    }

    fn has_rating_cases(&self, round: &Round) -> bool {
        self.wanted.contains(&Measure::Rmse) && !round.known_ratings.is_empty() && !round.held_ratings.is_empty()
    }

    fn labelled(&self, round: &Round) -> Vec<u32> {
        round.listed().filter(|&item| !self.labels.row(item as usize).is_empty()).collect()
    }

    fn test_cases(&self, round: &Round, with_labels: bool) -> Vec<(Measure, Vec<TestCase>)> {
        let mut test_cases: Vec<(Measure, Vec<TestCase>)> = Vec::new();
        for measure in PERSONAL.into_iter().chain([Measure::PageAuc]) {
            let has_users = test_cases.iter().any(|cases| cases.0 == Measure::Ndcg);
            let is_for_coverage = measure == Measure::Ndcg || measure == Measure::NextHit && !has_users;
            let uses =
                [(measure, true), (Measure::Coverage, is_for_coverage), (Measure::Revenue, measure == Measure::Ndcg)];
            if uses.iter().any(|(measure, applies)| *applies && self.wanted.contains(measure)) {
                test_cases.extend(Some((measure, round.cases(measure))).filter(|cases| !cases.1.is_empty()));
            }
        }
        if with_labels && self.wanted.contains(&Measure::Similar) {
            let items = sample(self.labelled(round), MOST_CASES, &mut kernels::random(round.seed, 12));
            let case = |item: u32| TestCase { cluster: item, query: Question::Similar { item }, relevant: Vec::new() };
            test_cases.extend((!items.is_empty()).then(|| (Measure::Similar, items.into_iter().map(case).collect())));
        }
        test_cases
    }

    fn results_of(&mut self, system: &'static str, measure: Measure, trial: Option<usize>) -> &mut Results {
        let found =
            self.results.iter().position(|each| (each.system, each.measure, each.trial) == (system, measure, trial));
        let (place, (scores, recommended, whole)) = (found.unwrap_or(self.results.len()), Default::default());
        self.results.extend(found.is_none().then_some(Results { system, measure, trial, scores, recommended, whole }));
        &mut self.results[place]
    }

    fn score<'a>(
        &mut self,
        system: &'static str,
        test_cases: impl IntoIterator<Item = &'a (Measure, Vec<TestCase>)>,
        answer: impl Fn(&Self, &Question) -> Result<Vec<u32>> + Sync,
        job: &Job,
    ) -> Result<()> {
        for (measure, cases) in test_cases {
            let scored = |case: &TestCase| {
                let list = job.check().and_then(|()| answer(self, &case.query))?;
                Ok((self.score_of(case, &list), list))
            };
            // Collected in order, so that sums come out the same on any number of threads.
            let scored: Vec<(f64, Vec<u32>)> = cases.par_iter().map(scored).collect::<Result<_>>()?;
            if let Some(prices) = self.prices.as_ref().filter(|_| *measure == Measure::Ndcg) {
                let lists = cases.iter().zip(&scored);
                let earned =
                    lists.map(|(case, (_, list))| (case.cluster, measures::revenue(list, &case.relevant, prices)));
                let (earned, results) = (Vec::from_iter(earned), self.results_of(system, Measure::Revenue, None));
                earned.into_iter().for_each(|(cluster, revenue)| results.scores.add(cluster, revenue));
            }
            let results = self.results_of(system, *measure, None);
            for (case, (score, list)) in cases.iter().zip(scored) {
                results.scores.add(case.cluster, score);
                results.recommended.extend(list);
            }
        }
        Ok(())
    }

    fn score_of(&self, TestCase { query, relevant, .. }: &TestCase, list: &[u32]) -> f64 {
        let labels = |item: u32| self.labels.row(item as usize);
        match query {
            Question::Next { .. } => f64::from(list.contains(&relevant[0])),
            Question::Page { .. } => measures::auc(list, relevant),
            Question::Similar { item } => {
                list.iter().fold(0.0, |sum, &other| sum + measures::jaccard(labels(*item), labels(other))) / TOP as f64
            }
            Question::Discover { .. }
            | Question::Reorder { .. }
            | Question::Together { .. }
            | Question::Audience { .. } => measures::ndcg(list, relevant),
        }
    }

    /// Asks the model as SQL would: by ids.
    fn top_ten(&self, model: &Model, query: &Question) -> Result<Vec<u32>> {
        let (recommender, mut options) = (Recommender { model, source: &Resident }, ListOptions::default());
        if let Question::Reorder { .. } | Question::Page { .. } = query {
            options.repeats = Repeats::Allowed;
        }
        let items = |items: &[u32]| items.iter().map(|&item| id(&self.items, item)).collect::<Result<Vec<_>>>();
        let request = |subject| recommender.request(subject, &options, &NoNews);
        let about = |subject| recommender.list(request(subject)?);
        let mut list = match query {
            Question::Discover { user } | Question::Reorder { user } => about(Subject::User(id(&self.users, *user)?)),
            Question::Together { given } => about(Subject::Basket(items(given)?)),
            Question::Audience { item } => recommender.audience(id(&self.items, *item)?, &options),
            Question::Next { history } => about(Subject::Sequence(items(history)?)),
            Question::Similar { item } => about(Subject::Items(items(&[*item])?)),
            Question::Page { user, items } => {
                let user = user.map(|user| id(&self.users, user)).transpose()?;
                let request = request(user.map_or(Subject::Anyone, Subject::User))?.expect("a user has a list");
                let mut scorer = recommender.single_scorer(&request)?;
                return baselines::in_order(items, |item| recommender.score(&mut scorer, id(&self.items, item)?));
            }
        }?;
        let (ids, mut top) =
            (if matches!(query, Question::Audience { .. }) { &self.users } else { &self.items }, Vec::new());
        for position in 0..TOP {
            let Some(row) = list.get(recommender, &|_| Ok(true), position, Some(TOP))? else { break };
            top.extend(list.id(recommender, row)?.and_then(|id| ids.find(id)));
        }
        Ok(top)
    }

    fn score_baselines(&mut self, round: &Round, test_cases: &TestCases, job: &Job) -> Result<()> {
        let of = |measures: &'static [Measure]| test_cases.iter().filter(|cases| measures.contains(&cases.0));
        let activity = Activity::new(&round.known, job)?;
        let (ever, lately) =
            (MostPopular::ever(round, &activity), round.is_in_time.then(|| MostPopular::lately(round)).flatten());
        let filler = lately.as_ref().unwrap_or(&ever);
        let mut score = |system, measures, answer: &(dyn Fn(&Question) -> Vec<u32> + Sync)| {
            self.score(system, of(measures), |_, query| Ok(answer(query)), job)
        };
        score("habits", &[Measure::Reorder], &|query| filler.answer(query, baselines::habits(round, query)))?;
        if of(&[Measure::Basket]).next().is_some() {
            let together = BoughtTogether::new(&round.known);
            score("bought_together", &[Measure::Basket], &|query| filler.answer(query, together.with(round, query)))?;
        }
        if of(&[Measure::NextHit]).next().is_some() {
            let counts = ClickCounts::new(round, &activity);
            score("click_counts", &[Measure::NextHit], &|query| ever.answer(query, counts.after(query)))?;
        }
        for (system, popular) in lately.iter().map(|lately| ("trending", lately)).chain([("popularity", &ever)]) {
            score(system, &PERSONAL, &|query| popular.answer(query, Vec::new()))?;
        }
        let listed: Vec<u32> = round.listed().collect();
        score("chance", &[Measure::Similar], &|query| baselines::chance(query, &listed, round.seed))?;
        let takers = activity.counts.iter().map(|counts| counts.liked).collect();
        for (system, scores) in [("click_rate", baselines::click_rates(&round.known)), ("popularity", takers)] {
            let order = |_: &Self, query: &Question| match query {
                Question::Page { items, .. } => baselines::in_order(items, |item| Ok(scores[item as usize])),
                _ => Ok(Vec::new()),
            };
            self.score(system, of(&[Measure::PageAuc]), order, job)?;
        }
        Ok(())
    }

    fn score_labels(&mut self, model: &Model, seed: u64, job: &Job) -> Result<()> {
        let own = model.items.ids(&Resident)?;
        let labels = renumbered(&own, &self.items, &self.labels);
        let mut examples = model.examples(&Resident, &labels.map(|labels| labels.iter().copied()).collect())?;
        if examples.suffice() {
            let accuracy = examples.accuracy(GENRES, seed, job)?;
            let of_vectors =
                if examples.drop_words() { examples.accuracy(GENRES, seed, job)?.svm } else { accuracy.svm };
            for (system, share) in [("recsys", accuracy.svm), ("vectors", of_vectors), ("majority", accuracy.majority)]
            {
                self.results_of(system, Measure::Labels, None).whole = Some(Interval::of_share(share, examples.len()));
            }
        }
        Ok(())
    }

    fn score_ratings(&mut self, round: &Round, model: &mut Model, job: &Job) -> Result<()> {
        // In the first round, the training has already fitted the users with the first trial's options.
        let is_first_round = self.results.iter().all(|each| each.measure != Measure::Rmse);
        let (users, ratings) = self.in_numbers_of(model, round)?;
        for (at, trial) in self.trials.clone().into_iter().enumerate() {
            let alone = Options { signals: Some(vec!["vectors".into()]), ..trial.clone() };
            let refits = [at > 0 || !is_first_round, alone.signals != trial.signals];
            for ((system, options), refits) in [("recsys", trial), ("vectors", alone)].into_iter().zip(refits) {
                if refits {
                    Updater::new(model, &Resident, &options, job).fit_users(&users, ratings.clone())?;
                }
                let predict = |this: &Self, user, item| {
                    Ok(Recommender { model, source: &Resident }
                        .predict(id(&this.users, user)?, id(&this.items, item)?)?
                        .0)
                };
                self.score_errors((system, Some(at)), round, predict, job)?;
            }
        }
        let averages = Averages::new(&round.known_ratings, self.items.len(), round.seed, job)?;
        self.score_errors(("biases", None), round, |_, user, item| Ok(averages.predict(user, item)), job)?;
        self.score_errors(("mean", None), round, |_, _, _| Ok(averages.mean), job)
    }

    /// `predict` takes a user and an item.
    fn score_errors(
        &mut self,
        (system, trial): (&'static str, Option<usize>),
        round: &Round,
        predict: impl Fn(&Self, u32, u32) -> Result<f64> + Sync,
        job: &Job,
    ) -> Result<()> {
        let errors = round.held_ratings.par_iter().map(|(user, rating)| {
            job.check().and_then(|()| Ok(predict(self, *user, rating.item)? - f64::from(rating.value)))
        });
        let errors: Vec<f64> = errors.collect::<Result<_>>()?;
        let results = self.results_of(system, Measure::Rmse, trial);
        round.held_ratings.iter().zip(errors).for_each(|((user, _), error)| results.scores.add(*user, error * error));
        Ok(())
    }

    /// The model's users, and their known ratings of its items.
    fn in_numbers_of(&self, model: &Model, round: &Round) -> Result<(Ids, Sparse)> {
        let (users, items) = (model.users.ids(&Resident)?, model.items.ids(&Resident)?);
        let rated = |rating: &Rating| Some(Entry::new(items.find(self.items.get(rating.item)?)?, rating.value));
        let known = renumbered(&users, &self.users, &round.known_ratings.ratings);
        let ratings = known.map(|ratings| ratings.iter().filter_map(rated)).collect();
        Ok((users, ratings))
    }
}

/// `rows`, which go by the numbers of `ours`, in the order of a model's own ids.
fn renumbered<'a, T: Copy + Send + Sync>(
    of_model: &Ids,
    ours: &Ids,
    rows: &'a Ragged<T>,
) -> impl Iterator<Item = &'a [T]> {
    let own = |number| ours.find(of_model.get(number)?);
    (0..of_model.len() as u32).map(move |number| own(number).map_or(&[][..], |own| rows.row(own as usize)))
}

fn id(ids: &Ids, number: u32) -> Result<Id<'_>> {
    ids.get(number).ok_or_else(|| Error::Damaged("an item or user has no id".into()))
}
