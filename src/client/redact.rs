//! Redacts other controllers' messages, which can quote a manifest or a Secret's value.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use crate::api::text;

const MAX_LENGTH: usize = 400;
const ELLIPSIS: &str = "…";
/// Stand in for the double and single quotes around a name while other quoted text is removed.
const KEPT_QUOTES: [(&str, &str); 2] = [("\"", "\u{e000}"), ("'", "\u{e001}")];

/// Compiles fixed patterns into one expression that matches any of them.
pub fn regex(alternatives: &[&str]) -> Regex {
    Regex::new(&alternatives.join("|")).expect("a valid pattern")
}

/// The phrases in which the API server and controllers quote the name of an object, a field or a host.
static QUOTED_NAMES: LazyLock<Regex> = LazyLock::new(|| {
    regex(&[
        r#"\b(?:\w*(?:Store|Issuer|Map|Claim|Binding|Class)|[A-Z]\w+\.[a-z.0-9-]+|Resource|Secret|Service|Pod|cluster store) "[a-z0-9][a-z0-9.:-]*"(?: is | not found| already exists|, )"#,
        r#"\b(?:[a-z]+s(?:\.[a-z.0-9-]+)?|secret|service) "[a-z0-9][a-z0-9.:-]*" (?:is forbidden|not found|already exists)"#,
        r#"\b(?:webhook|namespace|API group|resource|User|for kind|in version|unknown field|find version|Version) "[\w./:\[\]-]*""#,
        r#"\bMake sure the "\w+" CRD"#,
        r#"(?:AdmissionPolicy|with binding|in project|Permission) '[\w.-]+'"#,
    ])
});
/// A URL in one of Go's HTTP errors. Its host is kept.
static QUOTED_URL: LazyLock<Regex> =
    LazyLock::new(|| regex(&[r#"\b(Get|Put|Post|Patch) "(https?://[\w.-]+(?::\d+)?)(?:/[^"@]*)?""#]));
/// Status codes and fixed phrases that give the reason for an error. They are kept wherever they stand.
static REASONS: LazyLock<Regex> = LazyLock::new(|| {
    regex(&[
        r"(?:RESPONSE|Code:|status code:|StatusCode[:=]) ?[45]\d\d\b",
        r"ERROR CODE: [A-Za-z]{1,30}\b",
        r"\b(?:AADSTS\d{5,8}|[A-Z][A-Za-z]{1,30}Exception|ForbiddenBy[A-Z][a-z]+|Secret(?:NotFound|Disabled))\b",
        r"does not have (?:secrets|certificates|keys) (?:get|list) permission",
        r"permission denied|invalid token|Vault is sealed|invalid role name|(?:service account name|namespace) not authorized",
        r"connection refused|no such host|i/o timeout|context deadline exceeded",
        r"field is immutable|may not change once set|must be specified for an update|port is already allocated",
        r"cannot change roleRef|field not declared in schema|may not be specified when|cannot unmarshal [a-z]+",
    ])
});

/// Returns `message` without structured data, quoted text and opaque tokens. Names and status codes stay, and so does
/// quoted text or a token for which `is_name` returns true.
pub fn redact(message: &str, is_name: impl Fn(&str) -> bool) -> Box<str> {
    let message = &message[..message.floor_char_boundary(8 * MAX_LENGTH)];
    // Cut the message at the first of these strings. A dumped object has no reliable end, the words with a colon
    // precede the offending value, "exit status" precedes whatever Helm or a plugin printed, and "error calling" what a
    // template function says of its argument.
    let cut_points = [
        "{",
        "map[",
        "[]byte",
        "-----BEGIN",
        "\n",
        "value:",
        "got:",
        ", got ",
        "data:",
        "exit status",
        "error calling",
    ];
    let cut = cut_points.iter().filter_map(|cut_point| {
        let at = message.find(cut_point)?;
        Some(if cut_point.ends_with(':') { at + cut_point.len() } else { at })
    });
    let (head, was_cut) = cut.min().map_or((message, false), |at| (&message[..at], true));
    let mut kept = without_quoted_text(head, &is_name);
    if was_cut {
        kept = format!("{} {ELLIPSIS}", kept.trim_end());
    }
    let kept = text::clip(kept.trim(), MAX_LENGTH);
    if kept == message {
        return kept.into();
    }
    let mut lost: Vec<&str> = Vec::new();
    for reason in REASONS.find_iter(message).map(|found| found.as_str()) {
        if lost.len() < 4 && !kept.contains(reason) && !lost.contains(&reason) {
            lost.push(reason);
        }
    }
    if lost.is_empty() {
        return kept.into();
    }
    let reasons = text::clip(&lost.join(", "), MAX_LENGTH / 3);
    format!("{} {reasons}", text::clip(&kept, MAX_LENGTH - reasons.len() - 1)).into()
}

/// Where the text of an admission policy's denial begins. The policy's author can quote anything in it, in any way.
pub fn denial_start(message: &str) -> Option<usize> {
    [" denied the request", " denied request"].iter().filter_map(|words| Some(message.find(words)? + words.len())).min()
}

fn without_quoted_text(message: &str, is_name: &impl Fn(&str) -> bool) -> String {
    if !message.contains(['"', '\'', '`']) {
        return without_tokens(message, is_name);
    }
    let hide_quotes = |found: &Captures| KEPT_QUOTES.iter().fold(found[0].to_owned(), |it, (a, b)| it.replace(a, b));
    let message = QUOTED_URL.replace_all(message, "$1 $2");
    let (preamble, denial) = message.split_at(denial_start(&message).unwrap_or(message.len()));
    let message = QUOTED_NAMES.replace_all(preamble, hide_quotes) + denial;
    let (mut rest, mut kept) = (&*message, String::new());
    while let Some(open) = rest.find(['"', '\'', '`']) {
        let (before, quote, after) = (&rest[..open], &rest[open..=open], &rest[open + 1..]);
        kept.push_str(&without_tokens(before, is_name));
        if quote == "'" && before.ends_with(|c: char| c.is_alphabetic()) {
            kept.push_str(quote);
            rest = after;
        } else if let Some((name, tail)) = after.split_once(quote).filter(|(quoted, _)| is_name(quoted)) {
            kept.extend([quote, name, quote]);
            rest = tail;
        } else {
            // Drop everything up to the last quote, because the quoted text may itself contain quotes.
            kept.extend([quote, ELLIPSIS, quote]);
            rest = after.rsplit_once(quote).map_or("", |(_, tail)| tail);
        }
    }
    kept.push_str(&without_tokens(rest, is_name));
    KEPT_QUOTES.iter().fold(kept, |kept, (quote, stand_in)| kept.replace(stand_in, quote))
}

/// Drops words that look like base64, a hash, an assignment or a URL with credentials.
fn without_tokens(plain: &str, is_name: &impl Fn(&str) -> bool) -> String {
    let is_opaque = |word: &str| {
        let is_long_with_digit = |run: &str| run.len() >= 16 && run.contains(|c: char| c.is_ascii_digit());
        let assigns =
            word.contains('=') && word != "=" && !word.starts_with("StatusCode=") && !word.starts_with("Status=");
        let has_random_case =
            word.len() >= 24 && word.chars().filter(char::is_ascii_uppercase).count() * 4 > word.len();
        assigns
            || has_random_case
            || word.contains('@')
            || word.split(|c: char| !c.is_ascii_alphanumeric()).any(is_long_with_digit)
    };
    let words = plain.split(' ').map(|word| if is_opaque(word) && !is_name(word) { ELLIPSIS } else { word });
    words.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_way_of_quoting_a_value_gets_through() {
        for message in [
            r#"error when patching "db": {"data":{"password":"hunter2"}}"#,
            r#"Secret "db" is invalid: data[x]: Invalid value: hunter2: bad"#,
            r#"cannot parse "a"hunter2"b" as a number"#,
            "unexpected 'hunter2",
            ".stringData.pin: expected string, got hunter2",
            "from map[password:hunter2]",
            "dial postgres://app:hunter2@db failed",
            "bad option password=hunter2",
            "token hunter2hunter2hunter2 expired",
            "`helm template .` failed exit status 1: warning: Ignoring non-table value (hunter2)",
            "cannot use wJalrXUtnFEMI/K7MDENG/hunter2/EXAMPLEKEY here",
            r#"invalid secret "hunter2""#,
            r#"credentials "hunter2" is wrong, and ApiKey "hunter2" is too"#,
            r#"cannot parse "Secret "hunter2" is bad" as a number"#,
            r#"Get "https://app:hunter2@db/x": refused"#,
            r#"Post "https://db/login?token=hunter2": refused"#,
            "failed\nRESPONSE 403: hunter2",
            "template: url:1:3: executing at <fail .password>: error calling fail: hunter2",
        ] {
            let redacted = redact(message, |word| word == "db");
            assert!(!redacted.contains("hunter2"), "{redacted}");
        }
    }

    #[test]
    fn names_and_reasons_stay_wherever_they_stand() {
        for (message, redacted) in [
            (r#"err: ClusterSecretStore "vault" is not ready"#, None),
            (r#"Resource "jwt" already exists and is not managed by SealedSecret"#, None),
            (r#"admission webhook "policy.example.com" denied the request"#, None),
            (r#"User "system:serviceaccount:a:b" cannot patch resource "jobs" in API group "batch""#, None),
            ("rpc error: code = PermissionDenied desc = denied", None),
            (
                r#"Job.batch "x" is invalid: spec.template: Invalid value: {"a":"b"}: field is immutable"#,
                Some(r#"Job.batch "x" is invalid: spec.template: Invalid value: … field is immutable"#),
            ),
            (
                "GET /secrets/a/\n---\nRESPONSE 404: 404 Not Found\nERROR CODE: SecretNotFound\n---\n{}",
                Some("GET /secrets/a/ … RESPONSE 404, ERROR CODE: SecretNotFound"),
            ),
            (
                "Error making API request.\n\nURL: GET /v1/a\nCode: 403. Errors:\n\n* permission denied",
                Some("Error making API request. … Code: 403, permission denied"),
            ),
            (
                r#"Put "http://vault:8200/v1/auth/login": connect: connection refused"#,
                Some("Put http://vault:8200: connect: connection refused"),
            ),
        ] {
            assert_eq!(&*redact(message, |_| false), redacted.unwrap_or(message));
        }
    }

    #[test]
    fn wording_and_known_names_stay() {
        let message = "Failed to get secret for 'db' from Azure Key Vault 'prod': can't connect, StatusCode=403";
        assert_eq!(&*redact(message, |word| ["db", "prod"].contains(&word)), message);
    }
}
