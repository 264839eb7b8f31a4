//! Reads a JSON dump of one or more values, building the tree of only one object at a time.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::collect::Collector;
use crate::client::json::Json;
use crate::observe::read_error::{MAX_DEPTH, MAX_OBJECT, ReadError, line_after};

/// Whether to read `text` as JSON. YAML can also start with a bracket, or contain JSON between separators and comments.
pub fn is_json(text: &str) -> bool {
    let text = text.trim_start();
    let has_line = |start: &str| memchr::memmem::find(text.as_bytes(), start.as_bytes()).is_some();
    text.starts_with(['{', '['])
        && text.trim_start_matches(['{', '[', ' ', '\t', '\r', '\n']).starts_with(['"', '}', ']'])
        && !has_line("\n---")
        && !has_line("\n#")
}

pub fn read(text: &str, collector: &mut Collector) -> Result<(), ReadError> {
    check_depth(text.as_bytes())?;
    let mut lines = LineCounter { text, offset: 0, line: 1 };
    for document in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        let document = document.map_err(|error| syntax_error(&error, 1))?;
        let line = lines.line_of(document);
        let mut fields = parse_as::<BTreeMap<String, &RawValue>>(document).unwrap_or_default();
        let items = fields.remove("items").or(Some(document)).and_then(parse_as::<Vec<&RawValue>>);
        let Some(items) = items else {
            collector.object(parse_tree(document, line)?, line)?;
            continue;
        };
        let header = fields.into_iter().map(|(key, value)| Ok((key.into(), parse_tree(value, line)?)));
        let header = Json::Object(header.collect::<Result<_, ReadError>>()?);
        for item in items {
            let line = lines.line_of(item);
            collector.item(&header, parse_tree(item, line)?, line)?;
        }
        collector.end_list(&header, line)?;
    }
    Ok(())
}

fn parse_as<'a, T: Deserialize<'a>>(value: &'a RawValue) -> Option<T> {
    serde_json::from_str(value.get()).ok()
}

fn parse_tree(value: &RawValue, line: usize) -> Result<Json<'_>, ReadError> {
    if value.get().len() > MAX_OBJECT {
        return Err(ReadError::too_large(line));
    }
    serde_json::from_str(value.get()).map_err(|error| syntax_error(&error, line))
}

/// Converts a serde error without quoting the input. Only type errors quote it, and the types read here accept any
/// value.
fn syntax_error(error: &serde_json::Error, first_line: usize) -> ReadError {
    let message = error.to_string();
    let cause = match message.rsplit_once(" at line ") {
        _ if error.is_eof() => "it ends too early, so it was probably cut short",
        Some((cause, _)) if error.is_syntax() => cause,
        _ => "unexpected value",
    };
    ReadError::at(first_line + error.line().saturating_sub(1), format!("this is not valid JSON: {cause}"))
}

fn check_depth(bytes: &[u8]) -> Result<(), ReadError> {
    let (mut depth, mut quoted, mut escaped) = (0_usize, false, false);
    for (at, byte) in bytes.iter().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = quoted,
            b'"' => quoted = !quoted,
            b'{' | b'[' if !quoted && depth == MAX_DEPTH => return Err(ReadError::too_deep(line_after(&bytes[..at]))),
            b'{' | b'[' if !quoted => depth += 1,
            b'}' | b']' if !quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}

/// Finds the line numbers of successive values within one text.
struct LineCounter<'a> {
    text: &'a str,
    offset: usize,
    line: usize,
}

impl LineCounter<'_> {
    fn line_of(&mut self, value: &RawValue) -> usize {
        let offset = value.get().as_ptr().addr() - self.text.as_ptr().addr();
        self.line += line_after(&self.text.as_bytes()[self.offset..offset]) - 1;
        self.offset = offset;
        self.line
    }
}
