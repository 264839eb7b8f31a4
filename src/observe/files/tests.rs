//! Tests for reading dumps.

use std::sync::Arc;

use super::collect::{Collector, Dump};
use super::read::read_bytes;
use crate::config::Settings;
use crate::model::{CacheStatus, ConfigObject, Id, Kind};
use crate::observe::key::HmacKey;
use crate::observe::parse::parser::Parser;
use crate::observe::read_error::{MAX_OBJECT, ReadError};

const SECRET: &str =
    "apiVersion: v1\ndata:\n  password: aHVudGVyMg==\nkind: Secret\nmetadata:\n  name: db\n  namespace: shop\n";
const SECRET_JSON: &str = r#"{"apiVersion":"v1","kind":"Secret","metadata":{"name":"db","namespace":"shop"},"data":{"password":"aHVudGVyMg=="}}"#;
const CONFIG_MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\n  namespace: billing\n";

fn load(bytes: impl Into<Vec<u8>>) -> Result<Dump, ReadError> {
    let parser = Parser::new(HmacKey::new(&[1; 32]), Arc::new(Settings::from_flags([]).unwrap()));
    let mut collector = Collector::new(&parser, "default");
    read_bytes(bytes.into(), &mut collector)?;
    Ok(collector.finish().unwrap())
}

fn list(items: &[&str]) -> String {
    let items: String = items.iter().map(|item| format!("- {}\n", item.trim_end().replace('\n', "\n  "))).collect();
    format!("apiVersion: v1\nitems:\n{items}kind: List\nmetadata:\n  resourceVersion: \"\"\n")
}

fn db() -> Id {
    Id::new(Kind::Secret, "shop", "db")
}

#[test]
fn every_way_of_saving_an_object_gives_the_same_facts() {
    let windows = format!("\u{feff}{}", list(&[SECRET]).replace('\n', "\r\n"));
    let untyped = SECRET_JSON.replace(r#""apiVersion":"v1","kind":"Secret","#, "");
    let texts = [
        list(&[CONFIG_MAP, SECRET]),
        list(&[&list(&[SECRET])]),
        format!("# saved\n---\n---\n{CONFIG_MAP}...\n---\n# nothing\n---\n{SECRET}---\n"),
        format!("{}{}", list(&[CONFIG_MAP]), list(&[SECRET])),
        format!("{CONFIG_MAP}{SECRET}"),
        format!("\u{feff}{CONFIG_MAP}---\n\u{feff}{SECRET}"),
        format!("apiVersion: x.io/v1\nkind: Secret\nmetadata: {{name: db, namespace: shop}}\n---\n{SECRET}"),
        "x: &m {name: other, namespace: shop}\napiVersion: v1\nkind: Secret\nmetadata: {<<: *m, name: a, name: db}\ndata: {password: aHVudGVyMg==}".into(),
        "{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: shop}, data: {password: aHVudGVyMg==},}".into(),
        windows.clone(),
        SECRET_JSON.into(),
        format!("[{SECRET_JSON}]"),
        format!("{SECRET_JSON}\n{SECRET_JSON}\n"),
        format!("{SECRET_JSON}\n---\n{CONFIG_MAP}"),
        format!(r#"{{"apiVersion":"v1","items":[{SECRET_JSON}],"kind":"List"}}"#),
        format!(r#"{{"apiVersion":"v1","items":[{untyped}],"kind":"SecretList"}}"#),
        format!("kind: SecretList\napiVersion: v1\nitems:\n- {untyped}\n"),
    ];
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
    let wide = [utf16(&windows, u16::to_le_bytes), utf16(&windows, u16::to_be_bytes)];

    let expected = load(SECRET).unwrap();
    assert_eq!(expected.store.get::<ConfigObject>(&db()).unwrap().keys[0].name, "password");
    for bytes in texts.map(String::into_bytes).into_iter().chain(wide) {
        let shown = String::from_utf8_lossy(&bytes).into_owned();
        let dump = load(bytes).unwrap_or_else(|error| panic!("{error:?}\n{shown}"));
        assert_eq!(dump.store.object(&db()), expected.store.object(&db()), "{shown}");
    }
    let plain =
        "{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: shop}, stringData: {password: hunter2}}";
    let keys = |store: &crate::model::Store| store.get::<ConfigObject>(&db()).unwrap().keys.clone();
    assert_eq!(keys(&load(plain).unwrap().store), keys(&expected.store));
}

#[test]
fn the_argocd_command_leaves_out_the_kind() {
    let app = "metadata:\n  name: shop\n  namespace: argocd\nspec:\n  destination:\n    namespace: shop\n";
    for text in [app.to_owned(), format!("- {}", app.replace('\n', "\n  "))] {
        assert!(load(text).unwrap().store.find(Kind::Application, "argocd", "shop").is_some());
    }
}

#[test]
fn a_kind_is_covered_only_where_it_was_listed() {
    let secrets_in = |text: String, namespace| load(text).unwrap().store.cache_status.get(Kind::Secret, namespace);
    assert_eq!(secrets_in(CONFIG_MAP.into(), "billing"), CacheStatus::NotWatched);
    assert_eq!(secrets_in(format!("{CONFIG_MAP}---\n{SECRET}"), "shop"), CacheStatus::Synced);
    assert_eq!(secrets_in(format!("{CONFIG_MAP}---\n{SECRET}"), "billing"), CacheStatus::NotWatched);
    assert_eq!(secrets_in(list(&[CONFIG_MAP, SECRET]), "billing"), CacheStatus::Synced);
}

#[test]
fn the_dump_time_is_the_latest_past_timestamp() {
    let text = format!(
        "{SECRET}  creationTimestamp: 2024-01-01T00:00:00Z\n  deletionTimestamp: 2030-01-01T00:00:00Z\n---\n\
         apiVersion: coordination.k8s.io/v1\nkind: Lease\nspec: {{renewTime: '2024-03-01T00:00:00.5Z'}}"
    );
    assert_eq!(load(text).unwrap().taken_at.unwrap().to_string(), "2024-03-01T00:00:00.5Z");
}

#[test]
fn an_error_has_its_line_and_cause_and_quotes_nothing() {
    let whole = list(&[CONFIG_MAP, SECRET]);
    let bomb: String = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
    let cases: Vec<(Vec<u8>, Option<usize>, &str)> = vec![
        (format!("{SECRET}stringData:\n  a: \"hunter2\n").into(), Some(9), "not valid YAML"),
        (format!("{SECRET}stringData:\n  a: *hunter2\n").into(), Some(9), "unknown anchor"),
        (format!("{SECRET}stringData:\n  a: @hunter2\n").into(), Some(9), "unexpected character"),
        (format!("{SECRET}stringData:\n  a: {{{{ hunter2 }}}}\n").into(), Some(9), "render it first"),
        (format!("{SECRET}kind: hunter2\n").into(), Some(8), "appears twice"),
        (format!("{SECRET}---\nhunter2\n").into(), Some(9), "not a Kubernetes object"),
        (format!("{SECRET}\0{CONFIG_MAP}").into(), Some(8), "NUL"),
        ([SECRET.as_bytes(), b"# \xe5"].concat(), Some(8), "neither UTF-8"),
        (whole[..whole.find("kind: List").unwrap()].into(), Some(1), "cut short"),
        (list(&[CONFIG_MAP, &SECRET.replace("kind: Secret\n", "")]).into(), Some(8), "no kind"),
        (SECRET.replace("  name: db\n", "").into(), Some(1), "no name"),
        (format!("{SECRET_JSON}\n{{\"a\":\nhunter2}}").into(), Some(3), "not valid JSON"),
        (SECRET_JSON[..60].into(), Some(1), "cut short"),
        (r#"{"kind":"List","apiVersion":"v1","metadata":{"continue":"x"},"items":[]}"#.into(), Some(1), "one page"),
        ("# nothing\n".into(), None, "no objects"),
        (format!("a0: &a0 hunter2\n{bomb}").into(), Some(8), "aliases expand"),
        ("a: &a [*a]".into(), Some(1), "contains it"),
        (format!("a: {}", "[".repeat(100_000)).into(), Some(1), "nested deeper"),
        ("- ".repeat(100_000).into(), Some(1), "nested deeper"),
        ("{\"a\":".repeat(100_000).into(), Some(1), "nested deeper"),
        (format!("{{\"a\":\"{}\"}}", "x".repeat(MAX_OBJECT)).into(), Some(1), "larger than"),
    ];
    for (bytes, line, cause) in cases {
        let error = load(bytes).err().unwrap_or_else(|| panic!("no error: {cause}"));
        assert!(error.cause.contains(cause) && error.line == line, "expected {cause} on {line:?}: {error:?}");
        assert!(!error.cause.contains("hunter2") && !error.cause.contains("aHVu"), "{error:?}");
    }
}

#[test]
fn a_truncated_list_is_always_rejected() {
    let text = list(&[CONFIG_MAP, SECRET]);
    for end in 0..text.find("kind: List").unwrap() {
        assert!(load(&text[..end]).is_err(), "{}", &text[..end]);
    }
}

#[test]
fn fuzz_a_damaged_dump_is_read_or_refused_and_never_quoted() {
    let anchored = format!("{}---\n{}", SECRET.replace("data:\n  p", "data: &a\n  p"), list(&[SECRET, CONFIG_MAP]));
    let json = format!(r#"{{"apiVersion":"v1","items":[{SECRET_JSON},{SECRET_JSON}],"kind":"List"}}"#);
    let utf16 = format!("\u{feff}{SECRET}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let samples = vec![anchored.into_bytes(), json.into_bytes(), utf16, list(&[SECRET, CONFIG_MAP]).into_bytes()];
    let parser = Parser::new(HmacKey::new(&[1; 32]), Arc::new(Settings::from_flags([]).unwrap()));
    crate::scenarios::fuzz::check(
        1,
        (proptest::sample::select(samples), crate::scenarios::fuzz::splices()),
        |(sample, splices)| {
            let mut collector = Collector::new(&parser, "default");
            let messages = match read_bytes(crate::scenarios::fuzz::splice(sample, &splices), &mut collector) {
                Ok(()) => collector
                    .finish()
                    .map_or_else(|cause| cause, |dump| [dump.malformed, dump.warnings].concat().concat()),
                Err(error) => error.cause,
            };
            assert!(!messages.contains("aHVudGVy") && !messages.contains("hunter2"), "{messages}");
        },
    );
}
