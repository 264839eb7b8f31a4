//! `syncproof crd`.

use super::{Failure, Outcome, output};

pub fn run() -> Result<Outcome, Failure> {
    output::result(&serde_saphyr::to_string(&crate::api::definition())?)?;
    Ok(Outcome::Fine)
}
