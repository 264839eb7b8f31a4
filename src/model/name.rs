//! The string type for names.

/// Most names fit inline, which saves an allocation per name.
pub type Name = compact_str::CompactString;
