//! The `user_attributes` signal: what people of the same country, age or plan take more often than others do.

mod lifts;
mod segments;
mod weights;

use self::segments::Segments;
use self::weights::Weights;
use super::feature::{Feature, FeatureTable, RECOMMEND, TRENDING};
use super::query::{Person, Window};
use super::{Context, Describe, FeatureValues, Features, Inquiry, Interactions, Learn, Sizes, TrainingData, Update};
use crate::data::attributes::Attributes;
use crate::error::{Result, excerpt, invalid, suggest};
use crate::job::Job;
use crate::kernels::{Entry, Ragged};
use crate::memory::Work;
use crate::sections::{Blob, Codec, Resident, Rows, Section, Source, Varints, damaged, sections};

/// With a history of this many items, attributes count half.
const HALVING_HISTORY: f32 = 5.0;
/// An item that a smaller share of people have taken is far from being taken by all.
const RARE: f32 = 0.02;

sections! {
    pub struct UserAttributeSignal {
        segments: Blob<Segments> = Blob::new("user_segments"),
        /// Each user's segments.
        pub members: Rows<u32> = Rows::versioned("user_segment_members", 1, Codec::packed::<Varints>()),
        lifts: Rows<Entry> = Rows::new("user_segment_lifts"),
        weights: Blob<Weights> = Blob::new("user_segment_weights"),
        /// The users and visits that the items' takers are among.
        people: Blob<f32> = Blob::new("user_segment_people"),
    }
}

impl UserAttributeSignal {
    pub fn is_used(&self) -> bool {
        !self.segments.shape().is_blank()
    }

    /// Fails unless some user had this attribute at the training.
    pub fn require(&self, source: &dyn Source, name: &str) -> Result<()> {
        let names = &self.segments.get(source)?.names;
        if names.iter().any(|own| own == name) {
            return Ok(());
        }
        let help = match self.is_used() {
            true => suggest(name, names.iter().map(String::as_str)),
            false => "train with \"users\" or \"user_attributes\", and the signal of that name".into(),
        };
        Err(invalid!("the option \"profile\" names the attribute \"{}\", which no user has; {help}", excerpt(name)))
    }

    /// Gives a user the values in one row of `attributes`, or none. Says whether that has changed anything.
    pub fn set_user(&mut self, source: &dyn Source, user: u32, values: Option<(&Attributes, u32)>) -> Result<bool> {
        let segments = self.segments.get(source)?.of(values.into_iter().flat_map(|(all, row)| all.of(row)));
        let differs = self.members.row(source, user)? != segments;
        if differs { self.members.set_row(source, user, &segments).map(|()| true) } else { Ok(false) }
    }

    fn segments_of(&self, source: &dyn Source, person: &Person) -> Result<Vec<u32>> {
        let segments = self.segments.get(source)?;
        let mut own = match (&person.current, person.number) {
            (Some(current), _) => segments.of(current.of(0)),
            (None, Some(user)) => self.check(source, self.members.row(source, user)?)?.to_vec(),
            (None, None) => Vec::new(),
        };
        own.retain(|&segment| person.stated.iter().all(|(name, _)| name != segments.name(segment)));
        own.extend(segments.of(person.stated.iter().map(|(name, value)| (name.as_str(), *value))));
        Ok(own)
    }

    /// Each of someone's segments, with what it counts for beside the others.
    fn weighed(&self, source: &dyn Source, own: Vec<u32>) -> Result<Vec<(u32, f32)>> {
        let (segments, weights) = (self.segments.get(source)?, self.weights.get(source)?);
        if weights.len() != segments.partitions() {
            return Err(damaged(self.weights.name(), "does not match the segments"));
        }
        let mut known = Vec::from_iter(own.iter().map(|&segment| segments.partition(segment)));
        known.sort_unstable();
        known.dedup();
        let weights = weights.given(&known);
        let weight = |segment| weights[known.partition_point(|&partition| partition < segments.partition(segment))];
        Ok(own.into_iter().map(|segment| (segment, weight(segment))).filter(|own| own.1 > 0.0).collect())
    }

    fn check<'a>(&self, source: &dyn Source, own: &'a [u32]) -> Result<&'a [u32]> {
        let count = self.segments.get(source)?.len();
        let fits = own.iter().all(|&segment| (segment as usize) < count);
        if fits { Ok(own) } else { Err(damaged(self.members.name(), "does not match the segments")) }
    }
}

impl Learn for UserAttributeSignal {
    fn applies(&self, training: &TrainingData) -> bool {
        !training.data.user_attributes.attributes.rows.values().is_empty()
    }

    fn memory(&self, work: &Work) -> f64 {
        work.users * 100.0 + work.events.min(4e6) * 60.0
    }

    fn fit(&mut self, TrainingData { data, interactions, .. }: &TrainingData, job: &Job) -> Result<()> {
        job.begin("learning from users' attributes")?;
        let (attributes, (users, numbers)) = (&data.user_attributes.attributes, data.all_users());
        let is_active = |user: u32| {
            (user as usize) < interactions.log.users && !interactions.log.timelines.row(user as usize).is_empty()
        };
        let active = Vec::from_iter((0..).zip(&numbers).filter(|(_, user)| is_active(**user)).map(|(row, _)| row));
        let segments = Segments::new(attributes, &active);
        let own: Ragged<u32> = (0..numbers.len() as u32).map(|row| segments.of(attributes.of(row))).collect();
        let pairs = || own.pairs().map(|(row, segment)| (numbers[row as usize], segment));
        self.members.set_ragged(&Ragged::group(users.len(), pairs));
        self.segments.set(segments);
        self.recount(&Resident, interactions, job)
    }
}

impl Update for UserAttributeSignal {
    fn recount(&mut self, source: &dyn Source, interactions: &Interactions, job: &Job) -> Result<()> {
        let (Interactions { log, activity, seed }, members) = (*interactions, self.members.all(source)?);
        members.iter().try_for_each(|own| self.check(source, own).map(drop))?;
        let (lifts, weights) = lifts::learn(self.segments.get(source)?, &members, log, seed, job)?;
        self.lifts.set_ragged(&lifts);
        self.weights.set(weights);
        self.people.set(activity.histories.rows().filter(|history| !history.is_empty()).count() as f32);
        Ok(())
    }
}

impl Features for UserAttributeSignal {
    fn validate(&mut self, sizes: Sizes) -> Result<()> {
        self.segments.expect(Segments::are_sound);
        self.weights.expect(Weights::are_sound);
        self.people.expect(|people| people.is_finite());
        self.members.validate_sparse(sizes.users, usize::MAX)?;
        self.lifts.validate_sparse(usize::MAX, sizes.items)
    }

    fn features(&self, _: Context) -> Result<FeatureTable> {
        // A lift is a ratio of chances already. The people who need it most have no history for a ranker to learn from.
        Ok(vec![(RECOMMEND | TRENDING, Feature::sparse("lift", Window::None).raw(1.0).fixed())])
    }

    fn values_of<'a>(&'a self, _: &Feature, asked: &mut Inquiry<'a>) -> Result<FeatureValues<'a>> {
        let (Context { source, inventory, .. }, person) = (asked.context, &asked.query.person);
        let fade = HALVING_HISTORY / (HALVING_HISTORY + person.items as f32);
        for (segment, weight) in self.weighed(source, self.segments_of(source, person)?)? {
            asked.tally.add_row(fade * weight, self.lifts.row(source, segment)?);
        }
        let (mut lifts, people) = (asked.tally.take(), self.people.get(source)?.max(1.0));
        // The lifts multiply odds. What half of all people take cannot become three times as likely.
        for lift in &mut lifts {
            let share = (inventory.counts[lift.at()].liked / people).min(0.9);
            if share > RARE {
                lift.value = -(share + (1.0 - share) * (-lift.value.max(-50.0)).exp()).ln();
            }
        }
        Ok(FeatureValues::Sparse(lifts))
    }
}

impl Describe for UserAttributeSignal {}
