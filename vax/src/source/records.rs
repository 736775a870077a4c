//! VMS's variable-length records: a 16-bit count, that many bytes, and padding to an even length.

pub(crate) const BLOCK: usize = 512;
/// A count that sends the reader on to the next disk block.
const END_OF_BLOCK: u16 = 0xFFFF;

/// The record whose count lies at `at`, and where the next count lies. There is no record at the
/// end of a block, and nothing at all if the file ends too soon.
pub(crate) fn record_at(file: &[u8], at: usize) -> Option<(Option<&[u8]>, usize)> {
    let (&count, rest) = file.get(at..)?.split_first_chunk()?;
    Some(match u16::from_le_bytes(count) {
        END_OF_BLOCK => (None, (at + 2).next_multiple_of(BLOCK)),
        count => {
            let record = rest.get(..count.into())?;
            (Some(record), at + 2 + record.len().next_multiple_of(2))
        }
    })
}
