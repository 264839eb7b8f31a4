//! What the user expects to be deployed.

use crate::model::{Image, SyncTarget};

#[derive(clap::Args)]
pub struct Expected {
    /// An image that must be in ready pods, with no other version of it in the app. Can be repeated
    #[arg(long = "image", value_name = "IMAGE", value_parser = parse_image)]
    pub images: Vec<String>,

    /// The commit or chart version that must be deployed. Repeat it for several sources [default: the app's]
    #[arg(long = "revision", value_name = "REVISION", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub revisions: Vec<String>,

    /// Do not ask whether pods started before their Secrets and ConfigMaps changed
    #[arg(long)]
    pub ignore_config: bool,
}

impl Expected {
    pub fn is_in(&self, render: &SyncTarget) -> bool {
        let is_hash = |text: &str| text.len() >= 7 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        let names = |wanted: &str, actual: &str| {
            wanted == actual || (is_hash(wanted) && is_hash(actual) && actual.starts_with(&wanted.to_lowercase()))
        };
        self.revisions.iter().all(|wanted| render.revisions.iter().any(|actual| names(wanted, actual)))
    }
}

fn parse_image(text: &str) -> Result<String, &'static str> {
    Image::parse(text).map(|_| text.to_owned()).ok_or("expected REPOSITORY:TAG or REPOSITORY@DIGEST")
}
