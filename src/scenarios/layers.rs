//! Checks that the imports in `src` follow the layers of `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex_lite::Regex;

/// A folder may import only the folders before it in this list.
const LAYERS: [&str; 12] =
    ["model", "api", "config", "client", "observe", "render", "decide", "analysis", "helm", "act", "operator", "cli"];

/// Adds the code of each module to `all`, without its tests. The key is a path such as `decide::restart`.
fn modules(folder: &Path, module: &str, all: &mut BTreeMap<String, String>) {
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = match path.file_stem().unwrap().to_str().unwrap() {
            "tests" => continue,
            "mod" => module.to_owned(),
            stem => format!("{module}::{stem}"),
        };
        if path.is_dir() {
            modules(&path, &name, all);
        } else {
            let code = std::fs::read_to_string(&path).unwrap();
            all.insert(name, code.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned());
        }
    }
}

fn source() -> BTreeMap<String, String> {
    let mut all = BTreeMap::new();
    for layer in LAYERS {
        modules(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(layer), layer, &mut all);
    }
    all
}

/// The modules that each module imports.
fn imports() -> BTreeMap<String, BTreeSet<String>> {
    let source = source();
    let statement = Regex::new(r"use (crate|self|super)::((?:\w+::)*)\{?([^;}]*)").unwrap();
    let imported_by = |module: &str, code: &str| {
        let mut imported = BTreeSet::new();
        for (_, [root, path, items]) in statement.captures_iter(code).map(|found| found.extract()) {
            let base = match (root, module.rsplit_once("::")) {
                ("self", _) => format!("{module}::"),
                ("super", Some((parent, _))) => format!("{parent}::"),
                _ => String::new(),
            };
            for item in items.split(',').map(str::trim).filter(|item| !item.is_empty()) {
                let full = format!("{base}{path}{item}");
                let mut prefixes = std::iter::successors(Some(&*full), |path| Some(path.rsplit_once("::")?.0));
                imported.extend(prefixes.find(|prefix| source.contains_key(*prefix)).map(str::to_owned));
            }
        }
        imported.remove(module);
        imported
    };
    source.iter().map(|(module, code)| (module.clone(), imported_by(module, code))).collect()
}

#[test]
fn no_folder_imports_a_later_one() {
    let layer = |module: &str| LAYERS.iter().position(|layer| module.split("::").next() == Some(layer));
    for (module, imported) in imports() {
        let later: Vec<_> = imported.iter().filter(|other| layer(other) > layer(&module)).collect();
        assert!(later.is_empty(), "{module} imports {later:?}");
    }
}

#[test]
fn no_files_import_each_other_in_a_cycle() {
    let mut remaining = imports();
    assert!(remaining["decide::evaluate"].contains("decide::restart"));
    // Remove the modules that import nothing or that nothing imports, until only cycles are left.
    while let Some(end) = remaining.keys().find(|module| {
        remaining[*module].iter().all(|other| !remaining.contains_key(other))
            || remaining.values().all(|imported| !imported.contains(*module))
    }) {
        remaining.remove(&end.clone());
    }
    assert!(remaining.is_empty(), "these are in a cycle: {:#?}", remaining.keys());
}

#[test]
fn nothing_is_re_exported_by_a_glob() {
    let glob = Regex::new(r"pub(\(\w+\))? use [^;]*\*").unwrap();
    for (module, code) in source() {
        assert!(!glob.is_match(&code), "{module}");
    }
}
