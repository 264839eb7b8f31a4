//! `SecretFlapping`.

use std::collections::BTreeSet;

use super::Verdict;
use crate::api::{Code, Finding, Severity, text};
use crate::inputs::{Scene, users_of};
use crate::model::{Source, View};

pub fn check(scene: &Scene, source: View<Source>, verdict: &mut Verdict) {
    let (count, window) = (usize::from(scene.settings.judging.flap_count), scene.settings.judging.flap_window);
    let latest: Vec<_> = scene.model.rewrites(source.id()).rev().take(count).collect();
    if latest.get(count - 1).is_none_or(|oldest| verdict.reached(oldest.at + window)) {
        return;
    }
    let users = users_of(scene, source.id());
    if users.is_empty() {
        return;
    }
    let writers = text::list(latest.iter().map(|rewrite| &rewrite.manager).collect::<BTreeSet<_>>());
    let message = format!(
        "{} changed {count} times or more within {}, written by {writers}.",
        source.id(),
        text::duration(window)
    );
    let evidence = format!("Used by {}.", text::list(users.iter().map(|user| user.local())));
    verdict.add(Finding::about(source.id(), Code::SecretFlapping, Severity::Warning, message).evidence([evidence]));
}
