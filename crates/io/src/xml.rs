//! Reads a long XML document one station or event at a time.

use std::io::BufReader;

use quick_xml::{
    Reader, XmlVersion,
    encoding::DecodingReader,
    escape::resolve_predefined_entity,
    events::{BytesStart, Event},
};

use crate::{Error, Result, bytes::ByteStream, error::quoted};

/// StationXML and QuakeML nest less than ten deep.
const DEEPEST: usize = 64;

/// An element, without its namespace.
#[derive(Debug, Default)]
pub(crate) struct Element {
    pub name: String,
    attributes: Vec<(String, String)>,
    text: String,
    children: Vec<Element>,
}

impl Element {
    fn open(tag: &BytesStart<'_>) -> quick_xml::Result<Self> {
        let mut element = Self { name: tag.local_name().as_ref().to_owned(), ..Self::default() };
        for attribute in tag.attributes() {
            let attribute = attribute?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0)?.into_owned();
            element.attributes.push((attribute.key.as_ref().to_owned(), value));
        }
        Ok(element)
    }

    /// The value of an attribute, or nothing.
    pub fn attribute(&self, name: &str) -> &str {
        self.attributes.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value.trim())
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Self> + Clone {
        self.children.iter().filter(move |child| child.name == name)
    }

    /// The text at a path such as `time/value`, or nothing.
    pub fn text(&self, path: &str) -> &str {
        let descend =
            |parent: &'_ Self, name: &str| parent.children.iter().position(|child| child.name == name);
        let found =
            path.split('/').try_fold(self, |parent, name| Some(&parent.children[descend(parent, name)?]));
        found.map_or("", |element| element.text.trim())
    }
}

/// Hands over each grandchild of the root, whole, with its parent. The root must be called `root`, as that of
/// `format` is.
pub(crate) fn for_each_grandchild(
    source: ByteStream,
    (format, root): (&str, &str),
    mut take: impl FnMut(&Element, Element) -> Result<()>,
) -> Result<()> {
    let name = source.name.clone();
    let mut reader = Reader::from_reader(DecodingReader::new(BufReader::new(source.into_reader())));
    reader.config_mut().expand_empty_elements = true;
    let (mut buffer, mut open) = (Vec::new(), Vec::<Element>::new());
    loop {
        buffer.clear();
        let at = reader.buffer_position();
        let damaged = |cause: &dyn std::fmt::Display| {
            Error::content(&name, format!("the XML is damaged near byte {at}: {cause}"))
        };
        let text = match reader.read_event_into(&mut buffer).map_err(|cause| damaged(&cause))? {
            Event::Decl(declaration) if at == 0 => {
                // Data centres serve Latin-1. Any wider encoding has been told from the first bytes.
                if let Some(encoding) = declaration.encoder().filter(|encoding| encoding.is_single_byte()) {
                    reader.get_mut().set_encoding(encoding);
                }
                continue;
            }
            Event::Start(_) if open.len() == DEEPEST => return Err(damaged(&"it nests too deeply")),
            Event::Start(tag) => {
                open.push(Element::open(&tag).map_err(|cause| damaged(&cause))?);
                if open[0].name != root {
                    let found = quoted(&open[0].name);
                    return Err(Error::content(
                        name,
                        format!("this XML is not {format}: its root is {found}"),
                    ));
                }
                continue;
            }
            Event::End(_) => {
                match (open.pop(), &mut open[..]) {
                    (Some(element), [_, parent]) => take(parent, element)?,
                    (Some(element), [_, _, .., parent]) => parent.children.push(element),
                    (_, []) => return Ok(()),
                    _ => {}
                }
                continue;
            }
            Event::Eof => return Err(damaged(&"it ends too soon")),
            Event::Text(text) => text.xml10_content().into_owned(),
            Event::CData(text) => text.xml10_content().into_owned(),
            Event::GeneralRef(entity) => match entity.resolve_char_ref().map_err(|cause| damaged(&cause))? {
                Some(letter) => letter.into(),
                None => resolve_predefined_entity(&entity).unwrap_or_default().to_owned(),
            },
            _ => continue,
        };
        if let [_, _, .., element] = &mut open[..] {
            element.text.push_str(&text);
        }
    }
}
