//! How `check` finds apps.

use super::*;

fn set(generators: Value, source: Value) -> Value {
    let template = json!({"metadata": {"name": "{{name}}"}, "spec": app("{{name}}", source)["spec"]});
    let spec = json!({"generators": generators, "template": template});
    json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": {"name": "all"}, "spec": spec})
}

#[test]
fn a_file_or_a_folder_without_an_application_or_git_is_one_app() {
    let repository = Repository::new();
    std::fs::remove_dir_all(repository.path().join(".git")).unwrap();
    assert_says(&check(&repository, &[]).ok(), &["has no Application, chart, kustomization or manifest"]);
    repository.write("plain/web.yaml", faulty("web")).write("plain/empty.yaml", "").write("plain/data.json", "[1]");
    repository.chart("chart", SWITCHED).write("chart/values.yaml", "generate: true");
    assert_eq!(warnings(&repository, &["plain/web.yaml"]), ["AnnotationInvalid web"]);
    assert_eq!(warnings(&repository, &["chart"]), ["SecretRegenerated chart"]);
    assert_eq!(warnings(&repository, &[]), ["AnnotationInvalid web", "SecretRegenerated chart"]);
    assert_eq!(warnings(&repository, &["--exclude=plain"]), ["SecretRegenerated chart"]);
    assert_says(&check(&repository, &["absent"]).exits(2).stderr, &["cannot read absent"]);
}

#[test]
fn a_file_as_windows_saves_it_gives_the_same_result() {
    let repository = Repository::new();
    let text = format!("\u{feff}{}", serde_saphyr::to_string(&faulty("web")).unwrap().replace('\n', "\r\n"));
    for bytes in [text.clone().into_bytes(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        std::fs::write(repository.path().join("web.yaml"), bytes).unwrap();
        assert_eq!(warnings(&repository, &[]), ["AnnotationInvalid web"]);
    }
}

#[test]
fn apps_of_apps_are_followed_from_the_top_of_the_work_tree_and_a_cycle_ends() {
    let repository = Repository::new();
    let source = |path: &str| json!({"repoURL": "https://git.example.test/unknown.git", "path": path});
    let root = app("root", source("children"));
    repository.write("bootstrap/root.yaml", &root).manifest(&faulty("web")).write("unused/old.yaml", faulty("old"));
    repository.chart("children", format!("{root}\n---\n{}", app("shop", source("app"))));
    assert_eq!(warnings(&repository, &["bootstrap", "--offline"]), ["AnnotationInvalid web"]);
    assert_says(
        &check(&repository, &["--offline"]).stdout,
        &["No Application deploys unused/old.yaml", "Rendered 2 apps"],
    );
}

#[test]
fn one_broken_app_does_not_stop_the_others() {
    let repository = with_manifests(&[faulty("web")], |app| app);
    repository.chart("chart", "{{ broken").write("broken.yaml", app("broken", repository.source("chart")));
    repository.write("moved.yaml", app("moved", repository.source("absent")));
    let output = check(&repository, &[]).exits(1).stdout;
    assert_says(&output, &["AnnotationInvalid", "Application broken was not rendered", "absent is not a folder"]);
    repository.manifest(&deployment("web"));
    assert_says(&check(&repository, &[]).exits(2).stderr, &["2 errors"]);
}

#[test]
fn list_git_and_matrix_generators_are_expanded_in_both_syntaxes() {
    let repository = Repository::new();
    repository.chart("charts/a", SWITCHED).chart("charts/b", SWITCHED).chart("charts/old", SWITCHED);
    repository.write("envs/prod.json", json!({"env": {"name": "prod", "generate": "true"}}));
    repository.write("envs/test.json", json!({"env": {"name": "test", "generate": "false"}}));
    let git =
        |field: &str, entries: Value| json!({"git": {"repoURL": repository.url(), "revision": "main", field: entries}});
    let folders = git("directories", json!([{"path": "charts/*"}, {"path": "charts/old", "exclude": true}]));
    let list = json!({"list": {"elements": [{"env": {"name": "dev", "generate": "true"}}]}});
    let matrix = |other: Value| json!({"matrix": {"generators": [folders, other]}});
    let generators = json!([matrix(git("files", json!([{"path": "envs/*.json"}]))), matrix(list)]);
    for (is_go, path, name, generate) in [
        (false, "{{path}}", "{{path.basename}}-{{env.name}}", "{{ env.generate }}"),
        (true, "{{.path.path}}", "{{ normalize .path.basename }}-{{ .env.name | lower }}", "{{.env.generate}}"),
    ] {
        let source = repository.source(path).with("/helm/parameters", json!([{"name": "generate", "value": generate}]));
        let text = set(generators.clone(), source).with("/spec/goTemplate", is_go).to_string();
        repository.write("set.yaml", text.replace("{{name}}", name));
        let expected = ["a-dev", "a-prod", "b-dev", "b-prod"].map(|name| format!("SecretRegenerated {name}"));
        assert_eq!(warnings(&repository, &[]), expected);
    }
}

#[test]
fn of_another_generator_the_template_is_checked() {
    let repository = Repository::new();
    repository.manifest(&faulty("web")).write("set.yaml", set(json!([{"clusters": {}}]), repository.source("app")));
    assert_says(&check(&repository, &[]).exits(1).stdout, &["AnnotationInvalid", "its clusters generator needs more"]);
    repository.write("set.yaml", set(json!([{"clusters": {}}]), repository.source("apps/{{name}}")));
    assert_says(&check(&repository, &[]).ok(), &["was not rendered"]);
}

#[test]
fn a_broken_file_fails_the_check_unless_it_is_a_template_or_a_chart_that_needs_values() {
    let start = "apiVersion: argoproj.io/v1alpha1\nmetadata: {name: a}\nkind: Application";
    for (file, text, code, words) in [
        ("a.yaml", format!("{start}Set\nspec:\n  a: '{{{{name}}}}'\n b: 1"), 2, "a.yaml"),
        (
            "a.yaml",
            format!("{start}\nspec: {{destinaton: {{}}}}"),
            2,
            "a.yaml:1: this Application needs spec.destination",
        ),
        ("a.yaml", format!("{start}\n{{% if a %}}\nspec: 1"), 0, "template for another tool"),
        ("overlay/kustomization.yaml", "resources: [absent.yaml]".into(), 2, "overlay/absent.yaml"),
        ("chart/templates/all.yaml", "{{ broken".into(), 2, "parse error"),
        ("chart/templates/all.yaml", "{{ required \"x\" .Values.x }}".into(), 0, "was not rendered"),
    ] {
        let repository = Repository::new();
        repository.chart("chart", "").write(file, text);
        assert_says(&check(&repository, &[]).exits(code).stdout, &[words]);
    }
}

#[test]
fn a_chart_below_a_kustomization_that_does_not_use_it_is_an_app() {
    let repository = Repository::new();
    repository.write("web.yaml", web()).write("kustomization.yaml", "resources: [web.yaml]");
    repository.chart("charts/shop", SWITCHED).write("charts/shop/values.yaml", "generate: true");
    assert_eq!(warnings(&repository, &[]), ["SecretRegenerated shop"]);
    repository.write("kustomization.yaml", "helmCharts: [{name: shop, releaseName: used}]");
    assert_eq!(warnings(&repository, &[]), ["SecretRegenerated used"]);
}

#[test]
fn folders_with_the_same_objects_are_not_one_app() {
    let repository = Repository::new();
    for (folder, image) in [("prod", "example.test/shop:1"), ("staging", "example.test/shop:2")] {
        repository.write(&format!("{folder}/web.yaml"), web().image(image));
        repository.write(&format!("{folder}/prune.yaml"), cron_job(folder).image(image));
    }
    assert_says(&check(&repository, &[]).ok(), &["No findings. Rendered 2 apps"]);
}
