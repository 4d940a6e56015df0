//! Limits: what a library or a socket takes for the same bytes, with nothing built on top.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;

use anyhow::{Context, Result};
use calamine::{Reader, Xlsx};
use quick_xml::events::Event;
use serde::de::IgnoredAny;

use super::Args;
use super::measure::Measure;

/// The library for a file's format, and the seconds that it takes to go through the file.
pub fn parse(args: &Args, path: &Path) -> Result<(&'static str, f64)> {
    type Parse = fn(BufReader<File>) -> Result<()>;
    let (library, parse): (_, Parse) = match path.extension().and_then(|it| it.to_str()) {
        Some("json") => ("serde_json's loop", json),
        Some("xml") => ("quick-xml's loop", xml),
        Some("xlsx") => ("calamine's loop", xlsx),
        Some("gz") => {
            ("flate2's and csv's loop", |file| csv(flate2::bufread::GzDecoder::new(file)))
        }
        _ => ("csv's loop", csv),
    };
    let once = || Measure::of_call(|| parse(BufReader::with_capacity(1 << 16, File::open(path)?)));
    Ok((library, args.best(once)?.seconds))
}

fn csv(input: impl Read) -> Result<()> {
    let (mut reader, mut record) = (csv::Reader::from_reader(input), csv::StringRecord::new());
    while reader.read_record(&mut record)? {}
    Ok(())
}

pub fn json(input: impl Read) -> Result<()> {
    Ok(serde_json::from_reader(input).map(|IgnoredAny| ())?)
}

fn xml(input: impl BufRead) -> Result<()> {
    let (mut reader, mut buffer) = (quick_xml::Reader::from_reader(input), Vec::new());
    while reader.read_event_into(&mut buffer)? != Event::Eof {
        buffer.clear();
    }
    Ok(())
}

fn xlsx(input: BufReader<File>) -> Result<()> {
    let mut book = Xlsx::new(input)?;
    let mut cells = book.worksheet_cells_reader("Items")?;
    while cells.next_cell()?.is_some() {}
    Ok(())
}

/// The body of the answer to a GET, from a server that then hangs up.
pub fn get(url: &str) -> Result<BufReader<TcpStream>> {
    let (host, path) = url.trim_start_matches("http://").split_once('/').context("no path")?;
    let mut stream = TcpStream::connect(host)?;
    stream.write_all(format!("GET /{path} HTTP/1.1\r\nHost: {host}\r\n\r\n").as_bytes())?;
    let mut answer = BufReader::with_capacity(1 << 16, stream);
    while answer.skip_until(b'\n')? > "\r\n".len() {}
    Ok(answer)
}

/// Writes a file so that it survives a crash.
pub fn save(mut content: impl Read, path: &Path) -> Result<()> {
    let mut file = File::create(path)?;
    io::copy(&mut content, &mut file)?;
    Ok(file.sync_all()?)
}
