//! The processors that an update passes through, and which of them a copy may leave out.

use serde_json::Value as Json;

/// The chain of Solr's `_default` configset, which exists to guess at unknown fields.
const STOCK_CHAIN: &str = "add-unknown-fields-to-the-schema";
const DISTRIBUTED: &str = "DistributedUpdateProcessorFactory";
const REMOVE_BLANK: &str = "RemoveBlankFieldUpdateProcessorFactory";

/// That chain's processors: name, class, and the settings that it gives them.
const STOCK: [(&str, &str, &[&str]); 9] = [
    ("uuid", "UUIDUpdateProcessorFactory", &[]),
    ("remove-blank", REMOVE_BLANK, &[]),
    ("field-name-mutating", "FieldNameMutatingUpdateProcessorFactory", &["pattern", "replacement"]),
    ("max-fields", "NumFieldLimitingUpdateRequestProcessorFactory", &["maxFields", "warnOnly"]),
    ("parse-boolean", "ParseBooleanFieldUpdateProcessorFactory", &[]),
    ("parse-long", "ParseLongFieldUpdateProcessorFactory", &[]),
    ("parse-double", "ParseDoubleFieldUpdateProcessorFactory", &[]),
    ("parse-date", "ParseDateFieldUpdateProcessorFactory", &[]),
    ("add-schema-fields", "AddSchemaFieldsUpdateProcessorFactory", &[]),
];

/// What a collection does to the documents that it is sent.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Chain {
    /// The processors that its owner added.
    pub added: Vec<String>,
    /// Whether it is just Solr's own guessing, which typed documents have no use for.
    pub is_skipped: bool,
    /// Whether a processor that runs takes empty strings out.
    pub drops_blanks: bool,
}

impl Chain {
    /// Reads the answer of `/config`, given the parameters that `/update` runs with.
    pub(crate) fn new(config: &Json, params: &Json) -> Self {
        let mut chains = items(&config["updateRequestProcessorChain"]);
        let chain = match items(&params["update.chain"]).next() {
            Some(wanted) => chains.find(|chain| chain["name"] == *wanted),
            None => chains.find(|chain| chain["default"] == "true" || chain["default"] == true),
        };
        let chain = chain.unwrap_or(&Json::Null);
        let defined = |name: &str| {
            let mut all = config["updateProcessor"].as_object().into_iter().flatten();
            all.find(|(_, it)| it["name"] == name).map_or(&Json::Null, |(_, it)| it)
        };
        let (mut stock, mut added) = (Vec::new(), Vec::new());
        for (lists, may_be_stock) in [(chain, chain["name"] == STOCK_CHAIN), (params, false)] {
            for (name, is_early) in
                names(&lists["processor"], true).chain(names(&lists["post-processor"], false))
            {
                let is_stock = may_be_stock && is_early && is_stock(name, defined(name));
                let shown = Some(class(defined(name))).filter(|class| !class.is_empty());
                if is_stock { &mut stock } else { &mut added }.push(shown.unwrap_or(name));
            }
        }
        let inline =
            items(&chain[""]).chain(items(&chain["processor"]).filter(|it| it.is_object()));
        let is_basic = |class| {
            matches!(class, "LogUpdateProcessorFactory" | DISTRIBUTED | "RunUpdateProcessorFactory")
        };
        added.extend(inline.map(class).filter(|class| !is_basic(class)));
        let is_skipped = added.is_empty() && !stock.is_empty();
        Self {
            drops_blanks: !is_skipped && stock.iter().chain(&added).any(|it| *it == REMOVE_BLANK),
            added: added.into_iter().map(String::from).collect(),
            is_skipped,
        }
    }
}

/// Solr writes a list of one as its item.
fn items(json: &Json) -> impl Iterator<Item = &Json> {
    json.as_array()
        .map_or(std::slice::from_ref(json), Vec::as_slice)
        .iter()
        .filter(|it| !it.is_null())
}

fn names(lists: &Json, is_early: bool) -> impl Iterator<Item = (&str, bool)> {
    let names = items(lists).filter_map(Json::as_str).flat_map(|list| list.split(','));
    names.map(str::trim).filter(|name| !name.is_empty()).map(move |name| (name, is_early))
}

fn class(processor: &Json) -> &str {
    let class = processor["class"].as_str().unwrap_or_default();
    ["solr.", "org.apache.solr.update.processor."]
        .iter()
        .find_map(|it| class.strip_prefix(it))
        .unwrap_or(class)
}

fn is_stock(name: &str, processor: &Json) -> bool {
    STOCK.iter().any(|(stock_name, stock_class, settings)| {
        let is_known = |key: &String| key == "name" || key == "class" || settings.contains(&&**key);
        (*stock_name, *stock_class) == (name, class(processor))
            && processor.as_object().is_some_and(|all| all.keys().all(is_known))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_stock_chain_is_skipped() {
        let config = |name: &str, named: &str, inline: &str| {
            json!({
                "updateProcessor": {
                    "remove-blank": {"name": "remove-blank", "class": format!("solr.{REMOVE_BLANK}")},
                    "uuid": {"name": "uuid", "class": "solr.UUIDUpdateProcessorFactory", "fieldName": "x"},
                },
                "updateRequestProcessorChain": [{
                    "name": name, "default": "true", "processor": named,
                    "": [{"class": inline}, {"class": "solr.RunUpdateProcessorFactory"}],
                }],
            })
        };
        let log = "solr.LogUpdateProcessorFactory";
        for (config, params, added) in [
            (config(STOCK_CHAIN, "remove-blank", log), json!({}), None),
            (config(STOCK_CHAIN, "remove-blank", "my.Own"), json!({}), Some("my.Own")),
            (
                config(STOCK_CHAIN, "remove-blank", log),
                json!({"processor": "template"}),
                Some("template"),
            ),
            (
                config(STOCK_CHAIN, "remove-blank,uuid", log),
                json!({}),
                Some("UUIDUpdateProcessorFactory"),
            ),
            (config("main", "remove-blank", log), json!({}), Some(REMOVE_BLANK)),
        ] {
            let chain = Chain::new(&config, &params);
            assert_eq!(chain.added, Vec::from_iter(added));
            assert_eq!((chain.is_skipped, chain.drops_blanks), (added.is_none(), added.is_some()));
        }
    }
}
