//! `syncproof crd`: prints the DriftReport CRD.

use super::exit::{Exit, Failure};
use super::output;
use crate::api::definition;

pub fn run() -> Result<Exit, Failure> {
    output::result(&serde_saphyr::to_string(&definition())?)?;
    Ok(Exit::Fine)
}
