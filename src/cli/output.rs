//! Writes results to stdout and all other messages to stderr.

use std::io::{ErrorKind, Write};

use serde::Serialize;
use serde_json::Value;

use super::exit::Failure;
use crate::api::text;

/// Writes to stdout. Colours are stripped unless stdout is a terminal that supports them. A closed pipe is not an
/// error.
pub fn result(text: &str) -> Result<(), Failure> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(format!("cannot write the result: {error}").into()),
        _ => Ok(()),
    }
}

/// Writes one line to stderr.
pub fn note(line: &str) {
    // A failed write to stderr cannot be reported anywhere.
    let _ = writeln!(std::io::stderr(), "{}", text::printable(line));
}

pub fn json(value: &impl Serialize) -> Result<(), Failure> {
    result(&(serde_json::to_string_pretty(&printable(value)?)? + "\n"))
}

/// Returns `value` with the control characters in its strings replaced. JSON escaping is not enough: it covers only
/// some of them, and `jq -r` undoes it.
pub fn printable(value: &impl Serialize) -> serde_json::Result<Value> {
    let mut value = serde_json::to_value(value)?;
    make_printable(&mut value);
    Ok(value)
}

fn make_printable(value: &mut Value) {
    match value {
        Value::String(string) => *string = text::printable(string).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(make_printable),
        Value::Object(fields) => fields.values_mut().for_each(make_printable),
        _ => {}
    }
}
