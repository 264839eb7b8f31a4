//! Reading with a size limit.

pub const MIB: usize = 1 << 20;

/// Reads all of `reader`, and fails as soon as more than `limit` bytes have been read.
pub fn read_at_most(reader: impl std::io::Read, limit: usize) -> std::io::Result<zeroize::Zeroizing<Vec<u8>>> {
    use std::io::Read;
    let mut bytes = zeroize::Zeroizing::new(Vec::new());
    if reader.take(limit as u64 + 1).read_to_end(&mut bytes)? > limit {
        return Err(std::io::Error::other(format!("it is larger than the limit of {} MiB", limit / MIB)));
    }
    Ok(bytes)
}
