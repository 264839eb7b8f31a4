//! Gets fresh renders from Argo CD's API server, without touching the render that its controller uses.
//!
//! The repo server caches a render under the revision as it was spelled. A commit ID with some letters in upper case,
//! or a range that allows only one chart version, names the same content under a key that the controller never reads.
//! If a later Argo CD normalized the spelling, the request would read the cache, and still not write it.

use std::collections::BTreeMap;

use serde_json::Value;

use super::comparison::{describe, listing_differences};
use super::desired::Desired;
use super::ignored::IgnoredFields;
use super::live::{Evidence, LiveObject};
use super::manifest::key_of;
use crate::client::argocd::{AppName, ArgoCdClient, ArgoCdError};
use crate::model::{AppSource, Application, Digest, Name, ObjectKey, Tool, is_commit_id};
use crate::observe::key::HmacKey;

/// `$ARGOCD_APP_REVISION_SHORT_8` and shorter forms must stay as they are.
const KEPT_PREFIX: usize = 8;

/// Two spellings of the app's revisions. `None` for an app that must not or cannot be rendered this way: a plugin may
/// call a vault, and for the source hydrator the API renders another commit than the one that is synced.
pub fn private_revisions(app: &Application, random: u64) -> Option<[Vec<String>; 2]> {
    let is_plain = |source: &AppSource| {
        !matches!(source.tool, Tool::Plugin | Tool::Unknown) && !source.repository.starts_with("oci://")
    };
    let revisions = &app.compared.revisions;
    if app.hydration.is_some() || !app.sources.iter().all(is_plain) || revisions.len() != app.sources.len() {
        return None;
    }
    let is_taken = |spelling: &String| app.sources.iter().any(|source| source.target_revision == spelling);
    let spellings = |revision: &Name| {
        let all: Vec<String> = match is_commit_id(revision) {
            true => (0..8).map(|step| with_upper_case(revision, random.wrapping_add(step))).collect(),
            false => ["={0}", ">={0} <={0}", "<={0} >={0}"].map(|range| range.replace("{0}", revision)).into(),
        };
        let mut unused = all.into_iter().filter(|spelling| spelling != revision && !is_taken(spelling));
        let first = unused.next()?;
        Some((first.clone(), unused.find(|second| *second != first)?))
    };
    let (first, second) = revisions.iter().map(spellings).collect::<Option<(Vec<_>, Vec<_>)>>()?;
    Some([first, second])
}

/// Each bit of `choice` decides one letter.
fn with_upper_case(commit: &str, mut choice: u64) -> String {
    let spell = |(index, digit): (usize, char)| {
        if index < KEPT_PREFIX || !digit.is_ascii_alphabetic() {
            return digit;
        }
        choice = choice.rotate_right(1);
        if choice.leading_ones() > 0 { digit.to_ascii_uppercase() } else { digit.to_ascii_lowercase() }
    };
    commit.chars().enumerate().map(spell).collect()
}

pub struct ServerRenders<'a> {
    pub client: &'a ArgoCdClient,
    pub key: &'a HmacKey,
    pub name: AppName<'a>,
    pub app: &'a Application,
}

/// The render that the controller last compared with the cluster.
pub struct CachedRender {
    objects: BTreeMap<ObjectKey, LiveObject>,
    pub digest: Digest,
}

impl ServerRenders<'_> {
    fn namespace(&self) -> Name {
        if self.app.destination.namespace.is_empty() {
            "default".into()
        } else {
            self.app.destination.namespace.clone()
        }
    }

    pub async fn cached(&self) -> Result<CachedRender, ArgoCdError> {
        let (texts, key, namespace) =
            (self.client.compared_objects(self.name).await?, self.key.clone(), self.namespace());
        off_thread(move || {
            let (mut objects, mut digests) = (BTreeMap::new(), Vec::new());
            for object in texts.into_iter().map(parse) {
                if let Some(name) = key_of(&object, &namespace) {
                    digests.push(key.digest_of_text(&object.to_string()).to_string());
                    objects.insert(name.clone(), LiveObject::exactly(&key, &name, &object));
                }
            }
            digests.sort();
            CachedRender { objects, digest: Digest::of_public(digests) }
        })
        .await
    }

    /// `spelled` are private revisions. For `revisions`, see [`Desired::new`].
    pub async fn fresh(&self, spelled: &[String], revisions: &[String]) -> Result<Desired, ArgoCdError> {
        let texts = self.client.manifests(self.name, spelled).await?;
        let (key, namespace, revisions) = (self.key.clone(), self.namespace(), revisions.to_vec());
        // One object is parsed at a time, because a tree takes several times the memory of its text.
        off_thread(move || Desired::new(&key, texts.into_iter().map(parse), &namespace, &revisions)).await
    }

    /// Describes each object in which the two renders differ.
    pub fn differences(&self, fresh: &Desired, cached: &CachedRender) -> Vec<String> {
        let mut differences = listing_differences(fresh, self.app);
        for (name, object) in fresh.resources() {
            let ignored = IgnoredFields::of(&self.app.ignore_rules, &object.api_version, name);
            let mut fields = cached.objects.get(name).map(|it| it.differences(object, &ignored)).unwrap_or_default();
            fields.retain(|(_, evidence)| *evidence == Evidence::Certain);
            differences.extend((!fields.is_empty()).then(|| describe(name, fields.iter().map(|(field, _)| field))));
        }
        differences
    }
}

/// Argo CD masks a Secret's values with plus signs, whose number depends on the live Secret.
fn parse(text: String) -> Value {
    let mut object: Value = serde_json::from_str(&zeroize::Zeroizing::new(text)).unwrap_or_default();
    for map in if object["kind"] == "Secret" { &["/data", "/metadata/annotations"][..] } else { &[] } {
        let values = object.pointer_mut(map).and_then(Value::as_object_mut).into_iter().flatten();
        for (_, value) in
            values.filter(|(_, it)| *map == "/data" || it.as_str().is_some_and(|it| it.starts_with("++++")))
        {
            *value = "".into();
        }
    }
    object
}

/// Keeps a large render from delaying the watches and the restarts, which share one thread.
async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, ArgoCdError> {
    let bug = |_| ArgoCdError::Answer("unreadable, which is a bug in syncproof".into());
    tokio::task::spawn_blocking(work).await.map_err(bug)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::SyncTarget;

    fn app(revision: &str, tool: Tool) -> Application {
        let source = AppSource { tool, target_revision: "=1.2.3".into(), ..AppSource::default() };
        let compared = SyncTarget { revisions: [revision.into()].into(), ..SyncTarget::default() };
        Application { sources: [source].into(), compared, ..Application::default() }
    }

    #[test]
    fn private_revisions_name_the_same_content_and_are_never_the_controllers() {
        let commit = format!("abcdefab{}ab", "1".repeat(30));
        for random in (0..64).chain([u64::MAX]) {
            let [first, second] = private_revisions(&app(&commit, Tool::Helm), random).unwrap().map(|it| it.concat());
            assert!(first != second && first != commit && second != commit, "{first} {second}");
            assert!([first, second].iter().all(|it| it.eq_ignore_ascii_case(&commit) && it.starts_with("abcdefab")));
        }
        assert_eq!(
            private_revisions(&app("1.2.3", Tool::Helm), 0).unwrap(),
            [[">=1.2.3 <=1.2.3"], ["<=1.2.3 >=1.2.3"]]
        );
        assert_eq!(private_revisions(&app(&"1".repeat(40), Tool::Helm), 0), None);
        assert_eq!(private_revisions(&app(&commit, Tool::Plugin), 0), None);
    }
}
