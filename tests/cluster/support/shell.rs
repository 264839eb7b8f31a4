//! Runs the commands that syncproof prints in a shell, as a user who pastes them would.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use super::*;

/// The first backquoted command in the finding's fix that begins with `start`.
#[track_caller]
pub fn command_in<'a>(finding: &'a Value, start: &str) -> &'a str {
    let mut quoted = finding.text("/fix").split('`').skip(1).step_by(2);
    quoted.find(|text| text.starts_with(start)).unwrap_or_else(|| panic!("no `{start}` in {finding:#}"))
}

/// The commands in the next steps of `rotation -o json`.
pub fn next_commands(rotation: &Value) -> BTreeSet<&str> {
    let quoted =
        rotation.items("/readers").iter().flat_map(|reader| reader.text("/next").split('`').skip(1).step_by(2));
    quoted.filter(|text| text.starts_with("kubectl")).collect()
}

impl Cluster {
    /// A shell with kubectl and syncproof that runs `line` as this cluster's administrator.
    pub fn shell(&self, line: &str) -> Command {
        let (mut shell, product) = (in_environment_of(&self.program("kubectl"), "sh"), syncproof());
        shell.args(["-c", &format!("PATH=$0:$PATH; {line}")]).arg(Path::new(product.get_program()).parent().unwrap());
        shell
    }
}

impl Namespace {
    #[track_caller]
    pub fn paste(&self, line: &str) -> String {
        self.cluster.shell(line).run().ok()
    }
}
