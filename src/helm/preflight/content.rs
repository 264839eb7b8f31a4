//! Finds the values that take a secret itself, such as a CA's certificate and key. They are the last resort, because
//! the secret must then reach Helm without being in Git.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use super::candidates::{Code, has_any, is_unset, leaves};
use super::flaws::Change;
use super::issues::{IssueKind, RenderIssue};
use super::key_mapping::KeyOf;
use super::renders::{ChartRenderer, Compared, in_parallel, refusable};
use crate::model::Name;
use crate::observe::key::DataValue;
use crate::render::error::RenderError;
use crate::render::overrides::{SetTo, ValueOverride, ValuePath};

/// How many sections of the values are tried.
const MAX_SECTIONS: usize = 12;
const CERTIFICATE_ENDINGS: [&str; 4] = ["certificate", "cert", "crt", "cabundle"];

#[derive(Default)]
pub struct ContentValues {
    pub values: Vec<ContentValue>,
    /// The issues that a comparison of renders no longer shows once these values are set.
    pub stops: BTreeSet<RenderIssue>,
}

#[derive(Clone)]
pub struct ContentValue {
    pub path: ValuePath,
    /// The generated key that takes the value. `None` for the other half of a certificate and key, if no Secret has it.
    pub old: Option<KeyOf>,
    /// The chart expects the value in base64.
    pub is_base64: bool,
    /// Made-up content for trial renders.
    sample: Name,
    /// A certificate and its key share this: their section, and their name without `cert` or `key`.
    pair: (Vec<Name>, String),
}

impl ContentValue {
    fn setting(&self) -> ValueOverride {
        let text = if self.is_base64 { BASE64.encode(self.sample.as_bytes()).into() } else { self.sample.clone() };
        ValueOverride { path: self.path.clone(), to: SetTo::Text(text) }
    }
}

/// Sets values to made-up content on top of `chosen`, and sees which generated keys get that content.
pub async fn find_content_values(
    renderer: ChartRenderer<'_>,
    chosen: &[ValueOverride],
    current: &Compared,
) -> Result<ContentValues, RenderError> {
    if !current.issues.iter().any(RenderIssue::is_generated_key) {
        return Ok(ContentValues::default());
    }
    renderer.progress.set_message("Trying the values that take a secret itself");
    let mut sections: BTreeMap<Vec<Name>, Vec<ContentValue>> = BTreeMap::new();
    for value in samples(renderer, current).await? {
        sections.entry(value.pair.0.clone()).or_default().push(value);
    }
    let try_section = async |mut values: Vec<ContentValue>| {
        for is_base64 in [false, true] {
            values.iter_mut().for_each(|value| value.is_base64 = is_base64);
            let found = arriving(renderer, chosen, current, values.clone()).await?;
            if !found.is_empty() {
                return Ok(found);
            }
        }
        Ok(Vec::new())
    };
    let mut values = in_parallel(sections.into_values().take(MAX_SECTIONS).map(try_section)).await?.concat();
    // A chart may have two values for the same key.
    let mut filled = BTreeSet::new();
    values.retain(|value| value.old.clone().is_none_or(|old| filled.insert(old)));
    if values.is_empty() {
        return Ok(ContentValues::default());
    }
    let settings = Vec::from_iter(chosen.iter().cloned().chain(values.iter().map(ContentValue::setting)));
    Ok(renderer.confirm(&settings, current).await?.map_or_else(ContentValues::default, |(after, _)| {
        let stops = current.issues.iter().filter(|issue| !issue.is_among(&after.issues)).cloned().collect();
        ContentValues { values, stops }
    }))
}

/// The unset values that appear to take a secret, and that the templates with an issue mention.
async fn samples(renderer: ChartRenderer<'_>, current: &Compared) -> Result<Vec<ContentValue>, RenderError> {
    let code = Code::with_issues(renderer.chart, current);
    let paths =
        leaves(&renderer.chart.values, |path, value| is_unset(value) && takes_secret(path) && code.mentions(path));
    let pair_of = |path: &ValuePath| {
        let name = path.step_from_end(0);
        let stem =
            CERTIFICATE_ENDINGS.iter().chain(&["privatekey", "key"]).find_map(|ending| name.strip_suffix(ending));
        (path.section().to_vec(), stem.unwrap_or(&name).to_owned())
    };
    let pairs: BTreeSet<_> = paths.iter().filter(|path| is_certificate(path)).map(pair_of).collect();
    let certificates =
        if pairs.is_empty() { Vec::new() } else { renderer.chart.sample_certificates(pairs.len()).await? };
    let certificates: BTreeMap<_, _> = pairs.into_iter().zip(certificates).collect();
    let sample = |(index, path): (usize, ValuePath)| {
        let pair = pair_of(&path);
        let sample = match certificates.get(&pair) {
            Some([certificate, key]) => if is_certificate(&path) { certificate } else { key }.clone(),
            None => format!("SyncproofSample{index:017}").into(),
        };
        ContentValue { path, old: None, is_base64: false, sample, pair }
    };
    Ok(paths.into_iter().enumerate().map(sample).collect())
}

/// Those of `values` whose content arrives in a generated key, and the other halves of their pairs.
async fn arriving(
    renderer: ChartRenderer<'_>,
    chosen: &[ValueOverride],
    current: &Compared,
    mut values: Vec<ContentValue>,
) -> Result<Vec<ContentValue>, RenderError> {
    let settings = Vec::from_iter(values.iter().map(ContentValue::setting));
    let Ok(after) = refusable(renderer.render(&[chosen, &settings].concat()).await)? else { return Ok(Vec::new()) };
    if (Change { before: &current.rendered, after: &after, settings: &settings }).flaw().is_some() {
        return Ok(Vec::new());
    }
    for value in &mut values {
        // A YAML block adds or removes the last line break.
        let forms = [value.sample.trim_end().to_owned(), format!("{}\n", value.sample.trim_end())];
        value.old = current.issues.iter().find_map(|issue| {
            let (key, IssueKind::Drifts(field)) = (issue.generated_key()?, &issue.kind) else { return None };
            let rendered = after.get(&issue.object)?.fields.get(field)?;
            let digest =
                |form: &String| renderer.key.data_digest(&issue.object, key, DataValue::Plain(form.as_bytes()));
            forms.iter().any(|form| digest(form) == *rendered).then(|| (issue.object.clone(), key.clone()))
        });
    }
    let pairs: BTreeSet<_> =
        values.iter().filter(|value| value.old.is_some()).map(|value| value.pair.clone()).collect();
    values.retain(|value| pairs.contains(&value.pair));
    Ok(values)
}

fn is_certificate(path: &ValuePath) -> bool {
    let name = path.step_from_end(0);
    name == "ca" || CERTIFICATE_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

fn takes_secret(path: &ValuePath) -> bool {
    let name = path.step_from_end(0);
    let subject = if name == "value" { path.step_from_end(1) } else { name };
    let is_secret =
        ["password", "secret", "token", "key", "keys", "salt", "seed"].iter().any(|it| subject.ends_with(it));
    (is_secret || is_certificate(path)) && !has_any(&subject, &["existing"])
}
