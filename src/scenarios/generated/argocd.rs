//! What Helm, Argo CD and people write to Secrets and to the Application `shop`, step by step.

use crate::analysis::snapshot::evaluate_all;
use crate::api::Finding;
use crate::config::Settings;
use crate::decide::argocd::interlock::interlock;
use crate::decide::context::Context;

use crate::scenarios::support::*;

pub const APP: &str = "Application/shop";
/// Longer than `--sync-settle`.
pub const SETTLE: i64 = 20;
pub const ARGOCD: &str = "argocd-controller";

/// Which of the two watches is ahead.
#[derive(Clone, Copy, Debug)]
pub enum Order {
    SecretFirst,
    AppFirst,
}

pub const ORDERS: [Order; 2] = [Order::SecretFirst, Order::AppFirst];

pub fn hook(object: Value) -> Value {
    object.annotation("helm.sh/hook", "pre-install,pre-upgrade")
}

pub fn password(value: &str) -> Value {
    secret("db", &[("password", value), ("user", "shop")])
}

pub fn claim(name: &str) -> Value {
    object("PersistentVolumeClaim", name).merged(json!({ "status": { "phase": "Bound" } }))
}

/// `api`, which uses the password of `db`.
pub fn client() -> Value {
    deployment("api").env_key("password", "Secret/db", "password")
}

/// `postgres`, which uses it too, and its claim.
pub fn database() -> [Value; 2] {
    let volume = json!({ "persistentVolumeClaim": { "claimName": "data" } });
    [deployment("postgres").env_key("password", "Secret/db", "password").mounting("data", volume), claim("data")]
}

fn source() -> Value {
    json!({ "repoURL": "https://git.example.com/apps.git", "path": "shop", "targetRevision": "main" })
}

fn entry(secret: &Value) -> Value {
    json!({ "version": "v1", "kind": secret["kind"], "namespace": NAMESPACE, "name": secret["metadata"]["name"] })
}

fn is_hook(object: &Value) -> bool {
    object["metadata"]["annotations"]["helm.sh/hook"].is_string()
}

fn path(object: &Value) -> String {
    format!("{}/{}", object["kind"].as_str().unwrap(), object["metadata"]["name"].as_str().unwrap())
}

impl World {
    /// These workloads, and an app that has rendered a chart and never synced it.
    pub fn with_chart(flags: &[&str], objects: impl IntoIterator<Item = Value>) -> Self {
        let app = application("shop", &[])
            .merged(json!({ "spec": { "source": source() }, "status": { "sourceType": "Helm" } }));
        let mut world = World::new(flags);
        objects.into_iter().chain([app]).for_each(|object| world.store(object));
        world
    }

    /// The same after a first sync of `secrets`, at revision `a`, a day ago.
    pub fn synced(flags: &[&str], secrets: &[Value], objects: impl IntoIterator<Item = Value>) -> Self {
        let mut world = World::with_chart(flags, objects);
        world.sync("a", secrets, Order::SecretFirst);
        world.skip(86_400);
        world.compare("a", secrets);
        world
    }

    /// Writes a Secret as an update by `manager`, who comes to own the keys that change.
    pub fn write(&mut self, manager: &str, mut secret: Value) {
        let old = self.objects.get(&id(&path(&secret))).cloned().unwrap_or_default();
        let values = secret["data"].as_object().cloned().unwrap_or_default();
        let changed: Vec<_> = values.keys().filter(|key| old["data"][key] != values[*key]).collect();
        let mut writers = old["metadata"]["managedFields"].as_array().cloned().unwrap_or_default();
        let is_new = writers.iter().all(|writer| writer["manager"] != manager);
        if is_new {
            writers.push(json!({ "manager": manager, "operation": "Update", "fieldsV1": { "f:data": {} } }));
        }
        for writer in &mut writers {
            let ours = writer["manager"] == manager;
            if ours && (is_new || !changed.is_empty()) {
                writer["time"] = self.time(0).into();
            }
            let owned = writer["fieldsV1"]["f:data"].as_object_mut().unwrap();
            for field in changed.iter().map(|key| format!("f:{key}")) {
                if ours {
                    owned.insert(field, json!({}))
                } else {
                    owned.remove(&field)
                };
            }
        }
        secret["metadata"]["managedFields"] = writers.into();
        self.put(secret);
    }

    pub fn edit(&mut self, path: &str, key: &str, value: &str) {
        self.write("kubectl-edit", self.get(path).key(key, value));
    }

    /// Argo CD compares the cluster with a render that has these Secrets.
    pub fn compare(&mut self, revision: &str, render: &[Value]) {
        self.patch(APP, json!({ "status": self.comparison(revision, render, false) }));
    }

    fn comparison(&self, revision: &str, render: &[Value], synced: bool) -> Value {
        let differs = |secret: &Value| {
            let live = self.objects.get(&id(&path(secret)));
            !synced && !is_hook(secret) && live.is_none_or(|live| live["data"] != secret["data"])
        };
        let status = |differs: bool| if differs { "OutOfSync" } else { "Synced" };
        let listed = |secret: &Value| match is_hook(secret) {
            true => entry(secret).merged(json!({ "hook": true, "requiresPruning": true })),
            false => entry(secret).merged(json!({ "status": status(differs(secret)) })),
        };
        let compared = json!({ "source": self.get(APP)["spec"]["source"] });
        json!({
            "sync": { "status": status(render.iter().any(differs)), "revision": revision, "comparedTo": compared },
            "resources": render.iter().map(listed).collect::<Vec<_>>(),
            "reconciledAt": self.time(0),
        })
    }

    pub fn sync(&mut self, revision: &str, render: &[Value], order: Order) {
        self.operation(revision, render, order, false);
    }

    pub fn self_heal(&mut self, revision: &str, render: &[Value], order: Order) {
        self.operation(revision, render, order, true);
    }

    /// The watch that is behind shows nothing of the sync for three seconds.
    fn operation(&mut self, revision: &str, render: &[Value], order: Order, partial: bool) {
        let applied: Vec<_> = render.iter().filter(|secret| !(partial && is_hook(secret))).collect();
        let (app, now) = (self.get(APP), self.time(0));
        let result = |secret: &&Value| {
            entry(secret).merged(json!({ "status": "Synced", "hookType": is_hook(secret).then_some("PreSync") }))
        };
        let scope = partial.then(|| applied.iter().copied().map(entry).collect::<Vec<_>>());
        let deployed = json!({ "revision": revision, "source": app["spec"]["source"] });
        let state = json!({
            "operation": { "sync": { "revision": revision, "resources": scope } },
            "phase": "Succeeded",
            "startedAt": now,
            "finishedAt": now,
            "syncResult": deployed.clone().merged(json!({ "resources": applied.iter().map(result).collect::<Vec<_>>() })),
        });
        let mut history = app["status"]["history"].as_array().cloned().unwrap_or_default();
        history.extend((!partial).then(|| deployed.merged(json!({ "deployStartedAt": now, "deployedAt": now }))));
        let status =
            self.comparison(revision, render, true).merged(json!({ "operationState": state, "history": history }));
        let app = app.merged(json!({ "status": { "operationState": null } })).merged(json!({ "status": status }));

        let written = self.now;
        if let Order::AppFirst = order {
            self.put(app.clone());
            self.wait(3);
        }
        let seen = std::mem::replace(&mut self.now, written);
        for secret in applied {
            if is_hook(secret) {
                self.delete(&path(secret));
            }
            self.write(ARGOCD, secret.clone());
        }
        self.now = seen;
        if let Order::SecretFirst = order {
            self.wait(3);
            self.put(app);
        }
        self.wait(SETTLE);
    }

    /// The containers of a workload start again, and work or keep crashing.
    pub fn start_again(&mut self, workload: &str, works: bool) {
        for pod in self.pods(workload) {
            self.start_containers(pod, works);
        }
        for pod in self.pods(workload).into_iter().filter(|_| !works) {
            let status = json!({
                "name": "main",
                "restartCount": 1,
                "state": { "waiting": { "reason": "CrashLoopBackOff" } },
                "lastState": { "terminated": { "startedAt": self.time(0) } },
            });
            self.wait(1);
            self.put(pod.merged(json!({ "status": { "containerStatuses": [status] } })));
        }
        self.reconcile_due();
    }

    pub fn has(&self, path: &str, code: Code) -> bool {
        self.codes(path).contains(&code)
    }

    /// What a single look finds about the app, with no memory.
    pub fn scanned(&self) -> Vec<Finding> {
        let mut settings = Settings::from_flags([]).unwrap();
        settings.one_shot = true;
        evaluate_all(&self.store, &Default::default(), &settings, self.now).remove(&id(APP)).unwrap().findings
    }

    /// Why the app must not be synced, and the way out.
    pub fn interlock(&self) -> Option<String> {
        self.interlock_of(APP)
    }

    pub fn interlock_of(&self, app: &str) -> Option<String> {
        let settings = Settings::from_flags([]).unwrap();
        let ctx = Context { store: &self.store, reports: &self.reports, settings: &settings, now: self.now };
        let interlock = interlock(&ctx, self.store.get(&id(app)).unwrap())?;
        Some(format!("{}. {}", interlock.why, interlock.fix))
    }
}
