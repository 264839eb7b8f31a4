//! Runs syncproof and other programs to completion, and captures their output.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

/// The built binary, isolated from the caller's cluster, proxy and settings.
pub fn syncproof() -> Command {
    // Cargo does not set this variable for examples. An example finds the binary in its own parent folder.
    let binary = option_env!("CARGO_BIN_EXE_syncproof")
        .map_or_else(|| std::env::current_exe().unwrap().parent().unwrap().with_file_name("syncproof"), PathBuf::from);
    isolated(&binary)
}

pub(super) fn isolated(program: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("KUBECONFIG", "/dev/null").stdin(Stdio::null());
    command.envs(std::env::vars_os().filter(|(name, _)| {
        ["PATH", "HOME", "TMPDIR", "RUST_BACKTRACE", "LLVM_PROFILE_FILE"].iter().any(|kept| name == kept)
    }));
    command
}

/// A command for `program` that has only the environment variables that were set on `other`.
pub fn in_environment_of(other: &Command, program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(other.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command
}

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

#[derive(Debug)]
pub struct Output {
    /// The exit status, or -1 after a signal.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Asserts that the run succeeded, and returns its standard output.
    #[track_caller]
    pub fn ok(self) -> String {
        self.exits(0).stdout
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "wrong exit status\nstdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("not JSON ({error}): {self:#?}"))
    }
}

pub trait Run {
    fn run_with_input(&mut self, input: &[u8]) -> Output;

    fn run(&mut self) -> Output {
        self.run_with_input(b"")
    }
}

impl Run for Command {
    fn run_with_input(&mut self, input: &[u8]) -> Output {
        let spawned = self.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.unwrap_or_else(|error| panic!("cannot start {:?}: {error}", self.get_program()));
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        Output {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}
