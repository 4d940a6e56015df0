//! Each parser on each shape, and each pager, beside the bare library's loop over the same bytes.

use anyhow::Result;
use mig_testkit::distant;
use mig_testkit::web::Server;

use super::measure::Measure;
use super::project::Project;
use super::report::Table;
use super::shapes::{PLAIN, SHAPES, Shape, fitting};
use super::{Args, bare};

/// Each parser's name, its file, and its source without the options that all of `url` take.
const PARSERS: [(&str, &str, &str); 7] = [
    ("csv", "in.csv", "plugin: csv, path: in.csv, ids: [id]"),
    ("csv in gzip", "in.csv.gz", "plugin: csv, path: in.csv.gz, ids: [id]"),
    (
        "spreadsheet",
        "in.xlsx",
        "plugin: spreadsheet, file: in.xlsx, header_row: 1, keys: {id: {type: string}}",
    ),
    ("json", "in.json", "data_parser_plugin: json, urls: in.json, item_selector: item"),
    ("xml", "in.xml", "data_parser_plugin: xml, urls: in.xml, item_selector: /all/item"),
    ("simple_xml", "in.xml", "data_parser_plugin: simple_xml, urls: in.xml, item_selector: item"),
    (
        "soap",
        "soap.xml",
        "data_parser_plugin: soap, urls: '{base}/wsdl', item_selector: item, function: List, response_type: object",
    ),
];

const ENVELOPE: [&str; 2] = [
    r#"<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body><ListResponse>"#,
    "</ListResponse></s:Body></s:Envelope>",
];
const WSDL: &str = r#"<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" targetNamespace="urn:shop"
    xmlns:shop="urn:shop" xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/">
  <message name="None"/>
  <portType name="Shop"><operation name="List"><input message="shop:None"/><output message="shop:None"/></operation></portType>
  <binding name="Rpc" type="shop:Shop"><soap:binding style="rpc"/>
    <operation name="List"><input><soap:body namespace="urn:shop"/></input></operation></binding>
  <service><port binding="shop:Rpc"><soap:address location="{base}/soap.xml"/></port></service>
</definitions>"#;

const PAGE_SIZE: u64 = 1000;
const PAGERS: [(&str, &str); 4] = [
    ("urls", "selector: link"),
    ("cursor", "selector: next, key: page"),
    ("page", "selector: page, selector_max: last"),
    ("paginator", "default_num_items: 1000"),
];

pub fn run(args: &Args) -> Result<()> {
    parsers(args)?;
    pagers(args)
}

fn url_source(shape: Shape, options: &str) -> String {
    let fields = shape.columns().into_iter().map(|it| format!("{{name: {it}, selector: {it}}}"));
    let fields = fields.collect::<Vec<_>>().join(", ");
    format!("plugin: url, {options}, fields: [{fields}], ids: {{id: {{type: string}}}}")
}

fn parsers(args: &Args) -> Result<()> {
    let mut table = Table::new(args, "Parsers");
    for (shape, (name, file, source)) in
        SHAPES.into_iter().flat_map(|it| PARSERS.map(|parser| (it, parser)))
    {
        let job = format!("{name}{}", shape.suffix);
        if !args.wants(&job) {
            continue;
        }
        let (project, rows) = (Project::new(), fitting(file, shape.rows(args)));
        let folder = project.0.path().to_owned();
        let server = Server::of_files(move |target| folder.join(&target[1..]));
        project.0.write("wsdl", WSDL.replace("{base}", &server.url));
        let around = if name == "soap" { ENVELOPE } else { ["", ""] };
        shape.write_within(&project.file(file), 1..rows + 1, around)?;
        let source = match source.replace("{base}", &server.url) {
            whole if whole.starts_with("plugin") => whole,
            options => url_source(shape, &options),
        };
        // Counting the rows of a CSV file would make no values.
        let (ours, start_up) = match name.starts_with("csv") {
            true => (
                args.best(|| project.read(&source, &rows.to_string(), ""))?,
                Project::read_nothing(args)?,
            ),
            false => (args.best(|| project.count(&source, rows))?, project.start_up(args)?),
        };
        let (library, seconds) = bare::parse(args, &project.file(file))?;
        table.add(&job, ours, &format!("start-up and {library}"), start_up + seconds)?;
    }
    Ok(())
}

fn pagers(args: &Args) -> Result<()> {
    let mut table = Table::new(args, "HTTP pagers");
    for (suffix, fewer) in [("", 1), (", 20 ms away", 10)] {
        let wanted = PAGERS.map(|(name, options)| (format!("pager {name}{suffix}"), name, options));
        if !wanted.iter().any(|it| args.wants(&it.0)) {
            continue;
        }
        let (project, last) = (Project::new(), (PLAIN.rows(args) / fewer).div_ceil(PAGE_SIZE));
        let server = serve_pages(&project, last)?;
        let base = if suffix.is_empty() { server.url } else { distant(&server.url)? };
        let url = |page| format!("{}/items?page={page}", base.trim_end_matches('/'));
        let limit =
            Measure::of_call(|| (1..=last).try_for_each(|it| bare::json(bare::get(&url(it))?)))?;
        for (job, name, options) in wanted.iter().filter(|it| args.wants(&it.0)) {
            let options = format!(
                "data_fetcher_plugin: http, data_parser_plugin: json, urls: '{}', item_selector: item, pager: {{type: {name}, {options}}}",
                url(1)
            );
            let ours = project.count(&url_source(PLAIN, &options), last * PAGE_SIZE)?;
            table.add(job, ours, "a socket and serde_json", limit.seconds)?;
        }
    }
    Ok(())
}

fn serve_pages(project: &Project, last: u64) -> Result<Server> {
    for page in 1..=last {
        let next = format!(r#", "next": {0}, "link": "/items?page={0}""#, page + 1);
        let around = [
            &*format!(r#""page": {page}, "last": {last}, "#),
            if page < last { &*next } else { "" },
        ];
        let ids = (page - 1) * PAGE_SIZE + 1..page * PAGE_SIZE + 1;
        PLAIN.write_within(&project.file(&format!("{page}.json")), ids, around)?;
    }
    let folder = project.0.path().to_owned();
    Ok(Server::of_files(move |target| {
        let page = target.split(['?', '&']).find_map(|it| it.strip_prefix("page="));
        folder.join(format!("{}.json", page.unwrap_or("1")))
    }))
}
