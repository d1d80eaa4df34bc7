//! Lists of items: from what was asked to a request, and from a request to its list.

use super::Recommender;
use super::list::List;
use super::search::Typed;
use crate::error::Result;
use crate::events::impressions::History;
use crate::events::log;
use crate::ids::Id;
use crate::kernels::{mix, simd};
use crate::options::lists::{self, ListOptions};
use crate::ranking::explain::{Part, explain};
use crate::ranking::item_list::ItemList;
use crate::ranking::request::Request;
use crate::ranking::rules::additions::Additions;
use crate::ranking::rules::explore::Exploration;
use crate::ranking::rules::repeats::{self, Repeats};
use crate::ranking::rules::taste::Tilt;
use crate::ranking::scorer::Scorer;
use crate::ranking::single::SingleScorer;
use crate::ranking::top_k::Ranking;
use crate::signals::feature::Task;
use crate::signals::query::Text;

/// What a list of items is about.
pub enum Subject<'a> {
    User(Id<'a>),
    Item(Id<'a>),
    /// Oldest first.
    Sequence(Vec<Id<'a>>),
    Basket(Vec<Id<'a>>),
    Text(Typed<'a>),
    Vector(Vec<f32>),
    Anyone,
}

impl<'a> Recommender<'a> {
    /// `history` gives a user's events. `None` stands for a list with no rows.
    pub fn request(
        &self,
        subject: Subject,
        options: &ListOptions,
        history: impl Fn(Id) -> Result<History>,
    ) -> Result<Option<Request>> {
        let (context, repeats) = (self.context()?, self.repeats(&options.repeats)?);
        let user =
            if let Subject::User(user) = subject { Some(user) } else { options.user.as_ref().and_then(Id::from_json) };
        let own = user.map(history).transpose()?.unwrap_or_default();
        let for_history = |task, history: &History| Some(Request::for_history(task, history, &repeats, context));
        let after =
            |task, items: &[u32]| for_history(task, &log::clicks(items, context.now(), task == Task::Together).into());
        let request = match subject {
            Subject::User(_) => for_history(Task::Recommend { repeats: false }, &own),
            Subject::Item(item) => self.model.item(self.source, item)?.and_then(|item| after(Task::Similar, &[item])),
            Subject::Sequence(items) => after(Task::Next { repeats: false }, &self.known(&items)?),
            Subject::Basket(items) => after(Task::Together, &self.known(&items)?),
            Subject::Anyone => for_history(Task::Trending, &own),
            Subject::Text(typed) => self.search(typed, options)?,
            Subject::Vector(vector) => {
                self.check_width(&vector)?;
                (!simd::is_zero(&vector)).then(|| Request::for_text(Task::Nearest, Text { vector, ..Text::default() }))
            }
        };
        let Some(mut request) = request else { return Ok(None) };
        let (task, rules) = (request.task, &mut request.rules);
        rules.filter.narrow(self.filter(&self.model.items, options)?);
        rules.filter.leave_out(repeats::hidden(&Repeats::Allowed, &own.events));
        rules.filter.leave_out(self.model.schedule.get(self.source)?.waiting());
        rules.tilts.extend(options.user.as_ref().map(|_| Tilt::toward(&own.events, task, context)));
        rules.tilts.extend(Tilt::away(&own.events, task, context));
        rules.exploration = self.exploration(user, options)?;
        (rules.diversity, rules.approximate) = (options.diversity, options.approximate);
        Ok(Some(request))
    }

    pub fn list(&self, request: Option<Request>) -> Result<List> {
        let Some(request) = request else { return Ok(List::empty()) };
        let list = Box::new(self.rank(&request, self.scorer(&request)?.as_ref())?);
        Ok(List::Items { list, is_for_anyone: request.task == Task::Trending })
    }

    /// The parts of an item's score; none if the list does not hold it.
    pub fn explain(&self, request: &Request, item: Id) -> Result<Vec<Part>> {
        let Some((item, scorer)) = self.model.item(self.source, item)?.zip(self.scorer(request)?) else {
            return Ok(Vec::new());
        };
        let added = self.additions(request)?.of(item, scorer.context)?;
        explain(&scorer, &mut self.rank(request, Some(&scorer))?, item, &added, self.domain()?)
    }

    /// Scores any item as the request's list would, if that put every item through its reranker.
    pub fn single_scorer(&self, request: &'a Request) -> Result<SingleScorer<'a>> {
        let ranker = self.model.rankers.get(self.source)?.require(request.task)?;
        SingleScorer::new(ranker, request, self.additions(request)?, self.context()?)
    }

    pub fn score(&self, scorer: &mut SingleScorer, item: Id) -> Result<f32> {
        match self.model.items.find(self.source, item)? {
            Some(item) => scorer.score(item),
            None => scorer.score_unknown(item.key().stable_hash()),
        }
    }

    /// Each user gets other draws. By default they change whenever the model takes something in.
    fn exploration(&self, user: Option<Id>, options: &ListOptions) -> Result<Option<Exploration>> {
        if options.explore == 0.0 {
            return Ok(None);
        }
        let drift = self.model.ledger.drift.get(self.source)?;
        let moment = mix(drift.trained_events.to_bits()) ^ (drift.changed_events + drift.changed_documents).to_bits();
        let seed = mix(options.seed.unwrap_or(moment)) ^ user.map_or(0, |user| user.key().stable_hash());
        Ok(Some(Exploration { strength: options.explore, seed }))
    }

    fn additions(&self, request: &Request) -> Result<Additions> {
        Additions::new(&request.rules, self.model.rankers.get(self.source)?, self.context()?)
    }

    /// Whether lists may hold an item now.
    pub fn is_listed(&self, item: Id) -> Result<bool> {
        let Some(item) = self.model.item(self.source, item)? else { return Ok(false) };
        Ok(self.model.signals.inventory.stock(self.source, item)?.status().is_listed()
            && !self.model.schedule.get(self.source)?.waiting().contains(&item))
    }

    fn known(&self, items: &[Id]) -> Result<Vec<u32>> {
        items.iter().filter_map(|&item| self.model.item(self.source, item).transpose()).collect()
    }

    /// With the model's numbers of the kinds.
    pub(super) fn repeats(&self, repeats: &lists::Repeats) -> Result<Repeats> {
        let known = &self.model.conventions.get(self.source)?.kinds;
        Ok(match repeats {
            lists::Repeats::Hidden => Repeats::Hidden,
            lists::Repeats::Allowed => Repeats::Allowed,
            lists::Repeats::Only => Repeats::Only,
            lists::Repeats::OfKinds(kinds) => {
                Repeats::OfKinds(kinds.iter().filter_map(|kind| known.number(kind)).collect())
            }
        })
    }

    /// `None` where a cosine is the whole score.
    fn scorer<'r>(&'r self, Request { task, query, rules }: &'r Request) -> Result<Option<Scorer<'r>>> {
        let scorer =
            || Scorer::new(self.model.rankers.get(self.source)?.require(*task)?, query, &rules.hidden, self.context()?);
        (*task != Task::Nearest).then(scorer).transpose()
    }

    /// The pipeline: score, rerank, and apply the rules.
    fn rank(&self, request: &Request, scorer: Option<&Scorer>) -> Result<ItemList> {
        let (Request { query, rules, .. }, context, domain) = (request, self.context()?, self.domain()?);
        let rankers = self.model.rankers.get(self.source)?;
        let mut ranking = match scorer {
            Some(scorer) => scorer.scan()?,
            None => Ranking::near(rankers.neutral.prior_scores(context)?.clone(), simd::unit(&query.text.vector)),
        };
        self.additions(request)?.apply(&mut ranking, context)?;
        if rules.approximate {
            self.shortlist(request, &mut ranking)?;
        }
        let mut list = match scorer {
            Some(scorer) => ItemList::new(scorer, ranking, &rules.filter, domain)?,
            None => ItemList::linear(ranking, &rules.filter),
        };
        list.diversify(rules.diversity, domain).map(|()| list)
    }

    /// Has the ranking look first among the items whose vectors lie near the query's.
    fn shortlist(&self, Request { task, query, rules }: &Request, ranking: &mut Ranking) -> Result<()> {
        let vectors = &self.model.signals.vectors;
        let vector = match (task, &query.events[..]) {
            (Task::Similar, [asked]) => vectors.inputs.vectors.row(self.source, asked.item)?,
            (Task::Nearest, _) => &query.text.vector,
            _ => return Ok(()),
        };
        if let Some(near) = vectors.clusters.around(self.source, vector)? {
            ranking.shortlist(near, *task == Task::Similar || !rules.tilts.is_empty());
        }
        Ok(())
    }
}
