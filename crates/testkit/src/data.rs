//! Seeded data for the products example.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

/// The example migration, as the manual ships it.
pub fn products_migration() -> io::Result<String> {
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/examples/products");
    fs::read_to_string(example.join("config/install/migrate_plus.migration.product.yml"))
}

/// Where it reads its data, from the project's folder.
pub const PRODUCTS_JSON: &str = "files/migrate_json_example/products.json";

const WORDS: [&str; 12] = [
    "oak", "linen", "steel", "café", "folding", "glazed", "lamp", "stool", "jug", "tray", "with",
    "for",
];

/// One made-up product.
#[derive(Debug, Clone)]
pub struct Product {
    /// Twelve digits, unique and in no order.
    pub upc: i64,
    /// A few words.
    pub name: String,
    /// A sentence.
    pub description: String,
    /// An amount with two decimals.
    pub price: String,
}

/// `count` products. The same seed gives the same ones.
pub fn products(count: u64, seed: u64) -> impl Iterator<Item = Product> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(move |number| {
        let mut words = |count| {
            (0..count).map(|_| WORDS[random.usize(..WORDS.len())]).collect::<Vec<_>>().join(" ")
        };
        let (name, description) = (words(3), words(10));
        let price = format!("{}.{:02}", random.u32(..500), random.u32(..100));
        Product { upc: 100_000_000_000 + scramble(number, seed) as i64, name, description, price }
    })
}

/// A permutation of the 38-bit numbers, so that ids look random and never repeat.
fn scramble(number: u64, seed: u64) -> u64 {
    const MASK: u64 = (1 << 38) - 1;
    (0..3).fold(number, |bits, _| {
        let mixed = bits.wrapping_add(seed).wrapping_mul(0x9e37_79b9_7f4a_7c15) & MASK;
        mixed ^ (mixed >> 19)
    })
}

/// Makes `folder` a project that imports these products.
pub fn write_products(folder: &Path, products: impl Iterator<Item = Product>) -> io::Result<()> {
    let path = folder.join(PRODUCTS_JSON);
    fs::create_dir_all(path.parent().unwrap_or(folder))?;
    fs::write(folder.join("product.yml"), products_migration()?)?;
    let mut out = BufWriter::new(File::create(path)?);
    write!(out, r#"{{"product": ["#)?;
    for (index, Product { upc, name, description, price }) in products.enumerate() {
        let comma = if index == 0 { "" } else { "," };
        write!(
            out,
            "{comma}\n  {{\"upc\": \"{upc}\", \"name\": \"{name}\", \"description\": \"{description}\", \"price\": \"{price}\"}}"
        )?;
    }
    writeln!(out, "\n]}}")?;
    out.flush()
}
