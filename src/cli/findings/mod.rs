//! Prints the findings of `scan` and `check`.

mod list;
mod markdown;
mod sarif;
pub mod summary;
mod table;

use self::summary::Summary;
use super::exit::Failure;
use super::output;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// Grouped by cause, with long groups cut short
    Table,
    /// Grouped by cause, with every finding in full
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
}

pub fn show(summary: &Summary, format: Format) -> Result<(), Failure> {
    match format {
        Format::Table | Format::Wide => return table::text_output(summary, format == Format::Wide).show(),
        Format::Markdown => return output::result(&markdown::document(summary)),
        Format::Json => output::json(&list::of(&summary.reports))?,
        Format::Yaml => output::result(&serde_saphyr::to_string(&output::printable(&list::of(&summary.reports))?)?)?,
        Format::Sarif => output::json(&sarif::log(summary))?,
    }
    summary.unchecked.iter().for_each(|gap| output::note(&format!("not checked: {gap}")));
    Ok(())
}
