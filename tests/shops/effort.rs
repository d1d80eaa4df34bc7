//! The option `effort` sets how much a training learns from.

use serde_json::json;

use crate::common::guides::{shop, train};
use crate::ids;

#[test]
fn a_quick_look_learns_from_less_and_still_gives_lists() {
    let db = shop();
    let [quick, usual] = [0.05, 1.0].map(|effort| {
        let summary = train(&db, json!({"effort": effort, "epochs": "auto"}));
        assert_eq!(ids(&db, "recsys_recommend('customer-005', 10)").len(), 10);
        [&summary["settings"]["epochs"], &summary["held_out"]["recommend"]].map(|count| count.as_u64().unwrap())
    });
    assert!(10 * quick[0] < usual[0] && 0 < quick[1] && quick[1] < usual[1], "{quick:?} {usual:?}");
}

#[test]
fn no_effort_at_all_is_refused() {
    let refused = shop().execute_batch(r#"SELECT recsys_train('{"effort": 0}')"#).unwrap_err().to_string();
    assert!(refused.contains("\"effort\""), "{refused}");
}
