//! Parses the argument of `explain`: an object, a finding code, or nothing.

use strum::VariantArray;

use crate::api::{Code, text};
use crate::cli::kinds::parse_kind;
use crate::model::Kind;

#[derive(Debug, PartialEq)]
pub enum Query {
    Codes,
    Code(Code),
    Object { kind: Kind, namespace: Option<String>, name: String },
}

impl Query {
    pub fn parse(typed: &str) -> Result<Self, String> {
        let is_supported = |kind: Kind| kind.is_subject() || kind.is_store() || kind == Kind::ReplicaSet;
        let object = |kind, namespace: Option<&str>, name: &str| {
            Ok(Query::Object {
                kind: parse_kind(kind, is_supported)?,
                namespace: namespace.map(Into::into),
                name: name.into(),
            })
        };
        match typed.split('/').collect::<Vec<_>>()[..] {
            [""] => Ok(Query::Codes),
            ref parts if parts.contains(&"") || parts.len() > 3 => Err(format!("{typed:?} is not KIND/NAME")),
            [kind, name] => object(kind, None, name),
            [kind, namespace, name] => object(kind, Some(namespace), name),
            _ => parse_code(typed).map(Query::Code),
        }
    }
}

fn parse_code(typed: &str) -> Result<Code, String> {
    let names = || Code::VARIANTS.iter().map(<&str>::from);
    let found = names().position(|name| name.eq_ignore_ascii_case(&typed.replace(['-', '_'], "")));
    found.map(|index| Code::VARIANTS[index]).ok_or_else(|| {
        let suggestion = text::did_you_mean(typed, names());
        format!("{typed:?} is not a finding code.{suggestion} Name an object as KIND/NAME, such as app/{typed}")
    })
}
