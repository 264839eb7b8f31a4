//! One line of a proof.

pub struct Claim {
    pub holds: bool,
    /// What is so, or what is missing.
    pub text: String,
}
