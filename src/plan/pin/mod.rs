//! Moving a chart's generated values into a vault: which ones, from where, and under which names.

mod manifests;
mod recover;
mod wanted;

pub use manifests::manifests;
pub use recover::{Copies, Entry, Origin, Pinned, Standing, recover};
pub use wanted::{Choice, Wanted, key_name};
