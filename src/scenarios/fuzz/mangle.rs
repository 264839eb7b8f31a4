//! Makes small edits to valid input. These reach further into a parser than random bytes do.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

/// Separators of the parsed formats, and strings that tend to break arithmetic or slicing.
#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "", " ", "\n", "\0", "\u{1b}[2J", "/", ":", "_", "-", ".", ",", ";", "|", "=", "!", "*", "?", "@", "#", "%", "$(", "'", "\"",
    "\\", "(", ")", "[", "]", "{", "}", "{9999}", "å", "µ", "İ", "🦀", "0", "-1", "1e999", "255", "4294967295", "999999999999",
    "9223372036854775807", "h", "ns", "L", "W", "null", "true", "---\n", "&a ", "*a", "*meta", "\t", "!!binary ", "<<: ",
];

fn fragment() -> impl Strategy<Value = String> {
    prop_oneof![8 => select(FRAGMENTS).prop_map(str::to_owned), 1 => any::<char>().prop_map(String::from)]
}

type Splice = (Index, usize, String, usize);

pub fn splices() -> impl Strategy<Value = Vec<Splice>> {
    vec((any::<Index>(), select(&[0, 0, 1, 2, 9999][..]), fragment(), select(&[1, 1, 1, 1, 3, 300][..])), 0..4)
}

pub fn splice(mut bytes: Vec<u8>, splices: &[Splice]) -> Vec<u8> {
    for (at, removed, fragment, times) in splices {
        let at = at.index(bytes.len() + 1);
        bytes.splice(at..(at + removed).min(bytes.len()), fragment.repeat(*times).into_bytes());
    }
    bytes
}

fn splice_text(text: &str, splices: &[Splice]) -> String {
    String::from_utf8_lossy(&splice(text.into(), splices)).into_owned()
}

pub fn mangled_text(samples: &'static [&'static str]) -> impl Strategy<Value = String> {
    (select(samples), splices()).prop_map(|(sample, splices)| splice_text(sample, &splices))
}

/// A few edits that can be applied to any JSON document.
#[derive(Clone, Debug)]
pub struct Edits(Vec<(Index, Edit)>);

#[derive(Clone, Debug)]
enum Edit {
    Replace(Value),
    /// Replaces the value with another part of the same document.
    Copy(Index),
    /// Changes the value but keeps its JSON type, so that it passes the parser's type checks.
    Mutate(Vec<Splice>, i64),
}

pub fn mangled_json() -> impl Strategy<Value = Edits> {
    let times = ["0000-01-01T00:00:00Z", "1970-01-01T00:00:00Z", "8999-12-31T23:59:59Z", "9999-12-30T00:00:00Z"];
    let mut values = vec![json!(null), json!(true), json!(1.5), json!(u64::MAX), json!([]), json!([null]), json!({})];
    values.extend(times.into_iter().chain(["", "100%", "4294967295%", "-1"]).map(Value::from));
    let numbers = vec![0, -1, i32::MAX.into(), u32::MAX.into(), i64::MAX, i64::MIN];
    let edit = prop_oneof![
        2 => select(values).prop_map(Edit::Replace),
        1 => any::<Index>().prop_map(Edit::Copy),
        4 => (splices(), select(numbers)).prop_map(|(splices, number)| Edit::Mutate(splices, number)),
    ];
    vec((any::<Index>(), edit), 1..8).prop_map(Edits)
}

impl Edits {
    pub fn apply(&self, document: &mut Value) {
        for (place, edit) in &self.0 {
            let places = pointers(document, String::new());
            if places.is_empty() {
                return;
            }
            let place = place.get(&places).as_str();
            let new = match (edit, document.pointer(place).unwrap()) {
                (Edit::Replace(value), _) => value.clone(),
                (Edit::Copy(other), _) => document.pointer(other.get(&places).as_str()).unwrap().clone(),
                (Edit::Mutate(splices, _), Value::String(text)) => splice_text(text, splices).into(),
                (Edit::Mutate(_, number), Value::Number(_)) => (*number).into(),
                (Edit::Mutate(..), Value::Bool(flag)) => (!flag).into(),
                (Edit::Mutate(..), Value::Array(items)) => items.iter().chain(items).cloned().collect(),
                (Edit::Mutate(..), other) => other.clone(),
            };
            *document.pointer_mut(place).unwrap() = new;
        }
    }
}

/// The JSON pointers of everything nested in `value`, whose own pointer is `at`.
fn pointers(value: &Value, at: String) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect(),
        Value::Object(map) => map.iter().map(|(key, item)| (key.replace('~', "~0").replace('/', "~1"), item)).collect(),
        _ => Vec::new(),
    };
    let child_pointers = |(step, child)| [vec![format!("{at}/{step}")], pointers(child, format!("{at}/{step}"))];
    children.into_iter().flat_map(child_pointers).flatten().collect()
}
