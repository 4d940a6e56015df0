//! Gives the items of a long answer as they come, and lets go of those that were given.

use std::iter::successors;

use mig_core::{Error, Fetched, Result};
use mig_xml::{Event, NodeId, Tree, XmlReader};
use mig_xpath::Node;

use crate::answer::{self, Answer};
use crate::decode::{Typed, is_linked};
use crate::operation::Operation;
use crate::schema::Types;
use crate::wsdl::{Definitions, Document};

/// How much of an answer is read between two looks for items.
const STRIDE: usize = 1 << 20;

pub(crate) struct Stream<'a> {
    pub documents: &'a [Document],
    pub operation: &'a Operation<'a>,
    pub path: &'a [String],
}

/// Where the items are in a pruned tree. The first stays, since it shows how to read the selector.
#[derive(Clone, Copy)]
struct Mark {
    first: NodeId,
    next: NodeId,
}

type Each<'e> = &'e mut dyn for<'a> FnMut(&Answer<'a, '_>, Typed<'a>) -> Result<()>;

impl Stream<'_> {
    pub fn read(&self, fetched: Fetched, each: Each<'_>) -> Result<()> {
        let mut mark = None;
        let tree = answer::read(fetched, |mut xml: XmlReader| {
            let mut look_at = STRIDE;
            while let Some(event) = xml.next(true)? {
                match event {
                    // From here on, an item may refer to any other element.
                    Event::Opened(it)
                        if self.operation.is_encoded && is_linked(xml.tree().node(it)) =>
                    {
                        break;
                    }
                    Event::Closed(_) if xml.tree().size() > look_at => {
                        self.shed(xml.tree(), &mut mark, each)?;
                        look_at = xml.tree().size() * 2 + STRIDE;
                    }
                    _ => {}
                }
            }
            xml.read_all()
        })?;
        let types = self.types();
        let answer = Answer::new(&types, &tree, self.operation)?;
        give(&answer, &answer.items(self.path)?, mark, each)
    }

    fn types(&self) -> Types<'_> {
        Types::new(Definitions::new(self.documents))
    }

    /// Gives the items so far, but for the last, which may not be whole yet.
    fn shed(&self, tree: &mut Tree, mark: &mut Option<Mark>, each: Each<'_>) -> Result<()> {
        let (kept, last) = {
            let types = self.types();
            // What is wrong with a part may be right for the whole, which is looked at in the end.
            let Ok(answer) = Answer::new(&types, tree, self.operation) else { return Ok(()) };
            let items = answer.items(self.path).unwrap_or_default();
            let ([first, .., last], None) = (&items[..], answer::fault(tree)) else {
                return Ok(());
            };
            give(&answer, &items[..items.len() - 1], *mark, each)?;
            let needed = [first, last].into_iter().chain(&answer.payload);
            let kept = needed.flat_map(|it| successors(Some(it.node), Node::parent));
            (Vec::from_iter(kept.map(NodeId::from)), NodeId::from(last.node))
        };
        tree.retain(|node| NodeId::from(node) > last || kept.contains(&node.into()));
        let types = self.types();
        let items = Answer::new(&types, tree, self.operation)?.items(self.path)?;
        let ends = items.first().zip(items.last());
        *mark = ends.map(|(first, last)| Mark { first: first.node.into(), next: last.node.into() });
        Ok(())
    }
}

fn give<'a>(
    answer: &Answer<'a, '_>,
    items: &[Typed<'a>],
    mark: Option<Mark>,
    each: Each<'_>,
) -> Result<()> {
    if mark.is_some_and(|mark| items.first().map(|it| it.node.into()) != Some(mark.first)) {
        return Err(Error::fatal("`item_selector` names elements at two depths of the answer"));
    }
    let is_given = |item: &&Typed<'_>| mark.is_some_and(|mark| NodeId::from(item.node) < mark.next);
    items.iter().skip_while(is_given).try_for_each(|item| each(answer, *item))
}
