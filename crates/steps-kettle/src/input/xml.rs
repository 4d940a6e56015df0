//! Get data from XML: a row for each node of a loop path.

use mig_core::Result;
use mig_format_xml::ItemReader;
use mig_kettle::options::{FieldName, Unsupported, Var};
use mig_kettle::{Opened, Site, Step, Variables, choices, options};
use mig_xml::XmlReader;
use mig_xpath::XPath;

use super::json::Supply;
use super::reader::Column;

choices! {
    pub enum NodeKind { Node = "node", Attribute = "attribut" | "attribute", }
    pub enum Yield { Text = "valueof", }
}

options! {
    pub struct XmlColumn {
        /// Field
        column: Column = "",
        /// XPath
        path: Var = "xpath",
        /// It names
        kind: NodeKind = "element_type" new "node",
        /// Result
        _yields: Yield = "result_type" new "valueof",
    }

    pub struct GetXmlData {
        /// Source
        supply: Supply = "",
        /// Field with the source
        field: FieldName = "XmlField",
        /// Loop XPath
        items: Var = "loopxpath",
        /// Validate
        _validates: Unsupported = "validating",
        /// Tokens
        _tokens: Unsupported = "usetoken",
        /// Fields
        columns: Vec<XmlColumn> = "fields/field",
    }
}

impl XmlColumn {
    fn xpath(&self) -> Result<XPath> {
        let mut path = self.path.0.clone();
        let last = path.rfind('/').map_or(0, |slash| slash + 1);
        if self.kind == NodeKind::Attribute && !path[last..].starts_with('@') {
            path.insert(last, '@');
        }
        XPath::parse(&path)?;
        XPath::parse(&format!("string({path})"))
    }
}

impl GetXmlData {
    fn items(&self) -> Result<ItemReader> {
        let items = XPath::parse(&format!(
            "{}{}",
            if self.items.starts_with(['/', '(']) { "" } else { "/" },
            &*self.items
        ))?;
        Ok(ItemReader::new(
            items,
            self.columns.iter().map(XmlColumn::xpath).collect::<Result<_>>()?,
            Default::default(),
        ))
    }
}

impl Step for GetXmlData {
    fn validate(&self) -> Result<()> {
        let mut paths = self.columns.iter().map(|it| &it.path).chain([&self.items]);
        if paths.any(|path| Variables::first_unknown(path).is_some()) {
            Ok(())
        } else {
            self.items().map(drop)
        }
    }

    fn open(&self, site: &Site) -> Result<Opened> {
        let reader = self.supply.reader(
            site,
            &self.field,
            self.columns.iter().map(|it| it.column.field()).collect(),
        )?;
        let (items, losses) = (self.items()?, site.losses.clone());
        let mut cells: Vec<_> = self.columns.iter().map(|it| it.column.cell(site)).collect();
        reader.open(site, move |fetched, rows| {
            let mut count = 0;
            items.read(XmlReader::new(fetched)?, |texts| {
                count += 1;
                rows.add(("item", count), |row| {
                    cells.iter_mut().zip(&*texts).try_for_each(|(cell, text)| {
                        cell.read(text.as_str().unwrap_or_default()).map(|it| row.push(it))
                    })
                })
            })?;
            if count == 0 {
                losses.note("", "the loop path matched nothing in a document");
            }
            Ok(())
        })
    }
}
