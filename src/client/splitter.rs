//! Splits a JSON list into its items as the bytes arrive, so that a page never has to fit in memory.

use serde::de::IgnoredAny;

use super::error::ApiError;
use super::json::Json;

/// The minimum number of bytes to buffer before parsing, because an incomplete item has to be parsed again.
const MIN_BUFFERED: usize = 64 * 1024;

/// A page's `resourceVersion` and continue token. `next` is empty on the last page.
#[derive(Debug, Default, PartialEq)]
pub struct Position {
    pub resource_version: String,
    pub next: String,
}

#[derive(Default)]
pub struct Splitter {
    buffer: Vec<u8>,
    retry_at: usize,
    state: State,
    position: Position,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Start,
    Fields,
    Items,
    End,
}

impl Splitter {
    pub fn push(&mut self, bytes: &[u8], each: &mut impl FnMut(&Json)) -> Result<(), ApiError> {
        self.buffer.extend_from_slice(bytes);
        if self.buffer.len() >= self.retry_at.max(MIN_BUFFERED) {
            self.drain(each)?;
            self.retry_at = self.buffer.len() * 2;
        }
        Ok(())
    }

    pub fn finish(mut self, each: &mut impl FnMut(&Json)) -> Result<Position, ApiError> {
        self.drain(each)?;
        if self.state == State::End { Ok(self.position) } else { Err(ApiError::InvalidResponse) }
    }

    fn drain(&mut self, each: &mut impl FnMut(&Json)) -> Result<(), ApiError> {
        let mut rest = self.buffer.as_slice();
        loop {
            let next = skip(rest, b",");
            let Some(first) = next.first() else { break };
            (self.state, rest) = match (self.state, first) {
                (State::Start, b'{') | (State::Items, b']') => (State::Fields, &next[1..]),
                (State::Fields, b'}') => (State::End, &next[1..]),
                (State::Fields, _) => {
                    let Some((key, after)) = next_value(next)? else { break };
                    let after = skip(after, b":");
                    if key.str() == "items" && after.first() == Some(&b'[') {
                        (State::Items, &after[1..])
                    } else {
                        let Some((field, after)) = next_value(after)? else { break };
                        if key.str() == "metadata" {
                            self.position.resource_version = field["resourceVersion"].str().to_owned();
                            self.position.next = field["continue"].str().to_owned();
                        }
                        (State::Fields, after)
                    }
                }
                (State::Items, _) => {
                    let Some((item, after)) = next_value(next)? else { break };
                    each(&item);
                    (State::Items, after)
                }
                _ => return Err(ApiError::InvalidResponse),
            };
        }
        let used = self.buffer.len() - rest.len();
        self.buffer.drain(..used);
        Ok(())
    }
}

fn skip<'a>(bytes: &'a [u8], separators: &[u8]) -> &'a [u8] {
    &bytes[bytes.iter().take_while(|byte| byte.is_ascii_whitespace() || separators.contains(byte)).count()..]
}

/// Returns the next value and the bytes after it, or `None` if the value is incomplete.
pub fn next_value(bytes: &[u8]) -> Result<Option<(Json<'_>, &[u8])>, ApiError> {
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter::<Json>();
    match values.next() {
        Some(Ok(json)) => Ok(Some((json, &bytes[values.byte_offset()..]))),
        Some(Err(error)) if !error.is_eof() => {
            // Read a valid but unrepresentable value, such as 1e999, as null, so that the other items still parse.
            let mut values = serde_json::Deserializer::from_slice(bytes).into_iter::<IgnoredAny>();
            match values.next() {
                Some(Ok(_)) => Ok(Some((Json::Null, &bytes[values.byte_offset()..]))),
                Some(Err(error)) if !error.is_eof() => Err(ApiError::InvalidResponse),
                _ => Ok(None),
            }
        }
        _ => Ok(None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(text: &str, chunk: usize) -> Result<(Vec<String>, Position), ApiError> {
        let mut names = Vec::new();
        let mut each = |item: &Json| names.push(item["name"].str().to_owned());
        let mut splitter = Splitter::default();
        for bytes in text.as_bytes().chunks(chunk) {
            splitter.buffer.extend_from_slice(bytes);
            splitter.drain(&mut each)?;
        }
        let position = splitter.finish(&mut each)?;
        Ok((names, position))
    }

    const LIST: &str = r#"{"apiVersion":"v1", "items" : [ {"name":"å]\"}","n":-1.5e3,"t":true}, {"n":1e999}, {"name":"\u00e5"} ],
        "metadata":{"continue":"more","resourceVersion":"7"}}"#;

    #[test]
    fn it_does_not_matter_where_the_chunks_end() {
        for chunk in 1..=LIST.len() {
            let (names, position) = split(LIST, chunk).unwrap();
            assert_eq!(names, ["å]\"}", "", "å"]);
            assert_eq!(position, Position { resource_version: "7".into(), next: "more".into() });
        }
    }

    #[test]
    fn a_list_that_is_cut_short_is_never_complete() {
        for end in (0..LIST.len()).filter(|end| LIST.is_char_boundary(*end)) {
            assert_eq!(split(&LIST[..end], 7), Err(ApiError::InvalidResponse));
        }
    }
}
