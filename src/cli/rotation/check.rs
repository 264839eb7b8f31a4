//! Reads the cluster, or each cluster of a fleet, and answers once.

use jiff::Timestamp;
use kube::Client;

use super::target::{Found, Target};
use crate::analysis::rotation::carriers::Keys;
use crate::analysis::rotation::readers::subjects_to_evaluate;
use crate::analysis::rotation::verdict::Assumptions;
use crate::analysis::rotation::view::Rotation;
use crate::api::text;
use crate::cli::exit::Failure;
use crate::cli::fleet::{Fleet, SpokeRead, apps_elsewhere, cause};
use crate::cli::globals::Globals;
use crate::cli::spinner::Spinner;
use crate::model::Kind;
use crate::observe::parse::parser::Parser;
use crate::observe::snapshot::cluster::read_cluster;
use crate::observe::snapshot::contents::Snapshot;
use crate::observe::snapshot::error::SnapshotError;

pub struct Check<'a> {
    pub globals: &'a Globals,
    pub parser: &'a Parser,
    pub client: &'a Client,
    /// With `--destination-context`, all the given clusters, the hub included.
    pub fleet: Option<Fleet<'a>>,
    /// The hub's context, if no `--destination-context` names it.
    pub added_hub: Option<String>,
    pub target: Target,
    pub keys: Keys,
    pub assumptions: Assumptions,
}

/// The answer, and what could not be read for it.
pub type Answer = (Rotation, Vec<String>);

/// One cluster, and what carries the value in it.
struct Searched {
    snapshot: Snapshot,
    /// The namespace that was read, or `None` for all.
    scope: Option<String>,
    found: Found,
}

impl Check<'_> {
    pub async fn once(&self) -> Result<Answer, Failure> {
        // The time is taken first, because a wait counts as over only if it was over before the cluster was read.
        let now = Timestamp::now();
        if let Some(fleet) = &self.fleet {
            return self.across(fleet, now).await;
        }
        let read = async |scope| read_cluster(self.client, self.parser, scope, &Spinner::start()).await;
        let scope = self.globals.scope(self.client);
        let searched = self.search(read(scope).await?, scope.map(Into::into), read(None)).await?;
        match searched.found.absence {
            Some(absence) => Err(absence.into()),
            None => Ok(self.answer(searched, now)),
        }
    }

    async fn across(&self, fleet: &Fleet<'_>, now: Timestamp) -> Result<Answer, Failure> {
        let hub = fleet.read_hub().await;
        let (mut clusters, mut unchecked, mut absences) = (Vec::new(), Vec::new(), Vec::new());
        let is_named = |context: &str| self.added_hub.as_deref() != Some(context);
        for (index, SpokeRead { context, namespace, snapshot }) in fleet.read_spokes(&hub).await.into_iter().enumerate()
        {
            let whole = async { fleet.read_spoke(&hub, index, true, &Spinner::start()).await.snapshot };
            match snapshot {
                Ok(snapshot) => match self.search(snapshot, namespace, whole).await {
                    Ok(searched) => clusters.push((context, searched)),
                    Err(failure) => unchecked.push(format!("Cluster {context}: {failure}")),
                },
                Err(absent @ SnapshotError::NoNamespace(_)) => absences.push(format!("Cluster {context}: {absent}.")),
                // Many users of a spoke may read nothing on the hub but its Applications.
                Err(SnapshotError::NothingReadable(error)) if error.has_code(403) && !is_named(&context) => {
                    absences.push(format!("The hub, {context}, is left out, because you may list nothing there."))
                }
                Err(error) => unchecked.push(format!("Cluster {context}: {}.", cause(&error))),
            }
        }

        let entries = Vec::from_iter(clusters.iter().flat_map(|(_, it)| it.found.carriers.entries.clone()));
        let (mut answers, mut gaps, mut is_found) = (Vec::new(), hub.snapshot.gaps.clone(), false);
        for (context, mut searched) in clusters {
            let found = &mut searched.found;
            found.carriers = std::mem::take(&mut found.carriers).with_entries(&searched.snapshot.store, &entries);
            let absence = found.absence.take().filter(|_| found.carriers.is_empty());
            // The hub alone must not make it safe.
            is_found |= absence.is_none() && (is_named(&context) || !unchecked.is_empty());
            absences.extend(absence.map(|absence| format!("Cluster {context}: {absence}")));
            let (rotation, unread) = self.answer(searched, now);
            gaps.extend(unread.iter().map(|gap| format!("Cluster {context}: {gap}")));
            answers.push((context, rotation));
        }
        if !is_found {
            return Err([unchecked, absences].concat().join(" ").into());
        }
        let mut rotation = Rotation::across(answers, unchecked);
        let others = text::list(apps_elsewhere(&hub).into_keys().filter(|destination| !destination.is_empty()));
        rotation.limits.extend(
            (!others.is_empty()).then(|| format!("Argo CD also deploys to {others}, for which no context is given.")),
        );
        rotation.limits.extend(absences);
        Ok((rotation, gaps))
    }

    /// `whole` reads all namespaces of the cluster. It is used only if Reflector may have copied the value.
    async fn search(
        &self,
        snapshot: Snapshot,
        scope: Option<String>,
        whole: impl Future<Output = Result<Snapshot, SnapshotError>>,
    ) -> Result<Searched, Failure> {
        // With -A, -n still says where the object is.
        let named = self.globals.namespace.as_deref().filter(|_| matches!(self.target, Target::Object { .. }));
        let home = named.or(scope.as_deref());
        let found = self.target.carriers(&snapshot.store, home, &self.keys)?;
        let has_all_namespaces =
            |it: &Snapshot| [Kind::Secret, Kind::Pod].iter().all(|kind| it.store.is_known(*kind, ""));
        if scope.is_some()
            && found.carriers.may_be_copied(&snapshot.store)
            && let Some(snapshot) = whole.await.ok().filter(has_all_namespaces)
        {
            let found = self.target.carriers(&snapshot.store, home, &self.keys)?;
            return Ok(Searched { snapshot, scope: None, found });
        }
        Ok(Searched { snapshot, scope, found })
    }

    fn answer(&self, Searched { snapshot, scope, found }: Searched, now: Timestamp) -> Answer {
        let snapshot = snapshot.evaluate_in_order(now, |store| subjects_to_evaluate(store, &found.carriers));
        (Rotation::of(&snapshot, &found.carriers, scope.as_deref(), self.assumptions), snapshot.gaps)
    }
}
