//! `recsys_fit_labels` and `recsys_classify`.

use rusqlite::types::ValueRef;

use super::arguments::Call;
use super::atomic;
use super::runner::Runner;
use super::summary::Summary;
use super::table::Answer;
use super::tables::list;
use super::writers::refitting;
use crate::error::Result;
use crate::ids::{BLOB_BYTES, Id};
use crate::store::dataset::Reader;
use crate::store::{save, snapshot, values};
use crate::updater::Updater;

pub fn fit(call: &Call, summary: &mut Summary) -> Result<()> {
    let (version, options, remembered) = refitting(call, &["labels"])?;
    let name = version.name.clone();
    summary.set("model", name.as_str());

    let (mut runner, mut reader) = (Runner::for_writer(call.db, &options)?, Reader::new(call.db, &options.inputs)?);
    let (mut model, pages) = snapshot::open(call.db, "main", version)?;
    let labels = reader.labels(&model.items.ids(&pages)?)?;
    summary.fields.extend(reader.finish(&mut summary.warnings));
    if labels.left_out > 0 {
        summary.warnings.push(format!(
            "{} labels are of items that the model does not know; run recsys_update first",
            labels.left_out
        ));
    }

    let (model, (examples, accuracy)) = runner.run(&pages, move |source, job| {
        Updater::new(&mut model, source, &options, job)
            .fit_labels(&labels.names, &labels.by_item)
            .map(|report| (model, report))
    })?;
    summary.set("items", examples.len());
    summary.set("labels", examples.names.len());
    summary.set("task", if examples.have_one_label() { "one label an item" } else { "several labels an item" });
    summary.set("accuracy", accuracy.svm);
    summary.set("majority_accuracy", accuracy.majority);
    atomic::write(call, || {
        save::change(call.db, &model, &pages, Default::default())?;
        save::set_json(call.db, &name, "options", &remembered)
    })
}

pub fn classify(call: &Call) -> Result<Box<dyn Answer>> {
    let as_vector = || call.get(0, "vector", values::vector);
    if matches!(call.value(0), ValueRef::Blob(bytes) if bytes.len() != BLOB_BYTES) {
        return list(call, as_vector()?.as_deref(), |recommender, vector| recommender.classify(Some(vector)));
    }
    // An id may look like a vector, so the items are asked first.
    list(call, call.id(0), |recommender, item| match recommender.classify_item(item)? {
        None if matches!(item, Id::Blob(_)) && recommender.model.dimensions() * size_of::<f32>() != BLOB_BYTES => {
            recommender.classify(None)
        }
        None => recommender.classify(as_vector().ok().flatten().as_deref()),
        Some(list) => Ok(list),
    })
}
