//! Builds wrapped, coloured text for a terminal. Control characters in the input are replaced, and `output::result`
//! strips the colours if stdout does not support them.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};
use comfy_table::{Table, presets};

use super::exit::Failure;
use super::output;
use crate::api::{Severity, text};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
/// Longer lines are hard to read on any screen.
const MAX_WIDTH: usize = 120;

pub fn paint(style: Style, words: impl Display) -> String {
    format!("{style}{}{style:#}", text::printable(&words.to_string()))
}

pub fn style_of(severity: Severity) -> Style {
    match severity {
        Severity::Critical => BAD,
        Severity::Warning => AnsiColor::Yellow.on_default().bold(),
        Severity::Info => AnsiColor::Cyan.on_default(),
    }
}

pub struct TextOutput {
    text: String,
    width: usize,
}

impl TextOutput {
    /// Wraps lines to `COLUMNS` or to the terminal's width. With neither, lines are not wrapped, which suits grep.
    pub fn new() -> Self {
        let from_env = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse::<usize>().ok());
        let measured = || terminal_size::terminal_size_of(std::io::stdout()).map(|(width, _)| width.0.into());
        Self {
            text: String::new(),
            width: from_env.or_else(measured).map_or(usize::MAX, |width| width.clamp(40, MAX_WIDTH)),
        }
    }

    /// Adds one line made of styled parts.
    pub fn line<const N: usize>(&mut self, parts: [(Style, &dyn Display); N]) {
        self.text.extend(parts.map(|(style, words)| paint(style, words)));
        self.text.push('\n');
    }

    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub fn heading(&mut self, severity: Severity, title: impl Display) {
        self.gap();
        self.line([(style_of(severity), &severity.to_string().to_uppercase()), (BOLD, &format!(" {title}"))]);
    }

    pub fn section(&mut self, title: &str) {
        self.gap();
        self.line([(BOLD, &title)]);
    }

    /// Adds a paragraph after a blank line.
    pub fn prose(&mut self, body: &str) {
        self.gap();
        self.paragraph("", body);
    }

    /// Adds indented lines without wrapping them, so that they can be copied.
    pub fn verbatim(&mut self, indent: usize, lines: &str) {
        for line in lines.lines() {
            self.line([(Style::new(), &format!("{:indent$}{line}", "").trim_end())]);
        }
    }

    /// Adds `label` and then `body`, wrapped and indented to the width of the label. A label with a colon is bold.
    pub fn paragraph(&mut self, label: &str, body: &str) {
        let indent = label.chars().count();
        self.text += &if label.contains(':') { paint(BOLD, label) } else { text::printable(label).into_owned() };
        let mut column = indent;
        for word in words(&text::printable(body)) {
            let length = word.chars().count();
            if column > indent && column + 1 + length > self.width {
                self.text += &format!("\n{:indent$}", "");
                column = indent;
            } else if column > indent {
                self.text.push(' ');
                column += 1;
            }
            self.text += word;
            column += length;
        }
        self.text.push('\n');
    }

    pub fn table<const N: usize>(
        &mut self,
        indent: &str,
        header: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) {
        let mut table = Table::new();
        table.load_style(presets::NOTHING).set_header(header);
        table.add_rows(rows.into_iter().map(|row| row.map(|cell| text::printable(&cell).into_owned())));
        for column in table.column_iter_mut() {
            column.set_padding((0, 2));
        }
        for (number, line) in table.lines().enumerate() {
            let style = if number == 0 { DIM } else { Style::new() };
            self.line([(style, &format!("{indent}{}", line.trim_end()))]);
        }
    }

    pub fn show(self) -> Result<(), Failure> {
        output::result(&self.text)
    }
}

/// Splits at spaces, except inside backticks, so that a command stays on one line and can be copied.
fn words(body: &str) -> impl Iterator<Item = &str> {
    let mut quoted = false;
    let is_break = move |c: char| {
        quoted ^= c == '`';
        c == ' ' && !quoted
    };
    body.split(is_break).filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_paragraph_keeps_commands_on_one_line_and_replaces_control_characters() {
        let mut out = TextOutput { text: String::new(), width: 20 };
        out.paragraph("- ", "First run `kubectl get pods -A`, then\x1b[2J\nwait a while.");
        assert_eq!(out.text, "- First run\n  `kubectl get pods -A`,\n  then\u{fffd}[2J wait a\n  while.\n");
    }
}
