//! How a message shows numbers that differ.

/// Large numbers are mostly masks and status codes, which people know in hexadecimal.
pub fn number(value: i128) -> String {
    if value > 0xFFFF {
        format!("{value} ({value:#X})")
    } else {
        value.to_string()
    }
}

/// A sentence, if the C has the VAX's digits in another radix.
pub fn radix_slip(vax: i128, c: i128) -> String {
    let spellings = |value: i128| {
        [
            ("decimal", value.to_string()),
            ("octal", format!("{value:o}")),
            ("hexadecimal", format!("{value:x}")),
        ]
    };
    let pairs = spellings(vax)
        .into_iter()
        .flat_map(|meant| spellings(c).map(|read| (meant.clone(), read)));
    let mut slips = pairs
        .filter(|(meant, read)| meant.1 == read.1 && (meant.0 == "decimal" || read.0 == "decimal"));
    slips
        .next()
        .map_or_else(String::new, |((meant, digits), (read, _))| {
            format!(" The C may have read {meant} {digits} as {read}.")
        })
}
