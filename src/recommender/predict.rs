//! Predicted ratings.

use super::Recommender;
use crate::error::{Result, invalid};
use crate::ids::Id;
use crate::ranking::ties;
use crate::ranking::top_k::Scored;
use crate::rating::Basis;

#[derive(Clone, Copy)]
pub struct Prediction {
    pub item: u32,
    pub rating: f64,
    pub basis: Basis,
}

impl From<Prediction> for Scored {
    fn from(prediction: Prediction) -> Self {
        Self { number: prediction.item, score: prediction.rating }
    }
}

impl Recommender<'_> {
    pub fn predict(&self, user: Id, item: Id) -> Result<(f64, Basis)> {
        self.rate(self.model.users.find(self.source, user)?, self.model.item(self.source, item)?)
    }

    /// A prediction for every listed item, highest first.
    pub fn predict_all(&self, user: Id) -> Result<Vec<Prediction>> {
        let (user, inventory) =
            (self.model.users.find(self.source, user)?, self.model.signals.inventory.get(self.source)?);
        self.model.ratings.load_items(self.source, &self.model.signals)?;
        let waiting = self.model.schedule.get(self.source)?.waiting();
        let listed = (0..inventory.len() as u32)
            .filter(|item| inventory.status(*item).is_listed() && waiting.binary_search(item).is_err());
        let predict = |item| self.rate(user, Some(item)).map(|(rating, basis)| Prediction { item, rating, basis });
        let mut all: Vec<Prediction> = listed.map(predict).collect::<Result<_>>()?;
        ties::arrange(&mut all, usize::MAX, Some(&self.model.items), self.source).map(|()| all)
    }

    fn rate(&self, user: Option<u32>, item: Option<u32>) -> Result<(f64, Basis)> {
        self.model.ratings.predict(self.source, &self.model.signals, user, item)?.ok_or_else(|| {
            invalid!("the model has seen no ratings, so it cannot predict one; add ratings and train again, or use recsys_recommend")
        })
    }
}
