//! What must hold of the data and the options before anything is learned.

use hashbrown::HashSet;
use serde_json::json;

use super::report::Report;
use crate::data::Dataset;
use crate::error::{Error, Result, excerpt, invalid, suggest};
use crate::ids::{Id, Key};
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
    report.warnings.extend(
        options
            .ignored()
            .into_iter()
            .map(|name| format!("the option \"{name}\" has no effect with this algorithm, loss and solver")),
    );
    let absent = options.inputs.searchable.given().iter().filter(|name| !data.attributes.names.contains(name));
    report.warnings.extend(absent.map(|name| {
        let help = suggest(name, data.attributes.names.iter().map(String::as_str));
        format!("the option \"searchable\" names \"{}\", which no item has; {help}", excerpt(name))
    }));
    let searchable = data.attributes.names.iter().filter(|name| options.inputs.searchable.holds(name));
    report.settings.insert("searchable".into(), json!(Vec::from_iter(searchable)));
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
        report.warnings.extend(why_unmatched(data));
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

/// Why events name items that are not among the documents, if that has a plain cause or is most of them.
fn why_unmatched(data: &Dataset) -> Option<String> {
    let text = |item: usize| match data.items.get(item as u32).map(Id::key) {
        Some(Key::Text(text)) => String::from_utf8_lossy(&text).into_owned(),
        Some(Key::Integer(number)) => number.to_string(),
        None => String::new(),
    };
    let mut events = vec![0; data.items.len()];
    data.events.times().for_each(|(item, _)| events[item as usize] += 1);
    let (all, strangers) = (events.iter().sum::<usize>(), data.listed..data.items.len());
    let lowered: HashSet<String> = (0..data.listed).map(|item| text(item).to_lowercase()).collect();
    let tally = |fits: &dyn Fn(&str) -> bool| {
        let fitting = Vec::from_iter(strangers.clone().filter(|&item| fits(&text(item).to_lowercase())));
        let commonest = data.items.get(*fitting.iter().max_by_key(|&&item| events[item])? as u32)?;
        Some((fitting.iter().map(|&item| events[item]).sum::<usize>(), commonest))
    };
    let has_tail = |id: &str| id.split_once(['?', '#']).is_some_and(|(page, _)| lowered.contains(page));
    let causes = [
        tally(&|id| lowered.contains(id)).map(|found| (found, "would match one in another letter case")),
        tally(&has_tail).map(|found| (found, "would match one without a tail such as ?utm_source")),
    ];
    let most = || tally(&|_| true).filter(|found| 2 * found.0 > all).map(|found| (found, "match none at all"));
    let ((count, example), cause) = causes
        .into_iter()
        .flatten()
        .max_by_key(|cause| cause.0.0)
        .filter(|cause| 100 * cause.0.0 > all)
        .or_else(most)?;
    Some(format!(
        "ids must be spelled as the documents spell them: {count} of {all} events, such as those of {example}, {cause}"
    ))
}
