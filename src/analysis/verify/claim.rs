//! One statement that `verify` checks and prints.

pub struct Claim {
    pub holds: bool,
    /// The confirmed fact if the claim holds, and otherwise the reason why it does not.
    pub text: String,
}
