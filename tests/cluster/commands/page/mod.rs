//! Tests of `-o html`. Those that are ignored need Chromium: run `make test-page`.

mod browser;

use browser::Browser;

use crate::support::*;

const MARKUP: &str = "</li></ul><img><script>alert(1)</script>";
const VALUE: &str = "otter-river-stone";

/// A namespace with a refused sync whose error has markup, a poisoned annotation, and a healthy app.
fn stage() -> Namespace {
    let ns = Namespace::new();
    let git = ns.vault_secret_from_git("token", "shop");
    let web = ns.deploy(deployment("web").env_key("TOKEN", "secret/token", "token").tracked_by("shop", &ns));
    ns.export_and_apply(&git.id());
    ns.apply(application("shop", &ns).failed_on(&git, POISONED_SYNC).manages(&web));
    let settings = ns.apply(config_map("settings", &[]));
    ns.apply(application("odd", &ns).failed_on(&settings, MARKUP));
    let db = ns.apply(secret("db", &[("password", VALUE)]));
    ns.apply(application("quiet", &ns).manages(&db).manages(&ns.deploy(deployment("api").env_from(DB))));
    ns
}

fn page(ns: &Namespace, command: &[&str]) -> String {
    ns.syncproof(&[command, &["-o", "html", "--vault-poll-period=1h"]].concat()).exits(1).stdout
}

fn in_chromium(test: impl FnOnce(&Namespace, &mut Browser)) {
    let ns = stage();
    let file = tempfile::Builder::new().suffix(".html").tempfile().unwrap();
    std::fs::write(&file, page(&ns, &["scan"])).unwrap();
    let mut browser = Browser::open(file.path());
    test(&ns, &mut browser);

    let of = |method: &str| Vec::from_iter(browser.events.iter().filter(|event| event["method"] == method));
    let requests = of("Network.requestWillBeSent").into_iter().map(|event| event.text("/params/request/url"));
    assert_eq!(Vec::from_iter(requests.filter(|url| *url != "data:,")), [format!("file://{}", file.path().display())]);
    // The browser logs whatever the content security policy blocks.
    assert_eq!(json!([of("Log.entryAdded"), of("Runtime.exceptionThrown")]), json!([[], []]));
}

#[test]
fn the_page_has_each_problem_as_text_and_no_value() {
    let ns = stage();
    let scan = page(&ns, &["scan"]);
    assert_eq!(scan.matches(r#"<details id="problem-"#).count(), 2, "{scan}");
    assert!(scan.contains("&lt;img&gt;") && !scan.contains("<img") && scan.matches("<script>").count() == 1);
    assert!(!scan.contains(VALUE) && !scan.contains("b3R0ZXIt"));

    let explained = page(&ns, &["explain", "app/shop"]);
    assert!(explained.contains("LastAppliedPoisoned") && !explained.contains("SyncRefused"));
    assert_eq!(explained.matches(r#"class="broken""#).count(), 1, "{explained}");
}

#[test]
#[ignore = "needs Chromium"]
fn the_keyboard_alone_follows_a_broken_link_to_its_fix_and_copies_the_command() {
    in_chromium(|ns, browser| {
        browser.eval("document.querySelectorAll('#problems details').forEach(it => it.open = false)");
        let link = browser
            .eval("[...document.querySelectorAll('.broken > .node a')].find(it => it.text.includes('Poisoned')).hash");
        browser.tab_to(&format!("a[href='{}']", link.text("")));
        browser.press("Enter");
        browser.tab_to("button");
        browser.press("Enter");
        browser.wait_until("document.activeElement.textContent == 'Copied'");
        let command = browser.eval("navigator.clipboard.readText()");
        assert!(command.text("").starts_with("syncproof repair "), "{command}");
        ns.cluster.shell(command.text("")).run().ok();
        assert!(!ns.get("azurekeyvaultsecret/token").to_string().contains(r#"\"resourceVersion\""#));
    });
}

#[test]
#[ignore = "needs Chromium"]
fn the_filters_hide_what_does_not_match_and_say_so() {
    in_chromium(|_, browser| {
        let shown = "[...document.querySelectorAll('#chains .item:not([hidden]) strong')].map(it => it.textContent.split('/')[1]).sort()";
        assert_eq!(browser.eval(shown), json!(["odd", "quiet", "shop"]));
        browser.tab_to("#severity");
        (0..2).for_each(|_| browser.press("ArrowDown"));
        assert_eq!(browser.eval(shown), json!(["odd", "shop"]));
        browser.tab_to("#text");
        browser.call("Input.insertText", json!({"text": "POISONED shop"}));
        assert_eq!(browser.eval(shown), json!(["shop"]));
        assert_eq!(browser.eval("statusLine.value"), "The filter hides 3 of 5 problems and chains.");
        browser.eval("namespace.add(new Option('other'), 1)");
        browser.tab_to("#namespace");
        browser.press("ArrowDown");
        assert_eq!(browser.eval(shown), json!([]));
        browser.press("ArrowDown");
        assert_eq!(browser.eval(shown), json!(["shop"]));
    });
}

#[test]
#[ignore = "needs Chromium"]
fn it_fits_a_narrow_window_in_light_and_dark_and_markup_stays_text() {
    in_chromium(|_, browser| {
        browser.eval("document.querySelectorAll('details').forEach(it => it.open = true)");
        assert!(browser.eval("document.body.innerText").text("").contains(MARKUP));
        let window = json!({"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": false});
        browser.call("Emulation.setDeviceMetricsOverride", window);
        let [light, dark] = ["light", "dark"].map(|scheme| {
            browser.call(
                "Emulation.setEmulatedMedia",
                json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
            );
            assert_eq!(browser.eval("document.documentElement.scrollWidth <= innerWidth"), true);
            browser.eval("getComputedStyle(document.body).color")
        });
        assert_ne!(light, dark);
    });
}
