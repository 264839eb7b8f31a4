//! Fills the model from what people save of a cluster. No error quotes a file, because it may hold Secrets.

mod collect;
mod encoding;
mod files;
mod json;
#[cfg(test)]
mod tests;
mod yaml;

use std::path::{Path, PathBuf};

use collect::Dump;

use super::Parser;
use collect::Collector;

const MIB: usize = 1 << 20;
/// Of one file, after unpacking.
const MAX_FILE: usize = 1024 * MIB;
/// The API server itself takes 3 MiB.
const MAX_OBJECT: usize = 16 * MIB;
const MAX_DEPTH: usize = 512;
/// What the anchors and aliases of one file may copy.
const MAX_COPIED: usize = 64 * MIB;

/// Why a text cannot be read.
#[derive(Debug, PartialEq)]
struct Fault {
    line: Option<usize>,
    cause: String,
}

impl Fault {
    fn at(line: usize, cause: impl Into<String>) -> Self {
        Self { line: Some(line), cause: cause.into() }
    }

    fn whole(cause: impl ToString) -> Self {
        Self { line: None, cause: cause.to_string() }
    }

    fn too_deep(line: usize) -> Self {
        Self::at(line, format!("it is nested deeper than the limit of {MAX_DEPTH} levels"))
    }

    fn too_large(line: usize) -> Self {
        Self::at(line, format!("this object is larger than the limit of {} MiB", MAX_OBJECT / MIB))
    }

    fn within(&self, file: &str) -> String {
        match self.line {
            Some(line) => format!("{file}, line {line}: {}", self.cause),
            None => format!("{file}: {}", self.cause),
        }
    }
}

/// Reads files, folders and `-`. An object without a namespace gets `namespace`. The error names every broken
/// file: judging the others alone would report its objects as missing.
pub fn read_dump(
    paths: &[PathBuf],
    parser: &Parser,
    namespace: &str,
    on_file: impl Fn(&str),
) -> Result<Dump, Vec<String>> {
    let mut collector = Collector::new(parser, namespace);
    let mut broken = Vec::new();
    for path in paths {
        let found = files::expand(path).unwrap_or_else(|(path, fault)| {
            broken.push(fault.within(&name(&path)));
            Vec::new()
        });
        for file in found {
            let name = name(&file);
            on_file(&name);
            collector.begin_file(&name, file != *path);
            let read = files::read(&file).and_then(|bytes| read_bytes(bytes, &mut collector));
            broken.extend(read.err().map(|fault| fault.within(&name)));
        }
    }
    if broken.is_empty() { collector.finish().map_err(|cause| vec![cause]) } else { Err(broken) }
}

fn name(path: &Path) -> String {
    if path == Path::new("-") { "standard input".into() } else { path.display().to_string() }
}

fn read_bytes(bytes: Vec<u8>, collector: &mut Collector) -> Result<(), Fault> {
    let text = encoding::decode(bytes)?;
    if json::is_json(&text) { json::read(&text, collector) } else { yaml::read(&text, collector) }?;
    collector.end_file()
}

/// The line on which the text after `before` starts.
fn line_after(before: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', before).count() + 1
}
