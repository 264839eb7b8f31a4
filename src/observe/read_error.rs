//! The limits on a file, and the errors that name its line.

use super::read::MIB;

/// Of one file, after unpacking.
pub const MAX_FILE: usize = 1024 * MIB;
/// The API server itself takes 3 MiB.
pub const MAX_OBJECT: usize = 16 * MIB;
pub const MAX_DEPTH: usize = 512;
/// What the anchors and aliases of one file may copy.
pub const MAX_COPIED: usize = 64 * MIB;

/// Why a text cannot be read.
#[derive(Debug, PartialEq)]
pub struct ReadError {
    pub line: Option<usize>,
    pub cause: String,
}

impl ReadError {
    pub fn at(line: usize, cause: impl Into<String>) -> Self {
        Self { line: Some(line), cause: cause.into() }
    }

    pub fn whole(cause: impl ToString) -> Self {
        Self { line: None, cause: cause.to_string() }
    }

    pub fn too_deep(line: usize) -> Self {
        Self::at(line, format!("it is nested deeper than the limit of {MAX_DEPTH} levels"))
    }

    pub fn too_large(line: usize) -> Self {
        Self::at(line, format!("this object is larger than the limit of {} MiB", MAX_OBJECT / MIB))
    }

    pub fn within(&self, file: &str) -> String {
        format!("{file}{} {self}", if self.line.is_some() { "," } else { ":" })
    }
}

/// The line on which the text after `before` starts.
pub fn line_after(before: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', before).count() + 1
}

impl std::fmt::Display for ReadError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.line {
            Some(line) => write!(f, "line {line}: {}", self.cause),
            None => f.write_str(&self.cause),
        }
    }
}
