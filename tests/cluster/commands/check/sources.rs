//! The settings of a source that decide what is rendered. `argocd::real::renders` compares them with Argo CD.

use super::*;

#[test]
fn each_way_of_giving_helm_a_value_is_honoured() {
    let repository = Repository::new();
    repository
        .chart("chart", SWITCHED)
        .write("chart/envs/shop.yaml", "generate: true")
        .write("on.yaml", "generate: true");
    let ways = [
        json!({"valueFiles": ["envs/$ARGOCD_APP_NAME.yaml"]}),
        json!({"valueFiles": ["envs/*.yaml"]}),
        json!({"valueFiles": ["absent.yaml", "/on.yaml"], "ignoreMissingValueFiles": true}),
        json!({"valueFiles": ["$values/on.yaml"]}),
        json!({"values": "generate: true"}),
        json!({"values": "generate: false", "parameters": [{"name": "generate", "value": "true"}]}),
        json!({"fileParameters": [{"name": "generate", "path": "../on.yaml"}]}),
        json!({}),
    ];
    repository.write("chart/.argocd-source-app-7.yaml", "helm: {values: 'generate: true'}");
    repository.write("chart/envs/app-0.yaml", "generate: true");
    for (index, helm) in ways.iter().chain([&json!({})]).enumerate() {
        let sources = json!([repository.source("chart").with("/helm", helm.clone()), {"repoURL": repository.url(), "ref": "values"}]);
        let name = format!("app-{index}");
        repository.write(&format!("{name}.yaml"), app(&name, Value::Null).with("/spec/sources", sources));
    }
    assert_eq!(
        warnings(&repository, &[]),
        Vec::from_iter((0..ways.len()).map(|it| format!("SecretRegenerated app-{it}")))
    );
}

#[test]
fn a_folder_is_read_as_far_as_its_settings_say() {
    let repository = with_manifests(&[faulty("top")], |app| app);
    repository.write("app/deep/new.yaml", faulty("new")).write("app/deep/old.yaml", faulty("old"));
    assert_eq!(warnings(&repository, &[]), ["AnnotationInvalid top"]);
    let source = repository.source("app").with("/directory", json!({"recurse": true, "exclude": "*/old.yaml"}));
    repository.write("shop.yaml", app("shop", source));
    assert_eq!(warnings(&repository, &[]), ["AnnotationInvalid new", "AnnotationInvalid top"]);
}

#[test]
fn a_kustomization_is_built_with_its_bases_its_charts_and_the_applications_edits() {
    let repository = Repository::new();
    repository.write("base/web.yaml", deployment("web").image("example.test/shop:2"));
    repository.write("base/prune.yaml", cron_job("prune").image("tasks"));
    repository.write("base/kustomization.yaml", "resources: [web.yaml, prune.yaml]");
    repository.chart("app/charts/demo", SWITCHED).write("app/charts/demo/values.yaml", "generate: false");
    let charts = "helmCharts: [{name: demo, releaseName: key, valuesInline: {generate: true}}]";
    repository.write("app/kustomization.yaml", format!("resources: [../base]\n{charts}"));
    let edits = json!({"namePrefix": "a-", "images": ["tasks=example.test/shop:1"]});
    repository.write("shop.yaml", app("shop", repository.source("app").with("/kustomize", edits)));
    assert_eq!(warnings(&repository, &[]), ["ImageSkew a-prune", "SecretRegenerated a-key"]);
    assert_says(&check(&repository, &[]).stdout, &["base/prune.yaml"]);
}

#[test]
fn another_repository_is_fetched_and_one_that_cannot_be_reached_is_named() {
    let (repository, other) = (Repository::new(), Repository::new());
    other.manifest(&faulty("web")).commit();
    repository.write("shop.yaml", app("shop", other.source("app")));
    assert_eq!(warnings(&repository, &[]), ["AnnotationInvalid web"]);
    assert_says(&check(&repository, &["--offline"]).ok(), &["Not checked", "Application shop", "--offline is set"]);

    let (_socket, address) = closed_port();
    let url = format!("http://user:hunter2@{address}/charts");
    repository.write("shop.yaml", app("shop", json!({"repoURL": url, "chart": "demo", "targetRevision": "1.0.0"})));
    repository.write("cart.yaml", app("cart", json!({"repoURL": url, "path": "cart"})));
    let output = check(&repository, &[]).ok();
    assert_says(&output, &["Application shop was not rendered: cannot download", "Application cart was not rendered"]);
    assert!(!output.contains("hunter2"), "{output}");
}

#[test]
fn a_kustomization_with_a_remote_file_is_not_checked_if_that_cannot_be_downloaded() {
    let (repository, (_socket, address)) = (Repository::new(), closed_port());
    for field in ["resources: [URL]", "patches: [{path: URL}]", "configMapGenerator: [{name: a, files: [a=URL]}]"] {
        repository.write("kustomization.yaml", field.replace("URL", &format!("http://{address}/a.yaml")));
        assert_says(&check(&repository, &["--offline"]).ok(), &["--offline is set"]);
    }
    repository.write("kustomization.yaml", format!("patches: [{{path: 'http://{address}/a.yaml'}}]"));
    assert_says(&check(&repository, &[]).ok(), &["cannot download"]);
    repository.write("kustomization.yaml", "configMapGenerator: [{name: a, literals: ['a=https://example.test']}]");
    assert_says(&check(&repository, &["--offline"]).ok(), &["Rendered 1 app"]);
}

#[test]
fn a_chart_is_pulled_from_a_helm_repository() {
    let repository = Repository::new();
    let published = Repository::new();
    published.chart("demo", SWITCHED);
    let helm = |args: &[&str]| {
        Command::new("helm").env("PATH", &*RENDER_PATH).current_dir(published.path()).args(args).run().ok()
    };
    helm(&["package", "demo"]);
    helm(&["repo", "index", "."]);
    let folder = published.path().to_owned();
    let address = serve(move |mut stream| {
        let file = std::fs::read(folder.join(&Request::read(&mut stream).target[1..]));
        let _ = std::io::Write::write_all(
            &mut stream,
            &response(if file.is_ok() { 200 } else { 404 }, &[], &file.unwrap_or_default()),
        );
    });
    let source = json!({"repoURL": format!("http://{address}"), "chart": "demo", "targetRevision": "1.*"});
    repository.write("shop.yaml", app("shop", source.with("/helm/values", "generate: true")));
    let dependency = json!({"name": "demo", "version": "1.0.0", "repository": format!("http://{address}")});
    repository.write(
        "cart/Chart.yaml",
        json!({"apiVersion": "v2", "name": "cart", "version": "1.0.0", "dependencies": [dependency]}),
    );
    repository
        .write("cart/values.yaml", "demo: {generate: true}")
        .write("cart.yaml", app("cart", repository.source("cart")));
    assert_eq!(warnings(&repository, &[]), ["SecretRegenerated cart", "SecretRegenerated shop"]);
}
