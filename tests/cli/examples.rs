//! The SQL examples and the tutorial, run as they are written.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::{BREAD, Site, each};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The rows of the example's last query.
fn example(site: &Site, name: &str) -> Value {
    let script = fs::File::open(Path::new(ROOT).join("examples/sql").join(name)).unwrap();
    let ran = site.command(&["sql", "site.db", "--json"]).stdin(script).output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    serde_json::from_str(String::from_utf8(ran.stdout).unwrap().lines().last().unwrap()).unwrap()
}

#[test]
fn the_related_box_is_full_and_leaves_out_the_private_post() {
    let related = example(&Site::demo(), "related_box.sql");
    let slugs = each(&related, "slug");
    assert!(slugs.len() == 3 && BREAD.contains(&slugs[0]) && !slugs.contains(&"rye-bread"), "{slugs:?}");
}

#[test]
fn the_newsletter_is_personal_for_known_readers() {
    let picks = example(&Site::demo(), "newsletter.sql");
    assert_eq!(each(&picks, "basis"), [["popular"; 3], ["personal"; 3], ["personal"; 3]].concat());
    assert!(picks[0]["because_you_read"].is_null() && picks[3]["because_you_read"].is_string(), "{picks}");
}

#[test]
fn the_same_search_is_ordered_by_each_readers_taste() {
    let site = Site::demo();
    let hits = example(&site, "rerank_fts5.sql");
    let topic = |id| site.json(&["sql", "site.db", &format!("SELECT label FROM recsys_labels WHERE item = '{id}'")]);
    let ids = each(&hits, "id");
    assert_eq!([&topic(ids[0])[0]["label"], &topic(ids[3])[0]["label"]], ["astronomy", "hiking"]);
}

#[cfg(unix)]
#[test]
fn every_command_of_the_tutorial_succeeds() {
    let tutorial = fs::read_to_string(Path::new(ROOT).join("docs/tutorial.md")).unwrap();
    let script: String = tutorial.split("```").filter_map(|block| block.strip_prefix("sh\n")).collect();
    let site = Site::new();
    std::os::unix::fs::symlink(Path::new(ROOT).join("sample"), site.path("sample")).unwrap();
    let script = format!("recsys() {{ \"$RECSYS\" \"$@\"; }}\n{script}");
    let mut shell = std::process::Command::new("sh");
    let ran = shell
        .args(["-ec", &script])
        .env("RECSYS", env!("CARGO_BIN_EXE_recsys"))
        .current_dir(site.path(""))
        .output()
        .unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    assert!(fs::read_to_string(site.path("related.json")).unwrap().contains("spelt-loaf"));
}
