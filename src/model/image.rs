//! Parses and compares image references, following the grammar of the CNCF Distribution project.
//!
//! The oci-spec crate parses the same grammar, and the tests compare results with it. The operator does not use that
//! crate, because its regular expression keeps 12 MB resident.

use super::pod::ContainerStatus;

const DOCKER_HUB: &str = "docker.io";

/// `registry/path:tag@digest`, with Docker Hub's short forms resolved.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Image<'a> {
    pub registry: &'a str,
    /// Without Docker Hub's `library/`.
    pub path: &'a str,
    /// `latest` if there is neither a tag nor a digest.
    pub tag: Option<&'a str>,
    pub digest: Option<&'a str>,
}

impl<'a> Image<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (rest, digest) = text.split_once('@').map_or((text, None), |(rest, digest)| (rest, Some(digest)));
        // A colon before a slash starts a port.
        let tagged = rest.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
        let (name, tag) = tagged.map_or((rest, None), |(name, tag)| (name, Some(tag)));
        let (registry, path) = match name.split_once('/') {
            Some(("index.docker.io", path)) => (DOCKER_HUB, path),
            Some((host, path)) if host.contains(['.', ':']) || host == "localhost" => (host, path),
            _ => (DOCKER_HUB, name),
        };
        let official = path.strip_prefix("library/").filter(|name| registry == DOCKER_HUB && !name.contains('/'));
        let valid = is_host(registry)
            && path.split('/').all(is_component)
            && tag.is_none_or(is_tag)
            && digest.is_none_or(is_digest);
        let tag = tag.or(digest.is_none().then_some("latest"));
        valid.then_some(Self { registry, path: official.unwrap_or(path), tag, digest })
    }

    /// The last part of the path, such as `kubectl`.
    pub fn base_name(&self) -> &'a str {
        self.path.rsplit('/').next().unwrap_or(self.path)
    }

    /// Whether both images are from the same repository or from a mirror of it. Admission webhooks that move an image
    /// to a mirror change the registry, and may put a prefix before the path.
    pub fn same_repository(&self, other: &Image) -> bool {
        let mirrors = |mirror: &Image, origin: &Image| {
            let prefix = mirror.path.strip_suffix(origin.path);
            mirror.registry != origin.registry && prefix.is_some_and(|prefix| prefix.ends_with('/'))
        };
        self.path == other.path || mirrors(self, other) || mirrors(other, self)
    }

    /// `None` if one image has only a tag and the other has only a digest.
    pub fn same_version(&self, other: &Image) -> Option<bool> {
        self.digest.zip(other.digest).or(self.tag.zip(other.tag)).map(|(ours, theirs)| ours == theirs)
    }

    /// Whether the reference stands for one build: it has a digest, or a tag that is a version or a commit. A tag such as
    /// `latest`, `dev` or `1.2-SNAPSHOT` is given to one build after another.
    pub fn identifies_build(&self) -> bool {
        let names_build = |tag: &str| {
            let last_word = tag.rsplit(['-', '_', '.']).next().unwrap_or(tag);
            let is_commit = tag.len() >= 7 && tag.bytes().all(|byte| byte.is_ascii_hexdigit());
            (is_commit || tag.contains(|c: char| c.is_ascii_digit()))
                && !["latest", "snapshot", "nightly"].iter().any(|word| word.eq_ignore_ascii_case(last_word))
        };
        self.digest.is_some() || self.tag.is_some_and(names_build)
    }
}

/// The image content that a container runs, according to its status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Content<'a> {
    /// A manifest digest in the image's own repository. It is comparable with the digest in an image reference.
    Manifest(&'a str),
    /// The runtime's ID of an image that it did not pull. It is comparable only with another `Local` ID.
    Local(&'a str),
}

impl ContainerStatus {
    /// Returns `None` before the first pull, or if the image is not pinned and `imageID` names another repository. A
    /// node that already had the content under another name reports that name and its digest, which cannot be compared.
    pub fn content(&self) -> Option<Content<'_>> {
        let wanted = Image::parse(&self.image)?;
        let id = self.image_id.split_once("://").map_or(&*self.image_id, |(_, id)| id);
        match wanted.digest {
            _ if id.is_empty() => None,
            Some(pinned) => Some(Content::Manifest(pinned)),
            None if is_digest(id) => Some(Content::Local(id)),
            None => {
                let pulled = Image::parse(id)?;
                if pulled.registry != wanted.registry || pulled.path != wanted.path {
                    return None;
                }
                pulled.digest.map(Content::Manifest)
            }
        }
    }
}

fn is_host(host: &str) -> bool {
    let (name, port) = host.split_once(':').unwrap_or((host, "0"));
    let is_label = |label: &str| {
        !label.is_empty()
            && label.trim_matches('-') == label
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    name.split('.').all(is_label) && !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_component(component: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_separator = |run: &str| matches!(run, "." | "_" | "__") || run.bytes().all(|byte| byte == b'-');
    component.starts_with(is_plain) && component.ends_with(is_plain) && component.split(is_plain).all(is_separator)
}

fn is_tag(tag: &str) -> bool {
    (1..=128).contains(&tag.len())
        && !tag.starts_with(['.', '-'])
        && tag.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
}

fn is_digest(digest: &str) -> bool {
    digest.split_once(':').is_some_and(|(algorithm, hex)| {
        matches!((algorithm, hex.len()), ("sha256", 64) | ("sha384", 96) | ("sha512", 128))
            && hex.bytes().all(|byte| byte.is_ascii_hexdigit())
    })
}

#[cfg(test)]
mod tests {
    use oci_spec::distribution::Reference;

    use super::*;

    #[test]
    fn every_combination_reads_as_oci_spec_reads_it() {
        let hosts = ["", "docker.io/", "index.docker.io/", "localhost/", "r.test:5000/", "R.test/", "-r.test/", "r:x/"];
        let paths = ["app", "library/app", "library/a/b", "a/b__c--d.e", "App", "a//b", "a..b", "a_", "å", ""];
        let tags = ["", ":1.2_a-B", ":5000", ":", ":-1", ":a:b"];
        let digests = ["".into(), format!("@sha256:{}", "a".repeat(64)), "@sha256:abc".into(), "@".to_owned()];
        for name in hosts.iter().flat_map(|host| paths.map(|path| format!("{host}{path}"))) {
            for text in tags.iter().flat_map(|tag| digests.clone().map(|digest| format!("{name}{tag}{digest}"))) {
                let ours = Image::parse(&text).map(|image| {
                    let library =
                        if image.registry == DOCKER_HUB && !image.path.contains('/') { "library/" } else { "" };
                    (image.registry, format!("{library}{}", image.path), image.tag, image.digest)
                });
                let oracle = text.parse::<Reference>().ok();
                let theirs = oracle.as_ref().map(|it| (it.registry(), it.repository().into(), it.tag(), it.digest()));
                assert_eq!(ours, theirs, "{text}");
            }
        }
    }

    #[test]
    fn a_mirror_holds_the_same_repository_and_a_neighbour_does_not() {
        let same = |a, b| Image::parse(a).unwrap().same_repository(&Image::parse(b).unwrap());
        assert!(same("nginx:1", "mirror.test/docker.io/library/nginx:2"));
        assert!(same("mirror.test/acme/shop", "ghcr.io/acme/shop"));
        assert!(!same("r.test/shop", "r.test/tools/shop"));
        assert!(!same("r.test/shop", "mirror.test/workshop"));
    }
}
