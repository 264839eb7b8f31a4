//! Compares what exists with `released.txt`, which has a line for each name that was ever released.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::sync::Mutex;

const RELEASED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/surface/released.txt");

/// With `UPDATE_SURFACE` set, what is new is added to the file. Nothing is ever taken out.
#[track_caller]
pub fn assert_nothing_is_gone(section: &str, present: impl IntoIterator<Item = impl Display>) {
    static FILE: Mutex<()> = Mutex::new(());
    let present: BTreeSet<String> = present.into_iter().map(|entry| format!("{section} {entry}")).collect();
    let lock = FILE.lock().unwrap();
    let mut released: BTreeSet<String> = std::fs::read_to_string(RELEASED).unwrap().lines().map(Into::into).collect();
    if std::env::var_os("UPDATE_SURFACE").is_some() {
        released.extend(present.iter().cloned());
        std::fs::write(RELEASED, Vec::from_iter(released.iter().cloned()).join("\n") + "\n").unwrap();
    }
    drop(lock);

    released.retain(|line| line.starts_with(&format!("{section} ")));
    assert!(!released.is_empty(), "{RELEASED} has no {section}");
    let gone: Vec<_> = released.difference(&present).collect();
    assert!(gone.is_empty(), "these were released, and must keep working: {gone:#?}");
}
