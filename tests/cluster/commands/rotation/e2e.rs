//! Pastes the rotation runbook into a shell, with real pods. Run by `make e2e`.

use crate::support::*;

/// The runbook's shell blocks, for the namespace `ns`.
fn blocks(ns: &Namespace) -> Vec<String> {
    let page = std::fs::read_to_string(in_repository("docs/runbooks/vault-rotation.md")).unwrap();
    let blocks = page.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    blocks.map(|block| block.replace("-n shop", &format!("-n {}", ns.name))).collect()
}

/// The container has the password among its arguments, and outlives SIGTERM by a few seconds.
fn holding(workload: Value) -> Value {
    workload
        .env_key("PASSWORD", DB, "password")
        .pod_spec("/terminationGracePeriodSeconds", 4)
        .pod_spec("/containers/0/command", json!(["sh", "-c", "sleep 86400; true", "$(PASSWORD)"]))
}

/// Counts the containers that have `password`. It asks the kernel, because the API is what is being tested.
fn holders(password: &str) -> usize {
    let arguments = std::fs::read_dir("/proc").unwrap().flat_map(|entry| std::fs::read(entry?.path().join("cmdline")));
    arguments.filter(|line| line.ends_with(format!("true\0{password}\0").as_bytes())).count()
}

fn follow_the_runbook(has_operator: bool) {
    let ns = Namespace::on(&Cluster::with_real_pods());
    let [old, new] = ["old", "new"].map(|age| format!("{age}-{}", ns.name));
    ns.apply(external_secret("db"));
    ns.refresh_external("db", &old, 0);
    ns.apply(holding(pod("bare")));
    ns.deploy(holding(deployment("opted-in")).opted_in().replicas(2));
    ns.deploy(holding(deployment("web")));
    let _controller = ns.pod_set(holding(pod("kafka")).opted_in(), 2);
    ns.wait_for("pod/bare", "to be ready", Value::is_ready);
    let _operator = has_operator.then(|| {
        let operator = ns.operator_with(&["!--quiet-period"]);
        ["deployment/opted-in", KAFKA].iter().for_each(|subject| drop(ns.wait_ready(subject)));
        operator
    });
    assert_eq!(holders(&old), 6);
    let_timestamps_advance();

    let (folder, [note_time, check, wait]) = (ns.cluster.scratch(), <[String; 3]>::try_from(blocks(&ns)).unwrap());
    let since = ns.paste(&format!("{note_time} printf %s \"$SINCE\""));
    let paste = |line: &str| ns.cluster.shell(line).env("SINCE", &since).current_dir(&folder).run();
    paste(&check).exits(1);
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| (paste(&wait), holders(&old)));
        ns.refresh_external("db", &new, 0);
        let_timestamps_advance();
        let mut pasted = Vec::new();
        eventually("the runbook's last command to end", || {
            let answer = paste(&format!("{} -o json", check.trim_end())).json();
            for command in next_commands(&answer) {
                assert!(!pasted.contains(&command.to_owned()), "advised twice: {command}\n{answer:#}");
                paste(command).ok();
                pasted.push(command.to_owned());
            }
            if waiting.is_finished() { Ok(()) } else { Err(format!("{answer:#}")) }
        });
        let (output, old_holders) = waiting.join().unwrap();
        assert!(output.ok().contains("Safe to revoke"));
        assert_eq!((old_holders, pasted.len()), (0, if has_operator { 2 } else { 5 }), "{pasted:#?}");
    });
    eventually("all readers to run again", || if holders(&new) == 6 { Ok(()) } else { Err("fewer".into()) });
}

#[test]
#[ignore = "needs real pods: make e2e"]
fn with_the_operator_no_container_has_the_old_value_when_the_runbook_first_passes() {
    follow_the_runbook(true);
}

#[test]
#[ignore = "needs real pods: make e2e"]
fn without_the_operator_no_container_has_the_old_value_when_the_runbook_first_passes() {
    follow_the_runbook(false);
}
