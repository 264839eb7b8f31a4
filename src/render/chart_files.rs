//! Reads the files of a chart and its subcharts from a folder or an archive.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::Path;

use flate2::read::GzDecoder;

use super::manifest::{items, text_at};
use crate::model::Name;
use crate::observe::read::{MIB, read_at_most};
use crate::observe::yaml::parse_lenient;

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
    /// values.schema.json.
    pub schema: String,
    /// Other files that list the chart's values, such as `values.yaml.example`.
    pub examples: Vec<String>,
    /// The text of each template, by path.
    pub templates: BTreeMap<String, String>,
    /// Keyed by the name of the folder or archive in `charts/`.
    pub subcharts: BTreeMap<String, ChartFiles>,
}

/// A chart, or one of its subcharts under one alias.
pub struct Member<'a> {
    /// The aliases that lead to the subchart. Its values are under this path.
    pub aliases: Vec<Name>,
    pub files: &'a ChartFiles,
    /// A library chart has no values of its own. Its templates read those of the calling chart.
    pub is_library: bool,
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

    /// This chart and all its subcharts. A chart comes before its own subcharts.
    pub fn members(&self) -> Vec<Member<'_>> {
        let metadata = parse_lenient(&self.metadata);
        let mut all = vec![Member { aliases: Vec::new(), files: self, is_library: metadata["type"] == "library" }];
        for subchart in self.subcharts.values() {
            let name = text_at(&parse_lenient(&subchart.metadata), "name").to_owned();
            let declared = items(&metadata, "dependencies").filter(|dependency| dependency["name"] == name);
            let aliases: Vec<&str> = declared.map(|it| it["alias"].as_str().unwrap_or(&name)).collect();
            for alias in if aliases.is_empty() { vec![name.as_str()] } else { aliases } {
                all.extend(subchart.members().into_iter().map(|mut member| {
                    member.aliases.insert(0, alias.into());
                    member
                }));
            }
        }
        all
    }
}

fn lists_values(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_named = ["values", "shape", "example"].iter().any(|word| name.contains(word)) && !name.contains("schema");
    is_named && (name.contains(".yaml") || name.contains(".yml")) && path.matches('/').count() <= 1
}

struct Loader {
    bytes_left: usize,
}

impl Loader {
    fn folder(&mut self, chart: &mut ChartFiles, root: &Path, prefix: &str, depth: u8) -> io::Result<()> {
        for entry in std::fs::read_dir(root.join(prefix))? {
            let path = format!("{prefix}{}", entry?.file_name().to_string_lossy());
            let full = root.join(&path);
            let is_code = path.starts_with("templates") || path.starts_with("charts");
            let is_wanted = is_code || ["Chart.yaml", "values.schema.json"].contains(&&*path) || lists_values(&path);
            if full.is_dir() && depth < if is_code { MAX_FOLDER_DEPTH } else { 1 } {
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
            "values.schema.json" => chart.schema = text,
            _ if path.starts_with("templates/") => {
                chart.templates.insert(path.into(), text);
            }
            _ if lists_values(path) => chart.examples.push(text),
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
