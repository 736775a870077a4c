//! Generates cases for the benchmarks of `vaxeq check`: a module with data and a loop, and its port.

use std::io;
use std::path::Path;

/// `@@` stands for a number that makes each case different.
const MACRO: &str = "\
LIMIT = 1000+@@
\t.PSECT\tDATA,NOEXE,LONG
TALLY::\t.ASCII\t/TLY/
RUNS:\t.WORD\t@@
TOTAL:\t.LONG\t0
TLYSIZ = .-TALLY
\t.PSECT\tCODE,NOWRT
\t.ENTRY\tADD_UP,^M<R2,R3>
\tMOVL\t4(AP),R1
\tMOVZBL\t8(AP),R2
\tCLRL\tR0
\tBRB\t20$
10$:\tMOVZBL\t(R1)+,R3
\tADDL2\tR3,R0
20$:\tSOBGEQ\tR2,10$
\tCMPL\tR0,#LIMIT
\tBLEQU\t30$
\tMOVL\t#LIMIT,R0
30$:\tINCW\tRUNS
\tADDL2\tR0,TOTAL
\tRET
\t.END
";

const PORT: &str = "\
#include <stdint.h>
#define LIMIT (1000 + @@)
struct __attribute__((packed)) {
    char tag[3];
    uint16_t runs;
    uint32_t total;
} tally = { \"TLY\", @@, 0 };
#define TLYSIZ sizeof tally

uint32_t add_up(const uint8_t *bytes, uint8_t count)
{
    uint32_t sum = 0;
    while (count--)
        sum += *bytes++;
    if (sum > LIMIT)
        sum = LIMIT;
    tally.runs++;
    tally.total += sum;
    return sum;
}
";

/// Writes `count` equivalent cases. One with no port is checked against our translation.
pub fn write(folder: &Path, count: usize, with_ports: bool) -> io::Result<()> {
    std::fs::create_dir_all(folder)?;
    for case in 0..count {
        let write = |extension, text: &str| {
            std::fs::write(
                folder.join(format!("case{case:04}.{extension}")),
                text.replace("@@", &case.to_string()),
            )
        };
        write("mar", MACRO)?;
        if with_ports {
            write("c", PORT)?;
        }
    }
    Ok(())
}
