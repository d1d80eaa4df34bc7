//! Lists of items: from what was asked to a request, and from a request to its list.

use super::Recommender;
use super::list::{IsPresent, List};
use super::person::News;
use super::search::Typed;
use crate::error::{Result, require_finite};
use crate::events::impressions::History;
use crate::events::log;
use crate::ids::Id;
use crate::kernels::simd;
use crate::options::lists::ListOptions;
use crate::ranking::explain::{Explainer, Part};
use crate::ranking::item_list::{ItemList, Reading};
use crate::ranking::request::Request;
use crate::ranking::scorer::Scorer;
use crate::ranking::single::SingleScorer;
use crate::ranking::top_k::Ranking;
use crate::signals::feature::{NEXT, RECOMMEND, TRENDING, Task};
use crate::signals::query::Text;

/// What a list of items is about.
pub enum Subject<'a> {
    User(Id<'a>),
    /// What the list should be like.
    Items(Vec<Id<'a>>),
    /// Oldest first.
    Sequence(Vec<Id<'a>>),
    Basket(Vec<Id<'a>>),
    Text(Typed<'a>),
    Vector(Vec<f32>),
    Anyone,
}

/// What the explanations of one list's items share.
pub struct Explanations<'a> {
    request: &'a Request,
    explainer: Option<Explainer<'a>>,
    list: Option<ItemList>,
}

impl<'a> Recommender<'a> {
    /// `None` stands for a list with no rows.
    pub fn request(&self, subject: Subject, options: &ListOptions, news: &dyn News) -> Result<Option<Request>> {
        let (context, repeats) = (self.context()?, self.repeats(&options.repeats)?);
        let user =
            if let Subject::User(user) = subject { Some(user) } else { options.user.as_ref().and_then(Id::from_json) };
        let history = |user| news.history(user)?.map_or_else(|| self.model.history(self.source, user), Ok);
        let own = user.map(history).transpose()?.unwrap_or_default();
        let for_history = |task, history: &History| Some(Request::for_history(task, history, &repeats, context));
        let after =
            |task, items: &[u32]| for_history(task, &log::clicks(items, context.now(), !task.is_in(NEXT)).into());
        let request = match subject {
            Subject::User(_) => for_history(Task::Recommend { repeats: false }, &own),
            Subject::Items(items) => Some(self.known(&items)?)
                .filter(|items| !items.is_empty())
                .and_then(|items| after(Task::Similar, &items)),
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
        if request.task.is_in(RECOMMEND | TRENDING) {
            request.query.person = self.person(user, &own, options, news)?;
        }
        self.add_rules(&mut request, options, (user, &own.events))?;
        Ok(Some(request))
    }

    pub fn list(&self, request: Option<Request>) -> Result<List> {
        let Some(request) = request else { return Ok(List::empty()) };
        let list = Box::new(self.rank(&request, self.scorer(&request)?.as_ref())?);
        Ok(List::Items { list, is_for_anyone: request.task == Task::Trending })
    }

    pub fn explanations(&self, request: &'a Request) -> Result<Explanations<'a>> {
        Ok(Explanations { request, explainer: self.scorer(request)?.map(Explainer::new), list: None })
    }

    /// The parts of an item's score; none if the list does not hold it.
    pub fn explain(&self, of: &mut Explanations, item: Id, is_present: IsPresent) -> Result<Vec<Part>> {
        let Some((item, explainer)) = self.model.item(self.source, item)?.zip(of.explainer.as_mut()) else {
            return Ok(Vec::new());
        };
        let (rules, reading) =
            (&of.request.rules, Reading { context: self.context()?, domain: self.domain()?, is_present });
        let mut list = of.list.take().map_or_else(|| self.rank(of.request, Some(&explainer.scorer)), Ok)?;
        let parts =
            list.placement(item, reading)?.map_or(Ok(Vec::new()), |placed| explainer.explain(rules, item, placed))?;
        // Under caps, placing an item reads the list up to it.
        of.list = rules.caps.is_empty().then_some(list);
        require_finite(parts.iter().map(|part| part.contribution))?;
        Ok(parts)
    }

    /// Scores any item as the request's list would, if that put every item through its reranker.
    pub fn single_scorer(&self, request: &'a Request) -> Result<SingleScorer<'a>> {
        let ranker = self.model.rankers.get(self.source)?.require(request.task)?;
        SingleScorer::new(ranker, request, self.context()?)
    }

    pub fn score(&self, scorer: &mut SingleScorer, item: Id) -> Result<f32> {
        let score = match self.model.items.find(self.source, item)? {
            Some(item) => scorer.score(item)?,
            None => scorer.score_unknown(item.key().stable_hash())?,
        };
        require_finite([score])?;
        Ok(score)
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

    /// `None` where a cosine is the whole score.
    fn scorer<'r>(&self, Request { task, query, rules }: &'r Request) -> Result<Option<Scorer<'r>>>
    where
        'a: 'r,
    {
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
        rules.add_to(&mut ranking, context)?;
        if rules.approximate {
            self.shortlist(request, &mut ranking)?;
        }
        ItemList::new(scorer, ranking, rules, domain)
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
            ranking.shortlist(near, *task == Task::Similar || !rules.additions.is_empty());
        }
        Ok(())
    }
}
