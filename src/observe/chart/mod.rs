//! Charts, their renders and Helm's records of them. Values are digested while parsing, and stay off the disk.

mod application;
mod complaint;
mod files;
mod helm;
mod manifest;
mod originals;
mod release;
mod values;
mod yaml;

pub use application::AppHelm;
pub use helm::{Chart, ChartRequest, ValuesSource};
pub use manifest::Digester;
pub use originals::Originals;

/// Why a chart could not be read or rendered. It never holds a value.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ChartError(String);

const MIB: u64 = 1 << 20;

/// All of `reader`, or an error as soon as it has given more than `limit` bytes.
fn read_at_most(reader: impl std::io::Read, limit: u64) -> std::io::Result<zeroize::Zeroizing<Vec<u8>>> {
    use std::io::Read;
    let mut bytes = zeroize::Zeroizing::new(Vec::new());
    if reader.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(std::io::Error::other(format!("it is larger than the limit of {} MiB", limit / MIB)));
    }
    Ok(bytes)
}
