//! From bytes to text: UTF-8, or the UTF-16 that Windows PowerShell writes.

use super::{Fault, line_after};

pub fn decode(bytes: Vec<u8>) -> Result<String, Fault> {
    let mut text = match bytes[..] {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => return Err(Fault::whole("it is UTF-32. Save it as UTF-8")),
        [0xff, 0xfe, ..] | [1..0x80, 0, ..] => utf16(&bytes, u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, 1..0x80, ..] => utf16(&bytes, u16::from_be_bytes)?,
        _ => String::from_utf8(bytes).map_err(|error| {
            let line = line_after(&error.as_bytes()[..error.utf8_error().valid_up_to()]);
            Fault::at(line, "it is neither UTF-8 nor UTF-16. Save it as UTF-8")
        })?,
    };
    // A YAML parser takes this for the end of its input.
    if let Some(at) = memchr::memchr(0, text.as_bytes()) {
        return Err(Fault::at(line_after(&text.as_bytes()[..at]), "it holds a NUL byte, so it is damaged or not text"));
    }
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    // Files that were joined keep a byte order mark each.
    if memchr::memmem::find(text.as_bytes(), "\n\u{feff}".as_bytes()).is_some() {
        text = text.replace("\n\u{feff}", "\n");
    }
    Ok(text)
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Fault> {
    let (pairs, rest) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    let broken = |text: &str| Fault::at(line_after(text.as_bytes()), "its UTF-16 is damaged or cut short");
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(character.map_err(|_| broken(&text))?);
    }
    if rest.is_empty() { Ok(text) } else { Err(broken(&text)) }
}
