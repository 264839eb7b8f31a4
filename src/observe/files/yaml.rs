//! Reads a YAML dump from the parser's events, building the tree of only one List item at a time.

use std::collections::HashSet;

use serde_saphyr::granit_parser::Event;

use super::collect::Collector;
use crate::client::json::Json;
use crate::observe::read_error::ReadError;
use crate::observe::yaml::{YamlReader, mapping};

pub fn read(text: &str, collector: &mut Collector) -> Result<(), ReadError> {
    let mut reader = YamlReader::new(text);
    loop {
        match reader.next()? {
            Event::StreamEnd => return Ok(()),
            Event::StreamStart | Event::DocumentStart(..) | Event::DocumentEnd => reader.begin_document(),
            Event::MappingStart(..) => read_top_level(&mut reader, collector)?,
            Event::SequenceStart(..) => {
                let line = reader.line;
                read_items(&mut reader, &Json::Null, collector)?;
                collector.end_list(&Json::Null, line)?;
            }
            event => collector.object(reader.node(event, 0)?, reader.line)?,
        }
    }
}

/// Reads a document's top-level mapping. When the mapping's first key appears again, a new document starts: output that
/// was appended to a file has no `---` separator.
fn read_top_level(reader: &mut YamlReader, collector: &mut Collector) -> Result<(), ReadError> {
    let (mut fields, mut keys, mut first_key, mut is_list) = (Vec::new(), HashSet::new(), None, false);
    let mut line = reader.line;
    reader.begin_object();
    loop {
        let key = reader.key(1)?;
        if key.is_none() || key == first_key {
            let document = mapping(std::mem::take(&mut fields));
            if is_list { collector.end_list(&document, line) } else { collector.object(document, line) }?;
            line = reader.line;
            is_list = false;
            keys.clear();
            reader.begin_object();
        }
        let Some(key) = key else { return Ok(()) };
        first_key.get_or_insert_with(|| key.clone());
        if !keys.insert(key.clone()) {
            return Err(ReadError::at(
                reader.line,
                "a top-level key appears twice. Put a line of --- between documents",
            ));
        }
        match reader.next()? {
            Event::SequenceStart(..) if key == "items" => {
                is_list = true;
                read_items(reader, &Json::Object(fields.clone()), collector)?;
            }
            event => fields.push((key, reader.node(event, 1)?)),
        }
    }
}

fn read_items(reader: &mut YamlReader, header: &Json, collector: &mut Collector) -> Result<(), ReadError> {
    loop {
        let event = reader.next()?;
        reader.begin_object();
        if matches!(event, Event::SequenceEnd) {
            return Ok(());
        }
        collector.item(header, reader.node(event, 2)?, reader.object_line())?;
    }
}
