//! Java's rules, as Kettle files rely on them: `DecimalFormat`, `SimpleDateFormat` and `Pattern`,
//! all for the locale `en_US`. It knows nothing of Kettle itself.
//!
//! ```
//! use mig_java::{Digits, NumberMask};
//!
//! let mask = NumberMask::new("#,##0.00;(#,##0.00)", Default::default())?;
//! let mut text = String::new();
//! mask.write_float(-1234.567, &mut text);
//! assert_eq!(text, "(1,234.57)");
//! assert_eq!(mask.parse(&text).unwrap().0, Digits::parse("-1234.57").unwrap());
//! # Ok::<(), mig_core::Error>(())
//! ```

mod date;
mod digits;
mod number;
mod regex;

pub use date::{DateMask, ParsedDate, us_week};
pub use digits::Digits;
pub use number::{NumberMask, Symbols};
pub use regex::{Flags, Regex};

/// A number as `Double.toString` spells it: `12.0`, `1.0E7`.
pub fn double_to_string(number: f64) -> String {
    if number.is_infinite() {
        return if number > 0.0 { "Infinity" } else { "-Infinity" }.into();
    }
    let is_plain = number == 0.0 || number.is_nan() || (1e-3..1e7).contains(&number.abs());
    let text = if is_plain { format!("{number:?}") } else { format!("{number:E}") };
    if text.contains('.') { text } else { text.replace('E', ".0E") }
}

#[cfg(test)]
mod tests {
    #[test]
    fn doubles_switch_to_an_exponent_where_java_does() {
        let spelled = [12.0, 0.001, 0.0001, 1e7, -12_345_678.9].map(super::double_to_string);
        assert_eq!(spelled, ["12.0", "0.001", "1.0E-4", "1.0E7", "-1.23456789E7"]);
    }
}
