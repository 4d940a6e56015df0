//! Every step, by the type that a file names it with.

use mig_core::Registry;
use mig_kettle::options::{Reading, Shape};
use mig_kettle::{Element, Step};

use crate::{db, fields, flow, formula, group, http, input, join, output, run, script, text};

/// A type of step or job entry.
pub struct Plugin<T: ?Sized> {
    /// Its `<type>`.
    pub id: &'static str,
    /// What Spoon calls it.
    pub title: &'static str,
    /// Where a palette lists it.
    pub category: &'static str,
    /// Kettle's code for a row that it rejects.
    pub error_code: &'static str,
    /// Reads its options.
    pub read: fn(&Element, &mut Reading<'_>) -> Box<T>,
    /// Describes them.
    pub shape: fn() -> Shape,
}

/// Lists plugins by category: the id, the title, the options and perhaps an error code.
#[macro_export]
macro_rules! plugins {
    ($($category:literal {$($(#[$only:meta])* $id:literal $title:literal $options:ty $(= $code:literal)?,)*})*) => {
        &[$($($(#[$only])* $crate::Plugin {
            id: $id,
            title: $title,
            category: $category,
            error_code: concat!("" $(, $code)?),
            read: |element, reading| Box::new(reading.read::<$options>(element)),
            shape: <$options as ::mig_kettle::options::Setting>::shape,
        },)*)*]
    };
}

/// A program's own steps, as a [`Registry`] service.
#[derive(Default)]
pub struct OwnSteps(pub &'static [Plugin<dyn Step>]);

/// Every step that can be run. A program's own come first, and so win over ours.
pub fn steps(registry: &Registry) -> impl Iterator<Item = &'static Plugin<dyn Step>> + use<> {
    registry.service::<OwnSteps>().0.iter().chain(STEPS)
}

/// The steps that ship with `mig`.
pub static STEPS: &[Plugin<dyn Step>] = plugins! {
    "Input" {
        "TableInput" "Table input" db::query::TableInput,
        "CsvInput" "CSV file input" input::csv::CsvInput = "CSVINPUT001",
        "TextFileInput" "Text file input" input::text_file::TextFileInput,
        "FixedInput" "Fixed file input" input::fixed::FixedInput,
        "ExcelInput" "Excel input" input::excel::ExcelInput,
        "JsonInput" "JSON input" input::json::JsonInput = "JsonInput001",
        "getXMLData" "Get data from XML" input::xml::GetXmlData = "GetXMLData001",
        "XMLInputStream" "XML input stream" input::xml_events::XmlInputStream,
        "LoadFileInput" "Load file content" input::whole_file::LoadFileInput = "LoadFileInput001",
        "PropertyInput" "Property input" input::properties::PropertyInput = "PropertyInput001",
        #[cfg(feature = "mongodb")]
        "MongoDbInput" "MongoDB input" crate::mongodb::input::MongoDbInput,
        "GetFileNames" "Get file names" input::file_names::GetFileNames,
        "DataGrid" "Data grid" fields::constants::DataGrid,
        "RowGenerator" "Generate rows" fields::constants::RowGenerator,
        "RandomValue" "Generate random value" fields::random::RandomValue,
        "SystemInfo" "Get system info" run::system::SystemInfo,
    }
    "Output" {
        "TableOutput" "Table output" db::insert::TableOutput = "TOP001",
        "InsertUpdate" "Insert / update" db::change::InsertUpdate = "ISU001",
        "Update" "Update" db::change::Update = "UPD001",
        "Delete" "Delete" db::change::Delete = "DEL001",
        "SynchronizeAfterMerge" "Synchronize after merge" db::change::Synchronize = "SUYNC001",
        "PGBulkLoader" "PostgreSQL bulk loader" db::insert::BulkLoader,
        "TextFileOutput" "Text file output" output::text_file::TextFileOutput,
        "ExcelOutput" "Excel output" output::excel::ExcelOutput,
        "TypeExitExcelWriterStep" "Excel writer" output::excel::ExcelWriter,
        "JsonOutput" "JSON output" output::json::JsonOutput,
        "XMLOutput" "XML output" output::xml::XmlOutput,
        #[cfg(feature = "mongodb")]
        "MongoDbOutput" "MongoDB output" crate::mongodb::output::MongoDbOutput,
    }
    "Transform" {
        "SelectValues" "Select values" fields::select::SelectValues = "SELECT001",
        "Constant" "Add constants" fields::constants::Constant,
        "Sequence" "Add sequence" fields::sequence::Sequence = "ADDSEQ001",
        "FieldsChangeSequence" "Add value fields changing sequence" fields::sequence::ChangeSequence,
        "Calculator" "Calculator" fields::calculator::Calculator = "CALC001",
        "IfNull" "If field value is null" fields::replace::IfNull,
        "NullIf" "Null if" fields::replace::NullIf,
        "ValueMapper" "Value mapper" fields::replace::ValueMapper,
        "NumberRange" "Number range" fields::replace::NumberRange,
        "SetValueField" "Set field value" fields::replace::SetValueField,
        "SetValueConstant" "Set field value to a constant" fields::replace::SetValueConstant,
        "StringOperations" "String operations" text::edit::StringOperations = "StringOperations001",
        "ReplaceString" "Replace in string" text::edit::ReplaceString = "ReplaceString001",
        "StringCut" "Strings cut" text::edit::StringCut = "StringCut001",
        "ConcatFields" "Concat fields" output::text_file::ConcatFields,
        "FieldSplitter" "Split fields" text::split::FieldSplitter,
        "SplitFieldToRows3" "Split field to rows" text::split::SplitToRows,
        "RegexEval" "Regex evaluation" text::split::RegexEval = "REGEX001",
        "AddXML" "Add XML" output::xml::AddXml,
        "Normaliser" "Row normaliser" group::pivot::Normaliser,
        "Denormaliser" "Row denormaliser" group::pivot::Denormaliser,
        "SortRows" "Sort rows" group::sort::SortRows,
        "Unique" "Unique rows" group::unique::Unique = "UNR001",
        "UniqueRowsByHashSet" "Unique rows (HashSet)" group::unique::UniqueByHash = "UNRH001",
        "GroupBy" "Group by" group::group_by::GroupBy,
        "MemoryGroupBy" "Memory group by" group::group_by::MemoryGroupBy,
        "Validator" "Data validator" fields::validator::Validator,
    }
    "Flow" {
        "Dummy" "Dummy (do nothing)" flow::pass::Dummy,
        "FilterRows" "Filter rows" flow::choose::FilterRows,
        "SwitchCase" "Switch / case" flow::choose::SwitchCase,
        "Append" "Append streams" flow::pass::Append,
        "BlockingStep" "Blocking step" flow::pass::Blocking,
        "BlockUntilStepsFinish" "Block until steps finish" flow::pass::BlockUntil,
        "DetectLastRow" "Identify last row" flow::pass::DetectLastRow,
        "CloneRow" "Clone row" flow::pass::CloneRow,
        "Abort" "Abort" run::log::Abort,
        "WriteToLog" "Write to log" run::log::WriteToLog,
        "StepsMetrics" "Output steps metrics" run::log::StepsMetrics,
    }
    "Lookup and join" {
        "DBLookup" "Database lookup" db::lookup::DatabaseLookup = "DBLOOKUPD001",
        "DBJoin" "Database join" db::join::DatabaseJoin = "DBJOIN001",
        "DimensionLookup" "Dimension lookup/update" db::dimension::Dimension = "DIM001",
        "CombinationLookup" "Combination lookup/update" db::combination::Combination = "CBL001",
        "StreamLookup" "Stream lookup" join::lookup::StreamLookup,
        "MergeJoin" "Merge join" join::merge::MergeJoin,
        "MergeRows" "Merge rows (diff)" join::merge::MergeRows,
        "SortedMerge" "Sorted merge" join::merge::SortedMerge,
        "JoinRows" "Join rows (cartesian product)" join::lookup::JoinRows,
        "FileExists" "File exists" input::file_names::FileExists = "FileExistsO01",
        "HTTP" "HTTP client" http::HttpClient = "HTTP001",
        "Rest" "REST client" http::RestClient = "Rest001",
    }
    "Scripting" {
        "ExecSQL" "Execute SQL script" db::execute::ExecSql = "ExecSQL001",
        "ExecSQLRow" "Execute row SQL script" db::execute::ExecSqlRow = "ExecSQLRow001",
        "DBProc" "Call DB procedure" db::procedure::Procedure = "DBP001",
        "ScriptValueMod" "JavaScript" script::JavaScript = "SCR-001",
        "Formula" "Formula" formula::Formula = "FORMULA001",
    }
    "Job and mapping" {
        "GetVariable" "Get variables" run::variables::GetVariable,
        "SetVariable" "Set variables" run::variables::SetVariable,
        "RowsToResult" "Copy rows to result" run::results::RowsToResult,
        "RowsFromResult" "Get rows from result" run::results::RowsFromResult,
        "FilesToResult" "Set files in result" run::results::FilesToResult,
        "FilesFromResult" "Get files from result" run::results::FilesFromResult,
        "Mapping" "Mapping" flow::mapping::Mapping,
        "SimpleMapping" "Simple mapping" flow::mapping::Mapping,
        "MappingInput" "Mapping input" flow::mapping::MappingInput,
        "MappingOutput" "Mapping output" flow::pass::Dummy,
        "TransExecutor" "Transformation executor" flow::executor::TransExecutor,
    }
};
