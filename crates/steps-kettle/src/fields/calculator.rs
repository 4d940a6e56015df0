//! Calculator. Null spreads, and each result is converted to its field's type afterwards.

use std::io::Read;

use bigdecimal::RoundingMode;
use md5::Digest;
use mig_core::{Result, Value};
use mig_kettle::options::FieldName;
use mig_kettle::{Context, Field, Format, Kind, Opened, Site, Step, choices, files, options};

use super::arithmetic::Operand;
use super::arithmetic::Operation::{Add, Divide, Multiply, Remainder, Subtract};
use super::dates::{Unit, working_days};
use crate::text::functions as text;

choices! {
    pub enum Function {
        None = "-",
        Constant = "CONSTANT", Copy = "COPY_FIELD", Nvl = "NVL",
        Add = "ADD", Add3 = "ADD3", Subtract = "SUBTRACT", Multiply = "MULTIPLY", Divide = "DIVIDE",
        Remainder = "REMAINDER", Square = "SQUARE", Root = "SQUARE_ROOT", Abs = "ABS",
        Percent = "PERCENT_1", LessPercent = "PERCENT_2", MorePercent = "PERCENT_3",
        PlusProduct = "COMBINATION_1", Hypotenuse = "COMBINATION_2",
        Round = "ROUND_1", RoundTo = "ROUND_2", RoundStd = "ROUND_STD_1", RoundStdTo = "ROUND_STD_2",
        RoundBy = "ROUND_CUSTOM_1", RoundToBy = "ROUND_CUSTOM_2", Ceil = "CEIL", Floor = "FLOOR",
        AddMonths = "ADD_MONTHS", AddDays = "ADD_DAYS", AddHours = "ADD_HOURS",
        AddMinutes = "ADD_MINUTES", AddSeconds = "ADD_SECONDS", AddTime = "ADD_TIME_TO_DATE",
        RemoveTime = "REMOVE_TIME_FROM_DATE", Year = "YEAR_OF_DATE", IsoYear = "YEAR_OF_DATE_ISO8601",
        Quarter = "QUARTER_OF_DATE", Month = "MONTH_OF_DATE", Week = "WEEK_OF_YEAR",
        IsoWeek = "WEEK_OF_YEAR_ISO8601", DayOfYear = "DAY_OF_YEAR", Day = "DAY_OF_MONTH",
        Weekday = "DAY_OF_WEEK", Hour = "HOUR_OF_DAY", Minute = "MINUTE_OF_HOUR",
        Second = "SECOND_OF_MINUTE", Days = "DATE_DIFF", WorkingDays = "DATE_WORKING_DIFF",
        Hours = "DATE_DIFF_HR", Minutes = "DATE_DIFF_MN", Seconds = "DATE_DIFF_SEC",
        Millis = "DATE_DIFF_MSEC", Length = "STRING_LEN", Upper = "UPPER_CASE", Lower = "LOWER_CASE",
        InitCap = "INIT_CAP", OnlyDigits = "GET_ONLY_DIGITS", NoDigits = "REMOVE_DIGITS",
        NoCr = "REMOVE_CR", NoLf = "REMOVE_LF", NoCrLf = "REMOVE_CRLF", NoTab = "REMOVE_TAB",
        EscapeXml = "MASK_XML", Cdata = "USE_CDATA", UnescapeXml = "UNESCAPE_XML",
        EscapeHtml = "ESCAPE_HTML", UnescapeHtml = "UNESCAPE_HTML", EscapeSql = "ESCAPE_SQL",
        Substitute = "SUBSTITUTE_VARIABLE", BytesToHex = "BYTE_TO_HEX_ENCODE",
        HexToBytes = "HEX_TO_BYTE_DECODE", CharsToHex = "CHAR_TO_HEX_ENCODE",
        HexToChars = "HEX_TO_CHAR_DECODE", Levenshtein = "LEVENSHTEIN_DISTANCE",
        Damerau = "DAMERAU_LEVENSHTEIN", Jaro = "JARO", JaroWinkler = "JARO_WINKLER",
        Soundex = "SOUNDEX", IsXml = "CHECK_XML_WELL_FORMED", FileBytes = "LOAD_FILE_CONTENT_BINARY",
        FileCrc = "CRC32", FileMd5 = "MD5", FileSha1 = "SHA1",
    }
}

options! {
    pub struct Calculation {
        /// New field
        name: String = "field_name",
        /// Calculation
        function: Function = "calc_type",
        /// Field A
        a: FieldName = "field_a",
        /// Field B
        b: FieldName = "field_b",
        /// Field C
        c: FieldName = "field_c",
        /// Type
        kind: Kind = "value_type",
        /// Length
        length: i64 = "value_length" or "-1",
        /// Precision
        precision: i64 = "value_precision" or "-1",
        /// Remove
        is_removed: bool = "remove",
        /// Format
        mask: String = "conversion_mask",
        /// Decimal
        decimal: String = "decimal_symbol",
        /// Grouping
        grouping: String = "grouping_symbol",
        /// Currency
        currency: String = "currency_symbol",
    }

    pub struct Calculator {
        /// Calculations
        calculations: Vec<Calculation> = "calculation",
    }
}

use Function as F;

impl Function {
    fn arity(self) -> usize {
        match self {
            F::None | F::Constant => 0,
            F::Add3 | F::PlusProduct | F::RoundToBy => 3,
            F::Nvl
            | F::Add
            | F::Subtract
            | F::Multiply
            | F::Divide
            | F::Remainder
            | F::Percent
            | F::LessPercent
            | F::MorePercent
            | F::Hypotenuse
            | F::RoundTo
            | F::RoundStdTo
            | F::RoundBy
            | F::AddMonths
            | F::AddDays
            | F::AddHours
            | F::AddMinutes
            | F::AddSeconds
            | F::AddTime
            | F::Days
            | F::WorkingDays
            | F::Hours
            | F::Minutes
            | F::Seconds
            | F::Millis
            | F::Levenshtein
            | F::Damerau
            | F::Jaro
            | F::JaroWinkler => 2,
            _ => 1,
        }
    }

    #[inline]
    fn apply(self, [a, b, c]: [Operand<'_>; 3], context: &Context) -> Result<Value> {
        let hundred = Operand(a.0, &Value::Int(100));
        let percentage = || Operand(a.0, &a.apply(Multiply, b)?).apply(Divide, hundred);
        let root =
            |of: Operand<'_>| of.exactly(|number| number.sqrt().map(|root| root.with_prec(34)));
        match self {
            F::Copy | F::Nvl => Ok(a.1.clone()),
            F::Add => a.apply(Add, b),
            F::Add3 => Operand(a.0, &a.apply(Add, b)?).apply(Add, c),
            F::Subtract => a.apply(Subtract, b),
            F::Multiply => a.apply(Multiply, b),
            F::Divide => a.apply(Divide, b),
            F::Remainder => a.apply(Remainder, b),
            F::Square => a.apply(Multiply, a),
            F::Root if matches!(a.1, Value::Decimal(_)) => root(a),
            F::Root => a.0.converted(&a.float()?.sqrt().into(), Kind::of(a.1)),
            F::Hypotenuse => a
                .0
                .converted(&(a.float()?.powi(2) + b.float()?.powi(2)).sqrt().into(), Kind::of(a.1)),
            F::Abs => a.exactly(|number| Some(number.abs())),
            F::Percent => Operand(a.0, &a.apply(Multiply, hundred)?).apply(Divide, b),
            F::LessPercent => a.apply(Subtract, Operand(a.0, &percentage()?)),
            F::MorePercent => a.apply(Add, Operand(a.0, &percentage()?)),
            F::PlusProduct => a.apply(Add, Operand(b.0, &b.apply(Multiply, c)?)),
            F::Round => a.round_half_ceiling(0),
            F::RoundTo => a.round_half_ceiling(b.int()?),
            F::RoundStd => a.round(0, RoundingMode::HalfUp),
            F::RoundStdTo => a.round(b.int()?, RoundingMode::HalfUp),
            F::RoundBy => round_by(a, 0, b),
            F::RoundToBy => round_by(a, b.int()?, c),
            F::Ceil => a.round(0, RoundingMode::Ceiling),
            F::Floor => a.round(0, RoundingMode::Floor),
            F::FileBytes | F::FileCrc | F::FileMd5 | F::FileSha1 => {
                self.of_file(&context.path(&a.0.text(a.1)?)?)
            }
            _ if (F::AddMonths as u8..=F::Millis as u8).contains(&(self as u8)) => {
                self.of_dates(a, b, context)
            }
            _ => self.of_text(a, b, context),
        }
    }

    fn of_dates(self, a: Operand<'_>, b: Operand<'_>, context: &Context) -> Result<Value> {
        let date = a.reading()?;
        let part: i16 = match self {
            F::AddMonths => return a.later(b.int()?, Unit::Months),
            F::AddDays => return a.later(b.int()?, Unit::Days),
            F::AddHours => return a.later(b.int()?, Unit::Seconds(3600)),
            F::AddMinutes => return a.later(b.int()?, Unit::Seconds(60)),
            F::AddSeconds => return a.later(b.int()?, Unit::Seconds(1)),
            F::AddTime => {
                let clock = context.format(&b.0.field.masked("HH:mm:ss"));
                return Ok(Value::Timestamp(date.date().to_datetime(clock.reading(b.1)?.time())));
            }
            F::RemoveTime => return Ok(Value::Timestamp(date.start_of_day())),
            F::Days => return a.since(b, 86_400_000),
            F::Hours => return a.since(b, 3_600_000),
            F::Minutes => return a.since(b, 60_000),
            F::Seconds => return a.since(b, 1000),
            F::Millis => return a.since(b, 1),
            F::WorkingDays => return Ok(working_days(b.reading()?.date(), date.date()).into()),
            F::Year => date.year(),
            F::IsoYear => date.date().iso_week_date().year(),
            F::Quarter => ((date.month() + 2) / 3).into(),
            F::Month => date.month().into(),
            F::Week => mig_java::us_week(date.date()).1,
            F::IsoWeek => date.date().iso_week_date().week().into(),
            F::DayOfYear => date.day_of_year(),
            F::Day => date.day().into(),
            F::Weekday => date.weekday().to_sunday_one_offset().into(),
            F::Hour => date.hour().into(),
            F::Minute => date.minute().into(),
            _ => date.second().into(),
        };
        Ok(Value::Int(part.into()))
    }

    fn of_text(self, a: Operand<'_>, b: Operand<'_>, context: &Context) -> Result<Value> {
        let (first, second) = (&*a.0.text(a.1)?, &*b.0.text(b.1)?);
        let to_hex = |digits: usize| {
            first.encode_utf16().map(|unit| format!("{unit:0digits$X}")).collect::<String>()
        };
        let from_hex = |digits: usize| {
            text::from_hex(first, digits).ok_or_else(|| a.0.blame("it is not hexadecimal"))
        };
        Ok(match self {
            F::Length => return Ok((first.encode_utf16().count() as u64).into()),
            F::Levenshtein => return Ok((strsim::levenshtein(first, second) as u64).into()),
            F::Damerau => return Ok((strsim::osa_distance(first, second) as u64).into()),
            F::Jaro => return Ok(strsim::jaro(first, second).into()),
            F::JaroWinkler => return Ok(strsim::jaro_winkler(first, second).into()),
            F::IsXml => {
                let reader = mig_xml::XmlReader::new(crate::input::in_memory("the text", first));
                return Ok(reader.and_then(mig_xml::XmlReader::read_all).is_ok().into());
            }
            F::Upper => first.to_uppercase(),
            F::Lower => first.to_lowercase(),
            F::InitCap => text::capitalize(first),
            F::OnlyDigits => first.replace(|it: char| !it.is_ascii_digit(), ""),
            F::NoDigits => first.replace(|it: char| it.is_ascii_digit(), ""),
            F::NoCr => first.replace('\r', ""),
            F::NoLf => first.replace('\n', ""),
            F::NoCrLf => first.replace(['\r', '\n'], ""),
            F::NoTab => first.replace('\t', ""),
            F::EscapeXml => text::escape_xml(first),
            F::Cdata => text::cdata(first),
            F::UnescapeXml => text::unescape(first, false),
            F::EscapeHtml => text::escape_html(first),
            F::UnescapeHtml => text::unescape(first, true),
            F::EscapeSql => first.replace('\'', "''"),
            F::Substitute => context.variables.substitute(first),
            F::BytesToHex => to_hex(2),
            F::CharsToHex => to_hex(4),
            F::HexToBytes => from_hex(2)?,
            F::HexToChars => from_hex(4)?,
            _ => text::soundex(first),
        }
        .into())
    }

    fn of_file(self, path: &std::path::Path) -> Result<Value> {
        let (mut bytes, mut crc, mut md5, mut sha1) =
            (Vec::new(), crc32fast::Hasher::new(), md5::Md5::new(), sha1::Sha1::new());
        let mut read = || {
            let (mut file, mut block) = (std::fs::File::open(path)?, vec![0; 64 << 10]);
            while let length @ 1.. = file.read(&mut block)? {
                match self {
                    F::FileCrc => crc.update(&block[..length]),
                    F::FileMd5 => md5.update(&block[..length]),
                    F::FileSha1 => sha1.update(&block[..length]),
                    _ => bytes.extend_from_slice(&block[..length]),
                }
            }
            std::io::Result::Ok(())
        };
        read().map_err(|error| {
            files::failure("read", path, error).with_kind(mig_core::ErrorKind::Row)
        })?;
        Ok(match self {
            F::FileCrc => u64::from(crc.finalize()).into(),
            F::FileMd5 => const_hex::encode(md5.finalize()).into(),
            F::FileSha1 => const_hex::encode(sha1.finalize()).into(),
            _ => Value::Bytes(bytes),
        })
    }
}

/// The modes are `BigDecimal`'s, by number, and -1 for half toward positive infinity.
fn round_by(number: Operand<'_>, places: i64, mode: Operand<'_>) -> Result<Value> {
    use RoundingMode::{Ceiling, Down, Floor, HalfDown, HalfEven, HalfUp, Up};
    match mode.int()? {
        -1 => number.round_half_ceiling(places),
        known @ 0..=6 => number
            .round(places, [Up, Down, Ceiling, Floor, HalfUp, HalfDown, HalfEven][known as usize]),
        other => Err(mode.0.blame(format_args!("{other} is not a rounding mode"))),
    }
}

struct Compiled {
    function: Function,
    /// Those that the function lacks repeat the first.
    operands: [usize; 3],
    constant: Value,
}

impl Compiled {
    #[inline]
    fn run(&self, row: &[Value], formats: &[Format], context: &Context) -> Result<Value> {
        if self.function.arity() == 0 {
            return Ok(self.constant.clone());
        }
        let operands = self.operands.map(|index| Operand(&formats[index], &row[index]));
        let mut result = match (self.function, operands) {
            (F::Nvl, [a, b, _]) if a.0.is_null(a.1) => b.1.clone(),
            (F::Nvl | F::AddTime, [a, b, _]) if b.1.is_null() => a.1.clone(),
            (F::Length, [a, ..]) if a.1.is_null() => 0.into(),
            _ if operands.iter().any(|it| it.1.is_null()) => Value::Null,
            (function, _) => function.apply(operands, context)?,
        };
        let target = &formats[row.len()];
        target.convert(&mut result, target.field.kind).map(|()| result)
    }
}

impl Step for Calculator {
    fn open(&self, site: &Site) -> Result<Opened> {
        let (mut all, mut compiled, mut kept) =
            (site.input.clone(), Vec::new(), vec![true; site.input.len()]);
        for it in self.calculations.iter().filter(|it| !it.name.is_empty()) {
            let given = all.indexes([&it.a, &it.b, &it.c].into_iter().take(it.function.arity()))?;
            let operands =
                [0, 1, 2].map(|at| given.get(at).or(given.first()).copied().unwrap_or(0));
            let (decimal, grouping, currency) =
                (it.decimal.clone(), it.grouping.clone(), it.currency.clone());
            let field = Field::new(&it.name, it.kind).masked(&it.mask);
            let field = Field {
                length: it.length,
                precision: it.precision,
                decimal,
                grouping,
                currency,
                ..field
            };
            let constant = if it.function == F::Constant {
                site.format(&field).read(&it.a)?
            } else {
                Value::Null
            };
            compiled.push(Compiled { function: it.function, operands, constant });
            all.push(field);
            kept.push(!it.is_removed);
        }
        let (formats, context) = (site.formats(&all), site.context.clone());
        let fields = all.iter().zip(&kept).filter(|it| *it.1).map(|it| it.0.clone()).collect();
        Opened::each(fields, move |row, out| {
            for calculation in &compiled {
                row.push(calculation.run(row, &formats, &context)?);
            }
            out.emit(row.drain(..).zip(&kept).filter(|it| *it.1).map(|it| it.0))
        })
    }
}
