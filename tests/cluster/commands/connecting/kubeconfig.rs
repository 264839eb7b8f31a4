//! Finding, merging and parsing kubeconfig files.

use super::*;

#[test]
fn absent_files_and_an_empty_current_context_are_skipped() {
    let home = Home::new();
    let empty = "apiVersion: v1\nkind: Config\ncurrent-context: \"\"\nclusters: null\ncontexts: null\nusers: null\n";
    let (absent, empty, real) =
        (home.folder.path().join("absent"), home.write("empty", empty), home.write("real", &home.config));
    let scan = |files: &[&PathBuf]| {
        let mut scan = home.scan();
        scan.env("KUBECONFIG", std::env::join_paths(files).unwrap());
        scan
    };
    assert_connects(&mut scan(&[&real, &absent]));
    assert_connects(&mut scan(&[&absent, &empty, &real]));
    assert_one_message(scan(&[&absent, &absent]).run(), &["absent"]);
    assert_one_message(scan(&[&empty]).run(), &["no current context"]);

    let broken = home.write("broken", "kind: Config\nusers: [{user: {token: MARKER}");
    let failure = scan(&[&broken, &real]).run();
    assert!(!failure.stderr.contains("MARKER"));
    assert_one_message(failure, &["broken", "not a valid kubeconfig", "line 2"]);
}

#[test]
fn a_server_needs_no_scheme_and_its_tls_settings_apply() {
    let mut home = Home::new();
    let server = home.config.text(&format!("{CLUSTER}/server")).to_owned();
    home.set_cluster("server", server.trim_start_matches("https://"));
    home.set_cluster("tls-server-name", "kubernetes.default");
    assert_connects(&mut home.scan());

    home.set_cluster("tls-server-name", "other.test");
    assert_one_message(home.scan().run(), &["other.test"]);
    home.config["clusters"][0]["cluster"] = json!({"server": server, "insecure-skip-tls-verify": true});
    assert_connects(&mut home.scan());
}

#[test]
fn an_empty_field_is_unset_and_base64_may_be_wrapped() {
    let mut home = Home::new();
    let pem = std::fs::read(home.config.text(&format!("{CLUSTER}/certificate-authority"))).unwrap();
    let mut user = json!({"token": home.token});
    for field in ["tokenFile", "username", "password", "as", "client-certificate", "client-key"] {
        user[field] = "".into();
    }
    home.set_user(user.with("/client-certificate-data", "").with("/client-key-data", ""));
    home.set_cluster("certificate-authority-data", "");
    assert_connects(&mut home.scan());

    let encoded = base64(pem);
    home.set_cluster("certificate-authority-data", format!("{}\r\n{}\n", &encoded[..76], &encoded[76..]));
    home.set_cluster("certificate-authority", "");
    assert_connects(&mut home.scan());
}
