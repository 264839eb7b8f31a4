//! Results go to stdout, and everything else to stderr.

use std::io::{ErrorKind, Write};

use serde::Serialize;

use super::exit::Failure;
use crate::api::text;

use serde_json::Value;

/// Colours are dropped unless stdout is a terminal that wants them. A reader that has gone away is no failure.
pub fn result(text: &str) -> Result<(), Failure> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(format!("cannot write the result: {error}").into()),
        _ => Ok(()),
    }
}

/// One line for the person at the terminal.
pub fn note(line: &str) {
    // There is nowhere left to tell of a failure.
    let _ = writeln!(std::io::stderr(), "{}", text::printable(line));
}

pub fn json(value: &impl Serialize) -> Result<(), Failure> {
    result(&(serde_json::to_string_pretty(&printable(value)?)? + "\n"))
}

/// `value` without control characters in its strings. JSON escapes only some of them, and `jq -r` undoes that.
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
