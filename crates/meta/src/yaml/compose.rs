//! From the parser's events to nodes: aliases, merges and keys, within the limits.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use granit_parser::{Event, Parser, ScalarStyle, Tag};

use super::MAX_DEPTH;
use super::error::{Error, Position};
use super::input::{self, Text};
use super::node::{Content, Node};
use super::scalar::{self, Meaning};

/// An event is a scalar, or the start or end of a collection. Those that aliases repeat count too.
pub(super) const MAX_EVENTS: usize = 2_000_000;
const MAX_SCALAR_BYTES: usize = 16 << 20;
const YAML_TAGS: &str = "tag:yaml.org,2002:";

/// What becomes of a key that a mapping has twice.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Duplicates {
    /// It is an error, unless a merge brought one of the two. Then the later one counts.
    Refuse,
    Keep,
}

/// Returns the documents that are not empty.
pub(super) fn documents(text: &str, duplicates: Duplicates, max_events: usize) -> Result<Vec<Node<'_>>, Error> {
    let mut composer = Composer {
        parser: input::parser(text),
        duplicates,
        max_events,
        // What aliases may add grows with the document, so that a few hundred bytes cannot cost a million nodes.
        max_alias_events: (10_000 + 20 * text.len()).min(500_000),
        alias_events: 0,
        total: Size::default(),
        depth: 0,
        anchors: HashMap::new(),
    };
    let mut documents = Vec::new();
    loop {
        match composer.next()? {
            (Event::StreamEnd { .. }, _) => return Ok(documents),
            (event, position) if event.is_node() => {
                documents.extend(Some(composer.node(event, position)?).filter(|node| !node.is_null()));
            }
            _ => {}
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Size {
    events: usize,
    scalar_bytes: usize,
    levels: usize,
}

struct Composer<'a> {
    parser: Parser<'a, Text<'a>>,
    duplicates: Duplicates,
    max_events: usize,
    max_alias_events: usize,
    alias_events: usize,
    /// The sum so far. Its levels are the deepest that the current node has reached.
    total: Size,
    depth: usize,
    anchors: HashMap<usize, (Node<'a>, Size)>,
}

impl<'a> Composer<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Position), Error> {
        let (event, span) = self.parser.next_event().ok_or_else(|| Error::new("the text ends too early"))??;
        Ok((event, span.start.into()))
    }

    fn charge(&mut self, size: Size) -> Result<(), Error> {
        self.total.events += size.events;
        self.total.scalar_bytes += size.scalar_bytes;
        self.total.levels = self.total.levels.max(self.depth + size.levels);
        if self.total.levels > MAX_DEPTH {
            return Err(Error::too_deep());
        }
        if self.total.events > self.max_events {
            return Err(Error::too_large(format_args!("it has more than {} events", self.max_events)));
        }
        if self.total.scalar_bytes > MAX_SCALAR_BYTES {
            return Err(Error::new(format_args!(
                "with its aliases, it has more than {MAX_SCALAR_BYTES} bytes of text"
            )));
        }
        Ok(())
    }

    /// Reads the node that starts with `event`.
    fn node(&mut self, event: Event<'a>, position: Position) -> Result<Node<'a>, Error> {
        let anchor = event.anchor_id();
        let before = self.total;
        self.total.levels = self.depth;
        let node = Node { position, content: self.content(event).map_err(|error| error.at(position))? };
        if let Some(anchor) = anchor {
            let size = Size {
                events: self.total.events - before.events,
                scalar_bytes: self.total.scalar_bytes - before.scalar_bytes,
                levels: self.total.levels - self.depth,
            };
            self.anchors.insert(anchor, (node.clone(), size));
            // The table's entry takes as much memory as a node.
            self.charge(Size { events: 1, ..Size::default() })?;
        }
        self.total.levels = self.total.levels.max(before.levels);
        Ok(node)
    }

    fn content(&mut self, event: Event<'a>) -> Result<Content<'a>, Error> {
        match event {
            Event::Alias { anchor_id, .. } => self.alias(anchor_id),
            Event::Scalar { value, style, tag, .. } => {
                self.charge(Size { events: 1, scalar_bytes: value.len(), levels: 0 })?;
                scalar(value, style, tag.as_deref())
            }
            Event::SequenceStart { .. } => self.nested(Self::sequence),
            Event::MappingStart { .. } => self.nested(Self::mapping),
            _ => Err(Error::new("expected a value")),
        }
    }

    fn alias(&mut self, anchor: usize) -> Result<Content<'a>, Error> {
        // The parser knows the name, so its node is still being read.
        let (node, size) = self.anchors.get(&anchor).cloned().ok_or_else(|| Error::new("an anchor contains itself"))?;
        self.alias_events += size.events;
        if self.alias_events > self.max_alias_events {
            return Err(Error::new(format_args!("more than {} events are added by aliases", self.max_alias_events)));
        }
        self.charge(size)?;
        Ok(node.content)
    }

    fn nested(&mut self, read: fn(&mut Self) -> Result<Content<'a>, Error>) -> Result<Content<'a>, Error> {
        self.charge(Size { events: 2, scalar_bytes: 0, levels: 1 })?;
        self.depth += 1;
        let content = read(self)?;
        self.depth -= 1;
        Ok(content)
    }

    fn sequence(&mut self) -> Result<Content<'a>, Error> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd { .. }, _) => break,
                (event, position) => items.push(self.node(event, position)?),
            }
        }
        items.shrink_to_fit();
        Ok(Content::Sequence(items.into()))
    }

    fn mapping(&mut self) -> Result<Content<'a>, Error> {
        let mut entries = Vec::new();
        let mut own_keys = HashSet::new();
        loop {
            let (event, position) = self.next()?;
            if matches!(event, Event::MappingEnd { .. }) {
                break;
            }
            let is_merge = is_merge(&event);
            let key = self.node(event, position)?;
            let (event, value_position) = self.next()?;
            let may_merge_several = !event.is_alias();
            let value = self.node(event, value_position)?;
            if is_merge {
                merge(value, may_merge_several, &mut entries)?;
                continue;
            }
            let name = key_name(key).map_err(|error| error.at(position))?;
            if self.duplicates == Duplicates::Refuse && !own_keys.insert(name.clone()) {
                return Err(Error::new(format_args!("duplicate mapping key: {name:.100}")).at(position));
            }
            entries.push((Node { position, content: Content::Scalar(Meaning::Text, name) }, value));
        }
        if self.duplicates == Duplicates::Refuse && entries.len() > own_keys.len() {
            keep_the_last_of_each_key(&mut entries);
        }
        entries.shrink_to_fit();
        Ok(Content::Mapping(entries.into()))
    }
}

/// Returns the name of a tag of YAML's own, such as `int` for `!!int`.
fn yaml_tag(tag: &Tag) -> Option<Cow<'_, str>> {
    tag.suffix_in_namespace(YAML_TAGS)
}

fn scalar<'a>(text: Cow<'a, str>, style: ScalarStyle, tag: Option<&Tag>) -> Result<Content<'a>, Error> {
    let (meaning, text) = match tag.map(yaml_tag) {
        None if matches!(style, ScalarStyle::Plain { .. }) => (scalar::plain(&text), text),
        Some(Some(name)) => scalar::tagged(&name, text)?,
        _ => (Meaning::Text, text),
    };
    Ok(Content::Scalar(meaning, text))
}

fn is_merge(key: &Event<'_>) -> bool {
    match (key.scalar(), key.tag()) {
        (Some(("<<", style)), None) => matches!(style, ScalarStyle::Plain { .. }),
        (Some(("<<", _)), Some(tag)) => yaml_tag(tag).is_some_and(|name| name == "merge"),
        _ => false,
    }
}

fn key_name(key: Node<'_>) -> Result<Cow<'_, str>, Error> {
    match key.content {
        Content::Scalar(meaning, text) => scalar::key(meaning, text),
        _ => Err(Error::new("a key cannot be a list or a mapping")),
    }
}

/// Adds the entries of `<<`, which replace those above it. In a list of mappings, the first has the last word.
fn merge<'a>(source: Node<'a>, may_be_list: bool, entries: &mut Vec<(Node<'a>, Node<'a>)>) -> Result<(), Error> {
    match source.content {
        Content::Mapping(more) => entries.extend(Rc::unwrap_or_clone(more)),
        Content::Sequence(sources) if may_be_list => {
            for source in Rc::unwrap_or_clone(sources).into_iter().rev() {
                merge(source, false, entries)?;
            }
        }
        _ => return Err(Error::new("a merge needs a mapping, or a list of mappings").at(source.position)),
    }
    Ok(())
}

fn keep_the_last_of_each_key(entries: &mut Vec<(Node<'_>, Node<'_>)>) {
    let mut seen = HashSet::new();
    entries.reverse();
    entries.retain(|(key, _)| seen.insert(key.text().to_owned()));
    entries.reverse();
}
