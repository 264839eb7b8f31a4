//! Renders findings as Markdown.

use super::summary::Summary;
use crate::analysis::causes::Group;
use crate::api::text;

pub fn document(summary: &Summary) -> String {
    let mut document = format!("# syncproof {}\n\n{}\n", summary.command, escape(&summary.conclusion));
    for problem in &summary.problems {
        document += &format!("\n## {} ({})\n", escape(&problem.cause.title), problem.severity);
        document += &group(&problem.cause);
        for effect in &problem.effects {
            document += &format!("\n### As a result, {}\n{}", escape(&effect.title), group(effect));
        }
    }
    if !summary.unchecked.is_empty() {
        document += "\n## Not checked\n\n";
        document.extend(summary.unchecked.iter().map(|gap| format!("- {}\n", escape(gap))));
    }
    document
}

fn group(group: &Group) -> String {
    let common_fix = group.common_fix();
    let mut section = String::from("\n");
    for finding in group.occurrences.iter().map(|occurrence| occurrence.finding) {
        section += &format!("- {}\n", escape(&finding.located_message()));
        section.extend(finding.evidence.iter().map(|line| format!("  - {}\n", escape(line))));
        if common_fix.is_none() {
            section += &format!("  - **Fix:** {}\n", escape(&finding.fix));
        }
    }
    if let Some(fix) = common_fix {
        section += &format!("\n**Fix:** {}\n", escape(fix));
    }
    section
}

/// Escapes Markdown, HTML and autolinks. Code spans are kept as they are, because nothing inside them is interpreted.
fn escape(line: &str) -> String {
    let line = text::printable(line);
    let mut escaped = String::new();
    let mut rest = line.trim_start();
    while let Some(first) = rest.chars().next() {
        rest = &rest[first.len_utf8()..];
        let span =
            rest.split_once('`').filter(|(code, after)| first == '`' && !code.is_empty() && !after.starts_with('`'));
        if let Some((code, after)) = span {
            escaped.extend(["`", code, "`"]);
            rest = after;
            continue;
        }
        let starts_link = (first == ':' && rest.starts_with("//")) || (first == '.' && escaped.ends_with("www"));
        if "\\`*_[]<>&|~#@$".contains(first) || starts_link || (escaped.is_empty() && "-+=".contains(first)) {
            escaped.push('\\');
        }
        escaped.push(first);
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_spans_are_kept_and_other_markup_is_escaped() {
        assert_eq!(escape("Run `a_b <c>`."), "Run `a_b <c>`.");
        assert_eq!(escape("![x](https://e.test) <img>\n# a ``b"), r"!\[x\](https\://e.test) \<img\> \# a \`\`b");
    }
}
