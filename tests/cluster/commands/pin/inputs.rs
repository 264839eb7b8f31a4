//! `pin` renders the chart with the inputs that Argo CD gives it.

use super::*;
use crate::commands::preflight::{HELM, chart_of};

/// Generates a Secret only if `condition` holds.
fn generating_if(condition: &str) -> tempfile::TempDir {
    chart_of(&format!(r#"{{{{ if {condition} }}}}{{{{ include "generated" "db" }}}}{{{{ end }}}}"#), "")
}

fn pin_with(stage: &Stage, helm: Value) -> Output {
    stage.ns.apply(application("scanner", &stage.ns).with("/spec/source/helm", helm));
    stage.pin_with_chart(&["--renders", "2"])
}

fn finds_secret(stage: &Stage, helm: Value) -> bool {
    let output = pin_with(stage, helm);
    assert_ne!(output.code, 2, "{output:?}");
    output.stdout.contains("db/password")
}

#[test]
fn the_applications_own_helm_settings_are_used() {
    let chart = generating_if(r#"eq (toString .Values.app) "a,scanner""#);
    std::fs::write(chart.path().join("prod.yaml"), "app: a,scanner").unwrap();
    let stage = Stage::with_chart(chart.path());
    assert!(!finds_secret(&stage, json!({})));
    for helm in [
        json!({"valueFiles": ["prod.yaml"]}),
        json!({"valueFiles": ["pr*.yaml"]}),
        json!({"values": "app: a,scanner"}),
        json!({"parameters": [{"name": "app", "value": "a,scanner"}]}),
        json!({"parameters": [{"name": "app", "value": "a,$ARGOCD_APP_SOURCE_PATH"}]}),
    ] {
        assert!(finds_secret(&stage, helm.clone()), "{helm}");
    }
    let absent = pin_with(&stage, json!({"valueFiles": ["$values/env/prod.yaml"]})).exits(2).stderr;
    assert!(absent.contains("$values/env/prod.yaml") && absent.contains("-f"), "{absent}");

    let overrides = json!({"helm": {"parameters": [{"name": "app", "value": "a,scanner"}]}});
    std::fs::write(chart.path().join(".argocd-source.yaml"), overrides.to_string()).unwrap();
    assert!(finds_secret(&stage, json!({"releaseName": "scanner"})));
}

#[test]
fn the_chart_sees_the_apis_of_the_cluster() {
    let chart = generating_if(r#".Capabilities.APIVersions.Has "argoproj.io/v1alpha1/Application""#);
    assert!(finds_secret(&Stage::with_chart(chart.path()), json!({})));
}

#[test]
fn it_never_says_nothing_to_pin_against_what_the_cluster_shows() {
    let stage = Stage::new();
    stage.sync(json!({}));
    let stable = generating_if("false");
    let plan = stage.pin(&["--chart", stable.path().to_str().unwrap(), "--helm", &HELM]).exits(1).stdout;
    assert!(!plan.contains("nothing to pin") && plan.contains("HookSecretRecreated on Secret/scanner-db"), "{plan}");
}

#[test]
fn for_a_chart_from_a_helm_repository_the_manifests_go_into_a_second_source() {
    let stage = Stage::new();
    stage.sync(json!({}));
    let at_version = |version: &str| {
        let source = json!({"repoURL": "https://charts.example.com", "chart": "scanner", "targetRevision": version});
        let app = stage.ns.get("application/scanner");
        let compared =
            json!({"revision": version, "comparedTo": {"source": source.clone().with("/path", Value::Null)}});
        let source = source.with("/path", Value::Null).with("/helm", Value::Null);
        stage.ns.patch(&app.id(), json!({"spec": {"source": source}, "status": {"sync": compared}}));
        stage.pin_with_chart(&[])
    };
    let plan = at_version("0.1.0").ok();
    assert!(plan.contains("a chart that is not in Git") && plan.contains("- THE CHART'S SOURCE"), "{plan}");
    assert!(plan.contains("render-stable=0.1.0"), "{plan}");
    let plan = at_version("0.2.0").exits(1).stdout;
    assert!(plan.contains("Argo CD renders version 0.2.0 of the chart, and --chart is 0.1.0"), "{plan}");
}
