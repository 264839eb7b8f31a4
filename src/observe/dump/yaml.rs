//! YAML dumps, from the parser's events, so that only one object of a List at a time becomes a tree.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use serde_saphyr::granit_parser::{self, ErrorKind, Event, Parser, ScalarStyle, ScanError, StrInput};

use super::{Collector, Fault, MAX_COPIED, MAX_DEPTH, MAX_OBJECT, MIB};
use crate::observe::Json;

type Entries<'a> = Vec<(Cow<'a, str>, Json<'a>)>;

pub fn read(text: &str, collector: &mut Collector) -> Result<(), Fault> {
    let options = granit_parser::options! {
        emit_comments: false,
        flow_nesting_limit: MAX_DEPTH,
        block_nesting_limit: MAX_DEPTH,
    };
    let parser = Parser::new_from_str_with_options(text, options);
    let mut reader = Reader { parser, line: 1, index: 0, object: (1, 0), anchors: HashMap::new(), copied: 0 };
    loop {
        match reader.next()? {
            Event::StreamEnd => return Ok(()),
            Event::StreamStart | Event::DocumentStart(..) | Event::DocumentEnd => reader.anchors.clear(),
            Event::MappingStart(..) => reader.root(collector)?,
            Event::SequenceStart(..) => {
                let line = reader.line;
                reader.items(&Json::Null, collector)?;
                collector.end_list(&Json::Null, line)?;
            }
            event => collector.object(reader.node(event, 0)?, reader.line)?,
        }
    }
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    line: usize,
    index: usize,
    /// The line and the index at which the present object starts.
    object: (usize, usize),
    anchors: HashMap<usize, Json<'a>>,
    copied: usize,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<Event<'a>, Fault> {
        let Some(next) = self.parser.next_event() else { return Err(Fault::at(self.line, "it ends too early")) };
        let (event, span) = next.map_err(|error| syntax(&error))?;
        (self.line, self.index) = (span.start.line(), span.end.index());
        Ok(event)
    }

    fn begin_object(&mut self) {
        self.object = (self.line, self.index);
    }

    /// A document's own mapping. Output that was appended to a file has no separator, and starts over with the same key.
    fn root(&mut self, collector: &mut Collector) -> Result<(), Fault> {
        let (mut fields, mut keys, mut first, mut is_list) = (Entries::new(), HashSet::new(), None, false);
        let mut line = self.line;
        self.begin_object();
        loop {
            let key = self.key(1)?;
            if key.is_none() || key == first {
                let document = mapping(std::mem::take(&mut fields));
                if is_list { collector.end_list(&document, line) } else { collector.object(document, line) }?;
                (line, is_list) = (self.line, false);
                keys.clear();
                self.begin_object();
            }
            let Some(key) = key else { return Ok(()) };
            first.get_or_insert_with(|| key.clone());
            if !keys.insert(key.clone()) {
                return Err(Fault::at(self.line, "a top-level key appears twice. Put a line of --- between documents"));
            }
            match self.next()? {
                Event::SequenceStart(..) if key == "items" => {
                    is_list = true;
                    self.items(&Json::Object(fields.clone()), collector)?;
                }
                event => fields.push((key, self.node(event, 1)?)),
            }
        }
    }

    fn items(&mut self, header: &Json, collector: &mut Collector) -> Result<(), Fault> {
        loop {
            let event = self.next()?;
            self.begin_object();
            if matches!(event, Event::SequenceEnd) {
                return Ok(());
            }
            collector.item(header, self.node(event, 2)?, self.object.0)?;
        }
    }

    /// `None` at the end of the mapping.
    fn key(&mut self, depth: usize) -> Result<Option<Cow<'a, str>>, Fault> {
        match self.next()? {
            Event::MappingEnd => Ok(None),
            Event::Scalar(text, _, 0, _) => Ok(Some(text)),
            event => match self.node(event, depth)? {
                Json::Text(text) => Ok(Some(text)),
                _ => Err(Fault::at(self.line, "a key is not a string. If this is a template, render it first")),
            },
        }
    }

    fn node(&mut self, event: Event<'a>, depth: usize) -> Result<Json<'a>, Fault> {
        if depth > MAX_DEPTH {
            return Err(Fault::too_deep(self.line));
        }
        if self.index.saturating_sub(self.object.1) > MAX_OBJECT {
            return Err(Fault::too_large(self.object.0));
        }
        let anchor = event.anchor_id();
        let node = match event {
            Event::Scalar(text, ScalarStyle::Plain, _, tag) if tag.as_ref().is_none_or(|tag| tag.suffix() != "str") => {
                plain(text)
            }
            Event::Scalar(text, ..) => Json::Text(text),
            Event::SequenceStart(..) => {
                let mut items = Vec::new();
                loop {
                    match self.next()? {
                        Event::SequenceEnd => break Json::Array(items),
                        event => items.push(self.node(event, depth + 1)?),
                    }
                }
            }
            Event::MappingStart(..) => {
                let mut entries = Entries::new();
                while let Some(key) = self.key(depth + 1)? {
                    let event = self.next()?;
                    entries.push((key, self.node(event, depth + 1)?));
                }
                mapping(entries)
            }
            Event::Alias(anchor) => {
                let circular = || Fault::at(self.line, "an alias refers to a node that contains it");
                let (size, height) = measure(self.anchors.get(&anchor).ok_or_else(circular)?);
                self.copy(size, depth + height)?;
                self.anchors[&anchor].clone()
            }
            _ => return Err(Fault::at(self.line, "this is not valid YAML")),
        };
        if let Some(anchor) = anchor {
            self.copy(measure(&node).0, depth)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn copy(&mut self, size: usize, depth: usize) -> Result<(), Fault> {
        self.copied += size;
        if self.copied > MAX_COPIED {
            let limit = MAX_COPIED / MIB;
            return Err(Fault::at(self.line, format!("its aliases expand beyond the limit of {limit} MiB")));
        }
        if depth > MAX_DEPTH { Err(Fault::too_deep(self.line)) } else { Ok(()) }
    }
}

/// The bytes that a copy takes, and how many levels it has.
fn measure(node: &Json) -> (usize, usize) {
    let children = node.items().iter().map(|item| ("", item)).chain(node.entries());
    children.fold((size_of::<Json>() + node.str().len(), 0), |(size, height), (key, child)| {
        let (more, below) = measure(child);
        (size + key.len() + more, height.max(below + 1))
    })
}

fn plain(text: Cow<str>) -> Json {
    let digits = text.strip_prefix('-').unwrap_or(&text);
    match &*text {
        "" | "~" | "null" | "Null" | "NULL" => Json::Null,
        "true" | "True" | "TRUE" => Json::Bool(true),
        "false" | "False" | "FALSE" => Json::Bool(false),
        // No rule reads a fraction, while a chart's version or a short revision can look like one.
        _ if digits == "0" || digits.starts_with(|c| matches!(c, '1'..='9')) => {
            text.parse().map_or(Json::Text(text), Json::Int)
        }
        _ => Json::Text(text),
    }
}

/// As in kubectl, the last of two equal keys counts, and `<<` supplies the keys that are absent.
fn mapping(entries: Entries) -> Json {
    let is_merge = |(key, _): &(Cow<str>, Json)| key == "<<";
    if entries.is_sorted_by(|a, b| a.0 < b.0) && !entries.iter().any(is_merge) {
        return Json::Object(entries);
    }
    let (merges, mut entries): (Entries, Entries) = entries.into_iter().partition(is_merge);
    entries.reverse();
    for (_, merge) in merges {
        for source in if let Json::Array(sources) = merge { sources } else { vec![merge] } {
            if let Json::Object(more) = source {
                entries.extend(more);
            }
        }
    }
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    entries.dedup_by(|a, b| a.0 == b.0);
    Json::Object(entries)
}

fn syntax(error: &ScanError) -> Fault {
    let line = error.marker().line();
    match error.kind() {
        ErrorKind::RecursionLimitExceeded => Fault::too_deep(line),
        // The one message that repeats a part of the input.
        ErrorKind::UnexpectedCharacter { .. } => Fault::at(line, "this is not valid YAML: unexpected character"),
        cause => Fault::at(line, format!("this is not valid YAML: {cause}")),
    }
}
