//! Expands the paths that the user gave into files, and reads and decompresses each file.

use std::fs::File;
use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};

use crate::observe::read::MIB;
use crate::observe::read_error::{MAX_FILE, ReadError};

const EXTENSIONS: [&str; 4] = [".yaml", ".yml", ".json", ".jsonl"];

/// Returns `path` itself if it is not a folder. For a folder, returns the YAML and JSON files at any depth, sorted.
pub fn expand(path: &Path) -> Result<Vec<PathBuf>, (PathBuf, ReadError)> {
    if path == Path::new("-") || !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let (mut files, mut folders) = (Vec::new(), vec![path.to_owned()]);
    while let Some(folder) = folders.pop() {
        let entries = std::fs::read_dir(&folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        for entry in entries.map_err(|error| (folder, ReadError::whole(error)))? {
            let name = entry.file_name().to_string_lossy().to_lowercase();
            if name.starts_with('.') {
                continue;
            }
            // Symlinks to folders are not followed, because they can form a cycle.
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push(entry.path());
            } else if EXTENSIONS.iter().any(|extension| name.trim_end_matches(".gz").ends_with(extension)) {
                files.push(entry.path());
            }
        }
    }
    files.sort();
    if files.is_empty() {
        return Err((path.to_owned(), ReadError::whole("this folder contains no .yaml, .yml or .json file")));
    }
    Ok(files)
}

pub fn read(path: &Path) -> Result<Vec<u8>, ReadError> {
    let bytes = if path == Path::new("-") {
        if std::io::stdin().is_terminal() {
            return Err(ReadError::whole("it is a terminal. Pipe a dump in, or name a file"));
        }
        read_bounded(std::io::stdin().lock(), 0)?
    } else {
        let file = File::open(path).map_err(ReadError::whole)?;
        let size = file.metadata().map_err(ReadError::whole)?.len();
        read_bounded(file, size.try_into().unwrap_or(usize::MAX))?
    };
    if bytes.starts_with(&[0x1f, 0x8b]) {
        return read_bounded(flate2::read::MultiGzDecoder::new(bytes.as_slice()), 0);
    }
    Ok(bytes)
}

fn read_bounded(reader: impl Read, expected: usize) -> Result<Vec<u8>, ReadError> {
    let too_large = || {
        ReadError::whole(format!("it is larger than the limit of {} MiB. Save a file per namespace", MAX_FILE / MIB))
    };
    if expected > MAX_FILE {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(expected).map_err(|error| ReadError::whole(std::io::Error::from(error)))?;
    reader.take(MAX_FILE as u64 + 1).read_to_end(&mut bytes).map_err(ReadError::whole)?;
    if bytes.len() > MAX_FILE { Err(too_large()) } else { Ok(bytes) }
}
