//! The `verify` flags that say what should be deployed.

use super::evidence::FromCheckout;
use crate::model::{Application, Image, is_commit_id};

#[derive(Default, clap::Args)]
pub struct Expected {
    /// An image that ready pods must run. The app must use no other version of it. Can be repeated
    #[arg(long = "image", value_name = "IMAGE", value_parser = parse_image)]
    pub images: Vec<String>,

    /// The commit or chart version that must be deployed. With --repo, a later commit that contains it counts too.
    /// Repeat for several Git sources [default: the app's]
    #[arg(long = "revision", value_name = "REVISION", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub revisions: Vec<String>,

    /// Do not check whether pods started before their Secrets and ConfigMaps changed
    #[arg(long)]
    pub ignore_config: bool,
}

/// How an app stands to one expected revision, from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reached {
    No,
    /// The app has synced the revision, and its branch has moved on since.
    Earlier,
    /// The app is at a descendant of the revision.
    Contained,
    Exactly,
}

impl Expected {
    /// Each expected revision, with how far `app` has reached it.
    pub fn reached<'a>(
        &'a self,
        app: &'a Application,
        checkout: Option<&'a FromCheckout>,
    ) -> impl Iterator<Item = (&'a str, Reached)> {
        let is_match = |wanted: &str, actual: &str| {
            let is_hash = |text: &str| text.len() >= 7 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
            wanted == actual || (is_hash(wanted) && is_hash(actual) && actual.starts_with(&wanted.to_lowercase()))
        };
        // A sync that came after the first sync of the current revision has been rolled back.
        let earlier = app.history.iter().take_while(|sync| sync.target.revisions != app.compared.revisions);
        let earlier = earlier.filter(|sync| sync.target.sources == app.compared.sources);
        let reached = move |wanted: &String| match checkout {
            _ if names_of_revision(app).any(|actual| is_match(wanted, actual)) => Reached::Exactly,
            Some(checkout) if checkout.contained.contains(wanted) => Reached::Contained,
            // A chart version is never contained in a later one.
            None if earlier
                .clone()
                .flat_map(|sync| &sync.target.revisions)
                .any(|it| is_commit_id(it) && is_match(wanted, it)) =>
            {
                Reached::Earlier
            }
            _ => Reached::No,
        };
        self.revisions.iter().map(move |wanted| (wanted.as_str(), reached(wanted)))
    }

    pub fn is_reached(&self, app: &Application, checkout: Option<&FromCheckout>) -> bool {
        self.reached(app, checkout).all(|(_, reached)| reached > Reached::No)
    }
}

/// What a user may call the revision that the app is at: also the commit that was hydrated, or the tag of an OCI
/// source.
pub fn names_of_revision(app: &Application) -> impl Iterator<Item = &str> {
    let revisions = &app.compared.revisions;
    let dry = app.hydration.iter().filter(|it| revisions.contains(&it.hydrated_revision)).map(|it| &it.dry_revision);
    let tags =
        app.sources.iter().filter(|source| source.repository.starts_with("oci://") && app.compared_as_specified());
    revisions.iter().chain(dry).chain(tags.map(|source| &source.target_revision)).map(|name| name.as_str())
}

fn parse_image(text: &str) -> Result<String, &'static str> {
    Image::parse(text).map(|_| text.to_owned()).ok_or("expected REPOSITORY:TAG or REPOSITORY@DIGEST")
}
