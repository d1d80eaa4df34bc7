//! The library's top-level modules form layers: none imports, however indirectly, one that imports it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// What each module imports.
type Imports = BTreeMap<String, BTreeSet<String>>;

/// The Rust in a file, or in all files below a folder.
fn code_in(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(folder) => folder.map(|entry| code_in(&entry.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|extension| extension == "rs") => fs::read_to_string(path).unwrap(),
        Err(_) => String::new(),
    }
}

/// The first name of each path that starts at the crate's root.
fn imported_by(code: &str) -> BTreeSet<String> {
    let lines = code.lines().filter(|line| !line.trim_start().starts_with("//"));
    let paths = lines.flat_map(|line| line.split("crate::").skip(1));
    paths.map(|path| path.chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect()).collect()
}

/// The modules that lie on a circle or lead to one. Those that import none of the others are taken away until none is.
fn tangled(mut imports: Imports) -> Imports {
    let is_lowest = |all: &Imports, own: &String| all[own].iter().all(|other| other == own || !all.contains_key(other));
    while let Some(lowest) = imports.keys().find(|own| is_lowest(&imports, own)).cloned() {
        imports.remove(&lowest);
    }
    imports
}

#[test]
fn no_import_circle_crosses_a_folder() {
    let mut imports = Imports::new();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).unwrap() {
        let path = entry.unwrap().path();
        imports.insert(path.file_stem().unwrap().to_str().unwrap().into(), imported_by(&code_in(&path)));
    }
    // The command is another crate.
    imports.remove("bin");
    for (module, imported) in &imports {
        assert!(imported.iter().all(|name| imports.contains_key(name)), "{module} must name each module it imports");
    }
    assert_eq!(tangled(imports.clone()), Imports::new());

    imports.get_mut("model").unwrap().insert("trainer".into());
    assert!(tangled(imports).contains_key("model"), "a planted circle must be found");
}
