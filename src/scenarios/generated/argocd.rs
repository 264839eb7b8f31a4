//! Simulates the writes that Helm, Argo CD and people make to Secrets and to the Application `shop`.

use crate::api::Finding;
use crate::config::Settings;
use crate::decide::argocd::interlock::interlock;
use crate::decide::context::Context;
use crate::scenarios::support::*;

pub const APP: &str = "Application/shop";
/// A number of seconds that is longer than `--sync-settle`.
pub const SETTLE: i64 = 20;
pub const ARGOCD: &str = "argocd-controller";

/// Which watch delivers a sync's changes first: the Secret's or the Application's.
#[derive(Clone, Copy, Debug)]
pub enum Order {
    SecretFirst,
    AppFirst,
}

pub const ORDERS: [Order; 2] = [Order::SecretFirst, Order::AppFirst];

pub fn hook(object: Value) -> Value {
    object.annotation("helm.sh/hook", "pre-install,pre-upgrade")
}

pub fn db_secret(value: &str) -> Value {
    secret("db", &[("password", value), ("user", "shop")])
}

pub fn claim(name: &str) -> Value {
    object("PersistentVolumeClaim", name).merged(json!({ "status": { "phase": "Bound" } }))
}

/// The Deployment `api`, which uses the password in the Secret `db`.
pub fn client() -> Value {
    deployment("api").env_key("password", "Secret/db", "password")
}

/// The Deployment `postgres`, which uses the password in the Secret `db`, and its PersistentVolumeClaim.
pub fn database() -> [Value; 2] {
    let volume = json!({ "persistentVolumeClaim": { "claimName": "data" } });
    [deployment("postgres").env_key("password", "Secret/db", "password").mounting("data", volume), claim("data")]
}

fn git_source() -> Value {
    json!({ "repoURL": "https://git.example.com/apps.git", "path": "shop", "targetRevision": "main" })
}

fn resource_entry(secret: &Value) -> Value {
    json!({ "version": "v1", "kind": secret["kind"], "namespace": NAMESPACE, "name": secret["metadata"]["name"] })
}

fn is_hook(object: &Value) -> bool {
    object["metadata"]["annotations"]["helm.sh/hook"].is_string()
}

fn path(object: &Value) -> String {
    format!("{}/{}", object["kind"].as_str().unwrap(), object["metadata"]["name"].as_str().unwrap())
}

impl World {
    /// A cluster with these objects, and an app that has rendered a chart and never synced it.
    pub fn with_chart(flags: &[&str], objects: impl IntoIterator<Item = Value>) -> Self {
        let app = application("shop", &[])
            .merged(json!({ "spec": { "source": git_source() }, "status": { "sourceType": "Helm" } }));
        let mut world = World::new(flags);
        objects.into_iter().chain([app]).for_each(|object| world.apply(object));
        world
    }

    /// Like [`World::with_chart`], one day after a first sync of `secrets` at revision `a`.
    pub fn synced(flags: &[&str], secrets: &[Value], objects: impl IntoIterator<Item = Value>) -> Self {
        let mut world = World::with_chart(flags, objects);
        world.sync("a", secrets, Order::SecretFirst);
        world.skip(86_400);
        world.compare("a", secrets);
        world
    }

    /// Writes a Secret as an update by the field manager `manager`, which becomes the owner of the changed keys.
    pub fn write(&mut self, manager: &str, mut secret: Value) {
        let old = self.objects.get(&id(&path(&secret))).cloned().unwrap_or_default();
        let values = secret["data"].as_object().cloned().unwrap_or_default();
        let changed: Vec<_> = values.keys().filter(|key| old["data"][key] != values[*key]).collect();
        let mut managers = old["metadata"]["managedFields"].as_array().cloned().unwrap_or_default();
        let is_new = managers.iter().all(|entry| entry["manager"] != manager);
        if is_new {
            managers.push(json!({ "manager": manager, "operation": "Update", "fieldsV1": { "f:data": {} } }));
        }
        for entry in &mut managers {
            let is_writer = entry["manager"] == manager;
            if is_writer && (is_new || !changed.is_empty()) {
                entry["time"] = self.time(0).into();
            }
            let owned_fields = entry["fieldsV1"]["f:data"].as_object_mut().unwrap();
            for field in changed.iter().map(|key| format!("f:{key}")) {
                if is_writer {
                    owned_fields.insert(field, json!({}))
                } else {
                    owned_fields.remove(&field)
                };
            }
        }
        secret["metadata"]["managedFields"] = managers.into();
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
            true => resource_entry(secret).merged(json!({ "hook": true, "requiresPruning": true })),
            false => resource_entry(secret).merged(json!({ "status": status(differs(secret)) })),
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

    /// Simulates a sync operation. The slower watch delivers its changes three seconds after the other.
    fn operation(&mut self, revision: &str, render: &[Value], order: Order, partial: bool) {
        let applied: Vec<_> = render.iter().filter(|secret| !(partial && is_hook(secret))).collect();
        let (app, now) = (self.get(APP), self.time(0));
        let result = |secret: &&Value| {
            resource_entry(secret)
                .merged(json!({ "status": "Synced", "hookType": is_hook(secret).then_some("PreSync") }))
        };
        let scope = partial.then(|| applied.iter().copied().map(resource_entry).collect::<Vec<_>>());
        let deployed = json!({ "revision": revision, "source": app["spec"]["source"] });
        let state = json!({
            "operation": { "sync": { "revision": revision, "resources": scope } },
            "phase": "Succeeded",
            "startedAt": now,
            "finishedAt": now,
            "syncResult": deployed.clone().merged(json!({ "resources": applied.iter().map(result).collect::<Vec<_>>() })),
        });
        let mut history = app["status"]["history"].as_array().cloned().unwrap_or_default();
        if !partial {
            history.push(deployed.merged(json!({ "deployStartedAt": now, "deployedAt": now })));
        }
        let status =
            self.comparison(revision, render, true).merged(json!({ "operationState": state, "history": history }));
        let app = app.merged(json!({ "status": { "operationState": null } })).merged(json!({ "status": status }));

        let written_at = self.now;
        if let Order::AppFirst = order {
            self.put(app.clone());
            self.wait(3);
        }
        let observed_at = std::mem::replace(&mut self.now, written_at);
        for secret in applied {
            if is_hook(secret) {
                self.delete(&path(secret));
            }
            self.write(ARGOCD, secret.clone());
        }
        self.now = observed_at;
        if let Order::SecretFirst = order {
            self.wait(3);
            self.put(app);
        }
        self.wait(SETTLE);
    }

    /// Restarts a workload's containers. They become ready if `works` is set, and crash-loop otherwise.
    pub fn restart_containers(&mut self, workload: &str, works: bool) {
        for pod in self.pods(workload) {
            self.start_containers(pod, works);
        }
        if !works {
            for pod in self.pods(workload) {
                let status = json!({
                    "name": "main",
                    "restartCount": 1,
                    "state": { "waiting": { "reason": "CrashLoopBackOff" } },
                    "lastState": { "terminated": { "startedAt": self.time(0) } },
                });
                self.wait(1);
                self.put(pod.merged(json!({ "status": { "containerStatuses": [status] } })));
            }
        }
        self.reconcile_due();
    }

    pub fn vouch(&mut self, value: &str) {
        self.put(self.get(APP).annotation("syncproof.dev/render-stable", value));
    }

    pub fn has(&self, path: &str, code: Code) -> bool {
        self.codes(path).contains(&code)
    }

    /// The findings that a one-shot command reports for the app, without the operator's internal state.
    pub fn scan_findings(&self) -> Vec<Finding> {
        self.snapshot_with(Vec::new()).reports.remove(&id(APP)).unwrap().findings
    }

    /// The reason why the interlock blocks a sync of the app, followed by the fix.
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

pub fn argocd_cm(settings: &[(&str, &str)]) -> Value {
    config_map("argocd-cm", settings).merged(json!({ "metadata": { "namespace": "argocd" } }))
}
