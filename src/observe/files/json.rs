//! JSON dumps: one value or several, of which only one object at a time becomes a tree.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::collect::Collector;
use crate::client::json::Json;
use crate::observe::read_error::{MAX_DEPTH, MAX_OBJECT, ReadError, line_after};

/// YAML may start with a bracket too, or hold JSON between its separators and comments.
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
    let mut lines = Lines { text, offset: 0, line: 1 };
    for document in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        let document = document.map_err(|error| syntax(&error, 1))?;
        let line = lines.of(document);
        let mut fields = split::<BTreeMap<String, &RawValue>>(document).unwrap_or_default();
        let items = fields.remove("items").or(Some(document)).and_then(split::<Vec<&RawValue>>);
        let Some(items) = items else {
            collector.object(tree(document, line)?, line)?;
            continue;
        };
        let header = fields.into_iter().map(|(key, value)| Ok((key.into(), tree(value, line)?)));
        let header = Json::Object(header.collect::<Result<_, ReadError>>()?);
        for item in items {
            let line = lines.of(item);
            collector.item(&header, tree(item, line)?, line)?;
        }
        collector.end_list(&header, line)?;
    }
    Ok(())
}

fn split<'a, T: Deserialize<'a>>(value: &'a RawValue) -> Option<T> {
    serde_json::from_str(value.get()).ok()
}

fn tree(value: &RawValue, line: usize) -> Result<Json<'_>, ReadError> {
    if value.get().len() > MAX_OBJECT {
        return Err(ReadError::too_large(line));
    }
    serde_json::from_str(value.get()).map_err(|error| syntax(&error, line))
}

/// Only errors about types quote the input, and the types read here take any value.
fn syntax(error: &serde_json::Error, first_line: usize) -> ReadError {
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

/// Counts lines up to each of a series of values within one text.
struct Lines<'a> {
    text: &'a str,
    offset: usize,
    line: usize,
}

impl Lines<'_> {
    fn of(&mut self, value: &RawValue) -> usize {
        let offset = value.get().as_ptr().addr() - self.text.as_ptr().addr();
        self.line += line_after(&self.text.as_bytes()[self.offset..offset]) - 1;
        self.offset = offset;
        self.line
    }
}
