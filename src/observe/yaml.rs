//! The YAML reader, for dumps, charts and values files.
//!
//! The reader works on the parser's events, so that a caller can build the tree of one List item at a time.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_saphyr::granit_parser::{self, ErrorKind, Event, Parser as EventParser, ScalarStyle, ScanError, StrInput};

use super::read::MIB;
use super::read_error::{MAX_COPIED, MAX_DEPTH, MAX_OBJECT, ReadError};
use crate::client::json::Json;

type Entries<'a> = Vec<(Cow<'a, str>, Json<'a>)>;

/// Reads all documents of `text`.
pub fn yaml_documents(text: &str) -> Result<Vec<serde_json::Value>, ReadError> {
    Ok(YamlReader::new(text).documents()?.into_iter().map(|(_, document)| document).collect())
}

/// The first document, or null if `text` is invalid. It is for files whose errors Helm or Argo CD reports itself.
pub fn parse_lenient(text: &str) -> serde_json::Value {
    yaml_documents(text).ok().and_then(|documents| documents.into_iter().next()).unwrap_or_default()
}

pub struct YamlReader<'a> {
    parser: EventParser<'a, StrInput<'a>>,
    pub line: usize,
    index: usize,
    /// The line and the index at which the current object starts.
    object_start: (usize, usize),
    anchors: HashMap<usize, Json<'a>>,
    copied: usize,
    scalar: fn(Cow<'a, str>) -> Json<'a>,
}

impl<'a> YamlReader<'a> {
    pub fn new(text: &'a str) -> Self {
        let options = granit_parser::options! {
            emit_comments: false,
            flow_nesting_limit: MAX_DEPTH,
            block_nesting_limit: MAX_DEPTH,
        };
        let parser = EventParser::new_from_str_with_options(text, options);
        Self {
            parser,
            line: 1,
            index: 0,
            object_start: (1, 0),
            anchors: HashMap::new(),
            copied: 0,
            scalar: plain_scalar,
        }
    }

    /// A reader for manifests that are yet to be applied, in which `no` is a boolean and `0644` a number.
    pub fn with_kubernetes_types(text: &'a str) -> Self {
        Self { scalar: kubernetes_scalar, ..Self::new(text) }
    }

    /// Reads all documents, each with its first line.
    pub fn documents(mut self) -> Result<Vec<(usize, serde_json::Value)>, ReadError> {
        let mut documents = Vec::new();
        loop {
            match self.next()? {
                Event::StreamEnd => return Ok(documents),
                Event::StreamStart | Event::DocumentStart(..) | Event::DocumentEnd => self.begin_document(),
                event => {
                    self.begin_object();
                    documents.push((self.line, self.node(event, 0)?.to_value()));
                }
            }
        }
    }

    pub fn begin_document(&mut self) {
        self.anchors.clear();
    }

    pub fn object_line(&self) -> usize {
        self.object_start.0
    }

    pub fn next(&mut self) -> Result<Event<'a>, ReadError> {
        let Some(next) = self.parser.next_event() else { return Err(ReadError::at(self.line, "it ends too early")) };
        let (event, span) = next.map_err(|error| syntax_error(&error))?;
        self.line = span.start.line();
        self.index = span.end.index();
        Ok(event)
    }

    pub fn begin_object(&mut self) {
        self.object_start = (self.line, self.index);
    }

    /// Reads the next key of a mapping. Returns `None` at the end of the mapping.
    pub fn key(&mut self, depth: usize) -> Result<Option<Cow<'a, str>>, ReadError> {
        match self.next()? {
            Event::MappingEnd => Ok(None),
            Event::Scalar(text, _, 0, _) => Ok(Some(text)),
            event => match self.node(event, depth)? {
                Json::Text(text) => Ok(Some(text)),
                _ => Err(ReadError::at(self.line, "a key is not a string. If this is a template, render it first")),
            },
        }
    }

    pub fn node(&mut self, event: Event<'a>, depth: usize) -> Result<Json<'a>, ReadError> {
        if depth > MAX_DEPTH {
            return Err(ReadError::too_deep(self.line));
        }
        if self.index.saturating_sub(self.object_start.1) > MAX_OBJECT {
            return Err(ReadError::too_large(self.object_start.0));
        }
        let anchor = event.anchor_id();
        let node = match event {
            Event::Scalar(text, ScalarStyle::Plain, _, tag) if tag.as_ref().is_none_or(|tag| tag.suffix() != "str") => {
                (self.scalar)(text)
            }
            Event::Scalar(text, ..) => Json::Text(text),
            Event::SequenceStart(..) => {
                let mut items = Vec::new();
                loop {
                    match self.next()? {
                        Event::SequenceEnd => break Json::Array(items),
                        event => items.push(self.node(event, depth + 1)?),
                    }
                }
            }
            Event::MappingStart(..) => {
                let mut entries = Entries::new();
                while let Some(key) = self.key(depth + 1)? {
                    let event = self.next()?;
                    entries.push((key, self.node(event, depth + 1)?));
                }
                mapping(entries)
            }
            Event::Alias(anchor) => {
                let circular = || ReadError::at(self.line, "an alias refers to a node that contains it");
                let (size, height) = measure(self.anchors.get(&anchor).ok_or_else(circular)?);
                self.record_copy(size, depth + height)?;
                self.anchors[&anchor].clone()
            }
            _ => return Err(ReadError::at(self.line, "this is not valid YAML")),
        };
        if let Some(anchor) = anchor {
            self.record_copy(measure(&node).0, depth)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn record_copy(&mut self, size: usize, depth: usize) -> Result<(), ReadError> {
        self.copied += size;
        if self.copied > MAX_COPIED {
            let limit = MAX_COPIED / MIB;
            return Err(ReadError::at(self.line, format!("its aliases expand beyond the limit of {limit} MiB")));
        }
        if depth > MAX_DEPTH { Err(ReadError::too_deep(self.line)) } else { Ok(()) }
    }
}

/// Returns the size in bytes and the nesting depth of a copy of `node`.
fn measure(node: &Json) -> (usize, usize) {
    let children = node.items().iter().map(|item| ("", item)).chain(node.entries());
    children.fold((size_of::<Json>() + node.str().len(), 0), |(size, height), (key, child)| {
        let (more, below) = measure(child);
        (size + key.len() + more, height.max(below + 1))
    })
}

fn plain_scalar(text: Cow<str>) -> Json {
    let digits = text.strip_prefix('-').unwrap_or(&text);
    match &*text {
        "" | "~" | "null" | "Null" | "NULL" => Json::Null,
        "true" | "True" | "TRUE" => Json::Bool(true),
        "false" | "False" | "FALSE" => Json::Bool(false),
        // Floats stay strings. No check reads a float, and a chart version or a short revision can look like one.
        _ if digits == "0" || digits.starts_with(|c| matches!(c, '1'..='9')) => {
            text.parse().map_or(Json::Text(text), Json::Int)
        }
        _ => Json::Text(text),
    }
}

/// Kubernetes reads YAML 1.1, and writes a whole float as an integer.
fn kubernetes_scalar(text: Cow<str>) -> Json {
    let number = || {
        let digits =
            Some(text.replace('_', "")).filter(|it| it.ends_with(|c: char| c.is_ascii_hexdigit() || c == '.'))?;
        let prefixes = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8), ("", 10)];
        let int = prefixes.iter().find_map(|(start, radix)| {
            let rest = digits.strip_prefix(start).filter(|rest| start.is_empty() || !rest.starts_with(['+', '-']))?;
            i64::from_str_radix(rest, *radix).ok()
        });
        let float = || digits.parse::<f64>().ok().filter(|float| float.is_finite());
        let whole =
            |float: f64| if float == (float as i64) as f64 { Json::Int(float as i64) } else { Json::Float(float) };
        int.map(Json::Int).or_else(|| float().map(whole))
    };
    match &*text {
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Json::Bool(true),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Json::Bool(false),
        _ if text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => {
            number().unwrap_or(Json::Text(text))
        }
        _ => plain_scalar(text),
    }
}

/// Builds an object as kubectl does: the last of two equal keys wins, and `<<` supplies the keys that are absent.
pub fn mapping(entries: Entries) -> Json {
    let is_merge = |(key, _): &(Cow<str>, Json)| key == "<<";
    if entries.is_sorted_by(|a, b| a.0 < b.0) && !entries.iter().any(is_merge) {
        return Json::Object(entries);
    }
    let (merges, mut entries): (Entries, Entries) = entries.into_iter().partition(is_merge);
    entries.reverse();
    for (_, merge) in merges {
        for source in if let Json::Array(sources) = merge { sources } else { vec![merge] } {
            if let Json::Object(more) = source {
                entries.extend(more);
            }
        }
    }
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    entries.dedup_by(|a, b| a.0 == b.0);
    Json::Object(entries)
}

fn syntax_error(error: &ScanError) -> ReadError {
    let line = error.marker().line();
    match error.kind() {
        ErrorKind::RecursionLimitExceeded => ReadError::too_deep(line),
        // Replace this message: it is the only one from the parser that quotes the input.
        ErrorKind::UnexpectedCharacter { .. } => ReadError::at(line, "this is not valid YAML: unexpected character"),
        cause => ReadError::at(line, format!("this is not valid YAML: {cause}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scalars_in_manifests_have_the_types_that_kubernetes_gives_them() {
        let text = "[no, 'no', 0644, 0x1F, 1_000, 0.50, 2.0, -3, 1.2.3, 500m, 2026-01-31, 0-1, 1e3, -inf]";
        let (_, read) = YamlReader::with_kubernetes_types(text).documents().unwrap().remove(0);
        let expected = r#"[false,"no",420,31,1000,0.5,2,-3,"1.2.3","500m","2026-01-31","0-1",1000,"-inf"]"#;
        assert_eq!(read.to_string(), expected);
    }
}
