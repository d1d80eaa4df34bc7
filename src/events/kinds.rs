//! The role and the weight of each kind of event: as the options say, as its name says, or as the log shows.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::foretelling::{self, Moments};
use super::log::{CLICK, Event, LIKED, Log};
use super::names::{self, Act};
use super::rows::Events;
use super::undo::{Deed, Target};
use crate::error::{Result, excerpt, invalid, suggest};
use crate::kernels::Ragged;
use crate::limits;
use crate::options::kinds::{Given, Role};
use crate::options::lists::{ListOptions, Repeats};
use crate::options::{Choice, Json, Options};

/// Each kind starts as if this many of its events had been average.
const SHRINKAGE: f32 = 20.0;
const LIGHTEST: f32 = 0.1;
/// An amount below this share of the usual one is brief.
const BRIEF_SHARE: f32 = 0.1;
/// It takes this many events to judge a kind by the log.
const FEWEST_EVENTS: f32 = 10.0;
/// A guessed role is doubted if this share of the kind's events do not fit it.
const UNFITTING_SHARE: f32 = 0.8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kind {
    pub name: String,
    pub role: Role,
    /// For an undoing, the act that it answers, unless the options name the kind that it `undoes`.
    pub act: Act,
    pub undoes: Option<String>,
    /// From -1 to 1, with the sign of the role.
    pub weight: f32,
    pub is_goal: bool,
    /// The median; `None` for a kind that no training has seen amounts of.
    pub usual_amount: Option<f32>,
    /// Whether its brief events count against their item. Until the log shows, those of a view or a play do.
    pub brief_is_against: bool,
}

impl Kind {
    /// `weight` is a number of the option `kinds`. It keeps a role of its own sign that the name has.
    pub fn new(name: &str, weight: Option<f32>) -> Self {
        let (guess, act) = names::meaning(name);
        let role = match weight {
            None => guess,
            Some(0.0) => Role::Seen,
            Some(0.0..) => Role::Interest,
            Some(_) if guess.is_negative() => guess,
            Some(_) => Role::Against,
        };
        let kind = Self {
            name: name.into(),
            role: guess,
            act,
            undoes: None,
            weight: 0.0,
            is_goal: true,
            usual_amount: None,
            brief_is_against: false,
        };
        let kind = kind.with_role(role);
        Self { weight: weight.unwrap_or(kind.weight), ..kind }
    }

    fn with_role(self, role: Role) -> Self {
        let (act, weight) = match role {
            Role::Shown | Role::Seen => (Act::View, 0.0),
            Role::Against | Role::Dislike => (Act::Rejection, -LIKED),
            Role::Undo | Role::Interest => (
                if role == self.role { self.act } else { Act::Unknown },
                if role == Role::Undo { -LIKED } else { LIKED },
            ),
        };
        Self { role, act, weight, ..self }
    }

    fn from_options(name: &str, options: &Options) -> Self {
        let weights = options
            .kinds
            .iter()
            .filter_map(|(_, given)| if let Given::Weight(weight) = given { Some(*weight) } else { None });
        let largest = weights.filter(|&weight| weight > 0.0).reduce(f32::max).unwrap_or(1.0);
        let kind = match given(name, options) {
            None => Self::new(name, None),
            Some(Given::Weight(weight)) => Self::new(name, Some((weight / largest).max(-1.0))),
            Some(Given::Role(role)) => Self::new(name, None).with_role(*role),
            Some(Given::Undoes(other)) => {
                Self { undoes: Some(other.clone()), ..Self::new(name, None).with_role(Role::Undo) }
            }
        };
        Self { is_goal: options.goal.as_ref().is_none_or(|goal| goal.iter().any(|own| own == name)), ..kind }
    }

    fn leads_to_goals(&self) -> bool {
        self.is_goal && self.role == Role::Interest
    }
}

fn given<'a>(name: &str, options: &'a Options) -> Option<&'a Given> {
    options.kinds.iter().find(|(kind, _)| kind == name).map(|(_, given)| given)
}

/// The kinds of the events input. An event's `kind` is its place here, counted from after `CLICK`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Kinds(pub Vec<Kind>);

impl Kinds {
    /// Takes in any new kinds, and gives the number of each of `events.kinds`.
    pub fn adopt(&mut self, events: &Events, options: &Options) -> Result<Vec<u16>> {
        let mut new: Vec<&String> = events.kinds.iter().filter(|name| self.number(name).is_none()).collect();
        if self.0.len() + new.len() > limits::KINDS {
            return Err(invalid!("the events have more than the limit of {} kinds; train again", limits::KINDS));
        }
        new.sort_unstable();
        self.0.extend(new.into_iter().map(|name| Kind::from_options(name, options)));
        Ok(events.kinds.iter().filter_map(|name| self.number(name)).collect())
    }

    /// Finds each kind's usual amount.
    pub fn measure(&mut self, events: &Events) {
        let given = || events.actions.iter().filter(|action| action.amount.is_normal());
        let mut amounts =
            Ragged::group(events.kinds.len(), || given().map(|action| (action.kind.into(), action.amount.abs())));
        for (name, sizes) in events.kinds.iter().zip(amounts.rows_mut()).filter(|(_, sizes)| !sizes.is_empty()) {
            let median = *sizes.select_nth_unstable_by(sizes.len() / 2, f32::total_cmp).1;
            self.0.iter_mut().filter(|kind| kind.name == *name).for_each(|kind| kind.usual_amount = Some(median));
        }
    }

    fn numbered(&self) -> impl Iterator<Item = (u16, &Kind)> {
        (CLICK + 1..).zip(&self.0)
    }

    pub fn number(&self, name: &str) -> Option<u16> {
        self.numbered().find(|(_, kind)| kind.name == name).map(|(number, _)| number)
    }

    fn get(&self, number: u16) -> Option<&Kind> {
        self.0.get(usize::from(number.checked_sub(CLICK + 1)?))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_shown(&self) -> bool {
        self.0.iter().any(|kind| kind.role == Role::Shown)
    }

    pub fn is_shown(&self, number: u16) -> bool {
        self.get(number).is_some_and(|kind| kind.role == Role::Shown)
    }

    /// What an event of this kind and amount is. A negative amount undoes an event of the same kind.
    pub(super) fn deed(&self, number: u16, amount: f32) -> Deed {
        let Some(kind) = self.get(number) else { return Deed::new(Role::Seen, Act::View) };
        let share = amount.abs() / kind.usual_amount.unwrap_or(f32::NAN);
        let (deed, is_brief) = (Deed { amount, ..Deed::new(kind.role, kind.act) }, share < BRIEF_SHARE);
        match kind.role {
            Role::Interest if amount < 0.0 => Deed { role: Role::Undo, target: Target::Kind(number), ..deed },
            Role::Interest if is_brief && kind.brief_is_against => Deed { role: Role::Against, ..deed },
            Role::Interest => {
                // The root of a logarithm, kept within a factor of two, lets no amount outweigh a history.
                let size = if share.is_nan() { 1.0 } else { (1.0 + share).log2().powf(0.25).clamp(0.7, 1.4) };
                let flags = if kind.is_goal { Event::GOAL } else { 0 } | if is_brief { Event::BRIEF } else { 0 };
                Deed { weight: size * kind.weight, flags, ..deed }
            }
            Role::Undo => Deed { target: self.target(kind), ..deed },
            _ => deed,
        }
    }

    /// Where no name says that it is a purchase, a return answers the kinds whose names say nothing, or else any.
    fn target(&self, undoing: &Kind) -> Target {
        let has = |act: Act| self.0.iter().any(|kind| kind.role == Role::Interest && kind.act == act);
        match (&undoing.undoes, undoing.act) {
            (Some(name), _) => Target::Kind(self.number(name).unwrap_or(u16::MAX)),
            (None, Act::Unknown) => Target::Any,
            (None, Act::Purchase) => {
                [Act::Purchase, Act::Unknown].into_iter().find(|&act| has(act)).map_or(Target::Any, Target::Act)
            }
            (None, act) => Target::Act(act),
        }
    }

    /// Of some names, the first that is plainly misspelt. One that is usual, and like no kind here, may just have no
    /// events yet.
    pub fn misspelt<'a>(&self, names: &'a [String]) -> Option<&'a String> {
        let is_near = |name: &str, kind: &Kind| {
            strsim::damerau_levenshtein(name, &kind.name) <= 2 && name.len() > 4
                || name.len() > 3 && (kind.name.contains(name) || name.contains(&kind.name) && !kind.name.is_empty())
        };
        let is_usual = |name: &str| names::meaning(name).1 != Act::Unknown;
        let is_wrong = |name: &&String| {
            self.number(name).is_none()
                && (!is_usual(name)
                    || self.0.iter().any(|kind| kind.role == names::meaning(name).0 && is_near(name, kind)))
        };
        names.iter().find(is_wrong)
    }

    /// What to tell someone who names a kind that no event has.
    pub fn absent(&self, name: &str) -> String {
        format!(
            "no event is of the kind \"{}\"; {}",
            excerpt(name),
            suggest(name, self.0.iter().map(|kind| kind.name.as_str()))
        )
    }

    /// Fails if no event can be a goal. Warns of each kind that the options name and no event has, and of each guessed
    /// role that the log speaks against.
    pub fn check(&self, log: &Log, options: &Options) -> Result<Vec<String>> {
        if let Some(goal) = options.goal.iter().flatten().next().filter(|_| !self.0.iter().any(Kind::leads_to_goals)) {
            let help = suggest(goal, self.0.iter().map(|kind| kind.name.as_str()));
            return Err(invalid!("no event with a positive weight is of the \"goal\" \"{}\"; {help}", excerpt(goal)));
        }
        let spared = match ListOptions::read(&options.lists)?.repeats {
            Repeats::OfKinds(kinds) => kinds,
            _ => Vec::new(),
        };
        let named = options
            .kinds
            .iter()
            .map(|(name, _)| name)
            .chain(&spared)
            .chain(self.0.iter().flat_map(|kind| &kind.undoes));
        let absent = options.goal.iter().flatten().chain(named).filter(|name| self.number(name).is_none());
        let mut counts = vec![[0.0_f32; 2]; usize::from(CLICK + 1) + self.0.len()];
        for event in log.events() {
            let [all, unfitting] = &mut counts[usize::from(event.kind)];
            (*all, *unfitting) = (*all + 1.0, *unfitting + f32::from(event.is(Event::UNFITTING)));
        }
        let doubt = |(number, kind): (u16, &Kind)| {
            let [all, unfitting] = counts[usize::from(number)];
            let floods = kind.act == Act::Unknown && kind.weight <= LIGHTEST && all > log.events().len() as f32 / 2.0;
            let finding = match kind.role {
                _ if all < FEWEST_EVENTS || given(&kind.name, options).is_some() => return None,
                Role::Interest if floods => "it is most of the log and foretells nothing, as if it were \"shown\"",
                Role::Interest => return None,
                _ if unfitting < UNFITTING_SHARE * all => return None,
                Role::Undo => "few of its events follow one that they could take back",
                _ => "most of its events are followed by interest in the same item",
            };
            let (name, role) = (excerpt(&kind.name), kind.role.name());
            Some(format!(
                "the kind \"{name}\" has the role \"{role}\" by its name, but {finding}; give its role in the option \"kinds\""
            ))
        };
        Ok(absent.map(|name| self.absent(name)).chain(self.numbered().filter_map(doubt)).collect())
    }

    /// Learns from the log what the options leave open: the weights of kinds, and what a brief event means. False if
    /// there was nothing to learn.
    pub fn learn(&mut self, log: &Log, options: &Options) -> bool {
        let is_interest = |kind: &Kind| kind.role == Role::Interest;
        let is_free = |kind: &Kind| is_interest(kind) && !matches!(given(&kind.name, options), Some(Given::Weight(_)));
        let weighs = self.0.iter().filter(|kind| is_interest(kind)).count() > 1 && self.0.iter().any(is_free);
        let before = self.clone();
        self.0.iter_mut().for_each(|kind| kind.brief_is_against = kind.act == Act::View);
        if !weighs && !log.events().iter().any(|event| event.is(Event::BRIEF)) {
            return false;
        }
        let tallies = foretelling::measure(log, usize::from(CLICK + 1) + self.0.len(), options.seed);
        let total = |part: fn(&Moments) -> f32| tallies.iter().map(|[usual, _]| part(usual)).sum::<f32>();
        let average = total(|usual| usual.sum) / total(|usual| usual.count);
        let shrunk = |[usual, _]: &[Moments; 2]| (usual.sum + SHRINKAGE * average) / (usual.count + SHRINKAGE);
        let own = &tallies[usize::from(CLICK + 1)..];
        let best = self
            .0
            .iter()
            .zip(own)
            .filter(|(kind, _)| is_interest(kind))
            .fold(0.0, |best, (_, own)| shrunk(own).max(best));
        for (kind, tally @ [usual, brief]) in self.0.iter_mut().zip(own) {
            if weighs && best > 0.0 && is_free(kind) {
                kind.weight = (shrunk(tally) / best).max(LIGHTEST);
            }
            if usual.mean() > 2.0 * usual.standard_error() && brief.count >= FEWEST_EVENTS {
                kind.brief_is_against = brief.mean() + brief.standard_error() < usual.mean() / 2.0;
            }
        }
        *self != before
    }

    /// `kinds`, `roles` and `goal`, for the summary.
    pub fn settings(&self) -> Json {
        let each = |value: fn(&Kind) -> Value| self.0.iter().map(|kind| (kind.name.clone(), value(kind))).collect();
        let goal = self.0.iter().filter(|kind| kind.leads_to_goals()).map(|kind| json!(kind.name));
        Json::from_iter([
            ("kinds".into(), each(|kind| json!(kind.weight))),
            ("roles".into(), each(|kind| json!(kind.role.name()))),
            ("goal".into(), goal.collect()),
        ])
    }

    pub fn is_sound(&self) -> bool {
        self.0.len() <= limits::KINDS && self.0.iter().all(|kind| kind.weight.abs() <= 1.0)
    }
}
