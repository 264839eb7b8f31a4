//! Which old key fills each key of the Secret that `pin` creates to replace generated Secrets.

use super::support::*;
use crate::helm::pin::secrets_to_pin::{SecretsToPin, key_name};
use crate::helm::preflight::analyse::ChartAnalysis;
use crate::helm::preflight::cure::Cure;
use crate::helm::preflight::fixes::{Trial, choose};
use crate::helm::preflight::issues::issues;
use crate::helm::preflight::key_mapping::Fill;
use crate::observe::key::HmacKey;
use crate::render::overrides::{SetTo, ValueOverride, ValuePath};
use crate::render::rendered::RenderedChart;
use crate::render::uses::parse_rendered;

/// The Secret name that a trial render sets the chart's `existingSecret` value to.
const NEW: &str = "syncproof-trial-0";
const PKI: [&str; 4] = ["ca/tls.crt", "ca/tls.key", "leaf/tls.crt", "leaf/tls.key"];

/// Returns a line for each key of each new Secret. By default the chart generates `keys` and renders the workloads
/// `before`. With `existingSecret` set, it renders only `after`. Keys that are joined by `=` have the same value.
fn mapping(keys: &[&str], before: &[Value], after: &[Value]) -> Vec<String> {
    lines(keys, before, after, |_| true)
}

/// Like [`mapping`], without the keys that no pod reads.
fn read_by_pods(keys: &[&str], before: &[Value], after: &[Value]) -> Vec<String> {
    lines(keys, before, after, |fill| !fill.readers.is_empty())
}

fn lines(keys: &[&str], before: &[Value], after: &[Value], is_shown: fn(&Fill) -> bool) -> Vec<String> {
    let key = HmacKey::ephemeral().unwrap();
    let render = |objects: Vec<Value>| -> RenderedChart {
        parse_rendered(&key, &json!({ "kind": "List", "items": objects }).to_string(), NAMESPACE).unwrap()
    };
    let generate = |render_number: u8| {
        let mut secrets = std::collections::BTreeMap::new();
        for (group, (name, key)) in
            keys.iter().flat_map(|group| group.split('=').map(move |path| (group, path.split_once('/').unwrap())))
        {
            secrets.entry(name).or_insert_with(|| secret(name, &[]))["data"][key] =
                base64(format!("{group} {render_number}")).into();
        }
        render(secrets.into_values().chain(before.iter().cloned()).collect())
    };
    let baseline = generate(1);
    let found = issues(&baseline, &[generate(2)]);
    let setting = ValueOverride { path: ValuePath(vec!["existingSecret".into()]), to: SetTo::Text(NEW.into()) };
    let rendered = render(after.to_vec());
    let gone = found.iter().filter(|issue| issue.is_gone(&baseline, &rendered)).cloned().collect();
    let without = Trial { rendered: baseline.clone(), ..Trial::default() };
    let fixes = Trial { rendered, gone, ..Trial::default() }.fixes(&baseline, &[setting], &[Some(&without)]);
    let mut cure = Cure::default();
    choose(&mut cure.fixes, fixes.unwrap());
    let analysis = ChartAnalysis {
        renders: 2,
        baseline,
        issues: found,
        hook_drift: Default::default(),
        copies: Default::default(),
    };
    let to_pin = SecretsToPin::by_chart(&analysis, &cure, &[]).unwrap();

    let entries = to_pin.secrets.iter().flat_map(|(new, keys)| keys.iter().map(move |(key, fill)| (new, key, fill)));
    let lines = entries.filter(|(.., fill)| is_shown(fill)).map(|(new, key, fill)| {
        let old_keys: Vec<_> = fill
            .old
            .iter()
            .chain(fill.candidates.iter().filter(|_| fill.old.is_none()))
            .map(|(old, key)| key_name(old, key))
            .collect();
        format!(
            "{} {} {}",
            key_name(new, key),
            if fill.old.is_some() { "from" } else { "or maybe" },
            old_keys.join(" ")
        )
    });
    lines.collect()
}

fn mounting_whole_secret(workload: &str, volume: &str, secret: &str) -> Value {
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

fn with_env_var(workload: &str, name: &str, secret: &str, key: &str) -> Value {
    let from = json!({ "secretKeyRef": { "name": secret, "key": key } });
    deployment(workload).pod_spec_item("/containers/0/env", json!({ "name": name, "valueFrom": from }))
}

#[test]
fn a_mounted_secret_keeps_its_own_keys_regardless_of_sort_order_and_volume_name() {
    let expected = [
        "ca-pinned/tls.crt from ca/tls.crt",
        "ca-pinned/tls.key from ca/tls.key",
        "leaf-pinned/tls.crt from leaf/tls.crt",
        "leaf-pinned/tls.key from leaf/tls.key",
    ];
    for (mounted, volume) in [("leaf", "tls"), ("ca", "tls"), ("leaf", "renamed")] {
        assert_eq!(
            mapping(
                &PKI,
                &[mounting_whole_secret("web", "tls", mounted)],
                &[mounting_whole_secret("web", volume, NEW)]
            ),
            expected
        );
    }
}

#[test]
fn a_file_keeps_its_content_and_a_pod_gets_no_key_that_it_did_not_have() {
    let before = projecting(&[items("ca", &[("tls.crt", "ca.crt")]), json!({ "secret": { "name": "leaf" } })]);
    assert_eq!(
        mapping(
            &["ca/tls.crt", "ca/ca.key", "leaf/tls.crt", "leaf/tls.key"],
            &[before],
            &[mounting_whole_secret("web", "tls", NEW)]
        ),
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
    let after = [with_env_var("web", "DB_PASSWORD", NEW, "password")];
    for before in [with_env_var("web", "DB_PASSWORD", "db", "DB_PASSWORD"), deployment("web").env_from("Secret/db")] {
        assert!(read_by_pods(&keys, &[before], &after).contains(&"db-pinned/password from db/DB_PASSWORD".into()));
    }
}

#[test]
fn a_variable_in_env_overrides_one_with_the_same_name_from_env_from() {
    let [before, after] = ["own", NEW].map(|name| with_env_var("web", "KEY", name, "key"));
    let lines = read_by_pods(&["all/KEY", "own/key"], &[before.env_from("Secret/all")], &[after]);
    assert!(lines.contains(&"own-pinned/key from own/key".into()), "{lines:#?}");
}

#[test]
fn a_key_that_no_pod_references_is_kept_with_the_other_keys_of_its_secret() {
    let [before, after] = ["db", NEW].map(|name| with_env_var("web", "PASSWORD", name, "password"));
    assert_eq!(
        mapping(&["db/password", "db/root"], &[before], &[after]),
        ["db-pinned/password from db/password", "db-pinned/root from db/root"]
    );
    assert_eq!(mapping(&["db/root"], &[], &[]), ["db-pinned/root from db/root"]);
}

#[test]
fn two_old_keys_for_one_new_key_are_ambiguous_unless_they_have_one_value() {
    let before = [with_env_var("web", "PASSWORD", "a", "password"), with_env_var("db", "PASSWORD", "b", "password")];
    let after = ["web", "db"].map(|workload| with_env_var(workload, "PASSWORD", NEW, "password"));
    assert_eq!(
        mapping(&["a/password", "b/password"], &before, &after)[0],
        "a-pinned/password or maybe a/password b/password"
    );
    assert_eq!(mapping(&["a/password=b/password"], &before, &after)[0], "a-pinned/password from a/password");
    assert_eq!(mapping(&PKI, &[], &[])[1], "ca-pinned/tls.key or maybe ca/tls.key leaf/tls.key");
}

#[test]
fn a_matching_key_name_alone_does_not_map_a_key_to_a_consumer() {
    let signing = |path: &str| {
        let signer = json!({ "name": "sign", "volumeMounts": [{ "name": "ca", "mountPath": path }] });
        let volume = json!({ "name": "ca", "secret": { "secretName": "ca" } });
        deployment("web").pod_spec_item("/initContainers", signer).pod_spec_item("/volumes", volume)
    };
    let elsewhere = mounting_at(deployment("web"), "/ca", "tls", "ca");
    for before in [
        deployment("web"),
        elsewhere,
        signing("/ca"),
        signing("/mnt/tls"),
        with_env_var("web", "CA_KEY", "ca", "tls.key"),
    ] {
        let in_argument = deployment("web").pod_spec_item("/containers/0/args", format!("--secret={NEW}").into());
        for after in [mounting_whole_secret("web", "tls", NEW), with_env_var("web", "KEY", NEW, "tls.key"), in_argument]
        {
            assert_eq!(
                mapping(&["ca/tls.key"], std::slice::from_ref(&before), &[after]),
                ["ca-pinned/tls.key or maybe ca/tls.key", "ca-pinned-2/tls.key from ca/tls.key"]
            );
        }
    }
}

#[test]
fn files_are_matched_by_path_and_not_by_volume_name() {
    let before = mounting_at(mounting_at(deployment("web"), "/ca", "certs", "ca"), "/mnt/tls/", "server", "leaf");
    let lines = read_by_pods(&PKI, &[before], &[mounting_whole_secret("web", "certs", NEW)]);
    assert!(lines.contains(&"leaf-pinned/tls.key from leaf/tls.key".into()), "{lines:#?}");

    let by_sub_path = |secret: &str, key: &str| {
        let mount = json!({ "name": "pki", "mountPath": "/mnt/tls/server.pem", "subPath": "file" });
        let volume = json!({ "name": "pki", "projected": { "sources": [items(secret, &[(key, "file")])] } });
        deployment("web").pod_spec_item("/volumes", volume).pod_spec_item("/containers/0/volumeMounts", mount)
    };
    let lines = read_by_pods(&PKI, &[by_sub_path("leaf", "tls.key")], &[mounting_whole_secret("web", "tls", NEW)]);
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
        (with_env_var("web", "KEY", NEW, "key"), "b-pinned/key from b/KEY"),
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
    // The chart still renders the key `other`, which this pod never read.
    let before = [mount("core"), secret("core", &[("other", "a"), ("tls.key", "b")])];
    let after = [mount(NEW), secret("core", &[("other", "a")])];
    let lines = mapping(&["token/token"], &before, &after);
    assert_eq!(lines, ["token-pinned/tls.key from core/tls.key", "token-pinned/token from token/token"]);
}
