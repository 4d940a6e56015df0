//! Each parser on the same products, through `mig`. An `--idlist` that matches nothing makes it
//! read every row and save none.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use mig_format_xlsx::XlsxWriter;
use mig_testkit::web::{Server, answer, target};
use mig_testkit::{PRODUCTS_JSON, Product, Sandbox, built, products, write_products};

use super::Args;
use super::measure::{Measure, print_header};
use super::products::{ROWS, SEED};

const FIELDS: [&str; 4] = ["upc", "name", "description", "price"];
/// Enough XML for a gigabyte.
const LARGE_XML: u64 = 6 * ROWS;

const WSDL: &str = r#"<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" targetNamespace="urn:shop"
    xmlns:shop="urn:shop" xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/">
  <message name="None"/>
  <portType name="Shop"><operation name="List"><input message="shop:None"/><output message="shop:None"/></operation></portType>
  <binding name="Rpc" type="shop:Shop"><soap:binding style="rpc"/>
    <operation name="List"><input><soap:body namespace="urn:shop"/></input></operation></binding>
  <service><port binding="shop:Rpc"><soap:address location="{base}/shop"/></port></service>
</definitions>"#;

pub fn run(args: &Args) -> Result<()> {
    let (site, rows) = (Sandbox::new(built("mig")), args.scaled(ROWS));
    print_header(&["parser", "items", "file MB", "seconds", "items a second", "peak MB"]);
    let time = |name: &str, rows: u64, file: &str, source: String| -> Result<()> {
        site.write(
            "timed.yml",
            format!("id: timed\nsource: {{{source}}}\ndestination: {{plugin: 'null'}}"),
        );
        let mut command = site.command(&["import", "timed", "--idlist=0", "--no-progress"]);
        let Measure { seconds, megabytes, .. } = Measure::of(&mut command, "Processed 0 items")?;
        let size = fs::metadata(site.path().join(file))?.len() / 1_000_000;
        println!(
            "| `{name}` | {rows} | {size} | {seconds:.2} | {:.0} | {megabytes:.0} |",
            rows as f64 / seconds
        );
        Ok(())
    };
    write_products(site.path(), products(rows, SEED))?;
    time("json", rows, PRODUCTS_JSON, url_source("json", PRODUCTS_JSON, "product"))?;
    write_csv(&site.path().join("p.csv"), rows)?;
    time("csv", rows, "p.csv", "plugin: csv, path: p.csv, ids: [upc]".into())?;
    write_xlsx(&site.path().join("p.xlsx"), rows)?;
    let spreadsheet =
        "plugin: spreadsheet, file: p.xlsx, header_row: 1, keys: {upc: {type: string}}";
    time("spreadsheet", rows, "p.xlsx", spreadsheet.into())?;
    for (parser, rows) in [("xml", args.scaled(LARGE_XML)), ("simple_xml", rows)] {
        write_xml(&site.path().join("p.xml"), rows)?;
        time(parser, rows, "p.xml", url_source(parser, "p.xml", "/all/product"))?;
    }
    let service = soap_service(fs::read_to_string(site.path().join("p.xml"))?);
    let call = url_source("soap", &format!("{}/wsdl", service.url), "product");
    time("soap", rows, "p.xml", call + ", function: List, response_type: object")
}

fn url_source(parser: &str, location: &str, items: &str) -> String {
    let fields = FIELDS.map(|name| format!("{{name: {name}, selector: {name}}}")).join(", ");
    format!(
        "plugin: url, data_parser_plugin: {parser}, urls: '{location}', item_selector: {items}, fields: [{fields}], ids: {{upc: {{type: string}}}}"
    )
}

fn cells(rows: u64) -> impl Iterator<Item = [String; 4]> {
    products(rows, SEED).map(|Product { upc, name, description, price }| {
        [upc.to_string(), name, description, price]
    })
}

fn write_csv(path: &Path, rows: u64) -> Result<()> {
    let mut out = BufWriter::new(File::create(path)?);
    writeln!(out, "{}", FIELDS.join(","))?;
    cells(rows).try_for_each(|row| writeln!(out, "{}", row.join(",")))?;
    Ok(out.flush()?)
}

fn write_xlsx(path: &Path, rows: u64) -> Result<()> {
    let mut out = XlsxWriter::new(BufWriter::new(File::create(path)?), "Products", &FIELDS)?;
    cells(rows).try_for_each(|row| out.row(&row.map(Into::into)))?;
    Ok(out.finish()?.flush()?)
}

fn write_xml(path: &Path, rows: u64) -> Result<()> {
    let mut out = BufWriter::new(File::create(path)?);
    write!(out, "<all>")?;
    for row in cells(rows) {
        let elements: String =
            FIELDS.iter().zip(row).map(|(name, text)| format!("<{name}>{text}</{name}>")).collect();
        writeln!(out, "<product>{elements}</product>")?;
    }
    write!(out, "</all>")?;
    Ok(out.flush()?)
}

fn soap_service(payload: String) -> Server {
    let envelope = format!(
        r#"<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body><ListResponse>{payload}</ListResponse></s:Body></s:Envelope>"#
    );
    Server::new(move |request| {
        answer(200, "", if target(request) == "/wsdl" { WSDL } else { &envelope })
    })
}
