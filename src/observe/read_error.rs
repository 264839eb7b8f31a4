//! Size and depth limits for input files, and the error type for a file that cannot be read.

use super::read::MIB;

/// The maximum size of one file, after decompression.
pub const MAX_FILE: usize = 1024 * MIB;
/// The maximum size of one object. The API server itself accepts 3 MiB.
pub const MAX_OBJECT: usize = 16 * MIB;
pub const MAX_DEPTH: usize = 512;
/// The maximum number of bytes that the YAML anchors and aliases of one file may copy.
pub const MAX_COPIED: usize = 64 * MIB;

/// Why a file cannot be read, with the line number if there is one.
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

    pub fn in_file(&self, file: &str) -> String {
        format!("{file}{} {self}", if self.line.is_some() { "," } else { ":" })
    }
}

/// The number of the line on which the text after `before` starts.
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
