//! `MutableImageTag`, `ReplicaDigestsDiverge` and `ImageSkew`.

use super::support::*;

const WEB: &str = "Deployment/web";

fn digest(digit: char) -> String {
    format!("sha256:{}", digit.to_string().repeat(64))
}

fn template(image: &str) -> Value {
    json!({ "template": { "spec": { "containers": [{ "name": "main", "image": image }] } } })
}

fn web(image: &str) -> Value {
    deployment("web").merged(json!({ "spec": template(image) }))
}

fn cron_job(image: &str) -> Value {
    object("CronJob", "prune").merged(json!({ "spec": { "jobTemplate": { "spec": template(image) } } }))
}

fn finished_hook(name: &str, image: &str) -> Value {
    let status = json!({ "conditions": [{ "type": "Complete", "status": "True" }] });
    let job = object("Job", name).merged(json!({ "spec": template(image), "status": status }));
    tracked(job.annotation("argocd.argoproj.io/hook", "PreSync"), "shop")
}

fn tracked(object: Value, app: &str) -> Value {
    let group = object["apiVersion"].as_str().unwrap().split('/').next().unwrap();
    let (kind, name) = (object["kind"].as_str().unwrap(), object["metadata"]["name"].as_str().unwrap());
    let tracking_id = format!("{app}:{group}/{kind}:{NAMESPACE}/{name}");
    object.annotation("argocd.argoproj.io/tracking-id", &tracking_id)
}

fn shop() -> Value {
    application("shop", &["apps/Deployment/web", "batch/CronJob/prune"])
}

#[test]
fn only_latest_and_no_tag_are_mutable_and_neither_alerts() {
    let pinned = format!("r.test/shop:latest@{}", digest('a'));
    for (image, mutable) in [
        ("r.test:5000/shop", true),
        ("shop:latest", true),
        ("r.test:5000/shop:1", false),
        (&pinned, false),
        ("", false),
    ] {
        let world = World::settled(&[], [web(image)]);
        assert_eq!(world.codes(WEB) == [Code::MutableImageTag], mutable, "{image}");
        world.assert_silent();
    }
}

/// A cluster with two replicas of `image`. Each pod is given as its spec's image, its `imageID` and its node's
/// architecture.
fn replicas(image: &str, pods: [(&str, &str, &str); 2]) -> World {
    let mut world = World::settled(&[], [web(image).replicas(2)]);
    for (pod, (image, image_id, architecture)) in world.pods(WEB).into_iter().zip(pods) {
        let node = pod["metadata"]["name"].as_str().unwrap().to_owned();
        world.put(
            object("Node", &node).merged(json!({ "metadata": { "labels": { "kubernetes.io/arch": architecture } } })),
        );
        world.put(pod.merged(json!({
            "spec": { "nodeName": node, "containers": [{ "name": "main", "image": image }] },
            "status": { "containerStatuses": [{ "name": "main", "imageID": image_id }] },
        })));
    }
    world
}

#[test]
fn replicas_of_a_moved_tag_are_reported_even_if_a_webhook_rewrote_the_image() {
    let (tag, mirrored) = ("r.test/shop:1", "mirror.test/r/shop:1");
    let [a, b] = ['a', 'b'].map(digest);
    let both = |name: &str| [format!("{name}@{a}"), format!("{name}@{b}")];
    for (specs, ids) in [
        ([tag.into(), tag.into()], both("r.test/shop")),
        ([tag.into(), tag.into()], both("docker-pullable://r.test/shop")),
        ([tag.into(), tag.into()], [a.clone(), b.clone()]),
        ([mirrored.into(), mirrored.into()], both("mirror.test/r/shop")),
        (both(tag), both("r.test/shop")),
    ] {
        let world = replicas(tag, [(&specs[0], &ids[0], "amd64"), (&specs[1], &ids[1], "amd64")]);
        let evidence = world.finding(WEB, Code::ReplicaDigestsDiverge).evidence.concat();
        assert!(evidence.contains(&a) && evidence.contains(&b), "{evidence}");
    }
}

#[test]
fn image_ids_that_are_not_comparable_are_not_reported() {
    let tag = "r.test/shop:1";
    let [a, b] = ['a', 'b'].map(|digit| format!("r.test/shop@{}", digest(digit)));
    let other_repository = format!("r.test/other@{}", digest('b'));
    replicas(tag, [(tag, &a, "amd64"), (tag, &other_repository, "amd64")]).assert_silent();
    replicas(tag, [(tag, &a, "amd64"), (tag, &digest('b'), "amd64")]).assert_silent();
    replicas(tag, [(tag, &a, "amd64"), (tag, &b, "arm64")]).assert_silent();
    replicas(&a, [(&a, &a, "amd64"), (&a, &b, "amd64")]).assert_silent();
}

#[test]
fn a_cron_job_with_an_older_image_is_reported_once_the_sync_has_ended() {
    let mut world = World::settled(&[], [shop(), web("r.test/shop:1"), cron_job("r.test/shop:1")]);
    world.patch("Application/shop", json!({ "status": { "operationState": { "phase": "Running" } } }));
    world.put(web("r.test/shop:2"));
    world.wait(10);
    world.assert_silent();
    world.patch("Application/shop", json!({ "status": { "operationState": { "phase": "Succeeded" } } }));
    let message = &world.finding("Application/shop", Code::ImageSkew).message;
    assert_eq!(message, "CronJob ns/prune uses r.test/shop:1, while Deployment/web runs r.test/shop:2.");
    world.put(web("r.test/shop:1"));
    world.assert_silent();
}

#[test]
fn an_init_container_is_compared_with_its_own_workload() {
    let lagging =
        web("r.test/shop:2").pod_spec_item("/initContainers", json!({ "name": "migrate", "image": "r.test/shop:1" }));
    let world = World::settled(&[], [lagging]);
    assert_eq!(world.finding(WEB, Code::ImageSkew).evidence, ["Init container migrate has r.test/shop:1."]);
}

#[test]
fn a_finished_hook_with_an_older_image_is_reported_until_a_later_run_supersedes_it() {
    let old = "Job/migrate-1a2b-presync-17";
    let mut world = World::settled(&[], [shop(), web("r.test/shop:2"), finished_hook(&old[4..], "r.test/shop:1")]);
    assert!(world.finding(old, Code::ImageSkew).fix.contains("syncproof sync argocd/shop"));
    world.put(finished_hook("migrate-3c4d-presync-18", "r.test/shop:2"));
    world.assert_silent();
}

#[test]
fn without_the_application_workloads_are_grouped_by_tracking_metadata() {
    let by_label = |object: Value, manager: &str| {
        let metadata =
            json!({ "labels": { "app.kubernetes.io/instance": "shop" }, "managedFields": [{ "manager": manager }] });
        object.merged(json!({ "metadata": metadata }))
    };
    let (web, prune) = (|| web("r.test/shop:2"), || cron_job("mirror.test/r/shop:1"));
    for (objects, skewed) in [
        ([tracked(web(), "shop"), tracked(prune(), "shop")], true),
        ([by_label(web(), "argocd-controller"), by_label(prune(), "argocd-controller")], true),
        ([tracked(web(), "shop"), tracked(prune(), "reports")], false),
        ([by_label(web(), "helm"), by_label(prune(), "helm")], false),
    ] {
        let mut world = World::settled(&[], objects);
        world.assert_silent();
        world.skip(600);
        assert_eq!(world.codes("CronJob/prune") == [Code::ImageSkew], skewed);
    }
}

#[test]
fn sidecars_utility_images_and_a_digest_added_at_admission_are_not_reported_as_skew() {
    let sidecar =
        web("r.test/shop:2").pod_spec_item("/containers", json!({ "name": "proxy", "image": "r.test/proxy:2" }));
    let variants =
        web("r.test/shop:2-nginx").pod_spec_item("/containers", json!({ "name": "php", "image": "r.test/shop:2-fpm" }));
    for (web, image) in [
        (sidecar, "r.test/proxy:1"),
        (variants, "r.test/shop:2-fpm"),
        (web("postgres:17"), "postgres:16"),
        (web(&format!("r.test/shop:2@{}", digest('a'))), "r.test/shop:2"),
        (web(&format!("r.test/shop@{}", digest('a'))), "r.test/shop:2"),
    ] {
        World::settled(&[], [shop(), web, cron_job(image)]).assert_silent();
    }
}

#[test]
fn a_tag_moves_unless_it_is_a_version_or_a_commit() {
    for (tags, codes) in [
        (&["dev", "main", "stable", "1.2-SNAPSHOT", "v2-latest"][..], &[Code::MutableImageTag][..]),
        (&["1.2", "v1.2.3-alpine", "main-4f6c1d0", "abcdefa", "2026.1"], &[]),
    ] {
        for tag in tags {
            let web =
                deployment("web").image(&format!("shop:{tag}")).pod_spec("/containers/0/imagePullPolicy", "Always");
            assert_eq!(World::settled(&[], [web]).codes("Deployment/web"), codes, "{tag}");
        }
    }
}
