//! What must hold of the data and the options before anything is learned.

use serde_json::json;

use super::report::Report;
use crate::data::Dataset;
use crate::error::{Error, Result, invalid};
use crate::options::{Algorithm, Options};

/// Fails with the reason if nothing can be learned.
pub fn check(data: &Dataset, options: &Options, report: &mut Report) -> Result<()> {
    let (documents, vocabulary) = (data.corpus.texts.len(), &data.corpus.vocabulary);
    if data.items.len() == 0 {
        return Err(invalid!(
            "there is nothing to learn from: no documents, events, ratings or sessions; fill recsys_documents, \
             recsys_events, recsys_ratings or recsys_sessions, or name your own tables in the options"
        ));
    }
    report.warnings.extend(options.text.stop_words.warning());
    if documents > 0 && vocabulary.is_empty() {
        let cause = format!(
            "the documents have no word that occurs at least {} times and is not a stop word; lower \"min_count\" or \
             set \"stop_words\": []",
            vocabulary.min_count
        );
        if data.events.is_empty()
            && data.attributes.rows.values().is_empty()
            && options.algorithm != Algorithm::Imported
        {
            return Err(invalid!("{cause}"));
        }
        report.warnings.push(cause);
    }
    if data.items.len() > data.listed {
        report.warnings.push(format!(
            "{} items occur in events but are not among the {}: they inform training and are never listed",
            data.items.len() - data.listed,
            if documents > 0 { "documents" } else { "vectors" }
        ));
    }
    Ok(())
}

pub fn nothing_for(signals: &[String]) -> Error {
    match signals {
        [only] if only == "words" => {
            invalid!("the signal \"words\" needs documents with text; add some, or choose other \"signals\"")
        }
        _ => invalid!("the data has nothing for {} to learn from; choose other \"signals\"", json!(signals)),
    }
}
