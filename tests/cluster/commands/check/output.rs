//! The output formats, on the example repository.

use super::*;

fn example(format: &str) -> Output {
    let repository = Repository::new();
    std::fs::create_dir(repository.path().join("examples")).unwrap();
    Command::new("cp")
        .arg("-r")
        .arg(in_repository("examples/repository"))
        .arg(repository.path().join("examples"))
        .run()
        .ok();
    check(&repository, &["examples/repository", "-o", format]).exits(1)
}

#[test]
fn the_example_as_text_and_as_markdown() {
    insta::assert_snapshot!("table", example("table").stdout);
    insta::assert_snapshot!("markdown", example("markdown").stdout);
}

#[test]
fn the_page_has_the_file_and_the_line() {
    let page = example("html").stdout.replace("&#x2f;", "/");
    assert!(page.contains("examples/repository/orders/prune.yaml:1") && page.contains("ImageSkew"), "{page}");
}

#[test]
fn json_and_sarif_have_the_file_and_the_line() {
    let list = example("json").json();
    let skew = list.items("/items").iter().find_map(|report| report.finding("ImageSkew")).unwrap();
    assert_eq!(list["kind"], "List");
    assert_eq!(skew["location"], json!({"file": "examples/repository/orders/prune.yaml", "line": 1}));
    insta::assert_snapshot!("sarif", example("sarif").stdout.replace(env!("CARGO_PKG_VERSION"), "VERSION"));
}
