//! Finding and merging the files.

use super::*;

#[test]
fn absent_files_and_an_empty_current_context_are_passed_over() {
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

    let broken = home.write("broken", "users: [{user: {token: MARKER}");
    let refusal = scan(&[&broken, &real]).run();
    assert!(!refusal.stderr.contains("MARKER"));
    assert_one_message(refusal, &["broken", "not a valid kubeconfig"]);
}

#[test]
fn the_clusters_fields_are_read_as_kubectl_reads_them() {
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
