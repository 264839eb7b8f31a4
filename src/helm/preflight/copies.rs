//! Finds the fields that differ between renders for the same cause, such as a CA certificate and its copies in webhooks.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use zeroize::Zeroizing;

use super::issues::{IssueKind, RenderIssue};
use super::renders::Compared;
use crate::observe::key::HmacKey;
use crate::render::uses::each_value;

/// A shorter value could occur in another field by chance.
const MIN_LENGTH: usize = 8;
/// Each value is searched for in every other, so further fields are not compared.
const MAX_FIELDS: usize = 1000;

#[derive(Default)]
pub struct Copies {
    /// For each field that differs, the fields whose value it contains, plain or in base64. That includes itself.
    contained: BTreeMap<RenderIssue, BTreeSet<RenderIssue>>,
    /// Some generated key is neither a certificate, its private key nor a timestamp. Stored data may depend on it.
    pub has_password: bool,
}

impl Copies {
    /// `render` is the text of the first render of `compared`, and its namespace.
    pub fn find(key: &HmacKey, render: (&str, &str), compared: &Compared) -> Result<Self, String> {
        let (mut values, differences) = (Vec::new(), BTreeSet::from_iter(compared.differences()));
        let is_wanted = |name: &_| differences.iter().any(|issue| issue.object == *name);
        each_value(key, render, is_wanted, |object, field, value| {
            let issue = differences.get(&RenderIssue { object: object.clone(), kind: IssueKind::Drifts(field) });
            values.extend(issue.map(|issue| (*issue, Zeroizing::new(BASE64.encode(&value)), value)));
        })?;
        let is_stored = |issue: &RenderIssue| issue.is_generated_key() && compared.issues.contains(issue);
        let has_password = values.iter().any(|(issue, _, value)| is_stored(issue) && is_password(value));
        values.truncate(MAX_FIELDS);
        let contained_in = |whole: &[u8]| {
            let contains = |part: &[u8]| part.len() >= MIN_LENGTH && memchr::memmem::find(whole, part).is_some();
            let parts = values.iter().filter(|(_, encoded, value)| {
                **value == whole || contains(value.trim_ascii()) || contains(encoded.as_bytes())
            });
            parts.map(|(issue, ..)| (*issue).clone()).collect()
        };
        let contained = values.iter().map(|(issue, _, value)| ((*issue).clone(), contained_in(value))).collect();
        Ok(Self { contained, has_password })
    }

    /// Whether both fields contain the same generated value.
    pub fn are_related(&self, a: &RenderIssue, b: &RenderIssue) -> bool {
        self.contained.get(a).zip(self.contained.get(b)).is_some_and(|(a, b)| !a.is_disjoint(b))
    }

    /// The field that `issue` is a copy of, preferably a Secret's key. It may be `issue` itself.
    pub fn cause_of<'a>(&'a self, issue: &'a RenderIssue) -> &'a RenderIssue {
        let parts = self.contained.get(issue).into_iter().flatten();
        parts.min_by_key(|part| !part.is_generated_key()).unwrap_or(issue)
    }
}

fn is_password(value: &[u8]) -> bool {
    let text = Zeroizing::new(String::from_utf8_lossy(value.trim_ascii()).into_owned());
    // Unix time, or a date followed by the time of day.
    let is_time = text.parse::<u32>().is_ok_and(|seconds| seconds > 1_000_000_000)
        || text.get(..10).is_some_and(|day| day.parse::<jiff::civil::Date>().is_ok());
    !is_time && !text.starts_with("-----BEGIN ")
}
