//! Which old key fills each key of a Secret that stands in for generated ones.

use super::support::*;
use crate::helm::pin::secrets_to_pin::{SecretsToPin, key_name};
use crate::helm::preflight::fixes::{TrialRender, choose_fixes};
use crate::helm::preflight::issues::issues;
use crate::helm::preflight::key_mapping::Fill;
use crate::observe::key::HmacKey;
use crate::render::manifest::parse_rendered;
use crate::render::overrides::{CandidateValues, ValuePath};
use crate::render::rendered::RenderedChart;

/// What the chart's one value is set to in a trial.
const NEW: &str = "syncproof-trial-0";
const PKI: [&str; 4] = ["ca/tls.crt", "ca/tls.key", "leaf/tls.crt", "leaf/tls.key"];

/// A chart generates `keys` for the workloads `before`, and with its value set renders only the workloads `after`.
/// Keys that are joined by `=` have one value. Gives a line for each key of each new Secret.
fn mapping(keys: &[&str], before: &[Value], after: &[Value]) -> Vec<String> {
    lines(keys, before, after, |_| true)
}

/// Without the keys that are only saved.
fn read_by_pods(keys: &[&str], before: &[Value], after: &[Value]) -> Vec<String> {
    lines(keys, before, after, |fill| !fill.readers.is_empty())
}

fn lines(keys: &[&str], before: &[Value], after: &[Value], is_shown: fn(&Fill) -> bool) -> Vec<String> {
    let key = HmacKey::ephemeral().unwrap();
    let render = |objects: Vec<Value>| -> RenderedChart {
        parse_rendered(&key, &json!({ "kind": "List", "items": objects }).to_string(), NAMESPACE).unwrap()
    };
    let generate = |turn: u8| {
        let mut secrets = std::collections::BTreeMap::new();
        for (equal, (name, key)) in
            keys.iter().flat_map(|it| it.split('=').map(move |one| (it, one.split_once('/').unwrap())))
        {
            secrets.entry(name).or_insert_with(|| secret(name, &[]))["data"][key] =
                base64(format!("{equal} {turn}")).into();
        }
        render(secrets.into_values().chain(before.iter().cloned()).collect())
    };
    let baseline = generate(1);
    let found = issues(&baseline, &[generate(2)]);
    let trials = TrialRender::each_alone(&CandidateValues {
        unset: vec![ValuePath(vec!["existingSecret".into()])],
        switches: Vec::new(),
    });
    let fix = trials[0].evaluate(&baseline, &found, &render(after.to_vec())).unwrap();
    let wanted = SecretsToPin::by_chart(&found, &choose_fixes(vec![fix]), &[]).unwrap();

    let entries = wanted.secrets.iter().flat_map(|(new, keys)| keys.iter().map(move |(key, fill)| (new, key, fill)));
    let lines = entries.filter(|(.., fill)| is_shown(fill)).map(|(new, key, fill)| {
        let olds: Vec<_> = fill
            .old
            .iter()
            .chain(fill.candidates.iter().filter(|_| fill.old.is_none()))
            .map(|(old, key)| key_name(old, key))
            .collect();
        format!("{} {} {}", key_name(new, key), if fill.old.is_some() { "from" } else { "or maybe" }, olds.join(" "))
    });
    lines.collect()
}

fn whole(workload: &str, volume: &str, secret: &str) -> Value {
    mounting_at(deployment(workload), "/mnt/tls", volume, secret)
}

fn mounting_at(workload: Value, path: &str, volume: &str, secret: &str) -> Value {
    let mount = json!({ "name": volume, "mountPath": path });
    let volume = json!({ "name": volume, "secret": { "secretName": secret } });
    workload.pod_spec_item("/volumes", volume).pod_spec_item("/containers/0/volumeMounts", mount)
}

fn items(secret: &str, files: &[(&str, &str)]) -> Value {
    let items: Value = files.iter().map(|(key, path)| json!({ "key": key, "path": path })).collect();
    json!({ "secret": { "name": secret, "items": items } })
}

fn projecting(sources: &[Value]) -> Value {
    deployment("web").mounting("tls", json!({ "projected": { "sources": sources } }))
}

fn variable(workload: &str, name: &str, secret: &str, key: &str) -> Value {
    let from = json!({ "secretKeyRef": { "name": secret, "key": key } });
    deployment(workload).pod_spec_item("/containers/0/env", json!({ "name": name, "valueFrom": from }))
}

#[test]
fn a_mounted_secret_is_replaced_by_itself_whichever_sorts_first_and_whatever_the_volume_is_called() {
    let expected = [
        "ca-pinned/tls.crt from ca/tls.crt",
        "ca-pinned/tls.key from ca/tls.key",
        "leaf-pinned/tls.crt from leaf/tls.crt",
        "leaf-pinned/tls.key from leaf/tls.key",
    ];
    for (mounted, volume) in [("leaf", "tls"), ("ca", "tls"), ("leaf", "renamed")] {
        assert_eq!(mapping(&PKI, &[whole("web", "tls", mounted)], &[whole("web", volume, NEW)]), expected);
    }
}

#[test]
fn a_file_keeps_its_content_and_a_pod_gets_no_key_that_it_did_not_have() {
    let before = projecting(&[items("ca", &[("tls.crt", "ca.crt")]), json!({ "secret": { "name": "leaf" } })]);
    assert_eq!(
        mapping(&["ca/tls.crt", "ca/ca.key", "leaf/tls.crt", "leaf/tls.key"], &[before], &[whole("web", "tls", NEW)]),
        [
            "ca-pinned/ca.crt from ca/tls.crt",
            "ca-pinned/tls.crt from leaf/tls.crt",
            "ca-pinned/tls.key from leaf/tls.key",
            "ca-pinned-2/ca.key from ca/ca.key",
        ]
    );
    let [before, after] =
        [("leaf", "tls.key"), (NEW, "key")].map(|(name, key)| projecting(&[items(name, &[(key, "a.pem")])]));
    assert!(read_by_pods(&PKI, &[before], &[after]).contains(&"leaf-pinned/key from leaf/tls.key".into()));
}

#[test]
fn a_variable_keeps_its_value_also_where_another_key_has_the_new_name() {
    let keys = ["admin/password", "db/DB_PASSWORD", "db/password"];
    let after = [variable("web", "DB_PASSWORD", NEW, "password")];
    for before in [variable("web", "DB_PASSWORD", "db", "DB_PASSWORD"), deployment("web").env_from("Secret/db")] {
        assert!(read_by_pods(&keys, &[before], &after).contains(&"db-pinned/password from db/DB_PASSWORD".into()));
    }
}

#[test]
fn a_variable_in_env_hides_its_namesake_from_env_from() {
    let [before, after] = ["own", NEW].map(|name| variable("web", "KEY", name, "key"));
    let lines = read_by_pods(&["all/KEY", "own/key"], &[before.env_from("Secret/all")], &[after]);
    assert!(lines.contains(&"own-pinned/key from own/key".into()), "{lines:#?}");
}

#[test]
fn a_key_that_only_the_api_is_asked_for_stays_with_the_others() {
    let [before, after] = ["db", NEW].map(|name| variable("web", "PASSWORD", name, "password"));
    assert_eq!(
        mapping(&["db/password", "db/root"], &[before], &[after]),
        ["db-pinned/password from db/password", "db-pinned/root from db/root"]
    );
    assert_eq!(mapping(&["db/root"], &[], &[]), ["db-pinned/root from db/root"]);
}

#[test]
fn two_old_keys_for_one_new_key_are_ambiguous_unless_they_have_one_value() {
    let before = [variable("web", "PASSWORD", "a", "password"), variable("db", "PASSWORD", "b", "password")];
    let after = ["web", "db"].map(|workload| variable(workload, "PASSWORD", NEW, "password"));
    assert_eq!(
        mapping(&["a/password", "b/password"], &before, &after)[0],
        "a-pinned/password or maybe a/password b/password"
    );
    assert_eq!(mapping(&["a/password=b/password"], &before, &after)[0], "a-pinned/password from a/password");
    assert_eq!(mapping(&PKI, &[], &[])[1], "ca-pinned/tls.key or maybe ca/tls.key leaf/tls.key");
}

#[test]
fn a_consumer_that_read_nothing_there_is_not_given_a_key_for_its_name() {
    let signing = |path: &str| {
        let signer = json!({ "name": "sign", "volumeMounts": [{ "name": "ca", "mountPath": path }] });
        let volume = json!({ "name": "ca", "secret": { "secretName": "ca" } });
        deployment("web").pod_spec_item("/initContainers", signer).pod_spec_item("/volumes", volume)
    };
    let elsewhere = mounting_at(deployment("web"), "/ca", "tls", "ca");
    for before in
        [deployment("web"), elsewhere, signing("/ca"), signing("/mnt/tls"), variable("web", "CA_KEY", "ca", "tls.key")]
    {
        let in_argument = deployment("web").pod_spec_item("/containers/0/args", format!("--secret={NEW}").into());
        for after in [whole("web", "tls", NEW), variable("web", "KEY", NEW, "tls.key"), in_argument] {
            assert_eq!(
                mapping(&["ca/tls.key"], std::slice::from_ref(&before), &[after]),
                ["ca-pinned/tls.key or maybe ca/tls.key", "ca-pinned-2/tls.key from ca/tls.key"]
            );
        }
    }
}

#[test]
fn the_path_of_a_file_decides_and_not_the_name_of_its_volume() {
    let before = mounting_at(mounting_at(deployment("web"), "/ca", "certs", "ca"), "/mnt/tls/", "server", "leaf");
    let lines = read_by_pods(&PKI, &[before], &[whole("web", "certs", NEW)]);
    assert!(lines.contains(&"leaf-pinned/tls.key from leaf/tls.key".into()), "{lines:#?}");

    let by_sub_path = |secret: &str, key: &str| {
        let mount = json!({ "name": "pki", "mountPath": "/mnt/tls/server.pem", "subPath": "file" });
        let volume = json!({ "name": "pki", "projected": { "sources": [items(secret, &[(key, "file")])] } });
        deployment("web").pod_spec_item("/volumes", volume).pod_spec_item("/containers/0/volumeMounts", mount)
    };
    let lines = read_by_pods(&PKI, &[by_sub_path("leaf", "tls.key")], &[whole("web", "tls", NEW)]);
    assert!(lines.contains(&"leaf-pinned/server.pem from leaf/tls.key".into()), "{lines:#?}");
}

#[test]
fn a_prefix_is_part_of_a_variables_name() {
    let from = |secret: &str, prefix: &str| json!({ "prefix": prefix, "secretRef": { "name": secret } });
    let before = deployment("web")
        .pod_spec_item("/containers/0/envFrom", from("a", "CA_"))
        .pod_spec_item("/containers/0/envFrom", from("b", ""));
    let keys = ["a/KEY", "b/KEY"];
    for (after, expected) in [
        (variable("web", "KEY", NEW, "key"), "b-pinned/key from b/KEY"),
        (deployment("web").pod_spec_item("/containers/0/envFrom", from(NEW, "CA_")), "a-pinned/KEY from a/KEY"),
    ] {
        let lines = read_by_pods(&keys, std::slice::from_ref(&before), &[after]);
        assert!(lines.contains(&expected.into()), "{lines:#?}");
    }
}

#[test]
fn a_sub_path_reads_one_key_of_a_whole_secret() {
    let mount = |secret: &str| {
        let volume = json!({ "name": "tls", "secret": { "secretName": secret } });
        let mount = json!({ "name": "tls", "mountPath": "/key.pem", "subPath": "tls.key" });
        deployment("web").pod_spec_item("/volumes", volume).pod_spec_item("/containers/0/volumeMounts", mount)
    };
    // The chart goes on rendering the other key, which this pod never saw.
    let before = [mount("core"), secret("core", &[("other", "a"), ("tls.key", "b")])];
    let after = [mount(NEW), secret("core", &[("other", "a")])];
    let lines = mapping(&["token/token"], &before, &after);
    assert_eq!(lines, ["token-pinned/tls.key from core/tls.key", "token-pinned/token from token/token"]);
}
