//! What the table and Markdown formats show.

use crate::analysis::causes::Problem;

pub struct Summary<'a> {
    pub problems: Vec<Problem<'a>>,
    /// What could not be checked, a sentence each.
    pub unchecked: Vec<String>,
    pub conclusion: String,
}
