//! Drives a headless Chromium over its DevTools pipe, which opens no port.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::support::*;

/// As root, Chromium starts only without its sandbox.
const CHROMIUM: &str = "exec chromium --headless $([ \"$(id -u)\" = 0 ] && echo --no-sandbox) --disable-gpu \
                        --disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' \
                        --remote-debugging-pipe --user-data-dir=\"$0\" 3<&0 4>&1 >/dev/null 2>&1";

pub struct Browser {
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Value,
    /// The events of the tab so far.
    pub events: Vec<Value>,
    _profile: tempfile::TempDir,
}

impl Browser {
    pub fn open(page: &Path) -> Self {
        let profile = tempfile::tempdir().unwrap();
        let mut shell = Command::new("sh");
        shell.args(["-c", CHROMIUM]).arg(profile.path()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = shell.spawn().unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { process, replies, session: Value::Null, events: Vec::new(), _profile: profile };
        browser.call(
            "Browser.grantPermissions",
            json!({"permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]}),
        );
        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        browser.session = browser.call("Target.attachToTarget", tab.with("/flatten", true))["sessionId"].take();
        for domain in ["Network", "Log", "Runtime"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.call("Emulation.setFocusEmulationEnabled", json!({"enabled": true}));
        browser.call("Page.navigate", json!({"url": format!("file://{}", page.display())}));
        browser.wait_until("location.protocol == 'file:' && document.readyState == 'complete'");
        browser
    }

    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let mut request = json!({"id": 1, "method": method, "params": params});
        if !self.session.is_null() {
            request["sessionId"] = self.session.clone();
        }
        write!(self.process.stdin.as_ref().unwrap(), "{request}\0").expect("is chromium installed?");
        loop {
            let mut bytes = Vec::new();
            self.replies.read_until(0, &mut bytes).unwrap();
            bytes.pop().expect("Chromium has ended; is it installed?");
            let mut message: Value = serde_json::from_slice(&bytes).unwrap();
            if message["id"] == 1 {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    #[track_caller]
    pub fn eval(&mut self, script: &str) -> Value {
        let request = json!({"expression": script, "returnByValue": true, "awaitPromise": true});
        let mut reply = self.call("Runtime.evaluate", request);
        assert!(reply["exceptionDetails"].is_null(), "{script}: {reply:#}");
        reply["result"]["value"].take()
    }

    #[track_caller]
    pub fn wait_until(&mut self, script: &str) {
        eventually(script, || if self.eval(script) == true { Ok(()) } else { Err("it is false".into()) });
    }

    pub fn press(&mut self, key: &str) {
        let (code, text) = match key {
            "Tab" => (9, ""),
            "Enter" => (13, "\r"),
            "ArrowDown" => (40, ""),
            _ => panic!("no code for {key}"),
        };
        for kind in ["keyDown", "keyUp"] {
            self.call(
                "Input.dispatchKeyEvent",
                json!({"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text}),
            );
        }
    }

    /// Presses Tab until the focus is on an element that matches `selector`.
    #[track_caller]
    pub fn tab_to(&mut self, selector: &str) {
        let is_reached = (0..100).any(|_| {
            self.press("Tab");
            self.eval(&format!("document.activeElement.matches({selector:?})")) == true
        });
        assert!(is_reached, "Tab does not reach {selector}");
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Chromium exits when its pipe closes.
        drop(self.process.stdin.take());
        let _ = self.process.wait();
    }
}
