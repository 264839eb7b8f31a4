//! The `verify` flags that say what should be deployed.

use crate::model::{Image, SyncTarget};

#[derive(clap::Args)]
pub struct Expected {
    /// An image that ready pods must run. The app must use no other version of it. Can be repeated
    #[arg(long = "image", value_name = "IMAGE", value_parser = parse_image)]
    pub images: Vec<String>,

    /// The commit or chart version that must be deployed. Repeat for several Git sources [default: the app's]
    #[arg(long = "revision", value_name = "REVISION", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub revisions: Vec<String>,

    /// Do not check whether pods started before their Secrets and ConfigMaps changed
    #[arg(long)]
    pub ignore_config: bool,
}

impl Expected {
    pub fn is_in(&self, target: &SyncTarget) -> bool {
        let is_hash = |text: &str| text.len() >= 7 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_match = |wanted: &str, actual: &str| {
            wanted == actual || (is_hash(wanted) && is_hash(actual) && actual.starts_with(&wanted.to_lowercase()))
        };
        self.revisions.iter().all(|wanted| target.revisions.iter().any(|actual| is_match(wanted, actual)))
    }
}

fn parse_image(text: &str) -> Result<String, &'static str> {
    Image::parse(text).map(|_| text.to_owned()).ok_or("expected REPOSITORY:TAG or REPOSITORY@DIGEST")
}
