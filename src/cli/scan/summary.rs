//! The result of a scan, as the table and Markdown formats show it.

use crate::analysis::causes::Problem;

pub struct Summary<'a> {
    pub problems: Vec<Problem<'a>>,
    /// One sentence for each thing that could not be checked.
    pub unchecked: Vec<String>,
    pub conclusion: String,
}
