//! Reading with a size limit.

pub const MIB: usize = 1 << 20;

/// All of `reader`, or an error as soon as it has given more than `limit` bytes.
pub fn read_at_most(reader: impl std::io::Read, limit: usize) -> std::io::Result<zeroize::Zeroizing<Vec<u8>>> {
    use std::io::Read;
    let mut bytes = zeroize::Zeroizing::new(Vec::new());
    if reader.take(limit as u64 + 1).read_to_end(&mut bytes)? > limit {
        return Err(std::io::Error::other(format!("it is larger than the limit of {} MiB", limit / MIB)));
    }
    Ok(bytes)
}
