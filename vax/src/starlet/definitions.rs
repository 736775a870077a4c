//! The definition macros, such as `$SSDEF`, made from `constants.txt`. That table has a line for
//! each macro's name, followed by a `SYMBOL=value` line for each of its symbols.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

const TABLE: &str = include_str!("constants.txt");

/// Definition macros of VMS whose values the table lacks, without their `$` and `DEF`. Programs
/// often call these and use none of the symbols.
const UNLISTED: &str = "\
    ACB ACF ACM ADP ALF AQB ARB AREA BBS BOO BPT BTD CAN CCB CDDB CDRP CDT CEB CLUB CMK CONV \
    CPU CRB CRF CSB CXB DCX DDB DDT DJI DPT DST DTK EDT EMB EOM EPM FCB FKB FOR FWA GPS GSD \
    IAF ICB IDB IFB IFD IMCB IMP IOC IRB IRC IRP IRPE JIB KEY KFD KFE LAT LGI LKB LNMSTR \
    LOG MAILMSG MBX MCHK MMG MSCP MT2 MTL MTX NCS NDT NET ORB PB PCB PDT PFL PFN PHD PLG PPL \
    PQB PRI PRM PTE RPB RSB RSN RVT SB SCS SGN SHL SPL SPLCOD SRC SYSVECTOR TAST TIR TPU TQE \
    TTY TTYMDM TTYRB TTYSYM TTYTA TTYUCB TTYVEC UAS UBA UCB USG VCB VEC WCB WQH WSL";

static VALUES: LazyLock<FxHashMap<&str, &str>> = LazyLock::new(|| {
    TABLE
        .lines()
        .filter_map(|line| line.split_once('='))
        .collect()
});

pub(super) fn value(symbol: &str) -> Option<u32> {
    let value: i64 = VALUES.get(symbol)?.parse().ok()?;
    Some(value as u32)
}

pub(super) fn macro_text(name: &str) -> Option<String> {
    let Some(equates) = equates(name) else {
        return unlisted(name);
    };
    let symbols = equates.lines().filter_map(|line| line.split_once('='));
    let globals: String = symbols
        .flat_map(|(symbol, _)| [".GLOBAL ", symbol, "\n"])
        .collect();
    // The macro empties itself, so that a second call costs nothing.
    Some(format!(
        ".MACRO {name} $GBL\n$GBLINI $GBL\n{equates}\n\
         .IF NOT_EQUAL $$GLOBAL\n{globals}.ENDC\n\
         .MACRO {name} GBL\n.ENDM\n.ENDM\n"
    ))
}

fn unlisted(name: &str) -> Option<String> {
    let structure = name.strip_prefix('$')?.strip_suffix("DEF")?;
    UNLISTED
        .split(' ')
        .any(|known| known == structure)
        .then(|| {
            format!(
                ".MACRO {name} $GBL\n.WARN ; the values of {name} are not built in, so any of its \
             symbols that this module uses are external: give the macro with --library\n\
             .MACRO {name} GBL\n.ENDM\n.ENDM\n"
            )
        })
}

fn equates(name: &str) -> Option<&'static str> {
    let find = |text: &str, needle: &str| memchr::memmem::find(text.as_bytes(), needle.as_bytes());
    if !name.starts_with('$') {
        return None;
    }
    let heading = format!("\n{name}\n");
    let rest = &TABLE[find(TABLE, &heading)? + heading.len()..];
    Some(&rest[..find(rest, "\n$").unwrap_or(rest.len())])
}
