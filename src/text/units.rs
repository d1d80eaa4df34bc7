//! The units that follow a number, in the spellings that people use.

/// Each unit's symbol comes first.
#[rustfmt::skip]
const UNITS: &[&[&str]] = &[
    &["in", "inch", "inches", "zoll"], &["ft", "foot", "feet"], &["yd", "yds", "yard", "yards"],
    &["mm", "millimeter", "millimeters", "millimetre", "millimetres"],
    &["cm", "centimeter", "centimeters", "centimetre", "centimetres"], &["m", "meter", "meters", "metre", "metres"],
    &["km", "kilometer", "kilometers", "kilometre", "kilometres"],
    &["sq", "sqft"], &["cu", "cuft", "cubic"],
    &["ml", "milliliter", "milliliters", "millilitre", "millilitres"], &["cl"],
    &["l", "ltr", "liter", "liters", "litre", "litres"], &["gal", "gals", "gallon", "gallons"],
    &["qt", "quart", "quarts"], &["oz", "ounce", "ounces"], &["lb", "lbs", "pound", "pounds"],
    &["mg", "milligram", "milligrams"], &["g", "gr", "gram", "grams", "gramm"],
    &["kg", "kilo", "kilos", "kilogram", "kilograms"],
    &["v", "volt", "volts"], &["w", "watt", "watts"], &["kw", "kilowatt", "kilowatts"],
    &["a", "amp", "amps", "ampere"], &["ah"], &["mah"], &["hp", "horsepower"], &["btu", "btus"], &["psi"], &["rpm"],
    &["lm", "lumen", "lumens"], &["hz"], &["khz"], &["mhz"], &["ghz"], &["cc"], &["mp", "megapixel", "megapixels"],
    &["kb"], &["mb", "megabyte", "megabytes"], &["gb", "gigabyte", "gigabytes"], &["tb", "terabyte", "terabytes"],
    &["ga", "gauge"], &["pk", "pack", "packs"], &["pc", "pcs", "piece", "pieces"], &["ct", "count"],
];

pub const INCH: &str = "in";
pub const FOOT: &str = "ft";

/// All spellings of the unit that `word` is one of, with its symbol first.
pub fn spellings(word: &str) -> Option<&'static [&'static str]> {
    UNITS.iter().copied().find(|unit| unit.iter().any(|spelling| spelling.eq_ignore_ascii_case(word)))
}

/// The symbol of the mark that `text` starts with, and what follows it.
pub fn mark(text: &str) -> Option<(&'static str, &str)> {
    let after = |marks: &[&str]| marks.iter().find_map(|mark| text.strip_prefix(mark));
    let inches = after(&["\"", "''", "”", "″"]).map(|rest| (INCH, rest));
    inches.or_else(|| after(&["'", "’", "′"]).map(|rest| (FOOT, rest)))
}
