//! Prints the findings of `scan` and `check`.

mod list;
mod markdown;
mod sarif;
pub mod summary;
pub mod table;

use self::summary::Summary;
use super::exit::Failure;
use super::output;
use super::page::Page;
use crate::analysis::chain::overview::ChainSummary;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// Each cause with its fix, and its effects a line each
    Table,
    /// Every finding in full
    Wide,
    /// A List of DriftReports
    Json,
    /// A List of DriftReports
    Yaml,
    /// For a pull request or an incident's notes
    #[value(alias = "md")]
    Markdown,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// One self-contained page, to attach to an incident or a pipeline run
    Html,
}

/// `chains` is called only for the HTML page.
pub fn show(summary: &Summary, format: Format, chains: impl FnOnce() -> Vec<ChainSummary>) -> Result<(), Failure> {
    match format {
        Format::Table | Format::Wide => return table::text_output(summary, format == Format::Wide).show(),
        Format::Markdown => return output::result(&markdown::document(summary)),
        Format::Html => {
            let title = format!("syncproof {}", summary.command);
            return Page::new(title, &summary.conclusion, &summary.problems, &summary.unchecked, chains()).show();
        }
        Format::Json => output::json(&list::of(summary))?,
        Format::Yaml => output::result(&serde_saphyr::to_string(&output::printable(&list::of(summary))?)?)?,
        Format::Sarif => output::json(&sarif::log(summary))?,
    }
    summary.unchecked.iter().for_each(|gap| output::note(&format!("not checked: {gap}")));
    Ok(())
}
