//! The files of a workbook, as ECMA-376 lays them out.

use mig_core::{Error, Result};
use quick_xml::escape::escape;

pub(super) const DECLARATION: &str = r#"<?xml version="1.0" encoding="UTF-8" standalone="yes"?>"#;
pub(super) const SHEET_TAIL: &str = "</sheetData></worksheet>";

const MAIN: &str = "http://schemas.openxmlformats.org/spreadsheetml/2006/main";
const PACKAGE: &str = "http://schemas.openxmlformats.org/package/2006";
const RELATION: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
const MEDIA: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml";
const LONGEST_SHEET_NAME: usize = 31;

/// A place in the `cellXfs` of [`styles`].
#[derive(Clone, Copy)]
pub(super) enum Style {
    Date = 1,
    Timestamp,
    Time,
    /// Keeps text from becoming a formula when someone edits the cell.
    NoFormula,
}

/// How many styles come before those of a user's formats.
pub(super) const FIXED_STYLES: usize = Style::NoFormula as usize + 1;

/// Each path with its XML, but for the styles. The sheet comes last, and ends where its rows begin.
pub(super) fn first(sheet: &str, layout: &str) -> Result<[(&'static str, String); 5]> {
    if sheet.is_empty() || allowed_name(sheet) != sheet {
        return Err(Error::fatal(format!("`{sheet}` cannot be the name of a sheet")).with_hint(format!(
            r"use at most {LONGEST_SHEET_NAME} characters, none of []:*?/\, and no ' at either end"
        )));
    }
    let of_book = [("worksheet", "worksheets/sheet1.xml"), ("styles", "styles.xml")];
    Ok([
        ("[Content_Types].xml", content_types()),
        ("_rels/.rels", relations(&[("officeDocument", "xl/workbook.xml")])),
        ("xl/workbook.xml", workbook(sheet)),
        ("xl/_rels/workbook.xml.rels", relations(&of_book)),
        ("xl/worksheets/sheet1.xml", format!(r#"<worksheet xmlns="{MAIN}">{layout}<sheetData>"#)),
    ])
}

fn content_types() -> String {
    format!(
        r#"<Types xmlns="{PACKAGE}/content-types">
<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>
<Default Extension="xml" ContentType="application/xml"/>
<Override PartName="/xl/workbook.xml" ContentType="{MEDIA}.sheet.main+xml"/>
<Override PartName="/xl/worksheets/sheet1.xml" ContentType="{MEDIA}.worksheet+xml"/>
<Override PartName="/xl/styles.xml" ContentType="{MEDIA}.styles+xml"/>
</Types>"#
    )
}

fn relations(targets: &[(&str, &str)]) -> String {
    let relation = |(id, (kind, target)): (u8, &(&str, &str))| {
        format!(r#"<Relationship Id="rId{id}" Type="{RELATION}/{kind}" Target="{target}"/>"#)
    };
    let all: String = (1..).zip(targets).map(relation).collect();
    format!(r#"<Relationships xmlns="{PACKAGE}/relationships">{all}</Relationships>"#)
}

/// A name without what Excel does not allow in a sheet's.
pub(super) fn allowed_name(sheet: &str) -> String {
    let is_allowed =
        |it: &char| matches!(it, ' '..='\u{fffd}' | '\u{10000}'..) && !r"[]:*?/\".contains(*it);
    let name: String = sheet.chars().filter(is_allowed).take(LONGEST_SHEET_NAME).collect();
    let name = name.trim_matches('\'');
    if name.trim().is_empty() { "Sheet1" } else { name }.into()
}

fn workbook(sheet: &str) -> String {
    let name = escape(sheet);
    format!(
        r#"<workbook xmlns="{MAIN}" xmlns:r="{RELATION}">
<sheets><sheet name="{name}" sheetId="1" r:id="rId1"/></sheets>
</workbook>"#
    )
}

pub(super) fn styles(formats: &[String]) -> (&'static str, String) {
    let plain = r#"fontId="0" fillId="0" borderId="0""#;
    let (codes, styles): (String, String) = (167..)
        .zip(formats)
        .map(|(id, format)| {
            (
                format!(r#"<numFmt numFmtId="{id}" formatCode="{}"/>"#, escape(format)),
                format!(r#"<xf numFmtId="{id}" {plain} xfId="0" applyNumberFormat="1"/>"#),
            )
        })
        .unzip();
    let (code_count, style_count) = (3 + formats.len(), FIXED_STYLES + formats.len());
    let xml = format!(
        r#"<styleSheet xmlns="{MAIN}">
<numFmts count="{code_count}">
<numFmt numFmtId="164" formatCode="yyyy\-mm\-dd"/>
<numFmt numFmtId="165" formatCode="yyyy\-mm\-dd\ hh:mm:ss"/>
<numFmt numFmtId="166" formatCode="hh:mm:ss"/>
{codes}</numFmts>
<fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts>
<fills count="2">
<fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill>
</fills>
<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>
<cellStyleXfs count="1"><xf numFmtId="0" {plain}/></cellStyleXfs>
<cellXfs count="{style_count}">
<xf numFmtId="0" {plain} xfId="0"/>
<xf numFmtId="164" {plain} xfId="0" applyNumberFormat="1"/>
<xf numFmtId="165" {plain} xfId="0" applyNumberFormat="1"/>
<xf numFmtId="166" {plain} xfId="0" applyNumberFormat="1"/>
<xf numFmtId="0" {plain} xfId="0" quotePrefix="1"/>
{styles}</cellXfs>
<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>
</styleSheet>"#
    );
    ("xl/styles.xml", xml)
}

/// The header stays in view, and columns are wide enough for a date and time.
pub(super) fn table_layout(count: usize) -> String {
    format!(
        r#"<sheetViews><sheetView workbookViewId="0">
<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>
</sheetView></sheetViews>
<cols><col min="1" max="{count}" width="20" customWidth="1"/></cols>"#
    )
}
