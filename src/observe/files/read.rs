//! Reads the files of a dump.

use std::path::{Path, PathBuf};

use super::collect::{Collector, Dump};
use super::{json, paths, yaml};
use crate::observe::parse::parser::Parser;
use crate::observe::progress::Progress;
use crate::observe::read_error::{ReadError, line_after};

/// Reads files, folders and `-` (standard input). An object without a namespace gets `namespace`. Fails with one
/// message per broken file, because evaluating only the other files would report a broken file's objects as missing.
pub fn read_dump(
    paths: &[PathBuf],
    parser: &Parser,
    namespace: &str,
    progress: &dyn Progress,
) -> Result<Dump, Vec<String>> {
    let mut collector = Collector::new(parser, namespace);
    let mut broken = Vec::new();
    for path in paths {
        let found = paths::expand(path).unwrap_or_else(|(path, error)| {
            broken.push(error.in_file(&name(&path)));
            Vec::new()
        });
        for file in found {
            let name = name(&file);
            progress.set_message(&format!("Reading {name}"));
            collector.begin_file(&name, file != *path);
            if let Err(error) = paths::read(&file).and_then(|bytes| read_bytes(bytes, &mut collector)) {
                broken.push(error.in_file(&name));
            }
        }
    }
    if broken.is_empty() { collector.finish().map_err(|cause| vec![cause]) } else { Err(broken) }
}

fn name(path: &Path) -> String {
    if path == Path::new("-") { "standard input".into() } else { path.display().to_string() }
}

pub(super) fn read_bytes(bytes: Vec<u8>, collector: &mut Collector) -> Result<(), ReadError> {
    let (mut text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    let error_at = |at: usize, cause: &str| Err(ReadError::at(line_after(&text.as_bytes()[..at]), cause));
    if is_malformed {
        let at = text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default();
        return error_at(at, "it is damaged, or neither UTF-8 nor UTF-16. Save it as UTF-8");
    }
    // Reject a NUL byte, which the YAML parser would treat as the end of the file.
    if let Some(at) = text.find('\0') {
        return error_at(at, "it contains a NUL byte, so it is damaged or in another encoding. Save it as UTF-8");
    }
    // Each of several concatenated files may start with a byte order mark.
    if text.contains("\n\u{feff}") {
        text = text.replace("\n\u{feff}", "\n").into();
    }
    if json::is_json(&text) { json::read(&text, collector) } else { yaml::read(&text, collector) }?;
    collector.end_file()
}
