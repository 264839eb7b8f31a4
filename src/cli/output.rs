//! Results go to stdout, and everything else to stderr.

use std::io::{ErrorKind, Write};

use super::Failure;
use crate::api::text;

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
