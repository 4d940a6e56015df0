//! The table `menu_tree`, from which menus are shown: a row for each link, with its path from the root.

use foldhash::HashSet;
use indexmap::IndexMap;
use mig_core::{Error, Map, Result, Text, Value};
use mig_php::{array, serialize, to_int};

use super::menu_link::{LINKS, plugin_id, target_of};
use crate::entity::Revision;
use crate::work::{Tx, texts};

pub(super) const TREE: &str = "menu_tree";
const DEEPEST: usize = 9;

/// The columns that say where a link is.
const PLACE: [&str; 14] = [
    "mlid",
    "parent",
    "menu_name",
    "has_children",
    "depth",
    "p1",
    "p2",
    "p3",
    "p4",
    "p5",
    "p6",
    "p7",
    "p8",
    "p9",
];
/// The others, after the id.
const CONTENT: [&str; 16] = [
    "mlid",
    "id",
    "route_name",
    "route_param_key",
    "route_parameters",
    "url",
    "title",
    "description",
    "class",
    "options",
    "provider",
    "enabled",
    "expanded",
    "weight",
    "metadata",
    "form_class",
];

#[derive(Default)]
struct Link {
    number: i64,
    parent: Text,
    menu: Text,
    is_enabled: bool,
    /// Its columns in [`PLACE`], as they are stored.
    stored: Vec<Value>,
}

type Tree = IndexMap<Text, Link>;

fn read(tx: &mut Tx<'_>) -> Result<Tree> {
    let columns: [&str; 16] =
        std::array::from_fn(|at| *PLACE.get(at).unwrap_or(&["id", "enabled"][at % 2]));
    let text = |value: &Value| Text::from(value.to_string());
    let link = |[stored @ .., id, enabled]: [Value; 16]| {
        (
            text(&id),
            Link {
                number: to_int(&stored[0]),
                parent: text(&stored[1]),
                menu: text(&stored[2]),
                is_enabled: to_int(&enabled) != 0,
                stored: stored.into(),
            },
        )
    };
    Ok(tx.select(TREE, columns, &[], None)?.into_iter().map(link).collect())
}

fn content(tx: &mut Tx<'_>, link: &Revision, number: i64) -> Result<[Value; 16]> {
    let (target, packed) = (target_of(tx, link)?, |value: &Value| Value::Bytes(serialize(value)));
    let description = Some(link.get(0, "description")).filter(|it| !it.is_null());
    let parameters = target.route.as_ref().map(|it| it.parameters.clone()).unwrap_or_default();
    Ok([
        number.into(),
        plugin_id(link).into(),
        target.route.as_ref().map(|it| it.name.clone()).into(),
        target.route.as_ref().map(|it| it.key()).unwrap_or_default().into(),
        packed(&array::from_map(parameters)),
        target.url.into(),
        packed(link.get(0, "title")),
        description.map(packed).into(),
        r"Drupal\menu_link_content\Plugin\Menu\MenuLinkContent".into(),
        packed(&array::from_map(target.options)),
        LINKS.into(),
        link.number("enabled").into(),
        link.number("expanded").into(),
        link.number("weight").into(),
        packed(&Map::from_iter([("entity_id".into(), link.id().to_string().into())]).into()),
        r"\Drupal\menu_link_content\Form\MenuLinkContentForm".into(),
    ])
}

/// Adds or rewrites the rows of these links.
pub(super) fn save<'a>(
    tx: &mut Tx<'_>,
    links: impl Iterator<Item = &'a Revision> + Clone,
) -> Result<()> {
    // Twice: for the aliases in their paths, and then for the entities that those lead to.
    for _ in 0..2 {
        tx.work.is_rehearsal = true;
        let noted = links.clone().try_for_each(|link| target_of(tx, link).map(drop));
        tx.work.is_rehearsal = false;
        noted.and_then(|()| tx.fetch())?;
    }
    let (mut tree, table) = (read(tx)?, tx.site.require_table(tx.db, TREE)?);
    let new = links.clone().filter(|link| !tree.contains_key(&plugin_id(link))).count();
    let mut numbers =
        if new > 0 { tx.db.reserve_ids(&table.project(["mlid"])?, new, 0)? } else { Vec::new() }
            .into_iter();
    let mut rows = Vec::new();
    for link in links.clone() {
        let entry = tree
            .entry(plugin_id(link))
            .or_insert_with(|| Link { number: numbers.next().unwrap_or(0), ..Link::default() });
        tx.work.stale.tag(format!(
            "config:system.menu.{}",
            if entry.menu.is_empty() { link.text("menu_name") } else { &entry.menu }
        ));
        *entry = Link {
            number: entry.number,
            parent: link.text("parent").into(),
            menu: link.text("menu_name").into(),
            is_enabled: link.number("enabled") != 0,
            stored: Vec::new(),
        };
        rows.push(content(tx, link, entry.number)?);
    }
    tx.delete(TREE, "id", &[], texts(links.map(plugin_id)))?;
    tx.insert(TREE, CONTENT, rows)?;
    arrange(tx, &tree)
}

/// Removes the rows of these links. Their children move up.
pub(super) fn remove<'a>(
    tx: &mut Tx<'_>,
    ids: impl Iterator<Item = &'a Text> + Clone,
) -> Result<()> {
    let mut tree = read(tx)?;
    let gone: Tree = ids.clone().filter_map(|id| tree.swap_remove_entry(id)).collect();
    for link in tree.values_mut() {
        let ancestors =
            std::iter::successors(Some(&link.parent), |it| gone.get(*it).map(|it| &it.parent));
        link.parent = ancestors.take(DEEPEST + 1).last().cloned().unwrap_or_default();
    }
    gone.values().for_each(|link| tx.work.stale.tag(format!("config:system.menu.{}", link.menu)));
    tx.delete(TREE, "id", &[], texts(ids))?;
    arrange(tx, &tree)
}

/// Writes the place of every link that is not where its parents put it.
fn arrange(tx: &mut Tx<'_>, tree: &Tree) -> Result<()> {
    let parents: HashSet<_> =
        tree.values().filter(|link| link.is_enabled).map(|link| &link.parent).collect();
    let mut moved = Vec::new();
    for (id, link) in tree {
        let mut path: Vec<_> = std::iter::successors(Some(link), |it| tree.get(&it.parent))
            .take(DEEPEST + 1)
            .collect();
        if path.len() > DEEPEST {
            return Err(Error::row(format!(
                "parent: a menu link would be its own ancestor, or lie more than {DEEPEST} deep"
            )));
        }
        path.reverse();
        let (parent, menu) = (if path.len() > 1 { &link.parent } else { "" }, &path[0].menu);
        let mut place = vec![
            link.number.into(),
            parent.into(),
            menu.clone().into(),
            i64::from(parents.contains(id)).into(),
            (path.len() as u64).into(),
        ];
        place.extend(
            (0..DEEPEST).map(|level| Value::Int(path.get(level).map_or(0, |it| it.number))),
        );
        if place != link.stored {
            tx.work.stale.tag(format!("config:system.menu.{menu}"));
            moved.append(&mut place);
        }
    }
    let table = tx.site.require_table(tx.db, TREE)?.project(PLACE)?;
    if moved.is_empty() { Ok(()) } else { tx.db.update(&table, 1, &moved).map(drop) }
}
