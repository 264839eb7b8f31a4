//! Reads the files of a chart and its subcharts from a folder or an archive.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::Path;

use flate2::read::GzDecoder;

use crate::observe::read::{MIB, read_at_most};

/// Helm's own limit for an unpacked chart.
const MAX_SIZE: usize = 100 * MIB;
const MAX_NESTING: u8 = 8;
const MAX_FOLDER_DEPTH: u8 = 16;

/// The files that show which values a chart has. They are not used for rendering, which Helm does.
#[derive(Default)]
pub struct ChartFiles {
    /// Chart.yaml.
    pub metadata: String,
    /// values.yaml.
    pub defaults: String,
    /// The text of each template, by path.
    pub templates: BTreeMap<String, String>,
    /// Keyed by the name of the folder or archive in `charts/`.
    pub subcharts: BTreeMap<String, ChartFiles>,
}

impl ChartFiles {
    pub fn read(path: &Path) -> io::Result<Self> {
        let mut loader = Loader { bytes_left: MAX_SIZE };
        let mut chart = Self::default();
        if path.is_dir() {
            loader.folder(&mut chart, path, "", 0)?;
        } else {
            loader.archive(&mut chart, &mut std::fs::File::open(path)?, 0)?;
        }
        Ok(chart)
    }
}

struct Loader {
    bytes_left: usize,
}

impl Loader {
    fn folder(&mut self, chart: &mut ChartFiles, root: &Path, prefix: &str, depth: u8) -> io::Result<()> {
        for entry in std::fs::read_dir(root.join(prefix))? {
            let path = format!("{prefix}{}", entry?.file_name().to_string_lossy());
            let full = root.join(&path);
            let is_wanted = ["Chart.yaml", "values.yaml", "templates", "charts"].contains(&path.as_str()) || depth > 0;
            if is_wanted && full.is_dir() && depth < MAX_FOLDER_DEPTH {
                self.folder(chart, root, &format!("{path}/"), depth + 1)?;
            } else if is_wanted && full.is_file() {
                self.file(chart, &path, &mut std::fs::File::open(full)?, 0)?;
            }
        }
        Ok(())
    }

    fn archive(&mut self, chart: &mut ChartFiles, packed: &mut dyn Read, nesting: u8) -> io::Result<()> {
        let unpacked = self.take(&mut GzDecoder::new(packed))?;
        // Replace the tar crate's error messages, which quote the entry's header.
        let broken = |_| io::Error::other("it is not a chart archive");
        for entry in tar::Archive::new(unpacked.as_slice()).entries().map_err(broken)? {
            let mut entry = entry.map_err(broken)?;
            let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            if let Some((_, path)) = path.split_once('/')
                && entry.header().entry_type().is_file()
            {
                // Add the entry's size back to the budget: its bytes were already counted with the archive.
                self.bytes_left += entry.size().min(unpacked.len() as u64) as usize;
                self.file(chart, path, &mut entry, nesting)?;
            }
        }
        Ok(())
    }

    fn file(&mut self, chart: &mut ChartFiles, path: &str, content: &mut dyn Read, nesting: u8) -> io::Result<()> {
        if nesting > MAX_NESTING {
            return Err(io::Error::other(format!("its subcharts nest deeper than the limit of {MAX_NESTING}")));
        }
        if let Some(inner) = path.strip_prefix("charts/").filter(|inner| !inner.starts_with(['.', '_'])) {
            return match inner.split_once('/') {
                Some((name, path)) => {
                    self.file(chart.subcharts.entry(name.into()).or_default(), path, content, nesting + 1)
                }
                None if inner.ends_with(".tgz") => {
                    let packed = self.take(content)?;
                    self.archive(chart.subcharts.entry(inner.into()).or_default(), &mut &packed[..], nesting + 1)
                }
                None => Ok(()),
            };
        }
        let text = String::from_utf8_lossy(&self.take(content)?).into_owned();
        match path {
            "Chart.yaml" => chart.metadata = text,
            "values.yaml" => chart.defaults = text,
            _ if path.starts_with("templates/") => {
                chart.templates.insert(path.into(), text);
            }
            _ => {}
        }
        Ok(())
    }

    fn take(&mut self, content: &mut dyn Read) -> io::Result<zeroize::Zeroizing<Vec<u8>>> {
        let bytes = read_at_most(content, self.bytes_left).map_err(|error| match error.kind() {
            io::ErrorKind::Other => io::Error::other(format!("it unpacks to more than {} MiB", MAX_SIZE / MIB)),
            _ => error,
        })?;
        self.bytes_left -= bytes.len();
        Ok(bytes)
    }
}
