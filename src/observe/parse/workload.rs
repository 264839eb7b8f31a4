//! Parses Deployments, StatefulSets, DaemonSets, Rollouts, CronJobs, Jobs and ReplicaSets.

use jiff::SignedDuration;

use super::meta::condition;
use super::parser::Parser;
use super::placement::placement;
use crate::api::annotations::{BACKUP_OF, LAST_APPLIED, reloader};
use crate::client::json::Json;
use crate::model::{Kind, Meta, Name, ReplicaSet, Update, Workload, WorkloadStatus};
use crate::observe::providers::csi::driver_rotates;

const VERSION_LABELS: [&str; 3] = ["helm.sh/chart", "chart", "app.kubernetes.io/version"];

const DEPLOYMENT_REVISION: &str = "deployment.kubernetes.io/revision";

impl Parser {
    pub fn workload(&self, meta: &Meta, json: &Json) -> Workload {
        let (kind, spec) = (meta.id.kind, &json["spec"]);
        let template =
            self.template(if kind == Kind::CronJob { spec.at("jobTemplate.spec.template") } else { &spec["template"] });
        let status = workload_status(kind, json);
        let replicas = match kind {
            Kind::DaemonSet if status.observed_generation > 0 => json["status"]["desiredNumberScheduled"].count(),
            _ => spec["replicas"].count(),
        }
        .unwrap_or(1);

        let keys = &self.settings.selection.keys;
        let lists = [keys.secret_list.as_str(), &keys.configmap_list, reloader::CLASS_LIST];
        let annotated = [&meta.annotations, &template.annotations];
        let listed: Vec<&str> = annotated.iter().flat_map(|it| lists.iter().flat_map(|key| it.list(key))).collect();
        let reference = &spec["workloadRef"];
        let strategy = if spec["updateStrategy"].exists() { &spec["updateStrategy"] } else { &spec["strategy"] };
        let (update, max_unavailable) =
            (update_strategy(kind, strategy, replicas), strategy.at("rollingUpdate.maxUnavailable"));
        let must_surge = kind == Kind::Deployment && matches!(update, Update::Rolling { unavailable: 0, .. });
        let refers_to_deployment = reference["kind"].str() == "Deployment";
        let is_suspended_job = kind == Kind::Job && spec["suspend"].is_true();
        Workload {
            template_from: if refers_to_deployment { reference["name"].non_empty().map(Into::into) } else { None },
            template_is_unread: reference.is_object() && !refers_to_deployment,
            backup_of: if is_suspended_job { meta.annotations.get(BACKUP_OF).map(Into::into) } else { None },
            reload_lists: listed.join(",").into(),
            template,
            replicas,
            update,
            forbids_unavailable: max_unavailable.int() == Some(0) || max_unavailable.str() == "0%",
            is_ordered: kind == Kind::StatefulSet && spec["podManagementPolicy"].str() != "Parallel",
            min_ready_seconds: spec["minReadySeconds"].count().unwrap_or(0),
            placement: if must_surge { placement(&meta.id.namespace, &spec["template"]).map(Box::new) } else { None },
            driver_rotates: if kind == Kind::DaemonSet { driver_rotates(spec.at("template.spec")) } else { None },
            paused: spec["paused"].is_true() || spec["suspend"].is_true(),
            paused_by_hand: json["metadata"]["managedFields"].items().iter().any(|entry| {
                let is_person = ["kubectl", "argocd"].iter().any(|tool| entry["manager"].str().starts_with(tool));
                is_person && entry["fieldsV1"]["f:spec"]["f:paused"].exists()
            }),
            restart_at: spec["restartAt"].time(),
            apply_wipes_annotations: apply_wipes_annotations(json["metadata"]["annotations"][LAST_APPLIED].str()),
            progress_deadline: spec["progressDeadlineSeconds"]
                .count()
                .map(|seconds| SignedDuration::from_secs(seconds.into())),
            claim_templates: spec["volumeClaimTemplates"]
                .items()
                .iter()
                .map(|claim| claim["metadata"]["name"].name())
                .collect(),
            selects_by_version: VERSION_LABELS.iter().any(|label| spec["selector"]["matchLabels"][*label].exists()),
            claim_version_label: VERSION_LABELS.into_iter().find(|label| {
                spec["volumeClaimTemplates"].items().iter().any(|claim| claim["metadata"]["labels"][*label].exists())
            }),
            status,
        }
    }
}

fn update_strategy(kind: Kind, strategy: &Json, replicas: u32) -> Update {
    let rolling = &strategy["rollingUpdate"];
    let amount = |field: &str, round_up: bool, default: &str| {
        let percent =
            rolling[field].text().unwrap_or(default).strip_suffix('%').and_then(|number| number.parse::<u32>().ok());
        let share = |percent: u32| replicas.saturating_mul(percent).saturating_add(if round_up { 99 } else { 0 }) / 100;
        rolling[field].count().or(percent.map(share))
    };
    match (strategy["type"].str(), rolling["partition"].count()) {
        ("OnDelete", _) => Update::OnDelete,
        ("Recreate", _) => Update::Recreate,
        (_, Some(partition @ 1..)) => Update::Partitioned(partition),
        _ if kind == Kind::Deployment => {
            let surge = amount("maxSurge", true, "25%").unwrap_or(0);
            let unavailable = amount("maxUnavailable", false, "25%").unwrap_or(0);
            // The Deployment controller allows one unavailable pod when maxSurge and maxUnavailable both round to zero.
            Update::Rolling { surge, unavailable: unavailable.max(u32::from(surge == 0)) }
        }
        _ => Update::Rolling {
            surge: amount("maxSurge", true, "").unwrap_or(0),
            unavailable: amount("maxUnavailable", true, "").unwrap_or(1),
        },
    }
}

fn workload_status(kind: Kind, json: &Json) -> WorkloadStatus {
    let (status, annotations) = (&json["status"], &json["metadata"]["annotations"]);
    let [total, updated, ready] = match kind {
        Kind::DaemonSet => ["currentNumberScheduled", "updatedNumberScheduled", "numberReady"],
        _ => ["replicas", "updatedReplicas", "readyReplicas"],
    }
    .map(|field| status[field].count().unwrap_or(0));
    let ended = ["Complete", "Failed"]
        .map(|type_| condition(json, type_))
        .into_iter()
        .find(|end| end["status"].str() == "True");
    WorkloadStatus {
        observed_generation: status["observedGeneration"].int().unwrap_or(0),
        observed_template_generation: status["workloadObservedGeneration"].int().unwrap_or(0),
        revision: match kind {
            Kind::Deployment => annotations[DEPLOYMENT_REVISION].name(),
            Kind::DaemonSet => annotations["deprecated.daemonset.template.generation"].name(),
            Kind::StatefulSet => status["updateRevision"].name(),
            Kind::Rollout => status["currentPodHash"].name(),
            _ => Name::default(),
        },
        total,
        updated,
        ready,
        deadline_exceeded: condition(json, "Progressing")["reason"].str() == "ProgressDeadlineExceeded",
        aborted: status["abort"].is_true(),
        mid_update: status["currentRevision"]
            .non_empty()
            .is_some_and(|current| current != status["updateRevision"].str()),
        awaiting_promotion: !status["pauseConditions"].items().is_empty(),
        promotes_itself: promotes_itself(json),
        promoted: status["stableRS"].non_empty().is_some_and(|stable| stable == status["currentPodHash"].str()),
        failed: ended.is_some_and(|end| end["type"].str() == "Failed"),
        finished: ended.map(|end| end["lastTransitionTime"].time().unwrap_or_default()),
    }
}

/// Whether every pause that a Rollout is waiting at has a duration.
fn promotes_itself(rollout: &Json) -> bool {
    let (strategy, status) = (&rollout["spec"]["strategy"], &rollout["status"]);
    let step = status["currentStepIndex"].count().and_then(|at| strategy.at("canary.steps").items().get(at as usize));
    let pauses = status["pauseConditions"].items();
    !pauses.is_empty()
        && pauses.iter().all(|pause| match pause["reason"].str() {
            "CanaryPauseStep" => step.is_some_and(|step| step.at("pause.duration").exists()),
            "BlueGreenPause" => {
                *strategy.at("blueGreen.autoPromotionEnabled") != Json::Bool(false)
                    && strategy.at("blueGreen.autoPromotionSeconds").int() > Some(0)
            }
            _ => false,
        })
}

fn apply_wipes_annotations(last_applied: &str) -> bool {
    let applied = Json::parse(last_applied).unwrap_or(Json::Null);
    applied
        .at("spec.template.metadata")
        .get("annotations")
        .is_some_and(|annotations| annotations.entries().next().is_none())
}

pub fn replica_set(json: &Json) -> ReplicaSet {
    let metadata = &json["metadata"];
    let rollout_hash = metadata["labels"]["rollouts-pod-template-hash"].non_empty();
    ReplicaSet { revision: rollout_hash.unwrap_or(metadata["annotations"][DEPLOYMENT_REVISION].str()).into() }
}
